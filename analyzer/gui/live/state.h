/* What the parts of the Live tab share. */
#pragma once

#include "analyzer/gui/live/feed.h"
#include "analyzer/gui/workspace.h"

/* A moment that was saved from the chart. */
struct bt_saved_moment {
    int64_t time;
    char *path;
};

struct bt_live_view {
    struct bt_workspace *workspace;
    BtTarget *target;
    struct bt_live_feed feed;
    /* The recording that is shown; the pid is 0 for none. */
    int pid;
    int64_t started;

    GtkWidget *chart;
    GtkWidget *card;
    GtkWidget *pause;
    int64_t span;
    int64_t right;      /* the target's time at the chart's right edge */
    int64_t held_until; /* on this machine's clock: the chart stands still while the user aims */
    graphene_point_t pointer;
    bool has_pointer;
    enum {
        BT_AIM_NONE,
        BT_AIM_BY_POINTER,
        BT_AIM_BY_KEYS,
    } aiming;
    struct bt_live_frame aim; /* a duration of 0 is a bare time, where there is no frame */

    BT_ARRAY(struct bt_saved_moment) saved;
    struct bt_gui_job *saving;
    GtkWidget *progress;
};

/* NULL when there is none. It moves when the history changes. */
static inline struct bt_live_recording *bt_live_shown(const struct bt_live_view *view)
{
    return bt_live_history_find(&view->feed.history, view->pid, view->started);
}
