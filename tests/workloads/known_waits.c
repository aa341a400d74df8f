/* Waits in three ways, each in a function of its own, and prints when each wait began and ended:
 * `FUNCTION START END`, in nanoseconds of CLOCK_MONOTONIC. */
#include "tests/workloads/spin.h"

#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_locked;
static int channel[2];

static void pause_for(long milliseconds)
{
    nanosleep(&(struct timespec){0, milliseconds * 1000000}, NULL);
}

#define TIMED(statement)                                                                           \
    do {                                                                                           \
        int64_t start = nanoseconds_on(CLOCK_MONOTONIC);                                           \
        statement;                                                                                 \
        int64_t end = nanoseconds_on(CLOCK_MONOTONIC);                                             \
        printf("%s %" PRId64 " %" PRId64 "\n", __func__, start, end);                              \
    } while (0)

SEPARATE static void take_a_nap(long milliseconds)
{
    TIMED(pause_for(milliseconds));
}

SEPARATE static void wait_for_lock(void)
{
    TIMED(pthread_mutex_lock(&lock));
    pthread_mutex_unlock(&lock);
}

SEPARATE static void wait_for_data(void)
{
    char byte;
    TIMED(while (read(channel[0], &byte, 1) < 0){});
}

static void *hold_up(void *unused)
{
    pthread_setname_np(pthread_self(), "holder");
    pthread_mutex_lock(&lock);
    sem_post(&is_locked);
    pause_for(250);
    pthread_mutex_unlock(&lock);
    pause_for(300);
    return write(channel[1], "x", 1) == 1 ? unused : &lock;
}

SEPARATE static void take_short_naps(void)
{
    for (int i = 0; i < 20; i++)
        TIMED(pause_for(1));
}

int main(void)
{
#ifdef PRIVATE
    prctl(PR_SET_DUMPABLE, 0);
#endif
    pthread_t holder;
    if (pipe(channel) != 0 || sem_init(&is_locked, 0, 0) != 0)
        return 1;
    take_a_nap(200);
    take_short_naps();
    pthread_create(&holder, NULL, hold_up, NULL);
    sem_wait(&is_locked);
    wait_for_lock();
    wait_for_data();
    pthread_join(holder, NULL);
    return 0;
}
