#include "daemon/triggers/listener.h"

#include "common/base/text.h"
#include "daemon/triggers/spawn.h"

#define PATIENCE_MS 3000

struct bt_listener {
    struct bt_listener_state state;
    struct bt_listener_callbacks callbacks;
    const char *backend;
    uv_process_t process;
    uv_pipe_t output;
    uv_timer_t patience;
    unsigned open_handles;
    size_t filled;
    char lines[4096]; /* no line is longer */
};

static bool is_closing(const void *handle)
{
    return uv_is_closing(handle);
}

static void on_closed(uv_handle_t *handle)
{
    struct bt_listener *listener = handle->data;
    if (--listener->open_handles == 0)
        free(listener);
}

static void on_exited(uv_process_t *process, int64_t status, int signal)
{
    (void)status, (void)signal;
    uv_close((uv_handle_t *)process, on_closed);
}

static void change(struct bt_listener *listener, unsigned stage, const char *text)
{
    uv_timer_stop(&listener->patience);
    listener->state.stage = stage;
    if (text)
        snprintf(listener->state.text, sizeof listener->state.text, "%s", text);
    listener->callbacks.changed(listener->callbacks.context);
}

static void on_silence(uv_timer_t *patience)
{
    struct bt_listener *listener = patience->data;
    BT_AUTO_FREE char *text = bt_format("%s: no answer yet", listener->backend);
    change(listener, BT_LISTENER_UNAVAILABLE, text);
}

static void handle_press(struct bt_listener *listener, char *pids)
{
    struct bt_press press = {.focus = (pid_t)strtol(pids, &pids, 10)};
    for (pid_t pid; (pid = (pid_t)strtol(pids, &pids, 10)) > 0;)
        bt_array_push(&press.windows, pid);
    listener->callbacks.pressed(listener->callbacks.context, &press);
    bt_array_deinit(&press.windows);
}

/* helper/report.h describes the lines. */
static void handle_line(struct bt_listener *listener, char *fields)
{
    const char *kind = strsep(&fields, "\t");
    if (!fields)
        return;
    if (strcmp(kind, "press") == 0) {
        handle_press(listener, fields);
    } else if (strcmp(kind, "ready") == 0) {
        snprintf(listener->state.chord, sizeof listener->state.chord, "%s", strsep(&fields, "\t"));
        change(listener, BT_LISTENER_READY, fields);
    } else if (strcmp(kind, "unavailable") == 0) {
        change(listener, BT_LISTENER_UNAVAILABLE, fields);
    }
}

static void on_allocate(uv_handle_t *output, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct bt_listener *listener = output->data;
    *buffer = uv_buf_init(listener->lines + listener->filled,
                          (unsigned)(sizeof listener->lines - listener->filled));
}

static void on_read(uv_stream_t *output, ssize_t size, const uv_buf_t *buffer)
{
    (void)buffer;
    struct bt_listener *listener = output->data;
    if (size < 0) {
        uv_read_stop(output);
        BT_AUTO_FREE char *text = bt_format("%s: the listener has stopped", listener->backend);
        bool has_said_why = listener->state.stage == BT_LISTENER_UNAVAILABLE;
        change(listener, BT_LISTENER_ENDED, has_said_why ? NULL : text);
        return;
    }
    listener->filled += (size_t)size;
    for (char *end;
         !is_closing(output) && (end = memchr(listener->lines, '\n', listener->filled));) {
        *end++ = 0;
        handle_line(listener, listener->lines);
        listener->filled -= (size_t)(end - listener->lines);
        memmove(listener->lines, end, listener->filled);
    }
}

struct bt_listener *bt_listener_start(uv_loop_t *loop, const char *backend, const char *chord,
                                      const bt_texts *environment,
                                      const struct bt_listener_callbacks *callbacks)
{
    struct bt_listener *listener = bt_new(struct bt_listener);
    *listener =
        (struct bt_listener){.callbacks = *callbacks, .backend = backend, .open_handles = 3};
    listener->process.data = listener->output.data = listener->patience.data = listener;
    uv_pipe_init(loop, &listener->output, false);
    uv_timer_init(loop, &listener->patience);

    struct bt_error error;
    const char *arguments[] = {"listen", backend, chord, NULL};
    if (bt_helper_spawn(loop, &listener->process, arguments, environment, &listener->output,
                        on_exited, &error)) {
        uv_read_start((uv_stream_t *)&listener->output, on_allocate, on_read);
        uv_update_time(loop);
        uv_timer_start(&listener->patience, on_silence, PATIENCE_MS, 0);
    } else {
        uv_close((uv_handle_t *)&listener->process, on_closed);
        listener->state.stage = BT_LISTENER_ENDED;
        snprintf(listener->state.text, sizeof listener->state.text, "%.250s", error.message);
    }
    return listener;
}

void bt_listener_stop(struct bt_listener *listener)
{
    if (!listener)
        return;
    if (!is_closing(&listener->process))
        uv_process_kill(&listener->process, SIGKILL);
    uv_close((uv_handle_t *)&listener->output, on_closed);
    uv_close((uv_handle_t *)&listener->patience, on_closed);
}

const struct bt_listener_state *bt_listener_state(const struct bt_listener *listener)
{
    return &listener->state;
}
