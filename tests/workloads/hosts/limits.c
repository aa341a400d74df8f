/* Programs that are short of memory or descriptors, or careless with them. */
#include "tests/workloads/hosts/host.h"

#include <sys/resource.h>

#define MEGABYTE (1 << 20)

static rlim_t mapped_size(void)
{
    unsigned long pages = 0;
    char text[128];
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file && fgets(text, sizeof text, file) && fclose(file) == 0);
    pages = strtoul(text, NULL, 10);
    return pages * (rlim_t)sysconf(_SC_PAGESIZE);
}

static void set_limit(int resource, rlim_t limit)
{
    REQUIRE(setrlimit(resource, &(struct rlimit){limit, limit}) == 0);
}

static pthread_barrier_t all_have_started;

static void *meet_and_work(void *unused)
{
    pthread_barrier_wait(&all_have_started);
    return work_in_thread(unused);
}

static void run_small_threads(unsigned count)
{
    pthread_t threads[16];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 131072);
    pthread_barrier_init(&all_have_started, NULL, count);
    rounds_of_work /= count / 2;
    for (unsigned i = 0; i < count; i++)
        REQUIRE(pthread_create(&threads[i], &small, meet_and_work, NULL) == 0);
    for (unsigned i = 0; i < count; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
}

/* The program itself maps about 2.5 MB. */
static void lock_with(rlim_t limit, size_t spare)
{
    set_limit(RLIMIT_MEMLOCK, limit);
    REQUIRE(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    run_small_threads(4);
    char *memory = filled_memory(spare);
    /* The kernel refuses this advice for locked memory. */
    REQUIRE(madvise(memory, spare, MADV_DONTNEED) == -1);
    char *code = (char *)((uintptr_t)work & -(uintptr_t)sysconf(_SC_PAGESIZE));
    REQUIRE(madvise(code, 1, MADV_DONTNEED) == -1);
}

static void locked_memory(void)
{
    lock_with(8 * MEGABYTE, 4 * MEGABYTE);
}

/* With the agent, more than the limit is mapped from the start. */
static void barely_lockable(void)
{
    lock_with(4 * MEGABYTE, MEGABYTE / 2);
}

static void few_addresses(void)
{
    work();
    set_limit(RLIMIT_AS, mapped_size() + 8 * MEGABYTE);
    run_small_threads(16);
    filled_memory(5 * MEGABYTE);
}

/* Unrecorded it has no such mappings, and unmapping a hole is no error. */
static void unmaps_strangers(void)
{
    char line[512], *dash;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps)) {
        uintptr_t start = strtoul(line, &dash, 16), size = strtoul(dash + 1, NULL, 16) - start;
        if (!strstr(line, "/memfd:"))
            continue;
        mprotect((void *)start, size, PROT_NONE);
        REQUIRE(munmap((void *)start, size) == 0);
    }
    work();
}

static void free_descriptors_and_work(void)
{
    REQUIRE(close_range(3, ~0U, 0) == 0);
    sleep_milliseconds(60);
    work();
}

static void forks_without_descriptors(void)
{
    set_limit(RLIMIT_NOFILE, 16);
    while (dup(STDIN_FILENO) >= 0) {
    }
    run_child(free_descriptors_and_work);
}

static volatile int is_done;

static void *do_nothing(void *unused)
{
    return unused;
}

static void *start_threads(void *unused)
{
    for (int i = 0; i < 1000; i++)
        run_thread(do_nothing);
    is_done = 1;
    return unused;
}

static void counts_on_descriptors(void)
{
    pthread_t thread;
    int lowest = dup(STDIN_FILENO);
    REQUIRE(close(lowest) == 0 && pthread_create(&thread, NULL, start_threads, NULL) == 0);
    while (!is_done)
        REQUIRE(dup(STDIN_FILENO) == lowest && close(lowest) == 0);
    REQUIRE(pthread_join(thread, NULL) == 0);
    work();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"locked-memory", locked_memory},
        {"barely-lockable", barely_lockable},
        {"few-addresses", few_addresses},
        {"unmaps-strangers", unmaps_strangers},
        {"forks-without-descriptors", forks_without_descriptors},
        {"counts-on-descriptors", counts_on_descriptors},
        {NULL, NULL},
    };
    measure_work();
    return run_scenario(scenarios, argc, argv);
}
