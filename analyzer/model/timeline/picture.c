#include "analyzer/model/timeline/picture.h"

/* Boxes of one pixel would have no room for the line between them. */
#define PIXELS_PER_STACK 3

struct bt_painter {
    const struct bt_lanes *lanes;
    struct bt_bundler *recorded;
    struct bt_bundler *derived;
};

struct bt_painter *bt_painter_create(const struct bt_lanes *lanes)
{
    struct bt_painter *painter = bt_new(struct bt_painter);
    painter->lanes = lanes;
    painter->recorded = bt_bundler_create(lanes->capture);
    painter->derived = bt_bundler_create(lanes->derived);
    bt_bundler_prepare(painter->recorded);
    bt_bundler_prepare(painter->derived);
    return painter;
}

void bt_painter_destroy(struct bt_painter *painter)
{
    if (!painter)
        return;
    bt_bundler_destroy(painter->recorded);
    bt_bundler_destroy(painter->derived);
    free(painter);
}

void bt_picture_deinit(struct bt_picture *picture)
{
    bt_array_for_each(lane, &picture->lanes) {
        bt_array_deinit(&lane->events);
        bt_array_deinit(&lane->samples);
        bt_array_deinit(&lane->boxes);
        bt_array_deinit(&lane->cells);
    }
    bt_array_deinit(&picture->lanes);
    bt_array_deinit(&picture->notices);
}

static void paint_zones(struct bt_painter *painter, const struct bt_picture *picture,
                        const struct bt_lane *lane, struct bt_lane_picture *result)
{
    const struct bt_capture *capture = painter->lanes->capture;
    bt_bundles bundles = {0};
    for (uint32_t level = 0; level < BT_MIN(result->levels, lane->levels); level++) {
        bundles.count = 0;
        bt_bundle_track(painter->recorded, lane->zone_tracks.items[level], picture->range,
                        picture->grain, &bundles);
        bt_array_for_each(bundle, &bundles) {
            uint32_t location = bt_stack_at(capture, bundle->chief.stack)->location;
            struct bt_box box = {
                .start = bundle->start,
                .end = bundle->end,
                .function = bt_location_at(capture, location)->function,
                .level = level,
                .count = bundle->count,
                .longest = bundle->chief.duration,
                .flags = bundle->chief.flags,
                .arguments = bundle->chief.arguments,
            };
            bt_array_push(&result->boxes, box);
        }
    }
    bt_array_deinit(&bundles);
}

static void paint_stacks(struct bt_painter *painter, const struct bt_picture *picture,
                         const struct bt_lane *lane, struct bt_lane_picture *result)
{
    /* A sample off the screen may stand for time on it. */
    int64_t margin = 2 * painter->lanes->sampling_interval;
    struct bt_range range = {picture->range.from - margin, picture->range.to + margin};
    int64_t grain = picture->grain * PIXELS_PER_STACK;
    bt_bundle_track(painter->recorded, lane->track, range, grain, &result->events);
    bt_bundle_track(painter->recorded, lane->samples, range, grain, &result->samples);
    struct bt_chart_options options = {
        .stacks = picture->stacks ? picture->stacks : painter->lanes->stacks,
        .levels = result->levels,
        .interval = painter->lanes->sampling_interval,
        .grain = grain,
    };
    if (result->finds_trunk)
        result->trunk =
            bt_find_trunk(options.stacks, &result->samples, options.interval, &result->events);
    options.trunk = result->trunk;
    result->depth = bt_flame_chart(&options, &result->samples, &result->events, &result->boxes);
}

static void paint_lane(struct bt_painter *painter, const struct bt_picture *picture,
                       struct bt_lane_picture *result)
{
    const struct bt_lane *lane = &painter->lanes->lanes.items[result->lane];
    struct bt_range range = picture->range;
    switch (lane->kind) {
    case BT_LANE_ZONES:
        paint_zones(painter, picture, lane, result);
        break;
    case BT_LANE_STACKS:
        paint_stacks(painter, picture, lane, result);
        break;
    case BT_LANE_CPU:
        bt_bundle_track(painter->derived, lane->track, range, picture->grain, &result->events);
        break;
    case BT_LANE_GROUP:
        bt_load_divide(lane->load, range, picture->grain, &result->cells);
        break;
    case BT_LANE_RIVALS:
        bt_bundle_track(painter->derived, lane->busiest, range, picture->grain, &result->samples);
        range.from = bt_bundler_previous_time(painter->derived, lane->track, range.from);
        bt_bundle_track(painter->derived, lane->track, range, picture->grain, &result->events);
        break;
    default:
        if (lane->kind == BT_LANE_COUNTER)
            range.from = bt_bundler_previous_time(painter->recorded, lane->track, range.from);
        bt_bundle_track(painter->recorded, lane->track, range, picture->grain, &result->events);
        bt_bundle_track(painter->recorded, lane->samples, range, picture->grain, &result->samples);
    }
}

void bt_paint(struct bt_painter *painter, struct bt_picture *picture)
{
    bt_array_for_each(lane, &picture->lanes)
        paint_lane(painter, picture, lane);
    for (size_t kind = 0; kind < BT_COUNT_OF(painter->lanes->notices); kind++)
        bt_bundle_track(painter->derived, painter->lanes->notices[kind], picture->range,
                        picture->grain, &picture->notices);
}
