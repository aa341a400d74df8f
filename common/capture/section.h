/* The outer layout of a .trail file: a header, then checksummed sections. docs/file-format.md is
 * the specification. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/cursor.h"
#include "common/capture/rows.h"

/* The newest that this build reads. A file has the lowest that can hold it: bt_capture_version. */
#define BT_FORMAT_VERSION 2
/* The first with arguments, flows and owners that are not threads. */
#define BT_WIDE_VERSION 2

#define BT_LARGEST_FILE (UINT64_C(16) << 30)

/* The high bit, CR LF and ^Z show a transfer that took the file for text. */
#define BT_FILE_MAGIC "\x89TRAIL\r\n\x1a\n\0\0"
#define BT_FILE_MAGIC_SIZE 12
#define BT_FILE_HEADER_SIZE 16

#define BT_SECTION_MARKER "\xb7sec"
#define BT_SECTION_HEADER_SIZE 20
#define BT_MOST_SECTION_BYTES (64U << 20)

enum bt_section_type {
    BT_SECTION_INFO = 1,
    BT_SECTION_TABLE,
    BT_SECTION_EVENTS,
    BT_SECTION_INDEX,
    BT_SECTION_END,
    BT_SECTION_DIGEST,
    BT_SECTION_PADDING,
};

/* Tables may unpack to this much, plus so many times the file's size, so that a small file cannot
 * take all memory. The writer pads a file whose tables compress better than that. */
#define BT_TABLE_ALLOWANCE (UINT64_C(256) << 20)
#define BT_TABLE_GROWTH 64

/* What a row counts for, apart from a string's text. It is the same on every architecture. */
static inline uint64_t bt_row_cost(enum bt_table_id table)
{
    return table == BT_TABLE_STRINGS
               ? 16
               : bt_schemas[table].row_size + (table == BT_TABLE_TRACKS ? 64 : 0);
}

/* The end section holds three offsets: its own, the index's and the final info's. */
#define BT_END_PAYLOAD_SIZE 24

struct bt_file_end {
    uint64_t index;
    uint64_t info;
};

struct bt_section {
    uint32_t type;
    uint32_t size; /* of the payload */
    uint32_t checksum;
};

/* Appends a whole section. */
void bt_section_add(bt_buffer *output, enum bt_section_type type, const bt_buffer *payload);

/* Reads a section's header. False when it is cut, or not a header. */
bool bt_section_read_header(struct bt_cursor *cursor, struct bt_section *section);

/* Whether `section->size` bytes are the payload that the header was written for. */
bool bt_section_is_intact(const struct bt_section *section, const uint8_t *payload);

/* Replaces `payload` with that of the section at `offset`, if it is intact and of that type. */
bool bt_section_read_at(int fd, uint64_t offset, enum bt_section_type type, bt_buffer *payload);

/* The same in one read, for a payload that is known to have at most `most` bytes. It is in `room`.
 */
bool bt_section_read_known(int fd, uint64_t offset, enum bt_section_type type, size_t most,
                           bt_buffer *room, struct bt_cursor *payload);

/* False when a file of `size` bytes has no intact end section. */
bool bt_section_read_end(int fd, uint64_t size, struct bt_file_end *end);
