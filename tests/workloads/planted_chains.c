/* A game loop whose hitches are waits for other threads.
 *
 *     planted_chains KINDS   a hitch for each letter of the table below; prints "FRAME LETTER" for
 *                            each. With a last letter `!`, it ends in a deadlock.
 */
#include "daemon/agent/backtrail.h"
#include "tests/workloads/scenario.h"
#include "tests/workloads/spin.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define STALL 45000 /* µs */
#define KEEP_FRAME() __asm__ volatile("")

struct helper {
    const char *name;
    bool is_starved;
    sem_t go;
    void (*task)(void);
};

enum {
    WORKER_0,
    WORKER_1,
    STREAMER,
    LOADER,
    BYSTANDER,
    LOW_0,
    LOW_1,
    HELPERS
};

static struct helper helpers[HELPERS] = {
    {"worker-0"},  {"worker-1"},    {"streamer"},    {"loader"},
    {"bystander"}, {"low-0", true}, {"low-1", true},
};

static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER, assets = PTHREAD_MUTEX_INITIALIZER,
                       world = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t all_done = PTHREAD_COND_INITIALIZER;
static int pending;
static sem_t ready;
static pthread_barrier_t both;
static atomic_bool is_over, has_convoy;
static atomic_int bare_lock;
static cpu_set_t one_cpu;
static int rival_pipe[2];
static bool is_for_good;

/* ---- Jobs ---- */

static void *serve(void *argument)
{
    struct helper *helper = argument;
    prctl(PR_SET_NAME, helper->name);
    if (helper->is_starved) {
        sched_setaffinity(0, sizeof one_cpu, &one_cpu);
        setpriority(PRIO_PROCESS, (id_t)gettid(), 15);
    }
    while (sem_wait(&helper->go) == 0) {
        helper->task();
        if (helper == &helpers[LOADER]) /* its work is no job */
            continue;
        pthread_mutex_lock(&queue);
        if (!--pending)
            pthread_cond_signal(&all_done);
        pthread_mutex_unlock(&queue);
    }
    return NULL;
}

static void submit(int helper, void (*task)(void))
{
    pthread_mutex_lock(&queue);
    pending++;
    pthread_mutex_unlock(&queue);
    helpers[helper].task = task;
    sem_post(&helpers[helper].go);
}

SEPARATE static void wait_for_jobs(void)
{
    pthread_mutex_lock(&queue);
    while (pending)
        pthread_cond_wait(&all_done, &queue);
    pthread_mutex_unlock(&queue);
    KEEP_FRAME();
}

SEPARATE static void animate(void)
{
    SPIN_MICROSECONDS(500);
}

SEPARATE static void bake_lighting(void)
{
    SPIN_MICROSECONDS(STALL);
}

SEPARATE static void cull(void)
{
    SPIN_MICROSECONDS(5000);
}

SEPARATE static void unpack_archive(void)
{
    SPIN_MICROSECONDS(STALL);
}

SEPARATE static void compact_heap(void)
{
    SPIN_MICROSECONDS(STALL / 2);
}

SEPARATE static void mix_audio(void)
{
    while (!is_over)
        SPIN_ROUNDS(10000);
}

SEPARATE static void use_assets(void)
{
    pthread_mutex_lock(&assets);
    pthread_mutex_unlock(&assets);
    KEEP_FRAME();
}

static void stream(void)
{
    pthread_mutex_lock(&assets);
    sem_post(&ready);
    unpack_archive();
    pthread_mutex_unlock(&assets);
}

static void take_turn(void)
{
    sem_post(&ready);
    pthread_mutex_lock(&assets);
    has_convoy = true;
    compact_heap();
    pthread_mutex_unlock(&assets);
}

SEPARATE static void save_preset(void)
{
    pthread_mutex_lock(&assets);
    sem_post(&ready);
    usleep(STALL);
    pthread_mutex_unlock(&assets);
    KEEP_FRAME();
}

/* As Rust's and Go's locks do. */
static void stream_without_libc(void)
{
    bare_lock = 1;
    sem_post(&ready);
    unpack_archive();
    bare_lock = 0;
    syscall(SYS_futex, &bare_lock, FUTEX_WAKE_PRIVATE, 1);
}

static void hold_file(void)
{
    int file = open("save.lock", O_RDWR | O_CREAT, 0600);
    REQUIRE(flock(file, LOCK_EX) == 0);
    sem_post(&ready);
    usleep(2 * STALL);
    close(file);
}

/* Both of its threads give up in the end, unless it is for good. */
SEPARATE static void take_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both);
    int64_t end = nanoseconds_on(CLOCK_REALTIME) + INT64_C(2000) * STALL;
    if (is_for_good)
        pthread_mutex_lock(second);
    REQUIRE(pthread_mutex_timedlock(second,
                                    &(struct timespec){end / 1000000000, end % 1000000000}) != 0);
    pthread_barrier_wait(&both);
    pthread_mutex_unlock(first);
}

static void take_them_backwards(void)
{
    take_both(&assets, &world);
}

/* ---- Hitches ---- */

static void long_job(void)
{
    submit(WORKER_0, animate);
    submit(WORKER_1, bake_lighting);
    wait_for_jobs();
}

static void lock_behind_job(void)
{
    helpers[LOADER].task = stream;
    sem_post(&helpers[LOADER].go);
    sem_wait(&ready);
    submit(WORKER_1, use_assets);
    wait_for_jobs();
}

static void convoy(void)
{
    pthread_mutex_lock(&assets);
    for (int helper = WORKER_0; helper <= STREAMER; helper++) {
        submit(helper, take_turn);
        sem_wait(&ready);
    }
    has_convoy = false;
    pthread_mutex_unlock(&assets);
    while (!has_convoy)
        usleep(200);
    use_assets();
}

static void starved_workers(void)
{
    REQUIRE(write(rival_pipe[1], "", 1) == 1);
    submit(LOW_0, cull);
    submit(LOW_1, cull);
    wait_for_jobs();
}

static void innocent_bystander(void)
{
    is_over = false;
    submit(BYSTANDER, mix_audio);
    submit(STREAMER, save_preset);
    sem_wait(&ready);
    use_assets();
    is_over = true;
}

static void bare_futex(void)
{
    submit(STREAMER, stream_without_libc);
    sem_wait(&ready);
    while (bare_lock)
        syscall(SYS_futex, &bare_lock, FUTEX_WAIT_PRIVATE, 1, NULL);
}

static void locked_file(void)
{
    submit(STREAMER, hold_file);
    sem_wait(&ready);
    int file = open("save.lock", O_RDWR);
    REQUIRE(flock(file, LOCK_EX) == 0);
    close(file);
}

static void deadlock(void)
{
    submit(STREAMER, take_them_backwards);
    take_both(&world, &assets);
}

static void (*const hitches[128])(void) = {
    ['j'] = long_job,        ['l'] = lock_behind_job,    ['c'] = convoy,
    ['s'] = starved_workers, ['b'] = innocent_bystander, ['x'] = bare_futex,
    ['f'] = locked_file,     ['d'] = deadlock,           ['!'] = deadlock,
};

static void start_rival(void)
{
    CPU_SET(sched_getcpu(), &one_cpu);
    REQUIRE(pipe(rival_pipe) == 0);
    if (fork() != 0)
        return;
    close(rival_pipe[1]);
    sched_setaffinity(0, sizeof one_cpu, &one_cpu);
    for (char byte; read(rival_pipe[0], &byte, 1) == 1;)
        SPIN_MICROSECONDS(STALL * 3 / 2);
    _exit(0);
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    start_rival();
    sem_init(&ready, 0, 0);
    pthread_barrier_init(&both, NULL, 2);
    for (struct helper *helper = helpers; helper < helpers + HELPERS; helper++) {
        sem_init(&helper->go, 0, 0);
        REQUIRE(pthread_create(&(pthread_t){0}, NULL, serve, helper) == 0);
    }
    BACKTRAIL_FRAME();
    int frame = 1;
    for (const char *kind = argv[1]; *kind; kind++) {
        for (int i = 0; i < 4; i++, frame++) {
            wait_for_jobs();
            submit(WORKER_0, animate);
            submit(WORKER_1, animate);
            wait_for_jobs();
            usleep(2000);
            BACKTRAIL_FRAME();
        }
        printf("%d %c\n", frame++, *kind);
        fflush(stdout);
        is_for_good = *kind == '!';
        hitches[*kind & 127]();
        BACKTRAIL_FRAME();
    }
    return 0;
}
