/* Keeps a process's address space true for each of its timer samples.
 *
 * /proc tells only of the present, and by then another library may lie at a sample's address. So
 * the agent counts the unloads, and each sample carries the count. /proc is believed only while the
 * count is still the sample's. Otherwise the agent's own snapshot serves; failing that, only what
 * was loaded at the exec is known.
 */
#pragma once

#include "daemon/recorder/tracking/recording.h"
#include "daemon/sources/agent_ring.h"
#include "daemon/sources/procfs.h"

/* Start with the first two, and the rest zero. */
struct bt_timer_mappings {
    struct bt_recording *recording;
    pid_t pid;
    pid_t tid;                  /* of a thread that lives, through which to ask about all */
    struct bt_agent_ring *ring; /* of samples; NULL without an agent */
    bt_buffer first;            /* the agent's snapshot at the exec */
    int64_t first_time;
    uint32_t unloads; /* the count that the address space is of */
    uint32_t snapshots;
    uint64_t library_size;
    struct bt_proc_file status;
    pid_t status_of;
    int64_t checked_at, read_at, verified_at;
    int64_t missed_at; /* when /proc last had nothing at a sample's address */
};

/* For an exec, or the loss of the agent: then `ring` is NULL. */
void bt_timer_mappings_reset(struct bt_timer_mappings *mappings, struct bt_agent_ring *ring);

/* Of /proc/PID/status, which changes with nearly every dlopen. */
void bt_timer_mappings_note_size(struct bt_timer_mappings *mappings, uint64_t library_size);

/* Before the process's records are read: catches up with what it has loaded. */
void bt_timer_mappings_check(struct bt_timer_mappings *mappings, int64_t now);

void bt_timer_mappings_take(struct bt_timer_mappings *mappings,
                            const struct bt_agent_record *snapshot);

/* Before the sample is unwound. */
void bt_timer_mappings_prepare(struct bt_timer_mappings *mappings,
                               const struct bt_wire_sample *sample);
