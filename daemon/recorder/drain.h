/* The drain thread: it runs the feeds in passes, and owns every recording. */
#pragma once

#include "daemon/recorder/feed.h"
#include "daemon/recorder/saving/saver.h"

struct bt_drain;

/* The saver must outlive the drain. */
struct bt_drain *bt_drain_create(struct bt_saver *saver, struct bt_error *error);
/* No recording may be left. */
void bt_drain_destroy(struct bt_drain *drain);

/* Asks for a pass. From any thread. */
void bt_drain_wake(struct bt_drain *drain);

/* Runs `function` on the drain thread, right after a pass, so that it finds all that happened
 * before this call; and waits for it. From one thread at a time. */
void bt_drain_call(struct bt_drain *drain, void (*function)(struct bt_drain *drain, void *argument),
                   void *argument);

/* ---- Only inside such a function. ---- */

struct bt_feed_context *bt_drain_context(struct bt_drain *drain);

struct bt_recording *bt_drain_start(struct bt_drain *drain,
                                    const struct bt_recording_request *request,
                                    struct bt_error *error);

/* Takes the captures that were asked for and are due by that time. */
void bt_drain_take_wanted(struct bt_drain *drain, struct bt_recording *recording, int64_t due_by);

/* Takes the captures that were asked for, completes a spool, and frees the recording. `batch`,
 * which may be NULL, gets the spool's result. */
void bt_drain_stop(struct bt_drain *drain, struct bt_recording *recording, struct bt_batch *batch);
