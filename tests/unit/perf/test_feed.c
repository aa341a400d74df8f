/* The perf feed, from the kernel's records to a recording's chunks. */
#include "common/capture/scan.h"
#include "daemon/recorder/feed.h"
#include "tests/unit/perf/fake_kernel.h"
#include "tests/unit/unit.h"

#define SMALL 64
#define LARGE (32 << 10)

static struct {
    struct bt_feed_context context;
    struct bt_recording recording;
    void *feed;
    void *sampler;
    int64_t start;
} run;

static int64_t at(int64_t milliseconds)
{
    return run.start + milliseconds * BT_MILLISECOND;
}

static bool keep_chunk(void *context, struct bt_chunk *chunk)
{
    (void)context, (void)chunk;
    return true;
}

static void attach(void)
{
    run.context = (struct bt_feed_context){.epoll = -1};
    run.recording = (struct bt_recording){
        .pid = FAKE_PID,
        .ring = {.memory = 16 << 20, .on_sealed = keep_chunk},
        .options = {.rate = 1000},
        .images = bt_image_cache_create(),
    };
    bt_info_init(&run.recording.info);
    run.start = bt_now() + 3600 * BT_SECOND;
    run.recording.first_thread = bt_meet_thread(&run.recording, FAKE_PID, FAKE_PID)->identity;
    run.feed = bt_perf_feed.create(&run.context);
    run.sampler = bt_perf_feed.start(run.feed, &run.recording);
    assert_non_null(run.sampler);
}

static void pass(int64_t milliseconds)
{
    run.context.now = at(milliseconds);
    bt_perf_feed.drain(run.feed);
    bt_perf_feed.advance(run.feed, run.sampler, run.context.now);
}

/* Takes a capture, and gives its events of one kind: of a thread, or with 0 of none. */
static bt_events capture(enum bt_track_kind kind, pid_t tid)
{
    bt_events events = {0};
    bt_chunks chunks = {0};
    bt_array_reserve(&events, 1);
    bt_perf_feed.complete(run.feed, run.sampler, NULL, run.context.now);
    bt_ring_seal(&run.recording.ring);
    bt_ring_pin(&run.recording.ring, &chunks);
    bt_array_for_each(chunk, &chunks) {
        const struct bt_capture *held = (*chunk)->capture;
        for (uint32_t id = 1; id < bt_row_count(held, BT_TABLE_TRACKS); id++) {
            const struct bt_track *track = bt_track_at(held, id);
            if (track->kind != kind || bt_thread_at(held, track->thread)->tid != tid)
                continue;
            BT_AUTO_SCAN scan = bt_scan_track(held, id, BT_ALL_TIME);
            for (const struct bt_event *event; (event = bt_scan_next(&scan));)
                bt_array_push(&events, *event);
        }
        bt_chunk_release(*chunk);
    }
    bt_array_deinit(&chunks);
    return events;
}

static void finish(void)
{
    bt_perf_feed.stop(run.feed, run.sampler);
    bt_perf_feed.destroy(run.feed);
    bt_forget_threads(&run.recording, INT64_MAX);
    bt_map_deinit(&run.recording.threads);
    bt_map_deinit(&run.recording.processes);
    bt_ring_deinit(&run.recording.ring);
    bt_info_deinit(&run.recording.info);
    bt_image_cache_destroy(run.recording.images);
}

static pid_t youngest;
static size_t births_every;

/* Each is started by the one before, so it has as many events as that has just then. */
static void start_threads_meanwhile(size_t opened)
{
    if (opened % births_every == 0 && youngest < FAKE_PID + 12)
        youngest = fake_fork(youngest, (int)(opened % 2), bt_now());
}

UNIT_TEST(threads_born_while_attaching_are_each_sampled_once)
{
    for (births_every = 1; births_every <= 5; births_every++) {
        fake_reset("0-1");
        fake_kernel.on_open = start_threads_meanwhile;
        youngest = FAKE_PID;
        attach();
        int64_t time = 1;
        while (time < 30)
            pass(time++);
        assert_in_range(youngest, FAKE_PID + 2, FAKE_PID + 12);
        assert_int_equal(run.recording.live_threads, youngest - FAKE_PID + 1);

        for (int round = 0; round < 3; round++) {
            for (pid_t tid = youngest; tid >= FAKE_PID; tid--) {
                fake_sample(tid, 0, at(time++), SMALL);
                fake_sample(tid, 1, at(time++), SMALL);
            }
            pass(time);
        }
        for (pid_t tid = FAKE_PID; tid <= youngest; tid++) {
            bt_events samples = capture(BT_TRACK_SAMPLES, tid);
            assert_int_equal(samples.count, 6);
            assert_int_equal(fake_count_clocks(tid, 0), 1);
            assert_int_equal(fake_count_clocks(tid, 1), 1);
            bt_array_deinit(&samples);
        }
        finish();
    }
}

UNIT_TEST(threads_born_afterwards_inherit_and_get_no_more)
{
    fake_reset("0");
    attach();
    pid_t tid = FAKE_PID;
    for (int64_t time = 1; time < 10; time++) {
        tid = fake_fork(tid, 0, at(time));
        pass(time);
    }
    for (; tid >= FAKE_PID; tid--)
        assert_int_equal(fake_count_clocks(tid, 0), 1);
    finish();
}

/* Eight fit. */
static void overflow(int cpu, int64_t from, int lost)
{
    for (int i = 0; i < 8 + lost; i++)
        fake_sample(FAKE_PID, cpu, at(from + i), LARGE);
}

static void assert_loss(const struct bt_event *mark, int lost, int64_t from, int64_t to)
{
    assert_int_equal(mark->mark, BT_MARK_LOST_SAMPLES);
    assert_int_equal(mark->value, lost);
    assert_int_equal(mark->time, at(from));
    assert_int_equal(bt_event_end(mark), at(to));
}

UNIT_TEST(a_loss_spans_only_the_time_that_its_ring_was_full)
{
    fake_reset("0-2");
    attach();
    fake_sample(FAKE_PID, 2, at(1), SMALL);
    pass(20);

    /* The program leaves this CPU, so the kernel tells of the loss only seconds later. */
    overflow(0, 1000, 3);
    pass(1020);
    pass(1040);
    /* It stays on this one. */
    overflow(1, 5000, 4);
    pass(5020);
    fake_sample(FAKE_PID, 1, at(5021), SMALL);
    pass(5040);
    fake_sample(FAKE_PID, 0, at(9000), SMALL);
    pass(9020);
    /* And of this the kernel has not told when the capture is taken. */
    overflow(1, 29000, 6);
    pass(29020);

    bt_events marks = capture(BT_TRACK_MARKS, 0);
    assert_int_equal(marks.count, 3);
    assert_loss(&marks.items[0], 3, 1007, 1040);
    assert_loss(&marks.items[1], 4, 5007, 5021);
    assert_loss(&marks.items[2], 6, 29007, 29020);
    bt_array_deinit(&marks);
    finish();
}

static bool warns_of_a_cpu(void)
{
    bool warns = false;
    bt_array_for_each(warning, &run.recording.info.warnings)
        warns |= strstr(*warning, "came online") != NULL;
    return warns;
}

UNIT_TEST(rings_are_for_the_cpus_that_are_online)
{
    fake_reset("0-1,4,8-9\n");
    attach();
    assert_int_equal(fake_kernel.rings->each.count, 5);
    assert_int_equal(fake_kernel.rings->each.items[2].cpu, 4);
    assert_int_equal(fake_count_clocks(FAKE_PID, 9), 1);
    fake_kernel.online = "0-1,8-9\n";
    pass(1000);
    assert_false(warns_of_a_cpu());
    fake_kernel.online = "0-2,8-9\n";
    pass(2000);
    assert_true(warns_of_a_cpu());
    finish();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_born_while_attaching_are_each_sampled_once),
        cmocka_unit_test(threads_born_afterwards_inherit_and_get_no_more),
        cmocka_unit_test(a_loss_spans_only_the_time_that_its_ring_was_full),
        cmocka_unit_test(rings_are_for_the_cpus_that_are_online),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
