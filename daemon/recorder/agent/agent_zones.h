/* From a stream's records to zones in the recording's ring. A zone goes in when it ends. The
 * records need not make sense: what does not nest is left out. */
#pragma once

#include "daemon/recorder/agent/agent_values.h"
#include "daemon/recorder/timing/watched_calls.h"
#include "daemon/recorder/tracking/recording.h"
#include "daemon/sources/agent_records.h"

struct bt_agent_session;
struct bt_agent_stream;

/* A zone's or a counter's name. Counted references. */
struct bt_zone_name {
    unsigned references;
    char *text;
    char *file;
    uint32_t line;
    bool is_trigger; /* of --trigger-zone */
    uint64_t key;    /* no other name's, and no function's address */

    /* Its ids in the chunk that last needed it. */
    uint64_t chunk_serial;
    uint32_t location;
    uint32_t parent;
    uint32_t stack;
};

/* One depth of a thread, and the zone that is open there, if any. */
struct bt_zone_level {
    int64_t start;
    struct bt_zone_name *name; /* NULL for a call */
    uint64_t key;              /* the name's, or the call's address */
    struct bt_values *values;
    bool has_triggered;
    uint64_t stack_serial; /* of the chunk that `stack` is in */
    uint32_t stack;

    uint64_t track_serial;
    uint32_t track;
    uint32_t track_flags; /* as the first zone here set them: other flags would be another track */
};

struct bt_zone_stack {
    BT_ARRAY(struct bt_zone_level) levels;
    size_t depth;
    size_t excess;               /* zones beyond the deepest level */
    struct bt_known_zone *known; /* a cache; NULL until the first zone has a stack */
    uint64_t known_in;           /* the serial of its chunk */
    uint64_t era; /* raising it empties the cache: do so whenever the mappings may have changed */
};

void bt_zones_fill_slot(struct bt_agent_stream *stream, const struct bt_agent_record *record);
/* A new reference; to `[unknown]` for a slot that was never filled. */
struct bt_zone_name *bt_zones_name_in(struct bt_agent_stream *stream, uint32_t slot);
void bt_zone_name_release(struct bt_zone_name *name);

/* Opens and ends zones for as long as the run lasts. Returns how many words that was. */
size_t bt_zones_take(struct bt_agent_stream *stream, struct bt_zone_run run);

/* Takes the value, for the open zone that has so many others within it. */
void bt_zones_give_value(struct bt_agent_stream *stream, uint64_t within,
                         struct bt_zone_value value);

/* The chunk's stack `parent` with one more zone. */
uint32_t bt_zones_push_name(struct bt_chunk *chunk, uint32_t parent, struct bt_zone_name *name);

/* For a zone that --trigger-zone names: triggers once, when it has been open for too long. */
void bt_zones_check_length(struct bt_agent_session *session, bool *has_triggered, int64_t length,
                           int64_t now);

/* Ends the open zones as unfinished, and readies the stream for another thread. */
void bt_zones_abandon(struct bt_agent_stream *stream, int64_t time);

/* Adds them to `tail` as unfinished, and leaves them open. */
void bt_zones_add_open(struct bt_agent_stream *stream, struct bt_chunk *tail, int64_t now);

/* Takes in which functions --trigger-zone has been found to mean. */
void bt_zones_take_matches(struct bt_agent_session *session);

/* Triggers on a zone that does not end. */
void bt_zones_check_open(struct bt_agent_stream *stream, int64_t now);

void bt_zones_deinit(struct bt_agent_stream *stream);
void bt_zones_forget_names(struct bt_agent_session *session);
