#include "common/base/buffer.h"

void bt_buffer_deinit(bt_buffer *buffer)
{
    bt_array_deinit(buffer);
}

void bt_buffer_add(bt_buffer *buffer, const void *bytes, size_t size)
{
    if (!size)
        return;
    bt_array_reserve(buffer, buffer->count + size);
    memcpy(buffer->items + buffer->count, bytes, size);
    buffer->count += size;
}

void bt_buffer_add_text(bt_buffer *buffer, const char *text)
{
    bt_buffer_add(buffer, text, strlen(text));
}

void bt_buffer_add_format(bt_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    BT_AUTO_FREE char *text = bt_format_list(format, arguments);
    va_end(arguments);
    bt_buffer_add_text(buffer, text);
}

void bt_buffer_add_integer(bt_buffer *buffer, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++, value >>= 8)
        bt_array_push(buffer, (uint8_t)value);
}

char *bt_buffer_text(bt_buffer *buffer)
{
    bt_array_reserve(buffer, buffer->count + 1);
    buffer->items[buffer->count] = 0;
    return (char *)buffer->items;
}

char *bt_buffer_take_text(bt_buffer *buffer)
{
    char *text = bt_buffer_text(buffer);
    *buffer = (bt_buffer){0};
    return text;
}
