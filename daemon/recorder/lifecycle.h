/* A recording from its start to its captures. For the drain thread. */
#pragma once

#include "daemon/recorder/saving/saver.h"
#include "daemon/recorder/tracking/recording.h"

/* With the program's present threads, and without feeds. */
struct bt_recording *bt_recording_create(const struct bt_recording_request *request,
                                         struct bt_image_cache *images,
                                         struct bt_unwinder *unwinder, struct bt_saver *saver,
                                         struct bt_error *error);
/* Leaves the destination, which the saver may still be using. */
void bt_recording_destroy(struct bt_recording *recording);

struct bt_recording_status bt_recording_status_of(const struct bt_recording *recording,
                                                  int64_t now);

/* Hands the ring as it is now to the saver, with `tail`, which it takes over. */
void bt_recording_take_capture(struct bt_recording *recording, const struct bt_wanted_save *save,
                               struct bt_chunk *tail, int64_t now);
