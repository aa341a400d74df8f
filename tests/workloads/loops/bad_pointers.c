/* Gives each wait for descriptors memory that cannot be read, and prints those that do not fail
 * with EFAULT. libc itself reads the timeouts that are left out. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <unistd.h>

#define EXPECT_FAULT(call) ((call) == -1 && errno == EFAULT ? 0 : puts(#call))

static void *try_all(void *bad)
{
    struct timespec none = {0};
    struct epoll_event event;
    int epoll = epoll_create1(0);
    EXPECT_FAULT(select(1, bad, NULL, NULL, &(struct timeval){0}));
    EXPECT_FAULT(select(1, NULL, bad, NULL, &(struct timeval){0}));
    EXPECT_FAULT(select(1, NULL, NULL, bad, &(struct timeval){0}));
    EXPECT_FAULT(pselect(1, bad, NULL, NULL, &none, NULL));
    EXPECT_FAULT(pselect(1, NULL, bad, NULL, &none, NULL));
    EXPECT_FAULT(pselect(0, NULL, NULL, NULL, &none, bad));
    EXPECT_FAULT(poll(bad, 1, 0));
    EXPECT_FAULT(ppoll(bad, 1, &none, NULL));
    EXPECT_FAULT(ppoll(NULL, 0, &none, bad));
    EXPECT_FAULT(epoll_pwait(epoll, &event, 1, 0, bad));
#if __GLIBC_PREREQ(2, 35)
    if (epoll_pwait2(epoll, &event, 1, &none, NULL) == 0)
        EXPECT_FAULT(epoll_pwait2(epoll, &event, 1, bad, NULL));
#endif
    close(epoll);
    return NULL;
}

int main(void)
{
    void *closed = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *const pointers[] = {closed, (void *)8, (void *)-8};
    for (size_t i = 0; i < 3; i++) {
        pthread_t thread;
        try_all(pointers[i]);
        pthread_create(&thread, NULL, try_all, pointers[i]);
        pthread_join(thread, NULL);
    }
    puts("done");
}
