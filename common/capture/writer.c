#include "common/capture/writer.h"

#include "common/base/file.h"
#include "common/capture/coding/columns.h"
#include "common/capture/coding/digest.h"
#include "common/capture/index.h"
#include "common/capture/scan.h"
#include "common/capture/section.h"

#include <errno.h>
#include <unistd.h>

enum {
    BYTES_PER_WRITE = 1 << 20,
    STRING_BYTES_PER_SECTION = 1 << 20,
    LONGEST_STRING = BT_MOST_UNPACKED_BYTES - 2 * STRING_BYTES_PER_SECTION,
    /* Fewer events decode in some milliseconds, so digests would only take up room. */
    MOST_EVENTS_WITHOUT_DIGESTS = 1000000,
    LEAST_EVENTS_IN_A_DIGEST = 128,
};

struct bt_writer {
    int fd;
    int failure; /* the errno of the first write that failed */
    uint32_t version;
    uint64_t written;
    uint64_t table_cost;
    bt_buffer unwritten;
    bt_buffer payload;
    uint32_t next_row[BT_TABLE_END];
    bt_index index;
    uint64_t events; /* written, or about to be */
    bool digests_all;
    bool packs_tightly;
    bool met_fraction;
    bt_events decoded;
};

struct bt_writer *bt_writer_create(int fd)
{
    struct bt_writer *writer = bt_new(struct bt_writer);
    writer->fd = fd;
    for (size_t table = 0; table < BT_TABLE_END; table++)
        writer->next_row[table] = 1;
    return writer;
}

void bt_writer_destroy(struct bt_writer *writer)
{
    if (!writer)
        return;
    bt_buffer_deinit(&writer->unwritten);
    bt_buffer_deinit(&writer->payload);
    bt_array_deinit(&writer->index);
    bt_array_deinit(&writer->decoded);
    free(writer);
}

void bt_writer_digest_all(struct bt_writer *writer)
{
    writer->digests_all = true;
}

void bt_writer_pack_tightly(struct bt_writer *writer)
{
    writer->packs_tightly = true;
}

uint64_t bt_writer_size(const struct bt_writer *writer)
{
    return writer->written + writer->unwritten.count;
}

static void flush(struct bt_writer *writer)
{
    if (!writer->failure &&
        !bt_file_write_all(writer->fd, writer->unwritten.items, writer->unwritten.count))
        writer->failure = errno;
    writer->written += writer->unwritten.count;
    writer->unwritten.count = 0;
}

static bool flush_and_check(struct bt_writer *writer, struct bt_error *error)
{
    flush(writer);
    return !writer->failure || bt_fail_errno(error, writer->failure, "cannot write the capture");
}

/* Makes a section of the payload that has been built up. */
static void end_section(struct bt_writer *writer, enum bt_section_type type)
{
    if (writer->payload.count > BT_MOST_SECTION_BYTES && !writer->failure)
        writer->failure = EFBIG;
    bt_section_add(&writer->unwritten, type, &writer->payload);
    writer->payload.count = 0;
    if (writer->unwritten.count >= BYTES_PER_WRITE)
        flush(writer);
}

static void write_info(struct bt_writer *writer, const struct bt_capture *capture)
{
    bt_info_pack(&capture->info, &writer->payload);
    end_section(writer, BT_SECTION_INFO);
}

static void begin_table(struct bt_writer *writer, enum bt_table_id table, uint32_t rows)
{
    bt_buffer_add_varint(&writer->payload, table);
    bt_buffer_add_varint(&writer->payload, writer->next_row[table]);
    bt_buffer_add_varint(&writer->payload, rows);
    writer->next_row[table] += rows;
    writer->table_cost += rows * bt_row_cost(table);
}

/* The padding comes first, so that a file which is cut after the table is still within the limit.
 */
static void end_table(struct bt_writer *writer)
{
    uint64_t allowed = BT_TABLE_ALLOWANCE + BT_TABLE_GROWTH * bt_writer_size(writer);
    if (writer->table_cost > allowed) {
        BT_AUTO_BUFFER zeros = {0};
        bt_array_resize(&zeros, (size_t)((writer->table_cost - allowed) / BT_TABLE_GROWTH));
        bt_section_add(&writer->unwritten, BT_SECTION_PADDING, &zeros);
    }
    end_section(writer, BT_SECTION_TABLE);
}

static void write_strings(struct bt_writer *writer, const struct bt_capture *capture, uint32_t most)
{
    /* The digits of code compress better apart from the names before them. */
    uint32_t first = writer->next_row[BT_TABLE_STRINGS];
    if (bt_row_count(capture, BT_TABLE_CODE) > 1 && bt_code_run_at(capture, 1)->bytes > first)
        most = BT_MIN(most, bt_code_run_at(capture, 1)->bytes - first);
    BT_AUTO_BUFFER raw = {0};
    uint32_t rows = 0;
    for (; rows < most && raw.count < STRING_BYTES_PER_SECTION; rows++) {
        const char *text = bt_string_at(capture, first + rows);
        size_t length = strlen(text);
        if (length > LONGEST_STRING && !writer->failure)
            writer->failure = ENAMETOOLONG;
        bt_buffer_add(&raw, text, length + 1);
    }
    writer->table_cost += raw.count;
    begin_table(writer, BT_TABLE_STRINGS, rows);
    (writer->packs_tightly ? bt_compress_tightly : bt_compress)(&raw, &writer->payload);
}

static void write_rows(struct bt_writer *writer, const struct bt_capture *capture,
                       enum bt_table_id table, uint32_t rows)
{
    const struct bt_column *schema = bt_schemas[table].columns;
    size_t count = 0;
    while (schema[count].name)
        count++;
    BT_AUTO_COLUMNS columns;
    bt_columns_init(&columns, count, rows);
    for (uint32_t i = 0; i < rows; i++) {
        uint32_t id = writer->next_row[table] + i;
        for (size_t column = 0; column < count; column++) {
            /* A stack's parent is mostly the row before, so it is stored as the distance back. */
            int64_t value = bt_column_get(&schema[column], bt_row_at(capture, table, id));
            bt_columns_at(&columns, column)[i] =
                schema[column].refers_to == table ? id - value : value;
        }
    }
    begin_table(writer, table, rows);
    (writer->packs_tightly ? bt_columns_encode_tightly : bt_columns_encode)(&columns,
                                                                            &writer->payload);
}

static void write_events(struct bt_writer *writer, const struct bt_capture *capture, uint32_t track,
                         const struct bt_block *block)
{
    BT_AUTO_BUFFER room = {0};
    const uint8_t *bytes = bt_block_bytes(capture, block, &room);
    if (!bytes) {
        writer->failure = writer->failure ? writer->failure : EIO;
        return;
    }
    bt_buffer_add_varint(&writer->payload, track);
    bt_buffer_add_varint(&writer->payload, block->summary.count);
    bt_buffer_add(&writer->payload, bytes, block->size);
    end_section(writer, BT_SECTION_EVENTS);
}

/* Puts a block's digest in the payload, or nothing. One that it came with is kept. */
static void add_digest(struct bt_writer *writer, const struct bt_capture *capture, uint32_t track,
                       size_t index, struct bt_block *block)
{
    uint32_t kind = bt_track_at(capture, track)->kind;
    /* Once a total holds a fraction, the order of adding to it decides how it is rounded. */
    if (!bt_kind_of(kind)->has_sums || (bt_kind_of(kind)->is_weighed && writer->met_fraction))
        return;
    BT_AUTO_BUFFER room = {0};
    struct bt_cursor kept = {0};
    if (block->has_chief)
        kept = bt_digest_of(capture, block, &room);
    if (kept.size) {
        bt_buffer_add(&writer->payload, kept.bytes, kept.size);
        return;
    }
    bt_read_block(capture, track, index, &writer->decoded);
    if (writer->decoded.count &&
        !bt_digest_make(kind, &writer->decoded, &writer->payload, &block->chief))
        writer->met_fraction = true;
}

static void write_block(struct bt_writer *writer, const struct bt_capture *capture, uint32_t track,
                        size_t index)
{
    struct bt_block block = bt_track_events_at(capture, track)->blocks.items[index];
    uint64_t offset = bt_writer_size(writer);
    write_events(writer, capture, track, &block);
    if (writer->digests_all || writer->events > MOST_EVENTS_WITHOUT_DIGESTS)
        add_digest(writer, capture, track, index, &block);
    bool is_worth_it = writer->digests_all || block.summary.count >= LEAST_EVENTS_IN_A_DIGEST;
    block.digest_size =
        is_worth_it && writer->payload.count <= UINT16_MAX ? (uint16_t)writer->payload.count : 0;
    if (block.digest_size)
        end_section(writer, BT_SECTION_DIGEST);
    writer->payload.count = 0;
    bt_array_push(&writer->index, bt_index_row_of(&block, track, offset));
}

uint32_t bt_capture_version(const struct bt_capture *capture)
{
    bool is_wide = bt_row_count(capture, BT_TABLE_ARGUMENTS) > 1;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_THREADS); id++)
        is_wide |= bt_thread_at(capture, id)->kind != BT_OWNER_THREAD;
    uint32_t version = 1;
    for (uint32_t track = 1; track < capture->events.count; track++) {
        bt_array_for_each(block, &bt_track_events_at(capture, track)->blocks) {
            version = BT_MAX(version, bt_track_kind(capture, track)->version);
            is_wide |= block->is_wide;
        }
    }
    return is_wide ? BT_MAX(version, BT_WIDE_VERSION) : version;
}

/* Begins the file, or raises the version of one that is spooled before anything needs that. */
static void write_header(struct bt_writer *writer, const struct bt_capture *capture)
{
    uint32_t version = bt_capture_version(capture);
    if (version <= writer->version)
        return;
    writer->version = version;
    BT_AUTO_BUFFER header = {0};
    bt_buffer_add(&header, BT_FILE_MAGIC, BT_FILE_MAGIC_SIZE);
    bt_buffer_add_integer(&header, version, 4);
    if (!bt_writer_size(writer)) {
        bt_buffer_add(&writer->unwritten, header.items, header.count);
        write_info(writer, capture);
    } else if (!writer->failure && pwrite(writer->fd, header.items, header.count, 0) < 0) {
        writer->failure = errno;
    }
}

static void write_new(struct bt_writer *writer, const struct bt_capture *capture)
{
    write_header(writer, capture);
    for (enum bt_table_id table = BT_TABLE_STRINGS; table < BT_TABLE_END; table++) {
        while (writer->next_row[table] < bt_row_count(capture, table)) {
            uint32_t left = bt_row_count(capture, table) - writer->next_row[table];
            if (table == BT_TABLE_STRINGS)
                write_strings(writer, capture, BT_MIN(left, BT_MOST_ROWS));
            else
                write_rows(writer, capture, table, BT_MIN(left, BT_MOST_ROWS));
            end_table(writer);
        }
    }
    bt_array_for_each(events, &capture->events)
        writer->events += events->count;
    for (uint32_t track = 1; track < capture->events.count; track++) {
        for (size_t i = 0; i < bt_track_events_at(capture, track)->blocks.count; i++)
            write_block(writer, capture, track, i);
    }
}

static void write_index(struct bt_writer *writer)
{
    for (size_t first = 0; first < writer->index.count; first += BT_MOST_ROWS) {
        bt_index_encode(writer->index.items + first,
                        BT_MIN(writer->index.count - first, BT_MOST_ROWS), &writer->payload);
        end_section(writer, BT_SECTION_INDEX);
    }
}

bool bt_writer_spool(struct bt_writer *writer, struct bt_capture *capture, struct bt_error *error)
{
    bt_capture_seal(capture);
    write_new(writer, capture);
    for (uint32_t track = 1; track < capture->events.count; track++)
        bt_drop_blocks(capture, track);
    return flush_and_check(writer, error);
}

bool bt_writer_finish(struct bt_writer *writer, const struct bt_capture *capture,
                      struct bt_error *error)
{
    bool was_spooled = bt_writer_size(writer) > 0;
    /* Threads that were spooled may since have been renamed, or have ended. */
    writer->next_row[BT_TABLE_THREADS] = 1;
    write_new(writer, capture);

    uint64_t info_offset = was_spooled ? bt_writer_size(writer) : BT_FILE_HEADER_SIZE;
    if (was_spooled)
        write_info(writer, capture);
    uint64_t index_offset = bt_writer_size(writer);
    write_index(writer);
    bt_buffer_add_integer(&writer->payload, bt_writer_size(writer), 8);
    bt_buffer_add_integer(&writer->payload, index_offset, 8);
    bt_buffer_add_integer(&writer->payload, info_offset, 8);
    end_section(writer, BT_SECTION_END);
    return flush_and_check(writer, error);
}

bool bt_capture_write(const struct bt_capture *capture, int fd, struct bt_error *error)
{
    struct bt_writer *writer = bt_writer_create(fd);
    bool written = bt_writer_finish(writer, capture, error);
    bt_writer_destroy(writer);
    return written;
}
