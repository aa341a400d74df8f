/* Stacks, threads and registers that are not as libc made them. */
#include "tests/workloads/hosts/host.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdatomic.h>

#define ROOM 65536
#define PAGE 65536 /* a multiple of every page size */

static void small_coroutine(void)
{
    char *memory = filled_memory(ROOM + 1024);
    run_coroutine(work, memory + ROOM, 1024);
    require_untouched(memory, ROOM);
}

/* The page above the coroutine's stack lies within the thread's own, and cannot be read. */
static void work_below_guard(int (*make_guard)(char *page))
{
    char room[4 * PAGE];
    char *stack = (char *)(((uintptr_t)room + PAGE - 1) & ~(uintptr_t)(PAGE - 1));
    REQUIRE(make_guard(stack + PAGE));
    run_coroutine(work, stack, PAGE);
    REQUIRE(mprotect(stack + PAGE, PAGE, PROT_READ | PROT_WRITE) == 0);
}

static int protect(char *page)
{
    return mprotect(page, PAGE, PROT_NONE) == 0;
}

static int map_over(char *page)
{
    return mmap(page, PAGE, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == page;
}

static void guard_in_stack(void)
{
    work_below_guard(protect);
}

static void *work_below_mapping(void *unused)
{
    work_below_guard(map_over);
    return unused;
}

static void mapping_in_stack(void)
{
    run_thread(work_below_mapping);
}

static atomic_int is_done;

static void wait_until_done(void)
{
    while (!is_done)
        sleep_milliseconds(5);
}

static int work_and_stay(void *unused)
{
    (void)unused;
    /* Only the monitor's polls find such a thread, and the first may be late on a busy machine. */
    for (int i = 0; i < 4; i++)
        work();
    is_done = 1;
    return 0;
}

static void raw_thread(void)
{
    int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
    REQUIRE(clone(work_and_stay, filled_memory(ROOM) + ROOM, flags, NULL) > 0);
    wait_until_done();
}

static void notified(union sigval unused)
{
    work_and_stay(unused.sival_ptr);
}

static void notify_thread(void)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = notified};
    REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    REQUIRE(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    wait_until_done();
}

#define TRANSFER (8 << 20)
static int ends[2];

static void *drain_pipe(void *unused)
{
    char *room = filled_memory(ROOM);
    for (struct pollfd readable = {ends[0], POLLIN, 0};;) {
        REQUIRE(poll(&readable, 1, -1) == 1);
        ssize_t size = read(ends[0], room, ROOM);
        REQUIRE(size >= 0);
        if (!size)
            return unused;
    }
}

/* Each of these calls takes several ticks, and a signal that came meanwhile would cut it short. */
static void long_calls(void)
{
    char *room = filled_memory(TRANSFER);
    int random = open("/dev/urandom", O_RDONLY);
    pthread_t reader;
    REQUIRE(pipe(ends) == 0 && pthread_create(&reader, NULL, drain_pipe, NULL) == 0);
    for (int i = 0; i < 12; i++) {
        REQUIRE(read(random, room, TRANSFER) == TRANSFER);
        for (int j = 0; j < 4; j++)
            REQUIRE(write(ends[1], room, TRANSFER) == TRANSFER);
    }
    REQUIRE(close(ends[1]) == 0 && pthread_join(reader, NULL) == 0);
    work();
}

#ifdef __x86_64__
#define SET_FS 0x1002

/* None of these functions of libc touches it while they succeed. */
static void no_thread_pointer(void)
{
    uint64_t none = 0;
    stack_t stack;
    char *memory = filled_memory(PAGE);
    syscall(SYS_arch_prctl, SET_FS, 0x1000UL);
    work();
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &none, NULL, sizeof none);
    sigaltstack(NULL, &stack);
    munmap(memory, PAGE);
    _exit(syscall(SYS_write, STDOUT_FILENO, "done\n", 5) != 5);
}

/* Hand-written codecs have used it as one more register. */
static void no_stack_pointer(void)
{
    long rounds = rounds_of_work;
    __asm__ volatile("mov %%rsp, %%rdx; mov $0x1000, %%esp\n"
                     "1: imul %%rax, %%rax; dec %0; jnz 1b; mov %%rdx, %%rsp"
                     : "+r"(rounds)
                     :
                     : "rax", "rdx", "cc");
    work();
}
#endif

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"small-coroutine", small_coroutine},
        {"guard-in-stack", guard_in_stack},
        {"mapping-in-stack", mapping_in_stack},
        {"raw-thread", raw_thread},
        {"notify-thread", notify_thread},
        {"long-calls", long_calls},
#ifdef __x86_64__
        {"no-thread-pointer", no_thread_pointer},
        {"no-stack-pointer", no_stack_pointer},
#endif
        {NULL, NULL},
    };
    measure_work();
    return run_scenario(scenarios, argc, argv);
}
