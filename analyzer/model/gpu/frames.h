/* Each frame with the GPU's time for it, and with what kept it from being shorter. docs/gpu.md
 * gives the method. */
#pragma once

#include "analyzer/model/selection.h"

enum bt_bound {
    BT_BOUND_UNKNOWN,
    BT_BOUND_CPU,
    BT_BOUND_GPU,
    BT_BOUND_DISPLAY, /* or by the program's own limit on its frame rate */
    BT_BOUND_END,
};

/* NULL, "cpu", "gpu", "display" */
extern const char *const bt_bound_names[BT_BOUND_END];

struct bt_gpu_frame {
    int64_t pid;
    struct bt_range range;
    int64_t presenting;
    uint64_t number; /* on its thread, from 1 */
    uint32_t thread;
    uint32_t flags; /* enum bt_span_flag */
    /* Of the work that was submitted during the frame, which may run during later ones. */
    int64_t busy;
    struct bt_range worked;
    bool has_busy;     /* false when it has no spans, or may lack some */
    bool is_estimated; /* `busy` may include time in which the GPU waited for more work */
    /* Blocked in the driver, in any call, while the GPU still worked on the frames before. */
    int64_t held_back;
    enum bt_bound bound;
};

/* By process, then in order of time. */
typedef BT_ARRAY(struct bt_gpu_frame) bt_gpu_frames;

/* Lists all the capture's frames, whether or not it has spans. */
void bt_gpu_frames_init(bt_gpu_frames *frames, const struct bt_capture *capture);
void bt_gpu_frames_deinit(bt_gpu_frames *frames);
#define BT_AUTO_GPU_FRAMES BT_CLEANUP(bt_gpu_frames_deinit) bt_gpu_frames

/* The process's frame that holds the time, or NULL. */
struct bt_gpu_frame *bt_gpu_frame_at(const bt_gpu_frames *frames, int64_t pid, int64_t time);

/* The frame that work submitted at that time is for. A first frame that began earlier than is known
 * also gets what was submitted before it. */
struct bt_gpu_frame *bt_gpu_frame_of_work(const bt_gpu_frames *frames, int64_t pid,
                                          int64_t submitted);

/* The time since the last present is no frame yet. */
bool bt_gpu_frame_is_selected(const struct bt_gpu_frame *frame, const struct bt_capture *capture,
                              const struct bt_selection *selection);
