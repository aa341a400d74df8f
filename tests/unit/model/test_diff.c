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
    return bt_diff_init(&pair->diff, &pair->profiles[0], &pair->profiles[1], basis, &pair->error);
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
    bool fails = bt_diff_is_regression(&pair.diff, &pair.diff.whole, 5);
    bt_array_for_each(change, &pair.diff.changes)
        fails |= bt_diff_is_regression(&pair.diff, change, 5);
    return fails;
}

UNIT_TEST(the_gate_fires_on_a_regression_and_not_on_sampling_noise)
{
    uint64_t seed = 11;
    for (int round = 0; round < 100; round++)
        assert_false(gate_fails(&seed, 1));
    for (int round = 0; round < 20; round++)
        assert_true(gate_fails(&seed, 1.5));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_and_stacks_are_matched_by_name),
        cmocka_unit_test(a_stack_below_zero_takes_no_width_from_its_siblings),
        cmocka_unit_test(runs_of_different_lengths_compare_per_frame_and_per_call),
        cmocka_unit_test(the_gate_fires_on_a_regression_and_not_on_sampling_noise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
