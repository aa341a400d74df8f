/* A profile: the selection's weight by stack. Tables, trees and exports are all made from one.
 *
 * | the metric is on | weight                            | samples     | calls                |
 * |------------------|-----------------------------------|-------------|----------------------|
 * | samples          | theirs                            | how many    | from arcs, if any    |
 * | states           | blocked time within the range     | waits       |                      |
 * | zones            | time in the range, less children  |             | zones in the range   |
 * | the GPU's spans  | the same; see gpu/spans.h         |             | spans in the range   |
 *
 * For `cpu`, running time that the samples leave unexplained is a root of its own. `wall` adds the
 * blocked time to `cpu`, and the preempted time as a leaf under the stack of the nearest sample.
 */
#pragma once

#include "analyzer/model/selection.h"

/* Results name a function by its id in the capture, or by one of these, which have no row. */
#define BT_FUNCTION_UNKNOWN UINT32_C(0)
#define BT_FUNCTION_UNSAMPLED UINT32_MAX
#define BT_FUNCTION_PREEMPTED (UINT32_MAX - 1)
#define BT_NAME_UNSAMPLED "[kernel or unsampled]"
#define BT_NAME_PREEMPTED "[preempted]"
/* From here on, each stands for a collapsed binary (folding.h), and bears its file's name. */
#define BT_FUNCTION_BINARIES (UINT32_C(1) << 31)

static inline bool bt_function_has_row(uint32_t function)
{
    return function != BT_FUNCTION_UNKNOWN && function < BT_FUNCTION_BINARIES;
}

static inline uint32_t bt_function_of_binary(uint32_t binary)
{
    return BT_FUNCTION_BINARIES + binary;
}

static inline bool bt_function_is_binary(uint32_t function)
{
    return function >= BT_FUNCTION_BINARIES && function < BT_FUNCTION_PREEMPTED;
}

/* These accept the ids above as well. */
const struct bt_function *bt_function_row(const struct bt_capture *capture, uint32_t function);
/* For people: it tells the function from its namesakes in this capture (namesakes.h). */
const char *bt_function_name(const struct bt_capture *capture, uint32_t function);
/* For scripts, and for comparing captures: the same whatever else was recorded. */
const char *bt_function_plain_name(const struct bt_capture *capture, uint32_t function);
/* Whether a user who types `name` means it. That may be either of those, and a C++ function
 * may be named with or without its parameters. */
bool bt_function_is_named(const struct bt_capture *capture, uint32_t function, const char *name);
/* 0 when it is unknown. Unlike its row's, this is right for a collapsed binary too. */
uint32_t bt_function_binary_id(const struct bt_capture *capture, uint32_t function);
/* The whole path; "" when it is unknown. */
const char *bt_function_binary(const struct bt_capture *capture, uint32_t function);

/* A location's function, with every kind of unknown one as BT_FUNCTION_UNKNOWN. */
uint32_t bt_location_function(const struct bt_capture *capture, uint32_t location);

/* One stack, by its innermost frame. */
struct bt_path {
    uint32_t parent;   /* an index below this one; 0 at a root */
    uint32_t end;      /* the index after the last stack that continues this one */
    uint32_t location; /* 0 where the function has no row */
    uint32_t function;
    double self;
    double total;     /* with every stack that continues this one */
    uint64_t samples; /* in `self` */
    uint64_t calls;   /* zones */
};

/* In depth-first order. Item 0 stands above the roots: it is no frame, and holds the total. */
typedef BT_ARRAY(struct bt_path) bt_paths;

/* Puts paths that only have their parents before them in that order, and sets `end` and `total`. */
void bt_paths_arrange(bt_paths *paths);

enum bt_call_source {
    BT_CALLS_UNKNOWN,
    BT_CALLS_FROM_ZONES,
    BT_CALLS_FROM_ARCS, /* the stacks are then one frame deep, and totals are gprof's estimates */
};

/* One thread's part of a profile. Its zones and spans count by the outermost ones. */
struct bt_thread_sum {
    double weight;
    double unsampled; /* in `weight`; below 0 where its samples outweigh its running time */
    uint64_t samples;
    uint64_t calls;
};

struct bt_profile {
    const struct bt_capture *capture;
    struct bt_selection selection; /* a copy */
    bt_paths paths;                /* the stacks that occur, and their callers */
    struct bt_thread_sum *threads; /* by thread */
    double total;
    uint64_t samples;
    enum bt_call_source call_source;
};

/* Call bt_profile_deinit after a failure too. */
bool bt_profile_init(struct bt_profile *profile, const struct bt_capture *capture,
                     const struct bt_selection *selection, const struct bt_progress *progress,
                     struct bt_error *error);
/* Accepts `{0}`, as every `_deinit` of this folder does. */
void bt_profile_deinit(struct bt_profile *profile);
#define BT_AUTO_PROFILE BT_CLEANUP(bt_profile_deinit) struct bt_profile
