/* Two threads on one CPU wake each other, so that each round is at least two context switches.
 * usage: ping_pong [ROUNDS]    without a number, it runs until it is killed.
 * Prints the number of switches that the kernel counted. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static sem_t ping, pong;
static long rounds = -1;

static void *answer(void *unused)
{
    for (long round = 0; round != rounds; round++) {
        sem_wait(&ping);
        sem_post(&pong);
    }
    return unused;
}

int main(int argc, char **argv)
{
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    sched_setaffinity(0, sizeof here, &here);
    rounds = argc > 1 ? strtol(argv[1], NULL, 10) : -1;
    sem_init(&ping, 0, 0);
    sem_init(&pong, 0, 0);
    pthread_t partner;
    pthread_create(&partner, NULL, answer, NULL);
    for (long round = 0; round != rounds; round++) {
        sem_post(&ping);
        sem_wait(&pong);
    }
    pthread_join(partner, NULL);
    getrusage(RUSAGE_SELF, &after);
    printf("%ld\n", after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw);
    return 0;
}
