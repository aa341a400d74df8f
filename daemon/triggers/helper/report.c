#include "daemon/triggers/helper/report.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <unistd.h>

/* With these, a line fits in the 4,096 bytes that the monitor reads. */
#define MOST_TEXT_BYTES 250
#define MOST_OWNERS 400

static bool is_only_once;

void bt_report_only_once(void)
{
    is_only_once = true;
}

static void add_field(bt_buffer *line, const char *text)
{
    BT_AUTO_FREE char *printable = bt_text_printable(text);
    const char *end = printable;
    while (*end && end - printable < MOST_TEXT_BYTES)
        bt_text_next_character(&end);
    bt_buffer_add_format(line, "\t%.*s", (int)(end - printable), printable);
}

static void send_line(bt_buffer *line)
{
    bt_buffer_add_text(line, "\n");
    if (!bt_file_write_all(STDOUT_FILENO, line->items, line->count))
        _exit(EXIT_FAILURE);
    if (is_only_once)
        _exit(EXIT_SUCCESS);
    bt_buffer_deinit(line);
}

void bt_report_ready(const char *chord, const char *where)
{
    bt_buffer line = {0};
    bt_buffer_add_text(&line, "ready");
    add_field(&line, chord);
    add_field(&line, where);
    send_line(&line);
}

void bt_report_unavailable(const char *why)
{
    bt_buffer line = {0};
    bt_buffer_add_text(&line, "unavailable");
    add_field(&line, why);
    send_line(&line);
}

void bt_report_press(pid_t focus, const bt_pids *owners)
{
    bt_buffer line = {0};
    bt_buffer_add_format(&line, "press\t%d", focus);
    for (size_t i = 0; owners && i < BT_MIN(owners->count, MOST_OWNERS); i++)
        bt_buffer_add_format(&line, " %d", owners->items[i]);
    send_line(&line);
}
