/* Which events a flow joins, and which zones a hitch quotes. */
#include "analyzer/model/hitches.h"
#include "analyzer/model/tasks/flows.h"
#include "tests/unit/model/builder.h"

static void add_flow_mark(struct bt_capture *capture, uint32_t thread, double time,
                          enum bt_flow_part part)
{
    add_event(capture, (struct bt_track){BT_TRACK_MARKS, thread, .depth = BT_MARK_FLOW}, time, 0,
              (struct bt_event){.value = part, .mark = BT_MARK_FLOW, .flow = 7});
}

UNIT_TEST(an_id_is_used_again_and_no_arrow_crosses_a_loss)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t game = add_thread(capture, 100, "game"), worker = add_thread(capture, 101, "worker");
    add_zone(capture, game, 0, 100, "update");
    add_zone(capture, game, 10, 10, "update;request");
    add_flow_mark(capture, worker, 5, BT_FLOW_END); /* its beginning is before the capture */
    add_flow_mark(capture, game, 8, BT_FLOW_BEGIN); /* never run */
    add_flow_mark(capture, game, 15, BT_FLOW_BEGIN);
    add_flow_mark(capture, worker, 30, BT_FLOW_END);
    add_flow_mark(capture, game, 40, BT_FLOW_BEGIN);
    add_mark(capture, BT_MARK_LOST_ZONES, 45, 5, 2);
    add_flow_mark(capture, worker, 60, BT_FLOW_END);
    add_flow_mark(capture, game, 70, BT_FLOW_BEGIN);
    add_flow_mark(capture, worker, 70, BT_FLOW_END);
    bt_capture_finish(capture);

    BT_CLEANUP(bt_flows_deinit) struct bt_flows flows;
    bt_flows_init(&flows, capture);
    const struct bt_arrow *arrows = flows.arrows.items;
    assert_int_equal(flows.arrows.count, 2);
    assert_near(arrows[0].from.time, 15 * MS);
    assert_near(arrows[0].to.time, 30 * MS);
    assert_string_equal(bt_arrow_end_zone(capture, &arrows[0].from), "request");
    assert_null(bt_arrow_end_zone(capture, &arrows[0].to));
    assert_string_equal(bt_arrow_end_zone(capture, &arrows[1].from), "update");
    assert_int_equal(bt_arrow_end_thread(capture, &arrows[1].to), worker);
    struct bt_range later = {31 * BT_MILLISECOND, 80 * BT_MILLISECOND};
    assert_ptr_equal(bt_flows_next(&flows, later, NULL), &arrows[1]);
    assert_null(bt_flows_next(&flows, later, &arrows[1]));
}

static void add_zone_with_text(struct bt_capture *capture, uint32_t thread, double start,
                               double duration, const char *name, const char *text)
{
    struct bt_argument value = {.name = bt_add_string(capture, "of"), .type = BT_ARGUMENT_TEXT};
    value.text = bt_add_string(capture, text);
    struct bt_event zone = {.stack = stack_of(capture, name)};
    zone.arguments = bt_add_argument(capture, value);
    add_event(capture,
              (struct bt_track){BT_TRACK_ZONES, thread, .metric = metric_named(capture, "zones")},
              start, duration, zone);
}

UNIT_TEST(a_zone_that_is_as_long_as_ever_is_not_quoted)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t game = add_thread(capture, 100, "game");
    double time = 0;
    for (int frame = 0; frame < 60; frame++) {
        double duration = frame == 20 || frame == 40 ? 36 : 16;
        add_frame(capture, game, time, duration, 0);
        add_zone_with_text(capture, game, time, 14, "draw", "scene");
        if (frame == 40)
            add_zone_with_text(capture, game, time + 15, 19, "load", "castle.png");
        time += duration;
    }
    BT_AUTO_SELECTION selection = select_all(capture, NULL);
    BT_CLEANUP(bt_hitches_deinit) struct bt_hitches hitches;
    assert_true(bt_hitches_init(&hitches, capture, &selection, NULL, NULL, NULL));
    assert_int_equal(hitches.found.count, 2);
    assert_null(hitches.found.items[0].explanation.quote);
    assert_string_equal(hitches.found.items[1].explanation.quote,
                        "; in zone load (of \"castle.png\")");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_id_is_used_again_and_no_arrow_crosses_a_loss),
        cmocka_unit_test(a_zone_that_is_as_long_as_ever_is_not_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
