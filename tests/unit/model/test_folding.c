#include "analyzer/model/callers.h"
#include "analyzer/model/folding.h"
#include "tests/unit/model/builder.h"

static struct bt_capture *capture_with_libraries(void)
{
    struct bt_capture *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "main");
    add_samples(capture, thread, 0, 5, "main;load;libz.so:inflate;libz.so:inflate_fast");
    add_samples(capture, thread, 5, 3, "main;load;libz.so:crc32");
    add_samples(capture, thread, 8, 2, "main;load;libz.so:inflate;+refill;libc:read");
    add_samples(capture, thread, 10, 4, "main;libc:qsort;libc:msort;compare;libc:strcmp");
    return capture;
}

static uint32_t binary_of(struct bt_capture *capture, const char *function)
{
    return bt_function_binary_id(capture, function_named(capture, function));
}

static void assert_shown(struct bt_capture *capture, const struct bt_selection *selection,
                         uint32_t stack, const char *expected)
{
    BT_AUTO_FOLDING folding;
    bt_folding_init(&folding, capture, selection);
    bt_ids functions = {0};
    bt_folding_list(&folding, stack, &functions);
    BT_AUTO_BUFFER names = {0};
    bt_array_for_each(function, &functions)
        bt_buffer_add_format(&names, "%s%s", names.count ? ";" : "",
                             bt_function_name(capture, *function));
    assert_string_equal(bt_buffer_text(&names), expected);
    assert_int_equal(bt_folding_frame(&folding, stack), bt_array_last(&functions));
    bt_array_deinit(&functions);
}

UNIT_TEST(a_collapsed_library_is_one_row_with_all_its_own_time)
{
    BT_AUTO_CAPTURE *capture = capture_with_libraries();
    BT_AUTO_SELECTION selection = select_all(capture, NULL);
    bt_texts_add(&selection.collapsed, "lib*");
    BT_AUTO_PROFILE profile = profile_of(capture, selection);
    assert_near(profile.total, 14 * MS);
    assert_null(cost_of(&profile, BT_BY_FUNCTION, "inflate").name);

    struct bt_cost libz = cost_of(&profile, BT_BY_FUNCTION, "libz.so");
    assert_near(libz.self, 8 * MS);
    assert_near(libz.total, 10 * MS);
    assert_int_equal(libz.samples, 8);
    assert_near(cost_of(&profile, BT_BY_BINARY, libz.binary).self, 8 * MS);

    /* It is on one stack twice, around the function that it calls back. */
    assert_near(cost_of(&profile, BT_BY_FUNCTION, "libc.so.6").total, 6 * MS);
    assert_near(cost_of(&profile, BT_BY_FUNCTION, "compare").total, 4 * MS);

    BT_CLEANUP(bt_callers_deinit) struct bt_callers calls;
    bt_callers_init(&calls, &profile, libz.function);
    assert_int_equal(calls.callers.count, 1);
    assert_int_equal(calls.callers.items[0].function, function_named(capture, "load"));
}

UNIT_TEST(a_stack_shows_what_is_neither_hidden_nor_collapsed)
{
    BT_AUTO_CAPTURE *capture = capture_with_libraries();
    uint32_t stack = stack_of(capture, "main;+step;libc:qsort;libc:msort;compare;+less");
    uint32_t libc = binary_of(capture, "libc:qsort");
    BT_AUTO_SELECTION selection = select_all(capture, NULL);
    assert_shown(capture, &selection, stack, "main;step;qsort;msort;compare;less");
    selection.folds_inlined = true;
    assert_shown(capture, &selection, stack, "main;qsort;msort;compare");
    bt_selection_collapse(&selection, capture, libc, true);
    assert_shown(capture, &selection, stack, "main;libc.so.6;compare");

    BT_AUTO_FOLDING folding;
    bt_folding_init(&folding, capture, &selection);
    BT_AUTO_FREE char *words = bt_folding_describe(&folding);
    assert_string_equal(words, "inlined frames hidden, libc.so.6 collapsed");

    bt_selection_collapse(&selection, capture, libc, false);
    assert_shown(capture, &selection, stack, "main;qsort;msort;compare");
}

UNIT_TEST(collapsing_one_binary_spares_those_whose_paths_hold_its_name)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t stack = stack_of(capture, "main;run;libgame.so:think;libgame.so:plan");
    add_samples(capture, add_thread(capture, 100, "main"), 0, 1, "main");
    BT_AUTO_SELECTION selection = select_all(capture, NULL);
    bt_selection_collapse(&selection, capture, binary_of(capture, "main"), true);
    assert_shown(capture, &selection, stack, "game;think;plan");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_collapsed_library_is_one_row_with_all_its_own_time),
        cmocka_unit_test(a_stack_shows_what_is_neither_hidden_nor_collapsed),
        cmocka_unit_test(collapsing_one_binary_spares_those_whose_paths_hold_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
