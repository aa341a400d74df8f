/* Events: everything in a capture that has a time or a weight.
 *
 * Every kind of track holds the same fields, so that storing, scanning, trimming and exporting
 * are written once. A field that a kind does not use is 0, and costs nothing in a file.
 *
 * | kind    | duration | value                  | reference            | tag     | peer           |
 * |---------|----------|------------------------|----------------------|---------|----------------|
 * | samples | 0        | weight, in the metric  | stack                | samples |                |
 * | states  | exact    | CPU number             | stack, when blocked  | state   | waker or taker |
 * | zones   | exact    |                        | stack of zones       | flags   |                |
 * | frames  | exact    | ns in the present call |                      | flags   |                |
 * | counter | optional | the reading            |                      |         |                |
 * | marks   | optional | depends on the mark    | text                 | mark    |                |
 * | spans   | exact    | ns since its submit    | stack of labels      | flags   | whose work     |
 *
 * Any event may also have arguments and a flow. A track's events are in order of time. kinds.h has
 * the rules of each kind as a table.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* No event starts or ends further from 0, so the difference of any two times fits in 64 bits. */
#define BT_TIME_LIMIT INT64_C(4000000000000000000)
/* No sample's weight is further from 0, so no sum of them overflows. */
#define BT_WEIGHT_LIMIT 1e30

enum bt_track_kind {
    /* One thread's samples of one metric. `samples` is how many an event stands for: 1, unless an
     * import came already summed. Weights may be fractional. A stack of 0 is unknown. */
    BT_TRACK_SAMPLES = 1,
    /* What one thread was doing; nothing is known of the gaps. Each running span that is not
     * BT_STATE_UNFINISHED ends in a context switch. The track's metric weighs the blocked spans. */
    BT_TRACK_STATES,
    /* The zones at one depth of one thread, or of an async track (which has a name). A zone's stack
     * is the path of zones from depth 0 down to itself, and it lies within the zone above. */
    BT_TRACK_ZONES,
    /* Presented frames, each from the end of one present call to the end of the next. */
    BT_TRACK_FRAMES,
    /* A reading holds from its time until the next one's. The track's thread is any thread of the
     * process measured, or 0 for the machine. */
    BT_TRACK_COUNTER,
    /* The track's thread is 0 for what concerns the whole capture. */
    BT_TRACK_MARKS,
    /* Work that may overlap, as that in a GPU's queue does. */
    BT_TRACK_SPANS,
    BT_TRACK_KIND_END,
};

enum bt_state {
    BT_STATE_RUNNING = 1,
    BT_STATE_PREEMPTED, /* ready, while another thread had the CPU */
    BT_STATE_BLOCKED,   /* asleep, up to when it ran again */
    BT_STATE_MASK = 7,
    BT_STATE_UNFINISHED = 8, /* a flag: the capture or the thread ended in this state */
};

/* For zones, frames and spans, whose true duration is then longer than the stored one. */
enum bt_span_flag {
    BT_SPAN_BEGAN_EARLIER = 1,
    BT_SPAN_UNFINISHED = 2,
};

enum bt_mark {
    BT_MARK_TEXT = 1,     /* the program's own, or an imported instant */
    BT_MARK_TRIGGER,      /* text: the kind of trigger */
    BT_MARK_LOST_SAMPLES, /* value: how many of the sampler's records were lost in the span */
    BT_MARK_LOST_ZONES,   /* value: how many of the agent's records were lost in the span */
    BT_MARK_THROTTLED,    /* the kernel paused sampling during the span */
    BT_MARK_SUSPEND,      /* value: ns asleep, during which the events' clock stood still */
    BT_MARK_EVICTED,      /* text: what memory did not allow to keep for the span */
    /* A wait of the track's thread, up to when it was woken. value: ns until it then went on. */
    BT_MARK_LOCK_WAIT,   /* peer: who held the lock, if that is known */
    BT_MARK_QUEUE_WAIT,  /* for a lock that went from thread to thread; peer: one of them */
    BT_MARK_SIGNAL_WAIT, /* on a condition, a semaphore or a barrier; peer: who signalled */
    BT_MARK_JOIN_WAIT,   /* for the peer to end */
    BT_MARK_FILE_WAIT,   /* text: the file's path */
    BT_MARK_SUBMIT,      /* a call that gave the GPU work; text: its name; flow: the span's */
    BT_MARK_LOST_SPANS,  /* value: how many that were submitted in the span have no times */
    BT_MARK_FLOW,        /* a flow passes the thread; value: enum bt_flow_part; text: its name */
    /* From one wait of the thread's event loop to the next, or to the end of the thread or the
     * capture. value: how many brief ones before it were left out. */
    BT_MARK_BUSY,
};

/* No arrow leads to a beginning or from an end, so a flow's id can be used again. */
enum bt_flow_part {
    BT_FLOW_STEP,
    BT_FLOW_BEGIN,
    BT_FLOW_END,
};

/* The arguments that the recorder gives an async zone: threads, as `loader 4312`. */
#define BT_KEY_BEGUN_BY "begun by"
#define BT_KEY_ENDED_BY "ended by"

static inline bool bt_mark_is_wait(uint32_t mark)
{
    return mark >= BT_MARK_LOCK_WAIT && mark <= BT_MARK_FILE_WAIT;
}

struct bt_event {
    int64_t time; /* ns */
    int64_t duration;
    double value; /* finite */
    union {
        uint32_t reference;
        uint32_t stack;
        uint32_t text;
    };
    union {
        uint32_t tag;
        uint32_t samples;
        uint32_t state;
        uint32_t flags;
        uint32_t mark;
    };
    uint32_t peer;      /* a thread: who ended a wait, or took the CPU; 0 when unknown */
    uint32_t arguments; /* the last of its list; 0 for none */
    uint64_t flow;      /* unless 0, events that share it lead to each other, in order of time */
};

static inline bool bt_is_time(int64_t time)
{
    return time >= -BT_TIME_LIMIT && time <= BT_TIME_LIMIT;
}

static inline int64_t bt_event_end(const struct bt_event *event)
{
    return event->time + event->duration;
}

/* From `from` up to, and without, `to`, on the events' clock. */
struct bt_range {
    int64_t from;
    int64_t to;
};

#define BT_ALL_TIME ((struct bt_range){-BT_TIME_LIMIT, BT_TIME_LIMIT + 1})
