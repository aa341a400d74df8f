/* One helper process that listens for the chord in one way, and what it has said so far. */
#pragma once

#include "common/base/array.h"

#include <uv.h>

struct bt_press {
    pid_t focus;             /* whose window has the keyboard; 0 when that is unknown */
    BT_ARRAY(pid_t) windows; /* the processes that have a window */
};

struct bt_listener_callbacks {
    void (*changed)(void *context); /* may stop any listener */
    void (*pressed)(void *context, const struct bt_press *press);
    void *context;
};

struct bt_listener_state {
    enum {
        BT_LISTENER_STARTING,
        BT_LISTENER_READY,
        BT_LISTENER_UNAVAILABLE, /* for now: a keyboard may be plugged in, a dialog answered */
        BT_LISTENER_ENDED,
    } stage;
    char chord[128]; /* when ready: the desktop may have let the user choose another */
    char text[256];  /* when ready, where it listens; otherwise why it does not */
};

struct bt_listener;

/* No callback runs before this has returned, so look at the state: it may have ended already. A
 * helper that says nothing for three seconds counts as unavailable until it does. */
struct bt_listener *bt_listener_start(uv_loop_t *loop, const char *backend, const char *chord,
                                      const bt_texts *environment,
                                      const struct bt_listener_callbacks *callbacks);

/* No callback follows. NULL is ignored. */
void bt_listener_stop(struct bt_listener *listener);

const struct bt_listener_state *bt_listener_state(const struct bt_listener *listener);
