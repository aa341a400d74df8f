/* The two sides' frame times on one logarithmic axis, for a chart or a terminal. */
#pragma once

#include "analyzer/model/diff/frames.h"

#define BT_MOST_BINS 128

struct bt_histogram {
    double least; /* ns, at the left end */
    double most;
    size_t bins;
    uint64_t counts[2][BT_MOST_BINS];
    /* From 0 to 1: the root of the bin's share of its side, so that a few slow frames show beside
     * a thousand ordinary ones. */
    double heights[2][BT_MOST_BINS];
};

/* The frames must exist. `bins` is kept within 1 and BT_MOST_BINS. */
void bt_histogram_init(struct bt_histogram *histogram, const struct bt_frame_diff *frames,
                       size_t bins);

/* From 0 at the left end to 1 at the right, and back. */
double bt_histogram_place(const struct bt_histogram *histogram, double duration);
double bt_histogram_duration(const struct bt_histogram *histogram, double place);

/* The first round duration on the axis above `duration`, or 0. Begin with 0. */
double bt_histogram_next_tick(const struct bt_histogram *histogram, double duration);
/* `20 ms`. */
struct bt_shown bt_show_tick(double duration);
