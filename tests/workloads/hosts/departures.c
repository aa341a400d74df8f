/* Spends CPU time in threads and children that leave no word behind, then prints the kernel's total
 * in ns. */
#include "tests/workloads/hosts/host.h"

#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/resource.h>

static int64_t time_of(int who)
{
    struct rusage usage;
    REQUIRE(getrusage(who, &usage) == 0);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * INT64_C(1000000000) +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * INT64_C(1000);
}

static void print_total(void)
{
    printf("%" PRId64 "\n", time_of(RUSAGE_SELF) + time_of(RUSAGE_CHILDREN));
}

static void run_children(int signal_number)
{
    for (int i = 0; i < 200; i++) {
        pid_t child = fork();
        if (child == 0) {
            SPIN_MICROSECONDS(3000);
            _exit(kill(getpid(), signal_number));
        }
        REQUIRE(waitpid(child, NULL, 0) == child);
    }
    print_total();
}

static void children_exit(void)
{
    run_children(0);
}

static void children_are_killed(void)
{
    run_children(SIGKILL);
}

/* No total of the kernel's has their time, so they add it up themselves. */
static void children_are_ignored(void)
{
    int64_t *total =
        mmap(NULL, sizeof *total, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    signal(SIGCHLD, SIG_IGN);
    for (int i = 0; i < 200; i++) {
        if (fork() == 0) {
            SPIN_MICROSECONDS(3000);
            *total += nanoseconds_on(CLOCK_PROCESS_CPUTIME_ID);
            _exit(0);
        }
        REQUIRE(wait(NULL) == -1);
    }
    printf("%" PRId64 "\n", *total + time_of(RUSAGE_SELF));
}

static atomic_int finished;

static int work_briefly(void *unused)
{
    (void)unused;
    SPIN_ROUNDS(rounds_of_work / 25);
    finished++;
    return 0;
}

static void raw_threads(void)
{
    int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
    for (int i = 0; i < 200; i++) {
        REQUIRE(clone(work_briefly, filled_memory(16384) + 16384, flags, NULL) > 0);
        while (finished <= i)
            sleep_milliseconds(1);
    }
    print_total();
}

static pthread_barrier_t all_have_started;

static void *meet_and_work(void *unused)
{
    pthread_barrier_wait(&all_have_started);
    SPIN_MICROSECONDS(500);
    pthread_barrier_wait(&all_have_started);
    return unused;
}

/* More than the monitor has descriptors, under `ulimit -n 1024`. */
static void crowd(void)
{
    static pthread_t threads[1200];
    const unsigned count = sizeof threads / sizeof *threads;
    pthread_barrier_init(&all_have_started, NULL, count + 1);
    for (unsigned i = 0; i < count; i++)
        REQUIRE(pthread_create(&threads[i], NULL, meet_and_work, NULL) == 0);
    pthread_barrier_wait(&all_have_started);
    for (int i = 0; i < 4; i++)
        run_child(work);
    pthread_barrier_wait(&all_have_started);
    for (unsigned i = 0; i < count; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
    print_total();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"children-exit", children_exit},
        {"children-are-killed", children_are_killed},
        {"children-are-ignored", children_are_ignored},
        {"raw-threads", raw_threads},
        {"crowd", crowd},
        {NULL, NULL},
    };
    measure_work();
    return run_scenario(scenarios, argc, argv);
}
