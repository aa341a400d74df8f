/* The load of the processes that competed for a CPU: all of them together, and in front of that the
 * busiest, with its name. */
#include "analyzer/gui/timeline/lanes/lane.h"
#include "common/capture/scan.h"

#include <math.h>

#define MOST_NAMED 8

static GdkRGBA process_colour(const struct bt_capture *capture, uint32_t thread)
{
    const char *name = bt_string_at(capture, bt_thread_at(capture, thread)->process);
    GdkRGBA colour = {.alpha = 1};
    gtk_hsv_to_rgb((float)(bt_hash_combine(g_str_hash(name), 1) % 12) / 12, 0.7F, 0.85F,
                   &colour.red, &colour.green, &colour.blue);
    return bt_colour_between(colour, bt_colour(BT_COLOUR_BACKGROUND), 0.4F);
}

static void draw_load(struct bt_stroke *stroke, GdkRGBA colour, struct bt_pixels extent,
                      double load)
{
    double height = ceil(load / fmax(stroke->lane->maximum, 1) * (stroke->row->height - 5));
    bt_pen_fill(stroke->pen, colour, extent.x, stroke->row->height - 2 - height, extent.width,
                height);
}

/* Each at the start of a run of its process, and as far as the next process leaves room. */
static void draw_names(struct bt_stroke *stroke)
{
    const bt_bundles *busiest = &stroke->picture->samples;
    const struct bt_viewport *viewport = &stroke->timeline->viewport;
    for (size_t i = 0; i < busiest->count;) {
        uint32_t thread = busiest->items[i].chief.peer;
        while (i < busiest->count && busiest->items[i].chief.peer == thread &&
               busiest->items[i].end < viewport->start)
            i++;
        if (i == busiest->count || busiest->items[i].chief.peer != thread)
            continue;
        int64_t start = busiest->items[i].start;
        while (i < busiest->count && busiest->items[i].chief.peer == thread)
            i++;
        int64_t end = i < busiest->count ? busiest->items[i].start : viewport->whole.to;
        struct bt_pixels extent = bt_timeline_pixels(stroke->timeline, start, end);
        const char *name =
            bt_string_at(stroke->capture, bt_thread_at(stroke->capture, thread)->process);
        if (extent.width > stroke->line)
            bt_pen_text(stroke->pen, BT_COLOUR_TEXT, name, extent.x + 2,
                        stroke->row->height - 2 - stroke->line, extent.width - 4, stroke->line);
    }
}

static void draw_rivals(struct bt_stroke *stroke)
{
    const bt_bundles *sums = &stroke->picture->events;
    for (size_t i = 0; i < sums->count; i++) {
        const struct bt_bundle *sum = &sums->items[i];
        int64_t until = i + 1 < sums->count ? sum[1].start : stroke->timeline->picture.range.to;
        GdkRGBA colour = bt_colour(BT_COLOUR_BLOCKED);
        draw_load(stroke, colour, bt_stroke_pixels(stroke, sum), sum->maximum);
        draw_load(stroke, colour, bt_timeline_pixels(stroke->timeline, sum->start, until),
                  sum->last);
    }
    bt_array_for_each(bundle, &stroke->picture->samples)
        draw_load(stroke, process_colour(stroke->capture, bundle->chief.peer),
                  bt_stroke_pixels(stroke, bundle), bundle->chief.value);
    draw_names(stroke);
}

static int highest_first(const void *a, const void *b)
{
    return BT_COMPARE(((const struct bt_event *)b)->value, ((const struct bt_event *)a)->value);
}

static void probe_rivals(struct bt_probe *probe)
{
    const struct bt_bundle *bundle = bt_probe_nearest(probe, &probe->picture->samples);
    if (!bundle)
        return;
    bt_events readings = {0};
    bt_array_for_each(member, &probe->lane->members) {
        uint32_t track = probe->timeline->lanes->lanes.items[*member].track;
        struct bt_event reading;
        if (!bt_last_event_until(probe->capture, track, bundle->chief.time, &reading) ||
            reading.value <= 0)
            continue;
        reading.peer = bt_track_at(probe->capture, track)->thread;
        bt_array_push(&readings, reading);
    }
    bt_array_sort(&readings, highest_first);
    probe->result->title = g_strdup("CPU load of other processes");
    for (size_t i = 0; i < MIN(readings.count, MOST_NAMED); i++) {
        BT_AUTO_FREE char *title = bt_thread_title(probe->capture, readings.items[i].peer);
        BT_PROBE_LINE(probe, "%s: %.0f%%", title, readings.items[i].value);
    }
    if (readings.count > MOST_NAMED)
        BT_PROBE_LINE(probe, "And %zu more", readings.count - MOST_NAMED);
    bt_probe_add_span(probe, bundle->chief.time, bt_event_end(&bundle->chief));
    bt_array_deinit(&readings);
}

static char *note(G_GNUC_UNUSED const struct bt_lanes *lanes, const struct bt_lane *lane)
{
    return g_strdup_printf("peak %.0f%% together", lane->maximum);
}

const struct bt_lane_type bt_rivals_lane = {
    .lines = 2,
    .draw = draw_rivals,
    .probe = probe_rivals,
    .note = note,
};
