#include "analyzer/model/timeline/picture.h"

#include "analyzer/model/timeline/parallel.h"
#include "analyzer/model/timeline/sweep.h"

/* Boxes of one pixel would have no room for the line between them. */
#define PIXELS_PER_STACK 3

/* A picture is painted in so many parts at once. A thread's lanes are always in the same one, which
 * has decoded their blocks before, and alone bundles their tracks. */
#define PARTS 8

struct part {
    const struct bt_lanes *lanes;
    struct bt_bundler *recorded;
    struct bt_bundler *derived;
};

struct bt_painter {
    struct part parts[PARTS];
    struct bt_picture *picture; /* the one in hand */
};

struct bt_painter *bt_painter_create(const struct bt_lanes *lanes)
{
    struct bt_painter *painter = bt_new(struct bt_painter);
    struct part *first = painter->parts;
    *first =
        (struct part){lanes, bt_bundler_create(lanes->capture), bt_bundler_create(lanes->derived)};
    bt_bundler_prepare(first->recorded);
    bt_bundler_prepare(first->derived);
    for (size_t i = 1; i < PARTS; i++)
        painter->parts[i] = (struct part){lanes, bt_bundler_share(first->recorded),
                                          bt_bundler_share(first->derived)};
    return painter;
}

void bt_painter_destroy(struct bt_painter *painter)
{
    for (size_t i = PARTS; painter && i-- > 0;) {
        bt_bundler_destroy(painter->parts[i].recorded);
        bt_bundler_destroy(painter->parts[i].derived);
    }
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

static void paint_zones(struct part *part, const struct bt_picture *picture,
                        const struct bt_lane *lane, struct bt_lane_picture *result)
{
    const struct bt_capture *capture = part->lanes->capture;
    bt_bundles bundles = {0};
    for (uint32_t level = 0; level < BT_MIN(result->levels, lane->levels); level++) {
        bundles.count = 0;
        bt_bundle_track(part->recorded, lane->zone_tracks.items[level], picture->range,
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

static void paint_stacks(struct part *part, const struct bt_picture *picture,
                         const struct bt_lane *lane, struct bt_lane_picture *result)
{
    /* A sample off the screen may stand for time on it. */
    int64_t margin = 2 * part->lanes->sampling_interval;
    struct bt_range range = {picture->range.from - margin, picture->range.to + margin};
    int64_t grain = picture->grain * PIXELS_PER_STACK;
    bt_bundle_track(part->recorded, lane->track, range, grain, &result->events);
    bt_bundle_track(part->recorded, lane->samples, range, grain, &result->samples);
    struct bt_chart_options options = {
        .stacks = picture->stacks ? picture->stacks : part->lanes->stacks,
        .levels = result->levels,
        .interval = part->lanes->sampling_interval,
        .grain = grain,
    };
    if (result->finds_trunk)
        result->trunk =
            bt_find_trunk(options.stacks, &result->samples, options.interval, &result->events);
    options.trunk = result->trunk;
    result->depth = bt_flame_chart(&options, &result->samples, &result->events, &result->boxes);
}

static void paint_lane(struct part *part, const struct bt_picture *picture,
                       struct bt_lane_picture *result)
{
    const struct bt_lane *lane = &part->lanes->lanes.items[result->lane];
    struct bt_range range = picture->range;
    switch (lane->kind) {
    case BT_LANE_ZONES:
        paint_zones(part, picture, lane, result);
        break;
    case BT_LANE_STACKS:
        paint_stacks(part, picture, lane, result);
        break;
    case BT_LANE_CPU:
        bt_bundle_track(part->derived, lane->track, range, picture->grain, &result->events);
        break;
    case BT_LANE_GROUP:
        bt_load_divide(lane->load, range, picture->grain, &result->cells);
        break;
    case BT_LANE_RIVALS:
        bt_bundle_track(part->derived, lane->busiest, range, picture->grain, &result->samples);
        range.from = bt_bundler_previous_time(part->derived, lane->track, range.from);
        bt_bundle_track(part->derived, lane->track, range, picture->grain, &result->events);
        break;
    default:
        if (lane->kind == BT_LANE_COUNTER)
            range.from = bt_bundler_previous_time(part->recorded, lane->track, range.from);
        bt_bundle_track(part->recorded, lane->track, range, picture->grain, &result->events);
        bt_bundle_track(part->recorded, lane->samples, range, picture->grain, &result->samples);
    }
}

static void paint_part(void *context, size_t index)
{
    struct bt_painter *painter = context;
    struct part *part = &painter->parts[index];
    bt_array_for_each(result, &painter->picture->lanes) {
        uint32_t thread = part->lanes->lanes.items[result->lane].thread;
        if ((thread ? thread : bt_lane_owner(part->lanes, result->lane)) % PARTS == index)
            paint_lane(part, painter->picture, result);
    }
}

void bt_paint(struct bt_painter *painter, struct bt_picture *picture)
{
    painter->picture = picture;
    bt_run_in_parallel(PARTS, paint_part, painter);
    const struct part *first = painter->parts;
    if (first->lanes->sweep)
        bt_sweep_paint(first->lanes, picture);
    for (size_t kind = 0; kind < BT_COUNT_OF(first->lanes->notices); kind++)
        bt_bundle_track(first->derived, first->lanes->notices[kind], picture->range, picture->grain,
                        &picture->notices);
}
