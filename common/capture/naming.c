#include "common/capture/naming.h"

#include "common/base/clock.h"
#include "common/base/paths.h"
#include "common/base/text.h"

#include <ctype.h>
#include <limits.h>

#define MOST_PROGRAM_BYTES 64

static void add_program(bt_buffer *stem, const char *program)
{
    BT_AUTO_FREE char *printable = bt_text_printable(bt_path_name(program));
    for (const char *next = printable + strspn(printable, ".-"); *next;) {
        const char *start = next;
        uint32_t character = bt_text_next_character(&next);
        if (stem->count + (size_t)(next - start) > MOST_PROGRAM_BYTES)
            break;
        if (character > 0x7f || isalnum((int)character) || strchr("+-._", (int)character))
            bt_buffer_add(stem, start, (size_t)(next - start));
        else
            bt_buffer_add_text(stem, "_");
    }
    if (!stem->count)
        bt_buffer_add_text(stem, "capture");
}

char *bt_name_stem(const struct bt_info *info)
{
    bt_buffer stem = {0};
    add_program(&stem, info->program);

    time_t seconds = (time_t)(info->created / BT_SECOND);
    struct tm local = {0};
    char date[32];
    localtime_r(&seconds, &local);
    bt_buffer_add(&stem, date, strftime(date, sizeof date, "-%Y%m%d-%H%M%S", &local));
    return bt_buffer_take_text(&stem);
}

bool bt_name_is_capture(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return suffix && strcasecmp(suffix, BT_CAPTURE_SUFFIX) == 0 && name[0] != '.' &&
           !strchr(name, '/') && strlen(name) <= NAME_MAX;
}
