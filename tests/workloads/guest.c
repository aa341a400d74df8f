/* Does what could trip up a preloaded library, and fails if it notices one. */
#include "tests/workloads/scenario.h"
#include "tests/workloads/spin.h"

#include <backtrail.h>

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>

static void mark(const char *name, int count)
{
    for (int i = 0; i < count; i++) {
        BACKTRAIL_ZONE(name);
    }
}

static void *mark_in_thread(void *name)
{
    mark(name, 1);
    return name;
}

static void run_threads(int count)
{
    for (int i = 0; i < count; i++) {
        pthread_t thread;
        void *result = NULL;
        REQUIRE(pthread_create(&thread, NULL, mark_in_thread, "in thread") == 0);
        REQUIRE(pthread_join(thread, &result) == 0 && result);
    }
}

static void forks(void)
{
    BACKTRAIL_ZONE("parent");
    for (int i = 0; i < 10; i++) {
        /* The bare system call runs no fork handlers. */
        pid_t child = i % 2 ? fork() : (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
        if (child == 0) {
            mark("in child", 100);
            _exit(0);
        }
        mark("in parent", 100);
        reap(child);
    }
}

static void execs(void)
{
    mark("before exec", 10);
    BACKTRAIL_ZONE("open at exec");
    execl("/proc/self/exe", "guest", "plain", NULL);
    REQUIRE(!"exec returned");
}

static void plain(void)
{
    mark("plain", 10);
}

static void threads(void)
{
    run_threads(3000);
}

static void closes(void)
{
    mark("before closing", 10);
    REQUIRE(close_range(3, ~0U, 0) == 0);
    int file = open("own-file", O_RDWR | O_CREAT | O_TRUNC, 0600);
    REQUIRE(file == 3);
    mark("after closing", 50000);
    run_threads(2);
    REQUIRE(lseek(file, 0, SEEK_END) == 0 && dup(file) == 4);
}

static void limited(void)
{
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096}) == 0);
    mark("no room", 10);
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}) == 0);
    run_threads(2);
}

static void print_status(const char *label)
{
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    REQUIRE(status);
    while (fgets(line, sizeof line, status))
        if (strncmp(line, label, strlen(label)) == 0)
            fputs(line, stdout);
    fclose(status);
}

/* The output must be the same with the agent as without. */
static void looks_around(void)
{
    printf("errno %d\n", errno);
    REQUIRE(!dlerror());
    errno = EDOM;
    mark("looking", 50000);
    BACKTRAIL_FRAME();
    BACKTRAIL_MARK("looked");
    SPIN_MICROSECONDS(30000);
    printf("errno %d\nfirst free descriptor %d\n", errno, dup(0));
    print_status("Threads:");
    print_status("SigBlk:");
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
            action.sa_handler != SIG_IGN)
            printf("signal %d is handled\n", number);
    }
    stack_t stack;
    REQUIRE(sigaltstack(NULL, &stack) == 0);
    printf("signal stack %d, signals to %d\n", stack.ss_flags, SIGRTMAX);
    REQUIRE(!dlsym(RTLD_DEFAULT, "glXGetProcAddress") && dlerror());
    REQUIRE(!dlsym(dlopen(NULL, RTLD_LAZY), "eglSwapBuffers") && dlerror());
}

/* With guest_library.c preloaded, or linked. */
static void interposed(void)
{
    printf("parent %d\n", getppid() < 0);
    plain();
}

static void outlives(void)
{
    plain();
    wait_for_test("ready");
    mark("alone", 2000000);
    SPIN_MICROSECONDS(50000);
    run_threads(100);
    forks();
}

static void scribble(int is_header_too)
{
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    REQUIRE(maps);
    int rings = 0;
    while (fgets(line, sizeof line, maps)) {
        if (!strstr(line, "backtrail-ring"))
            continue;
        char *dash;
        uint32_t *ring = (uint32_t *)(uintptr_t)strtoull(line, &dash, 16);
        size_t words = (size_t)((uint32_t *)(uintptr_t)strtoull(dash + 1, NULL, 16) - ring);
        for (size_t i = is_header_too ? 0 : 1024; i < words && i < 200000; i++)
            ring[i] = (uint32_t)mrand48();
        if (!is_header_too)
            ring[0] += 50000;
        rings++;
    }
    fclose(maps);
    REQUIRE(rings > 0);
    wait_for_test("scribbled");
    mark("afterwards", 100000);
}

static void scribbles_on_all(void)
{
    plain();
    scribble(1);
}

static void scribbles_on_records(void)
{
    plain();
    scribble(0);
}

/* The first two have the same 32-bit FNV-1a hash. The rest outgrow the agent's room for texts. */
static void names_alike(void)
{
    char name[512];
    for (int i = 0; i < 1000; i++) {
        snprintf(name, sizeof name, "%s", i % 2 ? "costarring" : "liquid");
        mark(name, 1 + i % 2);
        snprintf(name, sizeof name, "%0400d", i % 500);
        mark(name, 1);
    }
}

/* Unrecorded, a mark's argument is not looked at. */
static void bad_name(void)
{
    const char *volatile name = (const char *)16;
    BACKTRAIL_MARK(name);
}

static void crashes(void)
{
    plain();
    raise(SIGSEGV);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"forks", forks},
        {"execs", execs},
        {"plain", plain},
        {"threads", threads},
        {"closes", closes},
        {"limited", limited},
        {"looks-around", looks_around},
        {"interposed", interposed},
        {"outlives", outlives},
        {"scribbles-on-all", scribbles_on_all},
        {"scribbles-on-records", scribbles_on_records},
        {"names-alike", names_alike},
        {"bad-name", bad_name},
        {"crashes", crashes},
        {NULL, NULL},
    };
    return run_scenario(scenarios, argc, argv);
}
