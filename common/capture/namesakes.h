/* Functions of one name in one binary: overloads, statics, lambdas. Each gets a label, which is its
 * name and as much more as tells it from the others: `draw(int)`, `init [audio.c]`. */
#pragma once

#include "common/capture/capture.h"

/* The name alone, for a function without namesakes. The capture must be finished. */
static inline const char *bt_function_label(const struct bt_capture *capture, uint32_t function)
{
    const char *label =
        capture->labels.count ? bt_map_get_pointer(&capture->labels, function) : NULL;
    return label ? label : bt_string_at(capture, bt_function_at(capture, function)->name);
}

/* For capture.c. */
void bt_assign_labels(struct bt_capture *capture);
void bt_drop_labels(struct bt_capture *capture);
