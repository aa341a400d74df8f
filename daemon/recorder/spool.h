/* A whole run on its way to a file, for `record`. Only its tables stay in memory. */
#pragma once

#include "daemon/recorder/assembly.h"

struct bt_spool;

/* Makes the temporary file now, so that a bad path is known before the program starts. `info` is
 * what a file that is never finished will say of itself. */
struct bt_spool *bt_spool_create(const char *path, const struct bt_info *info,
                                 struct bt_error *error);
/* NULL is ignored. */
void bt_spool_destroy(struct bt_spool *spool);

/* For the writer thread. After a failure this does nothing, and bt_spool_finish reports it. */
void bt_spool_add(struct bt_spool *spool, struct bt_names *names, const struct bt_series *cpu,
                  const struct bt_chunk *chunk);

/* Needs a chunk to have been added. Adds the capture's warnings to `info`, and returns the path,
 * which the caller frees. After a failure, what was written is kept as PATH.partial. */
char *bt_spool_finish(struct bt_spool *spool, struct bt_info *info, struct bt_error *error);
