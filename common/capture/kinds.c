#include "common/capture/kinds.h"

#define SPAN_FLAGS .began_earlier = BT_SPAN_BEGAN_EARLIER, .unfinished = BT_SPAN_UNFINISHED

const struct bt_kind bt_kinds[BT_TRACK_KIND_END] = {
    [BT_TRACK_SAMPLES] = {1, BT_TABLE_STACKS, .is_weighed = true, .is_only_for_metric = true,
                          .has_sums = true},
    [BT_TRACK_STATES] = {1, BT_TABLE_STACKS, .unfinished = BT_STATE_UNFINISHED,
                         .is_exclusive = true, .has_sums = true},
    [BT_TRACK_ZONES] = {1, BT_TABLE_STACKS, SPAN_FLAGS, .is_exclusive = true,
                        .is_only_for_metric = true, .has_sums = true},
    [BT_TRACK_FRAMES] = {1, BT_TABLE_STACKS, SPAN_FLAGS, .is_exclusive = true,
                         .is_of_process = true},
    [BT_TRACK_COUNTER] = {1, BT_TABLE_STACKS, .holds_value = true, .is_of_process = true},
    [BT_TRACK_MARKS] = {.version = 1, .reference = BT_TABLE_STRINGS},
    [BT_TRACK_SPANS] = {2, BT_TABLE_STACKS, SPAN_FLAGS, .is_only_for_metric = true},
};
