/* Tells the loop of every change to the listing: saves, deletions, and files that were copied in or
 * removed by hand. It causes no wake-ups while nothing changes. Use it on the loop only. */
#pragma once

#include "daemon/store/store.h"

#include <uv.h>

struct bt_store_change {
    enum bt_store_change_kind {
        BT_STORE_ADDED,   /* or changed: it replaces the row of that name */
        BT_STORE_REMOVED, /* only the name is set */
        BT_STORE_MANY,    /* more than are worth telling one by one: list again */
    } kind;
    struct bt_stored stored;
};

typedef void bt_store_changed(void *context, const struct bt_store_change *change);

struct bt_store_watch;

/* One for a store. */
struct bt_store_watch *bt_store_watch_start(uv_loop_t *loop, struct bt_store *store,
                                            bt_store_changed *changed,
                                            void *context) BT_RETURNS_NONNULL;

/* No callback follows. Run the loop to its end before closing the store. */
void bt_store_watch_close(struct bt_store_watch *watch);
