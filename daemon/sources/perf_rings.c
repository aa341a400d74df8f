#include "daemon/sources/perf_rings.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LARGEST_RECORD = 64 << 10,
    SMALLEST_RING = 2 * LARGEST_RECORD,
    /* The tail shares a cache line with the head, which the program's CPU writes at each switch. */
    RELEASE_STEP = 16 << 10,
    /* With the fields that bt_perf_attributes asks for, a sample starts with id, address, thread
     * and time, and any other record ends with thread, time and id. */
    TIME_IN_SAMPLE = sizeof(struct perf_event_header) + 24,
    TIME_BEFORE_END = 16,
    CACHE_LINE = 64,
    PREFETCHED_BYTES = 1536,
};

struct perf_event_attr bt_perf_attributes(uint32_t type, uint64_t config)
{
    return (struct perf_event_attr){
        .type = type,
        .size = sizeof(struct perf_event_attr),
        .config = config,
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .sample_id_all = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

static void explain_refusal(int code, struct bt_error *error)
{
    char level[16];
    bool has_level = BT_SYSTEM_READ(level, sizeof level, "/proc/sys/kernel/perf_event_paranoid");
    bt_error_set_errno(error, code, "the kernel refused perf_event_open");
    if (code == EMFILE || code == ENFILE)
        bt_error_advise(error, "raise the limit on open files (ulimit -n)");
    else if (!has_level)
        bt_error_advise(error, "it was built without perf events");
    else if (strtol(level, NULL, 10) > 2)
        bt_error_advise(error, "allow users to profile their own programs with: "
                               "sudo sysctl kernel.perf_event_paranoid=2");
    else if (code == EPERM || code == EACCES || code == ENOSYS)
        bt_error_advise(error,
                        "`sysctl kernel.perf_event_paranoid=2` allows it and is in force, so a "
                        "container or sandbox forbids it (for Docker, add --cap-add PERFMON)");
}

static size_t mapped_size(size_t data_size)
{
    return data_size + (size_t)sysconf(_SC_PAGESIZE);
}

void bt_perf_rings_deinit(struct bt_perf_rings *rings)
{
    bt_array_for_each(ring, &rings->each) {
        munmap(ring->control, mapped_size(rings->size));
        close(ring->fd);
    }
    bt_array_deinit(&rings->each);
    bt_array_deinit(&rings->turns);
    bt_buffer_deinit(&rings->unwrapped);
}

enum outcome {
    MAPPED,
    TOO_LARGE,
    REFUSED,
};

/* Each ring hangs on an event of our own that never counts, so that it outlives any recording. */
static enum outcome map_rings(struct bt_perf_rings *rings, const bt_cpus *cpus,
                              struct bt_error *error)
{
    bt_array_for_each(cpu, cpus) {
        struct perf_event_attr owner = bt_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
        owner.disabled = 1;
        owner.watermark = 1;
        /* At 1 kHz a quarter still takes longer than a pass does to come; at 10 kHz the rest is 10
         * ms. */
        owner.wakeup_watermark = (uint32_t)(rings->size / 4);
        int fd = bt_system->perf_open(&owner, 0, *cpu);
        if (fd < 0) {
            explain_refusal(errno, error);
            return REFUSED;
        }
        void *memory =
            mmap(NULL, mapped_size(rings->size), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (memory == MAP_FAILED) {
            bt_error_set_errno(error, errno, "cannot lock memory for the kernel's sample buffers");
            bt_error_advise(error, "raise the limit (ulimit -l), or stop another profiler");
            close(fd);
            return TOO_LARGE;
        }
        struct bt_perf_ring ring = {.cpu = *cpu,
                                    .fd = fd,
                                    .control = memory,
                                    .previous_time = bt_system_now(),
                                    .emptied_by = INT64_MAX};
        ring.data = (const uint8_t *)memory + mapped_size(0);
        bt_array_push(&rings->each, ring);
    }
    return MAPPED;
}

bool bt_perf_rings_init(struct bt_perf_rings *rings, const bt_cpus *cpus, struct bt_error *error)
{
    *rings = (struct bt_perf_rings){0};
    for (size_t size = BT_PERF_RING_SIZE; size >= SMALLEST_RING; size /= 2) {
        rings->size = size;
        enum outcome outcome = map_rings(rings, cpus, error);
        if (outcome == MAPPED)
            return true;
        bt_perf_rings_deinit(rings);
        if (outcome == REFUSED)
            break;
    }
    return false;
}

/* Records are whole multiples of 8 bytes, so neither a header nor a field is split by the wrap. */
static const void *at(const struct bt_perf_rings *rings, const struct bt_perf_ring *ring,
                      uint64_t position)
{
    return ring->data + (position & (rings->size - 1));
}

static void peek(const struct bt_perf_rings *rings, struct bt_perf_ring *ring)
{
    ring->next_time = INT64_MAX;
    if (ring->tail == ring->head)
        return;
    const struct perf_event_header *header = at(rings, ring, ring->tail);
    size_t offset = header->type == PERF_RECORD_SAMPLE ? TIME_IN_SAMPLE
                                                       : header->size - (size_t)TIME_BEFORE_END;
    ring->next_time = *(const int64_t *)at(rings, ring, ring->tail + offset);
}

static const struct perf_event_header *whole_record(struct bt_perf_rings *rings,
                                                    const struct bt_perf_ring *ring)
{
    const struct perf_event_header *header = at(rings, ring, ring->tail);
    size_t before_wrap = (size_t)(ring->data + rings->size - (const uint8_t *)header);
    if (header->size <= before_wrap)
        return header;
    rings->unwrapped.count = 0;
    bt_buffer_add(&rings->unwrapped, header, before_wrap);
    bt_buffer_add(&rings->unwrapped, ring->data, header->size - before_wrap);
    return (const void *)rings->unwrapped.items;
}

/* Samples lie 32 KiB apart, in another CPU's cache, and no processor foresees that. After a sample
 * mostly comes another of its size, whose last word tells how much of the stack was copied. */
static void prefetch_next_sample(const struct bt_perf_rings *rings, const struct bt_perf_ring *ring,
                                 const struct perf_event_header *record)
{
    uint64_t next = ring->tail + record->size;
    if (record->type != PERF_RECORD_SAMPLE || ring->head - next < record->size)
        return;
    for (size_t offset = 0; offset < PREFETCHED_BYTES; offset += CACHE_LINE)
        __builtin_prefetch(at(rings, ring, next + offset));
    __builtin_prefetch(at(rings, ring, next + record->size - sizeof(uint64_t)));
}

static void release(const struct bt_perf_rings *rings, struct bt_perf_ring *ring)
{
    if (ring->released == ring->tail)
        return;
    uint64_t used = __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED) - ring->released;
    ring->was_full |= used + LARGEST_RECORD >= rings->size;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
    ring->released = ring->tail;
}

bool bt_perf_rings_can_wait(struct bt_perf_rings *rings, size_t most,
                            bool (*can_wait)(const struct perf_event_header *record))
{
    bt_array_for_each(ring, &rings->each) {
        uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
        if (head - ring->tail > most)
            return false;
        for (ring->checked = BT_MAX(ring->checked, ring->tail); ring->checked < head;) {
            const struct perf_event_header *record = at(rings, ring, ring->checked);
            if (!can_wait(record))
                return false;
            ring->checked += record->size;
        }
    }
    return true;
}

static bool comes_before(struct bt_perf_turn a, struct bt_perf_turn b)
{
    return a.time < b.time || (a.time == b.time && a.ring < b.ring);
}

/* Moves a turn down the heap to where it belongs. */
static void sink(struct bt_perf_rings *rings, size_t place)
{
    struct bt_perf_turn *turns = rings->turns.items, sinking = turns[place];
    for (size_t child; (child = 2 * place + 1) < rings->turns.count; place = child) {
        child += child + 1 < rings->turns.count && comes_before(turns[child + 1], turns[child]);
        if (!comes_before(turns[child], sinking))
            break;
        turns[place] = turns[child];
    }
    turns[place] = sinking;
}

void bt_perf_rings_read(struct bt_perf_rings *rings, int64_t horizon,
                        void (*take)(void *context, const struct bt_perf_ring *ring,
                                     const struct perf_event_header *record),
                        void *context)
{
    /* The caller read the clock before these heads are read. So whatever caused a record below the
     * horizon (a mapping, a fork, a switch off another CPU) was written first, and is seen too. */
    rings->turns.count = 0;
    bt_array_for_each(ring, &rings->each) {
        ring->emptied_by = BT_MIN(ring->emptied_by, horizon);
        ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
        peek(rings, ring);
        if (ring->next_time <= horizon)
            bt_array_push(&rings->turns, (struct bt_perf_turn){ring->next_time, ring});
    }
    rings->filling = rings->turns.count;
    for (size_t place = rings->turns.count / 2; place--;)
        sink(rings, place);
    while (rings->turns.count && rings->turns.items[0].time <= horizon) {
        struct bt_perf_ring *oldest = rings->turns.items[0].ring;
        const struct perf_event_header *record = whole_record(rings, oldest);
        prefetch_next_sample(rings, oldest, record);
        take(context, oldest, record);
        oldest->previous_time = oldest->next_time;
        oldest->emptied_by = INT64_MAX;
        oldest->tail += record->size;
        if (oldest->tail - oldest->released >= RELEASE_STEP)
            release(rings, oldest);
        peek(rings, oldest);
        rings->turns.items[0].time = oldest->next_time;
        sink(rings, 0);
    }
    bt_array_for_each(ring, &rings->each)
        release(rings, ring);
}
