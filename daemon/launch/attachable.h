/* The processes that a recording could attach to. */
#pragma once

#include "common/base/array.h"

#include <stdint.h>
#include <sys/types.h>

struct bt_attachable {
    pid_t pid, parent;
    char name[64];
    char command[301]; /* the arguments with spaces between them, cut to fit */
    int64_t started;   /* ns since 1970 */
    int64_t cpu_time;
    uint64_t memory; /* resident bytes */
};

typedef BT_ARRAY(struct bt_attachable) bt_attachables;

/* Fills an empty list, newest first, with the user's processes other than the caller; for root,
 * everybody's. A command line may have to be read from swap, so keep this off the loop. */
void bt_list_attachable(bt_attachables *processes);
