/* What all the hitches of one capture consult: whose code is whose, gaps, and who else was busy. */
#pragma once

#include "analyzer/model/hitches.h"

/* A frame, or an instance of a zone. */
struct bt_instance {
    int64_t start;
    int64_t duration;
    int64_t presenting; /* of a frame, the time in its present call */
    uint32_t thread;
    uint32_t flags;
};

typedef BT_ARRAY(struct bt_instance) bt_instances;

static inline struct bt_range bt_instance_range(const struct bt_instance *instance)
{
    return (struct bt_range){instance->start, instance->start + instance->duration};
}

struct bt_witnesses {
    const struct bt_capture *capture;
    uint32_t cpu_metric;
    bool folds_inlined;    /* false at first */
    bool *is_own;          /* by function */
    uint32_t *first_track; /* by thread; 0 ends a list */
    uint32_t *next_track;  /* by track */
    bt_ids cpu_samples;    /* tracks */
    bt_ids foreign_loads;  /* counter tracks */
    bt_events gaps;        /* the marks of suspends and losses */
};

void bt_witnesses_init(struct bt_witnesses *witnesses, const struct bt_capture *capture);
void bt_witnesses_deinit(struct bt_witnesses *witnesses);

/* Whether a mark of that kind touches the instance. */
bool bt_witnesses_saw(const struct bt_witnesses *witnesses, enum bt_mark mark,
                      const struct bt_instance *instance);

/* The other process that used the most CPU during the instance, as a thread, or 0. */
uint32_t bt_witnesses_busiest(const struct bt_witnesses *witnesses,
                              const struct bt_instance *instance, double *percent);

/* The other thread of the instance's process with the most sampled time during it, or 0. */
uint32_t bt_witnesses_busiest_sibling(const struct bt_witnesses *witnesses,
                                      const struct bt_instance *instance, double *sampled);
