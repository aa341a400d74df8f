/* A recording's life: its start, its captures and its end. For the drain thread.
 *
 * Feeds see none of this, only the `struct bt_recording` that they fill.
 */
#pragma once

#include "daemon/recorder/feeds.h"
#include "daemon/recorder/saving/saver.h"

struct bt_lifecycle;

/* What all recordings share. It must outlive them. */
struct bt_lifecycle_tools {
    struct bt_image_cache *images;
    struct bt_unwinder *unwinder;
    struct bt_feeds *feeds;
    struct bt_job_queue *done; /* the loop's */
};

/* Starts the feeds. After a failure the saver has been given nothing to finish. */
struct bt_lifecycle *bt_lifecycle_create(const struct bt_recording_request *request,
                                         struct bt_saver *saver,
                                         const struct bt_lifecycle_tools *tools,
                                         struct bt_error *error);
/* Once it is over. Gives the saver its last job. */
void bt_lifecycle_destroy(struct bt_lifecycle *lifecycle, int64_t now);

const struct bt_recording *bt_lifecycle_recording(const struct bt_lifecycle *lifecycle);
/* Without the count of captures, which is the saver's. */
struct bt_recording_status bt_lifecycle_status(const struct bt_lifecycle *lifecycle, int64_t now);

/* After the feeds have run: takes the captures that are due, and ages the ring. Asks for the next
 * pass as it needs. Returns false when the recording is over. */
bool bt_lifecycle_settle(struct bt_lifecycle *lifecycle, struct bt_feed_context *context);

/* Whether it has ended, and stays only because its last capture could not be saved. */
bool bt_lifecycle_awaits_room(const struct bt_lifecycle *lifecycle);

/* The functions of recorder.h. Each takes its own shares in `batch`. */
void bt_lifecycle_trigger(struct bt_lifecycle *lifecycle, const char *trigger, int64_t time,
                          struct bt_batch *batch);
void bt_lifecycle_save_moment(struct bt_lifecycle *lifecycle, int64_t time, struct bt_batch *batch,
                              int64_t now);
void bt_lifecycle_watch(struct bt_lifecycle *lifecycle, bool is_watched, int64_t now);
void bt_lifecycle_take_ending(struct bt_lifecycle *lifecycle, int wait_status,
                              struct bt_batch *batch, int64_t now);
void bt_lifecycle_stop(struct bt_lifecycle *lifecycle, bool is_cancelled, int64_t now);
void bt_lifecycle_close(struct bt_lifecycle *lifecycle, int64_t now);
void bt_lifecycle_note_screen(struct bt_lifecycle *lifecycle, bool is_locked, int64_t now);
