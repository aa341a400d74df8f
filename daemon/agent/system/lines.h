/* Reads the files of /proc and /sys without libc or the heap. Async-signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef void bt_line_taker(void *context, const char *line);

/* Gives `take` each line, terminated and without its line feed. Lines that do not fit in `room` are
 * left out. False when the file cannot be read. */
bool bt_read_lines(const char *path, char *room, size_t size, bt_line_taker *take, void *context);

/* What follows `prefix`, or NULL when the line does not begin with it. */
const char *bt_text_after(const char *line, const char *prefix);

static inline bool bt_is_same_text(const char *a, const char *b)
{
    const char *rest = bt_text_after(a, b);
    return rest && !*rest;
}

/* Skips blanks, reads digits of the base (10, or 16 in lower case), and moves `*text` past them. */
uint64_t bt_take_number(const char **text, unsigned base);
