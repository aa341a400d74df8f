/* The bounds-checked cursor under every binary parser.
 *
 * A read past the end gives 0 (or NULL) and sets `failed`, which stays set. So a parser reads a
 * whole record and checks once, before it acts on what it read.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct bt_cursor {
    const uint8_t *bytes;
    size_t size;
    size_t position;
    bool big_endian;
    bool failed;
};

static inline struct bt_cursor bt_cursor_over(const void *bytes, size_t size)
{
    return (struct bt_cursor){.bytes = bytes ? bytes : "", .size = size};
}

static inline size_t bt_cursor_remaining(const struct bt_cursor *cursor)
{
    return cursor->size - cursor->position;
}

static inline void bt_cursor_fail(struct bt_cursor *cursor)
{
    cursor->failed = true;
    cursor->position = cursor->size;
}

/* The next `size` bytes, in place. */
static inline const uint8_t *bt_cursor_bytes(struct bt_cursor *cursor, uint64_t size)
{
    if (cursor->failed || size > bt_cursor_remaining(cursor)) {
        bt_cursor_fail(cursor);
        return NULL;
    }
    cursor->position += (size_t)size;
    return cursor->bytes + cursor->position - size;
}

/* An unsigned integer of `size` bytes, from 1 to 8. */
static inline uint64_t bt_cursor_integer(struct bt_cursor *cursor, size_t size)
{
    const uint8_t *bytes = bt_cursor_bytes(cursor, size);
    uint64_t value = 0;
    if (!bytes)
        return 0;
    if (!cursor->big_endian && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) {
        memcpy(&value, bytes, size);
        return value;
    }
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[cursor->big_endian ? i : size - 1 - i];
    return value;
}

static inline uint8_t bt_cursor_u8(struct bt_cursor *cursor)
{
    return (uint8_t)bt_cursor_integer(cursor, 1);
}

static inline uint16_t bt_cursor_u16(struct bt_cursor *cursor)
{
    return (uint16_t)bt_cursor_integer(cursor, 2);
}

static inline uint32_t bt_cursor_u32(struct bt_cursor *cursor)
{
    return (uint32_t)bt_cursor_integer(cursor, 4);
}

static inline uint64_t bt_cursor_u64(struct bt_cursor *cursor)
{
    return bt_cursor_integer(cursor, 8);
}

/* Unsigned LEB128 of at most ten bytes. */
static inline uint64_t bt_cursor_varint(struct bt_cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->position < cursor->size; shift += 7) {
        uint8_t byte = cursor->bytes[cursor->position++];
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    bt_cursor_fail(cursor);
    return 0;
}

static inline int64_t bt_unzigzag(uint64_t value)
{
    return (int64_t)(value >> 1 ^ (0 - (value & 1)));
}

double bt_cursor_double(struct bt_cursor *cursor);

/* A terminated string, in place; "" on failure. */
const char *bt_cursor_text(struct bt_cursor *cursor);

void bt_cursor_seek(struct bt_cursor *cursor, uint64_t position);

/* Takes the next `size` bytes as a cursor of their own, in the same byte order. When they are not
 * there, both cursors fail. */
struct bt_cursor bt_cursor_slice(struct bt_cursor *cursor, uint64_t size);
