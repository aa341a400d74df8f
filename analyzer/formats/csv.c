/* The function table as CSV (RFC 4180): commas, CRLF and decimal points in every locale. */
#include "analyzer/formats/exporter.h"
#include "analyzer/model/columns.h"
#include "analyzer/model/costs.h"
#include "common/base/paths.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <math.h>

static const struct bt_report_column *const usual_columns[] = {
    &bt_name_column,     &bt_total_column,  &bt_self_column,    &bt_calls_column,
    &bt_location_column, &bt_binary_column, &bt_samples_column,
};

/* What a grouping has behind those. */
static const struct {
    enum bt_grouping grouping;
    const struct bt_report_column *column;
} further_columns[] = {
    {BT_BY_ADDRESS, &bt_offset_column},    {BT_BY_THREAD, &bt_owner_pid_column},
    {BT_BY_THREAD, &bt_owner_tid_column},  {BT_BY_THREAD, &bt_whole_command_column},
    {BT_BY_PROCESS, &bt_owner_pid_column}, {BT_BY_PROCESS, &bt_whole_command_column},
};

struct csv_layout {
    const char *unit;
    int digits; /* behind the point; negative when the weights are not times */
    bool names_capture;
    bool names_metric;
    bool has_ratio[BT_RATIO_END];
    bool has_any_ratio;
    const struct bt_report_column
        *columns[BT_COUNT_OF(usual_columns) + BT_COUNT_OF(further_columns)];
    size_t column_count;
};

static void add_text(bt_buffer *output, const char *text)
{
    /* A spreadsheet runs a cell that starts with one of these as a formula, even in quotes. */
    char first = text[strspn(text, " \t\n")];
    bool is_formula = first && strchr("=+-@", first);
    /* Where the list separator is a semicolon, a spreadsheet would split there too. */
    bool is_quoted = is_formula || strpbrk(text, ",;\"\t\n");
    bt_buffer_add_text(output, is_formula ? "\"'" : is_quoted ? "\"" : "");
    while (*text) {
        size_t length = strcspn(text, "\"\t\n");
        BT_AUTO_FREE char *run = bt_format("%.*s", (int)length, text);
        bt_text_add_printable(output, run);
        text += length;
        if (*text == '"')
            bt_array_push(output, '"');
        if (*text)
            bt_array_push(output, (uint8_t)*text++);
    }
    bt_buffer_add_text(output, is_quoted ? "\"" : "");
}

static struct bt_shown show_weight(const struct csv_layout *layout, double weight)
{
    return layout->digits < 0 ? bt_show_exact(weight)
                              : bt_show_fixed(weight / pow(10, layout->digits), layout->digits);
}

static void add_header(bt_buffer *output, const struct csv_layout *layout)
{
    const struct bt_report_column *const *columns = layout->columns;
    for (size_t i = 0; i < layout->column_count; i++) {
        BT_AUTO_FREE char *with_unit = bt_format("%s (%s)", columns[i]->title, layout->unit);
        bt_buffer_add_text(output, i ? "," : "");
        add_text(output, columns[i]->kind == BT_VALUE_SHARE ? with_unit : columns[i]->title);
    }
    for (size_t id = 0; id < BT_RATIO_END; id++) {
        if (layout->has_ratio[id])
            bt_buffer_add_format(output, ",%s", bt_ratio_columns[id].title);
    }
    bt_buffer_add_text(output, layout->has_any_ratio ? ",Unsure" : "");
    bt_buffer_add_format(output, "%s%s\r\n", layout->names_capture ? ",Capture" : "",
                         layout->names_metric ? ",Metric" : "");
}

static void add_value(bt_buffer *output, const struct csv_layout *layout, enum bt_value_kind kind,
                      const struct bt_report_value *value)
{
    if (kind == BT_VALUE_SHARE) {
        bt_buffer_add_text(output, show_weight(layout, value->number).text);
    } else if (!value->text) {
        bt_buffer_add_format(output, "%" PRIu64, value->integer);
    } else {
        BT_AUTO_FREE char *text = bt_value_location(value);
        add_text(output, kind == BT_VALUE_BINARY ? bt_path_name(text) : text);
    }
}

/* The last cell names those that rest on too few samples, so that the others stay numbers. */
static void add_ratios(bt_buffer *output, const struct csv_layout *layout,
                       const struct bt_cost *cost)
{
    BT_AUTO_BUFFER unsure = {0};
    for (size_t id = 0; id < BT_RATIO_END; id++) {
        struct bt_ratio ratio = cost->ratios[id];
        if (layout->has_ratio[id])
            bt_buffer_add_format(output, ",%s",
                                 ratio.is_known ? bt_show_fixed(ratio.value, 4).text : "");
        if (ratio.is_unsure)
            bt_buffer_add_format(&unsure, "%s%s", unsure.count ? ", " : "",
                                 bt_ratio_columns[id].title);
    }
    bt_array_push(output, ',');
    add_text(output, bt_buffer_text(&unsure));
}

static void add_row(bt_buffer *output, const struct csv_layout *layout,
                    const struct bt_export_item *item, const struct bt_cost *cost)
{
    const struct bt_report_column *const *columns = layout->columns;
    for (size_t i = 0; i < layout->column_count; i++) {
        struct bt_report_value value = columns[i]->read(item->capture, cost);
        bt_buffer_add_text(output, i ? "," : "");
        if (!value.is_unknown)
            add_value(output, layout, columns[i]->kind, &value);
    }
    if (layout->has_any_ratio)
        add_ratios(output, layout, cost);
    if (layout->names_capture) {
        bt_array_push(output, ',');
        add_text(output, item->name);
    }
    if (layout->names_metric) {
        bt_array_push(output, ',');
        add_text(output, bt_metric_name(item->capture, item->selection->metric));
    }
    bt_buffer_add_text(output, "\r\n");
}

static bool is_ascii(const bt_buffer *text)
{
    bt_array_for_each(byte, text) {
        if (*byte >= 0x80)
            return false;
    }
    return true;
}

static void choose_columns(struct csv_layout *layout, enum bt_grouping grouping)
{
    memcpy(layout->columns, usual_columns, sizeof usual_columns);
    layout->column_count = BT_COUNT_OF(usual_columns);
    for (size_t i = 0; i < BT_COUNT_OF(further_columns); i++) {
        if (further_columns[i].grouping == grouping)
            layout->columns[layout->column_count++] = further_columns[i].column;
    }
}

static bool write_csv(const struct bt_export_item *items, size_t count,
                      const struct bt_export_options *options, struct bt_sink *sink,
                      struct bt_error *error)
{
    const struct bt_time_unit *unit = options->unit ? options->unit : &bt_time_units[2];
    struct csv_layout layout = {unit->name, unit->digits, .names_capture = count > 1};
    choose_columns(&layout, options->grouping);
    const struct bt_export_item *model = bt_export_common_unit(items, count, error);
    if (!model)
        return false;
    uint32_t metric = model->selection->metric;
    if (metric && !bt_metric_is_time(model->capture, metric)) {
        layout.unit = bt_metric_unit(model->capture, metric);
        layout.digits = -1;
    }
    for (const struct bt_export_item *item = items; item < items + count; item++) {
        layout.names_metric |= item->selection->metric &&
                               strcmp(bt_metric_name(item->capture, item->selection->metric),
                                      bt_metric_name(model->capture, metric)) != 0;
        for (enum bt_ratio_id id = 0; id < BT_RATIO_END; id++) {
            layout.has_ratio[id] |= bt_ratio_applies(item->capture, item->selection, id);
            layout.has_any_ratio |= layout.has_ratio[id];
        }
    }

    BT_AUTO_BUFFER table = {0};
    if (!options->no_header)
        add_header(&table, &layout);
    for (const struct bt_export_item *item = items; item < items + count; item++) {
        BT_AUTO_PROFILE profile = {0};
        if (!bt_profile_init(&profile, item->capture, item->selection, options->progress, error))
            return false;
        BT_AUTO_COSTS costs = {0};
        bt_costs_compute(&profile, options->grouping, &costs);
        if (!bt_costs_add_ratios(&profile, options->grouping, &costs, options->progress, error))
            return false;
        bt_array_for_each(cost, &costs)
            add_row(&table, &layout, item, cost);
    }
    /* Excel reads UTF-8 only after a byte order mark. Rows that are meant to be appended to another
     * file, and tables that read the same in any encoding, are better off without one. */
    if (!options->no_header && !is_ascii(&table))
        bt_buffer_add_text(&sink->pending, "\xef\xbb\xbf");
    bt_buffer_add(&sink->pending, table.items, table.count);
    return true;
}

const struct bt_exporter bt_csv_exporter = {
    .name = "csv",
    .title = "Function table (CSV)",
    .extension = ".csv",
    .takes_several = true,
    .write = write_csv,
};
