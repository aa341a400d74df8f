/* The terminal: messages, styles, widths and progress. For the main thread only.
 *
 * Results go to `stdout` through stdio, and main fails when they could not be written. Text from a
 * file or a peer must pass through one of these functions, or through a grid, to be printed.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/progress.h"

#include <stdio.h>

/* One line on standard error, made printable: "backtrail: ..." and "backtrail: warning: ...". */
void bt_say(const char *format, ...) BT_PRINTF(1, 2);
void bt_warn(const char *format, ...) BT_PRINTF(1, 2);

/* One line on standard output, made printable. The newline is added. */
void bt_print_line(const char *format, ...) BT_PRINTF(1, 2);

/* Printable text, broken at spaces to fit `width`, and a newline. The stream must be at column
 * `indent`, where further lines begin too. */
void bt_print_wrapped(FILE *stream, const char *text, size_t indent, size_t width);

enum bt_style {
    BT_STYLE_PLAIN,
    BT_STYLE_BOLD,
    BT_STYLE_DIM,
    BT_STYLE_RED,
    BT_STYLE_GREEN,
    BT_STYLE_YELLOW,
};

/* The escape sequence; "" when the stream is no terminal, or NO_COLOR is set. */
const char *bt_style(FILE *stream, enum bt_style style);

#define BT_UNLIMITED_WIDTH ((size_t)1 << 30)

/* Of standard output: $COLUMNS, else the terminal's, else BT_UNLIMITED_WIDTH. */
size_t bt_terminal_width(void);

/* How many columns a character, or printable text, takes. */
size_t bt_character_width(uint32_t character);
size_t bt_text_width(const char *text);

/* Shows "LABEL 42%" on standard error, once work has gone on for a moment and if that is a
 * terminal. There is one at a time; the label must outlive it. Any message clears it. */
const struct bt_progress *bt_terminal_progress(const char *label);
void bt_terminal_clear_progress(void);
