/* Durations, sizes and counts as users type and read them. The locale plays no part. */
#pragma once

#include "common/base/error.h"

#include <stdint.h>

/* `250us`, `33ms`, `1.5s`, `2min`, `1h`; a bare `0`. Never negative. */
bool bt_parse_duration(const char *text, int64_t *nanoseconds, struct bt_error *error);

/* `32M`, `512K`, `1G` (powers of 1,024; `MB` and `MiB` mean the same), or bytes. */
bool bt_parse_size(const char *text, uint64_t *bytes, struct bt_error *error);

/* A whole decimal number within the bounds. */
bool bt_parse_integer(const char *text, int64_t minimum, int64_t maximum, int64_t *value,
                      struct bt_error *error);

/* `yes`, `true`, `on` or `1`, and their opposites, in any case. */
bool bt_parse_yes_or_no(const char *text, bool *value, struct bt_error *error);

/* Like strtod in the C locale. */
double bt_read_double(const char *text, const char **end);

/* Returned by value, so that `bt_show_size(n).text` can be an argument to printf. */
struct bt_shown {
    char text[48];
};

/* Three significant digits: `850 ns`, `16.7 ms`, `1.50 s`. */
struct bt_shown bt_show_duration(double nanoseconds);
/* Two times from a start, with digits enough for the length between: `11.791 s to 11.824 s`. */
struct bt_shown bt_show_range(int64_t from, int64_t to);
/* `512 B`, `1.21 MiB`. */
struct bt_shown bt_show_size(uint64_t bytes);
/* `1,234,567`. */
struct bt_shown bt_show_count(uint64_t count);
/* With a point, and that many digits behind it. */
struct bt_shown bt_show_fixed(double value, int decimals);
/* As few digits as read back to the same value; whole numbers have no point and no exponent. */
struct bt_shown bt_show_exact(double value);
/* Local time from nanoseconds since 1970: `2026-03-01 14:05:09`. */
struct bt_shown bt_show_date(int64_t unix_nanoseconds);
