/* Programs that count on the details of libc's locks, conditions and sleeps. Each wait is long
 * enough for the agent to report it. */
#include "tests/workloads/hosts/host.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <semaphore.h>
#include <stddef.h>
#include <sys/prctl.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t held;

static pthread_t start(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, function, argument) == 0);
    return thread;
}

static void *hold(void *dies_with_it)
{
    REQUIRE(pthread_mutex_lock(&lock) == 0);
    sem_post(&held);
    sleep_milliseconds(5);
    if (!dies_with_it)
        REQUIRE(pthread_mutex_unlock(&lock) == 0);
    return NULL;
}

/* Returns what pthread_mutex_lock did. */
static int contend(void *holder_dies)
{
    pthread_t holder = start(hold, holder_dies);
    REQUIRE(sem_wait(&held) == 0);
    errno = EDOM;
    int result = pthread_mutex_lock(&lock);
    REQUIRE(errno == EDOM && pthread_join(holder, NULL) == 0);
    return result;
}

static void contend_and_release(void)
{
    REQUIRE(contend(NULL) == 0 && pthread_mutex_unlock(&lock) == 0);
}

static void make_lock(int (*set)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    REQUIRE(set(&attributes, value) == 0 && pthread_mutex_init(&lock, &attributes) == 0);
}

static void types_of_lock(void)
{
    make_lock(pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
    REQUIRE(contend(NULL) == 0 && pthread_mutex_lock(&lock) == 0);
    REQUIRE(!pthread_mutex_unlock(&lock) && !pthread_mutex_unlock(&lock));
    REQUIRE(pthread_mutex_unlock(&lock) == EPERM);
    make_lock(pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
    REQUIRE(contend(NULL) == 0 && pthread_mutex_lock(&lock) == EDEADLK);
    REQUIRE(pthread_mutex_unlock(&lock) == 0);
    make_lock(pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
    contend_and_release();
    make_lock(pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    REQUIRE(contend(&lock) == EOWNERDEAD && pthread_mutex_unlock(&lock) == 0);
    REQUIRE(pthread_mutex_lock(&lock) == ENOTRECOVERABLE);
    REQUIRE(sem_timedwait(&held, &(struct timespec){0}) == -1 && errno == ETIMEDOUT);
    REQUIRE(poll(NULL, 0, 2) == 0 && errno == ETIMEDOUT);
}

static void release(void *unused)
{
    (void)unused;
    REQUIRE(pthread_mutex_trylock(&lock) == EBUSY && pthread_mutex_unlock(&lock) == 0);
}

static void *wait_for_ever(void *unused)
{
    pthread_mutex_lock(&lock);
    pthread_cleanup_push(release, unused);
    for (;;)
        pthread_cond_wait(&condition, &lock);
    pthread_cleanup_pop(0);
}

static void cancellation(void)
{
    pthread_t thread = start(wait_for_ever, NULL);
    sleep_milliseconds(5);
    void *result;
    REQUIRE(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    REQUIRE(result == PTHREAD_CANCELED && pthread_cond_destroy(&condition) == 0);
    contend_and_release();
}

static void fork_while_waiting(void)
{
    start(wait_for_ever, NULL);
    sleep_milliseconds(5);
    run_child(contend_and_release);
}

/* The page above the coroutine's stack cannot be read. */
static void on_a_coroutine(void)
{
    enum {
        SIZE = 16384
    };
    char *memory = filled_memory(2 * SIZE);
    REQUIRE(mprotect(memory + SIZE, SIZE, PROT_NONE) == 0);
    run_thread(work_in_thread);
    run_coroutine(contend_and_release, memory, SIZE);
}

static void *wait_under_filter(void *unused)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_futex, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                  &(struct sock_fprog){sizeof rules / sizeof *rules, rules}) == 0);
    sem_post(&held);
    REQUIRE(pthread_mutex_lock(&lock) == 0 && pthread_mutex_unlock(&lock) == 0);
    syscall(SYS_exit, 0);
    return unused;
}

static void futex_only(void)
{
    pthread_mutex_lock(&lock);
    pthread_t thread = start(wait_under_filter, NULL);
    sem_wait(&held);
    sleep_milliseconds(5);
    pthread_mutex_unlock(&lock);
    REQUIRE(pthread_join(thread, NULL) == 0);
}

#if defined __x86_64__ || defined __i386__
#ifdef __x86_64__
#define OLD(name) __asm__(".symver old_" #name ", pthread_cond_" #name "@GLIBC_2.2.5");
#else
#define OLD(name) __asm__(".symver old_" #name ", pthread_cond_" #name "@GLIBC_2.0");
#endif
OLD(signal)
OLD(wait)
int old_signal(void *condition);
int old_wait(void *condition, pthread_mutex_t *lock);

/* The old one is a pointer, and the new functions would write behind it. */
static struct {
    void *condition;
    char behind[64];
} old;

static void *signal_old(void *is_done)
{
    sleep_milliseconds(5);
    pthread_mutex_lock(&lock);
    *(int *)is_done = 1;
    REQUIRE(old_signal(&old) == 0 && pthread_mutex_unlock(&lock) == 0);
    return NULL;
}

static void old_conditions(void)
{
    int is_done = 0;
    memset(old.behind, FILL, sizeof old.behind);
    pthread_mutex_lock(&lock);
    pthread_t thread = start(signal_old, &is_done);
    while (!is_done)
        REQUIRE(old_wait(&old, &lock) == 0);
    REQUIRE(pthread_mutex_unlock(&lock) == 0 && pthread_join(thread, NULL) == 0);
    require_untouched(old.behind, sizeof old.behind);
}
#else
#define old_conditions contend_and_release
#endif

/* An allocator that locks, and that the dynamic linker and libc use before any constructor. */
static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;
void *__libc_malloc(size_t size);               // NOLINT: glibc's name
void *__libc_calloc(size_t count, size_t size); // NOLINT

void *malloc(size_t size)
{
    pthread_mutex_lock(&heap_lock);
    void *memory = __libc_malloc(size);
    pthread_mutex_unlock(&heap_lock);
    return memory;
}

void *calloc(size_t count, size_t size)
{
    pthread_mutex_lock(&heap_lock);
    void *memory = __libc_calloc(count, size);
    pthread_mutex_unlock(&heap_lock);
    return memory;
}

static void allocate_early(void)
{
    void *volatile memory = malloc(1);
    free(memory);
}

__attribute__((section(".preinit_array"), used)) static void (*const early)(void) = allocate_early;

static void locks(void)
{
    old_conditions();
    on_a_coroutine();
    cancellation();
    pthread_cond_init(&condition, NULL);
    fork_while_waiting();
    types_of_lock();
    pthread_mutex_init(&lock, NULL);
    futex_only();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"locks", locks}, {NULL, NULL}};
    measure_work();
    sem_init(&held, 0, 0);
    return run_scenario(scenarios, argc, argv);
}
