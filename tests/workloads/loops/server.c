/* An event loop that waits with the call that its argument names, and is never woken but by its
 * timeout. After a slow start-up come 40 requests, of which three take 60 ms: one works, one
 * sleeps, and one waits for an answer with poll.
 *
 * With "peek" it only looks for input, as a game does. With "spin" it never blocks in epoll. */
#include <errno.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SLOW_MS 60
#define APART __attribute__((noinline))

static int silent[2], epoll, uring;
static volatile nfds_t two = 2; /* so that _FORTIFY_SOURCE has to check it at run time */

static long cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

APART static int sort_keys(void)
{
    volatile int sum = 0;
    for (long end = cpu_ms() + SLOW_MS + 1; cpu_ms() < end;) {
        for (int i = 0; i < 100000; i++)
            sum ^= i;
    }
    return sum;
}

APART static int back_off(void)
{
    return usleep(SLOW_MS * 1000) + 1;
}

APART static int ask_database(void)
{
    volatile char answer[512] = {0};
    return poll(&(struct pollfd){silent[0], POLLIN, 0}, 1, SLOW_MS) + answer[0];
}

APART static int wait_with(const char *call)
{
    struct pollfd files[] = {{silent[0], POLLIN, 0}, {epoll, POLLIN, 0}};
    struct epoll_event event;
    struct timespec brief = {.tv_nsec = 1000000};
    fd_set set;
    FD_ZERO(&set);
    FD_SET(silent[0], &set);
    FD_SET(epoll, &set);
    if (!strcmp(call, "poll"))
        return poll(files, two, 1);
    if (!strcmp(call, "poll-one"))
        return poll(files, 1, 1);
    if (!strcmp(call, "peek"))
        return poll(files, 1, 0);
    if (!strcmp(call, "ppoll"))
        return ppoll(files, two, &brief, NULL);
    if (!strcmp(call, "select"))
        return select(epoll + 1, &set, NULL, NULL, &(struct timeval){.tv_usec = 1000});
    if (!strcmp(call, "pselect"))
        return pselect(epoll + 1, &set, NULL, NULL, &brief, NULL);
    if (!strcmp(call, "epoll_pwait"))
        return epoll_pwait(epoll, &event, 1, 1, NULL);
    if (strcmp(call, "io_uring") != 0)
        return epoll_wait(epoll, &event, 1, strcmp(call, "spin") != 0);
    struct io_uring_getevents_arg limit = {.ts = (size_t) & (struct __kernel_timespec){0, 1000000}};
    long result = syscall(SYS_io_uring_enter, uring, 0, 1,
                          IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &limit, sizeof limit);
    /* Where the kernel forbids io_uring, the call is still made. */
    return result < 0 && (errno == ETIME || uring < 0) ? 0 : -1;
}

int main(int count, char **arguments)
{
    if (count < 2 || pipe(silent))
        return 2;
    epoll = epoll_create1(0);
    uring = (int)syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){0});
    ask_database();
    back_off();
    int requests = strcmp(arguments[1], "spin") ? 40 : 100000, sum = 0;
    for (int i = 1; i <= requests + 1; i++) {
        if (wait_with(arguments[1]) != 0)
            return 1;
        if (count == 2)
            sum += i == 10 ? sort_keys() : i == 20 ? back_off() : i == 30 ? ask_database() : 0;
    }
    printf("served %d\n", sum >= 0 ? requests : 0);
}
