/* The program's load on the GPU and its memory there. The drain asks a thread for each reading, and
 * takes the answer in a later pass. */
#include "daemon/recorder/feed.h"
#include "daemon/recorder/feeds/gpu_meter.h"
#include "daemon/recorder/worker.h"

#include <math.h>
#include <unistd.h>

/* Reading can hold up the program's own calls to the driver, so it is rarer than other counters. */
#define INTERVAL (250 * BT_MILLISECOND)

struct gpu_watch {
    /* The drain's. */
    struct bt_recording *recording;
    int64_t asked_at;
    bt_texts engines; /* that have been seen at work */
    bool shows_memory, shows_card_memory;
    bool had_clients;

    /* The thread's while `is_asked`. */
    bt_pids pids;
    struct bt_gpu_meter meter;
    struct bt_gpu_usage usage;

    bool is_asked;
    bool is_abandoned; /* the thread frees it */
};

struct gpu_reader {
    struct bt_feed_context *context;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    BT_ARRAY(struct gpu_watch *) asked;
    bool is_closing;
};

static void destroy_watch(struct gpu_watch *watch)
{
    bt_texts_deinit(&watch->engines);
    bt_array_deinit(&watch->pids);
    bt_gpu_meter_deinit(&watch->meter);
    free(watch);
}

static void *run(void *argument)
{
    struct gpu_reader *reader = argument;
    pthread_mutex_lock(&reader->lock);
    while (reader->asked.count || !reader->is_closing) {
        if (!reader->asked.count) {
            pthread_cond_wait(&reader->changed, &reader->lock);
            continue;
        }
        struct gpu_watch *watch = reader->asked.items[0];
        bt_array_remove(&reader->asked, 0, 1);
        pthread_mutex_unlock(&reader->lock);
        watch->usage = bt_gpu_meter_read(&watch->meter, &watch->pids, bt_system_now());
        pthread_mutex_lock(&reader->lock);
        watch->is_asked = false;
        if (watch->is_abandoned)
            destroy_watch(watch);
    }
    pthread_mutex_unlock(&reader->lock);
    return NULL;
}

static void *create(struct bt_feed_context *context)
{
    struct gpu_reader *reader = bt_new(struct gpu_reader);
    *reader = (struct gpu_reader){context, .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .changed = PTHREAD_COND_INITIALIZER};
    return reader;
}

static void destroy(void *shared)
{
    struct gpu_reader *reader = shared;
    pthread_mutex_lock(&reader->lock);
    reader->is_closing = true;
    pthread_cond_signal(&reader->changed);
    pthread_mutex_unlock(&reader->lock);
    if (reader->has_thread)
        pthread_join(reader->thread, NULL);
    bt_array_deinit(&reader->asked);
    free(reader);
}

static void *start(void *shared, struct bt_recording *recording)
{
    struct gpu_reader *reader = shared;
    BT_AUTO_FREE char *devices = bt_format("%s/sys/class/drm", bt_system->root);
    if (access(devices, F_OK) != 0)
        return NULL;
    if (!reader->has_thread)
        reader->has_thread =
            bt_worker_start(&reader->thread, "gpu-usage", run, reader, &(struct bt_error){0});
    if (!reader->has_thread)
        return NULL;
    struct gpu_watch *watch = bt_new(struct gpu_watch);
    watch->recording = recording;
    return watch;
}

static void stop(void *shared, void *state)
{
    struct gpu_reader *reader = shared;
    struct gpu_watch *watch = state;
    pthread_mutex_lock(&reader->lock);
    watch->is_abandoned = true;
    if (!watch->is_asked)
        destroy_watch(watch);
    pthread_mutex_unlock(&reader->lock);
}

static void count(const struct gpu_watch *watch, const char *name, const char *unit, double value)
{
    bt_recording_count(watch->recording, &watch->recording->first_thread, name, unit,
                       watch->usage.span, round(value));
}

static double share_of(const struct bt_gpu_usage *usage, const char *engine)
{
    for (size_t i = 0; i < usage->engine_count; i++) {
        if (strcmp(usage->engines[i].name, engine) == 0)
            return usage->engines[i].share;
    }
    return 0;
}

/* A reading holds until the next, so a counter that has begun goes on to 0 with its last client. */
static void take_usage(struct gpu_watch *watch)
{
    const struct bt_gpu_usage *usage = &watch->usage;
    if (usage->span.to <= usage->span.from || (!usage->clients && !watch->had_clients))
        return;
    watch->had_clients = usage->clients;
    double busiest = 0;
    for (size_t i = 0; i < usage->engine_count; i++) {
        busiest = fmax(busiest, usage->engines[i].share);
        if (usage->engines[i].share >= 0.005 && watch->engines.count < BT_DRM_MOST_ENGINES)
            bt_texts_add_once(&watch->engines, usage->engines[i].name);
    }
    if (usage->engine_count || watch->engines.count)
        count(watch, "GPU load", "%", 100 * busiest);
    for (size_t i = 0; watch->engines.count > 1 && i < watch->engines.count; i++) {
        BT_AUTO_FREE char *name = bt_format("GPU load, %s", watch->engines.items[i]);
        count(watch, name, "%", 100 * share_of(usage, watch->engines.items[i]));
    }
    watch->shows_memory |= usage->has_memory;
    watch->shows_card_memory |= usage->card_memory > 0;
    if (watch->shows_memory)
        count(watch, "GPU memory", "bytes", usage->memory);
    if (watch->shows_card_memory)
        count(watch, "GPU memory, on the card", "bytes", usage->card_memory);
}

static void advance(void *shared, void *state, int64_t now)
{
    struct gpu_reader *reader = shared;
    struct gpu_watch *watch = state;
    pthread_mutex_lock(&reader->lock);
    bool is_asked = watch->is_asked;
    pthread_mutex_unlock(&reader->lock);
    if (is_asked)
        return;
    take_usage(watch);
    watch->usage.span = (struct bt_range){0};
    /* A program that sleeps opens no device. */
    if (!watch->meter.descriptors.count &&
        (now < watch->meter.next_search || watch->recording->is_asleep))
        return;
    if (now - watch->asked_at < INTERVAL) {
        bt_feed_pass_within(reader->context, watch->asked_at + INTERVAL - now);
        return;
    }
    watch->asked_at = now;
    watch->pids.count = 0;
    size_t position = 0;
    for (const struct bt_live_process *process;
         (process = bt_next_process(watch->recording, &position));) {
        if (process->live_threads)
            bt_array_push(&watch->pids, bt_proc_id_of(watch->recording, process));
    }
    pthread_mutex_lock(&reader->lock);
    watch->is_asked = true;
    bt_array_push(&reader->asked, watch);
    pthread_cond_signal(&reader->changed);
    pthread_mutex_unlock(&reader->lock);
}

const struct bt_feed bt_gpu_usage_feed = {create, destroy, start, stop, .advance = advance};
