/* Backtrail's own file, as a format like the others. common/capture does the work. */
#include "analyzer/formats/exporter.h"
#include "analyzer/formats/importer.h"
#include "common/capture/reader.h"
#include "common/capture/writer.h"

#define LARGEST_FILE (UINT64_C(16) << 30)

static bool read_trail(struct bt_reading *reading, struct bt_error *error)
{
    BT_AUTO_BUFFER file = {0};
    if (!bt_source_read_all(&reading->source, LARGEST_FILE, &file, error))
        return false;
    struct bt_capture *capture = bt_capture_parse(&file, reading->options->progress, error);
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
    return bt_capture_write(items->capture, sink->fd, error);
}

const struct bt_exporter bt_trail_exporter = {
    .name = "trail",
    .title = "Backtrail capture",
    .extension = ".trail",
    .keeps_events = true,
    .is_binary = true,
    .write = write_trail,
};
