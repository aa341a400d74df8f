#include "common/base/units.h"

#include "common/base/clock.h"
#include "common/base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct unit {
    const char *name;
    double scale;
};

static const struct unit duration_units[] = {
    {"ns", 1},  {"us", 1e3}, {"µs", 1e3},   {"μs", 1e3},   {"ms", 1e6},
    {"s", 1e9}, {"m", 6e10}, {"min", 6e10}, {"h", 3.6e12}, {NULL, 0},
};

static const struct unit size_units[] = {
    {"", 1},        {"B", 1},        {"K", 0x1p10}, {"KB", 0x1p10}, {"KiB", 0x1p10}, {"M", 0x1p20},
    {"MB", 0x1p20}, {"MiB", 0x1p20}, {"G", 0x1p30}, {"GB", 0x1p30}, {"GiB", 0x1p30}, {NULL, 0},
};

/* glibc returns one static object for this locale, so there is nothing to free. */
static locale_t c_locale(void)
{
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

double bt_read_double(const char *text, const char **end)
{
    char *after;
    double value = strtod_l(text, &after, c_locale());
    if (end)
        *end = after;
    return value;
}

static bool parse_scaled(const char *text, const struct unit *units, double *value)
{
    const char *name;
    double number = bt_read_double(text, &name);
    if (name == text || strspn(text, "0123456789.") != (size_t)(name - text))
        return false;
    name += *name == ' ';
    for (; units->name; units++) {
        if (strcasecmp(name, units->name) == 0) {
            *value = round(number * units->scale);
            return *value < 0x1p61;
        }
    }
    return false;
}

bool bt_parse_duration(const char *text, int64_t *nanoseconds, struct bt_error *error)
{
    double value = 0;
    if (strcmp(text, "0") != 0 && !parse_scaled(text, duration_units, &value))
        return bt_fail(error, "'%s' is not a duration; write it like 250us, 33ms or 1.5s", text);
    *nanoseconds = (int64_t)value;
    return true;
}

bool bt_parse_size(const char *text, uint64_t *bytes, struct bt_error *error)
{
    double value;
    if (!parse_scaled(text, size_units, &value))
        return bt_fail(error, "'%s' is not a size; write it like 512K or 32M", text);
    *bytes = (uint64_t)value;
    return true;
}

bool bt_parse_integer(const char *text, int64_t minimum, int64_t maximum, int64_t *value,
                      struct bt_error *error)
{
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (end == text || *end || errno || isspace((unsigned char)*text) || number < minimum ||
        number > maximum)
        return bt_fail(error, "'%s' is not a whole number from %" PRId64 " to %" PRId64, text,
                       minimum, maximum);
    *value = number;
    return true;
}

bool bt_parse_yes_or_no(const char *text, bool *value, struct bt_error *error)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < BT_COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *value = i % 2;
            return true;
        }
    }
    return bt_fail(error, "'%s' is not yes or no", text);
}

BT_PRINTF(1, 2) static struct bt_shown show(const char *format, ...)
{
    struct bt_shown shown;
    locale_t previous = uselocale(c_locale());
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(shown.text, sizeof shown.text, format, arguments);
    va_end(arguments);
    uselocale(previous);
    return shown;
}

static struct bt_shown show_scaled(double value, double step, const char *const *names)
{
    size_t unit = 0;
    for (; fabs(value) >= 999.5 && names[unit + 1]; unit++)
        value /= step;
    int decimals = unit == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    return show("%.*f %s", decimals, value, names[unit]);
}

struct bt_shown bt_show_duration(double nanoseconds)
{
    return show_scaled(nanoseconds, 1000, (const char *[]){"ns", "µs", "ms", "s", NULL});
}

struct bt_shown bt_show_range(int64_t from, int64_t to)
{
    if (to - from >= to / 10)
        return show("%s to %s", bt_show_duration((double)from).text,
                    bt_show_duration((double)to).text);
    int decimals = 0;
    for (int64_t step = 1000000000; step > 1 && step > (to - from) / 10; step /= 10)
        decimals++;
    return show("%.*f s to %.*f s", decimals, (double)from / 1e9, decimals, (double)to / 1e9);
}

struct bt_shown bt_show_size(uint64_t bytes)
{
    return show_scaled((double)bytes, 1024, (const char *[]){"B", "KiB", "MiB", "GiB", NULL});
}

struct bt_shown bt_show_count(uint64_t count)
{
    struct bt_shown digits = show("%" PRIu64, count), shown = {{0}};
    size_t length = strlen(digits.text), next = 0;
    for (size_t i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            shown.text[next++] = ',';
        shown.text[next++] = digits.text[i];
    }
    return shown;
}

struct bt_shown bt_show_fixed(double value, int decimals)
{
    return fabs(value) < 1e21 ? show("%.*f", decimals, value) : bt_show_exact(value);
}

struct bt_shown bt_show_exact(double value)
{
    if (fabs(value) < 0x1p63 && value == floor(value))
        return show("%" PRId64, (int64_t)value);
    for (int digits = 15;; digits++) {
        struct bt_shown shown = show("%.*g", digits, value);
        if (digits == 17 || bt_read_double(shown.text, NULL) == value)
            return shown;
    }
}

struct bt_shown bt_show_date(int64_t unix_nanoseconds)
{
    struct bt_shown shown = {"?"};
    time_t seconds = (time_t)(unix_nanoseconds / BT_SECOND);
    struct tm parts;
    if (localtime_r(&seconds, &parts))
        strftime(shown.text, sizeof shown.text, "%Y-%m-%d %H:%M:%S", &parts);
    return shown;
}
