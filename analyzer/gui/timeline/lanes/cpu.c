/* Which thread had one CPU. */
#include "analyzer/gui/timeline/lanes/lane.h"

static void draw_cpu(struct bt_stroke *stroke)
{
    const BtScope *scope = stroke->timeline->scope;
    bt_array_for_each(bundle, &stroke->picture->events) {
        struct bt_pixels extent = bt_stroke_pixels(stroke, bundle);
        uint32_t thread = bundle->chief.peer;
        bool is_foreign = bt_thread_at(stroke->capture, thread)->flags & BT_THREAD_FOREIGN;
        GdkRGBA colour = bt_colour(is_foreign ? BT_COLOUR_PREEMPTED : BT_COLOUR_RUNNING);
        if (!is_foreign && !bt_selection_has_thread(&scope->selection, stroke->capture, thread))
            colour.alpha = 0.35F;
        bt_stroke_bar(stroke, colour, extent, 2, stroke->line - 1);
        if (bundle->count > 1 || extent.width < 2 * stroke->line)
            continue;
        BT_AUTO_FREE char *title = bt_thread_title(stroke->capture, thread);
        bt_pen_text(stroke->pen, BT_COLOUR_ON_STRONG, title, extent.x + BT_TEXT_INSET, 2,
                    extent.width - 2 * BT_TEXT_INSET, stroke->line - 1);
    }
}

static void probe_cpu(struct bt_probe *probe)
{
    const struct bt_bundle *bundle = bt_probe_nearest(probe, &probe->picture->events);
    if (!bundle)
        return;
    BT_AUTO_FREE char *title = bt_thread_title(probe->capture, bundle->chief.peer);
    probe->result->title = g_strdup(title);
    bt_probe_add_span(probe, bundle->chief.time, bt_event_end(&bundle->chief));
    if (bundle->count > 1)
        BT_PROBE_LINE(probe, "The longest of %s turns here", bt_show_count(bundle->count).text);
}

const struct bt_lane_type bt_cpu_lane = {
    .draw = draw_cpu,
    .probe = probe_cpu,
};
