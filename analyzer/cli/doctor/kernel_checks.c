/* What the kernel lets this user record. Settings are read only to explain a refusal. */
#include "analyzer/cli/doctor/check.h"
#include "common/base/file.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define UNTIL_REBOOT " It lasts until the next boot; a line in /etc/sysctl.d/ keeps it."
/* What is enough for 10 kHz, for each CPU. */
#define WANTED_RING_SIZE (2U << 20)

static const struct {
    const char *unlock;
    const char *exposes;
} paranoid_levels[] = {
    {"sudo sysctl kernel.perf_event_paranoid=0",
     "Every user can then watch all that runs on this machine, the kernel and other users' "
     "programs included." UNTIL_REBOOT},
    {"sudo sysctl kernel.perf_event_paranoid=1",
     "Every user can then see the kernel's code at work for their programs, and its "
     "addresses." UNTIL_REBOOT},
    {"sudo sysctl kernel.perf_event_paranoid=2",
     "Every user can then profile their own programs, which opens the kernel's perf code to them. "
     "That is Linux's own default." UNTIL_REBOOT},
};

/* `absent` when the kernel has no such setting. */
static long read_setting(const char *name, long absent)
{
    char text[32];
    bool exists = bt_file_read_small(text, sizeof text, "/proc/sys/kernel/%s", name);
    return exists ? strtol(text, NULL, 10) : absent;
}

static struct perf_event_attr user_event(uint32_t type, uint64_t config)
{
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = type,
                                    .config = config,
                                    .sample_period = 1000000,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
}

static int open_event(struct perf_event_attr event, pid_t pid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, &event, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* 0, or the errno value of the refusal. */
static int try_event(struct perf_event_attr event, pid_t pid, int cpu)
{
    BT_AUTO_CLOSE int fd = open_event(event, pid, cpu);
    return fd < 0 ? errno : 0;
}

static bool has_perf(void)
{
    return try_event(user_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK), 0, -1) == 0;
}

/* `level` is the highest perf_event_paranoid that allows what was refused. */
static void explain_refusal(struct bt_check_result *result, long level, const char *instead)
{
    long now = read_setting("perf_event_paranoid", -2);
    if (now == -2) {
        bt_check_conclude(result, false, "this kernel has no perf events; %s", instead);
    } else if (now > level) {
        bt_check_conclude(result, false, "kernel.perf_event_paranoid is %ld; %s", now, instead);
        result->unlock = paranoid_levels[level].unlock;
        result->exposes = paranoid_levels[level].exposes;
    } else {
        bt_check_conclude(result, false, "a container or sandbox forbids it; %s", instead);
        result->unlock = "docker run --cap-add PERFMON ...";
        result->exposes = "The container can then profile with perf events. In another sandbox, "
                          "let its seccomp filter pass perf_event_open.";
    }
}

static void check_sampling(struct bt_check_result *result)
{
    if (has_perf())
        bt_check_conclude(result, true,
                          "samples at any rate, page faults, and every context switch");
    else
        explain_refusal(result, 2,
                        "the timer sampler is used instead: its rate is capped by the kernel's "
                        "tick, thread states are estimates, and it cannot attach or sample a "
                        "static program");
}

static void check_counters(struct bt_check_result *result)
{
    static const struct {
        const char *name;
        uint64_t config;
    } counters[] = {
        {"cycles", PERF_COUNT_HW_CPU_CYCLES},
        {"instructions", PERF_COUNT_HW_INSTRUCTIONS},
        {"cache-misses", PERF_COUNT_HW_CACHE_MISSES},
        {"branch-misses", PERF_COUNT_HW_BRANCH_MISSES},
    };
    BT_AUTO_BUFFER names = {0};
    for (size_t i = 0; i < BT_COUNT_OF(counters); i++) {
        if (try_event(user_event(PERF_TYPE_HARDWARE, counters[i].config), 0, -1) == 0)
            bt_buffer_add_format(&names, "%s%s", names.count ? ", " : "", counters[i].name);
    }
    if (names.count)
        bt_check_conclude(result, true, "--event takes %s", bt_buffer_text(&names));
    else if (has_perf())
        bt_check_conclude(result, false, "this processor or virtual machine offers none to sample");
    else
        explain_refusal(result, 2, "--event has no effect");
}

static void check_kernel_stacks(struct bt_check_result *result)
{
    struct perf_event_attr event = user_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
    event.exclude_kernel = 0;
    if (try_event(event, 0, -1) == 0)
        bt_check_conclude(result, true, "samples in the kernel, and --wait-stacks");
    else
        explain_refusal(result, 1,
                        "time in the kernel shows as one row, and only long waits have stacks");
}

static void check_whole_machine(struct bt_check_result *result)
{
    if (try_event(user_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY), -1, sched_getcpu()) == 0)
        bt_check_conclude(result, true, "a preemption names the thread that took the CPU");
    else
        explain_refusal(result, 0, "a preemption names only the busiest other processes");
}

/* The limit is on all rings together, so they are all mapped at once. */
static long count_rings(long wanted)
{
    size_t size = WANTED_RING_SIZE + (size_t)sysconf(_SC_PAGESIZE);
    BT_AUTO_CLOSE int fd =
        wanted ? open_event(user_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY), 0, -1) : -1;
    void *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED)
        return 0;
    long count = 1 + count_rings(wanted - 1);
    munmap(ring, size);
    return count;
}

static void check_locked_memory(struct bt_check_result *result)
{
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    result->applies = has_perf();
    if (count_rings(cpus) == cpus) {
        bt_check_conclude(result, true, "there is locked memory enough for --rate high");
        return;
    }
    bt_check_conclude(
        result, false,
        "locked memory is short, or a running recording has it; --rate high may be lowered");
    result->unlock = "sudo sysctl kernel.perf_event_mlock_kb=4100";
    result->exposes = "Every user can then pin 4 MiB of memory for each CPU." UNTIL_REBOOT;
}

/* A child reads its parent, since Yama always lets a parent read its child. */
static bool may_read_strangers(void)
{
    static char probe = 1;
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        struct iovec place = {&probe, sizeof probe};
        _exit(process_vm_readv(parent, &place, 1, &place, 1, 0) != sizeof probe);
    }
    int status;
    return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

static void check_reading_memory(struct bt_check_result *result)
{
    long scope = read_setting("yama/ptrace_scope", 0);
    if (may_read_strangers()) {
        bt_check_conclude(result, true, "the stacks of long waits are read, also after attach");
    } else if (scope == 1) {
        bt_check_conclude(
            result, false,
            "kernel.yama.ptrace_scope is 1; long waits have stacks with run and launch, but "
            "not with attach");
        result->unlock = "sudo sysctl kernel.yama.ptrace_scope=0";
        result->exposes = "Any program can then read and change the memory of its user's other "
                          "programs, a browser's or an ssh agent's too." UNTIL_REBOOT;
    } else if (scope == 2) {
        bt_check_conclude(result, false, "kernel.yama.ptrace_scope is 2; waits have no stacks");
        result->unlock = "sudo sysctl kernel.yama.ptrace_scope=1";
        result->exposes = "A program can then read and change the memory of its own "
                          "children." UNTIL_REBOOT;
    } else {
        bt_check_conclude(result, false, "%s; waits have no stacks",
                          scope ? "kernel.yama.ptrace_scope forbids it until the next boot"
                                : "a container or sandbox forbids process_vm_readv");
    }
}

const struct bt_check bt_kernel_checks[] = {
    {"perf", "Sampling with perf", check_sampling},
    {"high_rate", "High rates", check_locked_memory},
    {"counters", "Hardware counters", check_counters},
    {"kernel_stacks", "Kernel stacks", check_kernel_stacks},
    {"other_processes", "Other processes", check_whole_machine},
    {"wait_stacks", "Stacks of waits", check_reading_memory},
    {NULL, NULL, NULL},
};
