/* perf.data. The seeds are in the form that perf writes to a pipe; tests/fuzz/run adds files. */
#include "common/symbols/image.h"
#include "tests/fuzz/captures.h"

#include <linux/perf_event.h>
#include <zstd.h>

enum {
    RECORD_ATTRIBUTES = 64,
    RECORD_COMPRESSED = 81,
    LOADED_AT = 0x400000,
    STACK_AT = 0x7000000,
};

#define PID_AND_TID UINT64_C(0x700000007)

#define ADD_RECORD(stream, type, text, ...)                                                        \
    add_record(stream, type, (uint64_t[]){__VA_ARGS__}, sizeof(uint64_t[]){__VA_ARGS__}, text)

static void add_record(bt_buffer *stream, uint32_t type, const void *body, size_t size,
                       const char *text)
{
    size_t text_size = text ? strlen(text) / 8 * 8 + 8 : 0;
    struct perf_event_header header = {type, PERF_RECORD_MISC_USER,
                                       (uint16_t)(sizeof header + size + text_size)};
    size_t end = stream->count + header.size;
    bt_buffer_add(stream, &header, sizeof header);
    bt_buffer_add(stream, body, size);
    bt_buffer_add_text(stream, text ? text : "");
    bt_array_resize(stream, end);
}

static bt_buffer begin_stream(void)
{
    /* The registers are x86's bp, sp and ip. */
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .sample_period = 1000,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
                       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = 7 << 6,
    };
    bt_buffer stream = {0};
    bt_buffer_add_text(&stream, "PERFILE2");
    bt_buffer_add_integer(&stream, 16, 8);
    add_record(&stream, RECORD_ATTRIBUTES, &attributes, sizeof attributes, NULL);
    return stream;
}

static void prepare(fuzz_seeds *seeds)
{
    struct bt_error error;
    BT_AUTO_IMAGE *image = bt_image_open(SAMPLE_PROGRAM, &error);
    FUZZ_REQUIRE(image, error.message);
    uint64_t pc = LOADED_AT + image->entry;
    BT_AUTO_BUFFER records = {0};
    ADD_RECORD(&records, PERF_RECORD_COMM, "game", PID_AND_TID);
    ADD_RECORD(&records, PERF_RECORD_MMAP, SAMPLE_PROGRAM, PID_AND_TID, LOADED_AT, 1 << 20, 0);
    for (uint64_t time = 1; time < 4; time++)
        ADD_RECORD(&records, PERF_RECORD_SAMPLE, NULL, pc, PID_AND_TID, time, 2, PERF_CONTEXT_USER,
                   pc, PERF_SAMPLE_REGS_ABI_64, STACK_AT, STACK_AT, pc + 90 * time, 16, pc + 33,
                   pc + 33, 16);
    ADD_RECORD(&records, PERF_RECORD_LOST, NULL, 0, 3);
    ADD_RECORD(&records, PERF_RECORD_FORK, NULL, PID_AND_TID + 1, PID_AND_TID + 1, 5);

    bt_buffer plain = begin_stream(), compressed = begin_stream();
    bt_buffer_add(&plain, records.items, records.count);
    char packed[4096];
    add_record(&compressed, RECORD_COMPRESSED, packed,
               ZSTD_compress(packed, sizeof packed, records.items, records.count, 1), NULL);
    bt_array_push(seeds, plain);
    bt_array_push(seeds, compressed);
}

static bool run(const uint8_t *bytes, size_t size)
{
    return size >= 8 && (memcmp(bytes, "PERF", 4) == 0 || memcmp(bytes + 4, "FREP", 4) == 0) &&
           fuzz_open_and_use(bytes, size, NULL);
}

const struct fuzz_target fuzz_target = {prepare, run};
