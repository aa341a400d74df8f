#include "daemon/server/log.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FILE_LIMIT = 1 << 20,
    REFUSALS_PER_MINUTE = 60
};

static char *file_path;

static struct {
    int64_t since;
    uint64_t count;
} refusals;

bool bt_log_to_file(const char *path, struct bt_error *error)
{
    BT_AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0 || dup2(fd, STDERR_FILENO) < 0)
        return bt_fail_errno(error, errno, "cannot write the log %s", path);
    bt_replace_text(&file_path, path);
    return true;
}

static void rotate(void)
{
    struct stat status;
    if (!file_path || fstat(STDERR_FILENO, &status) != 0 || status.st_size < FILE_LIMIT)
        return;
    BT_AUTO_FREE char *old = bt_format("%s.old", file_path);
    struct bt_error ignored;
    if (rename(file_path, old) == 0)
        bt_log_to_file(file_path, &ignored);
}

BT_PRINTF(1, 0) static void write_line(const char *format, va_list arguments)
{
    BT_AUTO_FREE char *text = bt_format_list(format, arguments);
    BT_AUTO_BUFFER line = {0};
    bt_buffer_add_format(&line, "%s ", bt_show_date(bt_clock_read(CLOCK_REALTIME)).text);
    bt_text_add_printable(&line, text);
    bt_buffer_add_text(&line, "\n");
    rotate();
    /* There is nowhere to report that the log cannot be written. */
    (void)bt_file_write_all(STDERR_FILENO, line.items, line.count);
}

void bt_log(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(format, arguments);
    va_end(arguments);
}

void bt_log_refusal(const char *format, ...)
{
    if (bt_now() - refusals.since > 60 * BT_SECOND) {
        if (refusals.count > REFUSALS_PER_MINUTE)
            bt_log("%s more refusals were not logged",
                   bt_show_count(refusals.count - REFUSALS_PER_MINUTE).text);
        refusals.since = bt_now();
        refusals.count = 0;
    }
    if (++refusals.count > REFUSALS_PER_MINUTE) {
        if (refusals.count == REFUSALS_PER_MINUTE + 1)
            bt_log("too many refusals; the rest of this minute's are only counted");
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    write_line(format, arguments);
    va_end(arguments);
}
