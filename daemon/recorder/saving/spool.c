#include "daemon/recorder/saving/spool.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/paths.h"
#include "common/base/units.h"
#include "common/capture/compact.h"
#include "common/capture/reader.h"
#include "common/capture/section.h"
#include "common/capture/writer.h"
#include "daemon/store/stalls.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Writing less often makes larger blocks, which compress better. A crash loses at most this much.
 */
#define WRITE_INTERVAL (5 * BT_SECOND)
/* V8 keeps 2 MiB of its jitdump in a buffer. Until that is written, an address that it has used
 * again would get its old name, so a recording with a jitdump is named as late as it can be. */
#define MOST_HELD_BYTES (16 << 20)

/* The file's leaves room for what is not yet written when it is reached, and for the index. */
static const struct bt_spool_limits usual_limits = {32 << 20, 1 << 30, BT_LARGEST_FILE / 8 * 7};

struct bt_spool {
    char *path;
    struct bt_new_file file;
    struct bt_writer *writer;
    struct bt_info first_info;
    struct bt_assembly assembly;
    struct bt_late_names late_names;
    struct bt_hot_code hot_code;
    struct bt_snapshots snapshots;
    bt_chunks held;
    size_t held_size;
    struct bt_spool_limits limits;
    atomic_uint_fast64_t missed_events;
    uint64_t dropped_events;
    int64_t dropped_from;
    int64_t written_at;
    bool has_written;
    bool has_failed;
    struct bt_error failure;
};

struct bt_spool *bt_spool_create(const char *path, struct bt_error *error)
{
    BT_DISK_WORK(path);
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        bt_error_set(error, "cannot record to %s: it is not a regular file", path);
        return NULL;
    }
    struct bt_new_file file;
    BT_AUTO_FREE char *folder = bt_path_folder(path);
    if (!bt_new_file_init(&file, folder, 0600, error))
        return NULL;
    struct bt_spool *spool = bt_new(struct bt_spool);
    spool->path = bt_copy_text(path);
    spool->file = file;
    spool->writer = bt_writer_create(file.fd);
    spool->limits = usual_limits;
    spool->dropped_from = INT64_MAX;
    return spool;
}

void bt_spool_describe(struct bt_spool *spool, const struct bt_info *info)
{
    spool->written_at = info->start;
    bt_info_copy(&spool->first_info, info);
}

void bt_spool_destroy(struct bt_spool *spool)
{
    if (!spool)
        return;
    bt_assembly_deinit(&spool->assembly);
    bt_array_for_each(chunk, &spool->held)
        bt_chunk_release(*chunk);
    bt_array_deinit(&spool->held);
    bt_late_names_deinit(&spool->late_names);
    bt_hot_code_deinit(&spool->hot_code);
    bt_snapshots_deinit(&spool->snapshots);
    bt_info_deinit(&spool->first_info);
    bt_writer_destroy(spool->writer);
    BT_AUTO_FREE char *path = spool->path;
    BT_DISK_WORK(path);
    bt_new_file_deinit(&spool->file);
    free(spool);
}

void bt_spool_set_limits(struct bt_spool *spool, struct bt_spool_limits limits)
{
    spool->limits = limits;
}

static bool is_file_full(const struct bt_spool *spool)
{
    return bt_writer_size(spool->writer) > spool->limits.file;
}

/* All kinds of event end together, so that what is there stays in proportion. */
static void drop(struct bt_spool *spool, const struct bt_chunk *chunk)
{
    spool->dropped_events += chunk->events;
    if (chunk->events)
        spool->dropped_from = BT_MIN(spool->dropped_from, chunk->opened);
}

static void warn_of_dropped(const struct bt_spool *spool, struct bt_info *info)
{
    bool is_file = is_file_full(spool);
    bt_info_warn_of(info, BT_CODE_DROPPED, "events",
                    "%s events of the last %s were dropped, since %s had reached the limit of %s.",
                    bt_show_count(spool->dropped_events).text,
                    bt_show_duration((double)(info->end - spool->dropped_from)).text,
                    is_file ? "the file" : "the stacks, threads and names",
                    bt_show_size(is_file ? spool->limits.file : spool->limits.tables).text);
}

static void write_chunk(struct bt_spool *spool, const struct bt_chunk *chunk)
{
    if (spool->has_failed)
        return;
    if (is_file_full(spool) || bt_assembly_memory(&spool->assembly) > spool->limits.tables)
        drop(spool, chunk);
    else
        bt_assembly_add(&spool->assembly, chunk);
    if (chunk->opened - spool->written_at < WRITE_INTERVAL)
        return;
    spool->written_at = chunk->opened;
    bt_capture_seal(spool->assembly.capture);
    bt_heat_add(&spool->hot_code.heat, spool->assembly.capture);
    BT_DISK_WORK(spool->path);
    spool->has_failed = !bt_writer_spool(spool->writer, spool->assembly.capture, &spool->failure);
    spool->has_written |= !spool->has_failed;
}

static void write_held_beyond(struct bt_spool *spool, size_t size)
{
    size_t count = 0;
    for (; count < spool->held.count && spool->held_size > size; count++) {
        struct bt_chunk *chunk = spool->held.items[count];
        write_chunk(spool, chunk);
        spool->held_size -= bt_chunk_size(chunk);
        bt_chunk_release(chunk);
    }
    bt_array_remove(&spool->held, 0, count);
}

static bool has_jitdump(const struct bt_chunk *chunk)
{
    bt_array_for_each(image, &chunk->images)
        if (*image && (*image)->jitdump_path)
            return true;
    return false;
}

void bt_spool_add(struct bt_spool *spool, struct bt_names *names, const struct bt_series *cpu,
                  struct bt_chunk *chunk)
{
    if (!spool->assembly.capture) {
        bt_assembly_init(&spool->assembly, names, cpu);
        bt_info_copy(&spool->assembly.capture->info, &spool->first_info);
        spool->assembly.most_name_bytes = spool->limits.names;
        spool->assembly.addresses.late_names = &spool->late_names;
        spool->assembly.addresses.hot_code = &spool->hot_code;
    }
    bool holds = spool->held.count || has_jitdump(chunk);
    bt_array_push(&spool->held, bt_chunk_retain(chunk));
    spool->held_size += bt_chunk_size(chunk);
    write_held_beyond(spool, holds ? MOST_HELD_BYTES : 0);
    bt_snapshots_take(&spool->snapshots, names, chunk);
}

void bt_spool_count_missed(struct bt_spool *spool, const struct bt_chunk *chunk)
{
    spool->missed_events += chunk->events;
}

/* A row that is written can be neither changed nor moved. After a failure, the file is as it was.
 */
static bool write_again(struct bt_spool *spool, bool has_late_names, struct bt_error *error)
{
    struct bt_names *names = spool->assembly.addresses.names;
    bt_assembly_deinit(&spool->assembly);
    BT_AUTO_CAPTURE *capture =
        bt_capture_parse_in_place(fcntl(spool->file.fd, F_DUPFD_CLOEXEC, 0),
                                  (size_t)bt_writer_size(spool->writer), NULL, error);
    if (!capture)
        return false;
    if (has_late_names) {
        bt_late_names_apply(&spool->late_names, names, capture);
        bt_hot_code_keep(&spool->hot_code, names, &spool->snapshots, capture, BT_CODE_OF_WHOLE_RUN);
    }
    BT_DISK_WORK(spool->path);
    struct bt_new_file file;
    BT_AUTO_FREE char *folder = bt_path_folder(spool->path);
    if (!bt_new_file_init(&file, folder, 0600, error))
        return false;
    bool is_written = bt_capture_write_compactly(capture, file.fd, error);
    bt_new_file_deinit(is_written ? &spool->file : &file);
    if (is_written)
        spool->file = file;
    return is_written;
}

static void finish_file(struct bt_spool *spool, struct bt_info *info)
{
    struct bt_assembly *assembly = &spool->assembly;
    bt_heat_add(&spool->hot_code.heat, assembly->capture);
    bool has_late_names = bt_late_names_have_come(&spool->late_names, assembly->addresses.names);
    if (!has_late_names)
        bt_hot_code_keep(&spool->hot_code, assembly->addresses.names, &spool->snapshots,
                         assembly->capture, BT_CODE_OF_WHOLE_RUN);
    {
        BT_DISK_WORK(spool->path);
        spool->has_failed =
            !bt_writer_finish(spool->writer, spool->assembly.capture, &spool->failure);
    }
    if (spool->has_failed ||
        !(has_late_names ||
          bt_is_worth_compacting(assembly->copier.events_seen, assembly->capture)))
        return;
    struct bt_error error;
    if (!write_again(spool, has_late_names, &error) && has_late_names)
        bt_info_warn(info, "Names of generated code that came late could not be added: %s.",
                     error.message);
}

char *bt_spool_finish(struct bt_spool *spool, struct bt_info *info, struct bt_error *error)
{
    write_held_beyond(spool, 0);
    if (!spool->has_failed) {
        if (spool->dropped_events)
            warn_of_dropped(spool, info);
        if (spool->missed_events)
            bt_info_warn_of(info, BT_CODE_DROPPED, "events",
                            "%s events came faster than they could be written, so parts of the run "
                            "are missing.",
                            bt_show_count(spool->missed_events).text);
        bt_assembly_finish(&spool->assembly, info);
        bt_info_copy(info, &spool->assembly.capture->info);
        finish_file(spool, info);
    }
    BT_DISK_WORK(spool->path);
    bool is_whole = !spool->has_failed;
    if (is_whole && bt_new_file_commit(&spool->file, spool->path, true, error))
        return bt_copy_text(spool->path);
    if (!is_whole) {
        *error = spool->failure;
        bt_error_prefix(error, "%s", spool->path);
    }

    BT_AUTO_FREE char *partial = bt_format("%s.partial", spool->path);
    if ((is_whole || spool->has_written) && spool->file.temporary_path &&
        bt_new_file_commit(&spool->file, partial, false, &spool->failure))
        bt_error_advise(error, "the %srun is in %s", is_whole ? "" : "start of the ", partial);
    return NULL;
}
