/* The perf events of one recording: what to ask the kernel for, and what to do when it says no. */
#pragma once

#include "daemon/recorder/tracking/recording.h"
#include "daemon/sources/perf_doorbell.h"
#include "daemon/sources/perf_event.h"

enum bt_perf_role {
    BT_PERF_SIDE_BAND,  /* mappings, names, forks, exits and switches */
    BT_PERF_CLOCK,      /* samples of CPU time */
    BT_PERF_DEEP_CLOCK, /* the same with the largest stack copy; off until stacks overflow */
    BT_PERF_METRIC,     /* samples of an --event */
    BT_PERF_SWITCH_STACK,
    BT_PERF_WAKING,
};

/* In ns: how long the program has run, and for how much of that an event had a counter. */
struct bt_counter_share {
    int64_t read_at;
    uint64_t ran, counted;
    double ran_lately, counted_lately;
};

struct bt_perf_source {
    enum bt_perf_role role;
    struct bt_perf_sampler *sampler;
    struct bt_perf_event event;
    struct bt_series series;
    struct bt_named_event named; /* a metric's, as are the next two */
    struct bt_counter_share share;
    double scale;        /* of its samples' weights */
    double uncounted;    /* a metric's weight since its counter's last reading */
    size_t woken_offset; /* of the woken tid, in the tracepoint's bytes */
};

/* What a recording keeps for each CPU. */
struct bt_perf_cpu {
    pid_t preempted_tid; /* the latest */
    int64_t preempted_at;
    uint64_t lost_samples; /* that have been marked */
    uint64_t lost_side_band;
};

struct bt_perf_sampler {
    struct bt_recording *recording;
    BT_ARRAY(struct bt_perf_source *) sources;
    bool is_deep;

    struct bt_perf_attachment *attachment; /* NULL for a program that was held */
    struct bt_perf_doorbell doorbell;
    int64_t active_at; /* the time of its latest record */
    BT_ARRAY(struct bt_perf_cpu) cpus;
    int64_t loss_checked_at;
    int64_t throttled_since;
    int64_t counted_at;
    int64_t cpus_checked_at;
    bool missed_side_band; /* since /proc was last asked */
    bool has_lost_side_band;
};

/* NULL, with the recording's `refusal` set, when the program cannot be sampled this way. */
struct bt_perf_sampler *bt_perf_sampler_create(struct bt_recording *recording,
                                               const struct bt_perf_rings *rings);
void bt_perf_sampler_destroy(struct bt_perf_sampler *sampler);

static inline struct bt_perf_cpu *bt_perf_sampler_cpu(struct bt_perf_sampler *sampler, int cpu)
{
    if (sampler->cpus.count <= (size_t)cpu)
        bt_array_resize(&sampler->cpus, (size_t)cpu + 1);
    return &sampler->cpus.items[cpu];
}

/* Changes to the largest stack copy, for good. */
void bt_perf_sampler_deepen(struct bt_perf_sampler *sampler);

/* The bytes of stack that its samples bring in a second on a busy CPU; infinite when that depends
 * on the program. */
double bt_perf_sampler_flow(const struct bt_perf_sampler *sampler);
