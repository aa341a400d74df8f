/* Text from programs, files and peers, made safe to show.
 *
 * Names are kept as the bytes that they were given as. They are cleaned where they are shown.
 */
#pragma once

#include "common/base/buffer.h"

#define BT_INVALID_CHARACTER UINT32_MAX

/* Decodes the character at `*text`, which must not be the terminator, and steps past it. A byte
 * that does not begin valid UTF-8 gives BT_INVALID_CHARACTER and is stepped past alone. */
uint32_t bt_text_next_character(const char **text);

/* Appends valid UTF-8 that cannot steer a terminal: control characters, direction overrides and
 * invalid bytes are written as `\x1b`. */
void bt_text_add_printable(bt_buffer *output, const char *text);
/* The same as a new string. */
char *bt_text_printable(const char *text);

/* Appends a JSON string with its quotes. Invalid bytes become U+FFFD. */
void bt_text_add_json(bt_buffer *output, const char *text);

/* As one word of a command for the user to paste, as a new string: quoted where a shell needs it.
 */
char *bt_text_shell_word(const char *text);

bool bt_text_starts_with(const char *text, const char *prefix);
bool bt_text_ends_with(const char *text, const char *suffix);
