#include "analyzer/formats/perf/records.h"

#include "common/base/buffer.h"

#include <inttypes.h>
#include <zstd.h>

#define RECORD_HEADER_SIZE 8
#define MOST_QUEUED_BYTES (512 << 20)
#define MOST_UNPACKED_BYTES (UINT64_C(64) << 30)
/* Real records differ in their times, so each takes some bytes however well it packs. */
#define FREE_RECORDS 1000000
#define MOST_RECORDS_A_BYTE 4
#define PROGRESS_INTERVAL (1 << 20)

struct queued {
    uint64_t time;
    uint64_t order;
    struct bt_perf_record record; /* unlabelled, with a body of its own */
};

/* perf writes each CPU's records in turn, and marks the end of each round of turns. A record is
 * never older than the newest one from two rounds before it. */
struct record_stream {
    struct bt_perf_header *header;
    bt_perf_visitor *visit;
    void *context;
    BT_ARRAY(struct queued) queue;
    size_t queued_bytes;
    uint64_t records_seen;
    uint64_t newest;
    uint64_t newest_of_last_round;

    /* All packed records are one zstd stream, and a record may lie across two of them. */
    ZSTD_DStream *unpacker;
    bt_buffer unpacked;
    uint64_t unpacked_in_all;
    uint64_t unpacked_records;
};

static void stream_deinit(struct record_stream *stream)
{
    bt_array_for_each(queued, &stream->queue)
        free((void *)queued->record.body.bytes);
    bt_array_deinit(&stream->queue);
    ZSTD_freeDStream(stream->unpacker);
    bt_buffer_deinit(&stream->unpacked);
}

static bool fail_as_damaged(struct bt_error *error)
{
    error->code = EBADMSG;
    return false;
}

bool bt_perf_fail_at(const struct bt_perf_record *record, struct bt_error *error)
{
    bt_error_set(error,
                 "it is damaged at byte %" PRIu64 ": a record of type %" PRIu32 " is too short",
                 record->place, record->type);
    return fail_as_damaged(error);
}

static int compare_queued(const void *first, const void *second)
{
    const struct queued *a = first, *b = second;
    return a->time != b->time ? BT_COMPARE(a->time, b->time) : BT_COMPARE(a->order, b->order);
}

/* Visits the records up to a time, and more until the queue is half empty. */
static bool flush(struct record_stream *stream, uint64_t up_to, struct bt_error *error)
{
    bt_array_sort(&stream->queue, compare_queued);
    size_t done = 0;
    bool is_good = true;
    while (
        is_good && done < stream->queue.count &&
        (stream->queue.items[done].time <= up_to || stream->queued_bytes > MOST_QUEUED_BYTES / 2)) {
        struct bt_perf_record record = stream->queue.items[done++].record;
        stream->queued_bytes -= record.body.size + sizeof(struct queued);
        bt_perf_events_label(&stream->header->events, &record);
        is_good = stream->visit(stream->context, &record, error);
        free((void *)record.body.bytes);
    }
    bt_array_remove(&stream->queue, 0, done);
    return is_good;
}

static bool take_kernel_record(struct record_stream *stream, struct bt_perf_record record,
                               struct bt_error *error)
{
    struct bt_perf_record labelled = record;
    if (!bt_perf_events_label(&stream->header->events, &labelled))
        return bt_perf_fail_at(&record, error);
    /* What perf says of the state at the start has no time. Without sample_id_all only samples have
     * one, and all must stay in the file's order. */
    if (!labelled.time || labelled.time == UINT64_MAX || !labelled.layout->labels_all_records)
        return stream->visit(stream->context, &labelled, error);
    record.body.bytes = bt_copy_bytes(record.body.bytes, record.body.size);
    bt_array_push(&stream->queue, (struct queued){labelled.time, stream->records_seen++, record});
    stream->queued_bytes += record.body.size + sizeof(struct queued);
    stream->newest = BT_MAX(stream->newest, labelled.time);
    return stream->queued_bytes < MOST_QUEUED_BYTES || flush(stream, 0, error);
}

static bool take(struct record_stream *stream, const struct bt_perf_record *record,
                 struct bt_error *error)
{
    if (record->type < BT_PERF_RECORD_ATTR)
        return take_kernel_record(stream, *record, error);
    if (record->type != BT_PERF_RECORD_FINISHED_ROUND)
        return bt_perf_header_apply(stream->header, record, error) ||
               bt_fail_within(error, "at byte %" PRIu64, record->place);
    uint64_t up_to = stream->newest_of_last_round;
    stream->newest_of_last_round = stream->newest;
    return flush(stream, up_to, error);
}

enum split {
    SPLIT_WHOLE,
    SPLIT_PARTIAL,
    SPLIT_BAD,
};

/* Moves on only past a whole record. */
static enum split split_record(struct bt_cursor *bytes, struct bt_perf_record *record)
{
    struct bt_cursor next = *bytes;
    record->type = bt_cursor_u32(&next);
    record->misc = bt_cursor_u16(&next);
    uint16_t size = bt_cursor_u16(&next);
    if (!next.failed && size < RECORD_HEADER_SIZE)
        return SPLIT_BAD;
    record->body = bt_cursor_slice(&next, size - (uint64_t)RECORD_HEADER_SIZE);
    /* These two are followed by data that their size leaves out. */
    struct bt_cursor body = record->body;
    if (record->type == BT_PERF_RECORD_TRACING_DATA)
        bt_cursor_bytes(&next, (bt_cursor_u32(&body) + UINT64_C(7)) / 8 * 8);
    if (record->type == BT_PERF_RECORD_AUXTRACE)
        bt_cursor_bytes(&next, bt_cursor_u64(&body));
    if (next.failed)
        return SPLIT_PARTIAL;
    *bytes = next;
    return SPLIT_WHOLE;
}

static bool take_unpacked(struct record_stream *stream, const struct bt_perf_record *packed,
                          struct bt_error *error)
{
    struct bt_cursor bytes = bt_cursor_over(stream->unpacked.items, stream->unpacked.count);
    bytes.big_endian = packed->body.big_endian;
    struct bt_perf_record record = {.place = packed->place};
    enum split split;
    for (; (split = split_record(&bytes, &record)) == SPLIT_WHOLE; stream->unpacked_records++)
        if (!take(stream, &record, error))
            return false;
    bt_array_remove(&stream->unpacked, 0, bytes.position);
    return (split == SPLIT_PARTIAL && stream->unpacked.count <= UINT16_MAX) ||
           bt_perf_fail_at(&record, error);
}

static bool unpack(struct record_stream *stream, const struct bt_perf_record *record,
                   struct bt_error *error)
{
    struct bt_cursor packed = record->body;
    if (record->type == BT_PERF_RECORD_COMPRESSED2) /* padded, so it states the data's size */
        packed = bt_cursor_slice(&packed, bt_cursor_u64(&packed));
    if (packed.failed)
        return bt_perf_fail_at(record, error);
    if (!stream->unpacker)
        stream->unpacker = bt_allocated(ZSTD_createDStream());
    ZSTD_inBuffer input = {packed.bytes, packed.size, 0};
    ZSTD_outBuffer output;
    do {
        size_t kept = stream->unpacked.count;
        bt_array_reserve(&stream->unpacked, kept + ZSTD_DStreamOutSize());
        output = (ZSTD_outBuffer){stream->unpacked.items + kept, ZSTD_DStreamOutSize(), 0};
        size_t result = ZSTD_decompressStream(stream->unpacker, &output, &input);
        if (ZSTD_isError(result)) {
            bt_error_set(error, "it is damaged at byte %" PRIu64 ": zstd says \"%s\"",
                         record->place, ZSTD_getErrorName(result));
            return fail_as_damaged(error);
        }
        stream->unpacked.count += output.pos;
        if ((stream->unpacked_in_all += output.pos) > MOST_UNPACKED_BYTES)
            return bt_fail(error, "it unpacks to more than the limit of %d GiB",
                           (int)(MOST_UNPACKED_BYTES >> 30));
        if (stream->unpacked_records >
            FREE_RECORDS + (uint64_t)stream->header->records.size * MOST_RECORDS_A_BYTE)
            return bt_fail(error, "it unpacks to more than the limit of %d records for each byte",
                           MOST_RECORDS_A_BYTE);
        if (!take_unpacked(stream, record, error))
            return false;
    } while (input.pos < input.size || output.pos == output.size);
    return true;
}

static bool take_all(struct record_stream *stream, const struct bt_progress *progress,
                     struct bt_error *error)
{
    struct bt_cursor bytes = stream->header->records;
    for (uint64_t reported = 0; bt_cursor_remaining(&bytes) > 0;) {
        struct bt_perf_record record = {.place = bytes.position};
        enum split split = split_record(&bytes, &record);
        if (split == SPLIT_BAD)
            return bt_perf_fail_at(&record, error);
        if (split == SPLIT_PARTIAL)
            break;
        bool is_packed =
            record.type == BT_PERF_RECORD_COMPRESSED || record.type == BT_PERF_RECORD_COMPRESSED2;
        if (!(is_packed ? unpack : take)(stream, &record, error))
            return false;
        if (bytes.position + stream->unpacked_in_all - reported < PROGRESS_INTERVAL)
            continue;
        reported = bytes.position + stream->unpacked_in_all;
        if (!bt_progress_report(progress, bytes.position, bytes.size, error))
            return false;
    }
    if (bt_cursor_remaining(&bytes) == 0 && stream->unpacked.count == 0)
        return true;
    bt_error_set(error, "it is cut short at byte %zu, within a record", bytes.size);
    return fail_as_damaged(error);
}

bool bt_perf_read_records(struct bt_perf_header *header, bt_perf_visitor *visit, void *context,
                          const struct bt_progress *progress, struct bt_error *error)
{
    BT_CLEANUP(stream_deinit)
    struct record_stream stream = {.header = header, .visit = visit, .context = context};
    bool is_whole = take_all(&stream, progress, error);
    return (is_whole || error->code == EBADMSG) && flush(&stream, UINT64_MAX, error) && is_whole;
}
