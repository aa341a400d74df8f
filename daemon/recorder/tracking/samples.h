/* From a thread's registers and stack bytes to a sample in the ring, whichever sampler took it. */
#pragma once

#include "daemon/recorder/tracking/recording.h"

/* The most that a sampler can copy: a kernel record's size has 16 bits. */
#define BT_LARGEST_STACK_COPY 65528

struct bt_sample {
    int64_t time;
    double weight;
    const struct bt_series *series;
    const struct bt_registers *registers; /* NULL when the thread had no user mode */
    const void *stack;
    size_t stack_size;
    const uint64_t *kernel_frames; /* as perf gives them; may be NULL */
    size_t kernel_frame_count;
    const uint64_t *chain; /* these three as in struct bt_stack_sources */
    size_t chain_count;
    struct bt_stack_piece interrupted;
};

/* The series of the `cpu` metric, for the recording's rate. */
struct bt_series bt_cpu_series(const struct bt_recording *recording);

/* Returns how the unwinding went. */
struct bt_unwound bt_add_sample(struct bt_recording *recording, struct bt_live_thread *thread,
                                const struct bt_sample *sample);

/* The kernel stops copying at a page that the program never touched, as in a large buffer that is
 * partly used. Reading the range from outside maps such pages, so that later copies are whole. */
void bt_fault_in_stack(struct bt_live_thread *thread, uint64_t end_of_copy);

/* A stack from frames that are given leaf first, under `[truncated]` unless it is whole. */
uint32_t bt_push_frames(struct bt_chunk *chunk, const struct bt_frame *frames, size_t count,
                        bool is_whole);

/* The prime nearest to a rate, which cannot beat with a frame rate or a timer. */
int64_t bt_prime_near(int64_t rate);
