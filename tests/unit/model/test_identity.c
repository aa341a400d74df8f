/* One row is one function: namesakes, pieces, and the doubt about scanned frames. */
#include "analyzer/model/diff.h"
#include "analyzer/model/unnamed.h"
#include "common/capture/pieces.h"
#include "tests/unit/model/builder.h"

struct declared {
    const char *name, *parameters, *file;
    uint32_t line;
    const char *origin;
};

static uint32_t declare(struct bt_capture *capture, struct declared declared)
{
    struct bt_function function = {.line = declared.line};
    function.binary =
        bt_add_binary(capture, (struct bt_binary){.path = bt_add_string(capture, "/game")});
    function.name = bt_add_string(capture, declared.name);
    function.parameters = bt_add_string(capture, declared.parameters);
    function.file = bt_add_string(capture, declared.file);
    function.origin = bt_add_string(capture, declared.origin);
    return bt_add_function(capture, function);
}

/* Function N gets N samples. */
static struct bt_capture *capture_of(const struct declared *functions, size_t count)
{
    struct bt_capture *capture = bt_capture_create();
    struct bt_track track = {.kind = BT_TRACK_SAMPLES, .thread = add_thread(capture, 100, "main")};
    track.metric = metric_named(capture, "cpu");
    for (size_t i = 0; i < count; i++) {
        struct bt_location location = {.function = declare(capture, functions[i])};
        struct bt_event event = {.value = (double)(i + 1) * MS, .tag = (uint32_t)i + 1};
        event.stack = bt_push_location(capture, 0, location);
        add_event(capture, track, (double)i, 0, event);
    }
    bt_capture_finish(capture);
    return capture;
}

UNIT_TEST(a_label_has_no_more_than_tells_namesakes_apart)
{
    static const struct {
        struct declared function;
        const char *label;
    } cases[] = {
        {{"alone", "(int)", "/a.c", 1, ""}, "alone"},
        {{"draw", "(int)", "/a.c", 1, ""}, "draw(int)"},
        {{"draw", "(float) const", "/a.c", 2, ""}, "draw(float) const"},
        {{"init", "", "/src/a.c", 1, ""}, "init [a.c]"},
        {{"init", "", "/src/b.c", 1, ""}, "init [b.c:1]"},
        {{"init", "", "/src/b.c", 9, ""}, "init [b.c:9]"},
        {{"util", "", "/one/u.c", 1, ""}, "util [/one/u.c:1]"},
        {{"util", "", "/two/u.c", 1, ""}, "util [/two/u.c:1]"},
        {{"lambda", "", "/a.c", 5, "column 3"}, "lambda [a.c:5, column 3]"},
        {{"lambda", "", "/a.c", 5, "column 30"}, "lambda [a.c:5, column 30]"},
        {{"stripped", "", "", 0, "a.c"}, "stripped [a.c]"},
        {{"stripped", "", "", 0, ""}, "stripped"},
    };
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++)
        declare(capture, cases[i].function);
    bt_capture_finish(capture);
    for (uint32_t id = 1; id <= BT_COUNT_OF(cases); id++) {
        assert_string_equal(bt_function_name(capture, id), cases[id - 1].label);
        assert_true(bt_function_is_named(capture, id, cases[id - 1].label));
        assert_true(bt_function_is_named(capture, id, cases[id - 1].function.name));
    }
    assert_true(bt_function_is_named(capture, 1, "alone(int)"));
    assert_false(bt_function_is_named(capture, 2, "draw(float) const"));
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct bt_change *)a)->name, ((const struct bt_change *)b)->name);
}

UNIT_TEST(namesakes_are_compared_by_what_another_build_keeps)
{
    static const struct declared first[] = {
        {"draw", "(int)", "/a.c", 1, ""}, {"draw", "(float)", "/a.c", 2, ""},
        {"init", "", "/old/a.c", 3, ""},  {"init", "", "/old/b.c", 3, ""},
        {"lambda", "", "/a.c", 10, ""},   {"lambda", "", "/a.c", 20, ""},
        {"uneven", "", "/a.c", 30, ""},   {"uneven", "", "/a.c", 40, ""},
        {"without", "", "/a.c", 50, ""},
    };
    static const struct declared second[] = {
        {"draw", "(float)", "/a.c", 1, ""},    {"init", "", "/new/b.c", 7, ""},
        {"lambda", "", "/a.c", 30, ""},        {"lambda", "", "/a.c", 20, ""},
        {"uneven", "", "/a.c", 40, ""},        {"without", "(int)", "/a.c", 50, ""},
        {"without", "(long)", "/a.c", 60, ""},
    };
    BT_AUTO_CAPTURE *old = capture_of(first, BT_COUNT_OF(first));
    BT_AUTO_CAPTURE *new = capture_of(second, BT_COUNT_OF(second));
    BT_AUTO_PROFILE before = profile_of(old, select_all(old, NULL));
    BT_AUTO_PROFILE after = profile_of(new, select_all(new, NULL));
    BT_CLEANUP(bt_diff_deinit) struct bt_diff diff;
    struct bt_error error;
    assert_true(bt_diff_init(&diff, (struct bt_runs[]){{&before, .count = 1}, {&after, .count = 1}},
                             BT_BASIS_TOTAL, &error));
    bt_array_sort(&diff.changes, compare_names);
    BT_AUTO_BUFFER text = {0};
    bt_array_for_each(change, &diff.changes)
        bt_buffer_add_format(&text, "%s %.0f %.0f; ", change->name, change->before / MS,
                             change->after / MS);
    assert_string_equal(bt_buffer_text(&text),
                        "draw(float) 2 1; draw(int) 1 0; init [a.c] 3 0; init [b.c] 4 2; "
                        "lambda [1 of 2] 5 4; lambda [2 of 2] 6 3; uneven 15 5; without 9 13; ");
}

/* Stacks in one function that is declared at line 10: `+` marks an inlined frame. */
static size_t depth_after_loading(bool is_old, const char *frames)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    capture->info.pieces_joined = !is_old;
    uint32_t stack = stack_of(capture, "main");
    struct bt_location location = {.offset = 1, .file = bt_add_string(capture, "/a.c")};
    location.function = declare(capture, (struct declared){"f", "", "/a.c", 10, ""});
    for (char *next = (char *)frames; *next; next += *next == ' ') {
        location.flags = *next == '+' ? BT_LOCATION_INLINED : 0;
        location.line = (uint32_t)strtoul(next, &next, 10);
        stack = bt_push_location(capture, stack, location);
    }
    bt_capture_finish(capture);
    size_t depth = 0;
    while ((stack = bt_stack_at(capture, stack)->parent))
        depth++;
    return depth;
}

UNIT_TEST(pieces_in_an_old_capture_are_told_from_recursion_by_their_lines)
{
    assert_int_equal(depth_after_loading(true, "+12 20"), 1);
    assert_int_equal(depth_after_loading(true, "10 +20"), 1);
    assert_int_equal(depth_after_loading(true, "+12 20 +12 25"), 2);
    assert_int_equal(depth_after_loading(true, "20 20 15"), 3);
    assert_int_equal(depth_after_loading(true, "20 +20 20 15"), 4);
    assert_int_equal(depth_after_loading(true, "10 +10 10"), 3);
    assert_int_equal(depth_after_loading(false, "+12 20"), 2);
}

UNIT_TEST(only_a_total_that_mostly_rests_on_scanning_is_in_doubt)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "main");
    add_samples(capture, thread, 0, 10, "main;sure");
    add_samples(capture, thread, 10, 1, "main;?sure;assembly");
    add_samples(capture, thread, 20, 1, "main;doubtful");
    add_samples(capture, thread, 30, 3, "main;?doubtful;assembly");
    add_samples(capture, thread, 40, 3, "main;?local_call;local_call");
    BT_AUTO_PROFILE profile = profile_of(capture, select_all(capture, NULL));
    assert_int_equal(cost_of(&profile, BT_BY_FUNCTION, "doubtful").flags, BT_LOCATION_INFERRED);
    assert_near(cost_of(&profile, BT_BY_FUNCTION, "sure").inferred, 1 * MS);
    static const char *const sure[] = {"main", "sure", "assembly", "local_call"};
    for (size_t i = 0; i < BT_COUNT_OF(sure); i++)
        assert_int_equal(cost_of(&profile, BT_BY_FUNCTION, sure[i]).flags, 0);
}

/* Forty frames of 16 ms, and amid them one that spends 55 and 45 ms more in these stacks. */
static struct bt_capture *capture_with_hitch(const char *longer, const char *shorter)
{
    struct bt_capture *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "main");
    for (int frame = 0, time = 0; frame < 40; frame++) {
        int length = frame == 20 ? 116 : 16;
        add_frame(capture, thread, time, length, 0);
        add_state(capture, thread, BT_STATE_RUNNING, time, length, "");
        add_samples(capture, thread, time, 16, "main;draw");
        if (frame == 20) {
            add_samples(capture, thread, time + 16, 55, longer);
            add_samples(capture, thread, time + 71, 45, shorter);
        }
        time += length;
    }
    return capture;
}

static struct bt_hitches only_hitch_of(struct bt_capture *capture)
{
    struct bt_error error;
    struct bt_hitches hitches;
    BT_AUTO_SELECTION selection = select_all(capture, NULL);
    assert_true(bt_hitches_init(&hitches, capture, &selection, NULL, NULL, &error));
    assert_int_equal(hitches.found.count, 1);
    return hitches;
}

UNIT_TEST(a_caller_that_is_deeper_elsewhere_is_not_its_inlined_callees_callee)
{
    BT_AUTO_CAPTURE *capture = capture_with_hitch("main;outer;+inner", "main;a;b;c;d;outer");
    BT_CLEANUP(bt_hitches_deinit) struct bt_hitches hitches = only_hitch_of(capture);
    const char *words = hitches.found.items[0].explanation.words;
    assert_non_null(strstr(words, "inner"));
    assert_null(strstr(words, "from inner"));
    assert_null(strstr(words, "inner > outer"));
}

UNIT_TEST(a_hitch_in_unnamed_code_asks_for_names_though_the_whole_does_not)
{
    BT_AUTO_CAPTURE *capture = capture_with_hitch("main;game+0x10", "main;game+0x10");
    struct bt_function *unnamed =
        bt_row_at(capture, BT_TABLE_FUNCTIONS, function_named(capture, "game+0x10"));
    BT_CLEANUP(bt_hitches_deinit) struct bt_hitches hitches = only_hitch_of(capture);
    assert_int_equal(bt_hitches_unnamed_binary(&hitches, capture), 0);
    unnamed->flags = BT_FUNCTION_UNNAMED;
    assert_int_equal(bt_hitches_unnamed_binary(&hitches, capture), unnamed->binary);
    BT_AUTO_PROFILE whole = profile_of(capture, select_all(capture, NULL));
    assert_int_equal(bt_most_unnamed_binary(&whole), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_label_has_no_more_than_tells_namesakes_apart),
        cmocka_unit_test(namesakes_are_compared_by_what_another_build_keeps),
        cmocka_unit_test(pieces_in_an_old_capture_are_told_from_recursion_by_their_lines),
        cmocka_unit_test(only_a_total_that_mostly_rests_on_scanning_is_in_doubt),
        cmocka_unit_test(a_caller_that_is_deeper_elsewhere_is_not_its_inlined_callees_callee),
        cmocka_unit_test(a_hitch_in_unnamed_code_asks_for_names_though_the_whole_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
