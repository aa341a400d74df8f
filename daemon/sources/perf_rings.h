/* The kernel's sample buffers: one for each CPU, shared by all recordings, read in time order. */
#pragma once

#include "common/base/buffer.h"
#include "daemon/sources/system.h"

#include <linux/perf_event.h>

struct bt_perf_ring {
    int cpu;
    int fd; /* readable when the ring is a quarter full */
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    uint64_t head;
    uint64_t tail;
    uint64_t checked;      /* what lies before this can wait to be read */
    uint64_t released;     /* the tail as the kernel knows it */
    int64_t next_time;     /* of the record at `tail`; INT64_MAX when there is none */
    int64_t previous_time; /* of the record read last */
    /* The kernel loses records only while a ring is full, and tells so with the next that fits,
     * which may be much later. Any since `previous_time` were lost before this; INT64_MAX when that
     * is yet to be known. */
    int64_t emptied_by;
    bool was_full; /* set by a reading, for the caller to clear */
};

/* In a heap, by the time of the ring's next record. */
struct bt_perf_turn {
    int64_t time;
    struct bt_perf_ring *ring;
};

struct bt_perf_rings {
    BT_ARRAY(struct bt_perf_ring) each;
    size_t size;    /* of each ring's data */
    size_t filling; /* how many had records at the last reading */
    BT_ARRAY(struct bt_perf_turn) turns;
    bt_buffer unwrapped;
};

#define BT_PERF_RING_SIZE (4U << 20)

/* What every event must set, to share a ring and to be ordered in it. */
struct perf_event_attr bt_perf_attributes(uint32_t type, uint64_t config);

/* Maps the largest rings for these CPUs that the locked-memory limit allows. They belong to the
 * calling thread, which must outlive them. When the kernel refuses, the message says how to allow
 * it. */
bool bt_perf_rings_init(struct bt_perf_rings *rings, const bt_cpus *cpus, struct bt_error *error);
void bt_perf_rings_deinit(struct bt_perf_rings *rings);

/* Whether no ring holds more than `most` bytes, nor a record that fails the test. That is given
 * only the header, and each record once. */
bool bt_perf_rings_can_wait(struct bt_perf_rings *rings, size_t most,
                            bool (*can_wait)(const struct perf_event_header *record));

/* Hands over the records up to `horizon`, the present time, oldest first. A record holds only
 * during the call. */
void bt_perf_rings_read(struct bt_perf_rings *rings, int64_t horizon,
                        void (*take)(void *context, const struct bt_perf_ring *ring,
                                     const struct perf_event_header *record),
                        void *context);
