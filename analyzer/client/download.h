/* One capture on its way here: a partial file in the cache folder, which the next attempt goes on
 * with, in any process. Partial files that nobody has touched for a week are removed. */
#pragma once

#include "analyzer/client/call.h"
#include "common/base/file.h"
#include "common/base/progress.h"

struct bt_download {
    struct bt_new_file file; /* locked against other processes */
    uint64_t size;
    uint8_t digest[BT_DIGEST_SIZE];
};

/* Brings the file here whole and checks its digest. Call bt_download_deinit whatever the outcome.
 */
bool bt_download_receive(struct bt_download *download, struct bt_client *client, const char *name,
                         const struct bt_progress *progress, struct bt_error *error);

/* Whether a regular file with the same bytes is at `path` already. If so, the copy is dropped. */
bool bt_download_is_at(struct bt_download *download, const char *path);

/* As bt_new_file_commit, onto any file system. */
bool bt_download_commit(struct bt_download *download, const char *path, bool replace,
                        struct bt_error *error);

/* Keeps what was received and not committed. */
void bt_download_deinit(struct bt_download *download);
