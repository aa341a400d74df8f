#include "daemon/agent/system/lines.h"

#include "daemon/agent/system/calls.h"

bool bt_read_lines(const char *path, char *room, size_t size, bt_line_taker *take, void *context)
{
    long fd = bt_call(BT_CALL_OPEN, (long)path), got;
    if (fd < 0)
        return false;
    size_t held = 0;
    bool is_too_long = false;
    while ((got = bt_call(BT_CALL_READ, fd, (long)(room + held), (long)(size - held))) > 0) {
        size_t start = 0, end = held + (size_t)got;
        for (size_t i = held; i < end; i++) {
            if (room[i] != '\n') // NOLINT(clang-analyzer-core.*): the kernel has written it
                continue;
            room[i] = 0;
            if (!is_too_long)
                take(context, room + start);
            is_too_long = false;
            start = i + 1;
        }
        is_too_long |= end - start == size;
        held = is_too_long ? 0 : end - start;
        for (size_t i = 0; i < held; i++)
            room[i] = room[start + i];
    }
    bt_call(BT_CALL_CLOSE, fd);
    return got == 0;
}

const char *bt_text_after(const char *line, const char *prefix)
{
    while (*prefix && *line == *prefix)
        line++, prefix++;
    return *prefix ? NULL : line;
}

uint64_t bt_take_number(const char **text, unsigned base)
{
    const char *next = *text;
    while (*next == ' ' || *next == '\t')
        next++;
    uint64_t number = 0;
    for (;; next++) {
        unsigned digit = (unsigned)(*next >= 'a' ? *next - 'a' + 10 : *next - '0');
        if (digit >= base)
            break;
        number = number * base + digit;
    }
    *text = next;
    return number;
}
