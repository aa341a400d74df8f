/* The model's columns as a table on standard output and as JSON, so that all reports read alike. */
#pragma once

#include "analyzer/cli/command.h"
#include "analyzer/cli/grid.h"
#include "analyzer/cli/json.h"
#include "analyzer/model/columns.h"

/* How a table's weights are written. */
struct bt_scale {
    const struct bt_capture *capture;
    uint32_t metric;
    double whole;    /* what shares are of */
    bool is_percent; /* the weights are percentages, not in the metric */
    bool is_exact;   /* in JSON, times are not rounded to whole nanoseconds */
};

struct bt_scale bt_scale_of(const struct bt_profile *profile);
struct bt_shown bt_show_weight(const struct bt_scale *scale, double weight);
/* `+3.5%`, `new` or `gone`. */
struct bt_shown bt_show_relative_growth(const struct bt_report_value *value);

struct bt_text_column {
    const struct bt_report_column *column; /* NULL leaves it out */
    struct bt_grid_column layout;          /* a title replaces the column's heading */
    bool is_percentage;                    /* of the whole, in place of the weight */
    bool hides_zero;
};

/* The first three fields are the caller's to set. */
struct bt_text_table {
    struct bt_scale scale;
    const struct bt_text_column *columns;
    size_t column_count;

    BT_ARRAY(struct bt_grid_column) layouts;
    struct bt_grid grid;
    bool has_inferred;
    bool has_unsure;
    bool has_unsure_ratio;
};

/* `prefix` goes before the row's name. */
void bt_text_table_add(struct bt_text_table *table, const void *row, const char *prefix);
/* Prints the rows, how many of `count` the limit left out, and what the marks in them mean. Frees
 * the table. */
void bt_text_table_finish(struct bt_text_table *table, size_t count, size_t limit);

/* Writes a member for each column into the open object. The list ends with NULL. */
void bt_json_columns(struct bt_json *json, const struct bt_scale *scale,
                     const struct bt_report_column *const *columns, const void *row);
/* The same in an object of its own. */
void bt_json_row(struct bt_json *json, const struct bt_scale *scale,
                 const struct bt_report_column *const *columns, const void *row);

/* `1 sample`, `2,004 samples`. The noun is a short literal. */
struct bt_shown bt_show_counted(uint64_t count, const char *noun);

/* --limit. Without it a terminal gets a screenful, and a pipe or JSON gets every row. */
extern const struct bt_option bt_limit_options[];
bool bt_read_limit(const struct bt_call *call, size_t *limit, struct bt_error *error);
/* Says how many rows the limit left out, if any. */
void bt_print_omitted(size_t count, size_t limit);

/* A count, or null. */
void bt_json_count(struct bt_json *json, const char *key, uint64_t count, bool is_known);
void bt_json_weight(struct bt_json *json, const char *key, const struct bt_scale *scale,
                    double weight);
