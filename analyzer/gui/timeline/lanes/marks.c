/* The program's own marks. */
#include "analyzer/gui/timeline/lanes/lane.h"

#include <math.h>

static void draw_marks(struct bt_stroke *stroke)
{
    const bt_bundles *marks = &stroke->picture->events;
    double middle = floor(stroke->row->height / 2.0);
    for (size_t i = 0; i < marks->count; i++) {
        const struct bt_event *mark = &marks->items[i].chief;
        struct bt_pixels extent = bt_stroke_pixels(stroke, &marks->items[i]);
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

static void probe_marks(struct bt_probe *probe)
{
    const struct bt_bundle *bundle = bt_probe_nearest(probe, &probe->picture->events);
    if (!bundle || bundle->chief.mark != BT_MARK_TEXT)
        return;
    probe->result->title = g_strdup(bt_string_at(probe->capture, bundle->chief.text));
    bt_probe_add_span(probe, bundle->chief.time, bt_event_end(&bundle->chief));
    bt_probe_add_values(probe, bundle->chief.arguments);
    if (bundle->count > 1)
        BT_PROBE_LINE(probe, "One of %s marks here", bt_show_count(bundle->count).text);
}

const struct bt_lane_type bt_marks_lane = {
    .draw = draw_marks,
    .probe = probe_marks,
};
