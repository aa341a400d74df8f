/* The main thread ends at once and leaves a zombie child. Another thread works until a line comes.
 */
#include "tests/workloads/spin.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_t leader;

SEPARATE static void *carry_on(void *argument)
{
    pthread_join(leader, NULL);
    puts("alone");
    fflush(stdout);
    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) == 0)
        SPIN_MICROSECONDS(10000);
    return argument;
}

int main(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    pthread_t thread;
    leader = pthread_self();
    pthread_create(&thread, NULL, carry_on, NULL);
    pthread_exit(NULL);
}
