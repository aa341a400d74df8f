/* A format that Backtrail both writes and imports: FORMAT is its exporter's name, and IMPORTER its
 * reader. */
#include "analyzer/formats/importer.h"
#include "tests/fuzz/captures.h"

/* What the importers read and no exporter writes. */
static const struct {
    const char *format;
    const char *text;
} foreign_seeds[] = {
    /* A .cpuprofile. */
    {"chrome",
     "{\"nodes\":[{\"id\":1,\"callFrame\":{\"functionName\":\"(root)\"},\"children\":[2,3]},"
     "{\"id\":2,\"callFrame\":{\"functionName\":\"main\",\"url\":\"file:///a.js\","
     "\"lineNumber\":3},\"hitCount\":2},{\"id\":3,\"callFrame\":{\"functionName\":\"\"}}],"
     "\"startTime\":5000,\"endTime\":9000,\"samples\":[2,3,2],\"timeDeltas\":[900,1100,-2]}"},
    /* The same profile as V8 puts it into a trace. */
    {"chrome",
     "[{\"ph\":\"P\",\"name\":\"Profile\",\"id\":\"0x1\",\"pid\":1,\"tid\":2,\"ts\":5000,"
     "\"args\":{\"data\":{\"startTime\":5000}}},"
     "{\"ph\":\"P\",\"name\":\"ProfileChunk\",\"id\":\"0x1\",\"pid\":1,\"tid\":3,\"ts\":9000,"
     "\"args\":{\"data\":{\"cpuProfile\":{\"nodes\":[{\"id\":1,\"callFrame\":{}},"
     "{\"id\":2,\"parent\":1,\"callFrame\":{\"functionName\":\"main\"}}],\"samples\":[2,1]},"
     "\"timeDeltas\":[900,1100]}}}]"},
};

static void prepare(fuzz_seeds *seeds)
{
    fuzz_add_exports(seeds, FORMAT);
    for (size_t i = 0; i < BT_COUNT_OF(foreign_seeds); i++) {
        if (strcmp(foreign_seeds[i].format, FORMAT) != 0)
            continue;
        bt_buffer seed = {0};
        bt_buffer_add_text(&seed, foreign_seeds[i].text);
        bt_array_push(seeds, seed);
    }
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
