/* Times a lock and an unlock of a mutex that nobody else wants; or, with an argument, a hand-over
 * between two threads through a condition. Prints the steps, and the ns for each in the best run.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

enum {
    RUNS = 50
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int turn;

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static void take_turn(int own)
{
    pthread_mutex_lock(&lock);
    while (turn != own)
        pthread_cond_wait(&changed, &lock);
    turn = !own;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&lock);
}

static void *answer(void *unused)
{
    for (;;)
        take_turn(1);
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    pthread_create(&(pthread_t){0}, NULL, answer, NULL);
    int steps = argc > 1 ? 500 : 200000;
    int64_t best = INT64_MAX;
    for (int run = 0; run < RUNS; run++) {
        int64_t start = now();
        for (int i = 0; i < steps && argc > 1; i++)
            take_turn(0);
        for (int i = 0; i < steps && argc == 1; i++) {
            pthread_mutex_lock(&lock);
            pthread_mutex_unlock(&lock);
        }
        int64_t spent = now() - start;
        best = spent < best ? spent : best;
    }
    printf("%d %.3f\n", RUNS * steps, (double)best / steps);
    return 0;
}
