#include "analyzer/formats/importer.h"

#include "common/base/units.h"

struct bt_capture *bt_reading_add_capture(struct bt_reading *reading)
{
    bt_array_push(&reading->captures, bt_capture_create());
    return bt_array_last(&reading->captures);
}

bool bt_reading_wants(const struct bt_reading *reading, size_t index)
{
    for (size_t i = 0; i < reading->options->chosen_count; i++) {
        if (reading->options->chosen[i] == index)
            return true;
    }
    return !reading->options->chosen_count;
}

bool bt_import_is_within_limits(const struct bt_capture *capture, struct bt_error *error)
{
    for (enum bt_table_id table = BT_TABLE_STRINGS; table < BT_TABLE_END; table++) {
        uint32_t limit = table == BT_TABLE_TRACKS ? BT_MOST_IMPORTED_TRACKS : BT_MOST_IMPORTED_ROWS;
        if (bt_row_count(capture, table) - 1 > limit)
            return bt_fail(error, "it has more than the limit of %s %s", bt_show_count(limit).text,
                           bt_schemas[table].name);
    }
    return true;
}

uint32_t bt_placeholder_flags(const char *name)
{
    bool is_placeholder =
        strcmp(name, BT_NAME_UNKNOWN) == 0 || strcmp(name, BT_NAME_TRUNCATED) == 0;
    return is_placeholder ? BT_FUNCTION_PLACEHOLDER : 0;
}

double bt_nanoseconds_in(const char *unit)
{
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {
        {"nanoseconds", 1},    {"nanosecond", 1},    {"ns", 1},        {"microseconds", 1e3},
        {"microsecond", 1e3},  {"us", 1e3},          {"µs", 1e3},      {"ms", 1e6},
        {"milliseconds", 1e6}, {"millisecond", 1e6}, {"seconds", 1e9}, {"s", 1e9},
        {"second", 1e9},
    };
    for (size_t i = 0; i < BT_COUNT_OF(units); i++) {
        if (strcasecmp(unit, units[i].name) == 0)
            return units[i].nanoseconds;
    }
    return 0;
}
