/* Metrics, selections, and what a profile makes of each kind of track. */
#include "analyzer/model/function_costs.h"
#include "analyzer/model/overview.h"
#include "tests/unit/model/builder.h"

static struct bt_cost function_cost(const struct bt_profile *profile, const char *name)
{
    return cost_of(profile, BT_BY_FUNCTION, name);
}

UNIT_TEST(the_default_metric_is_the_first_with_data)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "main");
    assert_int_equal(select_all(capture, NULL).metric, 0);
    struct bt_track misses = {BT_TRACK_SAMPLES, thread, .metric = metric_named(capture, "misses")};
    add_event(capture, misses, 0, 0, (struct bt_event){.value = 1, .samples = 1});
    uint32_t cpu = metric_named(capture, "cpu");
    assert_int_equal(select_all(capture, NULL).metric, misses.metric);
    add_zone(capture, thread, 0, 1, "load");
    assert_int_equal(select_all(capture, NULL).metric, metric_named(capture, "zones"));
    add_state(capture, thread, BT_STATE_BLOCKED, 0, 1, "");
    assert_int_equal(select_all(capture, NULL).metric, metric_named(capture, "wait"));
    add_state(capture, thread, BT_STATE_RUNNING, 1, 1, "");
    assert_int_equal(select_all(capture, NULL).metric, cpu);
    bt_replace_text(&capture->info.default_metric, "misses");
    assert_int_equal(select_all(capture, NULL).metric, misses.metric);
}

UNIT_TEST(running_time_without_samples_is_a_row_of_its_own)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "main"), rival = add_thread(capture, 200, "rival");
    add_state(capture, thread, BT_STATE_RUNNING, 0, 10, "");
    add_state(capture, thread, BT_STATE_BLOCKED, 10, 80, "");
    add_samples(capture, thread, 0, 6, "main;work");
    /* These lie where states are missing, so they explain none of the running time. */
    add_samples(capture, thread, 95, 3, "main;work");
    add_state(capture, rival, BT_STATE_RUNNING, 10, 80, "");

    BT_AUTO_PROFILE profile = profile_of(capture, select_all(capture, "cpu"));
    assert_near(function_cost(&profile, BT_NAME_UNSAMPLED).self, 4 * MS);
    assert_near(function_cost(&profile, "main").total, 9 * MS);
    assert_near(profile.total, 13 * MS);
}

UNIT_TEST(wall_time_has_all_three_states_under_the_same_stacks)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "main");
    add_samples(capture, thread, 0, 8, "main;load;parse");
    assert_int_equal(bt_metric_find(capture, "wall"), 0);
    add_state(capture, thread, BT_STATE_RUNNING, 0, 10, "");
    add_state(capture, thread, BT_STATE_PREEMPTED, 10, 5, "");
    add_state(capture, thread, BT_STATE_BLOCKED, 15, 30, "main;load;libc:read");
    /* Between two waits, with no sample to say where. */
    add_state(capture, thread, BT_STATE_PREEMPTED, 45, 3, "");
    add_state(capture, thread, BT_STATE_BLOCKED, 48, 12, "");
    /* After a wait, so it goes with the sample that follows. */
    add_state(capture, thread, BT_STATE_PREEMPTED, 60, 20, "");
    add_state(capture, thread, BT_STATE_RUNNING, 80, 20, "");
    add_samples(capture, thread, 80.5, 20, "main;draw");
    add_state(capture, add_thread(capture, 200, "rival"), BT_STATE_PREEMPTED, 0, 80, "");

    struct bt_selection selection = select_all(capture, "wall");
    BT_AUTO_PROFILE profile = profile_of(capture, selection);
    assert_near(profile.total, 100 * MS);
    assert_near(function_cost(&profile, "load").total, 43 * MS);
    assert_near(function_cost(&profile, "parse").total, 13 * MS);
    assert_near(function_cost(&profile, "draw").total, 40 * MS);
    assert_near(function_cost(&profile, "draw").self, 20 * MS);
    assert_near(function_cost(&profile, BT_NAME_PREEMPTED).self, 28 * MS);
    assert_near(function_cost(&profile, BT_NAME_UNKNOWN).self, 12 * MS);
    assert_near(function_cost(&profile, BT_NAME_UNSAMPLED).self, 2 * MS);

    selection.range = (struct bt_range){12 * BT_MILLISECOND, 70 * BT_MILLISECOND};
    BT_AUTO_PROFILE part = profile_of(capture, selection);
    assert_near(part.total, 58 * MS);
}

UNIT_TEST(short_threads_add_up_although_some_are_oversampled)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    for (int i = 0; i < 50; i++) {
        uint32_t thread = add_thread(capture, 100 + i, "worker");
        add_state(capture, thread, BT_STATE_RUNNING, i, 0.6, "");
        add_samples(capture, thread, i, i % 5 == 0, "work");
    }
    BT_AUTO_SELECTION selection = select_all(capture, "cpu");
    BT_AUTO_PROFILE profile = profile_of(capture, selection);
    assert_near(profile.total, 30 * MS);

    assert_false(bt_selection_add_named_threads(&selection, capture, "nobody"));
    assert_true(bt_selection_add_named_threads(&selection, capture, "105"));
    BT_AUTO_PROFILE oversampled = profile_of(capture, selection);
    assert_near(oversampled.total, 1 * MS);
    assert_null(function_cost(&oversampled, BT_NAME_UNSAMPLED).name);
}

UNIT_TEST(waits_are_clipped_and_all_unknown_stacks_are_one_row)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "main");
    add_state(capture, thread, BT_STATE_BLOCKED, 0, 10, "main;libc:read");
    add_state(capture, thread, BT_STATE_PREEMPTED, 10, 5, "");
    add_state(capture, thread, BT_STATE_BLOCKED, 15, 2, "");
    uint32_t unmapped = bt_add_named_frame(capture, 0, BT_NAME_UNKNOWN, BT_FUNCTION_PLACEHOLDER);
    add_event(
        capture, *bt_track_at(capture, 1), 17, 9,
        (struct bt_event){.stack = unmapped, .state = BT_STATE_BLOCKED | BT_STATE_UNFINISHED});

    struct bt_selection selection = select_all(capture, "wait");
    selection.range = (struct bt_range){4 * BT_MILLISECOND, 20 * BT_MILLISECOND};
    BT_AUTO_PROFILE profile = profile_of(capture, selection);
    assert_near(function_cost(&profile, "read").self, 6 * MS);
    assert_near(function_cost(&profile, BT_NAME_UNKNOWN).self, 5 * MS);
    assert_near(profile.total, 11 * MS);
}

UNIT_TEST(a_zones_self_is_its_total_less_its_children)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "main");
    add_zone(capture, thread, 0, 100, "frame");
    add_zone(capture, thread, 10, 20, "frame;walk");
    add_zone(capture, thread, 12, 5, "frame;walk;walk");
    add_zone(capture, thread, 40, 40, "frame;walk");
    add_zone(capture, thread, 200, 7, "lost;orphan");

    struct bt_selection selection = select_all(capture, NULL);
    BT_AUTO_PROFILE profile = profile_of(capture, selection);
    struct bt_cost walk = function_cost(&profile, "walk");
    assert_near(walk.total, 60 * MS);
    assert_near(walk.self, 60 * MS);
    assert_int_equal(walk.calls, 3);
    assert_near(walk.durations.minimum, 5 * MS);
    assert_near(walk.durations.median, 20 * MS);
    assert_near(walk.durations.p99, 40 * MS);
    assert_near(function_cost(&profile, "frame").self, 40 * MS);
    assert_near(function_cost(&profile, "lost").self, 0);
    assert_near(profile.total, 107 * MS);

    selection.range = (struct bt_range){25 * BT_MILLISECOND, 50 * BT_MILLISECOND};
    BT_AUTO_PROFILE part = profile_of(capture, selection);
    assert_near(function_cost(&part, "walk").total, 15 * MS);
    assert_near(function_cost(&part, "frame").self, 10 * MS);
    assert_near(function_cost(&part, "walk").durations.maximum, 40 * MS);
}

UNIT_TEST(costs_group_by_line_file_and_binary_and_inlined_code_folds)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "main");
    add_samples(capture, thread, 0, 5, "main@3;?draw@10;+dot@2");
    add_samples(capture, thread, 5, 2, "main@3;draw@11;libc:qsort;compare@7");
    add_samples(capture, thread, 7, 1, "main@4;libc:qsort");

    struct bt_selection selection = select_all(capture, NULL);
    BT_AUTO_PROFILE profile = profile_of(capture, selection);
    assert_int_equal(function_cost(&profile, "dot").flags, BT_LOCATION_INLINED);
    assert_int_equal(function_cost(&profile, "draw").flags, BT_LOCATION_INFERRED);
    assert_false(function_cost(&profile, "dot").has_calls);
    assert_near(cost_of(&profile, BT_BY_LINE, "main.c:3").total, 7 * MS);
    assert_near(cost_of(&profile, BT_BY_LINE, "dot.c:2").self, 5 * MS);
    assert_near(cost_of(&profile, BT_BY_FILE, "draw.c").total, 7 * MS);
    assert_near(cost_of(&profile, BT_BY_FILE, "/usr/lib/libc.so.6").total, 3 * MS);
    assert_near(cost_of(&profile, BT_BY_BINARY, "/opt/game").self, 7 * MS);
    assert_near(cost_of(&profile, BT_BY_BINARY, "/opt/game").total, 8 * MS);

    selection.folds_inlined = true;
    BT_AUTO_PROFILE folded = profile_of(capture, selection);
    assert_null(function_cost(&folded, "dot").name);
    assert_near(cost_of(&folded, BT_BY_LINE, "draw.c:10").self, 5 * MS);
}

UNIT_TEST(a_line_of_two_functions_bears_the_name_of_neither)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "main");
    add_samples(capture, thread, 0, 5, "main@3;sum<int>@7");
    add_samples(capture, thread, 5, 2, "main@3;sum<long>@7");
    uint32_t location = bt_stack_at(capture, stack_of(capture, "main@3;sum<long>@7"))->location;
    ((struct bt_location *)bt_row_at(capture, BT_TABLE_LOCATIONS, location))->file =
        bt_add_string(capture, "sum<int>.c");

    BT_AUTO_PROFILE profile = profile_of(capture, select_all(capture, NULL));
    struct bt_cost shared = cost_of(&profile, BT_BY_LINE, "sum<int>.c:7");
    assert_near(shared.self, 7 * MS);
    assert_string_equal(shared.name, "[several functions]");
    assert_string_equal(cost_of(&profile, BT_BY_LINE, "main.c:3").name, "main");
}

static bool cancel(void *context __attribute__((unused)), uint64_t done __attribute__((unused)),
                   uint64_t total __attribute__((unused)))
{
    return false;
}

UNIT_TEST(queries_can_be_cancelled)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    add_samples(capture, add_thread(capture, 100, "main"), 0, 5, "main");
    struct bt_selection selection = select_all(capture, NULL);
    struct bt_progress progress = {.report = cancel};
    struct bt_error error = {0};
    BT_AUTO_PROFILE profile = {0};
    assert_false(bt_profile_init(&profile, capture, &selection, &progress, &error));
    assert_int_equal(error.code, ECANCELED);
    BT_CLEANUP(bt_overview_deinit) struct bt_overview overview;
    assert_false(bt_overview_init(&overview, capture, &selection, &progress, &error));
}

UNIT_TEST(a_tally_is_exact_when_small_and_close_when_large)
{
    uint64_t seed = 1;
    size_t counts[] = {1, 2, BT_EXACT_DURATIONS, BT_EXACT_DURATIONS + 1, 100000};
    for (size_t i = 0; i < BT_COUNT_OF(counts); i++) {
        struct bt_tally tally = {0};
        bt_durations values = {0};
        for (size_t n = 0; n < counts[i]; n++) {
            bt_array_push(&values, (int64_t)(random_below(&seed, INT64_MAX) >> n % 63));
            bt_tally_add(&tally, bt_array_last(&values));
        }
        struct bt_spread got = bt_tally_spread(&tally), exact = bt_spread_of(&values);
        int divisor = counts[i] <= BT_EXACT_DURATIONS ? 0 : 250;
        assert_int_equal(got.minimum, exact.minimum);
        assert_int_equal(got.maximum, exact.maximum);
        assert_in_range(got.median - exact.median, 0, divisor ? exact.median / divisor : 0);
        assert_in_range(got.p99 - exact.p99, 0, divisor ? exact.p99 / divisor : 0);
        bt_tally_deinit(&tally);
        bt_array_deinit(&values);
    }
}

static const char *fact(const struct bt_overview *overview, const char *label)
{
    bt_array_for_each(row, &overview->facts) {
        if (strcmp(row->label, label) == 0)
            return row->value;
    }
    return "";
}

UNIT_TEST(the_overview_counts_what_is_in_the_range_and_names_the_gaps)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "main");
    add_frame(capture, thread, 0, 1, BT_SPAN_BEGAN_EARLIER);
    for (int i = 0; i < 200; i++)
        add_frame(capture, thread, 1 + i * 100, i < 197 ? 16 : i - 150, 0);
    add_frame(capture, thread, 20001, 900, BT_SPAN_UNFINISHED);
    for (int i = 0; i < 10000; i++)
        add_zone(capture, thread, i, 0.5, "step");
    add_state(capture, thread, BT_STATE_RUNNING, 0, 10, "");
    add_state(capture, thread, BT_STATE_PREEMPTED, 10, 3, "");
    add_state(capture, thread, BT_STATE_RUNNING | BT_STATE_UNFINISHED, 13, 2, "");
    add_mark(capture, BT_MARK_LOST_SAMPLES, 5, 1, 12);
    add_mark(capture, BT_MARK_SUSPEND, 50, 0, 30e9);
    add_mark(capture, BT_MARK_EVICTED, 60, 40, 0);
    capture->info.lost_samples = 12;

    struct bt_selection selection = select_all(capture, NULL);
    BT_CLEANUP(bt_overview_deinit) struct bt_overview all, part;
    assert_true(bt_overview_init(&all, capture, &selection, NULL, NULL));
    assert_int_equal(all.frames, 201);
    assert_int_equal(all.context_switches, 1);
    assert_near(all.threads.items[0].running, 12 * MS);
    assert_near(all.threads.items[0].preempted, 3 * MS);
    assert_string_equal(fact(&all, "Frame time"), "median 16.0 ms, 99th percentile 47.0 ms, worst "
                                                  "49.0 ms; the last had not ended after 900 ms");
    assert_contains(fact(&all, "Suspended"), "30.0 s");
    assert_int_equal(all.warnings.count, 2);
    assert_contains(all.warnings.items[0], "12 of the sampler's records were lost");
    assert_contains(all.warnings.items[1], "40.0 ms of zones did not fit");

    selection.range = (struct bt_range){100 * BT_MILLISECOND, 9100 * BT_MILLISECOND};
    assert_true(bt_overview_init(&part, capture, &selection, NULL, NULL));
    assert_int_equal(part.zones, 9000);
    assert_int_equal(part.lost_samples, 0);
    assert_near(part.duration, 9000 * MS);
}

/* The warnings for 5,000 instrumented calls of 40 ns, this many ms apart. */
static bt_texts warnings_for_calls(double interval)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    struct bt_track track = {BT_TRACK_ZONES, add_thread(capture, 100, "main"),
                             .flags = BT_TRACK_INSTRUMENTED};
    uint32_t stacks[] = {stack_of(capture, "clip"),
                         stack_of(capture, "int Pixel::at<int, 3>(int)")};
    for (int i = 0; i < 5000; i++)
        add_event(capture, track, i * interval, 40e-6,
                  (struct bt_event){.stack = stacks[i % 3 == 0]});
    add_event(capture, track, 9000, 1, (struct bt_event){.stack = stack_of(capture, "encode")});
    bt_capture_finish(capture);
    bt_texts warnings = {0};
    bt_warnings_list(capture, &warnings);
    return warnings;
}

static size_t warnings_on(const char *system, const char *sampler)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    bt_replace_text(&capture->info.system, system);
    bt_replace_text(&capture->info.sampler, sampler);
    bt_capture_finish(capture);
    BT_CLEANUP(bt_texts_deinit) bt_texts warnings = {0};
    bt_warnings_list(capture, &warnings);
    return warnings.count;
}

UNIT_TEST(a_kernel_that_hides_preemptions_is_a_warning)
{
    assert_int_equal(warnings_on("Linux 4.9.337-tegra", "perf"), 1);
    assert_int_equal(warnings_on("Linux 4.9.337-tegra", "timer"), 0);
    assert_int_equal(warnings_on("Linux 4.17.0", "perf"), 0);
    assert_int_equal(warnings_on("Linux 10.1", "perf"), 0);
    assert_int_equal(warnings_on("", "perf"), 0);
}

UNIT_TEST(tiny_instrumented_functions_are_a_warning_only_when_they_crowd)
{
    BT_CLEANUP(bt_texts_deinit) bt_texts crowded = warnings_for_calls(100e-6);
    assert_int_equal(crowded.count, 1);
    assert_string_equal(strstr(crowded.items[0], "-finstrument"),
                        "-finstrument-functions-exclude-function-list=clip,Pixel::at");
    assert_int_equal(warnings_for_calls(1).count, 0);
}

UNIT_TEST(the_small_table_by_function_has_the_same_rows)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "main");
    add_state(capture, thread, BT_STATE_RUNNING, 0, 100, "");
    add_state(capture, thread, BT_STATE_PREEMPTED, 100, 5, "");
    add_samples(capture, thread, 0, 7, "main;?walk;walk;+step");
    add_samples(capture, thread, 10, 7, "main;?load;libz.so:inflate");
    add_samples(capture, thread, 20, 3, "");
    for (int i = 1; i <= 40; i++)
        add_zone(capture, thread, i * 50, i, i % 10 ? "often" : "seldom");
    const char *metrics[] = {"cpu", "wall", "zones"};
    for (size_t i = 0; i < BT_COUNT_OF(metrics); i++) {
        struct bt_error error;
        BT_AUTO_PROFILE profile = profile_of(capture, select_all(capture, metrics[i]));
        BT_AUTO_COSTS whole = {0};
        BT_AUTO_FUNCTION_COSTS small;
        bt_costs_compute(&profile, BT_BY_FUNCTION, &whole);
        bt_function_costs_init(&small, &profile);
        bt_function_costs_sort(&small);
        assert_true(bt_zone_durations_init(&small.durations, &profile, NULL, &error));
        assert_int_equal(small.functions.count, whole.count);
        for (size_t row = 0; row < whole.count; row++) {
            struct bt_cost a = whole.items[row];
            struct bt_cost b = bt_function_cost(&small, small.functions.items[row]);
            assert_true(a.name == b.name && a.binary == b.binary && a.file == b.file);
            assert_true(a.self == b.self && a.total == b.total && a.inferred == b.inferred);
            assert_true(a.samples == b.samples && a.calls == b.calls && a.flags == b.flags);
            assert_int_equal(b.durations.count, b.calls);
            if (b.calls)
                assert_near(b.durations.median, 20 * MS - (b.calls > 4) * MS);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_metric_is_the_first_with_data),
        cmocka_unit_test(running_time_without_samples_is_a_row_of_its_own),
        cmocka_unit_test(wall_time_has_all_three_states_under_the_same_stacks),
        cmocka_unit_test(short_threads_add_up_although_some_are_oversampled),
        cmocka_unit_test(waits_are_clipped_and_all_unknown_stacks_are_one_row),
        cmocka_unit_test(a_zones_self_is_its_total_less_its_children),
        cmocka_unit_test(costs_group_by_line_file_and_binary_and_inlined_code_folds),
        cmocka_unit_test(a_line_of_two_functions_bears_the_name_of_neither),
        cmocka_unit_test(the_small_table_by_function_has_the_same_rows),
        cmocka_unit_test(queries_can_be_cancelled),
        cmocka_unit_test(a_tally_is_exact_when_small_and_close_when_large),
        cmocka_unit_test(the_overview_counts_what_is_in_the_range_and_names_the_gaps),
        cmocka_unit_test(a_kernel_that_hides_preemptions_is_a_warning),
        cmocka_unit_test(tiny_instrumented_functions_are_a_warning_only_when_they_crowd),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
