/* A file's index: a row for each events section, with its place and its summary. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/cursor.h"
#include "common/capture/coding/block.h"

/* The file's order: add at the end only. */
enum bt_index_column {
    BT_INDEX_OFFSET,
    BT_INDEX_TRACK,
    BT_INDEX_COUNT,
    BT_INDEX_START,
    BT_INDEX_END,
    BT_INDEX_LONGEST,
    BT_INDEX_MINIMUM_BITS,
    BT_INDEX_MAXIMUM_BITS,
    /* The rest is 0 for a section without a digest, and is left out of a file without any. */
    BT_INDEX_SMALL_FILE_COLUMNS,
    BT_INDEX_SIZE = BT_INDEX_SMALL_FILE_COLUMNS,
    BT_INDEX_DIGEST_SIZE,
    BT_INDEX_CHIEF_STACK,
    BT_INDEX_CHIEF_TAG,
    BT_INDEX_COLUMNS,
};

struct bt_index_row {
    int64_t values[BT_INDEX_COLUMNS];
};

typedef BT_ARRAY(struct bt_index_row) bt_index;

/* Of a block whose section is written at `offset`. */
struct bt_index_row bt_index_row_of(const struct bt_block *block, uint32_t track, uint64_t offset);

/* Appends the payload of a section with 1 to BT_MOST_ROWS rows. */
void bt_index_encode(const struct bt_index_row *rows, size_t count, bt_buffer *payload);

/* Appends a section's rows. False when it is malformed, or has more than `most`. */
bool bt_index_decode(struct bt_cursor *payload, size_t most, bt_index *index);

/* Appends the rows that a file's end leads to, as far as they are intact. */
void bt_index_read(int fd, uint64_t file_size, bt_index *index);

/* Gives a block, whose count is set, the row's summary and chief. False when no events can have
 * that summary. `stacks` is the number of the capture's. */
bool bt_index_summarize(const struct bt_index_row *row, uint32_t stacks, struct bt_block *block);
