/* A growable run of bytes, for building files, messages and text. `bt_buffer b = {0};` is ready.
 * It is an array, so the array macros work on it too. */
#pragma once

#include "common/base/array.h"

#include <stdint.h>

typedef BT_ARRAY(uint8_t) bt_buffer;

void bt_buffer_deinit(bt_buffer *buffer);
#define BT_AUTO_BUFFER BT_CLEANUP(bt_buffer_deinit) bt_buffer

void bt_buffer_add(bt_buffer *buffer, const void *bytes, size_t size);
void bt_buffer_add_text(bt_buffer *buffer, const char *text);
void bt_buffer_add_format(bt_buffer *buffer, const char *format, ...) BT_PRINTF(2, 3);

/* Little-endian, `size` bytes from 1 to 8. */
void bt_buffer_add_integer(bt_buffer *buffer, uint64_t value, size_t size);

#define BT_LONGEST_VARINT 10

/* Unsigned LEB128, into room that is known to be there. Returns its end. */
static inline uint8_t *bt_put_varint(uint8_t *next, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *next++ = (uint8_t)(value | 0x80);
    *next++ = (uint8_t)value;
    return next;
}

static inline void bt_buffer_add_varint(bt_buffer *buffer, uint64_t value)
{
    bt_array_reserve(buffer, buffer->count + BT_LONGEST_VARINT);
    buffer->count = (size_t)(bt_put_varint(buffer->items + buffer->count, value) - buffer->items);
}

/* Folds the sign into the lowest bit, so that small negative numbers make short varints. */
static inline uint64_t bt_zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
}

/* The contents as a string, valid until the buffer changes. The terminator is not counted. */
char *bt_buffer_text(bt_buffer *buffer);
/* The same, but the caller now owns the string and the buffer is empty. */
char *bt_buffer_take_text(bt_buffer *buffer);
