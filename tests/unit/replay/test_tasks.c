/* Async zones whose records lie in several rings, and what keeps them and values bounded. */
#include "daemon/names/names.h"
#include "daemon/recorder/agent/agent_async.h"
#include "tests/unit/replay/fake_agent.h"
#include "tests/unit/replay/replay.h"

#include <stdio.h>

static void tell_now(pid_t tid, enum bt_wire_task_action action, uint64_t id, const char *name)
{
    fake_task(tid, fake.now, action, id, name, "");
}

/* In order of lanes. */
static bt_events async_zones(const struct bt_capture *capture)
{
    bt_events zones = {0};
    bt_array_reserve(&zones, 1);
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        if (bt_track_at(capture, id)->role != BT_ROLE_ASYNC)
            continue;
        BT_AUTO_SCAN scan = bt_scan_track(capture, id, BT_ALL_TIME);
        for (const struct bt_event *zone; (zone = bt_scan_next(&scan));)
            bt_array_push(&zones, *zone);
    }
    return zones;
}

static void assert_zone(const struct bt_event *zone, int64_t from, int64_t to, uint32_t flags)
{
    assert_int_equal(zone->time, AT(from));
    assert_int_equal(bt_event_end(zone), AT(to));
    assert_int_equal(zone->flags, flags);
}

UNIT_TEST(ends_in_the_ring_that_is_read_first_find_their_own_beginnings)
{
    pid_t game = replay_run("game", NULL), worker = fake_start_thread(game);
    fake_mark(game, "this ring is the first");
    replay_until(100);
    for (int64_t time = 101; time < 110; time += 2) {
        fake_task(worker, AT(time), BT_TASK_ASYNC_BEGIN, 7, "job", "");
        fake_task(game, AT(time + 1), BT_TASK_ASYNC_END, 7, "", "");
    }
    fake_tick(15 * MS);
    replay_until(200);
    const struct bt_capture *capture = replay_trigger(game);
    AUTO_EVENTS zones = async_zones(capture);
    assert_int_equal(zones.count, 5);
    for (int64_t i = 0; i < 5; i++)
        assert_zone(&zones.items[i], 101 + 2 * i, 102 + 2 * i, 0);
    assert_false(has_warning(capture, "async"));
}

UNIT_TEST(an_end_waits_a_while_for_a_ring_that_comes_late)
{
    pid_t game = replay_run("game", NULL), worker = fake_start_thread(game);
    replay_until(100);
    tell_now(game, BT_TASK_ASYNC_END, 1, "");
    tell_now(game, BT_TASK_ASYNC_END, 2, "");
    replay_until(300);
    fake_task(worker, AT(50), BT_TASK_ASYNC_BEGIN, 1, "late", "");
    tell_now(worker, BT_TASK_ASYNC_BEGIN, 2, "begun after that end");
    replay_until(1500);
    const struct bt_capture *capture = replay_trigger(game);
    AUTO_EVENTS zones = async_zones(capture);
    assert_int_equal(zones.count, 2);
    assert_zone(&zones.items[0], 50, 100, 0);
    assert_zone(&zones.items[1], 300, 1500, BT_SPAN_UNFINISHED);
    assert_true(has_warning(capture, "no zone with their id was open"));
}

UNIT_TEST(a_save_shows_an_open_zone_and_leaves_it_open)
{
    replay.options.window = 300 * MS;
    pid_t game = replay_run("game", NULL);
    replay_until(100);
    tell_now(game, BT_TASK_ASYNC_BEGIN, 1, "download");
    fake_task(game, fake.now, BT_TASK_ASYNC_VALUE, 1, "url", "a.pak");
    replay_until(200);
    AUTO_EVENTS early = async_zones(replay_trigger(game));
    assert_int_equal(early.count, 1);
    assert_zone(&early.items[0], 100, 200, BT_SPAN_UNFINISHED);
    replay_until(3000);
    tell_now(game, BT_TASK_ASYNC_END, 1, "");
    replay_until(3100);
    const struct bt_capture *capture = replay_trigger(game);
    AUTO_EVENTS late = async_zones(capture);
    assert_int_equal(late.count, 1);
    assert_zone(&late.items[0], 2800, 3000, BT_SPAN_BEGAN_EARLIER);
    assert_true(bt_has_string((struct bt_capture *)capture, "a.pak"));
}

UNIT_TEST(an_async_zone_that_hangs_triggers)
{
    replay.options.trigger_zone = (struct bt_zone_trigger){"download", 30 * MS};
    pid_t game = replay_run("game", NULL);
    tell_now(game, BT_TASK_ASYNC_BEGIN, 1, "download");
    replay_until(1200);
    REPLAY_AWAIT(replay.save_count);
    assert_string_equal(replay.saves[0].trigger, "zone");
    assert_in_range(replay.saves[0].capture->info.end, AT(1030), AT(1060));
}

UNIT_TEST(a_flood_of_new_texts_and_ids_stays_within_memory_and_says_so)
{
    replay.options.memory = 2 << 20;
    pid_t game = replay_run("game", NULL);
    uint64_t id = 0;
    for (int64_t time = 20; time <= 4000; time += 20) {
        for (int i = 0; i < 40; i++) {
            char text[400];
            snprintf(text, sizeof text, "%0399llu", (unsigned long long)++id);
            fake_enter_zone(game, "load");
            fake_task(game, fake.now, BT_TASK_ZONE_VALUE, 0, "asset", text);
            fake_leave_zone(game);
            tell_now(game, BT_TASK_ASYNC_BEGIN, id, "leak");
        }
        replay_until(time);
        assert_in_range(replay_status(game).memory, 1, 2 << 20);
    }
    const struct bt_capture *capture = replay_trigger(game);
    assert_int_equal(capture->info.lost_zones, 0);
    AUTO_EVENTS evicted = marks_of(capture, BT_MARK_EVICTED);
    assert_int_equal(evicted.count, 1);
    assert_true(has_warning(capture, "More than 4,096 async zones"));
    AUTO_EVENTS zones = async_zones(capture);
    size_t open = 0;
    bt_array_for_each(zone, &zones) {
        assert_true(zone->flags & BT_SPAN_UNFINISHED);
        open += bt_event_end(zone) == AT(4000);
    }
    assert_in_range(open, BT_MOST_ASYNC_ZONES * 3 / 4, BT_MOST_ASYNC_ZONES);
}

UNIT_TEST(a_zone_keeps_sixteen_values)
{
    pid_t game = replay_run("game", NULL);
    fake_enter_zone(game, "load");
    for (char key[2] = "a"; key[0] <= 'z'; key[0]++)
        fake_task(game, fake.now, BT_TASK_ZONE_VALUE, 0, key, "text");
    replay_until(100);
    const struct bt_capture *capture = replay_trigger(game);
    assert_int_equal(bt_row_count(capture, BT_TABLE_ARGUMENTS) - 1, BT_MOST_VALUES);
    assert_true(has_warning(capture, "a zone keeps 16"));
}

int main(int argc, char **argv)
{
    bt_names_run_helper_if_asked(argc, argv);
    const struct CMUnitTest tests[] = {
        REPLAY_TESTS(ends_in_the_ring_that_is_read_first_find_their_own_beginnings),
        REPLAY_TEST(an_end_waits_a_while_for_a_ring_that_comes_late, perf),
        REPLAY_TEST(a_save_shows_an_open_zone_and_leaves_it_open, perf),
        REPLAY_TEST(an_async_zone_that_hangs_triggers, perf),
        REPLAY_TEST(a_flood_of_new_texts_and_ids_stays_within_memory_and_says_so, perf),
        REPLAY_TEST(a_zone_keeps_sixteen_values, perf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
