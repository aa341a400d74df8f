/* Hitches: frames, or instances of one zone, that were far slower than their neighbours, and why.
 * docs/hitches.md gives the method. */
#pragma once

#include "analyzer/model/profile.h"

enum bt_cause {
    BT_CAUSE_UNKNOWN,
    BT_CAUSE_CPU,
    BT_CAUSE_BLOCKED,
    BT_CAUSE_PREEMPTED,
    BT_CAUSE_END,
};

/* "unknown", "cpu", "blocked", "preempted" */
extern const char *const bt_cause_names[BT_CAUSE_END];

/* Functions; each is BT_FUNCTION_UNKNOWN when there is none. */
struct bt_code_path {
    uint32_t caller;       /* the next of the program's own functions further out */
    uint32_t function;     /* the deepest of the program's own that holds most of the time */
    uint32_t library_call; /* under `function`; without one, the outermost call into a library */
};

enum bt_finding_kind {
    BT_FINDING_RECORDS_LOST, /* the agent's, so the hitch may really be several frames */
    BT_FINDING_NOT_SLOWER,
    BT_FINDING_CPU_TAKEN, /* by `taker`, or perhaps by `busiest` */
    BT_FINDING_PRESENT_CALL,
    BT_FINDING_LONG_SLEEP, /* the sleep that paces every frame, at `path`, was far longer */
    BT_FINDING_LATE_SLEEP, /* a little longer, which may be `busiest`'s doing and not the code's */
    BT_FINDING_SEEN,       /* at `path`; a wait may have a `waker` and a `sibling` */
    BT_FINDING_INFERRED,   /* probably at `path` */
    BT_FINDING_UNPLACED,   /* at best, within `zone` */
};

/* What the evidence shows of a hitch. Threads and the zone are 0 when there is none. */
struct bt_finding {
    enum bt_finding_kind kind;
    enum bt_cause state; /* in which the thread spent the excess that is explained */
    bool is_estimated;   /* the thread's states were polled */
    bool lacks_samples;  /* some were lost there */
    struct bt_code_path path;
    uint32_t zone;
    uint32_t taker;
    uint32_t waker;
    uint32_t busiest; /* of another process */
    double busiest_percent;
    uint32_t sibling; /* a thread of the same process that was running meanwhile */
    struct bt_code_path sibling_path;
};

struct bt_hitch {
    uint64_t number; /* on its thread, from 1 */
    uint32_t thread;
    uint32_t flags; /* enum bt_span_flag: the true duration is longer */
    int64_t start;  /* on the events' clock */
    int64_t duration;
    int64_t typical;
    enum bt_cause cause;
    /* The time over a typical one, by what the thread was doing. */
    int64_t excess[BT_CAUSE_END];
    uint32_t function;     /* the program's own; BT_FUNCTION_UNKNOWN for none */
    uint32_t library_call; /* what that function was in, or BT_FUNCTION_UNKNOWN */
    struct bt_finding finding;
    /* The finding in words, not yet made printable. `frame 412 took 166 ms (typical 16 ms): 149 ms
     * blocked in ...` */
    char *sentence;
    const char *explanation; /* the part of the sentence behind the colon */
};

struct bt_hitches {
    BT_ARRAY(struct bt_hitch) found; /* in order of time */
    size_t worst;                    /* the index of the longest, when there is any */
    uint64_t examined;               /* instances, or frames that ended or are hitches */
    int64_t median;                  /* their duration */
};

struct bt_hitch_options {
    const char *zone;    /* a zone's name; NULL for frames */
    int64_t longer_than; /* all that take longer are hitches; 0 compares each with its neighbours */
    enum bt_cause cause; /* keeps only the hitches that have it; BT_CAUSE_UNKNOWN keeps all */
};

/* Finds those that touch the selection's range, on its threads. `options` may be NULL. Call
 * bt_hitches_deinit after a failure too. */
bool bt_hitches_init(struct bt_hitches *hitches, const struct bt_capture *capture,
                     const struct bt_selection *selection, const struct bt_hitch_options *options,
                     const struct bt_progress *progress, struct bt_error *error);
void bt_hitches_deinit(struct bt_hitches *hitches);
