#include "analyzer/model/timeline/strip.h"

#include <math.h>

/* The share of a frame-time graph that is linear. */
#define LINEAR_SHARE 0.6
/* Lanes come in order of activity, so the rest would add little. */
#define MOST_LANES 16

double bt_frame_height(const struct bt_lane *frames, double duration)
{
    double knee = 2 * fmax((double)frames->typical, 1), top = fmax(frames->maximum, 2 * knee);
    if (duration <= knee)
        return LINEAR_SHARE * duration / knee;
    return LINEAR_SHARE + (1 - LINEAR_SHARE) * log(duration / knee) / log(top / knee);
}

static size_t column_of(struct bt_range whole, int64_t time)
{
    double share = ((double)time - (double)whole.from) / (double)(whole.to - whole.from);
    return (size_t)fmin(fmax(share * BT_STRIP_COLUMNS, 0), BT_STRIP_COLUMNS - 1);
}

static void add_frames(struct bt_strip *strip, struct bt_range whole, const struct bt_lane *lane,
                       const struct bt_bundle *frames)
{
    float height = (float)bt_frame_height(lane, (double)frames->chief.duration);
    for (size_t i = column_of(whole, frames->start); i <= column_of(whole, frames->end); i++)
        strip->heights[i] = fmaxf(strip->heights[i], height);
}

/* Spreads `amount` over the span, some of which may lie outside the capture. */
static void add_load(struct bt_strip *strip, struct bt_range whole, struct bt_range span,
                     double amount)
{
    size_t first = column_of(whole, span.from), end = BT_MAX(column_of(whole, span.to), first + 1);
    double columns =
        ((double)span.to - (double)span.from) / (double)(whole.to - whole.from) * BT_STRIP_COLUMNS;
    for (size_t i = first; i < end; i++)
        strip->heights[i] += (float)(amount / fmax(floor(columns), (double)(end - first)));
}

static void list_lanes(const struct bt_lanes *lanes, enum bt_lane_kind kind, size_t most,
                       struct bt_picture *picture)
{
    for (size_t i = 0; i < lanes->lanes.count && picture->lanes.count < most; i++) {
        if (lanes->lanes.items[i].kind == kind)
            bt_array_push(&picture->lanes, (struct bt_lane_picture){.lane = i, .levels = 1});
    }
}

void bt_strip_init(struct bt_strip *strip, struct bt_painter *painter, const struct bt_lanes *lanes)
{
    struct bt_range whole = lanes->whole;
    struct bt_picture picture = {.range = {whole.from, whole.to + 1},
                                 .grain = (whole.to - whole.from) / BT_STRIP_COLUMNS + 1};
    list_lanes(lanes, BT_LANE_FRAMES, 1, &picture);
    *strip = (struct bt_strip){.has_frames = picture.lanes.count};
    if (!strip->has_frames)
        list_lanes(lanes, lanes->sampling_interval ? BT_LANE_THREAD : BT_LANE_ZONES, MOST_LANES,
                   &picture);
    bt_paint(painter, &picture);
    bt_array_for_each(lane, &picture.lanes) {
        for (size_t i = 0; strip->has_frames && i < lane->events.count; i++)
            add_frames(strip, whole, &lanes->lanes.items[lane->lane], &lane->events.items[i]);
        int64_t reach = lanes->sampling_interval / 2;
        bt_array_for_each(bundle, &lane->samples)
            add_load(strip, whole, (struct bt_range){bundle->start - reach, bundle->end + reach},
                     bundle->count);
        bt_array_for_each(box, &lane->boxes)
            add_load(strip, whole, (struct bt_range){box->start, box->end},
                     (double)box->end - (double)box->start);
    }
    float highest = 0;
    for (size_t i = 0; i < BT_STRIP_COLUMNS; i++)
        highest = fmaxf(highest, strip->heights[i]);
    for (size_t i = 0; !strip->has_frames && highest > 0 && i < BT_STRIP_COLUMNS; i++)
        strip->heights[i] /= highest;
    strip->notices = picture.notices;
    picture.notices = (bt_bundles){0};
    bt_picture_deinit(&picture);
}

void bt_strip_deinit(struct bt_strip *strip)
{
    bt_array_deinit(&strip->notices);
}
