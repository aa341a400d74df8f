/* Which of a timeline's lanes are shown, and in what order: what the user has folded, pinned,
 * hidden, moved or filtered, and the threads that a hitch has raised.
 *
 * A thread's marks, zones and stacks go wherever it goes: but for folding, whatever is done to one
 * of them is done to the thread. Every change costs a pass over the lanes.
 */
#pragma once

#include "analyzer/model/timeline/lanes.h"

#define BT_NO_ROW SIZE_MAX

struct bt_lane_state {
    size_t home;           /* the thread or group that it is in now, or BT_NO_LANE */
    bt_lane_list contents; /* those whose home it is, in order */
    size_t row;            /* in `shown`, or BT_NO_ROW */
    bool is_unfolded;
    bool is_pinned;
    bool is_hidden;
    bool is_raised;
    bool was_unfolded; /* what it goes back to after being raised */
    bool is_filtered_out;
    bool is_unfolded_by_filter;
};

/* Read the fields freely. */
struct bt_arrangement {
    const struct bt_lanes *lanes;
    struct bt_lane_state *states; /* by lane */
    /* Pinned and raised lanes keep their places at home, to which they go back. */
    bt_lane_list outermost;
    bt_lane_list pinned;
    bt_lane_list raised;
    bt_lane_list hidden;
    bt_lane_list shown;
    char *filter;
    size_t pinned_rows; /* the first of `shown` */
};

/* The frame times start pinned, and the busiest threads outside groups unfolded. */
void bt_arrangement_init(struct bt_arrangement *arrangement, const struct bt_lanes *lanes);
void bt_arrangement_deinit(struct bt_arrangement *arrangement);

/* What the lane is shown under; BT_NO_LANE when it stands on its own. */
size_t bt_arrangement_above(const struct bt_arrangement *arrangement, size_t lane);
/* The lane's row, or the one that it is folded into; BT_NO_ROW when it is hidden or filtered out.
 */
size_t bt_arrangement_row_of(const struct bt_arrangement *arrangement, size_t lane);

bool bt_arrangement_is_unfolded(const struct bt_arrangement *arrangement, size_t lane);
void bt_arrangement_unfold(struct bt_arrangement *arrangement, size_t lane, bool is_unfolded);
/* Every thread and group. */
void bt_arrangement_unfold_all(struct bt_arrangement *arrangement, bool is_unfolded);
void bt_arrangement_pin(struct bt_arrangement *arrangement, size_t lane, bool is_pinned);
void bt_arrangement_hide(struct bt_arrangement *arrangement, size_t lane, bool is_hidden);
void bt_arrangement_show_hidden(struct bt_arrangement *arrangement);
/* Undoes whatever keeps the lane from being shown. */
void bt_arrangement_reveal(struct bt_arrangement *arrangement, size_t lane);

/* Where `lane` can be put to be near `target`: beside that, or beside its thread or group. A lane
 * can leave its group and go back, but join no other. BT_NO_LANE when that would be no move. */
size_t bt_arrangement_neighbour(const struct bt_arrangement *arrangement, size_t lane,
                                size_t target);
/* Puts it before or after that neighbour, and so pins or unpins it. If either is raised, the
 * raised threads stay where they are from then on. */
void bt_arrangement_move(struct bt_arrangement *arrangement, size_t lane, size_t target,
                         bool is_after);
/* Moves it past the next that is shown, up (-1) or down (1), or out of its group. */
void bt_arrangement_step(struct bt_arrangement *arrangement, size_t lane, int direction);

/* Leaves those whose title has `text` in it, in any ASCII case, and the pinned ones. Returns the
 * first match that is shown, or BT_NO_LANE. */
size_t bt_arrangement_filter(struct bt_arrangement *arrangement, const char *text);

/* Brings threads together ahead of the others, and puts back those raised before. The first is
 * unfolded, and the rest stand folded above it, so that its stacks do not come between them. */
void bt_arrangement_raise(struct bt_arrangement *arrangement, const uint32_t *threads,
                          size_t count);
