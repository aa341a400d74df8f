/* The bytes of a file or pipe that is being opened, read strictly forwards.
 *
 * gzip is undone, up to a limit on the ratio. Text with a byte order mark loses the mark, and comes
 * as UTF-8. Progress is reported as bytes are read. Messages do not name the file.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/progress.h"

#include <iconv.h>
#include <zlib.h>

/* How much of a file its format is recognized by. */
#define BT_HEAD_SIZE 65536

struct bt_source {
    gzFile file;
    int plain_fd;       /* of `file`, when the bytes given out are just a regular file's; or -1 */
    uint64_t file_size; /* 0 for a pipe */
    int64_t modified;   /* ns since 1970; 0 for a pipe */
    const struct bt_progress *progress;
    bool is_gzipped;
    const char *encoding; /* what a byte order mark named, or NULL */
    iconv_t decoder;      /* NULL unless the encoding has to be converted */
    bt_buffer undecoded;
    bt_buffer piece; /* after bt_source_init, the head: BT_HEAD_SIZE bytes, or all there are */
    bool piece_is_new;
    uint64_t offset; /* of `piece`, in the bytes that are given out */
};

/* "-" is standard input. The caller must call bt_source_deinit, also after a failure. */
bool bt_source_init(struct bt_source *source, const char *path, const struct bt_progress *progress,
                    struct bt_error *error);
void bt_source_deinit(struct bt_source *source);

/* Moves `piece` on, starting with the head. It is empty at the end, and always followed by a 0.
 * After the head it has at least `size` bytes, unless the end comes first. A parser that starts
 * over on an unfinished token passes that token's size, which keeps its cost linear. */
bool bt_source_next(struct bt_source *source, uint64_t size, struct bt_error *error);

/* Appends all the rest. More than `limit` bytes fail with the code EFBIG. */
bool bt_source_read_all(struct bt_source *source, uint64_t limit, bt_buffer *contents,
                        struct bt_error *error);

/* For readers that stream: fails like that once the file is known to be larger than `limit`. */
bool bt_source_check_size(const struct bt_source *source, uint64_t limit, struct bt_error *error);
