/* What a capture holds: the window, what memory allows, and the same each time. */
#include "daemon/names/names.h"
#include "tests/unit/replay/replay.h"

/* A sample of the timer, and two of its polls. */
#define MARGIN 25

static int64_t time_in_state(const struct bt_capture *capture, pid_t tid, enum bt_state state)
{
    int64_t total = 0;
    AUTO_EVENTS spans = events_of(capture, BT_TRACK_STATES, tid);
    bt_array_for_each(span, &spans)
        total += (span->state & BT_STATE_MASK) == state ? span->duration : 0;
    return total / MS;
}

/* Every 10 ms a child process is born, and the one before ends. */
static void churn(pid_t parent, int64_t until)
{
    for (int64_t time = (fake.now - FAKE_START) / MS; time < until;) {
        pid_t child = fake_fork(parent);
        fake_run(child, 1, other_work);
        replay_until(time += 10);
        fake_exit(child);
    }
}

static pid_t play_a_story(void)
{
    pid_t game = replay_run("game", NULL);
    replay_until(100);
    pid_t worker = fake_start_thread(game);
    fake_run(worker, 1, other_work);
    replay_until(400);
    fake_leave(game, BT_STATE_BLOCKED);
    replay_until(900);
    fake_run(game, 0, other_work);
    fake_exit(worker);
    replay_until(1100);
    fake_leave(game, BT_STATE_PREEMPTED);
    replay_until(1200);
    fake_run(game, 0, work);
    replay_until(1500);
    return game;
}

static void samples_and_states_are_what_the_threads_did(void **state)
{
    pid_t game = play_a_story(), worker = game + 1;
    const struct bt_capture *capture = replay_trigger(game);
    assert_string_equal(capture->info.program, "game");
    assert_string_equal(capture->info.sampler, *state);
    assert_near(time_in(capture, game, "work"), 700, 4);
    assert_near(time_in(capture, game, "other_work"), 200, 4);
    assert_near(time_in(capture, worker, "other_work"), 800, 4);
    assert_near(time_in_state(capture, game, BT_STATE_RUNNING), 900, MARGIN);
    assert_near(time_in_state(capture, game, BT_STATE_BLOCKED), 500, MARGIN);
    assert_near(time_in_state(capture, game, BT_STATE_PREEMPTED), 100, MARGIN);
    assert_int_equal(thread_of(capture, worker)->start, AT(100));
    assert_near(thread_of(capture, worker)->end, AT(900), MARGIN * MS);
}

static void the_same_input_gives_the_same_file(void **state)
{
    bt_buffer files[3] = {0};
    for (size_t i = 0; i < BT_COUNT_OF(files); i++) {
        pid_t game = play_a_story();
        churn(game, 1800);
        replay_trigger(game);
        assert_true(
            bt_file_read(replay.saves[0].path, UINT32_MAX, &files[i], &(struct bt_error){0}));
        assert_int_equal(files[i].count, files[0].count);
        assert_memory_equal(files[i].items, files[0].items, files[0].count);
        replay_tear_down(state);
        replay_set_up(state);
    }
    for (size_t i = 0; i < BT_COUNT_OF(files); i++)
        bt_buffer_deinit(&files[i]);
}

UNIT_TEST(after_many_wraps_the_capture_is_the_window_and_memory_is_flat)
{
    replay.options.window = 300 * MS;
    pid_t game = replay_run("game", NULL), sleeper = fake_start_thread(game);
    fake_run(sleeper, 1, work);
    replay_until(10);
    fake_leave(sleeper, BT_STATE_BLOCKED);
    uint64_t highest[2] = {0};
    for (int64_t time = 100; time <= 8000; time += 100) {
        churn(game, time);
        highest[time > 4000] = BT_MAX(highest[time > 4000], replay_status(game).memory);
    }
    assert_in_range(highest[1], 1, highest[0] + highest[0] / 20);
    assert_int_equal(replay_status(game).held, 300 * MS);

    const struct bt_capture *capture = replay_trigger(game);
    assert_int_equal(capture->info.start, AT(7700));
    assert_int_equal(capture->info.end, AT(8000));
    assert_near(time_in(capture, game, "work"), 300, 4);
    assert_in_range(bt_row_count(capture, BT_TABLE_THREADS), 30, 40);
    AUTO_EVENTS sleep = events_of(capture, BT_TRACK_STATES, sleeper);
    assert_int_equal(sleep.count, 1);
    assert_int_equal(sleep.items[0].state, BT_STATE_BLOCKED | BT_STATE_UNFINISHED);
    assert_int_equal(sleep.items[0].duration, 300 * MS);
    assert_string_equal(leaf_of(capture, sleep.items[0].stack), "nap");
}

UNIT_TEST(too_little_memory_for_the_window_is_said)
{
    replay.options.memory = 256 << 10;
    pid_t game = replay_run("game", NULL);
    churn(game, 6000);
    struct bt_recording_status status = replay_status(game);
    assert_in_range(status.memory, 1, 256 << 10);
    assert_in_range(status.held, 1, 5000 * MS);

    const struct bt_capture *capture = replay_trigger(game);
    assert_true(has_warning(capture, "--memory held only"));
    assert_near(time_in(capture, game, "work"), (AT(6000) - capture->info.start) / MS, 5);
}

UNIT_TEST(switches_cannot_evict_samples)
{
    replay.options.memory = 512 << 10;
    pid_t game = replay_run("game", NULL), other = fake_start_thread(game);
    uint64_t seed = 1;
    for (int64_t time = 1; time <= 1500; time++) {
        for (int i = 0; i < 60; i++) {
            fake_run(other, 1, other_work);
            fake_tick(1 + (int64_t)random_below(&seed, 8000));
            fake_leave(other, BT_STATE_BLOCKED);
            fake_tick(1 + (int64_t)random_below(&seed, 8000));
        }
        replay_until(time);
    }
    const struct bt_capture *capture = replay_trigger(game);
    assert_int_equal(capture->info.start, AT(0));
    assert_near(time_in(capture, game, "work"), 1500, 2);
    AUTO_EVENTS evicted = marks_of(capture, BT_MARK_EVICTED);
    assert_int_equal(evicted.count, 1);
    assert_string_equal(bt_string_at(capture, evicted.items[0].text), "switches");
    AUTO_EVENTS spans = events_of(capture, BT_TRACK_STATES, other);
    assert_int_equal(spans.items[0].time, bt_event_end(&evicted.items[0]));
}

UNIT_TEST(after_goes_on_past_the_trigger)
{
    replay.options.window = 400 * MS;
    replay.options.after = 300 * MS;
    pid_t game = replay_run("game", NULL);
    replay_until(2005);
    struct replay_answer answer = {0};
    bt_recorder_trigger(replay.recorder, game, "rpc", replay_note_saves, &answer);
    fake_run(game, 0, other_work);
    replay_until(3000);
    REPLAY_AWAIT(answer.is_given);

    const struct bt_capture *capture = replay.saves[0].capture;
    assert_int_equal(capture->info.start, AT(1605));
    assert_int_equal(capture->info.end, AT(2305));
    AUTO_EVENTS marks = marks_of(capture, BT_MARK_TRIGGER);
    assert_int_equal(marks.items[0].time, AT(2005));
    assert_near(time_in(capture, game, "work"), 400, 4);
    assert_near(time_in(capture, game, "other_work"), 300, 4);
}

UNIT_TEST(a_pass_that_comes_late_does_not_age_out_the_window)
{
    replay.options.window = 300 * MS;
    pid_t game = replay_run("game", NULL);
    replay_until(1000);
    fake_leave(game, BT_STATE_BLOCKED);
    struct replay_answer answer = {0};
    bt_recorder_trigger(replay.recorder, game, "rpc", replay_note_saves, &answer);
    fake_tick(5 * BT_SECOND);
    REPLAY_AWAIT(answer.is_given);
    assert_near(time_in(replay.saves[0].capture, game, "work"), 300, 4);
}

int main(int argc, char **argv)
{
    bt_names_run_helper_if_asked(argc, argv);
    const struct CMUnitTest tests[] = {
        REPLAY_TESTS(samples_and_states_are_what_the_threads_did),
        REPLAY_TESTS(the_same_input_gives_the_same_file),
        REPLAY_TESTS(after_many_wraps_the_capture_is_the_window_and_memory_is_flat),
        REPLAY_TESTS(too_little_memory_for_the_window_is_said),
        REPLAY_TEST(switches_cannot_evict_samples, perf),
        REPLAY_TESTS(after_goes_on_past_the_trigger),
        REPLAY_TESTS(a_pass_that_comes_late_does_not_age_out_the_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
