#include "common/capture/section.h"

#include "common/base/file.h"

#include <libdeflate.h>
#include <unistd.h>

enum {
    CHECKED_HEADER_SIZE = BT_SECTION_HEADER_SIZE - 4
};

/* The same CRC as zlib's, several times faster: opening a capture checks all of it. */
static uint32_t checksum(const uint8_t *bytes, size_t size)
{
    return libdeflate_crc32(0, bytes, size);
}

void bt_section_add(bt_buffer *output, enum bt_section_type type, const bt_buffer *payload)
{
    size_t start = output->count;
    bt_buffer_add_text(output, BT_SECTION_MARKER);
    bt_buffer_add_integer(output, type, 4);
    bt_buffer_add_integer(output, payload->count, 4);
    bt_buffer_add_integer(output, checksum(payload->items, payload->count), 4);
    bt_buffer_add_integer(output, checksum(output->items + start, CHECKED_HEADER_SIZE), 4);
    bt_buffer_add(output, payload->items, payload->count);
}

bool bt_section_read_header(struct bt_cursor *cursor, struct bt_section *section)
{
    struct bt_cursor header = bt_cursor_slice(cursor, BT_SECTION_HEADER_SIZE);
    const uint8_t *marker = bt_cursor_bytes(&header, 4);
    section->type = bt_cursor_u32(&header);
    section->size = bt_cursor_u32(&header);
    section->checksum = bt_cursor_u32(&header);
    return marker && memcmp(marker, BT_SECTION_MARKER, 4) == 0 &&
           bt_cursor_u32(&header) == checksum(marker, CHECKED_HEADER_SIZE) &&
           section->size <= BT_MOST_SECTION_BYTES;
}

bool bt_section_is_intact(const struct bt_section *section, const uint8_t *payload)
{
    return checksum(payload, section->size) == section->checksum;
}

bool bt_section_read_at(int fd, uint64_t offset, enum bt_section_type type, bt_buffer *payload)
{
    uint8_t header[BT_SECTION_HEADER_SIZE];
    struct bt_cursor cursor = bt_cursor_over(header, sizeof header);
    struct bt_section section;
    if (!bt_file_read_at(fd, offset, header, sizeof header) ||
        !bt_section_read_header(&cursor, &section) || section.type != type)
        return false;
    bt_array_resize(payload, section.size);
    return bt_file_read_at(fd, offset + sizeof header, payload->items, section.size) &&
           bt_section_is_intact(&section, payload->items);
}

bool bt_section_read_known(int fd, uint64_t offset, enum bt_section_type type, size_t most,
                           bt_buffer *room, struct bt_cursor *payload)
{
    bt_array_reserve(room, BT_SECTION_HEADER_SIZE + most);
    ssize_t size = pread(fd, room->items, BT_SECTION_HEADER_SIZE + most, (off_t)offset);
    struct bt_cursor cursor = bt_cursor_over(room->items, (size_t)BT_MAX(size, 0));
    struct bt_section section;
    if (bt_section_read_header(&cursor, &section) && section.size <= bt_cursor_remaining(&cursor)) {
        *payload = bt_cursor_slice(&cursor, section.size);
        return section.type == type && bt_section_is_intact(&section, payload->bytes);
    }
    /* The read may have been interrupted. */
    bool is_intact = bt_section_read_at(fd, offset, type, room);
    *payload = bt_cursor_over(room->items, room->count);
    return is_intact;
}

bool bt_section_read_end(int fd, uint64_t size, struct bt_file_end *end)
{
    const uint64_t end_size = BT_SECTION_HEADER_SIZE + BT_END_PAYLOAD_SIZE;
    BT_AUTO_BUFFER payload = {0};
    if (size < end_size || !bt_section_read_at(fd, size - end_size, BT_SECTION_END, &payload))
        return false;
    struct bt_cursor cursor = bt_cursor_over(payload.items, payload.count);
    uint64_t own = bt_cursor_u64(&cursor);
    end->index = bt_cursor_u64(&cursor);
    end->info = bt_cursor_u64(&cursor);
    return !cursor.failed && own == size - end_size;
}
