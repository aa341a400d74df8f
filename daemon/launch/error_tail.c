#include "daemon/launch/error_tail.h"

#include "common/base/buffer.h"
#include "common/launch/child.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT_BYTES 4096
#define PIPE_CAPACITY 65536

/* Its standard input is the pipe. Its standard output is the reading end of the lifeline, which
 * closes with the monitor. */
#define HEIR_SCRIPT "read -r _ <&1; exec cat >/dev/null"

struct bt_error_tail {
    uv_poll_t poll;
    int pipe; /* open as long as `poll` is: closing that takes its number out of the loop's epoll */
    int lifeline; /* never written to; -1 once the pipe is over */
    pid_t heir;
    bt_buffer kept;
};

static pid_t start_heir(int pipe, int lifeline, struct bt_error *error)
{
    char *words[] = {"/bin/sh", "-c", HEIR_SCRIPT, "backtrail-stderr"};
    struct bt_child child;
    struct bt_child_request request = {.arguments = &(bt_texts){words, BT_COUNT_OF(words), 0},
                                       .environment = &(bt_texts){0},
                                       .folder = "/",
                                       .detached_streams = (int[]){pipe, lifeline, -1}};
    bool started = bt_child_hold(&child, &request, error) && bt_child_release(&child, error);
    return started ? child.pid : -1;
}

static void finish(struct bt_error_tail *tail)
{
    uv_poll_stop(&tail->poll);
    bt_close_pointer(&tail->lifeline);
    kill(tail->heir, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(tail->heir, NULL, 0));
}

/* Reads a pipeful at most, so that a chatty program cannot keep the loop. */
static void read_pipe(struct bt_error_tail *tail)
{
    bt_buffer *kept = &tail->kept;
    for (size_t total = 0; !bt_error_tail_is_over(tail) && total <= PIPE_CAPACITY;) {
        char bytes[4 * KEPT_BYTES];
        ssize_t got = read(tail->pipe, bytes, sizeof bytes);
        if (got == 0)
            finish(tail);
        if (got <= 0)
            return;
        total += (size_t)got;
        bt_buffer_add(kept, bytes, (size_t)got);
        if (kept->count > KEPT_BYTES)
            bt_array_remove(kept, 0, kept->count - KEPT_BYTES);
    }
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    read_pipe(poll->data);
}

struct bt_error_tail *bt_error_tail_create(uv_loop_t *loop, int *writing_end,
                                           struct bt_error *error)
{
    int ends[2] = {-1, -1}, lifeline[2] = {-1, -1}, own_end = -1;
    if (pipe2(ends, O_CLOEXEC) == 0 && pipe2(lifeline, O_CLOEXEC) == 0) {
        /* Opened anew, since a duplicate would make the heir's end non-blocking too. */
        BT_AUTO_FREE char *path = bt_format("/proc/self/fd/%d", ends[0]);
        own_end = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    }
    if (own_end < 0)
        bt_error_set_errno(error, errno, "cannot make a pipe for the program's errors");
    pid_t heir = own_end < 0 ? -1 : start_heir(ends[0], lifeline[0], error);
    bt_close_pointer(&ends[0]);
    bt_close_pointer(&lifeline[0]);
    if (heir < 0) {
        bt_close_pointer(&ends[1]);
        bt_close_pointer(&lifeline[1]);
        bt_close_pointer(&own_end);
        return NULL;
    }
    struct bt_error_tail *tail = bt_new(struct bt_error_tail);
    *tail = (struct bt_error_tail){
        .poll.data = tail, .pipe = own_end, .lifeline = lifeline[1], .heir = heir};
    uv_poll_init(loop, &tail->poll, own_end);
    uv_poll_start(&tail->poll, UV_READABLE, on_readable);
    *writing_end = ends[1];
    return tail;
}

static void on_closed(uv_handle_t *poll)
{
    struct bt_error_tail *tail = poll->data;
    bt_close_pointer(&tail->pipe);
    bt_close_pointer(&tail->lifeline);
    bt_buffer_deinit(&tail->kept);
    free(tail);
}

void bt_error_tail_close(struct bt_error_tail *tail)
{
    read_pipe(tail);
    uv_close((uv_handle_t *)&tail->poll, on_closed);
}

bool bt_error_tail_is_over(const struct bt_error_tail *tail)
{
    return tail->lifeline < 0;
}

void bt_error_tail_read(struct bt_error_tail *tail, char *text, size_t size)
{
    read_pipe(tail);
    const bt_buffer *kept = &tail->kept;
    size_t start = 0;
    if (kept->count >= size) {
        start = kept->count - (size - 1);
        const uint8_t *line_end = memchr(kept->items + start - 1, '\n', size - 1);
        if (line_end)
            start = (size_t)(line_end + 1 - kept->items);
    }
    for (size_t i = start; i < kept->count; i++)
        *text++ = kept->items[i] ? (char)kept->items[i] : ' ';
    *text = 0;
}
