#include "analyzer/formats/sink.h"

#include "common/base/file.h"

#include <fcntl.h>

#define WRITE_SIZE 65536

static bool fail_writing(struct bt_error *error)
{
    return bt_fail_errno(error, errno, "writing failed");
}

bool bt_sink_init(struct bt_sink *sink, int fd, bool gzip, const struct bt_progress *progress,
                  struct bt_error *error)
{
    *sink = (struct bt_sink){.fd = fd, .progress = progress};
    if (!gzip)
        return true;
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0); /* zlib closes what it is given */
    if (copy < 0)
        return fail_writing(error);
    sink->gzipped = bt_allocated(gzdopen(copy, "wb"));
    return true;
}

void bt_sink_deinit(struct bt_sink *sink)
{
    if (sink->gzipped)
        gzclose(sink->gzipped);
    sink->gzipped = NULL;
    bt_buffer_deinit(&sink->pending);
}

static bool flush(struct bt_sink *sink, struct bt_error *error)
{
    size_t size = sink->pending.count;
    sink->pending.count = 0;
    bool is_written = sink->gzipped ? gzfwrite(sink->pending.items, 1, size, sink->gzipped) == size
                                    : bt_file_write_all(sink->fd, sink->pending.items, size);
    return is_written || fail_writing(error);
}

static bool report(const struct bt_sink *sink, struct bt_error *error)
{
    uint64_t total = sink->step_count;
    return bt_progress_report(sink->progress, BT_MIN(sink->steps_done, total), total, error);
}

bool bt_sink_count(struct bt_sink *sink, struct bt_error *error)
{
    return ++sink->steps_done % 4096 || report(sink, error);
}

bool bt_sink_step(struct bt_sink *sink, struct bt_error *error)
{
    sink->steps_done++;
    return sink->pending.count < WRITE_SIZE || (flush(sink, error) && report(sink, error));
}

bool bt_sink_finish(struct bt_sink *sink, struct bt_error *error)
{
    if (!flush(sink, error))
        return false;
    gzFile gzipped = sink->gzipped;
    sink->gzipped = NULL;
    return !gzipped || gzclose(gzipped) == Z_OK || fail_writing(error);
}
