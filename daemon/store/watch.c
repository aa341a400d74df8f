#include "daemon/store/watch.h"

#include "daemon/store/reconciler.h"

struct bt_store_watch {
    struct bt_reconciler *reconciler;
    bt_store_changed *changed;
    void *context;
    uv_async_t has_changed;
    uv_poll_t poll;
    uv_work_t work;
    bool has_poll;
    bool is_working;
    bool is_closed;
    unsigned references; /* the open handles, and the work */
};

static void release(struct bt_store_watch *watch)
{
    if (--watch->references == 0)
        free(watch);
}

static void start_catching_up(struct bt_store_watch *watch);

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    start_catching_up(poll->data);
}

static void catch_up(uv_work_t *work)
{
    const struct bt_store_watch *watch = work->data;
    struct bt_error ignored; /* The next listing meets it again, and reports it. */
    bt_reconciler_catch_up(watch->reconciler, &ignored);
}

static void on_caught_up(uv_work_t *work, int status)
{
    (void)status;
    struct bt_store_watch *watch = work->data;
    watch->is_working = false;
    if (watch->has_poll && !watch->is_closed)
        uv_poll_start(&watch->poll, UV_READABLE, on_readable);
    release(watch);
}

static void start_catching_up(struct bt_store_watch *watch)
{
    if (watch->is_working || watch->is_closed || !watch->has_poll)
        return;
    uv_poll_stop(&watch->poll);
    watch->is_working = true;
    watch->references++;
    uv_queue_work(watch->poll.loop, &watch->work, catch_up, on_caught_up);
}

static void on_changed(uv_async_t *has_changed)
{
    struct bt_store_watch *watch = has_changed->data;
    watch->changed(watch->context);
    /* A save may have made the folder anew, which inotify then has to be told of. */
    start_catching_up(watch);
}

static void wake(void *context)
{
    uv_async_send(context);
}

struct bt_store_watch *bt_store_watch_start(uv_loop_t *loop, struct bt_store *store,
                                            bt_store_changed *changed, void *context)
{
    struct bt_store_watch *watch = bt_new(struct bt_store_watch);
    *watch = (struct bt_store_watch){
        .reconciler = bt_store_reconciler(store), .changed = changed, .context = context};
    watch->has_changed.data = watch->poll.data = watch->work.data = watch;
    uv_async_init(loop, &watch->has_changed, on_changed);
    int fd = bt_reconciler_descriptor(watch->reconciler);
    watch->has_poll = fd >= 0 && uv_poll_init(loop, &watch->poll, fd) == 0;
    watch->references = watch->has_poll ? 2 : 1;
    bt_reconciler_listen(watch->reconciler, wake, &watch->has_changed);
    start_catching_up(watch);
    return watch;
}

static void on_closed(uv_handle_t *handle)
{
    release(handle->data);
}

void bt_store_watch_close(struct bt_store_watch *watch)
{
    watch->is_closed = true;
    bt_reconciler_listen(watch->reconciler, NULL, NULL);
    uv_close((uv_handle_t *)&watch->has_changed, on_closed);
    if (watch->has_poll)
        uv_close((uv_handle_t *)&watch->poll, on_closed);
}
