/* Joins chunks into one capture with names. For the writer thread. */
#pragma once

#include "common/capture/copier.h"
#include "daemon/recorder/saving/addresses.h"

/* A thread that some chunk told of. It gets a row only once an event needs it. */
struct bt_assembled_thread {
    uint32_t id;
    uint32_t revision;
    struct bt_thread row;
};

struct bt_assembly {
    struct bt_capture *capture;
    struct bt_addresses addresses;
    /* The memory that the names of zones may take, and likewise those of marks and counters, and
     * the values of zones. Past it, an event with a new name is counted and left out; a zone stays,
     * as `[unknown]`. At first there is no limit. */
    size_t most_name_bytes;

    struct bt_range ranges[BT_TRACK_KIND_END]; /* that events are clipped to, by their kind */
    struct bt_copier copier;
    const struct bt_chunk *chunk; /* the one that is being copied */
    struct bt_map threads_by_serial;
    BT_ARRAY(struct bt_assembled_thread) threads;
    size_t name_bytes[BT_QUEUE_COUNT];
    uint64_t unnamed_zones, dropped_marks;
    size_t value_bytes;
    bool has_dropped_values;
};

/* `cpu` is the series of the CPU samples, whose metric is there even when no sample is. The
 * assembly must not move afterwards. */
void bt_assembly_init(struct bt_assembly *assembly, struct bt_names *names,
                      const struct bt_series *cpu);
void bt_assembly_deinit(struct bt_assembly *assembly);

/* Chunks that share a track must come in order. */
void bt_assembly_add(struct bt_assembly *assembly, const struct bt_chunk *chunk);

/* Adds what a ring held (bt_ring_pin) of the range in `info`. Where the ring's `whole_from` says
 * that some of it is gone, the range is shortened or the gap marked, with a warning. */
void bt_assembly_add_window(struct bt_assembly *assembly, const bt_chunks *chunks,
                            const int64_t whole_from[BT_QUEUE_COUNT], struct bt_info *info);

/* Adds a mark that concerns the whole capture. */
void bt_assembly_mark(struct bt_assembly *assembly, enum bt_mark mark, struct bt_range span,
                      const char *text);

/* The bytes of all that cannot be written out and forgotten: the tables, and the threads. */
size_t bt_assembly_memory(const struct bt_assembly *assembly);

/* Gives the capture `info`, with the totals and warnings that its events call for, and finishes it.
 */
void bt_assembly_finish(struct bt_assembly *assembly, const struct bt_info *info);
