#include "tests/fuzz/captures.h"

#include "analyzer/formats/details.h"
#include "analyzer/formats/export.h"
#include "analyzer/model/annotate/annotation.h"
#include "analyzer/model/callers.h"
#include "analyzer/model/costs.h"
#include "analyzer/model/diff/histogram.h"
#include "analyzer/model/diff/summary.h"
#include "analyzer/model/hitches.h"
#include "analyzer/model/overview.h"
#include "analyzer/model/timeline/strip.h"
#include "analyzer/model/tree.h"

enum {
    MOST_METRICS = 3,
    MOST_LANES = 16,
    PIXELS = 50,
    SEED_FRAMES = 12,
    SEED_FRAME_TIME = 16000000,
};

static struct bt_error error;

/* ---- Seeds ---- */

static uint32_t add_call(struct bt_capture *capture, uint32_t parent, const char *name)
{
    struct bt_binary binary = {.path = bt_add_string(capture, "/opt/game")};
    struct bt_function function = {.name = bt_add_string(capture, name), .line = 3};
    function.binary = bt_add_binary(capture, binary);
    function.file = bt_add_string(capture, "game.c");
    struct bt_location location = {.function = bt_add_function(capture, function), .line = 7};
    return bt_add_stack(capture, (struct bt_stack){.parent = parent,
                                                   .location = bt_add_location(capture, location)});
}

static void add_track(struct bt_capture *capture, struct bt_track track, const char *metric)
{
    if (metric) {
        struct bt_metric row = {.name = bt_add_string(capture, metric)};
        row.unit = bt_add_string(capture, "ns");
        track.metric = bt_add_metric(capture, row);
    }
    uint32_t id = bt_add_track(capture, track), outer = add_call(capture, 0, "main");
    uint32_t stacks[] = {outer, add_call(capture, outer, "draw")};
    bool has_spans = track.kind >= BT_TRACK_STATES && track.kind <= BT_TRACK_FRAMES;
    has_spans |= track.kind == BT_TRACK_SPANS;
    int64_t time = 0;
    for (uint32_t i = 0; i < (track.kind == BT_TRACK_FRAMES ? SEED_FRAMES : 4); i++) {
        int64_t length = i == 2 ? 9 * SEED_FRAME_TIME : SEED_FRAME_TIME;
        struct bt_event event = {.time = time, .duration = has_spans ? length : 0, .value = 1};
        time += length;
        if (track.metric)
            event.stack = stacks[track.kind == BT_TRACK_ZONES ? track.depth : i % 2];
        if (track.kind == BT_TRACK_MARKS)
            event.text = bt_add_string(capture, "<level \xff>");
        if (track.kind != BT_TRACK_ZONES && track.kind != BT_TRACK_FRAMES)
            event.tag = 1 + i % 3;
        if (track.kind == BT_TRACK_SPANS) {
            struct bt_argument argument = {i, i, bt_add_string(capture, "pass"), .type = 1 + i % 3};
            event.arguments = bt_add_argument(capture, argument);
            event.flow = UINT64_MAX - i;
            event.peer = 1;
        }
        FUZZ_REQUIRE(bt_add_event(capture, id, &event, &error), error.message);
    }
}

static void add_what_version_2_holds(struct bt_capture *capture)
{
    uint32_t queue =
        bt_add_thread(capture, (struct bt_thread){.pid = 7, .kind = BT_OWNER_GPU_QUEUE});
    add_track(capture, (struct bt_track){.kind = BT_TRACK_SPANS, .thread = queue}, "gpu");
    bt_add_code_run(capture,
                    (struct bt_code_run){16, 1, bt_add_string(capture, "31c074fce8f7ffffffc3"),
                                         .address = 16, .function = 1, .machine = 62});
    uint32_t name = bt_add_string(capture, "draw");
    bt_add_code_note(capture, (struct bt_code_note){1, 0, BT_NOTE_LINE, 0, name, 1, name, 2});
    bt_add_code_note(capture, (struct bt_code_note){1, 4, BT_NOTE_TARGET, .name = name});
    bt_info_warn_of(&capture->info, BT_CODE_MISSING_NAMES, "game", "names are missing");
    static const char *const facts[] = {"start=0",       "duration=99000000", "tid=8",
                                        "number=40",     "cause=cpu",         "function=draw",
                                        "file=/a/b",     "path=draw",         "title=frame",
                                        "words=on /a/b", "chain.tid=9",       "chain.thread=x"};
    for (size_t i = 0; i < BT_COUNT_OF(facts); i++)
        bt_texts_add(&capture->info.hitch_facts, facts[i]);
}

static struct bt_capture *make_capture(bool has_arcs, bool is_wide)
{
    struct bt_capture *capture = bt_capture_create();
    uint32_t name = bt_add_string(capture, "render");
    uint32_t thread = bt_add_thread(capture, (struct bt_thread){.pid = 7, .tid = 8, .name = name});
    add_track(capture, (struct bt_track){.kind = BT_TRACK_SAMPLES, .thread = thread}, "cpu");
    if (has_arcs) {
        bt_add_arc(capture,
                   (struct bt_arc){.kind = BT_ARC_CALL, .caller = 1, .callee = 2, .count = 5});
    } else {
        add_track(capture, (struct bt_track){.kind = BT_TRACK_STATES, .thread = thread}, "wait");
        for (uint32_t depth = 0; depth < 2; depth++)
            add_track(capture,
                      (struct bt_track){.kind = BT_TRACK_ZONES, .thread = thread, .depth = depth},
                      "zones");
        add_track(capture, (struct bt_track){.kind = BT_TRACK_FRAMES, .thread = thread}, NULL);
        add_track(capture, (struct bt_track){.kind = BT_TRACK_COUNTER, .name = name}, NULL);
        add_track(capture, (struct bt_track){.kind = BT_TRACK_MARKS, .thread = thread}, NULL);
    }
    if (is_wide)
        add_what_version_2_holds(capture);
    bt_capture_finish(capture);
    return capture;
}

static bool export(const struct bt_exporter *format, const struct bt_capture *capture,
                   const struct bt_selection *selection, const char *path)
{
    return bt_export(format, &(struct bt_export_item){capture, "name", selection}, 1,
                     &(struct bt_export_options){.replace = true}, path, &error);
}

void fuzz_add_exports(fuzz_seeds *seeds, const char *format)
{
    BT_AUTO_FREE char *path = fuzz_path("seed");
    for (int seed = 0; seed < 3; seed++) {
        BT_AUTO_CAPTURE *capture = make_capture(seed == 1, seed == 2);
        FUZZ_REQUIRE(export(bt_find_exporter(format), capture, NULL, path), error.message);
        fuzz_add_seed_file(seeds, path);
    }
}

/* ---- Use ---- */

static void compare_frames(const struct bt_diff *diff, const struct bt_runs *sides)
{
    BT_CLEANUP(bt_frame_diff_deinit) struct bt_frame_diff frames;
    bt_frame_diff_init(&frames, diff, sides, 0, NULL, &error);
    BT_CLEANUP(bt_diff_summary_deinit) struct bt_diff_summary summary;
    bt_diff_summary_init(&summary, diff, &frames, sides, bt_copy_text);
    if (frames.exists)
        bt_histogram_init(&(struct bt_histogram){0}, &frames, BT_MOST_BINS);
}

static void query_profile(const struct bt_capture *capture, const struct bt_selection *selection,
                          size_t choice)
{
    BT_AUTO_PROFILE profile = {0};
    FUZZ_REQUIRE(bt_profile_init(&profile, capture, selection, NULL, &error), error.message);
    BT_AUTO_COSTS costs = {0};
    bt_costs_compute(&profile, (enum bt_grouping)(BT_BY_FILE + choice % BT_BY_PROCESS), &costs);
    bt_costs_compute(&profile, BT_BY_FUNCTION, &costs);
    bt_costs_add_durations(&profile, &costs, NULL, &error);
    bt_metric_show(capture, selection->metric, profile.total);
    BT_AUTO_TREE tree;
    bt_tree_init(&tree, &profile, choice % 2 ? BT_TOP_DOWN : BT_BOTTOM_UP);
    if (costs.count) {
        struct bt_callers callers;
        bt_callers_init(&callers, &profile, costs.items[0].function);
        bt_callers_deinit(&callers);
        BT_AUTO_ANNOTATION annotation;
        bt_annotation_init(&annotation, &profile, costs.items[choice % costs.count].function, NULL);
    }
    struct bt_diff diff;
    const struct bt_runs sides[] = {{&profile, .count = 1}, {&profile, .count = 1}};
    if (bt_diff_init(&diff, sides, (enum bt_basis)(choice % (BT_BASIS_SHARE + 1)), &error))
        compare_frames(&diff, sides);
    bt_diff_deinit(&diff);
}

static void query(const struct bt_capture *capture, struct bt_selection *selection, size_t choice)
{
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_THREADS); id++)
        free(bt_command_line_without_folders(
            bt_string_at(capture, bt_thread_at(capture, id)->command)));
    struct bt_overview overview;
    bt_overview_init(&overview, capture, selection, NULL, &error);
    bt_overview_deinit(&overview);
    struct bt_hitches hitches;
    struct bt_hitch_options options = {choice % 5 ? NULL : "draw", choice % 5 == 1,
                                       .longer_than = choice % 3 == 0};
    bt_hitches_init(&hitches, capture, selection, &options, NULL, &error);
    struct bt_hitch_groups groups = {0};
    bt_hitch_groups_add(&groups, &hitches);
    bt_hitch_groups_deinit(&groups);
    bt_hitches_deinit(&hitches);
    if (choice % 7 == 0)
        bt_hitch_select(selection, capture, &options, 3, &error);
    bt_ids metrics = {0};
    bt_metrics_list_choices(capture, &metrics);
    for (size_t i = BT_MIN(metrics.count, MOST_METRICS); i-- > 0;) {
        selection->metric = metrics.items[i];
        query_profile(capture, selection, choice);
    }
    bt_array_deinit(&metrics);
}

static void paint(const struct bt_capture *capture)
{
    struct bt_lanes *lanes = bt_lanes_create(capture);
    struct bt_painter *painter = bt_painter_create(lanes);
    struct bt_picture picture = {.range = lanes->whole,
                                 .grain = (lanes->whole.to - lanes->whole.from) / PIXELS + 1};
    for (size_t i = 0; i < BT_MIN(lanes->lanes.count, MOST_LANES); i++)
        bt_array_push(&picture.lanes,
                      (struct bt_lane_picture){
                          .lane = i, .levels = lanes->lanes.items[i].levels, .finds_trunk = true});
    bt_paint(painter, &picture);
    struct bt_strip strip;
    bt_strip_init(&strip, painter, lanes);
    bt_strip_deinit(&strip);
    bt_picture_deinit(&picture);
    bt_painter_destroy(painter);
    bt_lanes_destroy(lanes);
}

/* What Backtrail writes in a format of its own, it must open again. */
static void export_one(const struct bt_capture *capture, const struct bt_selection *selection,
                       size_t choice)
{
    size_t count = 1;
    while (bt_exporters[count])
        count++;
    const struct bt_exporter *format = bt_exporters[choice % count];
    bool is_own = strcmp(format->name, "xml") == 0 || strcmp(format->name, "trail") == 0;
    BT_AUTO_FREE char *path = is_own ? fuzz_path("export") : bt_copy_text("/dev/null");
    if (!export(format, capture, selection, path) || !is_own || capture->found_bad_block)
        return;
    BT_AUTO_CAPTURE *copy = bt_open_capture(path, NULL, &error);
    FUZZ_REQUIRE(copy, error.message);
}

void fuzz_use(const struct bt_capture *capture, size_t choice)
{
    BT_AUTO_SELECTION selection;
    bt_selection_init(&selection, capture);
    if (choice % 4 == 0)
        selection.range.from = capture->info.start / 2 + capture->info.end / 2;
    query(capture, &selection, choice / 4);
    paint(capture);
    export_one(capture, &selection, choice);
}

bool fuzz_open_and_use(const uint8_t *bytes, size_t size, const struct bt_open_options *options)
{
    BT_AUTO_FREE char *path = fuzz_path("input");
    fuzz_write(path, bytes, size);
    BT_AUTO_CAPTURE *capture = bt_open_capture(path, options, &error);
    if (capture)
        fuzz_use(capture, size);
    return capture;
}
