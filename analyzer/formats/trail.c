/* Backtrail's own file, as a format like the others. common/capture does the work. */
#include "analyzer/formats/importer.h"
#include "common/capture/reader.h"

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
