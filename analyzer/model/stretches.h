/* Sets of times, as the ranges that they consist of. */
#pragma once

#include "common/base/array.h"
#include "common/capture/event.h"

/* In order of time, and apart. */
typedef BT_ARRAY(struct bt_range) bt_stretches;

void bt_stretches_deinit(bt_stretches *stretches);
#define BT_AUTO_STRETCHES BT_CLEANUP(bt_stretches_deinit) bt_stretches

/* Makes that true of ranges that were pushed in any order. */
void bt_stretches_join(bt_stretches *stretches);

/* The first that ends after `time`, or their count. */
size_t bt_stretches_first_reaching(const bt_stretches *stretches, int64_t time);

/* How much of the range they cover; unless `others` is NULL, where those cover it too. */
int64_t bt_stretches_cover(const bt_stretches *stretches, const bt_stretches *others,
                           struct bt_range range);
