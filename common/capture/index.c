#include "common/capture/index.h"

#include "common/capture/coding/columns.h"
#include "common/capture/section.h"

#include <math.h>

struct bt_index_row bt_index_row_of(const struct bt_block *block, uint32_t track, uint64_t offset)
{
    const struct bt_summary *summary = &block->summary;
    struct bt_index_row row = {{
        [BT_INDEX_OFFSET] = (int64_t)offset,
        [BT_INDEX_TRACK] = track,
        [BT_INDEX_COUNT] = summary->count,
        [BT_INDEX_START] = summary->start,
        [BT_INDEX_END] = summary->end,
        [BT_INDEX_LONGEST] = summary->longest,
        [BT_INDEX_MINIMUM_BITS] = bt_double_to_bits(summary->minimum),
        [BT_INDEX_MAXIMUM_BITS] = bt_double_to_bits(summary->maximum),
    }};
    if (block->digest_size) {
        row.values[BT_INDEX_SIZE] = block->size;
        row.values[BT_INDEX_DIGEST_SIZE] = block->digest_size;
        row.values[BT_INDEX_CHIEF_STACK] = block->chief.stack;
        row.values[BT_INDEX_CHIEF_TAG] = block->chief.tag;
    }
    return row;
}

void bt_index_encode(const struct bt_index_row *rows, size_t count, bt_buffer *payload)
{
    bool has_digests = false;
    for (size_t i = 0; i < count; i++)
        has_digests |= rows[i].values[BT_INDEX_DIGEST_SIZE] != 0;
    BT_AUTO_COLUMNS columns;
    bt_columns_init(&columns, has_digests ? BT_INDEX_COLUMNS : BT_INDEX_SMALL_FILE_COLUMNS, count);
    for (size_t i = 0; i < count; i++) {
        for (size_t column = 0; column < columns.count; column++)
            bt_columns_at(&columns, column)[i] = rows[i].values[column];
    }
    bt_buffer_add_varint(payload, count);
    bt_columns_encode(&columns, payload);
}

bool bt_index_decode(struct bt_cursor *payload, size_t most, bt_index *index)
{
    uint64_t count = bt_cursor_varint(payload);
    if (payload->failed || count > BT_MOST_ROWS || count > most)
        return false;
    BT_AUTO_COLUMNS columns;
    bt_columns_init(&columns, BT_INDEX_COLUMNS, (size_t)count);
    if (!bt_columns_decode(payload->bytes + payload->position, bt_cursor_remaining(payload),
                           &columns))
        return false;
    bt_array_reserve(index, index->count + columns.rows);
    for (size_t i = 0; i < columns.rows; i++, index->count++) {
        for (size_t column = 0; column < columns.count; column++)
            index->items[index->count].values[column] = bt_columns_at(&columns, column)[i];
    }
    return true;
}

/* A block that is worth leaving unread is larger. This keeps a false index from taking all memory.
 */
#define LEAST_BYTES_PER_ROW 64

void bt_index_read(int fd, uint64_t file_size, bt_index *index)
{
    BT_AUTO_BUFFER payload = {0};
    struct bt_file_end end;
    if (!bt_section_read_end(fd, file_size, &end))
        return;
    size_t most = (size_t)(file_size / LEAST_BYTES_PER_ROW);
    for (uint64_t offset = end.index; bt_section_read_at(fd, offset, BT_SECTION_INDEX, &payload);
         offset += BT_SECTION_HEADER_SIZE + payload.count) {
        struct bt_cursor cursor = bt_cursor_over(payload.items, payload.count);
        if (!bt_index_decode(&cursor, most - index->count, index))
            return;
    }
}

bool bt_index_summarize(const struct bt_index_row *row, uint32_t stacks, struct bt_block *block)
{
    const int64_t *values = row->values;
    struct bt_summary summary = {
        .count = block->summary.count,
        .start = values[BT_INDEX_START],
        .end = values[BT_INDEX_END],
        .longest = values[BT_INDEX_LONGEST],
        .minimum = bt_double_from_bits(values[BT_INDEX_MINIMUM_BITS]),
        .maximum = bt_double_from_bits(values[BT_INDEX_MAXIMUM_BITS]),
    };
    if (summary.start < -BT_TIME_LIMIT || summary.start > summary.end ||
        summary.end > BT_TIME_LIMIT || summary.longest < 0 ||
        summary.longest > summary.end - summary.start || !isfinite(summary.minimum) ||
        !isfinite(summary.maximum))
        return false;
    block->summary = summary;
    block->has_chief = values[BT_INDEX_DIGEST_SIZE] &&
                       (uint64_t)values[BT_INDEX_CHIEF_STACK] < stacks &&
                       (uint64_t)values[BT_INDEX_CHIEF_TAG] <= UINT32_MAX;
    block->chief = (struct bt_chief){(uint32_t)values[BT_INDEX_CHIEF_STACK],
                                     (uint32_t)values[BT_INDEX_CHIEF_TAG]};
    return true;
}
