/* What the agent tells: frames, zones, the captures that they bring about, and its losses. */
#include "daemon/names/names.h"
#include "tests/unit/replay/fake_agent.h"
#include "tests/unit/replay/replay.h"

static void present_frames(pid_t pid, int64_t from, int64_t to)
{
    for (int64_t time = from; time <= to; time += 10) {
        replay_until(time);
        fake_frame(pid);
    }
}

/* Ends the recording, so that every save is there. */
static void assert_triggers(const char *trigger, size_t count, const int64_t *times)
{
    bt_recorder_stop(replay.recorder, FAKE_PID, NULL, NULL);
    REPLAY_AWAIT(replay.finished);
    assert_int_equal(replay.save_count, count);
    for (size_t i = 0; i < count; i++) {
        assert_string_equal(replay.saves[i].trigger, trigger);
        AUTO_EVENTS marks = marks_of(replay.saves[i].capture, BT_MARK_TRIGGER);
        /* The mark lies within the capture, and a pass comes every 20 ms. */
        assert_in_range(marks.items[0].time, AT(times[i]) - 1, AT(times[i] + 20));
    }
}

UNIT_TEST(a_slow_frame_is_saved_and_then_there_is_a_pause)
{
    replay.options.trigger_frame = 50 * MS;
    replay.options.after = 100 * MS;
    pid_t game = replay_run("game", NULL);
    replay_until(100);
    assert_contains(replay_status(game).trigger_warning, "has seen no frame");
    present_frames(game, 100, 200);
    present_frames(game, 250, 400); /* at the limit */
    present_frames(game, 451, 1000);
    assert_string_equal(replay_status(game).trigger_warning, "");
    present_frames(game, 1200, 5400); /* during the pause */
    present_frames(game, 5500, 5600);
    assert_triggers("frame", 2, (int64_t[]){451, 5500});

    const struct bt_capture *first = replay.saves[0].capture;
    assert_int_equal(first->info.worst_frame, 51 * MS);
    assert_int_equal(first->info.end, AT(551));
}

UNIT_TEST(a_frame_that_hangs_is_saved_once_before_its_end)
{
    replay.options.trigger_frame = 50 * MS;
    pid_t game = replay_run("game", NULL);
    present_frames(game, 10, 300);
    fake_leave(game, BT_STATE_BLOCKED);
    replay_until(7000);
    fake_run(game, 0, work);
    present_frames(game, 7000, 7100);
    assert_triggers("frame", 1, (int64_t[]){1350});
    AUTO_EVENTS frames = events_of(replay.saves[0].capture, BT_TRACK_FRAMES, game);
    assert_int_equal(bt_array_last(&frames).time, AT(300));
    assert_int_equal(bt_array_last(&frames).flags, BT_SPAN_UNFINISHED);
}

UNIT_TEST(loading_frames_save_nothing_and_an_early_hitch_does)
{
    replay.options.trigger_frame = 50 * MS;
    pid_t game = replay_run("game", NULL);
    present_frames(game, 10, 30);
    present_frames(game, 400, 640);   /* calm, but just too briefly */
    present_frames(game, 7000, 7250); /* after a load that would pass for a hang */
    present_frames(game, 7310, 7400);
    assert_triggers("frame", 1, (int64_t[]){7310});
}

UNIT_TEST(a_program_that_is_always_slow_is_saved_after_five_seconds)
{
    replay.options.trigger_frame = 50 * MS;
    pid_t game = replay_run("game", NULL);
    for (int64_t time = 100; time < 6000; time += 100)
        present_frames(game, time, time);
    assert_triggers("frame", 1, (int64_t[]){5100});
}

UNIT_TEST(a_hang_during_start_up_is_saved_in_the_end)
{
    replay.options.trigger_frame = 50 * MS;
    pid_t game = replay_run("game", NULL);
    present_frames(game, 10, 30);
    fake_leave(game, BT_STATE_BLOCKED);
    replay_until(15100);
    assert_triggers("frame", 1, (int64_t[]){15010});
}

UNIT_TEST(a_slow_program_that_ends_before_it_has_settled_is_saved)
{
    replay.options.trigger_frame = 50 * MS;
    for (int64_t settles = 1; settles >= 0; settles--) {
        int64_t start = settles ? 0 : 1000;
        pid_t game = replay_run("game", NULL);
        present_frames(game, start + 10, start + 10);
        present_frames(game, start + 200, start + (settles ? 450 : 440));
        fake_exit(game);
        replay_until(start + 600);
        replay_report_ending(game, 0);
        assert_int_equal(replay.save_count, !settles);
    }
    assert_string_equal(replay.saves[0].trigger, "frame");
    assert_int_equal(replay.saves[0].moment + replay.saves[0].capture->info.start, AT(1200));
}

UNIT_TEST(only_the_named_zone_triggers_and_open_zones_are_unfinished)
{
    replay.options.trigger_zone = (struct bt_zone_trigger){"decode", 30 * MS};
    pid_t game = replay_run("game", NULL);
    fake_enter_zone(game, "level");
    const struct {
        const char *name;
        int64_t end;
    } zones[] = {{"decode", 30}, {"draw", 200}, {"decode", 231}};
    for (size_t i = 0; i < BT_COUNT_OF(zones); i++) {
        fake_enter_zone(game, zones[i].name);
        replay_until(zones[i].end);
        fake_leave_zone(game);
    }
    replay_until(300);
    assert_triggers("zone", 1, (int64_t[]){231});

    const struct bt_capture *capture = replay.saves[0].capture;
    AUTO_EVENTS saved = events_of(capture, BT_TRACK_ZONES, game);
    assert_int_equal(saved.count, 4);
    bt_array_for_each(zone, &saved)
        assert_int_equal(zone->flags,
                         strcmp(leaf_of(capture, zone->stack), "level") ? 0 : BT_SPAN_UNFINISHED);
}

UNIT_TEST(a_program_that_keeps_asking_gets_ever_fewer_captures)
{
    pid_t game = replay_run("game", NULL);
    for (int64_t time = 100; time <= 2500; time += 150) {
        replay_until(time);
        fake_ask_for_capture(game);
    }
    /* After half a second, then after a whole one. */
    assert_triggers("program", 3, (int64_t[]){100, 700, 1750});
}

UNIT_TEST(marks_that_find_the_ring_full_are_counted)
{
    pid_t game = replay_run("game", NULL);
    replay_until(100);
    for (int i = 0; i < 2000; i++)
        fake_mark(game, "loaded");
    replay_until(200);
    const struct bt_capture *capture = replay_trigger(game);
    AUTO_EVENTS kept = events_of(capture, BT_TRACK_MARKS, game);
    assert_in_range(kept.count, 1000, 1999);
    assert_int_equal(capture->info.lost_zones, 2000 - kept.count);
}

UNIT_TEST(samples_that_find_the_ring_full_are_counted_where_they_were_lost)
{
    pid_t game = replay_run("game", NULL);
    replay_until(1000);
    while (fake.now < AT(2000))
        fake_tick(MS);
    replay_until(3001);
    const struct bt_capture *capture = replay_trigger(game);
    AUTO_EVENTS marks = marks_of(capture, BT_MARK_LOST_SAMPLES);
    assert_int_equal(marks.count, 1);
    assert_in_range(marks.items[0].time, AT(990), AT(1000));
    assert_int_equal(bt_event_end(&marks.items[0]), AT(2000));
    assert_in_range(capture->info.lost_samples, 100, 200);
    assert_int_equal(
        time_in(capture, game, "work") + capture->info.lost_samples * FAKE_TIMER_PERIOD / MS, 3000);
}

int main(int argc, char **argv)
{
    bt_names_run_helper_if_asked(argc, argv);
    const struct CMUnitTest tests[] = {
        REPLAY_TESTS(a_slow_frame_is_saved_and_then_there_is_a_pause),
        REPLAY_TESTS(a_frame_that_hangs_is_saved_once_before_its_end),
        REPLAY_TESTS(loading_frames_save_nothing_and_an_early_hitch_does),
        REPLAY_TESTS(a_program_that_is_always_slow_is_saved_after_five_seconds),
        REPLAY_TESTS(a_hang_during_start_up_is_saved_in_the_end),
        REPLAY_TESTS(a_slow_program_that_ends_before_it_has_settled_is_saved),
        REPLAY_TESTS(only_the_named_zone_triggers_and_open_zones_are_unfinished),
        REPLAY_TESTS(a_program_that_keeps_asking_gets_ever_fewer_captures),
        REPLAY_TESTS(marks_that_find_the_ring_full_are_counted),
        REPLAY_TEST(samples_that_find_the_ring_full_are_counted_where_they_were_lost, timer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
