/* Replays a real program's samples as those of many threads on a large fake machine, and prints
 * for each size the share of a core that the drain took, in percent.
 *
 * usage: drain_at_scale PID CPUS:THREADS...     The process must be busy, and is left stopped. */
#include "common/unwind/address_space.h"
#include "daemon/names/names.h"
#include "daemon/sources/perf_event.h"
#include "tests/unit/replay/fake_perf.h"
#include "tests/unit/replay/replay.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
    /* So that no sample comes twice in one second's chunk, even on 64 CPUs. */
    SAMPLES = 64000,
    SAMPLING_RATE = 20011,
    STACK_COPY = 32 << 10,
    /* In ms. The warm-up has the faster passes of a start, and fills the unwinder's cache. */
    STARTING = 100,
    WARM_UP = 1000,
    MEASURED = 2000,
    TIME_SLICE = 4,
    /* What an ordinary user may lock: so much, and so much more for each CPU. */
    LOCKABLE = 8 << 20,
    LOCKABLE_A_CPU = 512 << 10,
};

static pid_t program;
static BT_ARRAY(struct fake_stack) samples;

static void keep_sample(void *event, const struct bt_perf_ring *ring,
                        const struct perf_event_header *header)
{
    (void)ring;
    struct bt_perf_record record;
    struct bt_perf_sample parts;
    if (header->type == PERF_RECORD_SAMPLE && bt_perf_event_label(event, header, &record) &&
        bt_perf_sample_parse(&record, &parts) && parts.abi && parts.stack.size)
        bt_array_push(&samples, (struct fake_stack){
                                    bt_copy_bytes(parts.registers.bytes, parts.registers.size),
                                    bt_copy_bytes(parts.stack.bytes, parts.stack.size),
                                    parts.stack.size,
                                });
}

static bool sample_program(struct bt_error *error)
{
    bt_cpus cpus = {0};
    struct bt_perf_rings rings;
    bt_cpus_list_online(&cpus);
    if (!bt_perf_rings_init(&rings, &cpus, error))
        return false;
    struct perf_event_attr clock = bt_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    clock.sample_period = BT_SECOND / SAMPLING_RATE;
    clock.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    clock.sample_regs_user = bt_registers_perf_mask(BT_ARCHITECTURE_NATIVE);
    clock.sample_stack_user = STACK_COPY;
    struct bt_perf_event event;
    int code = bt_perf_event_init(&event, &clock, &(bt_pids){&program, 1, 1}, &rings);
    for (int64_t deadline = bt_now() + 60 * BT_SECOND;
         !code && samples.count < SAMPLES && bt_now() < deadline; usleep(1000))
        bt_perf_rings_read(&rings, bt_now(), keep_sample, &event);
    kill(program, SIGSTOP);
    bt_perf_event_deinit(&event);
    bt_perf_rings_deinit(&rings);
    bt_array_deinit(&cpus);
    return samples.count >= SAMPLES || bt_fail(error, "process %d gave too few samples", program);
}

static bool read_mappings(struct bt_address_space *space, struct bt_image_cache *cache, pid_t pid,
                          struct bt_error *error)
{
    (void)pid;
    return bt_address_space_read(space, cache, program, error);
}

/* Each CPU is always busy. Where there are more threads, they take turns, and every other one goes
 * to sleep at the end of its own. */
static void run_until(int64_t end, int cpus, int threads)
{
    int turns = BT_MAX(threads / cpus, 1);
    for (int64_t time = (fake.now - FAKE_START) / MS; time < end; time++) {
        for (int cpu = 0; cpu < cpus; cpu++) {
            int64_t turn = (time + cpu) / TIME_SLICE;
            pid_t tid = FAKE_PID + cpu + cpus * (int)(turn % turns);
            pid_t before = FAKE_PID + cpu + cpus * (int)((turn + turns - 1) % turns);
            if (before != tid && fake_thread(before)->state == BT_STATE_RUNNING)
                fake_leave(before, turn % 2 ? BT_STATE_BLOCKED : BT_STATE_PREEMPTED);
            fake_run(tid, cpu, work);
            fake_thread(tid)->stack = &samples.items[(cpu * 1000 + time) % SAMPLES];
        }
        fake_tick(MS);
        /* Keeping a /proc of so many threads would take minutes, so waits get no stacks. */
        for (int i = 0; i < threads; i++)
            fake.threads[i].is_changed = false;
        replay_until(time + 1);
    }
}

static void check_samples(const struct bt_capture *capture, int cpus)
{
    size_t count = 0, truncated = 0;
    for (size_t i = 0; i < fake.thread_count; i++) {
        AUTO_EVENTS events = events_of(capture, BT_TRACK_SAMPLES, fake.threads[i].tid);
        count += events.count;
        bt_array_for_each(event, &events) {
            uint32_t root = event->stack;
            while (bt_stack_at(capture, root)->parent)
                root = bt_stack_at(capture, root)->parent;
            truncated += strcmp(leaf_of(capture, root), BT_NAME_TRUNCATED) == 0;
        }
    }
    assert_int_equal(fake_perf_count_lost(), 0);
    /* The default --memory may hold less than the whole run. */
    int64_t held = (capture->info.end - BT_MAX(capture->info.start, AT(STARTING))) / MS;
    assert_in_range(held, MEASURED / 10, WARM_UP + MEASURED);
    assert_near((int64_t)count, cpus * held, cpus * held / 50);
    assert_true(truncated <= count / 100);
}

/* Confines this thread, and those that it starts, to the first or the last of the allowed CPUs. */
static void move_to(bool is_last)
{
    static cpu_set_t allowed;
    if (!CPU_COUNT(&allowed))
        assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    size_t cpu = is_last ? CPU_SETSIZE - 1 : 0;
    while (!CPU_ISSET(cpu, &allowed))
        cpu = is_last ? cpu - 1 : cpu + 1;
    cpu_set_t one = {0};
    CPU_SET(cpu, &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
}

static double measure(int cpus, int threads)
{
    /* Real samples come from other CPUs. On the drain's own, those of a small machine would still
     * be in its cache, and cost little more than half as much. */
    move_to(false);
    replay_set_up(&(void *){"perf"});
    replay.system.read_mappings = read_mappings;
    BT_AUTO_FREE char *online = bt_format("0-%d", cpus - 1);
    fake.online = online;
    fake_pmu.largest_ring = LOCKABLE / (size_t)cpus + LOCKABLE_A_CPU;
    pid_t pid = fake_spawn("program");
    assert_string_equal(replay_start((struct bt_recording_request){.pid = pid}).error.message, "");
    move_to(true);
    replay_until(STARTING / 2);
    fake_run(pid, 0, work);
    for (int i = 1; i < threads; i++)
        fake_thread(fake_start_thread(pid))->is_changed = false;
    fake_leave(pid, BT_STATE_PREEMPTED);
    replay_until(STARTING);
    run_until(WARM_UP, cpus, threads);
    int64_t before = replay.drain_time;
    run_until(WARM_UP + MEASURED, cpus, threads);
    double share = (double)(replay.drain_time - before) / (MEASURED * MS);
    check_samples(replay_trigger(pid), cpus);
    replay_tear_down(NULL);
    return 100 * share;
}

int main(int count, char **arguments)
{
    bt_names_run_helper_if_asked(count, arguments);
    struct bt_error error = {.message = "usage: drain_at_scale PID CPUS:THREADS..."};
    program = count > 2 ? (pid_t)strtol(arguments[1], NULL, 10) : 0;
    if (program <= 0 || !sample_program(&error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    /* Outside a test, cmocka would fail without a word. */
    setenv("CMOCKA_TEST_ABORT", "1", true);
    for (int i = 2; i < count; i++) {
        char *rest;
        int cpus = (int)strtol(arguments[i], &rest, 10);
        int threads = *rest == ':' ? (int)strtol(rest + 1, NULL, 10) : 0;
        assert_in_range(cpus, 1, FAKE_MOST_CPUS);
        assert_in_range(threads, cpus, FAKE_MOST_THREADS);
        printf("%f\n", measure(cpus, threads));
    }
    return 0;
}
