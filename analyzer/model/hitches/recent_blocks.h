/* Neighbouring hitches, and the threads of one chain of waits, need the same blocks of events again
 * and again. So the last few stay decoded. */
#pragma once

#include "common/capture/scan.h"

struct bt_recent_blocks *bt_recent_blocks_create(const struct bt_capture *capture);
void bt_recent_blocks_destroy(struct bt_recent_blocks *recent);

/* A block's events, which hold until the next call. */
const bt_events *bt_recent_block(struct bt_recent_blocks *recent, uint32_t track, size_t block);

/* As bt_scan_track and bt_last_event_until. */
struct bt_scan bt_recent_scan(struct bt_recent_blocks *recent, uint32_t track,
                              struct bt_range range);
bool bt_recent_last_until(struct bt_recent_blocks *recent, uint32_t track, int64_t time,
                          struct bt_event *last);
