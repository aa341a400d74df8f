/* Where each of the lanes that are shown lies, and how many of its levels have room. */
#pragma once

#include "analyzer/model/timeline/arrangement.h"

/* The levels of zones or stacks that a lane shows until it is unfolded. */
struct bt_levels {
    uint32_t count; /* 0 for the usual few */
    uint32_t depth; /* how many there are; 0 for the lane's own figure */
};

struct bt_lane_row {
    size_t lane;
    int top; /* from that of the first row */
    int height;
    int indent;      /* how many rows it is shown under */
    uint32_t levels; /* of zones or stacks that have room */
    uint32_t depth;
};

struct bt_rows {
    const struct bt_lanes *lanes;
    int line; /* the height of a line of text, and of a level */
    /* After changing either of these, call bt_rows_lay_out. */
    struct bt_arrangement arrangement;
    struct bt_levels *levels; /* by lane */
    BT_ARRAY(struct bt_lane_row) shown;
    int height;
    int room; /* the height of the screen */
    /* The first rows do not scroll: those that are pinned, as far as they leave room for others. */
    size_t pinned_count;
    int pinned_height;
};

void bt_rows_init(struct bt_rows *rows, const struct bt_lanes *lanes, int line);
void bt_rows_deinit(struct bt_rows *rows);

void bt_rows_lay_out(struct bt_rows *rows);
void bt_rows_set_room(struct bt_rows *rows, int room);

/* An unfolded thread or group shows the lanes in it; unfolded zones or stacks show every level. */
bool bt_rows_can_fold(const struct bt_rows *rows, size_t lane);
bool bt_rows_is_unfolded(const struct bt_rows *rows, size_t lane);
void bt_rows_set_unfolded(struct bt_rows *rows, size_t lane, bool unfolded);
void bt_rows_show_levels(struct bt_rows *rows, size_t lane, struct bt_levels levels);
/* Undoes whatever hides that level of the lane. */
void bt_rows_reveal(struct bt_rows *rows, size_t lane, uint32_t level);
/* Among the rows; that of the nearest level, when this one has no room. */
int bt_rows_level_top(const struct bt_rows *rows, const struct bt_lane_row *row, uint32_t level);

/* The index of the row that holds `y`, or of the first below it; the count when there is none. */
size_t bt_rows_index_at(const struct bt_rows *rows, double y);
/* The index of the lane's row, or of the one that it is folded into; BT_NO_ROW if it is hidden. */
size_t bt_rows_index_of(const struct bt_rows *rows, size_t lane);
/* The last of the rows that are shown under that one, or else the row itself. */
const struct bt_lane_row *bt_rows_last_under(const struct bt_rows *rows,
                                             const struct bt_lane_row *row);
/* The thread's first lane of that kind; BT_NO_LANE when it has none. */
size_t bt_rows_lane_of(const struct bt_rows *rows, uint32_t thread, enum bt_lane_kind kind);
