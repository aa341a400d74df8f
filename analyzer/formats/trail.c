/* Backtrail's own file, as a format like the others. common/capture does the work. */
#include "analyzer/formats/exporter.h"
#include "analyzer/formats/importer.h"
#include "common/capture/compact.h"
#include "common/capture/reader.h"
#include "common/capture/section.h"

#include <fcntl.h>

#define LARGEST_FILE BT_MIN(BT_LARGEST_FILE, SIZE_MAX / 4)
/* Filling fresh memory with a larger file would take longer than all else before the first picture.
 */
#define LARGEST_FILE_IN_MEMORY (32U << 20)

static struct bt_capture *parse(struct bt_source *source, bool defers_checks,
                                struct bt_error *error)
{
    if (!bt_source_check_size(source, LARGEST_FILE, error))
        return NULL;
    bool is_large = source->plain_fd >= 0 && source->file_size > LARGEST_FILE_IN_MEMORY;
    int fd = is_large ? fcntl(source->plain_fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (fd >= 0 && defers_checks && source->file_size > BT_HUGE_FILE)
        return bt_capture_parse_by_index(fd, (size_t)source->file_size, source->progress, error);
    if (fd >= 0)
        return bt_capture_parse_in_place(fd, (size_t)source->file_size, source->progress, error);
    BT_AUTO_BUFFER file = {0};
    return bt_source_read_all(source, LARGEST_FILE, &file, error)
               ? bt_capture_parse(&file, source->progress, error)
               : NULL;
}

static bool read_trail(struct bt_reading *reading, struct bt_error *error)
{
    struct bt_capture *capture = parse(&reading->source, reading->options->defers_checks, error);
    if (capture)
        bt_array_push(&reading->captures, capture);
    return capture;
}

const struct bt_importer bt_trail_importer = {.recognizes = bt_is_trail, .read = read_trail};

static bool write_trail(const struct bt_export_item *items, size_t count,
                        const struct bt_export_options *options, struct bt_sink *sink,
                        struct bt_error *error)
{
    (void)count, (void)options;
    return bt_capture_write_compactly(items->capture, sink->fd, error);
}

const struct bt_exporter bt_trail_exporter = {
    .name = "trail",
    .title = "Backtrail capture",
    .extension = ".trail",
    .keeps_events = true,
    .is_compressed = true,
    .is_binary = true,
    .write = write_trail,
};
