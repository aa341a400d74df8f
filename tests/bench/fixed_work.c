/* Does a fixed amount of work, and prints the seconds that it took.
 * usage: fixed_work computing|switching */
#include "common/base/clock.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

enum {
    STEPS = 400000000,
    ROUNDS = 100000,
};

static sem_t ping, pong;

/* Each step waits for the last, so the speed hardly depends on what shares the core. */
static void compute(void)
{
    uint64_t value = 1;
    for (long step = 0; step < STEPS; step++) {
        value = value * 6364136223846793005 + 1;
        __asm__ volatile("" : "+r"(value));
    }
}

static void *answer(void *unused)
{
    for (long round = 0; round < ROUNDS; round++) {
        sem_wait(&ping);
        sem_post(&pong);
    }
    return unused;
}

/* On one CPU, so that each round is two switches. */
static void switch_threads(void)
{
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    sched_setaffinity(0, sizeof here, &here);
    sem_init(&ping, 0, 0);
    sem_init(&pong, 0, 0);
    pthread_t partner;
    pthread_create(&partner, NULL, answer, NULL);
    for (long round = 0; round < ROUNDS; round++) {
        sem_post(&ping);
        sem_wait(&pong);
    }
    pthread_join(partner, NULL);
}

int main(int argc, char **argv)
{
    int64_t start = bt_now();
    if (argc > 1 && strcmp(argv[1], "switching") == 0)
        switch_threads();
    else
        compute();
    printf("%.6f\n", (double)(bt_now() - start) / BT_SECOND);
    return 0;
}
