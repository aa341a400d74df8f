#include "analyzer/gui/timeline/lanes/lane.h"

#include "common/base/text.h"

#include <math.h>

const struct bt_lane_type *bt_lane_type_of(const struct bt_lane *lane)
{
    static const struct bt_lane_type *const types[BT_LANE_KIND_END] = {
        [BT_LANE_FRAMES] = &bt_frames_lane,   [BT_LANE_THREAD] = &bt_thread_lane,
        [BT_LANE_MARKS] = &bt_marks_lane,     [BT_LANE_ZONES] = &bt_zones_lane,
        [BT_LANE_STACKS] = &bt_stacks_lane,   [BT_LANE_CPU] = &bt_cpu_lane,
        [BT_LANE_COUNTER] = &bt_counter_lane, [BT_LANE_GROUP] = &bt_group_lane,
        [BT_LANE_RIVALS] = &bt_rivals_lane,
    };
    return types[lane->kind];
}

struct bt_meaning bt_notice_meaning(uint32_t mark)
{
    static const struct bt_meaning meanings[BT_MARK_EVICTED + 1] = {
        [BT_MARK_TRIGGER] = {"Trigger", BT_COLOUR_TRIGGER},
        [BT_MARK_LOST_SAMPLES] = {"Lost samples", BT_COLOUR_LOST},
        [BT_MARK_LOST_ZONES] = {"Lost zones", BT_COLOUR_LOST},
        [BT_MARK_THROTTLED] = {"Sampling throttled", BT_COLOUR_LOST},
        [BT_MARK_SUSPEND] = {"Suspend", BT_COLOUR_SUSPEND},
        [BT_MARK_EVICTED] = {"Dropped for lack of memory", BT_COLOUR_LOST},
    };
    return meanings[mark];
}

struct bt_pixels bt_stroke_pixels(const struct bt_stroke *stroke, const struct bt_bundle *bundle)
{
    return bt_timeline_pixels(stroke->timeline, bundle->start, bundle->end);
}

void bt_stroke_bar(struct bt_stroke *stroke, GdkRGBA colour, struct bt_pixels extent, double y,
                   double height)
{
    bt_pen_fill(stroke->pen, colour, extent.x, y, extent.width - (extent.width > 2), height);
}

void bt_stroke_label(struct bt_stroke *stroke, enum bt_colour colour, const char *text,
                     struct bt_pixels extent, double y, double height)
{
    double room = extent.width - 2 * BT_TEXT_INSET;
    if (room > 2 * stroke->line && bt_pen_text_width(stroke->pen, text) < room)
        bt_pen_text(stroke->pen, colour, text, extent.x + BT_TEXT_INSET, y, room, height);
}

double bt_probe_distance(const struct bt_probe *probe, int64_t start, int64_t end)
{
    const struct bt_viewport *viewport = &probe->timeline->viewport;
    return fmax(fmax(bt_viewport_x(viewport, start) - probe->x, 0),
                probe->x - bt_viewport_x(viewport, end));
}

/* Of two that are both within a pixel, the one with the longer event: the spike being aimed at. */
const struct bt_bundle *bt_probe_nearest(const struct bt_probe *probe, const bt_bundles *bundles)
{
    const struct bt_bundle *best = NULL;
    double least = BT_PROBE_REACH;
    bt_array_for_each(bundle, bundles) {
        double away = bt_probe_distance(probe, bundle->start, bundle->end);
        if (away < least ||
            (best && away == least && bundle->chief.duration > best->chief.duration)) {
            best = bundle;
            least = away;
        }
    }
    return best;
}

struct bt_shown bt_probe_time(const struct bt_probe *probe, int64_t time)
{
    return bt_show_instant(time - probe->timeline->viewport.whole.from);
}

void bt_probe_add_span(struct bt_probe *probe, int64_t start, int64_t end)
{
    probe->result->range = (struct bt_range){start, end};
    if (start == end) {
        BT_PROBE_LINE(probe, "At %s", bt_probe_time(probe, start).text);
        return;
    }
    BT_PROBE_LINE(probe, "%s (%s ns)", bt_show_duration((double)(end - start)).text,
                  bt_show_count((uint64_t)(end - start)).text);
    BT_PROBE_LINE(probe, "From %s to %s", bt_probe_time(probe, start).text,
                  bt_probe_time(probe, end).text);
}

void bt_probe_add_cut_ends(struct bt_probe *probe, uint32_t flags)
{
    if (flags & (BT_SPAN_BEGAN_EARLIER | BT_SPAN_UNFINISHED))
        BT_PROBE_LINE(probe, "It was longer: its %s was not recorded",
                      flags & BT_SPAN_UNFINISHED ? "end" : "beginning");
}

/* The card breaks its text into lines, so a name must not bring line breaks of its own. */
void bt_probe_add_named(struct bt_probe *probe, const char *label, const char *name)
{
    BT_AUTO_FREE char *printable = bt_text_printable(name);
    if (*name)
        BT_PROBE_LINE(probe, "%s%s", label, printable);
}
