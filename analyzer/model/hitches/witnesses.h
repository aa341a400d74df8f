/* What all the hitches of one capture consult: whose code is whose, gaps, and who else was busy. */
#pragma once

#include "analyzer/model/gpu/frames.h"
#include "analyzer/model/hitches.h"
#include "analyzer/model/hitches/recent_blocks.h"
#include "analyzer/model/stretches.h"

/* Fewer samples than this may be chance. */
#define BT_LEAST_SAMPLES 3

static inline struct bt_range bt_instance_range(const struct bt_instance *instance)
{
    return (struct bt_range){instance->start, instance->start + instance->duration};
}

struct bt_witnesses {
    const struct bt_capture *capture;
    uint32_t cpu_metric;
    uint32_t fault_counter; /* a track */
    bool folds_inlined;
    bool renders_in_software;
    bool has_graphics_calls; /* a zone may be a call of GL's or Vulkan's */
    bool has_gpu_spans;
    bool has_timed_calls;     /* or instrumented ones */
    bt_gpu_frames gpu_frames; /* none without spans */
    uint8_t *calm_samples;    /* by function, up to BT_LEAST_SAMPLES: see bt_witnesses_learn */
    bool *is_own;             /* by function */
    uint32_t *first_track;    /* by thread; 0 ends a list */
    uint32_t *next_track;     /* by track */
    bt_ids cpu_samples;       /* tracks */
    bt_ids foreign_loads;     /* counter tracks */
    bt_ids stops;             /* likewise */
    uint64_t *function_signs; /* what kinds.c has found out so far, by function */
    uint64_t *binary_signs;
    struct bt_recent_blocks *recent;
    bt_events gaps; /* the marks of suspends and losses */
};

void bt_witnesses_init(struct bt_witnesses *witnesses, const struct bt_capture *capture,
                       const struct bt_selection *selection);
void bt_witnesses_deinit(struct bt_witnesses *witnesses);

/* Counts in which functions the thread was sampled in those stretches, in place of any thread
 * before. Of a very long track it reads only a part. */
void bt_witnesses_learn(struct bt_witnesses *witnesses, uint32_t thread, const bt_stretches *calm);

/* Whether a mark of that kind touches the instance. */
bool bt_witnesses_saw(const struct bt_witnesses *witnesses, enum bt_mark mark,
                      const struct bt_instance *instance);

/* Whether a call of that function is among the first zones of each depth in the hitch. */
bool bt_witnesses_timed(const struct bt_witnesses *witnesses, uint32_t function,
                        const struct bt_hitch *hitch);

/* The other process that used the most CPU during the instance, as a thread, or 0. */
uint32_t bt_witnesses_busiest(const struct bt_witnesses *witnesses,
                              const struct bt_instance *instance, double *percent);

/* For how much of the instance its process is known to have been stopped. */
int64_t bt_witnesses_stopped(const struct bt_witnesses *witnesses,
                             const struct bt_instance *instance);

/* About how many page faults the program had in the range, beyond its rate in `usual`. */
double bt_witnesses_extra_faults(const struct bt_witnesses *witnesses, struct bt_range range,
                                 struct bt_range usual);
