/* The events that a perf.data file was recorded with, and the layout that each gives its records.
 */
#pragma once

#include "common/base/array.h"
#include "common/base/cursor.h"
#include "common/base/map.h"

#include <linux/perf_event.h>

/* What is needed of a perf_event_attr. */
struct bt_perf_event {
    uint32_t type;
    uint64_t config;
    uint64_t period; /* or frequency */
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t branch_sample_type;
    uint64_t user_registers;
    bool is_inherited;
    bool has_frequency;
    bool labels_all_records; /* sample_id_all */
    char *name;              /* NULL until the file gives one */
    uint32_t metric;         /* 0 until it has a sample */
};

struct bt_perf_events {
    BT_ARRAY(struct bt_perf_event) list;
    struct bt_map by_id; /* index plus one */
};

void bt_perf_events_deinit(struct bt_perf_events *events);

/* From a perf_event_attr of any age, and the ids (u64) under which its records come. */
bool bt_perf_events_add(struct bt_perf_events *events, struct bt_cursor attributes,
                        struct bt_cursor ids, struct bt_error *error);

/* NULL when the id is not known. */
struct bt_perf_event *bt_perf_event_with_id(const struct bt_perf_events *events, uint64_t id);

/* The file's name for it, else the one that perf would give. The caller frees it. */
char *bt_perf_event_name(const struct bt_perf_event *event) BT_RETURNS_NONNULL;

struct bt_perf_record {
    uint32_t type;
    uint16_t misc;
    struct bt_cursor body;
    uint64_t place; /* in the file, for messages */

    /* From a sample's start, or another record's end. What the event does not record is 0. */
    struct bt_perf_event *event; /* NULL when it is unknown; holds until an event is added */
    int32_t pid;
    int32_t tid;
    uint64_t time;
    uint32_t cpu;
    uint64_t ip;
    uint64_t period;
};

/* Fills in the second half of a kernel's record, and takes those bytes out of `body`. False when
 * the record is too short. */
bool bt_perf_record_label(const struct bt_perf_events *events, struct bt_perf_record *record);

/* The parts of a sample that vary in size. Those that it lacks are empty. */
struct bt_perf_sample {
    struct bt_cursor counts; /* each: the value, the id, and `count_size` - 16 bytes more */
    size_t count_size;
    struct bt_cursor chain;
    struct bt_cursor calls; /* LBR entries (from, to, flags), when they are a call stack */
    uint64_t abi;
    struct bt_cursor registers;
    struct bt_cursor stack;
};

/* For a labelled sample with an event. False when it is too short. */
bool bt_perf_sample_parse(const struct bt_perf_record *record, struct bt_perf_sample *sample);
