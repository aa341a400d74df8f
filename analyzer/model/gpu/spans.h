/* The spans of the GPU's queues: submissions at depth 0, and the program's labels below them.
 *
 * A queue takes a submission's first timestamp while it may still be busy with the one before. So
 * time that two spans of a track share counts for the earlier alone.
 */
#pragma once

#include "analyzer/model/selection.h"
#include "common/capture/scan.h"

bool bt_track_is_gpu(const struct bt_capture *capture, uint32_t track);

/* The metric that weighs the spans; 0 when there are none. */
uint32_t bt_gpu_metric(const struct bt_capture *capture);

/* A queue works for a whole process, so it is also selected with any thread of that. */
bool bt_selection_has_gpu_track(const struct bt_selection *selection,
                                const struct bt_capture *capture, uint32_t track);

/* Whether the selection is weighed by the GPU's time, and that is GL's for some queue. */
bool bt_selection_has_upper_bounds(const struct bt_selection *selection,
                                   const struct bt_capture *capture);
#define BT_WHY_UPPER_BOUNDS "in GL they include the GPU's waits for the CPU"

struct bt_gpu_span {
    const struct bt_event *event;
    struct bt_range own; /* what no earlier span has; not clipped to the scan, and may be empty */
    int64_t submitted;
};

struct bt_gpu_scan {
    struct bt_scan scan;
    int64_t reached;
};

struct bt_gpu_scan bt_gpu_scan_track(const struct bt_capture *capture, uint32_t track,
                                     struct bt_range range);
/* False at the end. */
bool bt_gpu_scan_next(struct bt_gpu_scan *scan, struct bt_gpu_span *span);
void bt_gpu_scan_deinit(struct bt_gpu_scan *scan);
#define BT_AUTO_GPU_SCAN BT_CLEANUP(bt_gpu_scan_deinit) struct bt_gpu_scan

struct bt_gpu_totals {
    uint64_t spans; /* at every depth */
    uint64_t lost_spans;
    uint64_t queues;
    int64_t busy; /* the time in which any queue worked */
    bool is_estimated;
};

struct bt_gpu_totals bt_gpu_totals_of(const struct bt_capture *capture,
                                      const struct bt_selection *selection);
