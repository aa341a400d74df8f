/* What only perf gives: exact switches, attaching, and the kernel's losses. */
#include "daemon/names/names.h"
#include "tests/unit/replay/fake_perf.h"
#include "tests/unit/replay/fake_proc.h"
#include "tests/unit/replay/replay.h"

static void attach(pid_t pid)
{
    assert_string_equal(replay_start((struct bt_recording_request){.pid = pid}).error.message, "");
}

static void assert_span(const struct bt_event *span, uint32_t tag, int64_t from, int64_t to)
{
    assert_int_equal(span->tag, tag);
    assert_int_equal(span->time, AT(from));
    assert_int_equal(bt_event_end(span), AT(to));
}

UNIT_TEST(each_switch_is_a_span_with_its_cpu_its_stack_and_its_taker)
{
    pid_t game = replay_run("game", NULL);
    replay_until(100);
    pid_t worker = fake_start_thread(game);
    replay_until(110);
    fake_leave(game, BT_STATE_PREEMPTED);
    fake_run(worker, 0, other_work);
    replay_until(150);
    fake_run(game, 1, work);
    replay_until(200);
    fake_leave(game, BT_STATE_BLOCKED);
    replay_until(300);
    fake_run(game, 1, work);
    replay_until(400);

    const struct bt_capture *capture = replay_trigger(game);
    AUTO_EVENTS spans = events_of(capture, BT_TRACK_STATES, game);
    assert_int_equal(spans.count, 5);
    assert_span(&spans.items[0], BT_STATE_RUNNING, 0, 110);
    assert_span(&spans.items[1], BT_STATE_PREEMPTED, 110, 150);
    assert_span(&spans.items[2], BT_STATE_RUNNING, 150, 200);
    assert_span(&spans.items[3], BT_STATE_BLOCKED, 200, 300);
    assert_span(&spans.items[4], BT_STATE_RUNNING | BT_STATE_UNFINISHED, 300, 400);
    assert_int_equal(bt_thread_at(capture, spans.items[1].peer)->tid, worker);
    assert_int_equal(spans.items[2].value, 1);
    assert_string_equal(leaf_of(capture, spans.items[3].stack), "nap");
    AUTO_EVENTS others = events_of(capture, BT_TRACK_STATES, worker);
    assert_span(&others.items[0], BT_STATE_PREEMPTED, 100, 110);
}

UNIT_TEST(the_busiest_other_process_is_named_while_the_program_is_preempted)
{
    pid_t rival = fake_spawn("rival"), idler = fake_spawn("idler"), game = replay_run("game", NULL);
    replay_until(200);
    fake_leave(game, BT_STATE_PREEMPTED);
    fake_run(rival, 0, work);
    replay_until(600);

    const struct bt_capture *capture = replay_trigger(game);
    assert_string_equal(bt_string_at(capture, thread_of(capture, rival)->name), "rival");
    AUTO_EVENTS load = events_of(capture, BT_TRACK_COUNTER, rival);
    assert_int_equal(load.count, 4);
    bt_array_for_each(reading, &load)
        assert_int_equal(reading->value, 100);
    AUTO_EVENTS none = events_of(capture, BT_TRACK_COUNTER, idler);
    assert_int_equal(none.count, 0);
}

static pid_t youngest;
static size_t births_every;

/* Each is started by the one before, so it has as many events as that has just then. */
static void start_threads_meanwhile(size_t opened)
{
    if (opened % births_every != 0 || youngest == FAKE_PID + 12)
        return;
    fake_thread(youngest)->cpu = (int)(opened % 2);
    youngest = fake_start_thread(youngest);
    fake_proc_write();
}

static void attach_amid_births(void)
{
    youngest = fake_spawn("game");
    fake_perf_on_open = start_threads_meanwhile;
    attach(FAKE_PID);
    replay_until(30);
    assert_in_range(youngest, FAKE_PID + 1, FAKE_PID + 12);

    int64_t time = 30;
    for (pid_t tid = youngest; tid >= FAKE_PID; tid--) {
        for (int cpu = 0; cpu < 2; cpu++) {
            fake_run(tid, cpu, work);
            replay_until(time += 10);
            fake_leave(tid, BT_STATE_BLOCKED);
        }
    }
    replay_until(time + 1);
    const struct bt_capture *capture = replay_trigger(FAKE_PID);
    for (pid_t tid = FAKE_PID; tid <= youngest; tid++) {
        assert_int_equal(time_in(capture, tid, "work"), 19);
        assert_int_equal(fake_perf_count_clocks(tid, 0), 1);
        assert_int_equal(fake_perf_count_clocks(tid, 1), 1);
    }
}

static void threads_born_while_attaching_are_each_sampled_once(void **state)
{
    for (births_every = 1; births_every <= 5; births_every++) {
        attach_amid_births();
        replay_tear_down(state);
        replay_set_up(state);
    }
}

UNIT_TEST(threads_born_afterwards_inherit_and_get_no_more)
{
    pid_t tid = fake_spawn("game");
    attach(tid);
    for (int64_t time = 3; time < 12; time++) {
        replay_until(time);
        tid = fake_start_thread(tid);
    }
    replay_until(50);
    for (; tid >= FAKE_PID; tid--)
        assert_int_equal(fake_perf_count_clocks(tid, 0), 1);
}

/* Lets the thread run while the drain does not, until its ring has lost that many more. Returns
 * when the last sample that fitted was taken. */
static int64_t overflow(pid_t tid, int cpu, uint64_t count)
{
    uint64_t before = fake_perf_count_lost();
    int64_t last_kept = 0;
    fake_run(tid, cpu, work);
    while (fake_perf_count_lost() < before + count) {
        last_kept = fake_perf_count_lost() == before ? fake.now : last_kept;
        fake_tick(MS);
    }
    return last_kept;
}

static void assert_loss(const struct bt_event *mark, int lost, int64_t from, int64_t by)
{
    assert_int_equal(mark->value, lost);
    assert_in_range(mark->time, from - MS, from);
    assert_in_range(bt_event_end(mark), by, by + 20 * MS);
}

UNIT_TEST(a_loss_spans_only_the_time_that_its_ring_was_full)
{
    replay.options.window = 30 * BT_SECOND;
    pid_t game = replay_run("game", NULL);
    int64_t from[3], by[3];

    /* The program leaves this CPU unseen, so the kernel tells of the loss only seconds later. */
    replay_until(1000);
    from[0] = overflow(game, 0, 3);
    by[0] = fake.now;
    fake_leave(game, BT_STATE_BLOCKED);
    replay_until(3000);
    /* It stays on this one. */
    from[1] = overflow(game, 1, 4);
    by[1] = fake.now;
    replay_until(3500);
    fake_leave(game, BT_STATE_BLOCKED);
    replay_until(3600);
    fake_run(game, 0, work);
    replay_until(4000);
    /* And of this the kernel has not told when the capture is taken. */
    from[2] = overflow(game, 0, 6);
    by[2] = fake.now;

    const struct bt_capture *capture = replay_trigger(game);
    AUTO_EVENTS marks = marks_of(capture, BT_MARK_LOST_SAMPLES);
    assert_int_equal(marks.count, 3);
    assert_loss(&marks.items[0], 3, from[0], by[0]);
    assert_loss(&marks.items[1], 4, from[1], by[1]);
    assert_loss(&marks.items[2], 6, from[2], by[2]);
    assert_int_equal(capture->info.lost_samples, 13);
    assert_near(time_in(capture, game, "work") + 13, fake_thread(game)->running / MS, 2);

    /* Its switch was lost too, so nothing is claimed of the time until the next. */
    AUTO_EVENTS spans = events_of(capture, BT_TRACK_STATES, game);
    assert_int_equal(spans.items[0].state, BT_STATE_RUNNING | BT_STATE_UNFINISHED);
    assert_int_equal(bt_event_end(&spans.items[0]), marks.items[0].time);
    assert_int_equal(spans.items[1].time, AT(3000));
}

UNIT_TEST(a_program_whose_exit_was_lost_still_ends)
{
    pid_t game = fake_spawn("game");
    attach(game);
    replay_until(100);
    overflow(game, 0, 1);
    fake_exit(game);
    replay_until(600);
    REPLAY_AWAIT(replay.finished);
    assert_int_equal(replay_status(game).pid, 0);
}

UNIT_TEST(rings_are_for_the_cpus_that_are_online)
{
    fake.online = "0-1,4,8-9\n";
    pid_t game = replay_run("game", NULL);
    assert_int_equal(fake_perf_count_rings(), 5);
    assert_int_equal(fake_perf_count_clocks(game, 9), 1);
    fake.online = "0-1,8-9\n";
    replay_until(1100);
    assert_false(has_warning(replay_trigger(game), "came online"));
    fake.online = "0-2,8-9\n";
    replay_until(2200);
    assert_true(has_warning(replay_trigger(game), "came online"));
}

UNIT_TEST(a_sample_without_registers_still_has_its_function)
{
    fake_pmu.gives_no_registers = true;
    pid_t game = replay_run("game", NULL);
    replay_until(400);
    assert_near(time_in(replay_trigger(game), game, "work"), 400, 4);
}

int main(int argc, char **argv)
{
    bt_names_run_helper_if_asked(argc, argv);
    const struct CMUnitTest tests[] = {
        REPLAY_TEST(each_switch_is_a_span_with_its_cpu_its_stack_and_its_taker, perf),
        REPLAY_TEST(the_busiest_other_process_is_named_while_the_program_is_preempted, perf),
        REPLAY_TEST(threads_born_while_attaching_are_each_sampled_once, perf),
        REPLAY_TEST(threads_born_afterwards_inherit_and_get_no_more, perf),
        REPLAY_TEST(a_loss_spans_only_the_time_that_its_ring_was_full, perf),
        REPLAY_TEST(a_program_whose_exit_was_lost_still_ends, perf),
        REPLAY_TEST(rings_are_for_the_cpus_that_are_online, perf),
        REPLAY_TEST(a_sample_without_registers_still_has_its_function, perf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
