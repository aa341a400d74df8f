/* What every dialog has: contents, a place for a message, a progress bar, and a row of buttons.
 *
 * A dialog's own struct begins with this one. Cancel and Escape stop the job that is running, or
 * else close the dialog.
 */
#pragma once

#include "analyzer/gui/support/job.h"

struct bt_dialog {
    GtkWindow *window;
    GtkWidget *contents; /* a vertical box, which is insensitive while the job runs */
    GtkWidget *notice;
    GtkWidget *extra_buttons; /* a box at the left of the row */
    GtkWidget *progress;
    GtkWidget *cancel;
    GtkWidget *accept; /* NULL when there is nothing to accept */
    struct bt_gui_job *job;
    GtkWidget *focus_before_job; /* a weak pointer */
    const struct bt_dialog_type *type;
};

struct bt_dialog_type {
    const char *title;
    size_t size;              /* of the whole struct */
    int width, height;        /* 0 to fit the contents */
    bool is_modeless;         /* the main window stays usable */
    const char *accept_label; /* may be NULL */
    void (*accept)(struct bt_dialog *dialog);
    /* Optional. Places the focus after a job, when the widget that had it is gone. */
    void (*refocus)(struct bt_dialog *dialog);
    /* Optional. As the dialog closes, while its widgets are still there. */
    void (*deinit)(struct bt_dialog *dialog);
};

/* A zeroed struct of `type->size` bytes, which is freed with its window. The caller fills
 * `contents`, and then presents the window. */
void *bt_dialog_create(GtkWindow *parent, const struct bt_dialog_type *type);

/* The struct stays readable until control is back in the main loop. */
void bt_dialog_close(struct bt_dialog *dialog);

/* Runs a job in the dialog's slot. `activity`, any bytes, is written over the progress bar. */
void bt_dialog_start_job(struct bt_dialog *dialog, const struct bt_gui_job_type *type, void *data,
                         const char *activity);

/* Asks before something is destroyed. `question` and `detail` may be any bytes. */
void bt_dialog_confirm(struct bt_dialog *dialog, const char *question, const char *detail,
                       const char *accept_label, void (*confirmed)(struct bt_dialog *dialog));
