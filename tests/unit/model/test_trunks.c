#include "analyzer/model/trunks.h"
#include "tests/unit/model/builder.h"

struct scene {
    struct bt_capture *capture;
    struct bt_profile profile;
    struct bt_tree tree;
    struct bt_trunks trunks;
};

static void scene_deinit(struct scene *scene)
{
    bt_trunks_deinit(&scene->trunks);
    bt_tree_deinit(&scene->tree);
    bt_profile_deinit(&scene->profile);
    bt_capture_destroy(scene->capture);
}

static struct bt_trunk_node node_at(void *scene, uint32_t index)
{
    const struct bt_node *node = &((struct scene *)scene)->tree.nodes.items[index];
    return (struct bt_trunk_node){node->end, node->width, node->total};
}

static const char *name_of(void *owner, uint32_t index)
{
    const struct scene *scene = owner;
    return bt_function_name(scene->capture, scene->tree.nodes.items[index].function);
}

/* A trunk from `a` to `f`, which `stray` leaves, and a second one from `g` to `+l`. */
static void scene_init(struct scene *scene, const char *blamed, const char *hottest,
                       enum bt_direction direction, bool hides_inlined)
{
    struct bt_capture *capture = bt_capture_create();
    *scene = (struct scene){.capture = capture};
    uint32_t thread = add_thread(capture, 100, "main");
    add_samples(capture, thread, 0, 60, "a;b;c;d;e;f;g;h;i;j;k;+l");
    add_samples(capture, thread, 60, 39, "a;b;c;d;e;f;other");
    add_samples(capture, thread, 99, 1, "a;b;stray");
    struct bt_hitch_place place = {
        thread, 0, stack_of(capture, blamed), stack_of(capture, hottest), .range = BT_ALL_TIME,
        true};
    struct bt_selection selection = select_all(capture, NULL);
    selection.folds_inlined = hides_inlined;
    scene->profile = profile_of(capture, selection);
    bt_tree_init(&scene->tree, &scene->profile, direction);
    struct bt_blamed_path path =
        bt_blamed_path_find(&scene->tree, direction, &scene->profile, &place);
    bt_trunks_find(&scene->trunks, (struct bt_trunk_source){node_at, name_of, scene,
                                                            scene->tree.nodes.count, 0, path});
}

/* Each row as its level and its title, with a star on the blamed one. */
static void assert_rows(struct scene *scene, const char *expected)
{
    const struct bt_trunks *trunks = &scene->trunks;
    BT_AUTO_BUFFER rows = {0};
    for (uint32_t node = 1; (node = bt_trunks_skip(trunks, node)) < scene->tree.nodes.count;
         node++) {
        const struct bt_fold *fold = bt_trunks_fold_at(trunks, node);
        BT_AUTO_FREE char *title = fold ? bt_fold_title(trunks, fold, 3) : NULL;
        assert_int_equal(bt_trunks_stand_in(trunks, node), node);
        bt_buffer_add_format(
            &rows, "%s%u %s%s", rows.count ? ", " : "",
            scene->tree.nodes.items[node].depth - bt_trunks_rows_saved(trunks, node),
            fold ? title : name_of(scene, node), node == trunks->source.path.blamed ? "*" : "");
    }
    assert_string_equal(bt_buffer_text(&rows), expected);
}

UNIT_TEST(trunks_fold_with_their_light_branches_and_open_one_by_one)
{
    BT_CLEANUP(scene_deinit) struct scene scene;
    scene_init(&scene, "", "", BT_TOP_DOWN, false);
    const char *closed =
        "1 5 levels: a › … › d › e, 2 f, 3 g, 4 4 levels: h › … › j › k, 5 l, 3 other";
    assert_rows(&scene, closed);
    assert_int_equal(bt_trunks_stand_in(&scene.trunks, (uint32_t)scene.tree.nodes.count - 1), 1);

    bt_trunks_fold_at(&scene.trunks, 1)->is_open = true;
    assert_rows(&scene, "1 a, 2 b, 3 c, 4 d, 5 e, 6 f, 7 g, 8 4 levels: h › … › j › k, 9 l, "
                        "7 other, 3 stray");
    bt_trunks_toggle(&scene.trunks);
    assert_false(bt_trunks_any_closed(&scene.trunks));
    bt_trunks_toggle(&scene.trunks);
    assert_rows(&scene, closed);
}

UNIT_TEST(no_fold_hides_the_blamed_function_or_its_caller)
{
    BT_CLEANUP(scene_deinit) struct scene in_trunk, in_light_branch;
    scene_init(&in_trunk, "a;b;c;d;e", "a;b;c;d;e;f;g;h;i", BT_TOP_DOWN, false);
    assert_rows(&in_trunk,
                "1 3 levels: a › b › c, 2 d, 3 e*, 4 f, 5 g, 6 h, 7 i, 8 j, 9 k, 10 l, 5 other");
    scene_init(&in_light_branch, "a;b;stray", "a;b;stray", BT_TOP_DOWN, false);
    assert_rows(&in_light_branch, "1 a, 2 b, 3 c, 4 d, 5 e, 6 f, 7 g, "
                                  "8 4 levels: h › … › j › k, 9 l, 7 other, 3 stray*");
}

UNIT_TEST(the_blame_follows_a_hidden_frame_and_is_found_bottom_up)
{
    BT_CLEANUP(scene_deinit) struct scene hidden, bottom_up;
    const char *inlined = "a;b;c;d;e;f;g;h;i;j;k;+l";
    scene_init(&hidden, inlined, inlined, BT_TOP_DOWN, true);
    assert_string_equal(name_of(&hidden, hidden.trunks.source.path.blamed), "k");

    scene_init(&bottom_up, "a;b;c;d;e;f", inlined, BT_BOTTOM_UP, false);
    uint32_t blamed = bottom_up.trunks.source.path.blamed;
    assert_string_equal(name_of(&bottom_up, blamed), "f");
    assert_near(bottom_up.tree.nodes.items[blamed].total, 60 * MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trunks_fold_with_their_light_branches_and_open_one_by_one),
        cmocka_unit_test(no_fold_hides_the_blamed_function_or_its_caller),
        cmocka_unit_test(the_blame_follows_a_hidden_frame_and_is_found_bottom_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
