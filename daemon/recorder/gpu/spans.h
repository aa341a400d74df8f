/* From a queue's submissions to events; docs/file-format.md says how they look. */
#pragma once

#include "daemon/recorder/gpu/queue.h"

/* Adds the spans of one that is settled, or marks it as lost; and so for those that are missing
 * before it. */
void bt_gpu_add_submission(struct bt_gpu_queue *queue, const struct bt_submission *submission);

/* `called` holds the times at which they were submitted, with its end. */
void bt_gpu_mark_lost(const struct bt_gpu_queue *queue, struct bt_chunk *chunk,
                      struct bt_range called, uint64_t count);
