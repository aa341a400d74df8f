/* The outer layout of a .trail file: a header, then checksummed sections. docs/file-format.md is
 * the specification. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/cursor.h"

#define BT_FORMAT_VERSION 1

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
};

/* The end section holds three offsets: its own, the index's and the final info's. */
#define BT_END_PAYLOAD_SIZE 24

enum bt_index_column {
    BT_INDEX_OFFSET,
    BT_INDEX_TRACK,
    BT_INDEX_COUNT,
    BT_INDEX_START,
    BT_INDEX_END,
    BT_INDEX_LONGEST,
    BT_INDEX_MINIMUM_BITS,
    BT_INDEX_MAXIMUM_BITS,
    BT_INDEX_COLUMNS,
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
