/* Downloads from the debuginfod servers in $DEBUGINFOD_URLS, into libdebuginfod's cache.
 *
 * This is the only code that asks the network for names, and only `symbolize` and the window call
 * it, when the user says so. The functions return the file's path, for the caller to free, or NULL.
 * The error's code is then ENOENT when the servers do not have the file, ETIMEDOUT when they are
 * too slow, and ECANCELED. `progress`, which may be NULL, gets bytes. Threads take turns.
 */
#pragma once

#include "common/base/progress.h"

/* Fails, with advice, when no server is set or this installation cannot ask one. */
bool bt_debuginfod_check(struct bt_error *error);
/* As they are set; "" for none. */
const char *bt_debuginfod_servers(void);

/* A file without that build id is refused. */
char *bt_debuginfod_debug_file(const char *build_id, const struct bt_progress *progress,
                               struct bt_error *error);
/* `path` is as the debug information has it. */
char *bt_debuginfod_source(const char *build_id, const char *path,
                           const struct bt_progress *progress, struct bt_error *error);
