/* One GPU queue of a recorded process. Its submissions wait here for their timestamps, and go into
 * the recording's ring in order. */
#pragma once

#include "daemon/recorder/gpu/clock.h"
#include "daemon/recorder/tracking/recording.h"
#include "daemon/sources/agent_records.h"

/* Its two records come through different rings, so either may be read first. */
struct bt_submission {
    uint32_t serial;

    bool is_known; /* its first record has come */
    enum bt_wire_submit_call call;
    uint16_t flags;
    struct bt_range called;
    struct bt_identity thread;
    uint64_t *labels;
    size_t label_words;

    uint64_t *ticks; /* NULL until the second has */
    size_t tick_count;
    int64_t seen;
    struct bt_range calibrated; /* empty at 0 for not */
    uint64_t calibration;

    bool is_placed; /* once it is settled; otherwise it is lost */
    struct bt_range range;
};

struct bt_gpu_queue {
    struct bt_recording *recording;
    uint32_t number;
    struct bt_identity owner; /* a serial of 0 until a submission has described it */
    bool is_gl;
    bool is_untimed; /* for good */
    int64_t used_at;

    struct bt_gpu_clock clock;
    uint32_t results, contradictions;
    int64_t first_result_at, contradicted_at;
    bool is_trusted; /* until then, what is settled is held back */

    BT_ARRAY(struct bt_submission) submissions; /* by serial */
    size_t settled;                             /* so many of the first */
    size_t bytes;
    uint32_t last_serial; /* that went into the ring */
    int64_t last_called;  /* likewise */
    int64_t latest_start; /* of a span at any depth */
};

void bt_gpu_queue_take_submit(struct bt_gpu_queue *queue, const struct bt_identity *thread,
                              const struct bt_agent_record *record);
void bt_gpu_queue_take_timestamps(struct bt_gpu_queue *queue, const struct bt_agent_record *record);

/* Call it when all of the process's records up to some moment have been taken. */
void bt_gpu_queue_settle(struct bt_gpu_queue *queue, int64_t now);

/* When the oldest submission after `since` was made whose timestamps may still come; or 0. */
int64_t bt_gpu_queue_awaited(const struct bt_gpu_queue *queue, int64_t since);

/* For a capture: holds nothing back any longer, and marks what is under way in `tail`. */
void bt_gpu_queue_add_open(struct bt_gpu_queue *queue, struct bt_chunk *tail);

/* No more will come. */
void bt_gpu_queue_end(struct bt_gpu_queue *queue);
void bt_gpu_queue_deinit(struct bt_gpu_queue *queue);
