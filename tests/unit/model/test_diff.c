/* Comparing two captures, and the gate's behaviour under sampling noise. */
#include "analyzer/model/diff.h"
#include "tests/unit/model/builder.h"

struct pair {
    struct bt_capture *captures[2];
    struct bt_profile profiles[2];
    struct bt_diff diff;
    struct bt_error error;
};

static struct pair make_pair(void)
{
    struct pair pair = {.captures = {bt_capture_create(), bt_capture_create()}};
    for (size_t i = 0; i < 2; i++)
        add_thread(pair.captures[i], 100, "main");
    return pair;
}

static void forget_result(struct pair *pair)
{
    bt_diff_deinit(&pair->diff);
    bt_profile_deinit(&pair->profiles[0]);
    bt_profile_deinit(&pair->profiles[1]);
}

static void pair_deinit(struct pair *pair)
{
    forget_result(pair);
    bt_capture_destroy(pair->captures[0]);
    bt_capture_destroy(pair->captures[1]);
}

static bool compare(struct pair *pair, enum bt_basis basis)
{
    forget_result(pair);
    for (size_t i = 0; i < 2; i++)
        pair->profiles[i] = profile_of(pair->captures[i], select_all(pair->captures[i], NULL));
    const struct bt_runs sides[] = {{&pair->profiles[0], .count = 1},
                                    {&pair->profiles[1], .count = 1}};
    return bt_diff_init(&pair->diff, sides, basis, &pair->error);
}

UNIT_TEST(functions_and_stacks_are_matched_by_name)
{
    BT_CLEANUP(pair_deinit) struct pair pair = make_pair();
    add_samples(pair.captures[0], 1, 0, 30, "main@1;old");
    add_samples(pair.captures[0], 1, 30, 10, "main@2;draw");
    add_samples(pair.captures[1], 1, 0, 15, "main@7;draw");
    add_samples(pair.captures[1], 1, 15, 20, "main@8;new");
    assert_true(compare(&pair, BT_BASIS_AUTO));
    assert_int_equal(pair.diff.basis, BT_BASIS_TOTAL);

    BT_AUTO_BUFFER text = {0};
    bt_array_for_each(change, &pair.diff.changes)
        bt_buffer_add_format(&text, "%s %g>%g, ", change->name, change->before / MS,
                             change->after / MS);
    assert_string_equal(bt_buffer_text(&text), "old 30>0, new 0>20, draw 10>15, main 0>0, ");
    text.count = 0;
    bt_array_for_each(node, &pair.diff.nodes)
        bt_buffer_add_format(&text, "%s %g>%g at %g, ", node->name ? node->name : "all",
                             node->before / MS, node->after / MS, node->offset / MS);
    assert_string_equal(bt_buffer_text(&text), "all 40>35 at 0, main 40>35 at 0, new 0>20 at 0, "
                                               "draw 10>15 at 20, old 30>0 at 35, ");

    assert_true(compare(&pair, BT_BASIS_SHARE));
    assert_near(pair.diff.changes.items[0].before, 75);
    assert_false(compare(&pair, BT_BASIS_PER_FRAME));
    assert_contains(pair.error.message, "the first file has no frames");
    assert_false(compare(&pair, BT_BASIS_PER_CALL));
    assert_contains(pair.error.message, "'cpu' has no calls");
}

UNIT_TEST(a_stack_below_zero_takes_no_width_from_its_siblings)
{
    BT_CLEANUP(pair_deinit) struct pair pair = make_pair();
    struct bt_capture *after = pair.captures[1];
    add_samples(pair.captures[0], 1, 0, 1, "main;draw");
    add_samples(after, 1, 0, 30, "main;draw");
    add_samples(after, 1, 30, 10, "main;load");
    add_event(after, *bt_track_at(after, 1), 40, 0,
              (struct bt_event){.value = -25 * MS, .stack = stack_of(after, "main;draw;sort")});
    assert_true(compare(&pair, BT_BASIS_TOTAL));

    BT_AUTO_BUFFER text = {0};
    bt_array_for_each(node, &pair.diff.nodes)
        bt_buffer_add_format(&text, "%s %g at %g for %g, ", node->name ? node->name : "all",
                             node->after / MS, node->offset / MS, node->width / MS);
    assert_string_equal(bt_buffer_text(&text),
                        "all 15 at 0 for 40, main 15 at 0 for 40, load 10 at 0 for 10, "
                        "draw 5 at 10 for 30, sort -25 at 10 for 0, ");

    add_event(after, *bt_track_at(after, 1), 41, 0,
              (struct bt_event){.value = -15 * MS, .stack = stack_of(after, "main")});
    assert_false(compare(&pair, BT_BASIS_SHARE));
    assert_contains(pair.error.message, "the second file's total is not above zero");
}

UNIT_TEST(runs_of_different_lengths_compare_per_frame_and_per_call)
{
    BT_CLEANUP(pair_deinit) struct pair pair = make_pair();
    for (int side = 0; side < 2; side++) {
        for (int frame = 0; frame < (side ? 10 : 100); frame++) {
            add_frame(pair.captures[side], 1, frame * 16, 16, 0);
            add_zone(pair.captures[side], 1, frame * 16, side ? 3 : 2, "draw");
            add_zone(pair.captures[side], 1, frame * 16 + 8, side ? 3 : 2, "draw");
        }
    }
    assert_true(compare(&pair, BT_BASIS_AUTO));
    assert_near(pair.diff.changes.items[0].before, 4 * MS);
    assert_near(pair.diff.changes.items[0].after, 6 * MS);
    assert_true(bt_diff_is_regression(&pair.diff, &pair.diff.whole, 49));
    assert_false(bt_diff_is_regression(&pair.diff, &pair.diff.whole, 51));
    assert_true(compare(&pair, BT_BASIS_PER_CALL));
    assert_near(pair.diff.changes.items[0].before, 2 * MS);
    assert_near(pair.diff.changes.items[0].after, 3 * MS);
}

static bool any_fails(const struct bt_diff *diff)
{
    bool fails = bt_diff_is_regression(diff, &diff->whole, 5);
    bt_array_for_each(change, &diff->changes)
        fails |= bt_diff_is_regression(diff, change, 5);
    return fails;
}

/* Whether a gate of 5% fails on two random runs of 50 functions, the first of which takes a third
 * of the time and is `slowdown` times slower in the second run. */
static bool gate_fails(uint64_t *seed, double slowdown)
{
    BT_CLEANUP(pair_deinit) struct pair pair = make_pair();
    for (int side = 0; side < 2; side++) {
        for (int function = 0, time = 0; function < 50; function++) {
            double expected = function ? 20 : 500 * (side ? slowdown : 1);
            int count = 0;
            for (int trial = 0; trial < expected * 20; trial++)
                count += random_below(seed, 20) == 0;
            BT_AUTO_FREE char *name = bt_format("f%d", function);
            add_samples(pair.captures[side], 1, time, count, name);
            time += count;
        }
    }
    assert_true(compare(&pair, BT_BASIS_TOTAL));
    return any_fails(&pair.diff);
}

UNIT_TEST(the_gate_fires_on_a_regression_and_not_on_sampling_noise)
{
    uint64_t seed = 11;
    for (int round = 0; round < 100; round++)
        assert_false(gate_fails(&seed, 1));
    for (int round = 0; round < 20; round++)
        assert_true(gate_fails(&seed, 1.5));
}

/* Gives the function of that name to a binary with this build id, as code without a symbol. */
static void strip(struct bt_capture *capture, const char *name, const char *path, const char *id)
{
    struct bt_binary binary = {bt_add_string(capture, path), bt_add_string(capture, id),
                               BT_BINARY_EXECUTABLE};
    uint32_t row = bt_add_binary(capture, binary);
    struct bt_function *function =
        bt_row_at(capture, BT_TABLE_FUNCTIONS, function_named(capture, name));
    function->binary = row;
    function->flags = strstr(name, "+0x") ? BT_FUNCTION_UNNAMED : 0;
}

UNIT_TEST(code_that_only_moves_or_loses_its_names_is_compared_by_binary)
{
    static const struct {
        const char *outer, *inner, *path, *id, *row;
    } afters[] = {
        {"p+0x10", "p+0x20", "/p", "aa", "p+0x20"},
        {"p+0x18", "p+0x28", "/p", "bb", "[unnamed code of p]"},
        {"q+0x18", "q+0x28", "/q", "bb", "[unnamed code of q]"},
        {"outer", "inner", "/p", "aa", "[all of p]"},
    };
    for (size_t i = 0; i < BT_COUNT_OF(afters); i++) {
        BT_CLEANUP(pair_deinit) struct pair pair = make_pair();
        for (size_t side = 0; side < 2; side++) {
            __typeof__(*afters) *build = &afters[side ? i : 0];
            BT_AUTO_FREE char *stack = bt_format("%s;%s", build->outer, build->inner);
            add_samples(pair.captures[side], 1, 0, 1000 + (int)side, stack);
            strip(pair.captures[side], build->outer, build->path, build->id);
            strip(pair.captures[side], build->inner, build->path, build->id);
        }
        assert_true(compare(&pair, BT_BASIS_TOTAL));
        assert_false(any_fails(&pair.diff));
        assert_string_equal(pair.diff.changes.items[0].name, afters[i].row);
        assert_near(pair.diff.changes.items[0].total_before, 1000 * MS);
        assert_int_equal(pair.diff.notes.count, i > 0);
        assert_int_equal(pair.diff.nodes.count, i ? 2 : 3);
    }
}

UNIT_TEST(unsampled_time_is_left_out_against_a_file_that_cannot_have_it)
{
    BT_CLEANUP(pair_deinit) struct pair pair = make_pair();
    for (size_t side = 0; side < 2; side++)
        add_samples(pair.captures[side], 1, 0, 1000, "main");
    add_state(pair.captures[1], 1, BT_STATE_RUNNING, 0, 2000, "");
    assert_true(compare(&pair, BT_BASIS_TOTAL));
    assert_near(pair.diff.whole.after, 1000 * MS);
    assert_near(pair.diff.nodes.items[0].after, 1000 * MS);
    assert_false(any_fails(&pair.diff));
    assert_contains(pair.diff.notes.items[0], "[kernel or unsampled] is left out");
}

#define MOST_RUNS 5

/* Each run computes for so many ms in 100 functions, and then spends the others in that state. */
static bool runs_fail(const char *metric, size_t count, const int before[][2], const int after[][2],
                      enum bt_state state)
{
    struct bt_profile profiles[2][MOST_RUNS];
    for (size_t i = 0; i < 2 * count; i++) {
        const int *times = (i % 2 ? after : before)[i / 2];
        struct bt_capture *capture = bt_capture_create();
        add_thread(capture, 100, "main");
        for (int function = 0; function < 100; function++) {
            BT_AUTO_FREE char *name = bt_format("f%d", function);
            int start = times[0] * function / 100;
            add_samples(capture, 1, start, times[0] * (function + 1) / 100 - start, name);
        }
        add_state(capture, 1, BT_STATE_RUNNING, 0, times[0], "");
        add_state(capture, 1, state, times[0], times[1], state == BT_STATE_BLOCKED ? "sleep" : "");
        profiles[i % 2][i / 2] = profile_of(capture, select_all(capture, metric));
    }
    struct bt_diff diff;
    struct bt_error error;
    assert_true(bt_diff_init(
        &diff, (struct bt_runs[]){{profiles[0], .count = count}, {profiles[1], .count = count}},
        BT_BASIS_AUTO, &error));
    bool fails = any_fails(&diff);
    bt_diff_deinit(&diff);
    for (size_t i = 0; i < 2 * count; i++) {
        bt_profile_deinit(&profiles[i % 2][i / 2]);
        bt_capture_destroy((struct bt_capture *)profiles[i % 2][i / 2].capture);
    }
    return fails;
}

#define RUNS(...) ((const int[][2]){__VA_ARGS__})

UNIT_TEST(measured_totals_need_no_more_samples_and_sleep_counts_in_wall_time)
{
    assert_true(runs_fail("cpu", 1, RUNS({1500}), RUNS({1650}), BT_STATE_BLOCKED));
    assert_false(runs_fail("cpu", 1, RUNS({1500}), RUNS({1560}), BT_STATE_BLOCKED));
    assert_false(runs_fail("cpu", 1, RUNS({300}), RUNS({340}), BT_STATE_BLOCKED));
    assert_true(runs_fail("cpu", 1, RUNS({500}), RUNS({560}), BT_STATE_BLOCKED));
    assert_false(runs_fail("cpu", 1, RUNS({1500}), RUNS({1500, 150}), BT_STATE_BLOCKED));
    assert_true(runs_fail("wall", 1, RUNS({1500}), RUNS({1500, 150}), BT_STATE_BLOCKED));
    assert_false(runs_fail("wall", 1, RUNS({1500}), RUNS({1500, 900}), BT_STATE_PREEMPTED));
}

UNIT_TEST(the_same_growth_fails_steady_runs_and_passes_scattered_ones)
{
    assert_true(runs_fail("cpu", 5, RUNS({990}, {1010}, {1000}, {995}, {1005}),
                          RUNS({1060}, {1080}, {1070}, {1065}, {1075}), BT_STATE_BLOCKED));
    assert_false(runs_fail("cpu", 5, RUNS({900}, {1100}, {1000}, {950}, {1050}),
                           RUNS({1170}, {970}, {1070}, {1120}, {1020}), BT_STATE_BLOCKED));
}

UNIT_TEST(neither_one_disturbed_run_nor_a_drift_hides_a_regression)
{
    assert_true(runs_fail("cpu", 5, RUNS({990}, {1010}, {1500}, {995}, {1005}),
                          RUNS({1060}, {1080}, {1070}, {1065}, {1075}), BT_STATE_BLOCKED));
    assert_false(runs_fail("cpu", 5, RUNS({990}, {1010}, {1000}, {995}, {1005}),
                           RUNS({990}, {1010}, {1500}, {995}, {1005}), BT_STATE_BLOCKED));
    assert_true(runs_fail("cpu", 5, RUNS({900}, {950}, {1000}, {1050}, {1100}),
                          RUNS({975}, {1020}, {1065}, {1125}, {1170}), BT_STATE_BLOCKED));
    assert_true(runs_fail("cpu", 5, RUNS({900}, {950}, {1000}, {1050}, {1100}),
                          RUNS({975}, {1020}, {1900}, {1125}, {1170}), BT_STATE_BLOCKED));
    /* Without its slowest run, the first side's mean is low only because of the drift. */
    assert_false(runs_fail("cpu", 5, RUNS({800}, {900}, {1000}, {1100}, {2500}),
                           RUNS({800}, {900}, {1000}, {1100}, {1200}), BT_STATE_BLOCKED));
}

/* Of so many comparisons of five runs a side that vary by 4%, how many fail. */
static int count_failures(int rounds, double slowdown)
{
    uint64_t seed = 5;
    int failures = 0;
    for (int round = 0; round < rounds; round++) {
        int times[2][MOST_RUNS][2] = {0};
        for (int i = 0; i < 2 * MOST_RUNS; i++) {
            double deviations = -6; /* twelve even draws add up to a normal one */
            for (int draw = 0; draw < 12; draw++)
                deviations += (double)random_below(&seed, 1001) / 1000;
            times[i % 2][i / 2][0] = (int)(400 * (1 + 0.04 * deviations) * (i % 2 ? slowdown : 1));
        }
        failures += runs_fail("cpu", MOST_RUNS, (const int(*)[2])times[0],
                              (const int(*)[2])times[1], BT_STATE_BLOCKED);
    }
    return failures;
}

UNIT_TEST(five_runs_that_vary_by_4_percent_show_most_regressions_of_10)
{
    /* In the long run, 1.4% and 88% fail. */
    assert_in_range(count_failures(200, 1), 0, 6);
    assert_in_range(count_failures(100, 1.1), 82, 100);
}

UNIT_TEST(a_percentile_shows_slow_frames_and_zones_that_the_median_hides)
{
    BT_CLEANUP(pair_deinit) struct pair pair = make_pair();
    for (int side = 0; side < 2; side++) {
        for (int frame = 0; frame < 1000; frame++) {
            bool is_slow = side && frame % 10 == 0;
            add_frame(pair.captures[side], 1, frame * 40, is_slow ? 30 : 16, 0);
            add_zone(pair.captures[side], 1, frame * 40, is_slow ? 5 : 2, "draw");
        }
    }
    assert_true(compare(&pair, BT_BASIS_AUTO));
    const struct bt_runs sides[] = {{&pair.profiles[0], .count = 1},
                                    {&pair.profiles[1], .count = 1}};
    struct bt_change change;
    assert_true(bt_diff_percentile(&pair.diff, sides, NULL, 50, &change, &pair.error));
    assert_false(bt_diff_percentile_is_regression(&pair.diff, &change, 5));
    assert_true(bt_diff_percentile(&pair.diff, sides, NULL, 95, &change, &pair.error));
    assert_near(change.after, 30 * MS);
    assert_true(bt_diff_percentile_is_regression(&pair.diff, &change, 5));
    assert_true(bt_diff_percentile(&pair.diff, sides, "draw", 95, &change, &pair.error));
    assert_near(change.after, 5 * MS);
    assert_false(bt_diff_percentile(&pair.diff, sides, "load", 95, &change, &pair.error));
    assert_contains(pair.error.message, "the first file has no whole zone 'load'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_and_stacks_are_matched_by_name),
        cmocka_unit_test(a_stack_below_zero_takes_no_width_from_its_siblings),
        cmocka_unit_test(runs_of_different_lengths_compare_per_frame_and_per_call),
        cmocka_unit_test(the_gate_fires_on_a_regression_and_not_on_sampling_noise),
        cmocka_unit_test(code_that_only_moves_or_loses_its_names_is_compared_by_binary),
        cmocka_unit_test(unsampled_time_is_left_out_against_a_file_that_cannot_have_it),
        cmocka_unit_test(measured_totals_need_no_more_samples_and_sleep_counts_in_wall_time),
        cmocka_unit_test(the_same_growth_fails_steady_runs_and_passes_scattered_ones),
        cmocka_unit_test(neither_one_disturbed_run_nor_a_drift_hides_a_regression),
        cmocka_unit_test(five_runs_that_vary_by_4_percent_show_most_regressions_of_10),
        cmocka_unit_test(a_percentile_shows_slow_frames_and_zones_that_the_median_hides),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
