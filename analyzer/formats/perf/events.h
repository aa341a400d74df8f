/* The events that a perf.data file was recorded with. */
#pragma once

#include "common/base/array.h"
#include "common/base/map.h"
#include "common/perf/records.h"

struct bt_perf_file_event {
    struct bt_perf_layout layout;
    char *name;      /* NULL until the file gives one */
    uint32_t metric; /* 0 until it has a sample */
};

struct bt_perf_events {
    BT_ARRAY(struct bt_perf_file_event) list;
    struct bt_map by_id; /* index plus one */
};

void bt_perf_events_deinit(struct bt_perf_events *events);

/* From a perf_event_attr of any age, and the ids (u64) under which its records come. */
bool bt_perf_events_add(struct bt_perf_events *events, struct bt_cursor attributes,
                        struct bt_cursor ids, struct bt_error *error);

/* NULL when the id is not known. */
struct bt_perf_file_event *bt_perf_event_with_id(const struct bt_perf_events *events, uint64_t id);

/* The file's name for it, else the one that perf would give. The caller frees it. */
char *bt_perf_event_name(const struct bt_perf_file_event *event) BT_RETURNS_NONNULL;

/* A hybrid processor has an event for each kind of core, and they are one metric: `cycles:P` for
 * both `cpu_core/cycles/P` and `cpu_atom/cycles/P`. Other names stay. The caller frees it. */
char *bt_perf_metric_name(const char *event) BT_RETURNS_NONNULL;

/* Finds a kernel's record's event, and calls bt_perf_record_label if there is one. */
bool bt_perf_events_label(const struct bt_perf_events *events, struct bt_perf_record *record);

/* Of a record that was labelled so. NULL when it is unknown; holds until an event is added. */
static inline struct bt_perf_file_event *bt_perf_event_of(const struct bt_perf_record *record)
{
    return (struct bt_perf_file_event *)record->layout;
}
