/* Draws each kind of lane from its picture. */
#include "analyzer/gui/timeline/state.h"
#include "analyzer/gui/timeline/wording.h"
#include "common/base/clock.h"

#include <math.h>

/* The share of the frame-time graph that is linear, up to twice a typical frame. */
#define LINEAR_SHARE 0.6
#define SAMPLE_RADIUS 2.0
/* Once samples lie this far apart, their boxes are paled: what is between them is a guess. */
#define SPARSE_SAMPLE_PIXELS 40
#define TEXT_INSET 4

struct stroke {
    const BtTimeline *timeline;
    struct bt_pen *pen;
    const struct bt_capture *capture;
    const struct bt_lane *lane;
    const struct bt_lane_row *row;
    const struct bt_lane_picture *picture;
    double line;
};

static struct bt_extent extent_of(const struct stroke *stroke, const struct bt_bundle *bundle)
{
    return bt_timeline_extent(stroke->timeline, bundle->start, bundle->end);
}

/* Leaves a line between neighbours that are wide enough to afford it. */
static void fill_bar(struct stroke *stroke, GdkRGBA colour, struct bt_extent extent, double y,
                     double height)
{
    bt_pen_fill(stroke->pen, colour, extent.x, y, extent.width - (extent.width > 2), height);
}

/* Only where the whole of it fits. */
static void label_bar(struct stroke *stroke, enum bt_colour colour, const char *text,
                      struct bt_extent extent, double y, double height)
{
    double room = extent.width - 2 * TEXT_INSET;
    if (room > 2 * stroke->line && bt_pen_text_width(stroke->pen, text) < room)
        bt_pen_text(stroke->pen, colour, text, extent.x + TEXT_INSET, y, room, height);
}

static int compare_starts(const void *time, const void *range)
{
    return BT_COMPARE(*(const int64_t *)time, ((const struct bt_range *)range)->from);
}

static bool is_hitch(const BtScope *scope, const struct bt_event *frame)
{
    return scope->hitches.count && bsearch(&frame->time, scope->hitches.items, scope->hitches.count,
                                           sizeof *scope->hitches.items, compare_starts);
}

/* The rest is logarithmic up to the worst, so that one long load does not flatten all others. */
static double frame_height(const struct stroke *stroke, double duration)
{
    double knee = 2 * fmax((double)stroke->lane->typical, 1), room = stroke->row->height - 4;
    double top = fmax(stroke->lane->maximum, 2 * knee);
    if (duration <= knee)
        return ceil(room * LINEAR_SHARE * duration / knee);
    return ceil(room *
                (LINEAR_SHARE + (1 - LINEAR_SHARE) * log(duration / knee) / log(top / knee)));
}

/* A line at the highest usual frame rate that a typical frame nearly keeps. */
static void draw_frame_budget(struct stroke *stroke)
{
    static const int rates[] = {1000, 500, 240, 120, 60, 30, 15};
    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++) {
        double budget = (double)BT_SECOND / rates[i];
        if (budget < 0.8 * (double)stroke->lane->typical)
            continue;
        if (budget > 2 * (double)stroke->lane->typical)
            return;
        double y = stroke->row->height - 1 - frame_height(stroke, budget);
        double width = stroke->timeline->viewport.width;
        g_autofree char *text = g_strdup_printf("%d fps", rates[i]);
        double text_width = bt_pen_text_width(stroke->pen, text) + 8;
        bt_pen_fill(stroke->pen, bt_colour_faded(BT_COLOUR_TEXT, 0.3F), 0, y, width, 1);
        bt_pen_fill(stroke->pen, bt_colour_faded(BT_COLOUR_BACKGROUND, 0.85F), width - text_width,
                    y - stroke->line + 2, text_width, stroke->line - 2);
        bt_pen_text(stroke->pen, BT_COLOUR_DIM_TEXT, text, width - text_width + 4,
                    y - stroke->line + 1, text_width, stroke->line);
        return;
    }
}

static void draw_frames(struct stroke *stroke)
{
    double bottom = stroke->row->height - 1;
    /* Hitches go last, so that no neighbour in the same pixel covers one. */
    for (int hitches = 0; hitches < 2; hitches++) {
        bt_array_for_each(bundle, &stroke->picture->events) {
            const struct bt_event *frame = &bundle->chief;
            if (is_hitch(stroke->timeline->scope, frame) != hitches)
                continue;
            struct bt_extent extent = extent_of(stroke, bundle);
            double height = frame_height(stroke, (double)frame->duration);
            if (hitches && extent.width > 0)
                extent.width = fmax(extent.width, 2);
            fill_bar(stroke, bt_colour(hitches ? BT_COLOUR_HITCH : BT_COLOUR_FRAME), extent,
                     bottom - height, height);
            bool is_inside = height > bottom - stroke->line;
            if (bundle->count == 1)
                label_bar(stroke, is_inside && hitches ? BT_COLOUR_ON_STRONG : BT_COLOUR_TEXT,
                          bt_show_duration((double)frame->duration).text, extent,
                          bottom - height - (is_inside ? 0 : stroke->line), stroke->line);
        }
    }
    /* Bars that are wide enough carry their own figures. */
    if ((double)stroke->lane->typical / stroke->timeline->viewport.scale < 2 * stroke->line)
        draw_frame_budget(stroke);
}

static void draw_one_state(struct stroke *stroke, const struct bt_event *span,
                           struct bt_extent extent, double y, double height)
{
    struct bt_meaning meaning = bt_state_meaning(span->state);
    bt_pen_fill(stroke->pen, bt_colour(meaning.colour), extent.x, y, extent.width, height);
    if (extent.width < 4 * stroke->line)
        return;
    g_autofree char *text =
        g_strdup_printf("%s %s", meaning.name, bt_show_duration((double)span->duration).text);
    label_bar(stroke, meaning.colour == BT_COLOUR_RUNNING ? BT_COLOUR_ON_STRONG : BT_COLOUR_TEXT,
              text, extent, y, height);
}

/* Where a pixel holds several states, they are stacked by their shares of it. */
static void draw_states(struct stroke *stroke, double y, double height)
{
    size_t width = (size_t)stroke->timeline->viewport.width + 1;
    BT_AUTO_FREE double(*columns)[BT_STATE_BLOCKED + 1] = bt_allocate(width, sizeof *columns);
    const struct bt_viewport *viewport = &stroke->timeline->viewport;
    bt_array_for_each(bundle, &stroke->picture->events) {
        struct bt_extent extent = extent_of(stroke, bundle);
        double left = bt_viewport_x(viewport, bundle->start);
        double right = bt_viewport_x(viewport, bundle->end);
        if (bundle->count == 1 && right - left >= 3) {
            draw_one_state(stroke, &bundle->chief, extent, y, height);
            continue;
        }
        for (size_t x = (size_t)fmin(fmax(left, 0), (double)width); x < width && (double)x < right;
             x++) {
            double part = (fmin(right, (double)x + 1) - fmax(left, (double)x)) / (right - left);
            for (uint32_t state = BT_STATE_RUNNING; state <= BT_STATE_BLOCKED; state++)
                columns[x][state] += part * (double)bundle->in_state[state] / viewport->scale;
        }
    }
    for (size_t x = 0; x < width; x++) {
        const double *shares = columns[x];
        double bottom = y + height;
        if (shares[BT_STATE_BLOCKED] > 0)
            bt_pen_fill(stroke->pen, bt_colour(BT_COLOUR_BLOCKED), (double)x, y, 1, height);
        for (uint32_t state = BT_STATE_RUNNING; state < BT_STATE_BLOCKED; state++) {
            double part = fmin(ceil(shares[state] * height), bottom - y);
            bottom -= part;
            bt_pen_fill(stroke->pen, bt_colour(bt_state_meaning(state).colour), (double)x, bottom,
                        1, part);
        }
    }
}

static void draw_samples(struct stroke *stroke, double y)
{
    const BtTimeline *timeline = stroke->timeline;
    bool are_apart =
        (double)timeline->lanes->sampling_interval / timeline->viewport.scale > 3 * SAMPLE_RADIUS;
    cairo_t *cr = stroke->pen->cr;
    double drawn_to = 0;
    bt_array_for_each(bundle, &stroke->picture->samples) {
        struct bt_extent extent = extent_of(stroke, bundle);
        double right = extent.x + extent.width;
        if (extent.width <= 0 || right <= drawn_to)
            continue;
        cairo_new_sub_path(cr);
        if (are_apart)
            cairo_arc(cr, extent.x + 0.5, y, SAMPLE_RADIUS, 0, 2 * G_PI);
        else
            cairo_rectangle(cr, fmax(extent.x, drawn_to), y - 1, right - fmax(extent.x, drawn_to),
                            2);
        drawn_to = right;
    }
    bt_pen_use(stroke->pen, bt_colour_faded(BT_COLOUR_SAMPLE, are_apart ? 1 : 0.7F));
    cairo_fill(cr);
}

static void draw_thread(struct stroke *stroke)
{
    draw_states(stroke, 2, stroke->line - 2);
    draw_samples(stroke, stroke->lane->track ? stroke->line + 4 : floor(stroke->row->height / 2.0));
}

static void draw_marks(struct stroke *stroke)
{
    const bt_bundles *marks = &stroke->picture->events;
    double middle = floor(stroke->row->height / 2.0);
    for (size_t i = 0; i < marks->count; i++) {
        const struct bt_event *mark = &marks->items[i].chief;
        struct bt_extent extent = extent_of(stroke, &marks->items[i]);
        if (extent.width <= 0 || mark->mark != BT_MARK_TEXT)
            continue;
        bt_pen_fill(stroke->pen, bt_colour(BT_COLOUR_DIM_TEXT), extent.x, middle - 5, 1, 11);
        bt_pen_fill(stroke->pen, bt_colour(BT_COLOUR_DIM_TEXT), extent.x, middle - 5, 5, 5);
        double next = stroke->timeline->viewport.width;
        if (i + 1 < marks->count)
            next =
                fmin(bt_viewport_x(&stroke->timeline->viewport, marks->items[i + 1].start), next);
        bt_pen_text(stroke->pen, BT_COLOUR_TEXT, bt_string_at(stroke->capture, mark->text),
                    extent.x + 9, 0, next - extent.x - 12, stroke->row->height);
    }
}

static GdkRGBA box_colour(const struct stroke *stroke, const struct bt_box *box)
{
    const bool *matches = stroke->timeline->occurrences.matches;
    if (matches && matches[box->function])
        return bt_colour(BT_COLOUR_MATCH);
    if (stroke->lane->kind == BT_LANE_ZONES)
        return bt_colour_varied(BT_COLOUR_ZONE, box->count == 1 ? box->function : 0);
    if (!box->count)
        return bt_colour(BT_COLOUR_BLOCKED);
    return bt_colour_varied(bt_function_colour(stroke->capture, box->function), box->function);
}

/* A line through the boxes at each sample: the only instants at which the stack is known. */
static void draw_sample_lines(struct stroke *stroke)
{
    bt_array_for_each(bundle, &stroke->picture->samples) {
        struct bt_extent extent = extent_of(stroke, bundle);
        uint32_t levels = stroke->timeline->lanes->stack_levels[bundle->chief.stack];
        bt_pen_fill(stroke->pen, bt_colour_faded(BT_COLOUR_SAMPLE, 0.3F), extent.x, 0,
                    fmin(extent.width, 1), MIN(levels, stroke->row->levels) * stroke->line - 1);
    }
}

/* Boxes reach across preemptions, in which nothing ran. */
static void pale_preemptions(struct stroke *stroke)
{
    bt_array_for_each(bundle, &stroke->picture->events) {
        struct bt_extent extent = extent_of(stroke, bundle);
        if (bundle->count == 1 && bundle->in_state[BT_STATE_PREEMPTED] && extent.width > 2)
            bt_pen_fill(stroke->pen, bt_colour_faded(BT_COLOUR_BACKGROUND, 0.45F), extent.x, 0,
                        extent.width, stroke->row->height);
    }
}

static void label_box(struct stroke *stroke, const struct bt_box *box, struct bt_extent extent)
{
    bool is_zone = stroke->lane->kind == BT_LANE_ZONES;
    if (is_zone && box->count > 1)
        return;
    double x = fmax(extent.x, 0) + TEXT_INSET, end = extent.x + extent.width - TEXT_INSET;
    double y = box->level * stroke->line;
    x += bt_pen_text(stroke->pen, BT_COLOUR_TEXT, bt_function_name(stroke->capture, box->function),
                     x, y, end - x, stroke->line - 1);
    if (is_zone && end - x > 3 * stroke->line)
        label_bar(stroke, BT_COLOUR_TEXT, bt_show_duration((double)box->longest).text,
                  (struct bt_extent){x + TEXT_INSET, end - x}, y, stroke->line - 1);
}

static void draw_boxes(struct stroke *stroke)
{
    const BtTimeline *timeline = stroke->timeline;
    bool is_sparse =
        stroke->lane->kind == BT_LANE_STACKS && (double)timeline->lanes->sampling_interval >
                                                    SPARSE_SAMPLE_PIXELS * timeline->viewport.scale;
    double left, top, right, bottom;
    cairo_clip_extents(stroke->pen->cr, &left, &top, &right, &bottom);
    if (is_sparse)
        draw_sample_lines(stroke);
    for (int labels = 0; labels < 2; labels++) {
        bt_array_for_each(box, &stroke->picture->boxes) {
            struct bt_extent extent = bt_timeline_extent(timeline, box->start, box->end);
            double y = box->level * stroke->line;
            if (extent.width <= 0 || y > bottom || y + stroke->line < top)
                continue;
            GdkRGBA colour = box_colour(stroke, box);
            colour.alpha = is_sparse && box->count ? 0.6F : 1;
            if (labels)
                label_box(stroke, box, extent);
            else
                fill_bar(stroke, colour, extent, y, stroke->line - 1);
        }
        if (!labels)
            pale_preemptions(stroke);
    }
}

static void draw_cpu(struct stroke *stroke)
{
    const BtScope *scope = stroke->timeline->scope;
    bt_array_for_each(bundle, &stroke->picture->events) {
        struct bt_extent extent = extent_of(stroke, bundle);
        uint32_t thread = (uint32_t)bundle->chief.value;
        bool is_foreign = bt_thread_at(stroke->capture, thread)->flags & BT_THREAD_FOREIGN;
        GdkRGBA colour = bt_colour(is_foreign ? BT_COLOUR_PREEMPTED : BT_COLOUR_RUNNING);
        if (!is_foreign && !bt_selection_has_thread(&scope->selection, stroke->capture, thread))
            colour.alpha = 0.35F;
        fill_bar(stroke, colour, extent, 2, stroke->line - 1);
        if (bundle->count > 1 || extent.width < 2 * stroke->line)
            continue;
        BT_AUTO_FREE char *title = bt_thread_title(stroke->capture, thread);
        bt_pen_text(stroke->pen, BT_COLOUR_ON_STRONG, title, extent.x + TEXT_INSET, 2,
                    extent.width - 2 * TEXT_INSET, stroke->line - 1);
    }
}

static double counter_y(const struct stroke *stroke, double value)
{
    /* Halved, since the difference of two finite values may not be finite. */
    double low = stroke->lane->minimum / 2, span = stroke->lane->maximum / 2 - low;
    double share = span > 0 ? (value / 2 - low) / span : 0;
    return round(stroke->row->height - 2 - fmin(fmax(share, 0), 1) * (stroke->row->height - 6));
}

static void draw_counter(struct stroke *stroke)
{
    const bt_bundles *readings = &stroke->picture->events;
    GdkRGBA line = bt_colour(BT_COLOUR_COUNTER);
    GdkRGBA area = bt_colour_between(line, bt_colour(BT_COLOUR_BACKGROUND), 0.75F);
    double zero = counter_y(stroke, 0);
    for (size_t i = 0; i < readings->count; i++) {
        const struct bt_bundle *bundle = &readings->items[i];
        int64_t until =
            i + 1 < readings->count ? bundle[1].start : stroke->timeline->picture.range.to;
        struct bt_extent extent = bt_timeline_extent(stroke->timeline, bundle->start, until);
        if (extent.width <= 0)
            continue;
        double before = i ? bundle[-1].last : bundle->last, y = counter_y(stroke, bundle->last);
        double high = counter_y(stroke, fmax(bundle->maximum, before));
        double low = counter_y(stroke, fmin(bundle->minimum, before));
        bt_pen_fill(stroke->pen, area, extent.x, fmin(y, zero), extent.width, fabs(zero - y) + 1);
        bt_pen_fill(stroke->pen, line, extent.x, high, 1, low - high + 1);
        bt_pen_fill(stroke->pen, line, extent.x, y, extent.width, 1);
    }
}

void bt_timeline_draw_lane(const BtTimeline *timeline, struct bt_pen *pen,
                           const struct bt_lane_row *row)
{
    static void (*const painters[BT_LANE_KIND_END])(struct stroke *) = {
        [BT_LANE_FRAMES] = draw_frames,   [BT_LANE_THREAD] = draw_thread,
        [BT_LANE_MARKS] = draw_marks,     [BT_LANE_ZONES] = draw_boxes,
        [BT_LANE_STACKS] = draw_boxes,    [BT_LANE_CPU] = draw_cpu,
        [BT_LANE_COUNTER] = draw_counter,
    };
    struct stroke stroke = {
        .timeline = timeline,
        .pen = pen,
        .capture = timeline->scope->capture,
        .lane = &timeline->lanes->lanes.items[row->lane],
        .row = row,
        .picture = bt_timeline_picture_of(timeline, row->lane),
        .line = timeline->rows.line,
    };
    if (stroke.picture)
        painters[stroke.lane->kind](&stroke);
}
