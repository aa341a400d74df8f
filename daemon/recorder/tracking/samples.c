#include "daemon/recorder/tracking/samples.h"

#include "daemon/recorder/ring/map_sizes.h"
#include "daemon/sources/system.h"

#include <linux/perf_event.h>

/* Fewer are left to speak for themselves, with their [truncated] root. */
#define SLOW_SAMPLES_A_WARNING 100

struct bt_series bt_cpu_series(const struct bt_recording *recording)
{
    return (struct bt_series){
        .kind = BT_TRACK_SAMPLES,
        .metric = "cpu",
        .unit = "ns",
        .period = BT_SECOND / recording->rate,
    };
}

uint32_t bt_push_frames(struct bt_chunk *chunk, const struct bt_frame *frames, size_t count,
                        bool is_whole)
{
    uint32_t stack = 0;
    if (!is_whole)
        stack = bt_add_named_frame(chunk->capture, 0, BT_NAME_TRUNCATED, BT_FUNCTION_PLACEHOLDER);
    for (size_t depth = 0; depth < count; depth++) {
        const struct bt_frame *frame = &frames[count - 1 - depth];
        stack = bt_chunk_push(chunk, stack, depth, frame->image, frame->offset,
                              frame->is_inferred ? BT_LOCATION_INFERRED : 0);
    }
    return stack;
}

static uint32_t push_kernel_frames(struct bt_recording *recording, struct bt_chunk *chunk,
                                   uint32_t stack, size_t depth, const struct bt_sample *sample)
{
    for (size_t i = sample->kernel_frame_count; i--;) {
        uint64_t address = sample->kernel_frames[i];
        if (address >= (uint64_t)PERF_CONTEXT_MAX)
            continue;
        bool is_leaf = i == 0 || sample->kernel_frames[i - 1] >= (uint64_t)PERF_CONTEXT_MAX;
        stack = bt_chunk_push(chunk, stack, depth++, bt_image_cache_kernel(recording->images),
                              is_leaf ? address : address - 1, 0);
    }
    return stack;
}

struct bt_unwound bt_add_sample(struct bt_recording *recording, struct bt_live_thread *thread,
                                const struct bt_sample *sample)
{
    struct bt_chunk *chunk = bt_ring_chunk(&recording->ring, BT_QUEUE_MAIN);
    struct bt_event event = {.time = sample->time, .value = sample->weight, .samples = 1};
    struct bt_unwound unwound = {.end = BT_UNWIND_LOST};
    if (sample->registers) {
        struct bt_stack_sources sources = {sample->chain,        sample->chain_count,
                                           sample->interrupted,  bt_system->read_memory,
                                           thread->identity.tid, &thread->outermost};
        unwound = bt_unwind_with(recording->unwinder, &thread->process->space, sample->registers,
                                 sample->stack, sample->stack_size, &sources);
        event.stack =
            bt_push_frames(chunk, unwound.frames, unwound.count, unwound.end == BT_UNWIND_COMPLETE);
    }
    if (unwound.slow && ++recording->slow_samples % SLOW_SAMPLES_A_WARNING == 0)
        bt_info_warn(&recording->info,
                     "Reading %s was slow, and stacks that led through it meanwhile are truncated.",
                     unwound.slow->path);
    event.stack = push_kernel_frames(recording, chunk, event.stack, unwound.count, sample);
    uint32_t track =
        bt_chunk_track_again(chunk, &thread->identity, sample->series, &thread->samples_track);
    bt_chunk_add(chunk, track, &event);
    bt_map_sizes_update(chunk, sample->time);
    /* Both the thread's stack and a JIT compiler's map are read as they are now. */
    if (unwound.was_read_later || chunk->map_sizes.count)
        recording->urgent_until = sample->time + BT_SECOND;
    return unwound;
}

void bt_fault_in_stack(struct bt_live_thread *thread, uint64_t end_of_copy)
{
    /* Once for each place: a copy that ends at the top of the stack will always end there. */
    if (thread->faulted_in == end_of_copy)
        return;
    thread->faulted_in = end_of_copy;
    BT_AUTO_FREE void *bytes = bt_reallocate(NULL, BT_LARGEST_STACK_COPY, 1);
    bt_system->read_memory(thread->identity.tid, end_of_copy, bytes, BT_LARGEST_STACK_COPY);
}

static bool is_prime(int64_t number)
{
    for (int64_t divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0)
            return false;
    }
    return true;
}

int64_t bt_prime_near(int64_t rate)
{
    for (int64_t distance = 0;; distance++) {
        if (is_prime(rate - distance))
            return rate - distance;
        if (is_prime(rate + distance))
            return rate + distance;
    }
}
