#include "tests/unit/perf/fake_kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define RING_SIZE (256U << 10)

enum {
    MOST_DESCRIPTORS = 1024,
    MOST_CPUS = 32,
};

struct fake_kernel fake_kernel;

static struct {
    size_t threads;
    size_t opened;
    struct fake_descriptor {
        int fd;
        struct perf_event_attr attributes;
        int cpu;
        uint64_t threads; /* a bit for each that has it */
        uint64_t lost;
    } descriptors[MOST_DESCRIPTORS]; /* by id */
    uint64_t untold_losses[MOST_CPUS];
} state;

void fake_reset(const char *online)
{
    fake_kernel = (struct fake_kernel){.online = online};
    memset(&state, 0, sizeof state);
    state.threads = 1;
}

static uint64_t bit_of(pid_t tid)
{
    return UINT64_C(1) << (tid - FAKE_PID);
}

static bool reports(uint64_t id, pid_t tid, int cpu)
{
    const struct fake_descriptor *descriptor = &state.descriptors[id];
    return descriptor->threads & bit_of(tid) && descriptor->cpu == cpu &&
           !descriptor->attributes.disabled && fcntl(descriptor->fd, F_GETFD) >= 0;
}

static bool put(int cpu, uint32_t type, const uint64_t *words, size_t count, size_t size)
{
    const struct bt_perf_ring *ring = fake_kernel.rings->each.items;
    while (ring->cpu != cpu)
        ring++;
    if (ring->control->data_head - ring->control->data_tail + size > RING_SIZE)
        return false;
    struct perf_event_header header = {type, 0, (uint16_t)size};
    for (size_t i = 0; i < size / 8; i++, ring->control->data_head += 8) {
        const void *word = i == 0 ? (void *)&header : i <= count ? &words[i - 1] : &(uint64_t){0};
        memcpy((uint8_t *)ring->data + ring->control->data_head % RING_SIZE, word, 8);
    }
    return true;
}

static uint64_t pair(pid_t first, pid_t second)
{
    uint64_t word;
    memcpy(&word, (pid_t[]){first, second}, sizeof word);
    return word;
}

pid_t fake_fork(pid_t creator, int cpu, int64_t time)
{
    pid_t tid = FAKE_PID + (pid_t)state.threads++;
    for (uint64_t id = 1; id <= state.opened; id++) {
        if (state.descriptors[id].threads & bit_of(creator))
            state.descriptors[id].threads |= bit_of(tid);
        uint64_t words[] = {pair(FAKE_PID, FAKE_PID), pair(tid, creator), (uint64_t)time,
                            pair(FAKE_PID, creator),  (uint64_t)time,     id};
        if (state.descriptors[id].attributes.task && reports(id, creator, cpu))
            put(cpu, PERF_RECORD_FORK, words, BT_COUNT_OF(words), 8 + sizeof words);
    }
    return tid;
}

static bool is_clock(uint64_t id, pid_t tid, int cpu)
{
    return state.descriptors[id].attributes.sample_period && reports(id, tid, cpu);
}

void fake_sample(pid_t tid, int cpu, int64_t time, size_t size)
{
    for (uint64_t id = 1; id <= state.opened; id++) {
        if (!is_clock(id, tid, cpu))
            continue;
        uint64_t *untold = &state.untold_losses[cpu];
        uint64_t loss[] = {id, *untold, pair(FAKE_PID, tid), (uint64_t)time, id};
        uint64_t sample[] = {id, pair(FAKE_PID, tid), (uint64_t)time};
        if (*untold && put(cpu, PERF_RECORD_LOST, loss, BT_COUNT_OF(loss), 8 + sizeof loss))
            *untold = 0;
        if (*untold || !put(cpu, PERF_RECORD_SAMPLE, sample, BT_COUNT_OF(sample), size)) {
            ++*untold;
            state.descriptors[id].lost++;
        }
    }
}

size_t fake_count_clocks(pid_t tid, int cpu)
{
    size_t count = 0;
    for (uint64_t id = 1; id <= state.opened; id++)
        count += is_clock(id, tid, cpu);
    return count;
}

/* NOLINTBEGIN: the linker's names */
#define STAND_IN(type, name, ...)                                                                  \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

STAND_IN(void, bt_cpus_list_online, bt_cpus *cpus)
{
    bt_cpus_parse(fake_kernel.online, cpus);
}

STAND_IN(bool, bt_perf_rings_init, struct bt_perf_rings *rings, const bt_cpus *cpus,
         struct bt_error *error)
{
    (void)error;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    *rings = (struct bt_perf_rings){.size = RING_SIZE};
    bt_array_for_each(cpu, cpus) {
        uint8_t *memory = mmap(NULL, page + RING_SIZE, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        bt_array_push(&rings->each, (struct bt_perf_ring){*cpu, -1, (void *)memory, memory + page,
                                                          .emptied_by = INT64_MAX});
    }
    fake_kernel.rings = rings;
    return true;
}

STAND_IN(int, bt_perf_event_follow, struct bt_perf_event *event, pid_t tid,
         const struct bt_perf_rings *rings)
{
    bt_array_for_each(ring, &rings->each) {
        /* A real descriptor, with a number that is not used again, shows when it is closed. */
        uint64_t id = ++state.opened;
        BT_AUTO_CLOSE int any = open("/dev/null", O_RDONLY);
        int fd = fcntl(any, F_DUPFD, 100 + (int)id);
        state.descriptors[id] =
            (struct fake_descriptor){fd, event->attributes, ring->cpu, bit_of(tid), 0};
        bt_array_push(&event->descriptors, (struct bt_perf_descriptor){fd, ring->cpu, id});
        if (fake_kernel.on_open)
            fake_kernel.on_open(state.opened);
    }
    return 0;
}

STAND_IN(int, bt_perf_event_init, struct bt_perf_event *event,
         const struct perf_event_attr *attributes, const bt_pids *tids,
         const struct bt_perf_rings *rings)
{
    *event = (struct bt_perf_event){*attributes, .layout = bt_perf_layout_of(attributes)};
    bt_array_for_each(tid, tids) {
        if (*tid < 0)
            return EACCES;
        __wrap_bt_perf_event_follow(event, *tid, rings);
    }
    return 0;
}

STAND_IN(struct bt_perf_totals, bt_perf_event_totals, const struct bt_perf_event *event, int cpu)
{
    struct bt_perf_totals totals = {.knows_lost = true};
    bt_array_for_each(descriptor, &event->descriptors)
        totals.lost += descriptor->cpu == cpu ? state.descriptors[descriptor->id].lost : 0;
    return totals;
}

STAND_IN(void, bt_proc_list_family, pid_t pid, bt_pids *family)
{
    bt_array_push(family, pid);
}

STAND_IN(void, bt_proc_list_threads, pid_t pid, bt_pids *tids)
{
    for (size_t i = 0; i < state.threads; i++)
        bt_array_push(tids, pid + (pid_t)i);
}

STAND_IN(bool, bt_proc_read_status, pid_t pid, pid_t tid, struct bt_proc_status *status)
{
    (void)tid;
    *status = (struct bt_proc_status){.name = "fake", .state = 'S'};
    return pid == FAKE_PID;
}
/* NOLINTEND */
