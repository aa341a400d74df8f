/* What was recorded, where, and with what gaps: the figures, and the rows that people read. */
#pragma once

#include "analyzer/model/gpu/frames.h"
#include "analyzer/model/gpu/spans.h"
#include "analyzer/model/spread.h"
#include "analyzer/model/warnings.h"

struct bt_thread_times {
    uint32_t thread;
    int64_t running; /* ns */
    int64_t preempted;
    int64_t blocked;
    uint64_t switches;
    uint64_t samples;
    uint64_t zones;
    bool has_states;
    bool is_estimated;
};

struct bt_fact {
    const char *label; /* static */
    char *value;       /* not yet made printable */
};

struct bt_overview {
    int64_t duration;
    uint64_t samples; /* of every metric */
    uint64_t lost_samples;
    uint64_t context_switches;
    uint64_t zones;
    uint64_t lost_zones;
    uint64_t frames;
    struct bt_spread frame_times; /* of the frames whose both ends were seen */
    struct bt_gpu_totals gpu;
    struct bt_spread gpu_times;               /* of the frames whose time on the GPU is known */
    uint64_t frames_bound[BT_BOUND_END];      /* all 0 without the GPU's spans */
    BT_ARRAY(struct bt_thread_times) threads; /* the busiest first */
    BT_ARRAY(struct bt_fact) facts;
    bt_texts warnings; /* as bt_warnings_list gives them */
};

/* Of the selection's range and threads. Call bt_overview_deinit after a failure too. */
bool bt_overview_init(struct bt_overview *overview, const struct bt_capture *capture,
                      const struct bt_selection *selection, const struct bt_progress *progress,
                      struct bt_error *error);
void bt_overview_deinit(struct bt_overview *overview);
