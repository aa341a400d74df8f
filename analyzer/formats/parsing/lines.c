#include "analyzer/formats/parsing/lines.h"

#include "common/base/units.h"

#include <inttypes.h>

char *bt_lines_split(char **rest)
{
    char *line = *rest, *end = line + strcspn(line, "\r\n");
    if (!*line)
        return NULL;
    *rest = end + (*end != 0) + (end[0] == '\r' && end[1] == '\n');
    *end = 0;
    return line;
}

bool bt_lines_stream(struct bt_source *source, uint64_t limit, bt_line_handler *handle,
                     void *context, struct bt_error *error)
{
    BT_AUTO_BUFFER line = {0};
    uint64_t number = 0;
    bool follows_return = false;
    do {
        if (!bt_source_next(source, 0, error) || !bt_source_check_size(source, limit, error))
            return false;
        const char *start = (const char *)source->piece.items, *next = start;
        if (strlen(start) < source->piece.count)
            return bt_fail(error, "it begins as text, but has binary data at byte %" PRIu64,
                           source->offset + strlen(start));
        /* The last line need not be ended. */
        for (bool is_last = !*start && line.count; *next || is_last; is_last = false) {
            size_t length = strcspn(next, "\r\n");
            bool is_second_half = follows_return && *next == '\n';
            bt_buffer_add(&line, next, length);
            if (line.count > BT_LONGEST_LINE)
                return bt_fail(error, "line %" PRIu64 " is longer than the limit of %s", number + 1,
                               bt_show_size(BT_LONGEST_LINE).text);
            next += length;
            follows_return = *next == '\r';
            if (!*next && !is_last)
                break;
            next += !is_last;
            if (!is_second_half && !handle(context, bt_buffer_text(&line), ++number, error))
                return bt_fail_within(error, "line %" PRIu64, number);
            line.count = 0;
        }
    } while (source->piece.count);
    return true;
}
