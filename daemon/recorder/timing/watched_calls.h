/* --trigger-zone for functions, timed or instrumented. Their zones carry no name, and which
 * functions the name means is found out on another thread. For the drain thread. */
#pragma once

#include "daemon/recorder/tracking/recording.h"

struct bt_call_watch;

/* What is known of the function at one address. */
struct bt_watched_call {
    bool may_match; /* it does, or the answer has not come */
    bool is_known;
    int64_t too_long_at; /* the caller's: when a call was too long before the answer came, or 0 */
    struct bt_image *image;
    uint64_t offset;
};

/* NULL when the recording has no --trigger-zone. */
struct bt_call_watch *bt_call_watch_create(const struct bt_recording *recording);
/* NULL is ignored. */
void bt_call_watch_destroy(struct bt_call_watch *watch);

/* It holds as long as the watch. NULL for code in no binary, and past a limit. */
struct bt_watched_call *bt_call_watch_find(struct bt_call_watch *watch, struct bt_frame function);

/* One function that has now been found to match, or NULL. */
const struct bt_watched_call *bt_call_watch_next_match(struct bt_call_watch *watch);
