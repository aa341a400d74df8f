/* Calls into library.c, which is linked in with -DLINKED, or else is the second argument. */
#include "tests/workloads/forbid_protection.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>

#ifdef LINKED

struct triple {
    long a, b, c;
};

int timed_export(int value);
long double timed_halve(long double value);
struct triple timed_triple(long a);
void timed_call_back(void (*function)(void));

static void *outermost;

static void find_outermost(void)
{
    void *frames[64];
    outermost = frames[backtrace(frames, 64) - 1];
}

static void imports(void)
{
    for (int i = 0; i < 100; i++) {
        REQUIRE(timed_export(i) == 3 * i + 1);
        REQUIRE(timed_halve(i) * 2 == i);
        REQUIRE(timed_triple(i).c == i + 2);
    }
    find_outermost();
    void *untimed = outermost;
    timed_call_back(find_outermost);
    REQUIRE(outermost == untimed);
}

static const struct scenario scenarios[] = {{"imports", imports}, {NULL, NULL}};

#else

static void *load_and_call(void *path)
{
    void *library = dlopen(path, RTLD_LAZY);
    REQUIRE(library);
    int (*export)(int) = dlsym(library, "timed_export");
    for (int i = 0; i < 10; i++)
        REQUIRE(export(i) == 3 * i + 1);
    REQUIRE(dlclose(library) == 0);
    return NULL;
}

static char *library_path;

/* Each copy is likely to come where the last one was, and all but the first beside a thread. */
static void reloads(void)
{
    load_and_call(library_path);
    for (int i = 0; i < 4; i++) {
        pthread_t thread;
        REQUIRE(!pthread_create(&thread, NULL, load_and_call, library_path));
        REQUIRE(!pthread_join(thread, NULL));
    }
}

static void confined(void)
{
    forbid_protection(PROT_EXEC);
    load_and_call(library_path);
}

static void loads_later(void)
{
    wait_for_test("ready");
    load_and_call(library_path);
    load_and_call(library_path);
}

/* The agent itself calls these, and wraps the last. */
static void uses_libc(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    for (int i = 0; i < 100; i++) {
        struct timespec time;
        REQUIRE(clock_gettime(CLOCK_MONOTONIC, &time) == 0);
        void *volatile memory = malloc(100);
        free(memory);
        REQUIRE(pthread_mutex_trylock(&lock) == 0 && pthread_mutex_unlock(&lock) == 0);
        REQUIRE(usleep(300) == 0);
    }
}

static const struct scenario scenarios[] = {{"reloads", reloads},
                                            {"confined", confined},
                                            {"loads-later", loads_later},
                                            {"uses-libc", uses_libc},
                                            {NULL, NULL}};

#endif

int main(int argc, char **argv)
{
#ifndef LINKED
    library_path = argv[argc - 1];
#endif
    return run_scenario(scenarios, argc, argv);
}
