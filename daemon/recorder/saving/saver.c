#include "daemon/recorder/saving/saver.h"

#include "common/base/units.h"
#include "daemon/recorder/saving/assembly.h"
#include "daemon/recorder/saving/spool.h"
#include "daemon/recorder/worker.h"
#include "daemon/store/store.h"

#include <malloc.h>
#include <sys/resource.h>

enum {
    WRITER_NICENESS = 5
};

struct queue {
    struct bt_job *first, *last;
};

struct bt_saver {
    struct bt_store *store;
    struct bt_names *names;
    void (*came_back)(void *context);
    void *context;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct queue waiting, done;
    bool is_closing;
    atomic_size_t uncollected;
    atomic_uint_fast64_t backlog;
};

struct bt_job *bt_job_create(enum bt_job_kind kind, struct bt_destination *destination)
{
    struct bt_job *job = bt_new(struct bt_job);
    job->kind = kind;
    job->destination = destination;
    return job;
}

static void release_chunks(struct bt_job *job)
{
    bt_array_for_each(chunk, &job->chunks)
        bt_chunk_release(*chunk);
    bt_array_deinit(&job->chunks);
}

void bt_job_destroy(struct bt_job *job)
{
    release_chunks(job);
    bt_info_deinit(&job->info);
    free(job->name);
    free(job->error);
    free(job);
}

static void enqueue(struct queue *queue, struct bt_job *job)
{
    job->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = job;
    queue->last = job;
}

static struct bt_job *dequeue(struct queue *queue)
{
    struct bt_job *job = queue->first;
    if (job)
        queue->first = job->next;
    return job;
}

static bool comes_back(const struct bt_job *job)
{
    return job->kind == BT_JOB_SAVE || job->kind == BT_JOB_ANSWER || job->kind == BT_JOB_FINISH;
}

static uint64_t backlog_of(const struct bt_job *job)
{
    return !comes_back(job) && job->chunks.count ? bt_chunk_size(job->chunks.items[0]) : 0;
}

static char *save_ring(struct bt_saver *saver, struct bt_job *job, struct bt_error *error)
{
    BT_CLEANUP(bt_assembly_deinit) struct bt_assembly assembly;
    bt_assembly_init(&assembly, saver->names, &job->destination->cpu);
    bt_assembly_add_window(&assembly, &job->chunks, job->whole_from, &job->info);
    int64_t time = BT_MAX(BT_MIN(job->trigger_time, job->info.end - 1), job->info.start);
    bt_assembly_mark(&assembly, BT_MARK_TRIGGER, (struct bt_range){time, time}, job->trigger);
    bt_assembly_finish(&assembly, &job->info);
    bt_info_copy(&job->info, &assembly.capture->info);

    struct bt_stored stored;
    return bt_store_save(saver->store, assembly.capture, &stored, error) ? bt_copy_text(stored.name)
                                                                         : NULL;
}

static void save(struct bt_saver *saver, struct bt_job *job)
{
    struct bt_destination *destination = job->destination;
    struct bt_error error;
    if (destination->spool) {
        bt_array_for_each(chunk, &job->chunks)
            bt_spool_add(destination->spool, saver->names, &destination->cpu, *chunk);
        job->name = bt_spool_finish(destination->spool, &job->info, &error);
    } else {
        job->name = save_ring(saver, job, &error);
    }
    if (!job->name)
        job->error = bt_copy_bytes(&error, sizeof error);
    /* The file has the figure, from which a reader warns; this is for whoever waits for the save.
     */
    if (job->info.lost_samples)
        bt_info_warn(&job->info,
                     "%s samples were lost, since the monitor fell behind; a lower --rate helps.",
                     bt_show_count((uint64_t)job->info.lost_samples).text);
    destination->captures += job->name != NULL;
    destination->last_save_failed = !job->name;
    destination->saves_under_way--;
    release_chunks(job);
    /* Or the memory of the largest capture ever saved would stay with the monitor. */
    malloc_trim(0);
}

static void do_job(struct bt_saver *saver, struct bt_job *job)
{
    switch (job->kind) {
    case BT_JOB_NAME:
        bt_prepare_names(saver->names, job->chunks.items[0]);
        break;
    case BT_JOB_SPOOL:
        bt_spool_add(job->destination->spool, saver->names, &job->destination->cpu,
                     job->chunks.items[0]);
        break;
    case BT_JOB_SAVE:
        save(saver, job);
        break;
    case BT_JOB_FINISH:
        bt_spool_destroy(job->destination->spool);
        break;
    case BT_JOB_REST:
        bt_names_rest(saver->names);
        malloc_trim(0);
        break;
    case BT_JOB_ANSWER:
        break;
    }
}

static struct bt_job *wait_for_job(struct bt_saver *saver)
{
    pthread_mutex_lock(&saver->lock);
    while (!saver->waiting.first && !saver->is_closing)
        pthread_cond_wait(&saver->changed, &saver->lock);
    struct bt_job *job = dequeue(&saver->waiting);
    pthread_mutex_unlock(&saver->lock);
    return job;
}

static void *run(void *argument)
{
    struct bt_saver *saver = argument;
    /* This thread alone, and the helper that it starts. Both can wait; the program and the drain
     * cannot. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + WRITER_NICENESS);
    for (struct bt_job *job; (job = wait_for_job(saver));) {
        do_job(saver, job);
        if (!comes_back(job)) {
            saver->backlog -= backlog_of(job);
            bt_job_destroy(job);
            continue;
        }
        pthread_mutex_lock(&saver->lock);
        enqueue(&saver->done, job);
        pthread_mutex_unlock(&saver->lock);
        saver->came_back(saver->context);
    }
    return NULL;
}

static void free_saver(struct bt_saver *saver)
{
    bt_names_destroy(saver->names);
    pthread_mutex_destroy(&saver->lock);
    pthread_cond_destroy(&saver->changed);
    free(saver);
}

struct bt_saver *bt_saver_create(struct bt_store *store, void (*came_back)(void *context),
                                 void *context, struct bt_error *error)
{
    struct bt_saver *saver = bt_new(struct bt_saver);
    saver->store = store;
    saver->names = bt_names_create();
    saver->came_back = came_back;
    saver->context = context;
    pthread_mutex_init(&saver->lock, NULL);
    pthread_cond_init(&saver->changed, NULL);
    if (bt_worker_start(&saver->thread, "writer", run, saver, error))
        return saver;
    free_saver(saver);
    return NULL;
}

void bt_saver_destroy(struct bt_saver *saver)
{
    pthread_mutex_lock(&saver->lock);
    saver->is_closing = true;
    pthread_cond_signal(&saver->changed);
    pthread_mutex_unlock(&saver->lock);
    pthread_join(saver->thread, NULL);
    free_saver(saver);
}

void bt_saver_submit(struct bt_saver *saver, struct bt_job *job)
{
    saver->uncollected += comes_back(job);
    saver->backlog += backlog_of(job);
    pthread_mutex_lock(&saver->lock);
    enqueue(&saver->waiting, job);
    pthread_cond_signal(&saver->changed);
    pthread_mutex_unlock(&saver->lock);
}

void bt_saver_leave_batch(struct bt_saver *saver, struct bt_batch *batch)
{
    if (!batch || --batch->not_yet_taken)
        return;
    struct bt_job *job = bt_job_create(BT_JOB_ANSWER, NULL);
    job->batch = batch;
    bt_saver_submit(saver, job);
}

struct bt_job *bt_saver_collect(struct bt_saver *saver)
{
    pthread_mutex_lock(&saver->lock);
    struct bt_job *job = dequeue(&saver->done);
    pthread_mutex_unlock(&saver->lock);
    saver->uncollected -= job != NULL;
    return job;
}

bool bt_saver_is_busy(struct bt_saver *saver)
{
    return saver->uncollected > 0;
}

uint64_t bt_saver_backlog(struct bt_saver *saver)
{
    return saver->backlog;
}
