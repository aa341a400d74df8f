/* A loop of 20 turns on liburing, each of which waits for a timeout in the way that is named. */
#include <liburing.h>
#include <string.h>

int main(int count, char **arguments)
{
    struct io_uring ring;
    if (count != 2 || io_uring_queue_init(4, &ring, 0))
        return 77;
    for (int i = 0; i <= 20; i++) {
        struct __kernel_timespec timeout = {.tv_nsec = 1000000};
        struct io_uring_cqe *done;
        io_uring_prep_timeout(io_uring_get_sqe(&ring), &timeout, 0, 0);
        if (strcmp(arguments[1], "wait") == 0
                ? io_uring_submit_and_wait(&ring, 1) != 1
                : io_uring_submit_and_wait_timeout(&ring, &done, 1, NULL, NULL) < 0)
            return 1;
        if (io_uring_peek_cqe(&ring, &done))
            return 1;
        io_uring_cqe_seen(&ring, done);
    }
    return 0;
}
