/* For blame.c and site.c: a ledger's stacks as lists of functions, to be added up in several ways.
 * Functions are known by their index in `suspects`, in which 0 is none. */
#pragma once

#include "analyzer/model/hitches/blame.h"

struct bt_suspect {
    uint32_t function;
    bool is_own;
    bool is_named;
    bool is_familiar; /* calm frames are seen in it */
    /* From the latest bt_traces_add_up: */
    struct bt_contrast time;
    struct bt_contrast count;
    double self;  /* the excess at the end of a stack */
    double depth; /* the mean, in the hitch */
    size_t last_trace;
};

struct bt_trace_frame {
    uint32_t suspect;
    bool is_inlined;
};

struct bt_stack_trace {
    const struct bt_ledger_entry *entry;
    size_t first; /* in `frames`, from the root */
    size_t end;
};

struct bt_traces {
    const struct bt_witnesses *witnesses;
    BT_ARRAY(struct bt_suspect) suspects; /* the functions that occur in the hitch */
    BT_ARRAY(struct bt_trace_frame) frames;
    BT_ARRAY(struct bt_stack_trace) traces;
    struct bt_map by_function;
    struct bt_suspect *whole; /* the sums without bounds, which are wanted again and again */
};

/* The ledger must outlive them. They are added up as a whole. */
void bt_traces_init(struct bt_traces *traces, const struct bt_witnesses *witnesses,
                    const struct bt_ledger *stacks);
void bt_traces_deinit(struct bt_traces *traces);
#define BT_AUTO_TRACES BT_CLEANUP(bt_traces_deinit) struct bt_traces

/* Takes the functions of another ledger's familiar stacks as familiar too. */
void bt_traces_add_familiar(struct bt_traces *traces, const struct bt_ledger *stacks);

/* Sums what lies in and below `top`, and in and above `bottom`. Either may be 0, for no bound. */
void bt_traces_add_up(struct bt_traces *traces, uint32_t top, uint32_t bottom);

static inline struct bt_suspect *bt_suspect_at(const struct bt_traces *traces, uint32_t index)
{
    return &traces->suspects.items[index];
}

static inline double bt_suspect_excess(const struct bt_traces *traces, uint32_t index)
{
    return bt_excess(bt_suspect_at(traces, index)->time);
}

/* The deepest of the program's own with more excess than `least`, or 0. An address will do only
 * where the deepest name is one that ordinary frames are in too. */
uint32_t bt_traces_deepest_own(const struct bt_traces *traces, double least);

/* The call into a library that has more excess than `least` directly under `own`, or 0. */
uint32_t bt_traces_library_call(const struct bt_traces *traces, uint32_t own, double least);

/* What a function must hold to be blamed for an excess. */
double bt_traces_most_of(const struct bt_traces *traces, double excess);

struct bt_blame bt_traces_blame(const struct bt_traces *traces, uint32_t own, uint32_t call);
