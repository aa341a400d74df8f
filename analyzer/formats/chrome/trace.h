/* A trace while it is read. Its events come in any order, so they are gathered, and sorted at the
 * end. For the files of this folder. */
#pragma once

#include "analyzer/formats/parsing/json.h"
#include "analyzer/formats/parsing/slices.h"

/* Slices that an export draws for viewers, from data that is no zone. A reader passes over them. */
#define BT_CHROME_DRAWN_CATEGORY "backtrail.drawn"

/* An export's category for flows, and the name of one that has none. */
#define BT_CHROME_FLOW "flow"
/* Backtrail's addition to a slice or an end: its enum bt_span_flag. Viewers get `args.cut`. */
#define BT_CHROME_CUT "cut"

struct bt_trace_flow_point {
    int64_t time;
    uint32_t key;
    uint32_t order;
    uint32_t thread;
    uint32_t name; /* string */
    bool arrives;
    bool leaves;
    bool closes;
    bool awaits_slice; /* it belongs to the thread's next slice, not the one around it */
};

/* A sample, a counter's reading or a mark. */
struct bt_trace_point {
    uint32_t track;
    uint32_t order;
    uint32_t frame; /* the key of a sample's stack frame, which may be defined later; or 0 */
    struct bt_event event;
};

/* What is known about the thing that a key names. */
struct bt_trace_entry {
    uint32_t name;     /* string: a process's or a thread's */
    uint32_t location; /* a stack frame's, once it is defined */
    uint32_t thread;   /* a thread's row, a process's first thread, or a V8 profile's thread */
    uint32_t parent;   /* key: a thread's process, or a stack frame's caller */
    uint32_t stack;    /* a stack frame's, once it is resolved */
    int64_t time;      /* of a V8 profile's last sample */
};

struct bt_trace {
    struct bt_capture *capture;
    struct bt_capture *keys; /* only for its strings, which number the ids in the file */
    BT_ARRAY(struct bt_trace_entry) entries; /* by key */
    bt_buffer key_text;
    bt_slices slices;
    BT_ARRAY(struct bt_trace_point) points;
    BT_ARRAY(struct bt_trace_flow_point) flow_points;
    /* A .cpuprofile's two lists: each sample's frame, as a key, and its time since the one before.
     */
    BT_ARRAY(uint32_t) listed_frames;
    BT_ARRAY(int64_t) listed_steps;
    int64_t end;
    uint64_t events_seen;
    uint64_t untimed; /* left out for want of a usable time */
    bool has_cut_arguments;
};

void bt_trace_deinit(struct bt_trace *trace);

/* The number of the thing that these texts name together; the last is followed by NULL. */
uint32_t bt_trace_key(struct bt_trace *trace, const char *const *texts);
#define BT_TRACE_KEY(trace, ...) bt_trace_key(trace, (const char *const[]){__VA_ARGS__, NULL})

/* The key of an event's id and category. An id holds across processes, unless it is `id2.local`. */
uint32_t bt_trace_id_key(struct bt_trace *trace, const struct bt_json_value *event,
                         const char *kind, const char *name);

/* Microseconds, with any decimals, as nanoseconds. False for what is no time, or out of range. */
bool bt_trace_read_time(const char *text, int64_t *time);

/* The key of the event's process, and of its thread. */
uint32_t bt_trace_process_key(struct bt_trace *trace, const struct bt_json_value *event);
uint32_t bt_trace_thread_key(struct bt_trace *trace, const struct bt_json_value *event);

/* The row of the event's thread, which is added when it is new. */
uint32_t bt_trace_thread(struct bt_trace *trace, const struct bt_json_value *event);

void bt_trace_add_point(struct bt_trace *trace, struct bt_trace_point point);

/* Names the threads, and moves what was gathered into the capture. */
bool bt_trace_finish(struct bt_trace *trace, const struct bt_progress *progress,
                     struct bt_error *error);

/* ---- arguments.c ---- */

/* The last of the event's list, or 0. */
uint32_t bt_trace_arguments(struct bt_trace *trace, const struct bt_json_value *event);

/* ---- flows.c ---- */

/* An event of the phase s, t or f. */
void bt_trace_take_flow(struct bt_trace *trace, const struct bt_json_value *event, int64_t time);
/* A slice or an instant, which may have a `bind_id`. */
void bt_trace_take_binding(struct bt_trace *trace, const struct bt_json_value *event, int64_t time);
/* Makes marks of those, once all slices are read. */
void bt_trace_add_flows(struct bt_trace *trace);

/* ---- samples.c ---- */

/* A member of `stackFrames`. */
void bt_trace_take_frame(struct bt_trace *trace, const struct bt_json_value *frame);
/* An item of `samples`. */
void bt_trace_take_sample(struct bt_trace *trace, const struct bt_json_value *sample, int64_t time);
/* An event of the phase P: a sample, or a part of one of V8's profiles. */
void bt_trace_take_sample_event(struct bt_trace *trace, const struct bt_json_value *event,
                                int64_t time);

/* An item of a .cpuprofile's `nodes`, `samples` or `timeDeltas`; false for any other part. */
bool bt_trace_take_profile_part(struct bt_trace *trace, const char *section,
                                const struct bt_json_value *part);
/* Makes samples of those, once all are read. */
void bt_trace_add_listed_samples(struct bt_trace *trace);

/* The stack that ends in the frame with this key, once all frames are known. */
uint32_t bt_trace_stack(struct bt_trace *trace, uint32_t frame);
