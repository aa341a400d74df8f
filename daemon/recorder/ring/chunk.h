/* A chunk: about a second of one recording, as a small capture of its own.
 *
 * Each chunk has its own stacks, threads and strings. That costs some repetition, and in return the
 * oldest chunk can simply be dropped: no table outlives its events or needs collecting. Addresses
 * are not yet named; the chunk keeps their images alive for the writer, which names them.
 *
 * The drain thread fills a chunk. Once sealed it never changes, and any thread may hold it.
 */
#pragma once

#include "common/capture/capture.h"
#include "common/symbols/image.h"

/* A thread as chunks know it. */
struct bt_identity {
    uint64_t serial;   /* unique within the recording, which a tid is not */
    uint32_t revision; /* raise it with every change: a capture takes the latest */
    uint32_t flags;    /* enum bt_thread_flag */
    pid_t pid;
    pid_t tid;
    int64_t start;
    int64_t end;
    char name[16];
    char process[64];
    char label[48]; /* shown instead of the kernel's `name`, unless it is empty */
    uint32_t kind;  /* enum bt_owner_kind */
};

/* A track, but for its thread. Texts may be NULL. */
struct bt_series {
    enum bt_track_kind kind;
    const char *metric;
    const char *name;
    const char *unit; /* of the metric, if there is one; else of the counter */
    int64_t period;
    uint32_t depth;
    uint32_t flags;
    uint32_t metric_flags;
};

/* The ring's queues (ring.h). */
enum bt_queue_id {
    BT_QUEUE_MAIN, /* samples, and what the monitor itself measures and marks */
    BT_QUEUE_FRAMES,
    BT_QUEUE_STATES,
    BT_QUEUE_ZONES,
    BT_QUEUE_MARKS, /* the program's own marks and counters */
    BT_QUEUE_GPU,   /* spans, and the marks that go with them */
    BT_QUEUE_COUNT,
};

/* A location flag that only chunks have: a function's entry, to be named without inline levels. */
#define BT_LOCATION_ENTRY (1U << 31)

struct bt_chunk_thread {
    uint64_t serial;
    uint32_t revision;
};

/* One level of a stack, and the id of the stack up to it. */
struct bt_chunk_level {
    const struct bt_image *image;
    uint64_t offset;
    uint32_t parent;
    uint32_t flags;
    uint32_t stack;
};

/* See map_sizes.h. */
struct bt_map_size {
    const struct bt_image *image;
    int64_t since;
    int64_t size;
    bool is_latest;
};

struct bt_chunk {
    atomic_uint references;
    uint64_t serial; /* ids into `capture` may be cached for as long as this stays the same */
    int64_t opened;
    enum bt_queue_id queue;
    /* A location whose function has a binary is an address that is still to be named. */
    struct bt_capture *capture;
    BT_ARRAY(struct bt_image *) images;       /* by binary id */
    BT_ARRAY(struct bt_chunk_thread) threads; /* by thread id */
    BT_ARRAY(uint64_t) ended_counters;        /* the serials of their threads; see held_values.h */
    BT_ARRAY(struct bt_map_size) map_sizes;
    int64_t maps_seen_at;
    uint64_t events;
    uint64_t refused_events;
    size_t sealed_size;

    struct bt_map functions_by_image;
    struct bt_map threads_by_serial;
    struct bt_map stacks_by_address;
    BT_ARRAY(struct bt_chunk_level) recent; /* by depth: what was last pushed there */
};

typedef BT_ARRAY(struct bt_chunk *) bt_chunks;

struct bt_chunk *bt_chunk_create(int64_t now) BT_RETURNS_NONNULL;
struct bt_chunk *bt_chunk_retain(struct bt_chunk *chunk);
/* NULL is ignored. */
void bt_chunk_release(struct bt_chunk *chunk);

/* The thread's id in this chunk, brought up to date; 0 for NULL or for a serial of 0. */
uint32_t bt_chunk_thread(struct bt_chunk *chunk, const struct bt_identity *thread);

/* The reverse. */
struct bt_identity bt_chunk_identity(const struct bt_chunk *chunk, uint32_t id);

uint32_t bt_chunk_track(struct bt_chunk *chunk, const struct bt_identity *thread,
                        const struct bt_series *series);

/* What bt_chunk_track last gave for one thread. All zeros is ready. */
struct bt_track_memo {
    uint64_t chunk_serial;
    uint32_t revision;
    uint32_t track;
    const char *metric;
};

/* The same, and far quicker when nothing has changed. For series that differ in nothing but their
 * metric, which is a static string. */
uint32_t bt_chunk_track_again(struct bt_chunk *chunk, const struct bt_identity *thread,
                              const struct bt_series *series, struct bt_track_memo *memo);

/* The stack `parent` with one more address, which is at `depth`. Without an image, that is
 * `[unknown]`. For a frame that has only a name, use bt_add_named_frame on the chunk's capture. */
uint32_t bt_chunk_push(struct bt_chunk *chunk, uint32_t parent, size_t depth,
                       struct bt_image *image, uint64_t offset, uint32_t location_flags);

/* An event that breaks the rules of event.h is left out, counted, and warned of in the capture. */
static inline void bt_chunk_add(struct bt_chunk *chunk, uint32_t track,
                                const struct bt_event *event)
{
    struct bt_error ignored;
    chunk->events++;
    chunk->refused_events += !bt_add_event(chunk->capture, track, event, &ignored);
}

/* Bytes of memory. Takes time in proportion to the tracks, until the chunk is sealed. */
size_t bt_chunk_size(const struct bt_chunk *chunk);

void bt_chunk_seal(struct bt_chunk *chunk);
