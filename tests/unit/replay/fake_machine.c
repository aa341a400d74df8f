#include "tests/unit/replay/fake_machine.h"

#include "common/symbols/process_maps.h"
#include "common/unwind/address_space.h"
#include "tests/unit/replay/fake_agent.h"
#include "tests/unit/replay/fake_perf.h"
#include "tests/unit/unit.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define YEAR_2020 (INT64_C(1577836800) * BT_SECOND)

struct fake_machine fake;

/* Each differs, or the compiler would make them one. */
static volatile int place;

void work(void)
{
    place = 1;
}

void other_work(void)
{
    place = 2;
}

void nap(void)
{
    place = 3;
}

static int64_t read_clock(clockid_t clock)
{
    if (clock >= 0)
        return fake.now + (clock == CLOCK_REALTIME ? YEAR_2020 : 0);
    int64_t total = 0;
    bool lives = false;
    for (const struct fake_thread *thread = fake.threads; thread < fake.threads + fake.thread_count;
         thread++) {
        if (thread->pid == ~(clock >> 3)) {
            total += thread->running;
            lives |= thread->state != 0;
        }
    }
    return lives ? total : -1;
}

static void list_online_cpus(bt_cpus *cpus)
{
    bt_cpus_parse(fake.online, cpus);
}

/* Stacks are empty, so each has its leaf alone. */
static size_t read_memory(pid_t pid, uint64_t address, void *bytes, size_t size)
{
    (void)pid;
    if (address - FAKE_MEMORY >= sizeof fake.memory)
        return 0;
    size = BT_MIN(size, (size_t)(FAKE_MEMORY + sizeof fake.memory - address));
    memcpy(bytes, (const char *)fake.memory + (address - FAKE_MEMORY), size);
    return size;
}

static bool read_mappings(struct bt_address_space *space, struct bt_image_cache *cache, pid_t pid,
                          struct bt_error *error)
{
    if (!fake_thread(pid)->state)
        return bt_fail(error, "it has ended");
    bt_address_space_add(space, cache, &fake.code);
    return true;
}

/* Known by its build id, since an inode would be judged by the real clock. */
static struct bt_mapping own_code(void)
{
    static char path[PATH_MAX];
    static uint8_t build_id[20];
    struct bt_mapping code = {0};
    struct bt_error error;
    BT_AUTO_PROCESS_MAPS maps = {0};
    assert_true(bt_process_maps_read(getpid(), &maps, &error));
    bt_array_for_each(map, &maps.maps) {
        if ((uintptr_t)work - map->mapping.start < map->mapping.length)
            code = map->mapping;
    }
    snprintf(path, sizeof path, "%s", code.path);
    BT_AUTO_IMAGE *image = bt_image_open(path, &error);
    size_t size = BT_MIN(strlen(image->build_id) / 2, sizeof build_id);
    for (size_t i = 0; i < size; i++)
        build_id[i] = (uint8_t)strtol(
            (char[]){image->build_id[2 * i], image->build_id[2 * i + 1], 0}, NULL, 16);
    return (struct bt_mapping){FAKE_PID, code.start,           code.length,          code.offset,
                               path,     .build_id = build_id, .build_id_size = size};
}

static int open_pidfd(pid_t pid)
{
    (void)pid;
    return -1;
}

void fake_reset(const char *root, struct bt_system *system)
{
    fake.now = FAKE_START;
    fake.online = "0-1";
    fake.code = own_code();
    fake.thread_count = 0;
    *system = (struct bt_system){root,
                                 read_clock,
                                 .list_online_cpus = list_online_cpus,
                                 .read_memory = read_memory,
                                 .read_mappings = read_mappings,
                                 .open_pidfd = open_pidfd};
    fake_perf_reset(system);
    fake_agent_reset(system);
}

static struct fake_thread *add_thread(const char *name, enum bt_state state)
{
    assert_true(fake.thread_count < FAKE_MOST_THREADS);
    pid_t tid = FAKE_PID + (pid_t)fake.thread_count++;
    struct fake_thread *thread = fake_thread(tid);
    *thread =
        (struct fake_thread){tid, tid, 1, .state = state, .pc = (uintptr_t)nap, .is_changed = true};
    snprintf(thread->name, sizeof thread->name, "%.15s", name);
    return thread;
}

pid_t fake_spawn(const char *name)
{
    return add_thread(name, BT_STATE_BLOCKED)->tid;
}

static pid_t create(const struct fake_thread *creator, bool is_process)
{
    struct fake_thread *born = add_thread(creator->name, BT_STATE_PREEMPTED);
    born->pid = is_process ? born->tid : creator->pid;
    born->parent = is_process ? creator->pid : creator->parent;
    born->cpu = creator->cpu;
    fake_perf_fork(creator, born);
    fake_agent_begin(born);
    return born->tid;
}

pid_t fake_start_thread(pid_t creator)
{
    return create(fake_thread(creator), false);
}

pid_t fake_fork(pid_t creator)
{
    return create(fake_thread(creator), true);
}

void fake_exec(pid_t pid, const char *name)
{
    struct fake_thread *thread = fake_thread(pid);
    fake_run(pid, thread->cpu, work);
    snprintf(thread->name, sizeof thread->name, "%.15s", name);
    fake_perf_exec(thread);
    fake_agent_begin(thread);
}

void fake_run(pid_t tid, int cpu, void (*code)(void))
{
    struct fake_thread *thread = fake_thread(tid);
    thread->pc = (uintptr_t)code;
    thread->is_changed = true;
    if (thread->state == BT_STATE_RUNNING)
        return;
    thread->state = BT_STATE_RUNNING;
    thread->cpu = cpu;
    fake_perf_switch(thread);
}

void fake_leave(pid_t tid, enum bt_state state)
{
    struct fake_thread *thread = fake_thread(tid);
    thread->state = state;
    thread->running++; /* a switch takes time, so /proc's totals always show one */
    thread->is_changed = true;
    ++*(state == BT_STATE_BLOCKED ? &thread->sleeps : &thread->preemptions);
    if (state == BT_STATE_BLOCKED)
        thread->pc = (uintptr_t)nap;
    fake_perf_switch(thread);
}

void fake_exit(pid_t tid)
{
    struct fake_thread *thread = fake_thread(tid);
    fake_run(tid, thread->cpu, work);
    fake_perf_exit(thread);
    fake_agent_exit(thread);
    thread->state = 0;
}

void fake_tick(int64_t duration)
{
    fake.now += duration;
    for (struct fake_thread *thread = fake.threads; thread < fake.threads + fake.thread_count;
         thread++) {
        if (thread->state == BT_STATE_PREEMPTED)
            thread->waiting += duration;
        if (thread->state != BT_STATE_RUNNING)
            continue;
        thread->running += duration;
        thread->is_changed = true;
        fake_perf_tick(thread, duration);
        fake_agent_tick(thread, duration);
    }
}
