/* Where each of the lanes that are shown lies, and which of its levels have room. */
#pragma once

#include "analyzer/model/timeline/lanes.h"

#define BT_NO_ROW SIZE_MAX

/* The levels of zones or stacks that a lane shows until it is unfolded. */
struct bt_levels {
    uint32_t first;
    uint32_t count;      /* 0 for the usual few */
    uint32_t depth;      /* how many there are; 0 for the lane's own figure */
    uint32_t more_lines; /* above the first */
};

struct bt_lane_row {
    size_t lane;
    int top; /* from that of the first row */
    int height;
    uint32_t first_level;
    uint32_t levels; /* of zones or stacks that have room */
    uint32_t depth;
    uint32_t more_lines;
};

struct bt_rows {
    const struct bt_lanes *lanes;
    int line; /* the height of a line of text, and of a level */
    bool *unfolded;
    struct bt_levels *levels; /* by lane; call bt_rows_lay_out after a change */
    BT_ARRAY(struct bt_lane_row) shown;
    int height;
    int room; /* the height of the screen */
    /* The first rows do not scroll. */
    size_t pinned_count;
    int pinned_height;
};

/* The busiest threads start unfolded. */
void bt_rows_init(struct bt_rows *rows, const struct bt_lanes *lanes, int line);
void bt_rows_deinit(struct bt_rows *rows);

void bt_rows_lay_out(struct bt_rows *rows);
void bt_rows_set_room(struct bt_rows *rows, int room);

/* An unfolded thread shows its other lanes; unfolded zones or stacks show every level. */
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
/* The thread's first lane of that kind; SIZE_MAX when it has none. */
size_t bt_rows_lane_of(const struct bt_rows *rows, uint32_t thread, enum bt_lane_kind kind);

/* Whether the lane is one of those under a thread. */
bool bt_lane_is_nested(const struct bt_lanes *lanes, size_t lane);
