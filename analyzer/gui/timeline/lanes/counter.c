/* The graph of a counter. */
#include "analyzer/gui/timeline/lanes/lane.h"
#include "common/base/text.h"

#include <math.h>

static struct bt_shown show_reading(const struct bt_lanes *lanes, const struct bt_lane *lane,
                                    double value)
{
    const char *unit = bt_string_at(lanes->capture, bt_track_at(lanes->capture, lane->track)->unit);
    bool fits = value >= 0 && value < 1e18;
    struct bt_shown number, shown;
    if (fits && !strcmp(unit, "ns"))
        return bt_show_duration(value);
    if (fits && bt_text_starts_with(unit, "bytes")) {
        number = bt_show_size((uint64_t)value);
        unit += strlen("bytes");
    } else if (fits && (value >= 100 || value == floor(value))) {
        number = bt_show_count((uint64_t)round(value));
    } else {
        g_ascii_formatd(number.text, sizeof number.text, "%.4g", value);
    }
    bool is_joined = !*unit || *unit == '/' || *unit == '%';
    g_snprintf(shown.text, sizeof shown.text, "%s%s%s", number.text, is_joined ? "" : " ", unit);
    return shown;
}

static double counter_y(const struct bt_stroke *stroke, double value)
{
    /* Halved, since the difference of two finite values may not be finite. */
    double low = stroke->lane->minimum / 2, span = stroke->lane->maximum / 2 - low;
    double share = span > 0 ? (value / 2 - low) / span : 0;
    return round(stroke->row->height - 2 - fmin(fmax(share, 0), 1) * (stroke->row->height - 6));
}

static void draw_counter(struct bt_stroke *stroke)
{
    const bt_bundles *readings = &stroke->picture->events;
    GdkRGBA line = bt_colour(BT_COLOUR_COUNTER);
    GdkRGBA area = bt_colour_between(line, bt_colour(BT_COLOUR_BACKGROUND), 0.75F);
    double zero = counter_y(stroke, 0);
    for (size_t i = 0; i < readings->count; i++) {
        const struct bt_bundle *bundle = &readings->items[i];
        int64_t until =
            i + 1 < readings->count ? bundle[1].start : stroke->timeline->picture.range.to;
        struct bt_pixels extent = bt_timeline_pixels(stroke->timeline, bundle->start, until);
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

static void probe_counter(struct bt_probe *probe)
{
    const struct bt_lanes *lanes = probe->timeline->lanes;
    const struct bt_bundle *in_force = NULL;
    bt_array_for_each(bundle, &probe->picture->events) {
        if (bt_viewport_x(&probe->timeline->viewport, bundle->start) <= probe->x + 1)
            in_force = bundle;
    }
    if (!in_force)
        return;
    probe->result->title = g_strdup_printf("%s: %s", probe->lane->title,
                                           show_reading(lanes, probe->lane, in_force->last).text);
    BT_PROBE_LINE(probe, "Read at %s", bt_probe_time(probe, in_force->start).text);
    if (in_force->count > 1)
        BT_PROBE_LINE(probe, "%s readings here, from %s to %s", bt_show_count(in_force->count).text,
                      show_reading(lanes, probe->lane, in_force->minimum).text,
                      show_reading(lanes, probe->lane, in_force->maximum).text);
}

static char *note(const struct bt_lanes *lanes, const struct bt_lane *lane)
{
    return g_strconcat("peak ", show_reading(lanes, lane, lane->maximum).text, NULL);
}

const struct bt_lane_type bt_counter_lane = {
    .lines = 2,
    .draw = draw_counter,
    .probe = probe_counter,
    .note = note,
};
