/* What this machine knows about a capture, beyond the file's own bytes.
 *
 * A label of FOLDER/NAME is the small file FOLDER/.LABEL/NAME. So it outlives the catalog, needs no
 * monitor and no extended attributes, and leaves the capture identical to the target's.
 */
#pragma once

#include "common/base/error.h"

#include <stddef.h>

enum bt_label {
    BT_LABEL_ORIGIN, /* the target that it was fetched from, as the user named it */
    BT_LABEL_KEEP,   /* the quota leaves it alone; the text is empty */
    BT_LABEL_NOTE,   /* the user's words about it */
    BT_LABEL_END,
};

#define BT_NOTE_LIMIT 500 /* bytes */

/* Whether the bytes are one line of printable UTF-8 within the limit. */
bool bt_note_check(const void *bytes, size_t size, struct bt_error *error);

/* `path` is the capture's. Label a new capture before it gets its name, since a monitor reads the
 * labels as soon as the file appears. */
bool bt_label_set(const char *path, enum bt_label label, const char *text, struct bt_error *error);

/* Whether the label is there. Its text is cut to fit, and empty when it is not. */
bool bt_label_get(const char *path, enum bt_label label, char *text, size_t size);

/* Succeeds also when there was none. */
bool bt_label_remove(const char *path, enum bt_label label, struct bt_error *error);
