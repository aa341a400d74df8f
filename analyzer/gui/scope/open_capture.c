#include "analyzer/gui/scope/open_capture.h"

#include "common/base/text.h"

struct bt_open_capture *bt_open_capture_create(struct bt_capture *capture, const char *name)
{
    struct bt_open_capture *open = g_atomic_rc_box_new0(struct bt_open_capture);
    open->capture = capture;
    open->name = bt_text_printable(name);
    return open;
}

struct bt_open_capture *bt_open_capture_ref(struct bt_open_capture *open)
{
    return g_atomic_rc_box_acquire(open);
}

static void clear(void *data)
{
    struct bt_open_capture *open = data;
    bt_capture_destroy(open->capture);
    free(open->name);
}

void bt_open_capture_unref(struct bt_open_capture *open)
{
    if (open)
        g_atomic_rc_box_release_full(open, clear);
}
