/* Whom a thread waited for, and whom that thread waited for in turn. docs/hitches.md says how.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/capture/capture.h"

struct bt_witnesses;

enum bt_wait_kind {
    BT_WAIT_NONE,
    BT_WAIT_LOCK,
    BT_WAIT_WORKERS, /* on a condition, a semaphore or a barrier, or for a thread's end */
    BT_WAIT_DEADLOCK,
    BT_WAIT_FILE,
    BT_WAIT_END,
};

/* NULL, "lock", "workers", "deadlock", "file" */
extern const char *const bt_wait_kind_names[BT_WAIT_END];
/* NULL, "running", "preempted", "blocked" */
extern const char *const bt_state_names[BT_STATE_BLOCKED + 1];

/* A thread that the one before it waited for. */
struct bt_chain_link {
    uint32_t thread;
    enum bt_wait_kind kind; /* of that wait: a lock or workers */
    bool is_inferred;       /* that it was this thread */
    int64_t waited;         /* for this thread and its companions */
    struct bt_range range;  /* the longest single wait for it */

    enum bt_state state;   /* what it was mostly doing meanwhile; 0 when unknown */
    int64_t duration;      /* in that state */
    int64_t preempted;     /* whatever the state, and with the companions', as is the next */
    int64_t waking;        /* woken and not yet running, which the tables count as blocked */
    uint32_t function;     /* the program's own, or 0 */
    uint32_t library_call; /* what that function was in, or 0 */
    bool has_one_sample;   /* which is all that the place rests on */
    uint32_t library;      /* without such a function: the binary that it was mostly in, or 0 */

    /* Other threads that were waited for, and did the same; and the first of them. */
    uint32_t companions;
    uint32_t companion;
};

#define BT_LONGEST_CHAIN 8

/* Plain data: there is nothing to free. */
struct bt_chain {
    enum bt_wait_kind kind; /* of the first wait, unless the chain ends in a deadlock */
    int64_t waited;         /* how much of the first thread's time it explains */
    uint32_t thread;        /* the first */
    uint32_t file;          /* string: the path that the last thread was blocked on, or 0 */
    bool is_file_inferred;  /* a few waits on it stand for many that were not caught */
    size_t count;           /* 0 for a file */
    /* The last of a deadlock is a thread that came before. */
    struct bt_chain_link links[BT_LONGEST_CHAIN];
};

struct bt_chain_query {
    uint32_t thread;
    struct bt_range range;
    uint32_t within; /* a function: only waits under it count; 0 for all */
    int64_t excess;  /* a chain must explain a good part of this much blocked time */
    int64_t typical; /* how long the range usually is */
};

/* Its kind is BT_WAIT_NONE for a sleep, and when the evidence names nothing. */
struct bt_chain bt_chain_find(const struct bt_witnesses *witnesses,
                              const struct bt_chain_query *query);

/* Appends `waited 150 ms for worker-1, which waited for a lock that streamer held while running
 * unpack_archive`, not yet made printable. `place` may be NULL, or goes behind the duration, as in
 * ` in draw_frame`. Nothing is added for BT_WAIT_NONE. */
void bt_chain_word(const struct bt_chain *chain, const struct bt_capture *capture,
                   const char *place, bt_buffer *text);
/* Appends its name, and its tid where others have that name too. */
void bt_chain_word_thread(const struct bt_capture *capture, uint32_t id, bt_buffer *text);
