/* The hitches that a part of a capture brings with it, since it lacks the frames that they were
 * judged against. They are texts of the form `key=value` in `info.hitch_facts`, which
 * docs/file-format.md lists. */
#pragma once

#include "analyzer/model/hitches.h"

struct bt_kept_hitch {
    int64_t tid;
    int64_t number;
    char *cause;
    struct bt_hitch hitch;
};

typedef BT_ARRAY(struct bt_kept_hitch) bt_kept_hitches;

/* Passes over keys that it does not know and values that make no sense. */
void bt_kept_hitches_read(bt_kept_hitches *kept, const struct bt_capture *capture);
void bt_kept_hitches_deinit(bt_kept_hitches *kept);

/* The one that the frame is all or part of, or NULL. */
struct bt_kept_hitch *bt_kept_hitch_at(const bt_kept_hitches *kept,
                                       const struct bt_capture *capture,
                                       const struct bt_instance *frame);

/* Makes it the frame's hitch. Its explanation moves to the result. */
struct bt_hitch bt_kept_hitch_take(struct bt_kept_hitch *kept, const struct bt_capture *capture,
                                   const struct bt_instance *frame);
