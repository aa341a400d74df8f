/* How many threads of a group were busy. */
#include "analyzer/gui/timeline/lanes/lane.h"

#include <math.h>

/* Thousands of threads may be ready at once, and must not dwarf those that run. */
#define MOST_READY_PER_BUSY 2

static void draw_group(struct bt_stroke *stroke)
{
    const struct bt_load *load = stroke->lane->load;
    double top = fmin(load->most_busy_or_preempted, MOST_READY_PER_BUSY * (double)load->most_busy);
    double height = stroke->row->height - 5, bottom = height + 2, unit = height / fmax(top, 1);
    GdkRGBA busy_colour =
        bt_colour(load->source == BT_LOAD_FROM_ZONES ? BT_COLOUR_ZONE : BT_COLOUR_RUNNING);
    bt_pen_fill(stroke->pen, bt_colour(BT_COLOUR_BLOCKED), 0, bottom - 1,
                stroke->timeline->viewport.width, 1);
    bt_array_for_each(cell, &stroke->picture->cells) {
        struct bt_pixels extent =
            bt_timeline_pixels(stroke->timeline, cell->range.from, cell->range.to);
        double busy = fmin(ceil(cell->busy * unit), height);
        double preempted = fmin(ceil(cell->preempted * unit), height - busy);
        bt_pen_fill(stroke->pen, busy_colour, extent.x, bottom - busy, extent.width, busy);
        bt_pen_fill(stroke->pen, bt_colour(BT_COLOUR_PREEMPTED), extent.x,
                    bottom - busy - preempted, extent.width, preempted);
    }
}

static void probe_group(struct bt_probe *probe)
{
    static const char *const labels[BT_LOAD_SOURCE_END] = {
        [BT_LOAD_FROM_STATES] = "Running",
        [BT_LOAD_FROM_ZONES] = "In a zone",
        [BT_LOAD_FROM_SAMPLES] = "Running, as estimated from samples",
    };
    const struct bt_load *load = probe->lane->load;
    const bt_load_cells *cells = &probe->picture->cells;
    int64_t time = bt_viewport_time(&probe->timeline->viewport, probe->x);
    size_t index = bt_array_bisect(cell, cells, cell->range.to <= time);
    if (index == cells->count || cells->items[index].range.from > time)
        return;
    const struct bt_load_cell *cell = &cells->items[index];
    probe->result->title = g_strdup(probe->lane->title);
    if (probe->timeline->lanes->sweep)
        BT_PROBE_LINE(probe, "%s: %.2f threads on average here", labels[load->source], cell->busy);
    else
        BT_PROBE_LINE(probe, "%s: %.2f threads on average here, and %d at the capture's peak",
                      labels[load->source], cell->busy, load->most_busy);
    if (load->source != BT_LOAD_FROM_STATES)
        return;
    BT_PROBE_LINE(probe, "Preempted: %.2f", cell->preempted);
    if (probe->timeline->lanes->has_polled_states)
        BT_PROBE_LINE(probe, "%s", "Estimated by polling");
}

const struct bt_lane_type bt_group_lane = {
    .lines = 1,
    .more_pixels = 4,
    .draw = draw_group,
    .probe = probe_group,
};
