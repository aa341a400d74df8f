/* One thing that the kernel counts or reports, for some threads and all that they start.
 *
 * The kernel follows new threads only through events that are bound to one CPU, so this holds a
 * descriptor for each first thread on each CPU, and each writes to that CPU's ring.
 */
#pragma once

#include "common/perf/records.h"
#include "daemon/sources/events/events.h"
#include "daemon/sources/perf_rings.h"
#include "daemon/sources/procfs.h"

struct bt_perf_descriptor {
    int fd;
    int cpu;
    uint64_t id; /* in the records of this thread and its descendants */
};

struct bt_perf_event {
    struct perf_event_attr attributes; /* as the kernel accepted them */
    struct bt_perf_layout layout;
    bt_event_codes codes; /* borrowed; if there are any, they give each CPU its type and config */
    BT_ARRAY(struct bt_perf_descriptor) descriptors;
};

struct bt_perf_layout bt_perf_layout_of(const struct perf_event_attr *attributes);

/* The id of the event that wrote a record in a ring. */
uint64_t bt_perf_record_id(const struct perf_event_header *header);
/* That record, labelled by its event. False when it is too short. */
bool bt_perf_event_label(const struct bt_perf_event *event, const struct perf_event_header *header,
                         struct bt_perf_record *record);

/* `tids` holding just -1 means everything on each CPU. Threads that have ended are passed over.
 * Returns 0, or an errno value with nothing left open. */
int bt_perf_event_init(struct bt_perf_event *event, const struct perf_event_attr *attributes,
                       const bt_pids *tids, const struct bt_perf_rings *rings);
/* The same, on the CPUs that have a code. The codes must outlive the event. */
int bt_perf_event_init_coded(struct bt_perf_event *event, const struct perf_event_attr *attributes,
                             bt_event_codes codes, const bt_pids *tids,
                             const struct bt_perf_rings *rings);
void bt_perf_event_deinit(struct bt_perf_event *event);

/* Adds a thread. Returns 0 or an errno value. */
int bt_perf_event_follow(struct bt_perf_event *event, pid_t tid, const struct bt_perf_rings *rings);
bool bt_perf_event_has(const struct bt_perf_event *event, uint64_t id);
/* Closes one descriptor, which ends what its thread's descendants inherited of it too. */
void bt_perf_event_drop(struct bt_perf_event *event, uint64_t id);

void bt_perf_event_enable(struct bt_perf_event *event, bool enabled);

struct bt_perf_totals {
    uint64_t lost;   /* its records that found the ring full */
    bool knows_lost; /* since Linux 6.0 */
};

struct bt_perf_totals bt_perf_event_totals(const struct bt_perf_event *event, int cpu);

/* The ns during which it counted, on the CPUs that have one of the codes. */
uint64_t bt_perf_event_time_running(const struct bt_perf_event *event, const bt_event_codes *codes);

/* The id of a kernel tracepoint and the offset of one of its fields, when tracefs is readable. */
bool bt_perf_find_tracepoint(const char *path, const char *field, uint64_t *id, size_t *offset);
/* Tracepoints give the pids of the first PID namespace, which in another are other threads'. */
bool bt_perf_tracepoints_use_our_pids(void);
