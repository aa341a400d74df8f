#include "common/base/cursor.h"

double bt_cursor_double(struct bt_cursor *cursor)
{
    uint64_t bits = bt_cursor_u64(cursor);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

const char *bt_cursor_text(struct bt_cursor *cursor)
{
    const char *text = (const char *)cursor->bytes + cursor->position;
    return bt_cursor_bytes(cursor, strnlen(text, bt_cursor_remaining(cursor)) + 1) ? text : "";
}

void bt_cursor_seek(struct bt_cursor *cursor, uint64_t position)
{
    if (cursor->failed || position > cursor->size)
        bt_cursor_fail(cursor);
    else
        cursor->position = (size_t)position;
}

struct bt_cursor bt_cursor_slice(struct bt_cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = bt_cursor_bytes(cursor, size);
    struct bt_cursor slice = bt_cursor_over(bytes, bytes ? (size_t)size : 0);
    slice.big_endian = cursor->big_endian;
    slice.failed = !bytes;
    return slice;
}
