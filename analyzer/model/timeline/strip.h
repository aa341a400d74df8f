/* The whole capture as one small graph: its frame times, or without frames how busy its busiest
 * threads were. */
#pragma once

#include "analyzer/model/timeline/picture.h"

#define BT_STRIP_COLUMNS 2048

struct bt_strip {
    bool has_frames;
    float heights[BT_STRIP_COLUMNS]; /* from 0 to 1; each stands for an equal part of the capture */
    bt_bundles notices;              /* as in a picture */
};

void bt_strip_init(struct bt_strip *strip, struct bt_painter *painter,
                   const struct bt_lanes *lanes);
void bt_strip_deinit(struct bt_strip *strip);

/* From 0 to 1 for the worst: linear up to twice a typical frame and logarithmic from there, so that
 * one long load does not flatten all others. */
double bt_frame_height(const struct bt_lane *frames, double duration);
