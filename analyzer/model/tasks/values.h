/* An event's arguments, which users know as its values. `last` is its `arguments`. */
#pragma once

#include "analyzer/model/selection.h"
#include "common/base/buffer.h"

/* Appends their ids, in the order in which they were given. */
void bt_values_list(const struct bt_capture *capture, uint32_t last, bt_ids *ids);

/* Appends `1234`, `0.5` or `"castle.png"`, not made printable. A text of more than `longest` bytes
 * loses its middle. */
void bt_value_spell(bt_buffer *text, const struct bt_capture *capture, uint32_t id, size_t longest);

/* Appends `asset "castle.png", bytes 1234`: at most `most` of them, likewise. */
void bt_values_spell(bt_buffer *text, const struct bt_capture *capture, uint32_t last, size_t most,
                     size_t longest);

/* The first text that the program gave, or NULL. */
const char *bt_values_first_text(const struct bt_capture *capture, uint32_t last);
