/* Trimming a capture, and leaving out what it gives away. */
#include "analyzer/formats/subset.h"
#include "common/capture/scan.h"
#include "tests/unit/formats/generated.h"

static struct bt_error error;

static bool has_string(const struct bt_capture *capture, const char *part)
{
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_STRINGS); id++) {
        if (strstr(bt_string_at(capture, id), part))
            return true;
    }
    return false;
}

UNIT_TEST(a_trimmed_capture_reports_what_the_selection_does)
{
    size_t with_costs = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        uint64_t random = seed;
        BT_AUTO_CAPTURE *capture = generate_capture(seed);
        BT_AUTO_SELECTION selection = {0};
        selection.range.from = capture->info.start + (int64_t)random_below(&random, 60000);
        selection.range.to = selection.range.from + 1 + (int64_t)random_below(&random, 30000);
        if (seed % 2)
            bt_selection_add_thread(&selection, 2);
        BT_AUTO_CAPTURE *copy =
            bt_subset_copy(&(struct bt_subset){.selection = &selection}, capture, NULL, &error);
        assert_int_equal(copy->info.start, selection.range.from);
        assert_int_equal(copy->info.end, selection.range.to);

        for (const char **metric = (const char *[]){"cycles", "wait", "zones", NULL}; *metric;
             metric++) {
            struct bt_selection all = {.range = BT_ALL_TIME,
                                       .metric = bt_metric_find(copy, *metric)};
            selection.metric = bt_metric_find(capture, *metric);
            BT_AUTO_FREE char *expected = describe_costs(capture, &selection);
            BT_AUTO_FREE char *trimmed = all.metric ? describe_costs(copy, &all) : bt_copy_text("");
            assert_string_equal(trimmed, expected);
            with_costs += *expected != 0;
        }
    }
    assert_true(with_costs > 50);
}

static void add(struct bt_capture *capture, struct bt_track track, struct bt_event event)
{
    assert_true(bt_add_event(capture, bt_add_track(capture, track), &event, &error));
}

UNIT_TEST(a_trimmed_capture_holds_nothing_of_the_rest)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    for (int64_t time = 100; time <= 300; time += 100) {
        const char *name = time == 200 ? "wanted" : "secret";
        uint32_t text = bt_add_string(capture, name);
        uint32_t thread = bt_add_thread(capture, (struct bt_thread){.tid = time, .name = text});
        add(capture, (struct bt_track){.kind = BT_TRACK_SAMPLES, .thread = thread},
            (struct bt_event){.time = time, .stack = bt_add_named_frame(capture, 0, name, 0)});
        add(capture, (struct bt_track){.kind = BT_TRACK_MARKS},
            (struct bt_event){
                .time = time, .value = 7, .text = text, .mark = BT_MARK_LOST_SAMPLES});
        add(capture, (struct bt_track){.kind = BT_TRACK_COUNTER},
            (struct bt_event){.time = time, .value = (double)time});
    }
    capture->info.lost_samples = 21;
    bt_capture_finish(capture);

    struct bt_selection selection = {.range = {150, 300}};
    export_capture("trail", capture, &selection, "trimmed.trail");
    BT_AUTO_CAPTURE *copy = open_capture("trimmed.trail");
    assert_true(has_string(copy, "wanted"));
    assert_false(has_string(copy, "secret"));
    assert_int_equal(bt_row_count(copy, BT_TABLE_STACKS), 2);
    assert_int_equal(bt_row_count(copy, BT_TABLE_THREADS), 2);
    assert_int_equal(copy->info.lost_samples, 7);

    assert_int_equal(bt_track_at(copy, 2)->kind, BT_TRACK_COUNTER);
    BT_AUTO_SCAN scan = bt_scan_track(copy, 2, BT_ALL_TIME);
    const struct bt_event *held = bt_scan_next(&scan);
    assert_true(held && held->time == 150 && held->value == 100);
}

UNIT_TEST(paths_lose_their_folders_and_other_text_stays)
{
    static const char *const cases[][2] = {
        {"/home/me/game", "game"},
        {"run (/home/me/tool.py:3)", "run (tool.py:3)"},
        {"(lambda at /home/me/My Game/a.cpp:3:7)", "(lambda at a.cpp:3:7)"},
        {"cannot read /a/b or ~/c/d", "cannot read b or d"},
        {"load C:\\Users\\me\\level.pak", "load level.pak"},
        {"f(file:///home/me/x.js:1)", "f(file:x.js:1)"},
        {"net/http.(*conn).serve", "net/http.(*conn).serve"},
        {"operator/", "operator/"},
        {"operator/=", "operator/="},
        {"/s", "/s"},
        {"bytes/s", "bytes/s"},
        {"cpu_core/cycles/", "cpu_core/cycles/"},
    };
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        BT_AUTO_FREE char *rest = bt_text_without_folders(cases[i][0]);
        assert_string_equal(rest, cases[i][1]);
    }
}

UNIT_TEST(each_detail_is_told_and_left_out_by_itself)
{
    BT_AUTO_CAPTURE *capture = generate_capture(3);
    bt_replace_text(&capture->info.host, "den");
    bt_replace_text(&capture->info.arguments.items[0], "/opt/game/run");
    bt_texts_add(&capture->info.arguments, "--level=maps/e1m1");
    const unsigned all = BT_DETAIL_HOST | BT_DETAIL_PATHS | BT_DETAIL_ARGUMENTS | BT_DETAIL_CODE;
    bt_add_code_run(capture, (struct bt_code_run){.bytes = bt_add_string(capture, "c3")});
    BT_CLEANUP(bt_texts_deinit) bt_texts folders = {0};
    assert_int_equal(bt_capture_details(capture, &folders), all);
    assert_true(bt_texts_contain(&folders, "/opt/game") && bt_texts_contain(&folders, "/home/me"));

    for (unsigned leave_out = 1; leave_out <= all; leave_out++) {
        BT_AUTO_CAPTURE *copy =
            bt_subset_copy(&(struct bt_subset){.leave_out = leave_out}, capture, NULL, &error);
        assert_int_equal(bt_capture_details(copy, NULL), all & ~leave_out);
        if (leave_out == BT_DETAIL_PATHS)
            assert_string_equal(copy->info.arguments.items[1], "--level=e1m1");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trimmed_capture_reports_what_the_selection_does),
        cmocka_unit_test(a_trimmed_capture_holds_nothing_of_the_rest),
        cmocka_unit_test(paths_lose_their_folders_and_other_text_stays),
        cmocka_unit_test(each_detail_is_told_and_left_out_by_itself),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
