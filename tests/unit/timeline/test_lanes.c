/* A capture's lanes, the boxes in them, and search. */
#include "analyzer/model/timeline/occurrences.h"
#include "analyzer/model/timeline/picture.h"
#include "tests/unit/model/builder.h"

static struct bt_error error;

static struct bt_lanes *finish(struct bt_capture *capture)
{
    bt_capture_finish(capture);
    return bt_lanes_create(capture);
}

static void assert_titles(const struct bt_lanes *lanes, const char *expected)
{
    BT_AUTO_BUFFER titles = {0};
    bt_array_for_each(lane, &lanes->lanes)
        bt_buffer_add_format(&titles, "%s;", lane->title);
    assert_string_equal(bt_buffer_text(&titles), expected);
}

/* The first lane of that kind, at 1 µs a pixel, as "name level from-to;" in milliseconds. */
static void assert_boxes(const struct bt_lanes *lanes, enum bt_lane_kind kind, const char *expected)
{
    size_t lane = 0;
    while (lanes->lanes.items[lane].kind != kind)
        lane++;
    struct bt_picture picture = {lanes->whole, .grain = BT_MICROSECOND};
    bt_array_push(&picture.lanes, (struct bt_lane_picture){.lane = lane, .levels = 3});
    struct bt_painter *painter = bt_painter_create(lanes);
    bt_paint(painter, &picture);
    BT_AUTO_BUFFER text = {0};
    bt_array_for_each(box, &picture.lanes.items[0].boxes) {
        bt_buffer_add_format(&text, "%s %u %g-%g", bt_function_name(lanes->capture, box->function),
                             box->level, (double)box->start / MS, (double)box->end / MS);
        if (box->waited || box->preempted)
            bt_buffer_add_format(&text, " (%g, %g)", (double)box->waited / MS,
                                 (double)box->preempted / MS);
        bt_buffer_add_text(&text, ";");
    }
    bt_picture_deinit(&picture);
    bt_painter_destroy(painter);
    assert_string_equal(bt_buffer_text(&text), expected);
}

UNIT_TEST(the_presenting_thread_comes_first_and_then_the_busiest)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t idle = add_thread(capture, 101, "idle\x1b"), busy = add_thread(capture, 102, "busy");
    uint32_t game = add_thread(capture, 103, "game"), other = add_thread(capture, 300, "other");
    add_state(capture, idle, BT_STATE_BLOCKED, 0, 50, "");
    add_samples(capture, busy, 0, 50, "work");
    add_samples(capture, game, 0, 2, "main");
    add_zone(capture, game, 0, 5, "update");
    add_frame(capture, game, 0, 16, 0);
    add_event(capture, (struct bt_track){.kind = BT_TRACK_STATES, .thread = other}, 0, 9,
              (struct bt_event){.state = BT_STATE_RUNNING, .value = 3});
    add_event(capture, (struct bt_track){BT_TRACK_COUNTER, .name = bt_add_string(capture, "Heap")},
              0, 0, (struct bt_event){.value = 7});
    add_mark(capture, BT_MARK_TRIGGER, 40, 0, 0);
    struct bt_lanes *lanes = finish(capture);
    assert_titles(lanes,
                  "Frame time;game 103;Zones;Stacks;busy 102;Stacks;idle\\x1b 101;CPU 3;Heap;");
    assert_int_equal(lanes->sampling_interval, BT_MILLISECOND);
    assert_true(lanes->notices[BT_MARK_TRIGGER] && !lanes->notices[BT_MARK_SUSPEND]);
    bt_lanes_destroy(lanes);
}

UNIT_TEST(samples_of_one_function_make_one_box_without_the_start_up_code)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "game");
    add_samples(capture, thread, 0.5, 3, "_start;libc:__libc_start_main;main;a@1");
    add_samples(capture, thread, 3.5, 2, "_start;libc:__libc_start_main;main;a@2;b;too_deep");
    add_samples(capture, thread, 19.5, 1, "_start;libc:__libc_start_main;main");
    struct bt_lanes *lanes = finish(capture);
    assert_boxes(lanes, BT_LANE_STACKS, "main 0 0.5-5.5;a 1 0.5-5.5;b 2 3.5-5.5;main 0 19.5-20.5;");
    bt_lanes_destroy(lanes);
}

UNIT_TEST(no_sample_is_drawn_over_a_wait)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "game");
    add_state(capture, thread, BT_STATE_RUNNING, 0, 2.25, "");
    add_state(capture, thread, BT_STATE_BLOCKED, 2.25, 7.5, "");
    add_state(capture, thread, BT_STATE_RUNNING, 9.75, 1.5, "");
    add_state(capture, thread, BT_STATE_BLOCKED, 11.25, 100, "main;lock");
    add_samples(capture, thread, 0.5, 2, "main;a");
    add_samples(capture, thread, 9.5, 2, "main;a");
    struct bt_lanes *lanes = finish(capture);
    assert_boxes(lanes, BT_LANE_STACKS,
                 "main 0 0.5-2.25;a 1 0.5-2.25;main 0 9.75-111.25 (100, 0);a 1 9.75-11.25;"
                 "lock 1 11.25-111.25 (100, 0);");
    bt_lanes_destroy(lanes);
}

UNIT_TEST(only_what_stays_on_the_stack_reaches_across_a_preemption)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "game");
    add_state(capture, thread, BT_STATE_RUNNING, 0, 2.25, "");
    add_state(capture, thread, BT_STATE_PREEMPTED, 2.25, 47.5, "");
    add_state(capture, thread, BT_STATE_RUNNING, 49.75, 5, "");
    add_samples(capture, thread, 0.5, 2, "main;a");
    add_samples(capture, thread, 49.5, 2, "main;b");
    struct bt_lanes *lanes = finish(capture);
    assert_boxes(lanes, BT_LANE_STACKS, "main 0 0.5-51.5 (0, 47.5);a 1 0.5-2.25;b 1 49.75-51.5;");
    bt_lanes_destroy(lanes);
}

UNIT_TEST(zones_keep_their_exact_edges)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "game");
    add_zone(capture, thread, 1, 8, "frame");
    add_zone(capture, thread, 2, 0.125, "frame;physics");
    struct bt_lanes *lanes = finish(capture);
    assert_boxes(lanes, BT_LANE_ZONES, "frame 0 1-9;physics 1 2-2.125;");
    bt_lanes_destroy(lanes);
}

UNIT_TEST(search_finds_zones_runs_of_samples_and_waits_in_order)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "game");
    add_samples(capture, thread, 0.5, 3, "main;load_mesh;parse");
    add_samples(capture, thread, 3.5, 3, "main;draw");
    add_samples(capture, thread, 6.5, 1, "main;load_mesh");
    add_state(capture, thread, BT_STATE_BLOCKED, 8, 30, "main;load_mesh;libc:read");
    add_zone(capture, thread, 5, 1, "Loading");
    struct bt_lanes *lanes = finish(capture);
    struct bt_occurrences occurrences = {0};
    assert_true(bt_find_occurrences(lanes, lanes->stacks, "LOAD", NULL, &occurrences, &error));
    const double expected[][3] = {{0.5, 3.5, 2}, {5, 6, 0}, {6.5, 38, 2}};
    assert_int_equal(occurrences.found.count, BT_COUNT_OF(expected));
    for (size_t i = 0; i < BT_COUNT_OF(expected); i++) {
        assert_near(occurrences.found.items[i].range.from, expected[i][0] * MS);
        assert_near(occurrences.found.items[i].range.to, expected[i][1] * MS);
        assert_near(lanes->stacks[occurrences.found.items[i].stack].level, expected[i][2]);
    }
    bt_occurrences_deinit(&occurrences);
    assert_true(bt_find_occurrences(lanes, lanes->stacks, "absent", NULL, &occurrences, &error));
    assert_int_equal(occurrences.found.count, 0);
    bt_occurrences_deinit(&occurrences);
    bt_lanes_destroy(lanes);
}

UNIT_TEST(events_at_both_ends_of_time_are_painted)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "game"), stack = stack_of(capture, "main");
    uint32_t name = bt_add_string(capture, "io");
    for (uint32_t kind = BT_TRACK_SAMPLES; kind < BT_TRACK_KIND_END; kind++) {
        uint32_t track = bt_add_track(capture, (struct bt_track){kind, thread, .name = name});
        double most = kind == BT_TRACK_SAMPLES ? BT_WEIGHT_LIMIT : 1e300;
        struct bt_event first = {-BT_TIME_LIMIT, BT_TIME_LIMIT, most, .stack = stack, .tag = 1};
        struct bt_event last = {BT_TIME_LIMIT, 0, -most, .stack = stack, .tag = 1};
        assert_true(bt_add_event(capture, track, &first, &error) &&
                    bt_add_event(capture, track, &last, &error));
    }
    struct bt_lanes *lanes = finish(capture);
    struct bt_picture picture = {BT_ALL_TIME, .grain = BT_TIME_LIMIT / 500};
    for (size_t lane = 0; lane < lanes->lanes.count; lane++)
        bt_array_push(&picture.lanes, (struct bt_lane_picture){.lane = lane, .levels = 8});
    struct bt_painter *painter = bt_painter_create(lanes);
    bt_paint(painter, &picture);
    assert_titles(lanes, "Frame time;game 100;Marks;io;Stacks;game: io;");
    bt_array_for_each(lane, &picture.lanes)
        assert_int_equal(lane->events.count + (lane->events.count ? 0 : lane->boxes.count), 2);
    bt_picture_deinit(&picture);
    bt_painter_destroy(painter);
    bt_lanes_destroy(lanes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_presenting_thread_comes_first_and_then_the_busiest),
        cmocka_unit_test(samples_of_one_function_make_one_box_without_the_start_up_code),
        cmocka_unit_test(no_sample_is_drawn_over_a_wait),
        cmocka_unit_test(only_what_stays_on_the_stack_reaches_across_a_preemption),
        cmocka_unit_test(zones_keep_their_exact_edges),
        cmocka_unit_test(search_finds_zones_runs_of_samples_and_waits_in_order),
        cmocka_unit_test(events_at_both_ends_of_time_are_painted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
