#include "common/capture/reader.h"

#include "common/base/file.h"
#include "common/base/units.h"
#include "common/capture/coding/columns.h"
#include "common/capture/index.h"
#include "common/capture/scan.h"
#include "common/capture/section.h"

/* Up to this many events, every block is decoded and checked as the file loads. Above it that would
 * delay the first picture, so the index's summaries are trusted, and blocks checked when used. */
#ifndef MOST_EVENTS_CHECKED_AT_ONCE
#define MOST_EVENTS_CHECKED_AT_ONCE 2000000
#endif

/* Of a file that is not in memory, this much is read at a time: it stays in the CPU's cache. */
#ifndef WINDOW_SIZE
#define WINDOW_SIZE (256U << 10)
#endif

struct found_block {
    size_t offset;
    size_t end;
    uint32_t track;
    bool has_summary;
    struct bt_block block;
};

struct reader {
    struct bt_capture *capture;
    uint32_t version;
    size_t file_size;
    bt_buffer window;
    size_t window_offset;
    int failure; /* the errno of a read */
    BT_ARRAY(struct found_block) blocks;
    size_t blocks_indexed;
    bt_index ahead; /* while the file is read by its index, which damage puts an end to */
    uint64_t events;
    int64_t table_bytes_left;
    bool has_info;
    bool has_end;
    size_t damaged_parts;
    size_t first_damage;
};

bool bt_is_trail(const uint8_t *bytes, size_t size)
{
    /* The start alone, so that a file mangled as text is still told what happened to it. */
    return size >= 6 && memcmp(bytes, BT_FILE_MAGIC, 6) == 0;
}

/* The file from `offset` on: at least `wanted` bytes, unless it ends first or cannot be read. They
 * hold until the next call. */
static struct bt_cursor bytes_at(struct reader *reader, size_t offset, size_t wanted)
{
    size_t left = reader->file_size - offset;
    if (reader->capture->fd < 0)
        return bt_cursor_over(left ? reader->capture->loaded.items + offset : NULL, left);
    bt_buffer *window = &reader->window;
    if (!window->count || offset < reader->window_offset ||
        offset - reader->window_offset + BT_MIN(wanted, left) > window->count) {
        size_t size = BT_MIN(BT_MAX(wanted, reader->ahead.count ? 0 : WINDOW_SIZE), left);
        bt_array_reserve(window, size);
        if (!bt_file_read_at(reader->capture->fd, offset, window->items, size)) {
            reader->failure = errno;
            size = 0;
        }
        window->count = size;
        reader->window_offset = offset;
    }
    size_t skipped = offset - reader->window_offset;
    return bt_cursor_over(window->items + skipped, window->count - skipped);
}

static void note_damage(struct reader *reader, size_t offset)
{
    reader->ahead.count = 0;
    if (!reader->damaged_parts++ || offset < reader->first_damage)
        reader->first_damage = offset;
}

static bool read_strings(struct reader *reader, struct bt_cursor *payload, size_t rows)
{
    BT_AUTO_BUFFER raw = {0};
    if (!bt_decompress(payload->bytes + payload->position, bt_cursor_remaining(payload), &raw))
        return false;
    reader->table_bytes_left -= (int64_t)raw.count;
    struct bt_cursor texts = bt_cursor_over(raw.items, raw.count);
    for (size_t i = 0; i < rows; i++) {
        const char *text = bt_cursor_text(&texts);
        if (texts.failed)
            return false;
        bt_append_row(reader->capture, BT_TABLE_STRINGS, &text);
    }
    return true;
}

static bool read_rows(struct reader *reader, struct bt_cursor *payload, enum bt_table_id table,
                      uint32_t first, size_t rows)
{
    const struct bt_schema *schema = &bt_schemas[table];
    BT_AUTO_COLUMNS columns;
    bt_columns_init(&columns, BT_MOST_COLUMNS, rows);
    if (!bt_columns_decode(payload->bytes + payload->position, bt_cursor_remaining(payload),
                           &columns))
        return false;
    for (uint32_t i = 0; i < rows; i++) {
        uint32_t id = first + i;
        union bt_row row;
        memset(&row, 0, sizeof row);
        for (size_t column = 0; schema->columns[column].name; column++) {
            int64_t value = bt_columns_at(&columns, column)[i];
            if (schema->columns[column].refers_to == table)
                value = (int64_t)(id - (uint64_t)value);
            if (!bt_column_set(&schema->columns[column], &row, value))
                return false;
        }
        if (!bt_row_is_valid(reader->capture, table, id, &row))
            return false;
        if (id < bt_row_count(reader->capture, table))
            memcpy(bt_row_at(reader->capture, table, id), &row, schema->row_size);
        else
            bt_append_row(reader->capture, table, &row);
    }
    return true;
}

static bool read_table(struct reader *reader, struct bt_cursor *payload)
{
    uint64_t number = bt_cursor_varint(payload);
    uint64_t first = bt_cursor_varint(payload), rows = bt_cursor_varint(payload);
    if (payload->failed || !number || !first || rows > BT_MOST_ROWS)
        return false;
    if (number >= BT_TABLE_END ||
        (number == BT_TABLE_ARGUMENTS && reader->version < BT_WIDE_VERSION))
        return true;
    enum bt_table_id table = (enum bt_table_id)number;
    uint32_t count = bt_row_count(reader->capture, table);
    if (first > count || (first < count && table != BT_TABLE_THREADS) || count > INT32_MAX)
        return false;
    reader->table_bytes_left -= (int64_t)(rows * bt_row_cost(table));
    if (table == BT_TABLE_STRINGS)
        return read_strings(reader, payload, (size_t)rows);
    return read_rows(reader, payload, table, (uint32_t)first, (size_t)rows);
}

/* `size` bytes of the section's payload, which ends at `end`, are the events. */
static bool add_block(struct reader *reader, uint64_t track, uint64_t count, size_t offset,
                      size_t end, size_t size)
{
    if (!track || track >= reader->capture->events.count || !count || count > BT_BLOCK_EVENTS)
        return false;
    struct bt_block block = {
        .summary.count = (uint32_t)count,
        .offset = reader->capture->fd < 0 ? end - size : offset,
        .size = (uint32_t)size,
        .is_wide = reader->version >= BT_WIDE_VERSION,
    };
    bt_array_push(&reader->blocks,
                  (struct found_block){offset, end, (uint32_t)track, false, block});
    reader->events += count;
    return true;
}

static bool read_events(struct reader *reader, struct bt_cursor *payload, size_t offset)
{
    uint64_t track = bt_cursor_varint(payload), count = bt_cursor_varint(payload);
    return !payload->failed &&
           add_block(reader, track, count, offset, offset + BT_SECTION_HEADER_SIZE + payload->size,
                     bt_cursor_remaining(payload));
}

/* A digest belongs to the events section that ends where it begins. It is checked when used. */
static void read_digest(struct reader *reader, const struct bt_cursor *payload, size_t offset)
{
    struct bt_capture *capture = reader->capture;
    if (!reader->blocks.count || bt_array_last(&reader->blocks).end != offset ||
        payload->size > UINT16_MAX)
        return;
    struct bt_block *block = &bt_array_last(&reader->blocks).block;
    block->digest_size = (uint16_t)payload->size;
    if (capture->leaves_digests_in_file) {
        block->digest_offset = offset;
    } else if (capture->fd < 0) {
        block->digest_offset = offset + BT_SECTION_HEADER_SIZE;
    } else {
        block->digest_offset = capture->loaded.count;
        bt_buffer_add(&capture->loaded, payload->bytes, payload->size);
    }
}

static size_t varint_size(int64_t value)
{
    uint8_t bytes[BT_LONGEST_VARINT];
    return (size_t)(bt_put_varint(bytes, (uint64_t)value) - bytes);
}

/* Takes the index's word for a block and its digest at `*offset`, and moves past them. */
static bool skip_block(struct reader *reader, size_t *offset)
{
    if (reader->blocks.count >= reader->ahead.count)
        return false;
    const int64_t *row = reader->ahead.items[reader->blocks.count].values;
    uint64_t size = (uint64_t)row[BT_INDEX_SIZE], digest_size = (uint64_t)row[BT_INDEX_DIGEST_SIZE];
    if (row[BT_INDEX_OFFSET] != (int64_t)*offset || size > BT_MOST_SECTION_BYTES || !digest_size ||
        digest_size > UINT16_MAX)
        return false;
    size_t end = *offset + BT_SECTION_HEADER_SIZE + varint_size(row[BT_INDEX_TRACK]) +
                 varint_size(row[BT_INDEX_COUNT]) + (size_t)size;
    size_t digest_end = end + BT_SECTION_HEADER_SIZE + (size_t)digest_size;
    if (digest_end > reader->file_size ||
        !add_block(reader, (uint64_t)row[BT_INDEX_TRACK], (uint64_t)row[BT_INDEX_COUNT], *offset,
                   end, (size_t)size))
        return false;
    read_digest(reader, &(struct bt_cursor){.size = (size_t)digest_size}, end);
    *offset = digest_end;
    return true;
}

static bool read_index(struct reader *reader, struct bt_cursor *payload)
{
    /* After damage the rows no longer line up with the blocks, which are then decoded instead. */
    if (reader->damaged_parts)
        return true;
    bt_index rows = {0};
    bool is_read = bt_index_decode(payload, reader->blocks.count - reader->blocks_indexed, &rows);
    bt_array_for_each(row, &rows) {
        struct found_block *found = &reader->blocks.items[reader->blocks_indexed++];
        found->has_summary =
            row->values[BT_INDEX_OFFSET] == (int64_t)found->offset &&
            bt_index_summarize(row, bt_row_count(reader->capture, BT_TABLE_STACKS), &found->block);
    }
    bt_array_deinit(&rows);
    return is_read;
}

static bool read_section(struct reader *reader, uint32_t type, struct bt_cursor *payload,
                         size_t offset)
{
    switch (type) {
    case BT_SECTION_INFO:
        if (!bt_info_unpack(payload->bytes, payload->size, &reader->capture->info))
            return false;
        reader->has_info = true;
        return true;
    case BT_SECTION_TABLE:
        return read_table(reader, payload);
    case BT_SECTION_EVENTS:
        return read_events(reader, payload, offset);
    case BT_SECTION_DIGEST:
        read_digest(reader, payload, offset);
        return true;
    case BT_SECTION_INDEX:
        return read_index(reader, payload);
    case BT_SECTION_END:
        reader->has_end = true;
        return bt_cursor_u64(payload) == offset;
    default:
        return true;
    }
}

/* The next place after `offset` where a section may begin. */
static size_t next_marker(struct reader *reader, size_t offset)
{
    const size_t size = strlen(BT_SECTION_MARKER);
    for (offset++;;) {
        struct bt_cursor rest = bytes_at(reader, offset, size);
        if (rest.size < size)
            return reader->file_size;
        const uint8_t *found = memmem(rest.bytes, rest.size, BT_SECTION_MARKER, size);
        if (found)
            return offset + (size_t)(found - rest.bytes);
        offset += rest.size - (size - 1);
    }
}

static bool read_sections(struct reader *reader, const struct bt_progress *progress,
                          struct bt_error *error)
{
    size_t offset = BT_FILE_HEADER_SIZE;
    while (offset < reader->file_size && !reader->has_end) {
        if (!bt_progress_report(progress, offset, reader->file_size, error))
            return false;
        if (skip_block(reader, &offset))
            continue;
        struct bt_cursor cursor = bytes_at(reader, offset, BT_SECTION_HEADER_SIZE);
        struct bt_section section;
        bool is_header = bt_section_read_header(&cursor, &section);
        size_t size = is_header ? section.size : 0;
        cursor = bytes_at(reader, offset, BT_SECTION_HEADER_SIZE + size);
        bt_cursor_bytes(&cursor, BT_SECTION_HEADER_SIZE);
        struct bt_cursor payload = bt_cursor_slice(&cursor, size);
        if (cursor.failed)
            return true;
        if (!is_header || !bt_section_is_intact(&section, payload.bytes) ||
            !read_section(reader, section.type, &payload, offset))
            note_damage(reader, offset);
        if (reader->table_bytes_left < 0)
            return bt_fail(error,
                           "its tables unpack to more than the limit of %s plus %d times its size",
                           bt_show_size(BT_TABLE_ALLOWANCE).text, BT_TABLE_GROWTH);
        offset = is_header ? offset + cursor.position : next_marker(reader, offset);
    }
    if (offset < reader->file_size)
        note_damage(reader, offset);
    return true;
}

static void adopt_blocks(struct reader *reader)
{
    struct bt_capture *capture = reader->capture;
    bool trusts_index = reader->events > MOST_EVENTS_CHECKED_AT_ONCE && !reader->damaged_parts;
    bt_events events = {0};
    bt_array_for_each(found, &reader->blocks) {
        int64_t *earliest = &capture->events.items[found->track].earliest_next;
        const struct bt_kind *kind = bt_track_kind(capture, found->track);
        if (!kind->version || kind->version > reader->version) {
            bt_info_warn(&capture->info, BT_WARNING_UNKNOWN_TRACKS);
            reader->events -= found->block.summary.count;
            continue;
        }
        if (trusts_index && found->has_summary && found->block.summary.start >= *earliest) {
            *earliest = kind->is_exclusive ? found->block.summary.end : found->block.summary.start;
        } else if (bt_check_block(capture, found->track, &found->block, earliest, &events)) {
            found->block.summary = bt_summarize(&events);
        } else {
            note_damage(reader, found->offset);
            reader->events -= found->block.summary.count;
            continue;
        }
        bt_add_block(capture, found->track, found->block);
    }
    bt_array_deinit(&events);
}

/* Warns of what is missing, or fails when that is everything. */
static bool judge(struct reader *reader, struct bt_error *error)
{
    struct bt_capture *capture = reader->capture;
    if (!reader->has_info && reader->has_end && !reader->damaged_parts)
        note_damage(reader, BT_FILE_HEADER_SIZE);
    if (!reader->damaged_parts && reader->has_end)
        return true;
    BT_AUTO_FREE char *fault = reader->damaged_parts
                                   ? bt_format("damaged at byte %zu%s", reader->first_damage,
                                               reader->has_end ? "" : ", and its end is missing")
                                   : bt_format("cut short at byte %zu", reader->file_size);
    if (!reader->events)
        return bt_fail(error, "the capture is %s, and none of its events can be saved", fault);
    bt_info_warn_of(&capture->info, BT_CODE_DAMAGED, "",
                    "The file is %s: only its intact parts are shown.", fault);
    return true;
}

static bool read_header(struct bt_cursor file, uint32_t *version, struct bt_error *error)
{
    if (!bt_is_trail(file.bytes, file.size))
        return bt_fail(error, "not a Backtrail capture");
    if (file.size < BT_FILE_HEADER_SIZE)
        return bt_fail(error, "the capture is cut short at byte %zu, in its header", file.size);
    if (memcmp(file.bytes, BT_FILE_MAGIC, BT_FILE_MAGIC_SIZE) != 0)
        return bt_fail(error,
                       "the capture's header is damaged, as when line endings are converted; "
                       "copy it again as a binary file");
    struct bt_cursor cursor = bt_cursor_over(file.bytes + BT_FILE_MAGIC_SIZE, 4);
    *version = bt_cursor_u32(&cursor);
    if (!*version)
        return bt_fail(error, "the capture's header is damaged at byte %d", BT_FILE_MAGIC_SIZE);
    if (*version <= BT_FORMAT_VERSION)
        return true;
    bt_error_set(error,
                 "the capture has format version %u, and this Backtrail reads up to %d; "
                 "open it with a newer one",
                 *version, BT_FORMAT_VERSION);
    error->code = ENOTSUP;
    return false;
}

static struct bt_capture *read_file(struct bt_capture *capture, size_t size, bool is_by_index,
                                    const struct bt_progress *progress, struct bt_error *error)
{
    struct reader reader = {
        .capture = capture,
        .file_size = size,
        .table_bytes_left = (int64_t)(BT_TABLE_ALLOWANCE + (uint64_t)size * BT_TABLE_GROWTH),
    };
    if (is_by_index)
        bt_index_read(capture->fd, size, &reader.ahead);
    bool ok = read_header(bytes_at(&reader, 0, BT_FILE_HEADER_SIZE), &reader.version, error) &&
              read_sections(&reader, progress, error);
    bt_array_deinit(&reader.ahead);
    if (reader.failure)
        ok = bt_fail_errno(error, reader.failure, "cannot read the capture");
    if (ok) {
        adopt_blocks(&reader);
        ok = judge(&reader, error);
    }
    bt_array_deinit(&reader.blocks);
    bt_buffer_deinit(&reader.window);
    if (!ok) {
        bt_capture_destroy(capture);
        return NULL;
    }
    bt_capture_finish(capture);
    return capture;
}

struct bt_capture *bt_capture_parse(bt_buffer *file, const struct bt_progress *progress,
                                    struct bt_error *error)
{
    struct bt_capture *capture = bt_capture_create();
    capture->loaded = *file;
    *file = (bt_buffer){0};
    return read_file(capture, capture->loaded.count, false, progress, error);
}

struct bt_capture *bt_capture_parse_in_place(int fd, size_t size,
                                             const struct bt_progress *progress,
                                             struct bt_error *error)
{
    struct bt_capture *capture = bt_capture_create();
    capture->fd = fd;
    capture->leaves_digests_in_file = size > BT_HUGE_FILE;
    return read_file(capture, size, false, progress, error);
}

struct bt_capture *bt_capture_parse_by_index(int fd, size_t size,
                                             const struct bt_progress *progress,
                                             struct bt_error *error)
{
    struct bt_capture *capture = bt_capture_create();
    capture->fd = fd;
    capture->leaves_digests_in_file = true;
    return read_file(capture, size, true, progress, error);
}
