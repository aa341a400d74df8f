#include "common/base/memory.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void bt_out_of_memory(void)
{
    fputs("backtrail: out of memory\n", stderr);
    _exit(1);
}

void *bt_allocated(void *memory)
{
    if (!memory)
        bt_out_of_memory();
    return memory;
}

void *bt_allocate(size_t count, size_t item_size)
{
    return bt_allocated(calloc(count ? count : 1, item_size ? item_size : 1));
}

void *bt_reallocate(void *memory, size_t count, size_t item_size)
{
    return bt_allocated(reallocarray(memory, count ? count : 1, item_size ? item_size : 1));
}

void *bt_copy_bytes(const void *bytes, size_t size)
{
    void *copy = bt_reallocate(NULL, size, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *bt_copy_text(const char *text)
{
    return bt_allocated(strdup(text ? text : ""));
}

char *bt_format_list(const char *format, va_list arguments)
{
    char *text;
    return bt_allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *bt_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = bt_format_list(format, arguments);
    va_end(arguments);
    return text;
}

void bt_replace_text(char **text, const char *value)
{
    char *copy = bt_copy_text(value);
    free(*text);
    *text = copy;
}

void bt_free_pointer(void *pointer_to_pointer)
{
    free(*(void **)pointer_to_pointer);
}

void bt_close_pointer(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}
