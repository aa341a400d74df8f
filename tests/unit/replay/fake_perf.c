#include "tests/unit/replay/fake_perf.h"

#include "daemon/sources/perf_rings.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_DESCRIPTORS = 512,
    /* A descriptor is this plus its id. No number is used twice, which shows when one is closed. */
    FIRST_FD = 500,
};

void (*fake_perf_on_open)(size_t count);
struct fake_pmu fake_pmu;

static struct {
    size_t opened;
    struct fake_descriptor {
        struct perf_event_attr attributes;
        int cpu;
        uint64_t running;
        uint64_t lost;
        bool is_watched, is_readable;
        uint64_t woken_at; /* a ring's head, when it last became readable */
        bool follows[FAKE_MOST_THREADS];
    } descriptors[MOST_DESCRIPTORS]; /* by id */
    struct perf_event_mmap_page *rings[FAKE_MOST_CPUS];
    size_t ring_size;
    size_t ring_owners[FAKE_MOST_CPUS];
    uint64_t untold_losses[FAKE_MOST_CPUS];
} perf;

static size_t ring_offset(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void unmap_ring(int cpu)
{
    if (perf.rings[cpu])
        munmap(perf.rings[cpu], ring_offset() + BT_PERF_RING_SIZE);
}

/* It shows only in the ring's watermark. */
static size_t wanted_size(const struct perf_event_attr *attributes)
{
    return 4 * (size_t)attributes->wakeup_watermark;
}

static int perf_open(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
    if (tid < 0 || !attributes->exclude_kernel || perf.opened + 1 == MOST_DESCRIPTORS) {
        errno = EACCES;
        return -1;
    }
    if (attributes->type != PERF_TYPE_SOFTWARE &&
        (attributes->precise_ip > fake_pmu.most_precision ||
         attributes->exclude_guest < fake_pmu.demands_no_guests)) {
        errno = EOPNOTSUPP;
        return -1;
    }
    size_t id = ++perf.opened;
    BT_AUTO_CLOSE int file = memfd_create("perf", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    int fd = fcntl(file, F_DUPFD_CLOEXEC, FIRST_FD + (int)id);
    perf.descriptors[id].attributes = *attributes;
    perf.descriptors[id].cpu = cpu;
    size_t size = ring_offset() + BT_PERF_RING_SIZE;
    assert_int_equal(ftruncate(fd, (off_t)size), 0);
    if (tid) {
        perf.descriptors[id].follows[tid - FAKE_PID] = true;
        if (fake_perf_on_open)
            fake_perf_on_open(id);
    } else if (fake_pmu.largest_ring && wanted_size(attributes) > fake_pmu.largest_ring) {
        fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE);
    } else {
        perf.ring_size = wanted_size(attributes);
        perf.ring_owners[cpu] = id;
        unmap_ring(cpu);
        perf.rings[cpu] = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    }
    return fd;
}

static int perf_control(int fd, unsigned long request, uintptr_t argument)
{
    if (request == PERF_EVENT_IOC_ID)
        *(uint64_t *)argument = (uint64_t)(fd - FIRST_FD);
    else if (request != PERF_EVENT_IOC_SET_OUTPUT)
        perf.descriptors[fd - FIRST_FD].attributes.disabled = request == PERF_EVENT_IOC_DISABLE;
    return 0;
}

static ssize_t perf_read(int fd, void *bytes, size_t size)
{
    uint64_t values[] = {0, perf.descriptors[fd - FIRST_FD].running,
                         perf.descriptors[fd - FIRST_FD].lost};
    memcpy(bytes, values, BT_MIN(size, sizeof values));
    return (ssize_t)sizeof values;
}

static void watch(int epoll, int fd, bool is_watched)
{
    if (fd > FIRST_FD)
        perf.descriptors[fd - FIRST_FD].is_watched = is_watched;
    else
        epoll_ctl(epoll, is_watched ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, fd,
                  &(struct epoll_event){.events = EPOLLIN});
}

bool fake_perf_is_readable(void)
{
    for (size_t id = 1; id <= perf.opened; id++) {
        if (perf.descriptors[id].is_watched && perf.descriptors[id].is_readable)
            return true;
    }
    return false;
}

void fake_perf_poll(void)
{
    for (size_t id = 1; id <= perf.opened; id++)
        perf.descriptors[id].is_readable = false;
}

void fake_perf_reset(struct bt_system *system)
{
    for (int cpu = 0; cpu < FAKE_MOST_CPUS; cpu++)
        unmap_ring(cpu);
    memset(&perf, 0, sizeof perf);
    fake_perf_on_open = NULL;
    fake_pmu = (struct fake_pmu){0};
    system->watch = watch;
    system->perf_open = perf_open;
    system->perf_control = perf_control;
    system->perf_read = perf_read;
}

/* The next descriptor after `*id` that reports the thread on that CPU, or NULL. */
static const struct perf_event_attr *next_event(uint64_t *id, pid_t tid, int cpu)
{
    while (++*id <= perf.opened) {
        const struct fake_descriptor *descriptor = &perf.descriptors[*id];
        if (descriptor->cpu == cpu && !descriptor->attributes.disabled &&
            descriptor->follows[tid - FAKE_PID] && fcntl(FIRST_FD + (int)*id, F_GETFD) >= 0)
            return &descriptor->attributes;
    }
    return NULL;
}

size_t fake_perf_count_clocks(pid_t tid, int cpu)
{
    size_t count = 0;
    uint64_t id = 0;
    for (const struct perf_event_attr *event; (event = next_event(&id, tid, cpu));)
        count += event->sample_period != 0;
    return count;
}

size_t fake_perf_count_rings(void)
{
    size_t count = 0;
    for (int cpu = 0; cpu < FAKE_MOST_CPUS; cpu++)
        count += perf.rings[cpu] != NULL;
    return count;
}

uint64_t fake_perf_count_lost(void)
{
    uint64_t lost = 0;
    for (size_t id = 1; id <= perf.opened; id++)
        lost += perf.descriptors[id].attributes.sample_period ? perf.descriptors[id].lost : 0;
    return lost;
}

/* ---- Records ---- */

struct fake_record {
    uint32_t type;
    uint16_t misc;
    size_t count;
    uint64_t words[600];
    size_t skipped;                 /* bytes of a stack's copy, which come before the last word */
    const struct fake_stack *stack; /* what fills them, if anything does */
};

static uint64_t pair(pid_t first, pid_t second)
{
    uint64_t word;
    memcpy(&word, (pid_t[]){first, second}, sizeof word);
    return word;
}

static void add_bytes(struct fake_record *record, const void *bytes, size_t size)
{
    record->words[record->count + (size - 1) / 8] = 0;
    memcpy(record->words + record->count, bytes, size);
    record->count += (size + 7) / 8;
}

#define ADD_WORDS(record, ...)                                                                     \
    add_bytes(record, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static void write_at_head(struct perf_event_mmap_page *ring, const void *bytes, size_t size)
{
    char *data = (char *)ring + ring_offset();
    size_t start = (size_t)(ring->data_head % perf.ring_size);
    size_t first = BT_MIN(size, perf.ring_size - start);
    memcpy(data + start, bytes, first);
    memcpy(data, (const char *)bytes + first, size - first);
}

static bool put(int cpu, const struct fake_record *record)
{
    struct perf_event_mmap_page *ring = perf.rings[cpu];
    size_t size = 8 + 8 * record->count + record->skipped;
    if (ring->data_head - ring->data_tail + size > perf.ring_size)
        return false;
    struct perf_event_header header = {record->type, record->misc, (uint16_t)size};
    for (size_t i = 0; i <= record->count; i++, ring->data_head += 8) {
        if (i == record->count && record->stack)
            write_at_head(ring, record->stack->bytes, record->stack->size);
        ring->data_head += i == record->count ? record->skipped : 0;
        write_at_head(ring, i ? (const void *)&record->words[i - 1] : &header, 8);
    }
    struct fake_descriptor *owner = &perf.descriptors[perf.ring_owners[cpu]];
    if (ring->data_head - owner->woken_at > owner->attributes.wakeup_watermark) {
        owner->woken_at += owner->attributes.wakeup_watermark;
        owner->is_readable = true;
    }
    return true;
}

static void add_label(struct fake_record *record, const struct fake_thread *thread, uint64_t id)
{
    ADD_WORDS(record, pair(thread->pid, thread->tid), (uint64_t)fake.now, id);
}

/* A ring that has lost a record stays full until it is read, and tells so before the next. */
static void put_or_lose(const struct fake_thread *thread, uint64_t id,
                        const struct fake_record *record)
{
    const struct perf_event_mmap_page *ring = perf.rings[thread->cpu];
    uint64_t *untold = &perf.untold_losses[thread->cpu];
    if (*untold && ring->data_head == ring->data_tail) {
        struct fake_record loss = {.type = PERF_RECORD_LOST};
        ADD_WORDS(&loss, id, *untold);
        add_label(&loss, thread, id);
        put(thread->cpu, &loss);
        *untold = 0;
    }
    if (*untold || !put(thread->cpu, record)) {
        ++*untold;
        perf.descriptors[id].lost++;
    }
}

static void put_side_band(const struct fake_thread *thread, struct fake_record *record)
{
    uint64_t id = 0;
    for (const struct perf_event_attr *event;
         (event = next_event(&id, thread->tid, thread->cpu));) {
        /* It has a ring of its own, of which only the waking counts. */
        if (event->watermark && record->type == PERF_RECORD_SWITCH)
            perf.descriptors[id].is_readable = true;
        if (!event->task)
            continue;
        add_label(record, thread, id);
        put_or_lose(thread, id, record);
        record->count -= 3;
    }
}

void fake_perf_fork(const struct fake_thread *creator, const struct fake_thread *born)
{
    for (size_t id = 1; id <= perf.opened; id++)
        perf.descriptors[id].follows[born->tid - FAKE_PID] =
            perf.descriptors[id].follows[creator->tid - FAKE_PID];
    struct fake_record record = {.type = PERF_RECORD_FORK};
    ADD_WORDS(&record, pair(born->pid, creator->pid), pair(born->tid, creator->tid),
              (uint64_t)fake.now);
    put_side_band(creator, &record);
}

void fake_perf_exec(const struct fake_thread *thread)
{
    for (size_t id = 1; id <= perf.opened; id++) {
        struct fake_descriptor *descriptor = &perf.descriptors[id];
        if (descriptor->attributes.enable_on_exec && descriptor->follows[thread->tid - FAKE_PID])
            descriptor->attributes.disabled = descriptor->attributes.enable_on_exec = 0;
    }
    struct fake_record name = {PERF_RECORD_COMM, .misc = PERF_RECORD_MISC_COMM_EXEC};
    ADD_WORDS(&name, pair(thread->pid, thread->tid));
    add_bytes(&name, thread->name, strlen(thread->name) + 1);
    put_side_band(thread, &name);

    struct fake_record mapping = {PERF_RECORD_MMAP2, .misc = PERF_RECORD_MISC_MMAP_BUILD_ID};
    uint8_t identity[32] = {(uint8_t)fake.code.build_id_size};
    memcpy(identity + 4, fake.code.build_id, fake.code.build_id_size);
    ADD_WORDS(&mapping, pair(thread->pid, thread->tid), fake.code.start, fake.code.length,
              fake.code.offset);
    add_bytes(&mapping, identity, sizeof identity);
    add_bytes(&mapping, fake.code.path, strlen(fake.code.path) + 1);
    put_side_band(thread, &mapping);
}

void fake_perf_switch(const struct fake_thread *thread)
{
    static const uint16_t flags[] = {[BT_STATE_BLOCKED] = PERF_RECORD_MISC_SWITCH_OUT,
                                     [BT_STATE_PREEMPTED] = PERF_RECORD_MISC_SWITCH_OUT |
                                                            PERF_RECORD_MISC_SWITCH_OUT_PREEMPT};
    put_side_band(thread, &(struct fake_record){PERF_RECORD_SWITCH, .misc = flags[thread->state]});
}

void fake_perf_exit(const struct fake_thread *thread)
{
    struct fake_record record = {.type = PERF_RECORD_EXIT};
    ADD_WORDS(&record, pair(thread->pid, thread->parent), pair(thread->tid, thread->parent),
              (uint64_t)fake.now);
    put_side_band(thread, &record);
}

void fake_perf_tick(const struct fake_thread *thread, int64_t duration)
{
    uint64_t id = 0;
    for (const struct perf_event_attr *event;
         (event = next_event(&id, thread->tid, thread->cpu));) {
        if (event->type == PERF_TYPE_HARDWARE && event->config == PERF_COUNT_HW_INSTRUCTIONS &&
            thread->running / BT_MILLISECOND % BT_MAX(fake_pmu.instructions_turns, 1))
            continue;
        perf.descriptors[id].running += (uint64_t)duration;
        int64_t period = event->freq ? BT_MILLISECOND : (int64_t)event->sample_period;
        if (!period || thread->running % period >= duration)
            continue;
        struct fake_record sample = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
                                     .skipped = event->sample_stack_user};
        ADD_WORDS(&sample, id, thread->pc, pair(thread->pid, thread->tid), (uint64_t)fake.now);
        if (event->freq)
            ADD_WORDS(&sample, FAKE_EVENTS_A_MS);
        if (fake_pmu.gives_no_registers) {
            sample.skipped = 0;
            ADD_WORDS(&sample, PERF_SAMPLE_REGS_ABI_NONE, 0);
            put_or_lose(thread, id, &sample);
            continue;
        }
        ADD_WORDS(&sample, sizeof(void *) == 8 ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32);
        /* Without a stack: whichever of the registers is the pc. */
        sample.stack = thread->stack;
        for (int i = 0; i < __builtin_popcountll(event->sample_regs_user); i++)
            ADD_WORDS(&sample, sample.stack ? sample.stack->registers[i] : thread->pc);
        ADD_WORDS(&sample, event->sample_stack_user, sample.stack ? sample.stack->size : 0);
        put_or_lose(thread, id, &sample);
    }
}
