/* How long work tells a front end where it is, and learns that it is no longer wanted. */
#pragma once

#include "common/base/error.h"

#include <errno.h>
#include <stdint.h>

struct bt_progress {
    /* Called on the working thread. `total` is 0 when it is unknown. Returns false to cancel. */
    bool (*report)(void *context, uint64_t done, uint64_t total);
    void *context;
};

/* `progress` may be NULL. When the work is cancelled, fails with the code ECANCELED. */
static inline bool bt_progress_report(const struct bt_progress *progress, uint64_t done,
                                      uint64_t total, struct bt_error *error)
{
    if (!progress || progress->report(progress->context, done, total))
        return true;
    *error = (struct bt_error){ECANCELED, "cancelled"};
    return false;
}
