/* Folded trunks, hidden frames, the search among stacks, and the strip of the whole capture. */
#include "analyzer/model/timeline/occurrences.h"
#include "analyzer/model/timeline/strip.h"
#include "tests/unit/model/builder.h"

static struct bt_error error;

struct fixture {
    struct bt_capture *capture;
    uint32_t thread;
    struct bt_lanes *lanes;
    struct bt_painter *painter;
    struct bt_shown_stack *stacks;
};

static struct fixture begin(void)
{
    struct bt_capture *capture = bt_capture_create();
    return (struct fixture){capture, .thread = add_thread(capture, 100, "game")};
}

/* Hides inlined frames and collapses that binary, unless it is NULL. */
static void finish(struct fixture *fixture, const char *collapsed)
{
    bt_capture_finish(fixture->capture);
    fixture->lanes = bt_lanes_create(fixture->capture);
    fixture->painter = bt_painter_create(fixture->lanes);
    BT_AUTO_SELECTION selection = {.folds_inlined = collapsed};
    if (collapsed)
        bt_texts_add(&selection.collapsed, collapsed);
    BT_AUTO_FOLDING folding;
    bt_folding_init(&folding, fixture->capture, &selection);
    fixture->stacks = bt_show_stacks(&folding);
}

static void end(struct fixture *fixture)
{
    free(fixture->stacks);
    bt_painter_destroy(fixture->painter);
    bt_lanes_destroy(fixture->lanes);
    bt_capture_destroy(fixture->capture);
}

#define AUTO_FIXTURE BT_CLEANUP(end) struct fixture

/* With the trunk that is found, as "name row from-to;" in milliseconds; a fold is "[name]". */
static void assert_chart(const struct fixture *fixture, uint32_t depth, const char *expected)
{
    struct bt_picture picture = {fixture->lanes->whole, BT_MICROSECOND, .stacks = fixture->stacks};
    struct bt_lane_picture lane = {.levels = 3, .finds_trunk = true};
    while (fixture->lanes->lanes.items[lane.lane].kind != BT_LANE_STACKS)
        lane.lane++;
    bt_array_push(&picture.lanes, lane);
    bt_paint(fixture->painter, &picture);
    BT_AUTO_BUFFER text = {0};
    bt_array_for_each(box, &picture.lanes.items[0].boxes)
        bt_buffer_add_format(&text, box->is_fold ? "[%s] %u %g-%g;" : "%s %u %g-%g;",
                             bt_function_name(fixture->capture, box->function), box->level,
                             (double)box->start / MS, (double)box->end / MS);
    uint32_t found_depth = picture.lanes.items[0].depth;
    bt_picture_deinit(&picture);
    assert_string_equal(bt_buffer_text(&text), expected);
    assert_int_equal(found_depth, depth);
}

static void assert_found(const struct fixture *fixture, const char *name, const char *expected)
{
    struct bt_occurrences occurrences = {0};
    assert_true(
        bt_find_occurrences(fixture->lanes, fixture->stacks, name, NULL, &occurrences, &error));
    BT_AUTO_BUFFER text = {0};
    bt_array_for_each(found, &occurrences.found) {
        uint32_t function = fixture->stacks[found->stack].function;
        assert_true(bt_occurrences_match(&occurrences, function));
        bt_buffer_add_format(&text, "%s %g-%g;", bt_function_name(fixture->capture, function),
                             (double)found->range.from / MS, (double)found->range.to / MS);
    }
    bt_occurrences_deinit(&occurrences);
    assert_string_equal(bt_buffer_text(&text), expected);
}

UNIT_TEST(a_trunk_is_one_row_and_a_stack_that_leaves_it_shows_the_rest)
{
    AUTO_FIXTURE fixture = begin();
    add_samples(fixture.capture, fixture.thread, 0.5, 20, "main;run@1;loop;tick;frame;draw;a;b;c");
    add_samples(fixture.capture, fixture.thread, 20.5, 19, "main;run@2;loop;tick;frame;think");
    add_samples(fixture.capture, fixture.thread, 39.5, 1, "main;run;save;write");
    finish(&fixture, NULL);
    assert_chart(&fixture, 6,
                 "[tick] 0 0.5-39.5;frame 1 0.5-39.5;draw 2 0.5-20.5;think 2 20.5-39.5;"
                 "[run] 0 39.5-40.5;save 1 39.5-40.5;write 2 39.5-40.5;");
}

UNIT_TEST(stacks_that_part_early_have_no_trunk)
{
    AUTO_FIXTURE fixture = begin();
    add_samples(fixture.capture, fixture.thread, 0.5, 20, "main;draw;a;b;c;d;e;f;g");
    add_state(fixture.capture, fixture.thread, BT_STATE_BLOCKED, 20.5, 10, "main;sleep");
    finish(&fixture, NULL);
    assert_chart(&fixture, 9, "main 0 0.5-30.5;draw 1 0.5-20.5;a 2 0.5-20.5;sleep 1 20.5-30.5;");
}

UNIT_TEST(folds_of_a_recursion_differ_by_their_depth)
{
    AUTO_FIXTURE fixture = begin();
    add_samples(fixture.capture, fixture.thread, 0.5, 39, "f;f;f;f;f;f;f;f");
    add_samples(fixture.capture, fixture.thread, 39.5, 1, "f;f");
    finish(&fixture, NULL);
    assert_chart(&fixture, 5, "[f] 0 0.5-39.5;f 1 0.5-39.5;f 2 0.5-39.5;[f] 0 39.5-40.5;");
}

UNIT_TEST(a_wanted_function_has_a_row_at_any_depth_and_in_any_room)
{
    AUTO_FIXTURE fixture = begin();
    uint32_t by_level[41] = {0};
    for (size_t level = 1; level < BT_COUNT_OF(by_level); level++)
        by_level[level] = bt_add_named_frame(fixture.capture, by_level[level - 1], "f", 0);
    finish(&fixture, NULL);
    for (uint32_t rows = 3; rows < 16; rows++) {
        for (uint32_t wanted = 1; wanted <= 40; wanted++) {
            for (uint32_t hottest = wanted; hottest <= 40; hottest++) {
                uint32_t trunk =
                    bt_trunk_to_show(fixture.stacks, by_level[wanted], by_level[hottest], rows);
                uint32_t row = bt_stack_row(fixture.stacks, by_level[wanted], trunk);
                assert_in_range(row, trunk ? 2 : 0, rows - 1);
                assert_true(hottest - wanted + 4 > rows || row + hottest - wanted < rows);
            }
        }
    }
}

UNIT_TEST(boxes_and_search_know_only_the_frames_that_are_shown)
{
    AUTO_FIXTURE fixture = begin();
    add_samples(fixture.capture, fixture.thread, 0.5, 2, "main;+tiny;libc:qsort;libc:merge;order");
    add_samples(fixture.capture, fixture.thread, 2.5, 2, "main;libc:free");
    finish(&fixture, "libc");
    assert_chart(&fixture, 3, "main 0 0.5-4.5;libc.so.6 1 0.5-4.5;order 2 0.5-2.5;");
    assert_found(&fixture, "LIBC", "libc.so.6 0.5-4.5;");
    assert_found(&fixture, "merge", "");
    assert_found(&fixture, "tiny", "");
    assert_found(&fixture, "order", "order 0.5-2.5;");
}

UNIT_TEST(a_call_is_one_occurrence_across_preemptions_but_not_across_an_unknown_wait)
{
    AUTO_FIXTURE fixture = begin();
    add_state(fixture.capture, fixture.thread, BT_STATE_RUNNING, 0, 2.25, "");
    add_state(fixture.capture, fixture.thread, BT_STATE_PREEMPTED, 2.25, 20, "");
    add_state(fixture.capture, fixture.thread, BT_STATE_RUNNING, 22.25, 0.25, "");
    add_state(fixture.capture, fixture.thread, BT_STATE_PREEMPTED, 22.5, 27.25, "");
    add_state(fixture.capture, fixture.thread, BT_STATE_RUNNING, 49.75, 1.75, "");
    add_state(fixture.capture, fixture.thread, BT_STATE_BLOCKED, 51.5, 20, "");
    add_samples(fixture.capture, fixture.thread, 0.5, 2, "main;load;parse");
    add_samples(fixture.capture, fixture.thread, 49.5, 2, "main;load");
    add_samples(fixture.capture, fixture.thread, 71.5, 1, "main;load");
    finish(&fixture, NULL);
    assert_found(&fixture, "load", "load 0.5-51.5;load 71.5-72.5;");
    assert_found(&fixture, "parse", "parse 0.5-2.5;");
}

UNIT_TEST(a_brief_wait_without_a_stack_splits_neither_a_box_nor_an_occurrence)
{
    AUTO_FIXTURE fixture = begin();
    add_state(fixture.capture, fixture.thread, BT_STATE_RUNNING, 0, 2.25, "");
    add_state(fixture.capture, fixture.thread, BT_STATE_BLOCKED, 2.25, 3.5, "");
    add_state(fixture.capture, fixture.thread, BT_STATE_RUNNING, 5.75, 1.5, "");
    add_state(fixture.capture, fixture.thread, BT_STATE_BLOCKED, 7.25, 3, "");
    add_state(fixture.capture, fixture.thread, BT_STATE_RUNNING, 10.25, 0.25, "");
    add_state(fixture.capture, fixture.thread, BT_STATE_BLOCKED, 10.5, 3, "");
    add_state(fixture.capture, fixture.thread, BT_STATE_RUNNING, 13.5, 1, "");
    add_samples(fixture.capture, fixture.thread, 0.5, 2, "load");
    add_samples(fixture.capture, fixture.thread, 5.5, 2, "load");
    add_samples(fixture.capture, fixture.thread, 13.5, 1, "load");
    finish(&fixture, NULL);
    assert_chart(&fixture, 1, "load 0 0.5-7.25;load 0 13.5-14.5;");
    assert_found(&fixture, "load", "load 0.5-7.5;load 13.5-14.5;");
}

static float strip_height(const struct fixture *fixture, const struct bt_strip *strip, double time)
{
    struct bt_range whole = fixture->lanes->whole;
    return strip->heights[(size_t)((time * MS - (double)whole.from) /
                                   (double)(whole.to - whole.from) * BT_STRIP_COLUMNS)];
}

UNIT_TEST(the_strip_keeps_one_long_frame_among_many)
{
    AUTO_FIXTURE fixture = begin();
    for (int i = 0; i < 20000; i++)
        add_frame(fixture.capture, fixture.thread, i + (i > 5000 ? 7 : 0), i == 5000 ? 8 : 1, 0);
    finish(&fixture, NULL);
    struct bt_strip strip;
    bt_strip_init(&strip, fixture.painter, fixture.lanes);
    bt_strip_deinit(&strip);
    assert_true(strip.has_frames);
    assert_float_equal(strip_height(&fixture, &strip, 5004), 1, 0.001);
    assert_float_equal(strip_height(&fixture, &strip, 4900), 0.3, 0.001);
}

UNIT_TEST(without_frames_the_strip_is_the_load)
{
    AUTO_FIXTURE fixture = begin();
    add_samples(fixture.capture, fixture.thread, 0.5, 20, "main");
    add_samples(fixture.capture, add_thread(fixture.capture, 101, "worker"), 10.5, 10, "work");
    add_samples(fixture.capture, fixture.thread, 39.5, 1, "main");
    finish(&fixture, NULL);
    struct bt_strip strip;
    bt_strip_init(&strip, fixture.painter, fixture.lanes);
    bt_strip_deinit(&strip);
    assert_float_equal(strip_height(&fixture, &strip, 5.5), 0.5, 0.05);
    assert_float_equal(strip_height(&fixture, &strip, 15.5), 1, 0.05);
    assert_float_equal(strip_height(&fixture, &strip, 30), 0, 0.001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trunk_is_one_row_and_a_stack_that_leaves_it_shows_the_rest),
        cmocka_unit_test(stacks_that_part_early_have_no_trunk),
        cmocka_unit_test(folds_of_a_recursion_differ_by_their_depth),
        cmocka_unit_test(a_wanted_function_has_a_row_at_any_depth_and_in_any_room),
        cmocka_unit_test(boxes_and_search_know_only_the_frames_that_are_shown),
        cmocka_unit_test(
            a_call_is_one_occurrence_across_preemptions_but_not_across_an_unknown_wait),
        cmocka_unit_test(a_brief_wait_without_a_stack_splits_neither_a_box_nor_an_occurrence),
        cmocka_unit_test(the_strip_keeps_one_long_frame_among_many),
        cmocka_unit_test(without_frames_the_strip_is_the_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
