/* What a capture's timeline consists of: its lanes, in the order in which they are first shown,
 * but that a group comes anywhere after its members.
 *
 * Building one reads every state once, and every sample or its sum. Afterwards any thread may read
 * it.
 */
#pragma once

#include "analyzer/model/gpu/frames.h"
#include "analyzer/model/processes.h"
#include "analyzer/model/tasks/flows.h"
#include "analyzer/model/timeline/load.h"
#include "analyzer/model/timeline/stacks.h"

#define BT_NO_LANE SIZE_MAX

typedef BT_ARRAY(size_t) bt_lane_list;

enum bt_lane_kind {
    BT_LANE_FRAMES,
    BT_LANE_THREAD, /* a thread's states and samples; its other lanes follow it */
    BT_LANE_MARKS,
    BT_LANE_ZONES, /* also the spans of a GPU's queue */
    BT_LANE_STACKS,
    BT_LANE_CPU,
    BT_LANE_COUNTER,
    BT_LANE_GROUP,  /* of threads: a pool, or the idle ones */
    BT_LANE_RIVALS, /* the load of competing processes; its members are their counters */
    BT_LANE_KIND_END,
};

struct bt_lane {
    enum bt_lane_kind kind;
    uint32_t thread; /* whose lane this is; 0 for those of the process or the machine */
    char *title;     /* printable */
    /* The states of a thread or stacks lane, else the lane's events. May be 0. The track of a CPU
     * lane is in `derived`. */
    uint32_t track;
    uint32_t samples;               /* a track, for thread and stacks lanes; may be 0 */
    BT_ARRAY(uint32_t) zone_tracks; /* by level */
    size_t parent;                  /* the thread or the group that it belongs to, or BT_NO_LANE */
    bt_lane_list members;           /* of a group */
    struct bt_load *load;           /* of a group of threads */
    /* Of rivals: spans in `derived` whose peer is the busiest, and whose value is its load. `track`
     * is there too, and has their sum. */
    uint32_t busiest;
    uint32_t cpu;
    bool is_gpu;
    bool presents; /* frames */
    bool is_idle;
    uint32_t levels;   /* of zones or stacks */
    uint64_t activity; /* a thread's samples and zones */
    double minimum;    /* a counter's readings, or 0 if that is lower */
    double maximum;    /* the highest reading, or the longest frame */
    int64_t typical;   /* a usual frame's duration */
};

/* Where a track's events are drawn. */
struct bt_track_place {
    size_t lane;
    uint32_t level;
    bool is_shown;
};

struct bt_lanes {
    const struct bt_capture *capture;
    struct bt_range whole; /* not empty */
    BT_ARRAY(struct bt_lane) lanes;
    bt_gpu_frames gpu_frames;      /* none without the GPU's spans */
    int64_t sampling_interval;     /* as the samples show it; 0 without samples */
    struct bt_shown_stack *stacks; /* by stack, with no frame hidden */
    /* Events put in another order. For each CPU, a track of spans whose peer is the thread. For
     * each kind of mark but the program's own, a track of them all: `notices[kind]`, or 0. */
    struct bt_capture *derived;
    uint32_t notices[BT_MARK_EVICTED + 1];
    /* For a vast capture (bundles.h), in place of the CPUs' tracks and the loads' steps; else NULL.
     * A load's peaks are then those of means over brief stretches. */
    struct bt_sweep *sweep;
    struct bt_flows flows;
    struct bt_command_words command_words;
    struct bt_track_place *places; /* by track; one without a lane has its thread's */
    size_t *thread_lanes;          /* by thread; BT_NO_LANE for one that has none */
    bool has_polled_states;
};

/* The capture must outlive the result. */
struct bt_lanes *bt_lanes_create(const struct bt_capture *capture) BT_RETURNS_NONNULL;
/* NULL is ignored. */
void bt_lanes_destroy(struct bt_lanes *lanes);

/* While they are being found: appends a lane, which becomes the parent of its members. */
void bt_lanes_add(struct bt_lanes *lanes, struct bt_lane lane);

/* Whether it is a thread's marks, zones or stacks. */
bool bt_lane_is_nested(const struct bt_lanes *lanes, size_t lane);
/* The thread's lane for those, and else the lane itself. */
size_t bt_lane_owner(const struct bt_lanes *lanes, size_t lane);

/* `render 4312`: printable, and the caller's. */
char *bt_thread_title(const struct bt_capture *capture, uint32_t thread) BT_RETURNS_NONNULL;
