/* The lines of a text of any size, one at a time. They may end with LF, CRLF or CR. */
#pragma once

#include "analyzer/formats/source.h"

#define BT_LONGEST_LINE (16U << 20)

/* `line` is the handler's to change, and `number` counts from 1. */
typedef bool bt_line_handler(void *context, char *line, uint64_t number, struct bt_error *error);

/* Fails on a NUL, on a line longer than BT_LONGEST_LINE, and on more than `limit` bytes in all. The
 * handler's messages get the line's number in front. */
bool bt_lines_stream(struct bt_source *source, uint64_t limit, bt_line_handler *handle,
                     void *context, struct bt_error *error);

/* For text in memory: ends the line at `*rest` with a 0, and moves on. NULL at the end. */
char *bt_lines_split(char **rest);

/* Whether the file may go on after a head of this size. One in UTF-32 shrinks to a quarter. */
static inline bool bt_head_is_cut(size_t size)
{
    return size >= BT_HEAD_SIZE / 4;
}
