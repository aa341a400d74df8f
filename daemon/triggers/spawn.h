/* Starts backtrail-desktop, the helper that talks to a desktop (helper/main.c has its commands). */
#pragma once

#include "common/base/array.h"

#include <uv.h>

/* `arguments` follow the program's name, and end with NULL. Its standard output goes to `output`,
 * an initialised pipe, or nowhere for NULL. `process` must be closed, also after a failure. */
bool bt_helper_spawn(uv_loop_t *loop, uv_process_t *process, const char *const *arguments,
                     const bt_texts *environment, uv_pipe_t *output, uv_exit_cb exited,
                     struct bt_error *error);
