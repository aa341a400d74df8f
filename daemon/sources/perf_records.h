/* The kernel's perf records, for events made with bt_perf_attributes, as plain fields. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Pointers lead into the record. */
struct bt_perf_record {
    uint32_t type;
    uint16_t misc;
    pid_t pid; /* for a fork, of the new thread */
    pid_t tid;
    int64_t time;
    pid_t writer_pid, writer_tid; /* the thread that ran, and whose event wrote this */
    union {
        struct {
            uint64_t period;               /* 0 unless the event asks for it */
            const uint64_t *kernel_frames; /* leaf first, with PERF_CONTEXT markers */
            size_t kernel_frame_count;
            const uint8_t *raw;
            size_t raw_size;
            uint64_t abi;
            const uint64_t *registers; /* NULL when the thread has no user mode */
            const uint8_t *stack;
            size_t stack_size;
        } sample;
        struct {
            uint64_t start, length, file_offset, inode;
            dev_t device;
            const char *path;
        } mapping;
        /* A fork's parent, or the other side of a switch on a whole CPU. */
        struct {
            pid_t pid, tid;
        } other;
        const char *name;
        uint64_t lost;
    };
};

/* The id of the event that wrote a record. */
uint64_t bt_perf_record_id(const struct perf_event_header *header);

/* `attributes` are that event's. False for a record that is shorter than they say. */
bool bt_perf_record_parse(const struct perf_event_header *header,
                          const struct perf_event_attr *attributes, struct bt_perf_record *record);
