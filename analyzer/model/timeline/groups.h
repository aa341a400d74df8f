/* Gathers threads into groups, each of which is one lane until it is unfolded. */
#pragma once

#include "analyzer/model/timeline/lanes.h"

/* A thread is idle when it has no zones or marks, and ran for less than this part of the capture.
 */
#define BT_IDLE_PART 1000

/* Finds the idle threads. Appends a lane for each pool, and one for the other idle threads. A pool
 * is two or more threads of one program whose names differ at most in their last number. The main
 * thread and those that present frames stay on their own. */
void bt_group_threads(struct bt_lanes *lanes);

/* Gives the groups their loads. That takes about as long as the CPUs' lanes do, so `meanwhile` runs
 * beside it, and may append lanes. In a vast capture, one sweep (sweep.h) does for both. */
void bt_measure_groups(struct bt_lanes *lanes, void (*meanwhile)(struct bt_lanes *lanes));
