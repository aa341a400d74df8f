/* Which of a timeline's lanes are unfolded, and where each of those lies. */
#pragma once

#include "analyzer/model/timeline/lanes.h"

struct bt_lane_row {
    size_t lane;
    int top; /* from that of the first row */
    int height;
    uint32_t levels; /* of zones or stacks that have room */
};

struct bt_rows {
    const struct bt_lanes *lanes;
    int line; /* the height of a line of text, and of a level */
    /* By lane. An unfolded thread shows its other lanes; unfolded zones or stacks show every level,
     * not only the first few. */
    bool *unfolded;
    BT_ARRAY(struct bt_lane_row) shown;
    int height;
    int pinned_height; /* of the frame-time graph, which does not scroll; else 0 */
};

/* The busiest threads start unfolded. */
void bt_rows_init(struct bt_rows *rows, const struct bt_lanes *lanes, int line);
void bt_rows_deinit(struct bt_rows *rows);

bool bt_rows_can_fold(const struct bt_rows *rows, size_t lane);
void bt_rows_set_unfolded(struct bt_rows *rows, size_t lane, bool unfolded);
/* Unfolds what hides that level of the lane. */
void bt_rows_reveal(struct bt_rows *rows, size_t lane, uint32_t level);

/* The index of the row that holds `y`, or of the first below it; the count when there is none. */
size_t bt_rows_index_at(const struct bt_rows *rows, double y);
/* The index of the lane's row, or of its thread's while that is folded. There must be a row. */
size_t bt_rows_index_of(const struct bt_rows *rows, size_t lane);

/* Whether the lane is one of those under a thread. */
bool bt_lane_is_nested(const struct bt_lanes *lanes, size_t lane);
