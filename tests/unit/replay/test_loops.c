/* The busy stretches of an event loop, and --trigger-busy. */
#include "daemon/names/names.h"
#include "tests/unit/replay/fake_agent.h"
#include "tests/unit/replay/replay.h"

static void serve(pid_t pid, int64_t from, int64_t to)
{
    replay_until(from);
    fake_loop_resume(pid);
    replay_until(to);
    fake_loop_pause(pid);
}

/* Ends the recording, so that every save is there. */
static bt_events stretches_of_only_save(pid_t pid)
{
    bt_recorder_stop(replay.recorder, pid, NULL, NULL);
    REPLAY_AWAIT(replay.finished);
    assert_int_equal(replay.save_count, 1);
    assert_string_equal(replay.saves[0].trigger, "busy");
    return events_of(replay.saves[0].capture, BT_TRACK_MARKS, pid);
}

UNIT_TEST(a_long_stretch_is_saved_and_a_long_wait_is_not)
{
    replay.options.trigger_busy = 50 * MS;
    pid_t server = replay_run("server", NULL);
    replay_until(200);
    assert_contains(replay_status(server).trigger_warning, "has seen no event loop");
    serve(server, 200, 250); /* at the limit */
    serve(server, 1500, 1551);
    replay_until(1600);
    assert_string_equal(replay_status(server).trigger_warning, "");
    AUTO_EVENTS marks = stretches_of_only_save(server);
    assert_int_equal(marks.count, 2);
    assert_int_equal(marks.items[1].mark, BT_MARK_BUSY);
    assert_int_equal(marks.items[1].time, AT(1500));
    assert_int_equal(marks.items[1].duration, 51 * MS);
}

UNIT_TEST(a_request_that_hangs_is_saved_once_before_its_end)
{
    replay.options.trigger_busy = 50 * MS;
    pid_t server = replay_run("server", NULL);
    serve(server, 10, 11);
    serve(server, 100, 7000);
    replay_until(7100);
    AUTO_EVENTS marks = stretches_of_only_save(server);
    assert_int_equal(bt_array_last(&marks).time, AT(100));
    assert_int_equal(bt_event_end(&bt_array_last(&marks)), replay.saves[0].capture->info.end);
    assert_in_range(bt_array_last(&marks).duration, 1050 * MS, 1100 * MS);
}

int main(int argc, char **argv)
{
    bt_names_run_helper_if_asked(argc, argv);
    const struct CMUnitTest tests[] = {
        REPLAY_TESTS(a_long_stretch_is_saved_and_a_long_wait_is_not),
        REPLAY_TESTS(a_request_that_hangs_is_saved_once_before_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
