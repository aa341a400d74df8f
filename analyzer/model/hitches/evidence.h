/* What one thread did during a hitch, held against what it did in the ordinary frames around it. */
#pragma once

#include "analyzer/model/hitches/ledger.h"
#include "analyzer/model/hitches/witnesses.h"

/* A time during the hitch at which the thread's stack is known. */
struct bt_stack_sighting {
    struct bt_range range;
    uint32_t stack;
    bool is_wait;
};

struct bt_evidence {
    const bt_instances *instances;
    size_t hitch;
    struct bt_contrast time[BT_CAUSE_END]; /* BT_CAUSE_UNKNOWN is what nothing accounts for */
    struct bt_contrast presenting;
    struct bt_ledger samples; /* by stack, as is the next */
    struct bt_ledger waits;
    struct bt_ledger takers; /* by thread, as is the next */
    struct bt_ledger wakers;
    BT_ARRAY(struct bt_stack_sighting) sightings; /* in order of time */
    bool has_states;
    bool has_samples;
    bool is_estimated;
};

/* `instances` are in order and must outlive the evidence: the hitch, at `hitch`, and ordinary ones.
 * `thread` need not be theirs. */
void bt_evidence_init(struct bt_evidence *evidence, const struct bt_witnesses *witnesses,
                      uint32_t thread, const bt_instances *instances, size_t hitch);
void bt_evidence_deinit(struct bt_evidence *evidence);

/* Adds the self time of the thread's zones in the same instances, by stack. Zones are many and
 * seldom needed, so they are read only on demand. */
void bt_evidence_sum_zones(const struct bt_evidence *evidence, const struct bt_witnesses *witnesses,
                           uint32_t thread, struct bt_ledger *zones);
