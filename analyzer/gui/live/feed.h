/* Keeps a history of what the target records up to date, over a connection of its own. UI thread.
 */
#pragma once

#include "analyzer/client/live_history.h"
#include "analyzer/gui/targets/target.h"

/* Starts as `{.changed = ..., .context = ...}`, and must stay where it is. */
struct bt_live_feed {
    void (*changed)(void *context); /* the history or the state */
    void *context;

    bt_live_history history;
    enum {
        BT_FEED_STOPPED,
        BT_FEED_CONNECTING,
        BT_FEED_WATCHING,
        BT_FEED_LOST,    /* it keeps trying */
        BT_FEED_REFUSED, /* see `problem` */
    } state;
    struct bt_error problem;

    char *address;
    int64_t heard_at;
    struct bt_gui_job *job;
    guint retry_timer;
};

/* Starts or stops watching, unless that is so already. What was missed meanwhile is asked for, as
 * far as the rings have it. Another target than the last one empties the history. */
void bt_live_feed_follow(struct bt_live_feed *feed, const BtTarget *target, bool is_wanted);
void bt_live_feed_deinit(struct bt_live_feed *feed);
