/* A game loop with hitches whose causes are known.
 *
 *     planted_hitches play KINDS FIFO   a hitch for each letter of KINDS, and none for a dot;
 *                                       prints "FRAME CAUSE FUNCTION" for each
 *     planted_hitches compete FIFO      takes the game's CPU whenever the game asks
 */
#include "daemon/agent/backtrail.h"
#include "tests/workloads/spin.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define HITCH_MICROSECONDS 100000
#define FRAMES_BETWEEN 9
#define CROWD 24

static pthread_mutex_t assets = PTHREAD_MUTEX_INITIALIZER;
static sem_t load_wanted, load_begun;
static int rival;

static void check(long result, const char *what)
{
    if (result < 0) {
        perror(what);
        exit(1);
    }
}

static int64_t end_of_hitch(void)
{
    return nanoseconds_on(CLOCK_MONOTONIC) + INT64_C(1000) * HITCH_MICROSECONDS;
}

/* Keeps a call from being the function's last act, which would take the function off the stack. */
#define STAY() __asm__ volatile("")

static void *load_assets(void *unused)
{
    while (sem_wait(&load_wanted) == 0) {
        pthread_mutex_lock(&assets);
        sem_post(&load_begun);
        usleep(HITCH_MICROSECONDS);
        pthread_mutex_unlock(&assets);
    }
    return unused;
}

SEPARATE static void rebuild_navmesh(void)
{
    SPIN_MICROSECONDS(HITCH_MICROSECONDS);
}

SEPARATE static void wait_for_assets(void)
{
    sem_post(&load_wanted);
    sem_wait(&load_begun);
    pthread_mutex_lock(&assets);
    pthread_mutex_unlock(&assets);
    STAY();
}

SEPARATE static void back_off(void)
{
    usleep(HITCH_MICROSECONDS);
    STAY();
}

/* Whether that waits for a disk or keeps the kernel busy depends on the file system. */
SEPARATE static const char *save_game(void)
{
    static char block[256 << 10];
    int file = open("save.dat", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    check(file, "save.dat");
    int64_t cpu_time = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID), end = end_of_hitch();
    while (nanoseconds_on(CLOCK_MONOTONIC) < end) {
        check(pwrite(file, block, sizeof block, 0), "write");
        check(fsync(file), "fsync");
    }
    close(file);
    cpu_time = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) - cpu_time;
    return cpu_time < INT64_C(100) * HITCH_MICROSECONDS ? "blocked" : "blocked|cpu";
}

SEPARATE static void simulate(void)
{
    SPIN_MICROSECONDS(3000);
}

SEPARATE static void pace(void)
{
    usleep(9000);
    STAY();
}

static void plant(char kind, int frame)
{
    if (kind == 'c') {
        rebuild_navmesh();
        printf("%d cpu rebuild_navmesh\n", frame);
    } else if (kind == 'l') {
        wait_for_assets();
        printf("%d blocked wait_for_assets\n", frame);
    } else if (kind == 's') {
        back_off();
        printf("%d blocked back_off\n", frame);
    } else if (kind == 'f') {
        printf("%d %s save_game\n", frame, save_game());
    } else if (kind == 'p') {
        int cpu = sched_getcpu();
        cpu_set_t only;
        CPU_ZERO(&only);
        CPU_SET((size_t)cpu, &only);
        check(sched_setaffinity(0, sizeof only, &only), "sched_setaffinity");
        check(write(rival, &only, sizeof only), "write");
        /* Work alone might be over before the scheduler gave the competitor its turn. */
        for (int turn = 0; turn < CROWD; turn++)
            sched_yield();
        printf("%d preempted -\n", frame);
    }
}

static void play(const char *kinds)
{
    cpu_set_t all;
    pthread_t loader;
    check(sched_getaffinity(0, sizeof all, &all), "sched_getaffinity");
    sem_init(&load_wanted, 0, 0);
    sem_init(&load_begun, 0, 0);
    pthread_create(&loader, NULL, load_assets, NULL);
    BACKTRAIL_FRAME();
    for (int frame = 2; *kinds; frame++) {
        if (frame % (FRAMES_BETWEEN + 1) == 0)
            plant(*kinds++, frame);
        simulate();
        sched_setaffinity(0, sizeof all, &all);
        pace();
        BACKTRAIL_FRAME();
    }
}

/* With a real-time priority where that is allowed, else as a crowd. */
static void compete(void)
{
    struct sched_param priority = {.sched_priority = 1};
    int crowd = sched_setscheduler(0, SCHED_FIFO, &priority) == 0 ? 1 : CROWD;
    for (cpu_set_t cpu; read(rival, &cpu, sizeof cpu) == sizeof cpu;) {
        int64_t end = end_of_hitch();
        check(sched_setaffinity(0, sizeof cpu, &cpu), "sched_setaffinity");
        int member = 1;
        while (member < crowd && fork() != 0)
            member++;
        while (nanoseconds_on(CLOCK_MONOTONIC) < end)
            SPIN_ROUNDS(1000);
        if (member < crowd)
            _exit(0);
        while (wait(NULL) > 0)
            continue;
    }
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    rival = open(argv[argc - 1], O_RDWR);
    check(rival, argv[argc - 1]);
    if (strcmp(argv[1], "compete") == 0)
        compete();
    else
        play(argv[2]);
    return 0;
}
