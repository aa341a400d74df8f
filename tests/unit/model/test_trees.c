/* Tables, trees and callers: from stacks against a naive count, and from a gmon.out's arcs. */
#include "analyzer/model/callers.h"
#include "analyzer/model/tree.h"
#include "common/base/text.h"
#include "tests/unit/model/builder.h"

#define FUNCTIONS 5
#define SAMPLES 60

/* A letter for each frame, from the root. */
struct sample {
    char frames[9];
    double weight;
};

static void make_samples(struct bt_capture *capture, uint64_t *seed, struct sample *samples)
{
    struct bt_track track = {BT_TRACK_SAMPLES, add_thread(capture, 100, "main"),
                             .metric = metric_named(capture, "events")};
    for (int i = 0; i < SAMPLES; i++) {
        samples[i] = (struct sample){.weight = 0.25 * (double)(1 + random_below(seed, 40))};
        BT_AUTO_BUFFER text = {0};
        for (size_t depth = (size_t)random_below(seed, 8) + 1, n = 0; n < depth; n++) {
            samples[i].frames[n] = (char)('a' + random_below(seed, FUNCTIONS));
            bt_buffer_add_format(&text, "%c@%d;", samples[i].frames[n], (int)random_below(seed, 2));
        }
        uint32_t stack = stack_of(capture, bt_buffer_text(&text));
        add_event(capture, track, i, 0,
                  (struct bt_event){.value = samples[i].weight, .stack = stack, .samples = 1});
    }
}

static bool holds(const char *frames, const char *part)
{
    return strstr(frames, part) != NULL;
}

static bool equals(const char *frames, const char *part)
{
    return strcmp(frames, part) == 0;
}

static double weigh(const struct sample *samples, bool (*matches)(const char *, const char *),
                    const char *part)
{
    double sum = 0;
    for (int i = 0; i < SAMPLES; i++)
        sum += matches(samples[i].frames, part) ? samples[i].weight : 0;
    return sum;
}

static void check_layout(const struct bt_tree *tree, uint32_t parent)
{
    const struct bt_node *nodes = tree->nodes.items;
    double offset = nodes[parent].offset, heaviest = INFINITY;
    for (uint32_t child = parent + 1; child < nodes[parent].end; child = nodes[child].end) {
        assert_int_equal(nodes[child].parent, parent);
        assert_int_equal(nodes[child].depth, nodes[parent].depth + 1);
        assert_true(nodes[child].end <= nodes[parent].end && nodes[child].total <= heaviest);
        assert_near(nodes[child].offset, offset);
        assert_near(nodes[child].width, nodes[child].total);
        heaviest = nodes[child].total;
        offset += heaviest;
    }
    assert_true(offset <= nodes[parent].offset + nodes[parent].total + 1e-6);
}

static void check_tree(const struct bt_profile *profile, const struct sample *samples,
                       enum bt_direction direction)
{
    BT_AUTO_TREE tree;
    bt_tree_init(&tree, profile, direction);
    assert_int_equal(tree.nodes.items[0].end, tree.nodes.count);
    double selves = 0;
    for (uint32_t i = 0; i < tree.nodes.count; i++) {
        const struct bt_node *node = &tree.nodes.items[i];
        char part[9] = {0};
        for (const struct bt_node *at = node; at->depth; at = &tree.nodes.items[at->parent])
            part[direction == BT_TOP_DOWN ? at->depth - 1 : node->depth - at->depth] =
                *bt_function_name(profile->capture, at->function);
        assert_near(node->total,
                    weigh(samples,
                          direction == BT_TOP_DOWN ? bt_text_starts_with : bt_text_ends_with,
                          part));
        if (direction == BT_TOP_DOWN)
            assert_near(node->self, weigh(samples, equals, part));
        selves += node->self;
        check_layout(&tree, i);
    }
    assert_near(selves, profile->total);
}

static double edge_weight(const bt_edges *edges, uint32_t function)
{
    bt_array_for_each(edge, edges) {
        if (edge->function == function)
            return edge->weight;
    }
    return 0;
}

UNIT_TEST(random_recursive_stacks_agree_with_a_naive_count)
{
    for (uint64_t round = 0, seed = 7; round < 100; round++) {
        BT_AUTO_CAPTURE *capture = bt_capture_create();
        struct sample samples[SAMPLES];
        make_samples(capture, &seed, samples);
        uint32_t functions[FUNCTIONS];
        for (int f = 0; f < FUNCTIONS; f++)
            functions[f] = function_named(capture, (char[]){(char)('a' + f), 0});
        struct bt_selection selection = select_all(capture, NULL);
        int64_t from = (int64_t)random_below(&seed, 20), to = 30 + (int64_t)random_below(&seed, 40);
        selection.range = (struct bt_range){from * BT_MILLISECOND, to * BT_MILLISECOND};
        for (int i = 0; i < SAMPLES; i++)
            samples[i].weight *= i >= from && i < to;

        BT_AUTO_PROFILE profile = profile_of(capture, selection);
        check_tree(&profile, samples, BT_TOP_DOWN);
        check_tree(&profile, samples, BT_BOTTOM_UP);
        for (int f = 0; f < FUNCTIONS; f++) {
            char name[] = {(char)('a' + f), 0};
            struct bt_cost cost = cost_of(&profile, BT_BY_FUNCTION, name);
            assert_near(cost.self, weigh(samples, bt_text_ends_with, name));
            assert_near(cost.total, weigh(samples, holds, name));
            BT_CLEANUP(bt_callers_deinit) struct bt_callers calls;
            bt_callers_init(&calls, &profile, functions[f]);
            assert_near(calls.total, cost.total);
            for (int g = 0; g < FUNCTIONS; g++) {
                char other = (char)('a' + g);
                assert_near(edge_weight(&calls.callers, functions[g]),
                            weigh(samples, holds, (char[]){other, name[0], 0}));
                assert_near(edge_weight(&calls.callees, functions[g]),
                            weigh(samples, holds, (char[]){name[0], other, 0}));
            }
        }
    }
}

UNIT_TEST(a_very_deep_stack_needs_no_recursion)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    struct bt_track track = {BT_TRACK_SAMPLES, add_thread(capture, 100, "main"),
                             .metric = metric_named(capture, "events")};
    uint32_t stack = 0;
    for (int depth = 0; depth < 300000; depth++)
        stack = bt_add_named_frame(capture, stack, "descend", 0);
    add_event(capture, track, 0, 0, (struct bt_event){.value = 3, .stack = stack, .samples = 1});
    BT_AUTO_PROFILE profile = profile_of(capture, select_all(capture, NULL));
    assert_near(cost_of(&profile, BT_BY_FUNCTION, "descend").total, 3);
    for (enum bt_direction direction = BT_TOP_DOWN; direction <= BT_BOTTOM_UP; direction++) {
        BT_AUTO_TREE tree;
        bt_tree_init(&tree, &profile, direction);
        assert_int_equal(bt_array_last(&tree.nodes).depth, 300000);
    }
}

static void add_arc(struct bt_capture *capture, const char *caller, const char *callee,
                    uint64_t count)
{
    uint32_t from = stack_of(capture, caller), to = stack_of(capture, callee);
    bt_add_arc(capture, (struct bt_arc){count, *caller ? BT_ARC_CALL : BT_ARC_BLOCK,
                                        .caller = bt_stack_at(capture, from)->location,
                                        .callee = bt_stack_at(capture, to)->location});
}

UNIT_TEST(arcs_pass_time_up_by_calls_and_not_round_a_cycle)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "main");
    add_samples(capture, thread, 0, 40, "leaf");
    add_samples(capture, thread, 40, 8, "even");
    add_samples(capture, thread, 48, 2, "odd");
    add_samples(capture, thread, 50, 5, "parse");
    add_arc(capture, "main@1", "parse", 1);
    add_arc(capture, "main@2", "even", 4);
    add_arc(capture, "parse", "parse", 9);
    add_arc(capture, "parse@1", "leaf", 10);
    add_arc(capture, "parse@2", "leaf", 20);
    add_arc(capture, "even", "odd", 50);
    add_arc(capture, "odd", "even", 46);
    add_arc(capture, "odd", "leaf", 10);
    add_arc(capture, "", "leaf@5", 700);
    uint32_t leaf = function_named(capture, "leaf"), parse = function_named(capture, "parse");

    BT_AUTO_PROFILE profile = profile_of(capture, select_all(capture, NULL));
    struct bt_cost parse_cost = cost_of(&profile, BT_BY_FUNCTION, "parse");
    assert_near(parse_cost.total, 35 * MS);
    assert_int_equal(parse_cost.calls, 1);
    assert_int_equal(parse_cost.recursive_calls, 9);
    assert_int_equal(cost_of(&profile, BT_BY_FUNCTION, "even").calls, 50);
    assert_int_equal(cost_of(&profile, BT_BY_LINE, "leaf.c:5").block_runs, 700);
    assert_near(cost_of(&profile, BT_BY_FUNCTION, "even").total, 8 * MS);
    assert_near(cost_of(&profile, BT_BY_FUNCTION, "odd").total, 12 * MS);
    assert_near(cost_of(&profile, BT_BY_FUNCTION, "main").total, 55 * MS);
    assert_false(cost_of(&profile, BT_BY_FUNCTION, "main").has_calls);
    assert_near(cost_of(&profile, BT_BY_LINE, "main.c:2").total, 20 * MS);

    BT_CLEANUP(bt_callers_deinit) struct bt_callers calls;
    bt_callers_init(&calls, &profile, leaf);
    assert_int_equal(calls.callers.items[0].function, parse);
    assert_int_equal(calls.callers.items[0].calls, 30);
    assert_near(calls.callers.items[0].weight, 30 * MS);

    BT_AUTO_TREE tree;
    bt_tree_init(&tree, &profile, BT_TOP_DOWN);
    BT_AUTO_BUFFER text = {0};
    for (const struct bt_node *node = tree.nodes.items + 1; node <= &bt_array_last(&tree.nodes);
         node++)
        bt_buffer_add_format(&text, "%u:%s=%g ", node->depth,
                             bt_function_name(capture, node->function), node->total / MS);
    assert_string_equal(bt_buffer_text(&text),
                        "1:main=55 2:parse=35 3:leaf=30 2:even=20 3:odd=12 4:leaf=10 ");
}

UNIT_TEST(a_tree_from_any_arcs_holds_all_the_time)
{
    for (uint64_t round = 0, seed = 3; round < 200; round++) {
        BT_AUTO_CAPTURE *capture = bt_capture_create();
        uint32_t thread = add_thread(capture, 100, "main");
        for (int f = 0; f < 8; f++)
            add_samples(capture, thread, f * 10, (int)random_below(&seed, 9),
                        (char[]){(char)('a' + f), 0});
        for (uint64_t n = 1 + random_below(&seed, 14); n > 0; n--) {
            char caller[] = {(char)('a' + random_below(&seed, 8)), 0};
            char callee[] = {(char)('a' + random_below(&seed, 8)), 0};
            add_arc(capture, caller, callee, 1 + random_below(&seed, 9));
        }
        BT_AUTO_PROFILE profile = profile_of(capture, select_all(capture, NULL));
        BT_AUTO_TREE tree;
        bt_tree_init(&tree, &profile, BT_TOP_DOWN);
        double selves = 0;
        for (uint32_t i = 0; i < tree.nodes.count; i++) {
            selves += tree.nodes.items[i].self;
            check_layout(&tree, i);
        }
        assert_near(selves, profile.total);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_recursive_stacks_agree_with_a_naive_count),
        cmocka_unit_test(a_very_deep_stack_needs_no_recursion),
        cmocka_unit_test(arcs_pass_time_up_by_calls_and_not_round_a_cycle),
        cmocka_unit_test(a_tree_from_any_arcs_holds_all_the_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
