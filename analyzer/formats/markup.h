/* Any bytes as text in XML, within an element or between double quotes. */
#pragma once

#include "common/base/buffer.h"

/* For people to read: what XML cannot hold, or a screen should not obey, is shown as `\x1b`. */
void bt_markup_add_shown(bt_buffer *output, const char *text);

/* For reading back: the same, but a backslash before an `x` is written as `\x5c` too. */
void bt_markup_add_exact(bt_buffer *output, const char *text);

/* Undoes the `\x` escapes in text from an XML parser. The result is in `scratch`, or is `text`. */
const char *bt_markup_unescape(const char *text, bt_buffer *scratch);
