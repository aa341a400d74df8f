/* A capture in memory: what the recorder and every importer build, and every query reads.
 *
 * Tables (rows.h) are plain arrays. Events (event.h) are held as in the file, in compressed blocks
 * of columns with a summary each, and are decoded as they are scanned (scan.h).
 *
 * One thread builds a capture. After bt_capture_finish, any number may read it at once.
 */
#pragma once

#include "common/base/map.h"
#include "common/capture/coding/block.h"
#include "common/capture/info.h"
#include "common/capture/kinds.h"

#include <math.h>
#include <stdatomic.h>

struct bt_table {
    void *rows;
    size_t count; /* with row 0 */
    size_t capacity;
    struct bt_map by_content;
    size_t indexed; /* rows below this are in `by_content` */
};

/* The events of one track. */
struct bt_track_events {
    BT_ARRAY(struct bt_block) blocks;
    uint64_t count;
    int64_t earliest_next; /* the next event may not start before this */
    bt_events unsealed;
};

struct bt_capture {
    struct bt_info info;
    struct bt_table tables[BT_TABLE_END];
    struct bt_map labels;                    /* by function: see namesakes.h */
    size_t text_bytes;                       /* of all strings */
    BT_ARRAY(struct bt_track_events) events; /* by track id */
    /* The whole file that the capture came from; or only its digests, while the events stay in the
     * file that is open as `fd`. That is -1 otherwise. */
    bt_buffer loaded;
    int fd;
    bool leaves_digests_in_file; /* and `loaded` is empty */
    /* Set by a scan that met a block that breaks the rules, and left it out. Only the blocks of a
     * very large file are not checked as it loads. */
    atomic_bool found_bad_block;
    atomic_bool found_bad_digest; /* likewise; its block's events were read instead */
};

struct bt_capture *bt_capture_create(void) BT_RETURNS_NONNULL;
/* NULL is ignored. */
void bt_capture_destroy(struct bt_capture *capture);
void bt_capture_destroy_pointer(struct bt_capture **capture);
#define BT_AUTO_CAPTURE BT_CLEANUP(bt_capture_destroy_pointer) struct bt_capture

/* ---- Reading. A row's address holds until its table grows; a string's, for good. ---- */

/* Ids run from 1 up to, and without, this. */
static inline uint32_t bt_row_count(const struct bt_capture *capture, enum bt_table_id table)
{
    return (uint32_t)capture->tables[table].count;
}

static inline void *bt_row_at(const struct bt_capture *capture, enum bt_table_id table, uint32_t id)
{
    return (char *)capture->tables[table].rows + id * bt_schemas[table].row_size;
}

static inline const char *bt_string_at(const struct bt_capture *capture, uint32_t id)
{
    return ((char **)capture->tables[BT_TABLE_STRINGS].rows)[id];
}

/* ---- Building. Ids in a row must come from this capture. ---- */

/* The id of this text, which is added when it is new. NULL is "". */
uint32_t bt_add_string(struct bt_capture *capture, const char *text);

/* Whether bt_add_string would find the text. */
bool bt_has_string(struct bt_capture *capture, const char *text);

/* The id of the row with these contents, which is added when it is new. */
uint32_t bt_add_row(struct bt_capture *capture, enum bt_table_id table, const void *row);

/* Whether bt_add_row would find the row. */
bool bt_has_row(struct bt_capture *capture, enum bt_table_id table, const void *row);

/* Adds a row without looking for an equal one. For strings, `row` points to a `char *`. Threads
 * are added this way, since ids are reused, and they alone may be changed later (bt_row_at). */
uint32_t bt_append_row(struct bt_capture *capture, enum bt_table_id table, const void *row);

/* Whether a row from outside may be stored under `id`: all that it refers to is there. */
bool bt_row_is_valid(const struct bt_capture *capture, enum bt_table_id table, uint32_t id,
                     const void *row);

/* For each table, `bt_function_at(capture, id)` and `bt_add_function(capture, row)`. */
#define BT_TYPED_ROWS(row, table, add)                                                             \
    static inline const struct bt_##row *bt_##row##_at(const struct bt_capture *capture,           \
                                                       uint32_t id)                                \
    {                                                                                              \
        return (const struct bt_##row *)capture->tables[table].rows + id;                          \
    }                                                                                              \
    static inline uint32_t bt_add_##row(struct bt_capture *capture, struct bt_##row contents)      \
    {                                                                                              \
        return add(capture, table, &contents);                                                     \
    }

BT_TYPED_ROWS(binary, BT_TABLE_BINARIES, bt_add_row)
BT_TYPED_ROWS(function, BT_TABLE_FUNCTIONS, bt_add_row)
BT_TYPED_ROWS(location, BT_TABLE_LOCATIONS, bt_add_row)
BT_TYPED_ROWS(stack, BT_TABLE_STACKS, bt_add_row)
BT_TYPED_ROWS(thread, BT_TABLE_THREADS, bt_append_row)
BT_TYPED_ROWS(metric, BT_TABLE_METRICS, bt_add_row)
BT_TYPED_ROWS(track, BT_TABLE_TRACKS, bt_add_row)
BT_TYPED_ROWS(arc, BT_TABLE_ARCS, bt_append_row)
BT_TYPED_ROWS(argument, BT_TABLE_ARGUMENTS, bt_add_row)
BT_TYPED_ROWS(code_run, BT_TABLE_CODE, bt_append_row)
BT_TYPED_ROWS(code_note, BT_TABLE_CODE_NOTES, bt_append_row)

static inline const struct bt_kind *bt_track_kind(const struct bt_capture *capture, uint32_t track)
{
    return bt_kind_of(bt_track_at(capture, track)->kind);
}

/* The bytes of memory that a table takes, with its index and its texts. */
size_t bt_table_memory(const struct bt_capture *capture, enum bt_table_id table);

/* The root of a stack whose outer frames are missing, and code that is in no known mapping. */
#define BT_NAME_TRUNCATED "[truncated]"
#define BT_NAME_UNKNOWN "[unknown]"

/* The stack `parent` with one more frame, of which only the name is known. */
uint32_t bt_add_named_frame(struct bt_capture *capture, uint32_t parent, const char *name,
                            uint32_t function_flags);

/* The rule of event.h that the event breaks, or NULL. Moves `*earliest` on past a good event. */
static inline const char *bt_event_fault(const struct bt_capture *capture,
                                         const struct bt_kind *kind, const struct bt_event *event,
                                         int64_t *earliest)
{
    if (!bt_is_time(event->time) || event->duration < 0 ||
        event->duration > BT_TIME_LIMIT - event->time)
        return "an event's time is out of range";
    if (event->time < *earliest)
        return "an event begins before the one in front of it";
    if (!isfinite(event->value))
        return "an event's value is not a number";
    if (kind->is_weighed && fabs(event->value) > BT_WEIGHT_LIMIT)
        return "a sample's weight is beyond the limit of 1e30";
    if (event->reference >= bt_row_count(capture, kind->reference) ||
        event->peer >= bt_row_count(capture, BT_TABLE_THREADS) ||
        event->arguments >= bt_row_count(capture, BT_TABLE_ARGUMENTS))
        return "an event refers to a row that is not there";
    *earliest = kind->is_exclusive ? bt_event_end(event) : event->time;
    return NULL;
}

/* Makes a block of the events that a track has been given since its last one. */
void bt_seal_track(struct bt_capture *capture, uint32_t track);

/* Appends to a track. Fails, adding nothing, when the event breaks a rule of event.h. Inline, since
 * the recorder adds tens of millions a second. */
static inline bool bt_add_event(struct bt_capture *capture, uint32_t track,
                                const struct bt_event *event, struct bt_error *error)
{
    if (!track || track >= capture->events.count)
        return bt_fail(error, "an event is on a track that is not there");
    struct bt_track_events *events = &capture->events.items[track];
    const char *fault =
        bt_event_fault(capture, bt_track_kind(capture, track), event, &events->earliest_next);
    if (fault)
        return bt_fail(error, "%s", fault);
    /* Field by field: wide loads of a struct that was just written in parts stall for 10 ns. */
    bt_array_reserve(&events->unsealed, events->unsealed.count + 1);
    struct bt_event *added = &events->unsealed.items[events->unsealed.count++];
    added->time = event->time;
    added->duration = event->duration;
    added->value = event->value;
    added->reference = event->reference;
    added->tag = event->tag;
    added->peer = event->peer;
    added->arguments = event->arguments;
    added->flow = event->flow;
    if (events->unsealed.count == BT_BLOCK_EVENTS)
        bt_seal_track(capture, track);
    return true;
}

/* Makes every event so far visible to scans and to the writer. More may be added afterwards. */
void bt_capture_seal(struct bt_capture *capture);

/* Seals, widens the range in `info` to hold every event (an empty range at 0 is replaced),
 * assigns roles (roles.h) and labels (namesakes.h), and frees what only building needs. */
void bt_capture_finish(struct bt_capture *capture);

/* ---- For the modules of this folder. ---- */

/* Appends a block that has its summary. */
void bt_add_block(struct bt_capture *capture, uint32_t track, struct bt_block block);
/* Frees a track's blocks, once they are written out. */
void bt_drop_blocks(struct bt_capture *capture, uint32_t track);
