/* Times a turn of an event loop that always has something ready. Prints the turns, and the ns for
 * each in the best run. */
#include <stdint.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <time.h>

enum {
    RUNS = 50,
    TURNS = 10000,
};

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(void)
{
    int epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(epoll, EPOLL_CTL_ADD, eventfd(1, 0), &event);
    int64_t best = INT64_MAX;
    for (int run = 0; run < RUNS; run++) {
        int64_t start = now();
        for (int turn = 0; turn < TURNS; turn++) {
            if (epoll_wait(epoll, &event, 1, -1) != 1)
                return 1;
        }
        int64_t time = now() - start;
        best = time < best ? time : best;
    }
    printf("%d %.2f\n", RUNS * TURNS, (double)best / TURNS);
}
