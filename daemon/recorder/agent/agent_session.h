/* One recording's agents: a process for each, with a stream for each of its rings.
 *
 * agent_feed.c finds the session that a ring belongs to, agent_offers.c takes it on, and
 * agent_streams.h reads it. agent_zones.h, agent_marks.h, agent_waits.h and timer_sampler.h turn
 * the records into events. All of it is for the drain thread.
 */
#pragma once

#include "daemon/recorder/agent/agent_async.h"
#include "daemon/recorder/agent/agent_gpu.h"
#include "daemon/recorder/agent/agent_tallies.h"
#include "daemon/recorder/agent/agent_triggers.h"
#include "daemon/recorder/agent/agent_waits.h"
#include "daemon/recorder/agent/agent_zones.h"
#include "daemon/recorder/timing/timing.h"
#include "daemon/sources/agent_ring.h"
#include "daemon/sources/agent_socket.h"

/* A ring's last reading, and how long the next may wait. */
struct bt_agent_pace {
    int64_t time;
    int64_t pause;
    uint32_t tail;
};

struct bt_agent_stream {
    struct bt_agent_ring ring;
    enum bt_wire_ring_kind kind;
    struct bt_agent_process *process;
    /* Who writes; a serial of 0 between threads. A copy, since a backlog can outlast a thread. */
    struct bt_identity thread;
    int64_t time;                          /* of the latest zone or mark, so that none goes back */
    BT_ARRAY(struct bt_zone_name *) names; /* by slot */
    struct bt_zone_stack zones;
    struct bt_agent_pace pace;
    size_t gathered; /* see agent_async.c */
};

struct bt_agent_reading {
    struct bt_zone_name *name;
    int64_t time;
    size_t order;
    double value;
};

/* A process, from its start or an exec until its end or the next exec. */
struct bt_agent_process {
    struct bt_agent_session *session;
    pid_t pid;
    struct bt_wire_hello hello;                 /* its first */
    BT_ARRAY(struct bt_agent_stream *) streams; /* the first watches for the end */
    struct bt_agent_stream *samples;            /* one of those, or NULL */
    struct bt_agent_stream *waits;              /* likewise */
    int64_t clock_offset;                       /* of its time namespace */
    int64_t started;                            /* when its first ring was made */
    struct bt_map outer_tids;                   /* by those inside its container */
    struct bt_recent_holds *holds;              /* NULL until there is one */
    struct bt_async_zones *async;               /* likewise */
    bt_gpu_queues gpu_queues;

    struct bt_identity presenter; /* the thread that ended the latest frame */
    int64_t frame_start;          /* of the one in progress; 0 before the first */
    bool frame_has_triggered;
    struct bt_startup startup;
    int64_t hung_since; /* the start of the latest busy stretch that was saved as a hang */

    /* Any thread may write to a counter, so a pass's readings are gathered, then put in order. */
    BT_ARRAY(struct bt_agent_reading) readings;
    struct bt_identity counter_thread;
    int64_t counted_until;
};

struct bt_agent_session {
    struct bt_recording *recording;
    uint64_t family; /* 0 until an agent has told it */
    BT_ARRAY(struct bt_agent_process *) processes;
    struct bt_timer_sampler *timer; /* NULL when perf samples */
    struct bt_timing *timing;       /* NULL without --time and --frame-at */
    struct bt_call_watch *watch;    /* NULL without --trigger-zone */
    struct bt_agent_tallies tallies;
    struct bt_auto_triggers triggers;
    struct bt_map first_names;        /* see agent_zones.c */
    pid_t named_after;                /* the presenting process that gave the recording its name */
    double losses[BT_WIRE_WAITS + 1]; /* by the kind of ring, since they were last marked */
    int64_t losses_marked_at;
    int64_t next_read; /* when a busy ring is due again; INT64_MAX for none */
    bool has_seen_gpu;
    size_t value_bytes; /* see agent_values.h */
};

struct bt_agent_session *bt_agent_session_create(struct bt_recording *recording);
void bt_agent_session_destroy(struct bt_agent_session *session);

/* Takes on the ring, or tells the agent that it is not wanted. The caller closes the memfd. */
void bt_agent_session_accept(struct bt_agent_session *session, const struct bt_agent_offer *offer,
                             struct bt_agent_batch *batch, int64_t now);

/* Reads the records up to `now`. Past `deadline` each ring gets only one batch, and the result is
 * false if that left some. */
bool bt_agent_session_read(struct bt_agent_session *session, struct bt_agent_batch *batch,
                           int64_t now, int64_t deadline);

/* Reads and ends what had this pid until an exec: that comes first, and needs the old mappings. */
void bt_agent_session_retire_former(struct bt_agent_session *session, pid_t pid,
                                    struct bt_agent_batch *batch, int64_t time);

/* The kernel's tid for one that a process in a PID namespace gave; 0 when the thread has gone. */
pid_t bt_agent_outer_tid(struct bt_agent_process *process, pid_t tid);

/* Adds the open zones and the frames in progress to `tail`. */
void bt_agent_session_add_open(struct bt_agent_session *session, struct bt_chunk *tail,
                               int64_t now);
