/* Hitches as rows, as a selection of several, and as text. */
#include "analyzer/model/hitches/instances.h"
#include "analyzer/model/hitches/list.h"
#include "analyzer/model/hitches/report.h"
#include "analyzer/model/overview.h"
#include "tests/unit/model/game.h"

static void stall(struct game *game, int length, const char *frames)
{
    work(game, 4, "main;update");
    work(game, length, frames);
    spend(game, BT_STATE_BLOCKED, 12, PACING, 0);
    end_frame(game, 0);
    play(game, 100);
}

/* Frames 41, 142, 243 and 344, which are 1.6 s apart. */
static struct game play_four_hitches(void)
{
    struct game game = begin((struct game){0});
    spend(&game, BT_STATE_BLOCKED, 12, PACING, 0);
    end_frame(&game, 0);
    play(&game, 19);
    stall(&game, 50, "main;path_find");
    stall(&game, 100, "main;load\x1b");
    stall(&game, 70, "main;path_find");
    spend(&game, BT_STATE_BLOCKED, 40, "main;save;libc:fsync", 0);
    work(&game, 4, "main;update");
    spend(&game, BT_STATE_BLOCKED, 12, PACING, 0);
    end_frame(&game, 0);
    play(&game, 100);
    return game;
}

/* `+` is a cause, and `-` a hitch under it. */
static void assert_rows(struct bt_hitch_list *list, enum bt_hitch_order order, bool is_grouped,
                        const char *expected)
{
    bt_hitch_list_arrange(list, order, is_grouped);
    BT_AUTO_BUFFER text = {0};
    bt_array_for_each(row, &list->rows)
        bt_buffer_add_format(&text, "%s%d ", (const char *[]){"", "+", "-"}[row->kind],
                             (int)list->hitches.found.items[bt_hitch_list_chief(list, row)].number);
    assert_string_equal(bt_buffer_text(&text), expected);
}

UNIT_TEST(rows_are_sorted_grouped_and_folded)
{
    AUTO_GAME game = play_four_hitches();
    assert_int_equal(search(&game, (struct bt_hitch_options){0}), 4);
    BT_CLEANUP(bt_hitch_list_deinit) struct bt_hitch_list list;
    bt_hitch_list_init(&list, &game.hitches);
    assert_rows(&list, BT_HITCHES_BY_COST, true, "+243 -243 -41 142 344 ");
    assert_rows(&list, BT_HITCHES_BY_DURATION, true, "142 +243 -243 -41 344 ");
    assert_rows(&list, BT_HITCHES_BY_TIME, true, "+243 -41 -243 142 344 ");
    list.is_folded[list.rows.items[0].cause] = true;
    assert_rows(&list, BT_HITCHES_BY_COST, true, "+243 142 344 ");
    assert_rows(&list, BT_HITCHES_BY_COST, false, "142 243 41 344 ");
    assert_rows(&list, BT_HITCHES_BY_TIME, false, "41 142 243 344 ");
}

UNIT_TEST(several_hitches_select_their_own_time_and_nothing_between)
{
    AUTO_GAME game = play_four_hitches();
    search(&game, (struct bt_hitch_options){0});
    const struct bt_hitch *found = game.hitches.found.items;
    const struct bt_hitch *chosen[] = {&found[2], &found[0], &found[3]};
    BT_AUTO_SELECTION selection;
    bt_selection_init(&selection, game.capture);
    bt_selection_take_hitches(&selection, game.capture, chosen, 2);
    assert_near(bt_selection_length(&selection, game.capture), 152 * MS);
    BT_AUTO_PROFILE running = profile_of(game.capture, selection);
    assert_near(running.total, 128 * MS);
    assert_near(cost_of(&running, BT_BY_FUNCTION, "path_find").total, 120 * MS);

    BT_CLEANUP(bt_overview_deinit) struct bt_overview overview;
    assert_true(bt_overview_init(&overview, game.capture, &selection, NULL, NULL));
    assert_int_equal(overview.frames, 2);
    assert_near(overview.threads.items[0].running, 128 * MS);
    assert_near(overview.threads.items[0].blocked, 24 * MS);

    bt_selection_take_hitches(&selection, game.capture, chosen, 3);
    assert_int_equal(selection.metric, BT_WALL_METRIC);
    BT_AUTO_PROFILE wall = profile_of(game.capture, selection);
    assert_near(wall.total, 208 * MS);
    assert_near(cost_of(&wall, BT_BY_FUNCTION, "save").total, 40 * MS);

    bt_selection_take_hitches(&selection, game.capture, chosen, 1);
    assert_int_equal(selection.parts.count, 0);
    assert_int_equal(selection.range.from, found[2].start);
}

static uint64_t number_at_trigger(const char *trigger, double time)
{
    AUTO_GAME game = play_four_hitches();
    bt_replace_text(&game.capture->info.trigger, trigger);
    add_mark(game.capture, BT_MARK_TRIGGER, time, 0, 0);
    search(&game, (struct bt_hitch_options){0});
    const struct bt_hitch *hitch = bt_hitch_at_trigger(&game.hitches, game.capture);
    return hitch ? hitch->number : 0;
}

UNIT_TEST(the_trigger_points_at_the_hitch_that_it_was_for)
{
    assert_int_equal(number_at_trigger("frame", 4120), 243);
    assert_int_equal(number_at_trigger("hotkey", 4600), 142);
    assert_int_equal(number_at_trigger("hotkey", 6000), 243);
    assert_int_equal(number_at_trigger("program", 7300), 0);
    assert_int_equal(number_at_trigger("exit", 5800), 0);
}

UNIT_TEST(a_time_leads_to_its_hitch_or_else_to_its_frame)
{
    AUTO_GAME game = play_four_hitches();
    struct bt_hitch_options frames = {0};
    search(&game, frames);
    assert_int_equal(bt_hitch_at_time(&game.hitches, 640 * BT_MILLISECOND)->number, 41);
    assert_null(bt_hitch_at_time(&game.hitches, 706 * BT_MILLISECOND));
    struct bt_instance frame;
    assert_true(bt_instance_find(game.capture, &frames, 706 * BT_MILLISECOND, &frame, NULL, NULL));
    assert_near(frame.start, 706 * MS);
    assert_near(frame.duration, 16 * MS);
    assert_true(bt_instance_find(game.capture, &frames, 99 * BT_SECOND, &frame, NULL, NULL));
    assert_int_equal(frame.duration, 0);
}

UNIT_TEST(a_report_has_the_sentence_and_the_stack_in_printable_text)
{
    AUTO_GAME game = play_four_hitches();
    search(&game, (struct bt_hitch_options){0});
    const struct bt_hitch *hitch = &game.hitches.found.items[1];
    BT_AUTO_FREE char *text = bt_hitches_report(game.capture, "a\nb.trail", &hitch, 1);
    assert_contains(text, "Capture: a\\x0ab.trail");
    assert_contains(text, "\nAt 2.306 s, on ");
    assert_contains(text, "frame 142 took 116 ms (typical 16.0 ms): 100 ms running in load");
    assert_contains(text, "innermost first:\n    load\\x1b  ");
    assert_contains(text, "\n    main  ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_are_sorted_grouped_and_folded),
        cmocka_unit_test(several_hitches_select_their_own_time_and_nothing_between),
        cmocka_unit_test(the_trigger_points_at_the_hitch_that_it_was_for),
        cmocka_unit_test(a_time_leads_to_its_hitch_or_else_to_its_frame),
        cmocka_unit_test(a_report_has_the_sentence_and_the_stack_in_printable_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
