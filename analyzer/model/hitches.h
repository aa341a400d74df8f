/* Hitches: frames, instances of one zone, or busy stretches of an event loop that were far slower
 * than their neighbours, and why. docs/hitches.md gives the method. */
#pragma once

#include "analyzer/model/profile.h"

struct bt_chain;

enum bt_cause {
    BT_CAUSE_UNKNOWN,
    BT_CAUSE_CPU,
    BT_CAUSE_BLOCKED,
    BT_CAUSE_PREEMPTED,
    BT_CAUSE_END,
};

/* "unknown", "cpu", "blocked", "preempted" */
extern const char *const bt_cause_names[BT_CAUSE_END];

/* A frame, an instance of a zone, or a busy stretch. */
struct bt_instance {
    int64_t start;
    int64_t duration;
    int64_t presenting; /* of a frame, the time in its present call */
    uint32_t thread;
    uint16_t flags;          /* enum bt_span_flag */
    bool is_calm;            /* beside a hitch: it is ordinary, and not amid slow ones */
    bool has_inferred_edges; /* a busy stretch that the agent did not time */
};

typedef BT_ARRAY(struct bt_instance) bt_instances;

/* A thread that was waited for. */
struct bt_awaited_thread {
    int64_t tid;
    char *thread;
    char *state;
    char *function;
    int64_t duration;
    int64_t waking;
    int64_t is_inferred;
};

/* Why a hitch was one, in texts of its own, so that it can outlive the capture's tables. What is
 * not known is NULL. No text has been made printable. */
struct bt_explanation {
    char *kind;         /* "shader-compile", "lock" and so on */
    char *function;     /* the program's own */
    char *library_call; /* what that function was in */
    char *file;
    int64_t function_time; /* the part of the cause's excess that is in `function` */
    int64_t is_inferred;   /* `function` is a guess from a few stacks */
    /* 0 unless the GPU's work is to blame. `function` and `path` are then its labels. */
    int64_t gpu_time;
    int64_t gpu_typical;
    bt_texts path; /* from where the stack leaves that of ordinary frames, downwards */
    BT_ARRAY(struct bt_awaited_thread) chain;
    struct bt_chain *followed; /* the same in the capture's ids and times, for drawing it */
    char *title;               /* `frame 412 took 166 ms (typical 16 ms)` */
    char *words;               /* `149 ms blocked in ...` */
    /* What it is ranked under, beside its kind: `function`, its library call or its episode's
     * function. */
    char *subject;
    char *quote; /* `; in zone load (asset "castle.png")`, which follows the words */
    char *zone;  /* the innermost of those quoted that has a text, and its first */
    char *zone_text;
};

/* Where to look for a hitch's code, in the capture's ids. Plain data. */
struct bt_hitch_place {
    uint32_t thread;
    /* The blamed function; else the library call, or the first of the path. May be
     * BT_FUNCTION_UNKNOWN. */
    uint32_t function;
    /* The heaviest stack down to `function`, and its continuation to the hottest function that the
     * explanation names. Both are 0 when no sample or wait has it, as for the GPU's labels. */
    uint32_t function_stack;
    uint32_t hottest_stack;
    struct bt_range range; /* the longest that the thread stayed there; else the whole hitch */
    bool is_blamed;        /* false where the thread only happened to wait there */
    bool is_on_gpu;        /* so that the queues show it, and not the thread */
};

struct bt_hitch {
    uint64_t number; /* on its thread, from 1 */
    uint32_t thread;
    uint32_t flags; /* enum bt_span_flag: the true duration is longer */
    int64_t start;  /* on the events' clock */
    int64_t duration;
    bool has_inferred_edges;
    int64_t typical;
    int64_t idle; /* in an event loop that had nothing to do; no part of the excess */
    enum bt_cause cause;
    /* The time over a typical one, by what the thread was doing. */
    int64_t excess[BT_CAUSE_END];
    uint32_t function; /* the explanation's, or BT_FUNCTION_UNKNOWN */
    uint32_t episode;  /* from 1; 0 for a hitch that stands alone */
    struct bt_explanation explanation;
    struct bt_hitch_place place;
};

static inline struct bt_range bt_hitch_range(const struct bt_hitch *hitch)
{
    return (struct bt_range){hitch->start, hitch->start + hitch->duration};
}

/* The time that a hitch cost. */
static inline int64_t bt_hitch_cost(const struct bt_hitch *hitch)
{
    return BT_MAX(hitch->duration - hitch->idle - hitch->typical, 0);
}

/* `frame 412 took 166 ms (typical 16 ms): 149 ms blocked in ...`, for the caller to free. */
char *bt_hitch_sentence(const struct bt_hitch *hitch);

/* Hitches of one thread that are close together and have one cause, such as a level's loading. */
struct bt_episode {
    struct bt_range range;
    uint32_t thread;
    char *title; /* `frames 1414 to 1444` */
    char *words; /* `one episode of 6 hitches that cost 609 ms, in load_level` */
};

struct bt_hitches {
    BT_ARRAY(struct bt_hitch) found;      /* in order of time */
    BT_ARRAY(struct bt_episode) episodes; /* by `episode`, less 1 */
    size_t worst;                         /* the index of the longest, when there is any */
    uint64_t examined;                    /* instances, or frames that ended or are hitches */
    uint64_t idle;                        /* those that were long only for want of anything to do */
    int64_t median;                       /* their duration */
    bool has_inferred_edges;              /* some busy stretches do */
    uint64_t left_out;                    /* brief busy stretches that were not recorded */
};

struct bt_hitch_options {
    const char *zone;    /* a zone's name; NULL for frames */
    bool busy;           /* the stretches between an event loop's waits, in place of either */
    int64_t longer_than; /* all that take longer are hitches; 0 compares each with its neighbours */
    enum bt_cause cause; /* keeps only the hitches that have it; BT_CAUSE_UNKNOWN keeps all */
    bool is_only_gpu;    /* keeps only those of the kind `gpu` */
};

/* What one is called: "frame", "busy stretch" or the zone's name. */
const char *bt_hitch_noun(const struct bt_hitch_options *options);
/* `1,836 frames`, `1 instance`, `40 busy stretches`. */
struct bt_shown bt_hitch_show_examined(const struct bt_hitch_options *options, uint64_t count);

/* Whether `busy` would have something to look at. The second is quick, and may err towards yes. */
bool bt_has_event_loop(const struct bt_capture *capture);
bool bt_may_have_event_loop(const struct bt_capture *capture);

/* Finds those that touch the selection's range, on its threads. `options` may be NULL. Call
 * bt_hitches_deinit after a failure too. */
bool bt_hitches_init(struct bt_hitches *hitches, const struct bt_capture *capture,
                     const struct bt_selection *selection, const struct bt_hitch_options *options,
                     const struct bt_progress *progress, struct bt_error *error);
void bt_hitches_deinit(struct bt_hitches *hitches);

/* Narrows a selection to the frame, instance or stretch of that number, less the mean of the
 * ordinary ones around it. Where several of its threads have that number, it takes the longest. */
bool bt_hitch_select(struct bt_selection *selection, const struct bt_capture *capture,
                     const struct bt_hitch_options *options, uint64_t number,
                     struct bt_error *error);

/* Appends what a copy of the selection needs as its `info.hitch_facts`, so that the hitches in it
 * keep their numbers and explanations without their neighbours. */
bool bt_hitches_write_facts(const struct bt_capture *capture, const struct bt_selection *selection,
                            bt_texts *facts, const struct bt_progress *progress,
                            struct bt_error *error);

/* Takes the names of the files that were waited for out of such facts. */
void bt_hitch_facts_drop_files(bt_texts *facts);

/* Likewise the values of zones. */
void bt_hitch_facts_drop_values(bt_texts *facts);

/* ---- Hitches by their causes, over any number of captures. ---- */

struct bt_hitch_group {
    char *kind;     /* may be NULL, as may the next */
    char *function; /* for a kind that is one cause wherever it occurs: only if all agree on it */
    char *awaited;  /* what was at the end of their chains; may be NULL */
    char *caller;   /* where all their paths to a function without a kind begin; may be NULL */
    enum bt_cause cause; /* tells apart those that have neither */
    uint64_t count;
    uint64_t episodes; /* with the hitches that stand alone */
    uint64_t captures;
    int64_t cost;
    /* The longest hitch. Its capture counts the calls of bt_hitch_groups_add, from 0. */
    int64_t worst;
    uint64_t worst_number;
    size_t worst_capture;
    size_t worst_index;

    size_t last_capture;
};

/* Starts as `{0}`, and points into no capture. */
struct bt_hitch_groups {
    BT_ARRAY(struct bt_hitch_group) groups;
    size_t captures;
    struct bt_map by_cause;
    struct bt_map joined; /* the pairs of a function and a callee whose hitches count under it */
};

/* Adds the hitches of one capture. */
void bt_hitch_groups_add(struct bt_hitch_groups *groups, const struct bt_hitches *hitches);
/* The index of the group of a hitch that was added, until they are ranked. */
size_t bt_hitch_groups_index_of(struct bt_hitch_groups *groups, const struct bt_hitch *hitch);
/* Puts the costliest first. Nothing may be added afterwards. */
void bt_hitch_groups_rank(struct bt_hitch_groups *groups);
void bt_hitch_groups_deinit(struct bt_hitch_groups *groups);
/* `shader compilation`, `a lock in wait_for_assets`, for the caller to free. */
char *bt_hitch_group_title(const struct bt_hitch_group *group);
/* `7 hitches, 330 ms`, likewise. */
char *bt_hitch_group_figures(const struct bt_hitch_group *group, bool counts_captures);
