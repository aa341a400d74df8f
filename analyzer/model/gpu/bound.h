/* Decides whether a frame was bound by the CPU, the GPU or the display. */
#pragma once

#include "analyzer/model/gpu/frames.h"
#include "analyzer/model/stretches.h"

/* Sets `bound` in one process's frames, which have all else. `busy` is when any of its queues
 * worked, and `missing` when it submitted work that was not seen. */
void bt_bounds_find(const bt_gpu_frames *frames, const struct bt_capture *capture,
                    const bt_stretches *busy, const bt_stretches *missing);
