/* A capture's flows, as arrows. Events that share a flow lead to each other in order of time,
 * whatever their kinds. A mark stands for the innermost zone of its thread at that time. */
#pragma once

#include "common/capture/capture.h"

#define BT_MOST_FLOW_EVENTS 8000000

struct bt_arrow_end {
    int64_t time;
    int64_t start;  /* of the zone or span that it lies in; without one, `time` */
    uint32_t track; /* of that, or of the mark */
    uint32_t stack; /* of that, or 0 */
    uint32_t text;  /* string: the mark's, or 0 */
};

struct bt_arrow {
    struct bt_arrow_end from;
    struct bt_arrow_end to;
    int64_t reach; /* the latest time of this arrow or any before it */
};

struct bt_flows {
    BT_ARRAY(struct bt_arrow) arrows; /* in order of `from.time` */
    bool is_cut;                      /* events past the limit were left out */
};

/* Of long tracks of zones, it reads only the blocks around the marks. */
void bt_flows_init(struct bt_flows *flows, const struct bt_capture *capture);
void bt_flows_deinit(struct bt_flows *flows);

/* The arrows that touch a range, its end included, in turn. Start with NULL; NULL after the last.
 */
const struct bt_arrow *bt_flows_next(const struct bt_flows *flows, struct bt_range range,
                                     const struct bt_arrow *previous);

static inline uint32_t bt_arrow_end_thread(const struct bt_capture *capture,
                                           const struct bt_arrow_end *end)
{
    return bt_track_at(capture, end->track)->thread;
}

/* The name of its zone or span; NULL when it lies in none. */
const char *bt_arrow_end_zone(const struct bt_capture *capture, const struct bt_arrow_end *end);
