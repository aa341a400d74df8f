/* CPU time that went with its thread: the last of one that a signal or _exit ended, and all of one
 * that came and went between two polls.
 *
 * The kernel keeps that time in the totals of the process, and then in those of the parent that
 * waits for it. So it is those totals, less the living threads' and what the capture shows of the
 * dead. Where the readings are in doubt, the ledger errs towards too little.
 */
#pragma once

#include "common/base/array.h"
#include "common/base/map.h"
#include "daemon/sources/procfs.h"

#include <sys/types.h>

/* A thread is ended within this many polls of its being gone. */
#define BT_LEDGER_DELAY 4

struct bt_cpu_ledger_account {
    pid_t pid;
    pid_t first_parent;
    bool is_orphan; /* no recorded process will wait for it */
    int64_t own_time, children_time;
    struct bt_proc_file status; /* of the first few accounts */
};

/* All zeros is ready. */
struct bt_cpu_ledger {
    BT_ARRAY(struct bt_cpu_ledger_account) accounts;
    struct bt_map has_account; /* by pid */
    int64_t departed;          /* the last totals of orphans */
    int64_t shown;             /* of dead threads; the caller adds to it as it ends each */
    int64_t of_dead[BT_LEDGER_DELAY];
    size_t polls;
    bool has_changed; /* in the last reading, a process had run or gone */
};

void bt_cpu_ledger_deinit(struct bt_cpu_ledger *ledger);

/* Does nothing for a process that has an account. The first one is the program itself. */
void bt_cpu_ledger_add_process(struct bt_cpu_ledger *ledger, pid_t pid, pid_t parent);

/* The CPU time of all the processes so far, from /proc. */
int64_t bt_cpu_ledger_read_total(struct bt_cpu_ledger *ledger);

/* For each poll: `of_dead` is the total, less the living threads' time as read after it. Returns
 * the time that has turned out to be missing, which then counts as shown. `is_settled` says that
 * every dead thread has been ended. */
int64_t bt_cpu_ledger_balance(struct bt_cpu_ledger *ledger, int64_t of_dead, bool is_settled);
