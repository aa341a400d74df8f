/* The CPUs' lanes and the groups' loads of a vast capture, whose states are too many to keep in
 * another order (derived.h, load.h).
 *
 * One pass over the threads' tracks adds them up in cells of equal length. The whole capture is
 * swept once. A picture that is finer than those cells has its own range swept again.
 */
#pragma once

#include "analyzer/model/timeline/picture.h"

/* Takes over `tracks`, which has one of that source for each thread of the group. */
struct bt_swept_group {
    size_t lane;
    enum bt_load_source source;
    bt_ids tracks;
};

/* Sets `lanes->sweep`, gives each group a load without steps, and adds the CPUs' lanes. */
void bt_sweep_lanes(struct bt_lanes *lanes, const struct bt_swept_group *groups, size_t count);
/* NULL is ignored. */
void bt_sweep_destroy(struct bt_sweep *sweep);

/* Fills the picture's lanes of CPUs and groups. */
void bt_sweep_paint(const struct bt_lanes *lanes, struct bt_picture *picture);
