/* Writes a large capture of a made-up game, the same for the same arguments.
 *
 *     analysis_capture FILE FRAMES THREADS [playtest|twins]
 *
 * In each frame of 16.7 ms, a thread runs about 116 zones five levels deep, gives 11.6 samples,
 * is preempted once and then waits. One frame in 2,000 is a hitch. A playtest's capture is of a
 * game that marks no zones, with fewer stacks and a hitch in every 100 frames.
 *
 * Twins all have the first thread's zones and samples, which are made and encoded once. Each block
 * is compressed by itself, so the file is as large, and as much work to read, as it is otherwise.
 */
#include "common/base/clock.h"
#include "common/capture/coding/digest.h"
#include "common/capture/scan.h"
#include "common/capture/writer.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>

#define FRAME_TIME 16666667
#define BUSY_TIME 11800000
#define PREEMPTED_TIME 200000
#define SAMPLE_PERIOD 1000000
#define FRAMES_PER_HITCH 2000
#define FRAMES_PER_WRITE 300 /* as `backtrail record` spools */
#define FEWEST_CPUS 8

#define ZONE_LEVELS 5
#define KINDS_OF_CHILD 3
#define FUNCTIONS 5000
#define LINES 4 /* of each function */
#define STACKS 200000
#define DEEPEST_STACK 40
#define PLAYTEST_STACKS 20000
#define PLAYTEST_FRAMES_PER_HITCH 100

struct zone {
    uint32_t stack;
    struct zone *children; /* KINDS_OF_CHILD of them, or NULL */
};

struct thread {
    uint32_t samples, states, zones[ZONE_LEVELS]; /* tracks */
    int64_t next_sample;
    bool is_twin;
};

static struct bt_capture *capture;
static struct bt_error error;
static uint32_t first_stack, wait_stack, stack_count;
static bool is_playtest;

static _Noreturn void fail(void)
{
    fprintf(stderr, "analysis_capture: %s\n", error.message);
    exit(1);
}

/* From 0 up to 1. */
static double chance(void)
{
    static uint64_t seed;
    return (double)(bt_hash_combine(1, ++seed) >> 11) * 0x1p-53;
}

/* Below `limit`, with the likelihood falling as 1/n, as that of a program's stacks does. */
static uint32_t skewed_below(uint32_t limit)
{
    return (uint32_t)pow(limit + 1, chance()) - 1;
}

static void add(uint32_t track, struct bt_event event)
{
    if (!bt_add_event(capture, track, &event, &error))
        fail();
}

static void make_stacks(void)
{
    uint32_t binary = bt_add_binary(
        capture, (struct bt_binary){bt_add_string(capture, "game"), .flags = BT_BINARY_EXECUTABLE});
    static uint32_t locations[FUNCTIONS * LINES];
    for (uint32_t i = 0; i < BT_COUNT_OF(locations); i++) {
        BT_AUTO_FREE char *name = bt_format("engine::function_%u", i / LINES);
        struct bt_function function = {.name = bt_add_string(capture, name), .binary = binary};
        locations[i] = bt_add_location(
            capture, (struct bt_location){.offset = i, bt_add_function(capture, function)});
    }
    wait_stack = first_stack = bt_add_named_frame(capture, 0, "main", 0);
    static uint8_t depths[STACKS];
    for (uint32_t count = 1; count < stack_count;) {
        uint32_t parent = count - 1 - (uint32_t)(count * chance() * chance());
        if (depths[parent] == DEEPEST_STACK)
            continue;
        struct bt_stack stack = {first_stack + parent,
                                 locations[skewed_below(BT_COUNT_OF(locations))]};
        if (bt_add_stack(capture, stack) == first_stack + count)
            depths[count++] = (uint8_t)(depths[parent] + 1);
    }
    wait_stack = bt_add_named_frame(capture, first_stack, "wait_for_frame", 0);
}

static void make_zones(struct zone *zone, uint32_t parent, int level)
{
    static unsigned count;
    BT_AUTO_FREE char *name = bt_format("zone_%u", count++);
    zone->stack = bt_add_named_frame(capture, parent, name, 0);
    if (level + 1 == ZONE_LEVELS)
        return;
    zone->children = bt_allocate(KINDS_OF_CHILD, sizeof *zone->children);
    for (int i = 0; i < KINDS_OF_CHILD; i++)
        make_zones(&zone->children[i], zone->stack, level + 1);
}

static void run_zone(const struct thread *thread, const struct zone *zone, int level, int64_t start,
                     int64_t duration)
{
    add(thread->zones[level], (struct bt_event){start, duration, .stack = zone->stack});
    int64_t end = start + duration;
    /* From one to five children, of very different lengths. */
    for (int left = zone->children ? (int)(1 + chance() * 4.93) : 0; left > 0; left--) {
        double room = (double)(end - start) / left;
        start += (int64_t)(room * 0.1 * chance() * chance());
        int64_t length = (int64_t)(room * (left > 1 ? 1.8 * chance() : 0.9));
        run_zone(thread, &zone->children[left % KINDS_OF_CHILD], level + 1, start, length);
        start += length;
    }
}

static void run(struct thread *thread, uint32_t cpu, int64_t start, int64_t end)
{
    add(thread->states, (struct bt_event){start, end - start, cpu, .state = BT_STATE_RUNNING});
    if (thread->is_twin)
        return;
    for (thread->next_sample += start; thread->next_sample < end;
         thread->next_sample += SAMPLE_PERIOD - 2000 + (int64_t)(chance() * 4000))
        add(thread->samples,
            (struct bt_event){thread->next_sample, .value = SAMPLE_PERIOD,
                              .stack = first_stack + skewed_below(stack_count), .samples = 1});
    thread->next_sample -= end;
}

static void run_frame(struct thread *thread, uint32_t cpu, const struct zone *root, int64_t start,
                      int64_t length)
{
    int64_t done = start + length - FRAME_TIME + (int64_t)(BUSY_TIME * (0.8 + 0.4 * chance()));
    int64_t pause = start + (int64_t)(chance() * BUSY_TIME / 2);
    if (!is_playtest && !thread->is_twin)
        run_zone(thread, root, 0, start, done - start);
    run(thread, cpu, start, pause);
    add(thread->states, (struct bt_event){pause, PREEMPTED_TIME, .state = BT_STATE_PREEMPTED});
    run(thread, cpu, pause + PREEMPTED_TIME, done);
    add(thread->states, (struct bt_event){done, start + length - done, .stack = wait_stack,
                                          .state = BT_STATE_BLOCKED});
}

static uint32_t add_track(uint32_t kind, uint32_t thread, const char *metric, uint32_t depth)
{
    struct bt_metric row = {kind == BT_TRACK_SAMPLES ? SAMPLE_PERIOD : 0,
                            bt_add_string(capture, metric), .unit = bt_add_string(capture, "ns")};
    return bt_add_track(
        capture, (struct bt_track){kind, thread, bt_add_metric(capture, row), .depth = depth});
}

static struct thread make_thread(uint32_t number)
{
    uint32_t id = bt_add_thread(
        capture, (struct bt_thread){1000, 1000 + number, .name = bt_add_string(capture, "worker"),
                                    .process = bt_add_string(capture, "game")});
    struct thread thread = {.samples = add_track(BT_TRACK_SAMPLES, id, "cpu", 0)};
    thread.states = add_track(BT_TRACK_STATES, id, "wait", 0);
    for (uint32_t level = 0; level < ZONE_LEVELS; level++)
        thread.zones[level] = add_track(BT_TRACK_ZONES, id, "zones", level);
    return thread;
}

/* Gives each twin the blocks of one of the first thread's tracks, along with their digests. */
static void copy_to_twins(uint32_t track, const struct thread *threads, size_t count)
{
    static bt_events events;
    for (size_t index = 0; index < bt_track_events_at(capture, track)->blocks.count; index++) {
        struct bt_block *block = &capture->events.items[track].blocks.items[index];
        bt_read_block(capture, track, index, &events);
        block->digest_offset = capture->loaded.count;
        block->has_chief = bt_digest_make(bt_track_at(capture, track)->kind, &events,
                                          &capture->loaded, &block->chief);
        block->digest_size = (uint16_t)(capture->loaded.count - block->digest_offset);
        for (size_t i = 1; i < count; i++) {
            struct bt_block copy = *block;
            copy.bytes = bt_copy_bytes(block->bytes, block->size);
            bt_add_block(capture, track + threads[i].samples - threads->samples, copy);
        }
    }
}

static void spool(struct bt_writer *writer, const struct thread *threads, size_t count)
{
    if (threads[count - 1].is_twin) {
        bt_capture_seal(capture);
        capture->loaded.count = 0;
        copy_to_twins(threads->samples, threads, count);
        for (size_t level = 0; level < ZONE_LEVELS; level++)
            copy_to_twins(threads->zones[level], threads, count);
    }
    if (!bt_writer_spool(writer, capture, &error))
        fail();
}

int main(int argc, char **argv)
{
    int fd =
        argc == 4 || argc == 5 ? open(argv[1], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644) : -1;
    if (fd < 0) {
        fprintf(stderr, "usage: analysis_capture FILE FRAMES THREADS [playtest|twins]\n");
        return 2;
    }
    unsigned long frames = strtoul(argv[2], NULL, 10), thread_count = strtoul(argv[3], NULL, 10);
    is_playtest = argc == 5 && strcmp(argv[4], "playtest") == 0;
    stack_count = is_playtest ? PLAYTEST_STACKS : STACKS;
    unsigned long spacing = is_playtest ? PLAYTEST_FRAMES_PER_HITCH : FRAMES_PER_HITCH;
    capture = bt_capture_create();
    bt_replace_text(&capture->info.program, "game");
    make_stacks();
    static struct zone root;
    make_zones(&root, 0, 0);
    BT_AUTO_FREE struct thread *threads = bt_allocate(thread_count, sizeof *threads);
    for (uint32_t i = 0; i < thread_count; i++) {
        threads[i] = make_thread(i);
        threads[i].is_twin = i && argc == 5 && !is_playtest;
    }
    uint32_t frame_track = bt_add_track(capture, (struct bt_track){BT_TRACK_FRAMES, .thread = 1});

    unsigned long cpu_count = BT_MAX(thread_count, FEWEST_CPUS);
    struct bt_writer *writer = bt_writer_create(fd);
    int64_t time = capture->info.start = BT_SECOND;
    for (unsigned long frame = 1; frame <= frames; frame++) {
        int64_t length = frame % spacing ? FRAME_TIME : 4 * FRAME_TIME;
        for (uint32_t i = 0; i < thread_count; i++)
            run_frame(&threads[i], (uint32_t)((i + frame) % cpu_count), &root, time, length);
        add(frame_track, (struct bt_event){time, .duration = length});
        capture->info.end = time += length;
        if (frame % FRAMES_PER_WRITE == 0)
            spool(writer, threads, thread_count);
    }
    bt_capture_finish(capture);
    if (!bt_writer_finish(writer, capture, &error))
        fail();
    bt_writer_destroy(writer);
    bt_capture_destroy(capture);
    return 0;
}
