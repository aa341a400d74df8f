/* A loaded capture, shared by its tab, by comparisons, and by the queries that are still running.
 * It is freed with its last reference, on whichever thread drops that. */
#pragma once

#include "common/capture/capture.h"

#include <glib.h>

struct bt_open_capture {
    struct bt_capture *capture; /* finished, so any thread may read it */
    char *name;                 /* valid UTF-8, to show */
};

/* Takes over the capture. `name` may be any bytes. */
struct bt_open_capture *bt_open_capture_create(struct bt_capture *capture, const char *name);
struct bt_open_capture *bt_open_capture_ref(struct bt_open_capture *open);
/* NULL is ignored. */
void bt_open_capture_unref(struct bt_open_capture *open);
