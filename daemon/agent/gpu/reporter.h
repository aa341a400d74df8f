/* Tells the monitor of the submissions to one Vulkan queue or GL context, and of their timestamps.
 * One thread at a time may use a reporter. */
#pragma once

#include "daemon/agent/gpu/labels.h"

#include <stdatomic.h>

/* Whether this process is recorded with --gpu. */
bool bt_gpu_is_wanted(void);

/* Where GL runs on Vulkan, only one of them is timed. That is Vulkan, which is more exact, until
 * the program pushes a debug group: those do not reach Vulkan. */
extern atomic_bool bt_gpu_times_under_gl, bt_gpu_prefers_gl;

/* Set `queue`, but for its number, and leave the rest 0. */
struct bt_gpu_reporter {
    struct bt_wire_gpu_queue queue;
    uint32_t serial; /* of the latest that was reported */
    struct bt_open_labels open;
    int64_t calibrated_at;
};

/* A submission that has yet to be reported. All zeros is ready to be begun. */
struct bt_gpu_submission {
    struct bt_labels record; /* room for a bt_wire_submit, then the labels */
    uint32_t timestamps;     /* of labels */
    uint16_t flags;
};

/* `outer` are labels that hold all of the submission, or NULL. */
void bt_gpu_begin(const struct bt_gpu_reporter *reporter, struct bt_gpu_submission *submission,
                  const struct bt_labels *outer);

/* False when the label is left out, and its timestamp is not wanted. */
bool bt_gpu_add_label(struct bt_gpu_reporter *reporter, struct bt_gpu_submission *submission,
                      struct bt_wire_label label, const char *text);

/* Returns the submission's serial. NULL stands for one that is not timed. */
uint32_t bt_gpu_report_submit(struct bt_gpu_reporter *reporter,
                              struct bt_gpu_submission *submission, enum bt_wire_submit_call call,
                              int64_t began);

/* A reading of the GPU's clock. All zeros for none. */
struct bt_gpu_calibration {
    int64_t asked;
    int64_t answered;
    uint64_t ticks;
};

/* True now and then. The caller should then read the GPU's clock, if it can. */
bool bt_gpu_wants_calibration(struct bt_gpu_reporter *reporter);

/* `words` has BT_GPU_HEADING_WORDS for this function to use, and then `count` timestamps. */
#define BT_GPU_HEADING_WORDS (sizeof(struct bt_wire_timestamps) / sizeof(uint64_t))
void bt_gpu_report_timestamps(const struct bt_gpu_reporter *reporter, uint32_t serial,
                              struct bt_gpu_calibration calibration, union bt_label_word *words,
                              uint32_t count);
