/* Weighs the evidence on one hitch, and decides its cause and its finding. */
#pragma once

#include "analyzer/model/hitches/blame.h"
#include "analyzer/model/hitches/chain.h"
#include "analyzer/model/hitches/graphics.h"
#include "analyzer/model/hitches/kinds.h"

enum bt_finding_form {
    BT_FINDING_RECORDS_LOST, /* the agent's, so the hitch may really be several frames */
    BT_FINDING_NOT_SLOWER,
    BT_FINDING_IDLE,
    BT_FINDING_STOPPED,   /* the whole process, for at least `held` */
    BT_FINDING_CPU_TAKEN, /* by `taker`, or perhaps by `busiest` */
    BT_FINDING_GPU_WORK,  /* which the thread waited for; see `graphics` */
    BT_FINDING_PRESENT_CALL,
    BT_FINDING_LONG_SLEEP, /* the sleep that paces every frame was far longer */
    BT_FINDING_LATE_SLEEP, /* a little longer, which may be `busiest`'s doing and not the code's */
    BT_FINDING_SEEN,
    BT_FINDING_INFERRED,
    BT_FINDING_UNPLACED, /* at best, within `zone` */
};

/* What the evidence shows of a hitch. Threads and the zone are 0 when there is none. */
struct bt_finding {
    enum bt_finding_form form;
    enum bt_hitch_kind kind;
    enum bt_cause state;                /* in which the thread spent the excess that is explained */
    bool is_estimated;                  /* the thread's states were polled */
    bool lacks_samples;                 /* some were lost there */
    bool blames_code;                   /* that of the state's site */
    struct bt_site sites[BT_CAUSE_END]; /* of the running and the blocked time */
    struct bt_chain chain;
    struct bt_graphics_finding graphics;
    double faults; /* how many more the process had, where only that count suggests their kind */
    double held;   /* of the excess, by the taker, the present call, the usual sleep or the zone */
    int64_t presenting;
    uint32_t zone;
    uint32_t taker;
    uint32_t waker;
    uint32_t busiest; /* of another process */
    double busiest_percent;
};

struct bt_verdict_query {
    const char *noun;     /* "frame" or the zone's name */
    int64_t least_excess; /* what it takes to make a hitch where there is no jitter */
};

/* Sets the cause and the excess of a hitch that has the fields before them. */
void bt_verdict_give(struct bt_hitch *hitch, struct bt_finding *finding,
                     const struct bt_witnesses *witnesses, const struct bt_evidence *evidence,
                     const struct bt_verdict_query *query);
void bt_finding_deinit(struct bt_finding *finding);

/* The longest stretch of the evidence's hitch in which no event loop waited for something to do. */
struct bt_range bt_verdict_busy_stretch(const struct bt_witnesses *witnesses,
                                        const struct bt_evidence *evidence);
