/* Tells a disk that is stuck from one that has much to do.
 *
 * A thread declares the path that it works on. Work that advances, however slowly, wakes its thread
 * and so uses CPU time; a thread that waits for a dead disk uses none. Any thread may call these.
 */
#pragma once

#include "common/base/clock.h"
#include "common/base/memory.h"

#define BT_STALL_PATIENCE (5 * BT_SECOND)

struct bt_disk_work;

/* `path` must outlive the work, which must end on the thread that began it. */
struct bt_disk_work *bt_disk_work_begin(const char *path) BT_RETURNS_NONNULL;
void bt_disk_work_end(struct bt_disk_work **work);

/* The rest of the scope works on `path`. */
#define BT_DISK_WORK(path)                                                                         \
    BT_CLEANUP(bt_disk_work_end)                                                                   \
    __attribute__((unused)) struct bt_disk_work *disk_work = bt_disk_work_begin(path)

/* A copy of `path` if no work on it has advanced since a call BT_STALL_PATIENCE before `now`; else
 * NULL. With a NULL `path`, the first path of which that is true. */
char *bt_stalled_path(const char *path, int64_t now);
