/* What one thread did during a hitch, held against what it did in the ordinary frames around it. */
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

/* An amount in the hitch, and its mean over the ordinary frames. */
struct bt_contrast {
    double in_hitch;
    double usual;
};

static inline double bt_excess(struct bt_contrast contrast)
{
    return contrast.in_hitch - contrast.usual;
}

struct bt_ledger_entry {
    uint32_t id;
    struct bt_contrast time;
    struct bt_contrast count;
};

/* Amounts by stack, function or thread. Starts as `{0}`. */
struct bt_ledger {
    BT_ARRAY(struct bt_ledger_entry) entries;
    struct bt_map by_id;
};

/* Adds the entry when it is new. It holds until the next call. */
struct bt_ledger_entry *bt_ledger_at(struct bt_ledger *ledger, uint32_t id);
/* The entry with the greatest excess of time, other than that of id 0; NULL when none has any. */
const struct bt_ledger_entry *bt_ledger_greatest(const struct bt_ledger *ledger);
void bt_ledger_deinit(struct bt_ledger *ledger);
#define BT_AUTO_LEDGER BT_CLEANUP(bt_ledger_deinit) struct bt_ledger

/* A time during the hitch at which the thread's stack is known. */
struct bt_sighting {
    struct bt_range range;
    uint32_t stack;
};

struct bt_evidence {
    struct bt_contrast time[BT_CAUSE_END]; /* BT_CAUSE_UNKNOWN is what nothing accounts for */
    struct bt_contrast presenting;
    struct bt_ledger samples; /* by stack, as are the next two */
    struct bt_ledger waits;
    struct bt_ledger zones;  /* self time */
    struct bt_ledger takers; /* by thread, as is the next */
    struct bt_ledger wakers;
    BT_ARRAY(struct bt_sighting) sightings; /* in order of time */
    bool has_states;
    bool is_estimated;
};

/* Lookups that all the hitches of one capture share. */
struct bt_witnesses {
    const struct bt_capture *capture;
    uint32_t cpu_metric;
    bool *is_own;          /* by function */
    uint32_t *first_track; /* by thread; 0 ends a list */
    uint32_t *next_track;  /* by track */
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

/* `instances` are of one thread and in order: the hitch, at `hitch`, and ordinary ones. */
void bt_evidence_init(struct bt_evidence *evidence, const struct bt_witnesses *witnesses,
                      const bt_instances *instances, size_t hitch);
void bt_evidence_deinit(struct bt_evidence *evidence);
