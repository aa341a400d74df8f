/* Everything that one screenful of the timeline shows. It holds times, not pixels, so an old
 * picture can be drawn at a new scale until the next one is ready. */
#pragma once

#include "analyzer/model/timeline/flame_chart.h"
#include "analyzer/model/timeline/lanes.h"

struct bt_lane_picture {
    /* What is asked for. */
    size_t lane;
    uint32_t levels;
    uint32_t trunk;   /* of stacks (stacks.h) */
    bool finds_trunk; /* `trunk` is to be set to that of the picture's range */
    /* What the lane's `track` and `samples` hold. A counter's begin with the reading in force. */
    bt_bundles events;
    bt_bundles samples;  /* for rivals, what `busiest` holds */
    bt_load_cells cells; /* groups of threads */
    bt_boxes boxes;      /* zones and stacks */
    uint32_t depth;      /* the levels that it would take to show all of these stacks */
};

struct bt_picture {
    struct bt_range range;
    int64_t grain;                       /* ns in a pixel */
    const struct bt_shown_stack *stacks; /* NULL for the lanes' own; only read while painting */
    BT_ARRAY(struct bt_lane_picture) lanes;
    bt_bundles notices; /* of `derived`, one kind after the other */
};

void bt_picture_deinit(struct bt_picture *picture);

/* Keeps what makes the next picture cheap. For one thread at a time. */
struct bt_painter;

struct bt_painter *bt_painter_create(const struct bt_lanes *lanes) BT_RETURNS_NONNULL;
/* NULL is ignored. */
void bt_painter_destroy(struct bt_painter *painter);

/* Fills a picture whose range, grain and list of lanes are set. */
void bt_paint(struct bt_painter *painter, struct bt_picture *picture);
