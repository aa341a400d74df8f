/* Starts threads and programs for ever, beside one thread that was named once and only sleeps.
 * `churn MILLISECONDS` rests so long after each pair. */
#include "tests/workloads/spin.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *sleep_for_ever(void *unused)
{
    pthread_setname_np(pthread_self(), "old sleeper");
    pause();
    return unused;
}

SEPARATE static void *brief_thread(void *unused)
{
    SPIN_MICROSECONDS(1500);
    return unused;
}

SEPARATE static void steady_work(void)
{
    SPIN_MICROSECONDS(1500);
}

int main(int count, char **arguments)
{
    useconds_t rest = count > 1 ? 1000 * (useconds_t)strtoul(arguments[1], NULL, 10) : 0;
    pthread_t thread;
    pthread_create(&thread, NULL, sleep_for_ever, NULL);
    for (;;) {
        steady_work();
        pthread_create(&thread, NULL, brief_thread, NULL);
        pthread_join(thread, NULL);
        pid_t child = fork();
        if (child == 0) {
            execl("/bin/true", "true", NULL);
            _exit(1);
        }
        waitpid(child, NULL, 0);
        if (rest)
            usleep(rest);
    }
}
