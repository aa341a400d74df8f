/* A thread's states, with its samples under them. */
#include "analyzer/gui/timeline/lanes/lane.h"

#include <math.h>

#define SAMPLE_RADIUS 2.0

static struct bt_meaning state_meaning(uint32_t state)
{
    static const struct bt_meaning meanings[BT_STATE_MASK + 1] = {
        [BT_STATE_RUNNING] = {"Running", BT_COLOUR_RUNNING},
        [BT_STATE_PREEMPTED] = {"Preempted", BT_COLOUR_PREEMPTED},
        [BT_STATE_BLOCKED] = {"Blocked", BT_COLOUR_BLOCKED},
    };
    struct bt_meaning meaning = meanings[state & BT_STATE_MASK];
    return meaning.name ? meaning : (struct bt_meaning){"Unknown state", BT_COLOUR_UNKNOWN};
}

static void draw_one_state(struct bt_stroke *stroke, const struct bt_event *span,
                           struct bt_pixels extent, double y, double height)
{
    struct bt_meaning meaning = state_meaning(span->state);
    bt_pen_fill(stroke->pen, bt_colour(meaning.colour), extent.x, y, extent.width, height);
    if (extent.width < 4 * stroke->line)
        return;
    g_autofree char *text =
        g_strdup_printf("%s %s", meaning.name, bt_show_duration((double)span->duration).text);
    bt_stroke_label(stroke,
                    meaning.colour == BT_COLOUR_RUNNING ? BT_COLOUR_ON_STRONG : BT_COLOUR_TEXT,
                    text, extent, y, height);
}

/* Where a pixel holds several states, they are stacked by their shares of it. */
static void draw_states(struct bt_stroke *stroke, double y, double height)
{
    size_t width = (size_t)stroke->timeline->viewport.width + 1;
    BT_AUTO_FREE double(*columns)[BT_STATE_BLOCKED + 1] = bt_allocate(width, sizeof *columns);
    const struct bt_viewport *viewport = &stroke->timeline->viewport;
    bt_array_for_each(bundle, &stroke->picture->events) {
        struct bt_pixels extent = bt_stroke_pixels(stroke, bundle);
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
                columns[x][state] +=
                    part * (double)bt_bundle_time_in(bundle, state) / viewport->scale;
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
            bt_pen_fill(stroke->pen, bt_colour(state_meaning(state).colour), (double)x, bottom, 1,
                        part);
        }
    }
}

static void draw_samples(struct bt_stroke *stroke, double y)
{
    const BtTimeline *timeline = stroke->timeline;
    bool are_apart =
        (double)timeline->lanes->sampling_interval / timeline->viewport.scale > 3 * SAMPLE_RADIUS;
    cairo_t *cr = stroke->pen->cr;
    double drawn_to = 0;
    bt_array_for_each(bundle, &stroke->picture->samples) {
        struct bt_pixels extent = bt_stroke_pixels(stroke, bundle);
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

static void draw_thread(struct bt_stroke *stroke)
{
    draw_states(stroke, 2, stroke->line - 2);
    draw_samples(stroke, stroke->lane->track ? stroke->line + 4 : floor(stroke->row->height / 2.0));
}

static void add_thread(struct bt_probe *probe, const char *label, uint32_t thread)
{
    BT_AUTO_FREE char *title = bt_thread_title(probe->capture, thread);
    bt_probe_add_named(probe, label, thread ? title : "");
}

static void add_leaf(struct bt_probe *probe, const char *label, uint32_t stack)
{
    if (!stack)
        return;
    uint32_t function =
        bt_location_function(probe->capture, bt_stack_at(probe->capture, stack)->location);
    probe->result->place = bt_place_of_function(function);
    bt_probe_add_named(probe, label, bt_function_name(probe->capture, function));
}

static void probe_samples(struct bt_probe *probe)
{
    const struct bt_bundle *bundle = bt_probe_nearest(probe, &probe->picture->samples);
    if (!bundle)
        return;
    probe->result->title = bundle->count > 1
                               ? g_strdup_printf("%s samples", bt_show_count(bundle->count).text)
                               : g_strdup("Sample");
    bt_probe_add_span(probe, bundle->start, bundle->end);
    add_leaf(probe, bundle->count > 1 ? "One is in " : "In ", bundle->chief.stack);
}

static void probe_states(struct bt_probe *probe)
{
    const struct bt_bundle *bundle = bt_probe_nearest(probe, &probe->picture->events);
    if (!bundle)
        return;
    const struct bt_event *span = &bundle->chief;
    uint32_t state = span->state & BT_STATE_MASK;
    bt_probe_add_span(probe, bundle->start, bundle->end);
    if (bundle->count > 1) {
        probe->result->title = g_strdup_printf("%s states", bt_show_count(bundle->count).text);
        for (state = BT_STATE_RUNNING; state <= BT_STATE_BLOCKED; state++)
            BT_PROBE_LINE(probe, "%s: %s", state_meaning(state).name,
                          bt_show_duration((double)bt_bundle_time_in(bundle, state)).text);
        return;
    }
    bool is_estimated = bt_track_at(probe->capture, probe->lane->track)->flags & BT_TRACK_ESTIMATED;
    if (state == BT_STATE_RUNNING && !is_estimated && span->value >= 0)
        probe->result->title = g_strdup_printf("Running on CPU %.0f", span->value);
    else
        probe->result->title = g_strdup_printf("%s%s", state_meaning(state).name,
                                               is_estimated ? " (estimated by polling)" : "");
    add_leaf(probe, "In ", span->stack);
    add_thread(probe, state == BT_STATE_BLOCKED ? "Woken by " : "The CPU went to ", span->peer);
}

static void probe_thread(struct bt_probe *probe)
{
    if (probe->y >= probe->timeline->rows.line || !probe->lane->track)
        probe_samples(probe);
    if (!probe->result->title)
        probe_states(probe);
}

const struct bt_lane_type bt_thread_lane = {
    .lines = 1,
    .more_pixels = 4,
    .legend = {BT_COLOUR_RUNNING, BT_COLOUR_PREEMPTED, BT_COLOUR_BLOCKED},
    .draw = draw_thread,
    .probe = probe_thread,
};
