/* A launched program's standard error: a pipe of which the monitor keeps the end.
 *
 * A pipe without a reader would kill the program with SIGPIPE. So an heir, a sleeping shell, holds
 * it too, and empties it once the monitor is gone, however that came about.
 */
#pragma once

#include "common/base/error.h"

#include <uv.h>

struct bt_error_tail;

/* Sets `*writing_end`, which the caller closes once the program has it. NULL on failure. */
struct bt_error_tail *bt_error_tail_create(uv_loop_t *loop, int *writing_end,
                                           struct bt_error *error);

/* Leaves the pipe to the heir, if anything can still write to it. */
void bt_error_tail_close(struct bt_error_tail *tail);

/* Whether every process has closed the writing end. */
bool bt_error_tail_is_over(const struct bt_error_tail *tail);

/* The last lines that were written up to now, as many as fit. */
void bt_error_tail_read(struct bt_error_tail *tail, char *text, size_t size);
