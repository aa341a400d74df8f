/* A format that Backtrail both writes and imports: FORMAT is its exporter's name, and IMPORTER its
 * reader. */
#include "analyzer/formats/importer.h"
#include "tests/fuzz/captures.h"

static void prepare(fuzz_seeds *seeds)
{
    fuzz_add_exports(seeds, FORMAT);
}

static bool run(const uint8_t *bytes, size_t size)
{
    /* Else every target would drift to the loosest format. gzip and byte order marks pass. */
    BT_AUTO_BUFFER head = {0};
    bt_buffer_add(&head, bytes, BT_MIN(size, BT_HEAD_SIZE));
    bool is_wrapped = size > 0 && (bytes[0] == 0x1f || bytes[0] >= 0xef);
    return (IMPORTER.recognizes((uint8_t *)bt_buffer_text(&head), head.count) || is_wrapped) &&
           fuzz_open_and_use(bytes, size, NULL);
}

const struct fuzz_target fuzz_target = {prepare, run};
