/* The agent's records as plain fields. The words may hold anything at all. */
#pragma once

#include "daemon/agent/gpu/wire.h"
#include "daemon/agent/wire.h"

#include <stddef.h>

/* Pointers lead into the words. */
struct bt_agent_record {
    enum bt_wire_type type;
    uint32_t slot;
    int64_t time; /* above 0 */
    union {
        uint64_t address;
        struct bt_wire_thread
            thread; /* the name is terminated; all zeros at an end that has none */
        struct {
            const char *text;
            const char *file;
            uint32_t line;
        } name;
        struct bt_wire_frame frame;
        double value; /* not always finite */
        struct {
            const char *bytes; /* not terminated */
            size_t size;
        } text;
        struct {
            const struct bt_wire_sample *header;
            const uint64_t *chain; /* these three of the header's sizes */
            const void *interrupted;
            const void *stack;
        } sample;
        struct {
            struct bt_wire_mappings heading;
            const char *text; /* not terminated */
            size_t size;
        } mappings;
        struct {
            struct bt_wire_wait
                told; /* `start`, `woken` if there is a peer, and `end` are in order */
            const void *stack;
            size_t stack_size;
        } wait;
        struct bt_wire_hold hold;
        struct {
            struct bt_wire_task heading;
            const void *value; /* a text that is not terminated, or at least one number */
            size_t size;
        } task;
        struct bt_wire_stretch stretch; /* `start` and `end` are in order */
        struct {
            struct bt_wire_submit heading;
            const uint64_t *labels; /* whole ones, of known kinds */
            size_t words;
        } submit;
        struct {
            struct bt_wire_timestamps heading;
            const uint64_t *ticks;
            size_t count; /* at least 2 */
        } timestamps;
    };
};

/* No record is longer. */
#define BT_AGENT_LONGEST_RECORD                                                                    \
    (2 + BT_WIRE_LONGEST_CHAIN + (sizeof(struct bt_wire_sample) + BT_WIRE_LONGEST_STACK) / 8)

#define BT_AGENT_RECORD_CUT 0
#define BT_AGENT_RECORD_DAMAGED SIZE_MAX

/* The rest of bt_agent_record_parse, for the types that are too rare to be worth inlining. */
size_t bt_agent_record_parse_payload(const uint64_t *words, size_t count,
                                     struct bt_agent_record *record);

/* Parses the record at the start of `count` words, at least one, which nobody else can write to.
 * Returns how many it takes, or one of the two results above. Its time is taken to be near `now`;
 * durations and CPU times are never negative, nor longer than a century. */
static inline size_t bt_agent_record_parse(const uint64_t *words, size_t count, int64_t now,
                                           struct bt_agent_record *record)
{
    record->type = bt_wire_type_of(words[0]);
    record->slot = bt_wire_slot_of(words[0]);
    int64_t time = bt_wire_time_of(words[0], now);
    record->time = time > 0 ? time : 1;
    if (record->type == BT_WIRE_ZONE || record->type == BT_WIRE_LEAVE)
        return 1;
    if (record->type == BT_WIRE_SHORT_CALL) {
        record->type = BT_WIRE_CALL;
        record->address = record->slot;
        return 1;
    }
    if (count < 2)
        return BT_AGENT_RECORD_CUT;
    if (record->type != BT_WIRE_CALL)
        return bt_agent_record_parse_payload(words, count, record);
    record->address = words[1];
    return 2;
}

/* Words that may begin with the records of zones and calls, which come by the million. */
struct bt_zone_run {
    const uint64_t *next;
    const uint64_t *end;
    int64_t now;          /* by the agent's clock */
    int64_t clock_offset; /* of that from ours */
    int64_t until;        /* by ours */
};

/* Parses the next record of a run that has one. Returns its words; or 0 unless it is a whole
 * BT_WIRE_ZONE, BT_WIRE_CALL or BT_WIRE_LEAVE, no later than `until`. Its time is by our clock. */
static inline size_t bt_zone_run_peek(const struct bt_zone_run *run, struct bt_agent_record *record)
{
    uint64_t opening = *run->next;
    record->type = bt_wire_type_of(opening);
    record->address = record->slot = bt_wire_slot_of(opening);
    record->time = bt_wire_time_of(opening, run->now) - run->clock_offset;
    if (record->time > run->until)
        return 0;
    if (record->type == BT_WIRE_LEAVE || record->type == BT_WIRE_ZONE)
        return 1;
    if (record->type == BT_WIRE_SHORT_CALL) {
        record->type = BT_WIRE_CALL;
        return 1;
    }
    if (record->type != BT_WIRE_CALL || run->next + 1 == run->end)
        return 0;
    record->address = run->next[1];
    return 2;
}
