#include "analyzer/cli/reading/table.h"

#include "common/base/paths.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

/* Rows are held until their widths are known, so a longer table is printed in parts. */
#define MOST_ROWS_AT_ONCE 50000
#define SCREENFUL 30

struct bt_scale bt_scale_of(const struct bt_profile *profile)
{
    return (struct bt_scale){profile->capture, profile->selection.metric, .whole = profile->total};
}

/* ---- Text. ---- */

struct bt_shown bt_show_weight(const struct bt_scale *scale, double weight)
{
    if (!scale->is_percent)
        return bt_metric_show(scale->capture, scale->metric, weight);
    struct bt_shown shown;
    snprintf(shown.text, sizeof shown.text, "%.1f%%", weight);
    return shown;
}

struct bt_shown bt_show_relative_growth(const struct bt_report_value *value)
{
    struct bt_shown shown;
    if (value->text)
        snprintf(shown.text, sizeof shown.text, "%s", value->text);
    else
        snprintf(shown.text, sizeof shown.text, "%+.1f%%", value->number);
    return shown;
}

static char *show_value(const struct bt_scale *scale, const struct bt_text_column *column,
                        const struct bt_report_value *value, const char *prefix)
{
    switch (column->column->kind) {
    case BT_VALUE_SHARE:
    case BT_VALUE_WEIGHT:
        if (!column->is_percentage)
            return bt_format("%s%s", value->is_in_doubt ? "?" : "",
                             bt_show_weight(scale, value->number).text);
        return scale->whole > 0 ? bt_format("%.1f", 100 * value->number / scale->whole) : NULL;
    case BT_VALUE_GROWTH:
        return bt_format("%s%s", value->number > 0 ? "+" : "",
                         bt_show_weight(scale, value->number).text);
    case BT_VALUE_RELATIVE_GROWTH:
        return bt_format("%s%s", bt_show_relative_growth(value).text,
                         value->trend == BT_TREND_UNSURE ? "?" : " ");
    case BT_VALUE_RATIO:
        return bt_format("%s%s", bt_show_ratio(value->number, column->column->is_share).text,
                         value->trend == BT_TREND_UNSURE ? "?" : " ");
    case BT_VALUE_DURATION:
        return bt_copy_text(bt_show_duration((double)value->integer).text);
    case BT_VALUE_COUNT:
        if (value->recursive)
            return bt_format("%s+%s", bt_show_count(value->integer).text,
                             bt_show_count(value->recursive).text);
        return value->integer ? bt_copy_text(bt_show_count(value->integer).text) : NULL;
    case BT_VALUE_ID:
        return bt_format("%" PRId64, (int64_t)value->integer);
    case BT_VALUE_FLAG:
        return value->integer ? bt_copy_text("yes") : NULL;
    case BT_VALUE_NAME:
        return bt_format("%s%s%s%s", prefix, value->text,
                         value->flags & BT_LOCATION_INLINED ? " (inlined)"
                         : value->is_collapsed              ? " (collapsed)"
                                                            : "",
                         value->has_estimated_bounds ? " (estimated bounds)" : "");
    case BT_VALUE_BINARY:
    case BT_VALUE_LOCATION:
        break;
    }
    BT_AUTO_FREE char *path = bt_value_location(value);
    return bt_copy_text(bt_path_name(path));
}

static void lay_out(struct bt_text_table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct bt_text_column *column = &table->columns[i];
        struct bt_grid_column layout = column->layout;
        if (!column->column)
            continue;
        if (!layout.title)
            layout.title = column->is_percentage ? "%" : column->column->heading;
        layout.is_number = column->column->kind < BT_VALUE_FLAG;
        bt_array_push(&table->layouts, layout);
    }
    table->grid.columns = table->layouts.items;
    table->grid.column_count = table->layouts.count;
}

void bt_text_table_add(struct bt_text_table *table, const void *row, const char *prefix)
{
    static const enum bt_style styles[] = {[BT_TREND_SAME] = BT_STYLE_DIM,
                                           [BT_TREND_UNSURE] = BT_STYLE_DIM,
                                           [BT_TREND_GREW] = BT_STYLE_RED,
                                           [BT_TREND_SHRANK] = BT_STYLE_GREEN};
    if (!table->layouts.count)
        lay_out(table);
    if (table->grid.cells.count == MOST_ROWS_AT_ONCE * table->grid.column_count) {
        bt_grid_print(&table->grid);
        bt_grid_deinit(&table->grid);
    }
    for (size_t i = 0; i < table->column_count; i++) {
        const struct bt_report_column *column = table->columns[i].column;
        if (!column)
            continue;
        struct bt_report_value value = column->read(table->scale.capture, row);
        bool is_blank = value.is_unknown || ((column->hides_zero || table->columns[i].hides_zero) &&
                                             value.number == 0 && !value.integer);
        BT_AUTO_FREE char *text =
            is_blank ? NULL : show_value(&table->scale, &table->columns[i], &value, prefix);
        bt_grid_add_text(&table->grid, text ? text : "");
        if (column->kind == BT_VALUE_GROWTH || column->kind == BT_VALUE_RELATIVE_GROWTH)
            bt_grid_set_style(&table->grid, styles[value.trend]);
        table->has_inferred |= value.is_in_doubt;
        *(column->kind == BT_VALUE_RATIO ? &table->has_unsure_ratio : &table->has_unsure) |=
            value.trend == BT_TREND_UNSURE;
    }
}

void bt_text_table_finish(struct bt_text_table *table, size_t count, size_t limit)
{
    bt_grid_print(&table->grid);
    bt_print_omitted(count, limit);
    if (table->has_inferred)
        puts("? Most of this total rests on callers that were found by scanning the stack.");
    if (table->has_unsure)
        puts("? Too few samples or runs to tell this change from noise.");
    if (table->has_unsure_ratio)
        puts("? Too few samples of its events to trust this ratio.");
    bt_grid_deinit(&table->grid);
    bt_array_deinit(&table->layouts);
}

struct bt_shown bt_show_counted(uint64_t count, const char *noun)
{
    struct bt_shown shown = bt_show_count(count);
    size_t length = strlen(shown.text);
    snprintf(shown.text + length, sizeof shown.text - length, " %s%s", noun, count == 1 ? "" : "s");
    return shown;
}

const struct bt_option bt_limit_options[] = {
    {.name = "limit", .letter = 'n', .value = "N", .help = "print at most N rows; 0 prints all"},
    {0},
};

bool bt_read_limit(const struct bt_call *call, size_t *limit, struct bt_error *error)
{
    int64_t rows = isatty(STDOUT_FILENO) && !bt_option_given(call, "json") ? SCREENFUL : 0;
    if (!bt_option_integer(call, "limit", 0, INT32_MAX, &rows, error))
        return false;
    *limit = rows ? (size_t)rows : SIZE_MAX;
    return true;
}

void bt_print_omitted(size_t count, size_t limit)
{
    if (count > limit)
        printf("%s… and %s more; --limit 0 prints all%s\n", bt_style(stdout, BT_STYLE_DIM),
               bt_show_count(count - limit).text, bt_style(stdout, BT_STYLE_PLAIN));
}

/* ---- JSON. ---- */

void bt_json_count(struct bt_json *json, const char *key, uint64_t count, bool is_known)
{
    if (is_known)
        bt_json_integer(json, key, (int64_t)BT_MIN(count, INT64_MAX));
    else
        bt_json_null(json, key);
}

void bt_json_weight(struct bt_json *json, const char *key, const struct bt_scale *scale,
                    double weight)
{
    bool rounds = !scale->is_exact && bt_metric_is_time(scale->capture, scale->metric);
    bt_json_number(json, key, rounds ? round(weight) : weight);
}

static void write_value(struct bt_json *json, const struct bt_scale *scale,
                        const struct bt_report_column *column, const struct bt_report_value *value)
{
    const char *key = column->key;
    switch (column->kind) {
    case BT_VALUE_SHARE:
    case BT_VALUE_WEIGHT:
    case BT_VALUE_GROWTH:
        bt_json_weight(json, key, scale, value->number);
        break;
    case BT_VALUE_RELATIVE_GROWTH:
        bt_json_number(json, key, value->number);
        break;
    case BT_VALUE_RATIO: {
        BT_AUTO_FREE char *unsure_key = bt_format("%s_unsure", key);
        bt_json_number(json, key, round(value->number * 1e6) / 1e6);
        bt_json_boolean(json, unsure_key, value->trend == BT_TREND_UNSURE);
        break;
    }
    case BT_VALUE_DURATION:
    case BT_VALUE_COUNT:
        bt_json_count(json, key, value->integer, true);
        break;
    case BT_VALUE_ID:
        bt_json_integer(json, key, (int64_t)value->integer);
        break;
    case BT_VALUE_FLAG:
        bt_json_boolean(json, key, value->integer);
        break;
    case BT_VALUE_BINARY:
        bt_json_text(json, key, bt_path_name(value->text));
        bt_json_text(json, "binary_path", value->text);
        break;
    case BT_VALUE_NAME:
        bt_json_text(json, key, value->plain_name ? value->plain_name : value->text);
        if (value->plain_name && strcmp(value->plain_name, value->text) != 0)
            bt_json_text(json, "label", value->text);
        if (value->has_estimated_bounds)
            bt_json_boolean(json, "estimated_bounds", true);
        if (value->is_collapsed)
            bt_json_boolean(json, "collapsed", true);
        break;
    case BT_VALUE_LOCATION: {
        BT_AUTO_FREE char *location = bt_value_location(value);
        bt_json_text(json, key, location);
    }
    }
}

void bt_json_columns(struct bt_json *json, const struct bt_scale *scale,
                     const struct bt_report_column *const *columns, const void *row)
{
    for (; *columns; columns++) {
        struct bt_report_value value = (*columns)->read(scale->capture, row);
        if (!value.is_unknown)
            write_value(json, scale, *columns, &value);
        else if (!(*columns)->is_rare)
            bt_json_null(json, (*columns)->key);
    }
}

void bt_json_row(struct bt_json *json, const struct bt_scale *scale,
                 const struct bt_report_column *const *columns, const void *row)
{
    bt_json_begin_object(json, NULL);
    bt_json_columns(json, scale, columns, row);
    bt_json_end_object(json);
}
