/* A whole run on its way to a file, for `record`. Only its tables stay in memory.
 *
 * They and the file have limits, so that the monitor stays small and the file opens. What comes
 * past a limit is dropped, and counted in a warning.
 */
#pragma once

#include "daemon/recorder/saving/assembly.h"

struct bt_spool;

struct bt_spool_limits {
    size_t names;  /* see `most_name_bytes` in assembly.h */
    size_t tables; /* bytes of memory */
    uint64_t file;
};

/* Makes the temporary file now, so that a bad path is known before the program starts. */
struct bt_spool *bt_spool_create(const char *path, struct bt_error *error);
/* Before the first chunk: what a file that is never finished will say of itself. */
void bt_spool_describe(struct bt_spool *spool, const struct bt_info *info);
/* NULL is ignored. */
void bt_spool_destroy(struct bt_spool *spool);

/* Replaces the usual limits, before the first chunk. */
void bt_spool_set_limits(struct bt_spool *spool, struct bt_spool_limits limits);

/* For the writer thread. After a failure this does nothing, and bt_spool_finish reports it. */
void bt_spool_add(struct bt_spool *spool, struct bt_names *names, const struct bt_series *cpu,
                  struct bt_chunk *chunk);

/* For any thread: counts the events of a chunk that there is no time to add. */
void bt_spool_count_missed(struct bt_spool *spool, const struct bt_chunk *chunk);

/* Needs a chunk to have been added. Adds the capture's warnings to `info`, and returns the path,
 * which the caller frees. After a failure, what was written is kept as PATH.partial. */
char *bt_spool_finish(struct bt_spool *spool, struct bt_info *info, struct bt_error *error);
