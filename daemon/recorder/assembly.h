/* Joins chunks into one capture with names. For the writer thread. */
#pragma once

#include "daemon/names/names.h"
#include "daemon/recorder/chunk.h"

/* A thread that some chunk told of. It gets a row only once an event needs it. */
struct bt_assembled_thread {
    uint32_t id;
    uint32_t revision;
    struct bt_thread row;
};

struct bt_assembly {
    struct bt_capture *capture;
    struct bt_names *names;
    /* Events are clipped to this, by the kind of their track. At first it is all time. */
    struct bt_range ranges[BT_TRACK_KIND_END];

    struct bt_map stacks_by_address; /* a cache, by image, offset, flags and parent */
    struct bt_map threads_by_serial;
    BT_ARRAY(struct bt_assembled_thread) threads;
    uint64_t refused_events;
    int64_t lost_samples, lost_zones, worst_frame;
};

/* `cpu` is the series of the CPU samples, whose metric is there even when no sample is. */
void bt_assembly_init(struct bt_assembly *assembly, struct bt_names *names,
                      const struct bt_series *cpu);
void bt_assembly_deinit(struct bt_assembly *assembly);

/* Chunks that share a track must come in order. */
void bt_assembly_add(struct bt_assembly *assembly, const struct bt_chunk *chunk);

/* Adds a mark that concerns the whole capture. */
void bt_assembly_mark(struct bt_assembly *assembly, enum bt_mark mark, struct bt_range span,
                      const char *text);

/* Gives the capture `info`, with the totals and warnings that its events call for, and finishes it.
 */
void bt_assembly_finish(struct bt_assembly *assembly, const struct bt_info *info);

/* Has the names of a chunk's addresses looked up, ahead of any trigger. */
void bt_prepare_names(struct bt_names *names, const struct bt_chunk *chunk);
