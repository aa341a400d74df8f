/* Tells the loop of changes to the listing: saves, deletions, and files that were copied in or
 * removed by hand. It causes no wake-ups while nothing changes. Use it on the loop only. */
#pragma once

#include "daemon/store/store.h"

#include <uv.h>

/* The listing is no longer what it was. One call may stand for many changes. */
typedef void bt_store_changed(void *context);

struct bt_store_watch;

/* One for a store. */
struct bt_store_watch *bt_store_watch_start(uv_loop_t *loop, struct bt_store *store,
                                            bt_store_changed *changed,
                                            void *context) BT_RETURNS_NONNULL;

/* No callback follows. Run the loop to its end before closing the store. */
void bt_store_watch_close(struct bt_store_watch *watch);
