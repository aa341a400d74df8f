/* Uses CPU time that samples cannot see, and prints how much it used in all, in nanoseconds.
 * usage: unsampled kernel|threads */
#include "tests/workloads/spin.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void *live_briefly(void *unused)
{
    SPIN_MICROSECONDS(500);
    return unused;
}

SEPARATE static void own_work(void)
{
    SPIN_MICROSECONDS(200000);
}

int main(int argc, char **argv)
{
    static char bytes[1 << 20];
    int zeros = open("/dev/zero", O_RDONLY);
    own_work();
    while (nanoseconds_on(CLOCK_PROCESS_CPUTIME_ID) < 600000000) {
        pthread_t thread;
        if (argc > 1 && strcmp(argv[1], "threads") == 0) {
            pthread_create(&thread, NULL, live_briefly, NULL);
            pthread_join(thread, NULL);
        } else if (read(zeros, bytes, sizeof bytes) < 0) {
            return 1;
        }
    }
    printf("%" PRId64 "\n", nanoseconds_on(CLOCK_PROCESS_CPUTIME_ID));
    return 0;
}
