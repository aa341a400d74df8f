/* Work that runs off the UI thread, with progress and cancellation.
 *
 * Whoever starts a job keeps it in a slot, a `struct bt_gui_job *` that is NULL while nothing runs,
 * and cancels the slot before it goes away itself. So `finish` may use its owner without a
 * reference. `work` may go on for a while after a cancel: `data` must own, or hold a reference to,
 * all that `work` reads.
 */
#pragma once

#include "common/base/progress.h"

#include <gtk/gtk.h>

struct bt_gui_job;

struct bt_gui_job_type {
    /* On a worker thread. A report to `progress` fails once the job is cancelled. */
    bool (*work)(void *data, const struct bt_progress *progress, struct bt_error *error);
    /* Optional. On the UI thread, at a cancel: for work that blocks without reporting progress. */
    void (*interrupt)(void *data);
    /* On the UI thread, with the slot already NULL; never after a cancel. `error` is NULL when the
     * work succeeded. */
    void (*finish)(void *data, const struct bt_error *error);
    /* On the UI thread, last, cancelled or not. */
    void (*destroy)(void *data);
};

/* Cancels what is in the slot, and puts the new job there. `type` must be static. */
void bt_gui_job_start(struct bt_gui_job **slot, const struct bt_gui_job_type *type, void *data);

/* Makes a GtkProgressBar visible, and keeps it up to date until the job ends or is cancelled. */
void bt_gui_job_show_progress(struct bt_gui_job *job, GtkWidget *bar);

/* Returns at once, and leaves the slot NULL. An empty slot is ignored. */
void bt_gui_job_cancel(struct bt_gui_job **slot);

/* How many jobs have not been destroyed yet, cancelled ones included. */
unsigned bt_gui_job_count(void);
