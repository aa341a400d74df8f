/* The two lanes of nested boxes: zones, which are exact, and stacks, which come from samples. */
#include "analyzer/gui/timeline/lanes/blame.h"
#include "analyzer/gui/timeline/lanes/folds.h"
#include "analyzer/model/tasks/values.h"
#include "common/base/paths.h"

#include <math.h>

/* Once samples lie this far apart, their boxes are paled: what is between them is a guess. */
#define SPARSE_SAMPLE_PIXELS 40
/* The length of a box with fewer is mostly chance, and is left to its card. */
#define FEWEST_TIMED_SAMPLES 3

static GdkRGBA box_colour(const struct bt_stroke *stroke, const struct bt_box *box)
{
    const BtTimeline *timeline = stroke->timeline;
    if (box->is_fold)
        return bt_colour(BT_COLOUR_FOLD);
    if (bt_occurrences_match(&timeline->occurrences, box->function))
        return bt_colour(BT_COLOUR_MATCH);
    if (stroke->lane->kind == BT_LANE_ZONES)
        return bt_colour_steady(stroke->lane->is_gpu ? BT_COLOUR_GPU : BT_COLOUR_ZONE,
                                stroke->capture, box->count == 1 ? box->function : 0);
    if (bt_box_is_blamed(stroke, box) && timeline->scope->revealed.is_blamed)
        return bt_colour(BT_COLOUR_BLAMED);
    if (!box->count)
        return bt_colour(BT_COLOUR_BLOCKED);
    return bt_colour_steady(
        bt_function_colour(stroke->capture, &timeline->scope->selection.own, box->function),
        stroke->capture, box->function);
}

/* A picture ends a little beyond the screen. */
static bool is_cut_off(const BtTimeline *timeline, const struct bt_box *box)
{
    struct bt_range painted = timeline->picture.range, whole = timeline->lanes->whole;
    return (box->start <= painted.from && painted.from > whole.from) ||
           (box->end >= painted.to && painted.to < whole.to);
}

static bool has_exact_edges(const struct bt_capture *capture, const struct bt_lane *lane,
                            const struct bt_box *box)
{
    return !box->count && !(bt_track_at(capture, lane->track)->flags & BT_TRACK_ESTIMATED);
}

/* For g_free; NULL where there is no figure to trust. */
static char *length_text(const struct bt_stroke *stroke, const struct bt_box *box)
{
    const BtTimeline *timeline = stroke->timeline;
    int64_t length = box->end - box->start, interval = timeline->lanes->sampling_interval;
    if (stroke->lane->kind == BT_LANE_ZONES)
        return g_strdup(bt_show_duration((double)box->longest).text);
    if (is_cut_off(timeline, box))
        return NULL;
    /* The wait is exact, but the call may have begun before it. */
    if (has_exact_edges(stroke->capture, stroke->lane, box))
        return g_strconcat("blocked ", bt_show_duration((double)box->waited).text, NULL);
    /* Where most samples are not drawn, a box joins calls that those would have told apart. Within
     * a hitch, their sum is still what matters. */
    bool is_joined = box->is_estimate && timeline->picture.grain > interval;
    if ((box->count < FEWEST_TIMED_SAMPLES && box->waited < length / 2) ||
        (is_joined && !bt_box_is_in_hitch(stroke, box)))
        return NULL;
    return g_strdup(bt_show_estimate(length, MAX(interval, timeline->picture.grain)).text);
}

/* A line through the boxes at each sample: the only instants at which the stack is known. */
static void draw_sample_lines(struct bt_stroke *stroke)
{
    bt_array_for_each(bundle, &stroke->picture->samples) {
        struct bt_pixels extent = bt_stroke_pixels(stroke, bundle);
        uint32_t levels =
            bt_stack_row(stroke->timeline->stacks, bundle->chief.stack, stroke->picture->trunk) + 1;
        bt_pen_fill(stroke->pen, bt_colour_faded(BT_COLOUR_SAMPLE, 0.3F), extent.x, 0,
                    fmin(extent.width, 1), MIN(levels, stroke->row->levels) * stroke->line - 1);
    }
}

/* Boxes reach across preemptions and brief waits without a stack, in which nothing ran. */
static void pale_pauses(struct bt_stroke *stroke)
{
    bt_array_for_each(bundle, &stroke->picture->events) {
        struct bt_pixels extent = bt_stroke_pixels(stroke, bundle);
        bool is_pause = bt_bundle_time_in(bundle, BT_STATE_PREEMPTED) ||
                        (bt_bundle_time_in(bundle, BT_STATE_BLOCKED) && !bundle->chief.stack);
        if (bundle->count == 1 && is_pause && extent.width > 2)
            bt_pen_fill(stroke->pen, bt_colour_faded(BT_COLOUR_BACKGROUND, 0.45F), extent.x, 0,
                        extent.width, stroke->row->height);
    }
}

static void label_box(struct bt_stroke *stroke, const struct bt_box *box, struct bt_pixels extent)
{
    double x = fmax(extent.x, 0) + BT_TEXT_INSET, end = extent.x + extent.width - BT_TEXT_INSET;
    double y = box->level * stroke->line;
    x += bt_pen_text(stroke->pen, BT_COLOUR_TEXT, bt_function_name(stroke->capture, box->function),
                     x, y, end - x, stroke->line - 1);
    const char *text = bt_values_first_text(stroke->capture, box->arguments);
    if (text && end - x > 3 * stroke->line)
        x += BT_TEXT_INSET + bt_pen_text(stroke->pen, BT_COLOUR_TEXT, text, x + BT_TEXT_INSET, y,
                                         end - x - BT_TEXT_INSET, stroke->line - 1);
    g_autofree char *length = end - x > 3 * stroke->line ? length_text(stroke, box) : NULL;
    if (length)
        bt_stroke_label(stroke, BT_COLOUR_TEXT, length,
                        (struct bt_pixels){x + BT_TEXT_INSET, end - x}, y, stroke->line - 1);
}

/* Returns whether all of the name had room. */
static bool label_blamed_box(struct bt_stroke *stroke, const struct bt_box *box,
                             struct bt_pixels extent)
{
    bt_pen_set_bold(stroke->pen, true);
    bool fits = bt_pen_text_width(stroke->pen, bt_function_name(stroke->capture, box->function)) +
                        3 * BT_TEXT_INSET <
                    extent.width &&
                extent.width > 2 * stroke->line;
    label_box(stroke, box, extent);
    bt_pen_set_bold(stroke->pen, false);
    return fits;
}

static void draw_boxes(struct bt_stroke *stroke)
{
    const BtTimeline *timeline = stroke->timeline;
    bool is_zone = stroke->lane->kind == BT_LANE_ZONES, has_named_blame = false;
    bool is_sparse = !is_zone && (double)timeline->lanes->sampling_interval >
                                     SPARSE_SAMPLE_PIXELS * timeline->viewport.scale;
    double left, top, right, bottom;
    cairo_clip_extents(stroke->pen->cr, &left, &top, &right, &bottom);
    if (is_sparse)
        draw_sample_lines(stroke);
    for (int labels = 0; labels < 2; labels++) {
        bt_array_for_each(box, &stroke->picture->boxes) {
            struct bt_pixels extent = bt_timeline_pixels(timeline, box->start, box->end);
            double y = box->level * stroke->line;
            if (extent.width <= 0 || y > bottom || y + stroke->line < top)
                continue;
            if (!labels) {
                GdkRGBA colour = box_colour(stroke, box);
                colour.alpha = is_sparse && box->count ? 0.6F : 1;
                bt_stroke_bar(stroke, colour, extent, y, stroke->line - 1);
            } else if (box->is_fold) {
                bt_fold_label(stroke, box, extent);
            } else if (extent.width > stroke->line && bt_box_is_blamed(stroke, box)) {
                has_named_blame |= label_blamed_box(stroke, box, extent);
            } else if (!is_zone || box->count == 1) {
                label_box(stroke, box, extent);
            }
        }
        if (!labels)
            pale_pauses(stroke);
    }
    bt_draw_blame(stroke, has_named_blame);
}

static void describe_zones(struct bt_probe *probe, const struct bt_box *box)
{
    const char *name = bt_function_name(probe->capture, box->function);
    bt_probe_add_span(probe, box->start, box->end);
    if (box->count == 1) {
        probe->result->title = g_strdup(name);
        bt_probe_add_cut_ends(probe, box->flags);
        bt_probe_add_details(probe, probe->lane->zone_tracks.items[box->level],
                             (struct bt_range){box->start, box->end});
        return;
    }
    probe->result->title = g_strdup_printf("%s %s", bt_show_count(box->count).text,
                                           probe->lane->is_gpu ? "spans" : "zones");
    BT_PROBE_LINE(probe, "The longest took %s", bt_show_duration((double)box->longest).text);
    bt_probe_add_named(probe, "It is ", box->function ? name : "");
}

static void describe_stack_frame(struct bt_probe *probe, const struct bt_box *box)
{
    probe->result->title = g_strdup(bt_function_name(probe->capture, box->function));
    bt_probe_add_named(probe, "", bt_path_name(bt_function_binary(probe->capture, box->function)));
    probe->result->range = (struct bt_range){box->start, box->end};
    const char *about = is_cut_off(probe->timeline, box) ? "At least" : "About";
    struct bt_shown length = bt_show_duration((double)(box->end - box->start));
    if (has_exact_edges(probe->capture, probe->lane, box))
        bt_probe_add_span(probe, box->start, box->end);
    else if (box->count)
        BT_PROBE_LINE(probe, "%s %s, from %s%s sample%s", about, length.text,
                      box->is_estimate ? "about " : "", bt_show_count(box->count).text,
                      box->count == 1 ? "" : "s");
    else
        BT_PROBE_LINE(probe, "%s %s, estimated by polling", about, length.text);
    if (box->preempted)
        BT_PROBE_LINE(probe, "Preempted for %s", bt_show_duration((double)box->preempted).text);
    if (box->waited)
        BT_PROBE_LINE(probe, "Blocked for %s", bt_show_duration((double)box->waited).text);
}

static void probe_boxes(struct bt_probe *probe)
{
    uint32_t level = (uint32_t)(fmax(probe->y, 0) / probe->timeline->rows.line);
    const struct bt_box *best = NULL;
    double least = BT_PROBE_REACH;
    bt_array_for_each(box, &probe->picture->boxes) {
        if (box->level == level && bt_probe_distance(probe, box->start, box->end) < least) {
            best = box;
            least = bt_probe_distance(probe, box->start, box->end);
        }
    }
    if (!best)
        return;
    if (best->is_fold) {
        bt_fold_describe(probe, best);
        return;
    }
    if (best->function)
        probe->result->place = bt_place_of_function(best->function);
    if (probe->lane->kind == BT_LANE_ZONES)
        describe_zones(probe, best);
    else
        describe_stack_frame(probe, best);
}

const struct bt_lane_type bt_zones_lane = {
    .legend = {BT_COLOUR_ZONE},
    .draw = draw_boxes,
    .probe = probe_boxes,
};

const struct bt_lane_type bt_stacks_lane = {
    .legend = {BT_COLOUR_PROGRAM, BT_COLOUR_LIBRARY, BT_COLOUR_KERNEL, BT_COLOUR_UNKNOWN},
    .draw = draw_boxes,
    .probe = probe_boxes,
};
