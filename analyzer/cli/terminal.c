#include "analyzer/cli/terminal.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/units.h"

#include <locale.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#define PROGRESS_DELAY (400 * BT_MILLISECOND)
#define PROGRESS_INTERVAL (100 * BT_MILLISECOND)
/* So that the line does not wrap, after which it could not be erased. */
#define LONGEST_PROGRESS_LABEL 50

static struct {
    const char *label;
    int64_t next_update;
    bool is_shown;
} progress_line;

static bool is_capable_terminal(FILE *stream)
{
    const char *type = getenv("TERM");
    return isatty(fileno(stream)) && !(type && strcmp(type, "dumb") == 0);
}

const char *bt_style(FILE *stream, enum bt_style style)
{
    static const char *const sequences[] = {
        [BT_STYLE_PLAIN] = "\033[0m", [BT_STYLE_BOLD] = "\033[1m",   [BT_STYLE_DIM] = "\033[2m",
        [BT_STYLE_RED] = "\033[31m",  [BT_STYLE_GREEN] = "\033[32m", [BT_STYLE_YELLOW] = "\033[33m",
    };
    const char *no_color = getenv("NO_COLOR");
    return !(no_color && *no_color) && is_capable_terminal(stream) ? sequences[style] : "";
}

BT_PRINTF(3, 0)
static void print_line(FILE *stream, const char *prefix, const char *format, va_list arguments)
{
    BT_AUTO_FREE char *text = bt_format_list(format, arguments);
    BT_AUTO_FREE char *printable = bt_text_printable(text);
    bt_terminal_clear_progress();
    if (stream == stderr)
        fflush(stdout);
    fprintf(stream, "%s%s\n", prefix, printable);
}

void bt_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(stderr, "backtrail: ", format, arguments);
    va_end(arguments);
}

void bt_warn(const char *format, ...)
{
    BT_AUTO_FREE char *prefix = bt_format("backtrail: %swarning:%s ",
                                          bt_style(stderr, BT_STYLE_YELLOW), bt_style(stderr, 0));
    va_list arguments;
    va_start(arguments, format);
    print_line(stderr, prefix, format, arguments);
    va_end(arguments);
}

void bt_print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(stdout, "", format, arguments);
    va_end(arguments);
}

void bt_print_wrapped(FILE *stream, const char *text, size_t indent, size_t width)
{
    size_t column = indent;
    while (*text) {
        size_t length = strcspn(text, " \n");
        BT_AUTO_FREE char *raw = bt_allocated(strndup(text, length));
        BT_AUTO_FREE char *word = bt_text_printable(raw);
        size_t word_width = bt_text_width(word);
        if (column > indent && column + 1 + word_width > width) {
            fprintf(stream, "\n%*s", (int)indent, "");
            column = indent;
        }
        fprintf(stream, "%s%s", column > indent ? " " : "", word);
        column += (column > indent) + word_width;
        text += length;
        if (*text == '\n') {
            fprintf(stream, "\n%*s", (int)indent, "");
            column = indent;
        }
        text += *text != '\0';
    }
    fputc('\n', stream);
}

size_t bt_terminal_width(void)
{
    const char *setting = getenv("COLUMNS");
    int64_t columns;
    if (setting && bt_parse_integer(setting, 1, UINT16_MAX, &columns, &(struct bt_error){0}))
        return (size_t)columns;
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col)
        return size.ws_col;
    return BT_UNLIMITED_WIDTH;
}

size_t bt_character_width(uint32_t character)
{
    if (character < 0x300)
        return 1;
    /* Output is UTF-8 whatever the user's locale is, so that locale cannot measure it. */
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t previous = uselocale(utf8);
    int width = wcwidth((wchar_t)character);
    uselocale(previous);
    return width < 0 ? 1 : (size_t)width;
}

size_t bt_text_width(const char *text)
{
    size_t width = 0;
    while (*text)
        width += bt_character_width(bt_text_next_character(&text));
    return width;
}

static bool show_progress(void *context __attribute__((unused)), uint64_t done, uint64_t total)
{
    int64_t now = bt_now();
    if (now < progress_line.next_update)
        return true;
    progress_line.next_update = now + PROGRESS_INTERVAL;
    if (!is_capable_terminal(stderr))
        return true;
    BT_AUTO_FREE char *label = bt_text_printable(progress_line.label);
    const char *end = label;
    for (size_t width = 0; *end && width < LONGEST_PROGRESS_LABEL;)
        width += bt_character_width(bt_text_next_character(&end));
    fprintf(stderr, "\r%.*s… ", (int)(end - label), label);
    if (total)
        fprintf(stderr, "%.0f%%", 100.0 * (double)BT_MIN(done, total) / (double)total);
    fputs("\033[K", stderr);
    progress_line.is_shown = true;
    return true;
}

const struct bt_progress *bt_terminal_progress(const char *label)
{
    static const struct bt_progress progress = {.report = show_progress};
    progress_line.label = label;
    if (!progress_line.is_shown)
        progress_line.next_update = bt_now() + PROGRESS_DELAY;
    return &progress;
}

void bt_terminal_clear_progress(void)
{
    if (progress_line.is_shown)
        fputs("\r\033[K", stderr);
    progress_line.is_shown = false;
}
