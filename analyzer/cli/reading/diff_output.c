#include "analyzer/cli/reading/diff.h"
#include "common/base/text.h"

#include <math.h>

#define MOST_REGRESSIONS_NAMED 5
#define USUAL_MARKDOWN_ROWS 10

static bool is_regression(const struct bt_comparison *comparison, const struct bt_change *change)
{
    return comparison->fail_above >= 0 &&
           bt_diff_is_regression(&comparison->diff, change, comparison->fail_above);
}

static bool percentile_fails(const struct bt_comparison *comparison,
                             const struct bt_compared_percentile *percentile)
{
    return comparison->fail_above >= 0 &&
           bt_diff_percentile_is_regression(&comparison->diff, &percentile->change,
                                            comparison->fail_above);
}

static bool has_preempted_time(const struct bt_diff *diff)
{
    return diff->own_whole.before != diff->whole.before ||
           diff->own_whole.after != diff->whole.after;
}

/* ---- JSON ---- */

static void write_percentiles(struct bt_json *json, const struct bt_comparison *comparison)
{
    bt_json_begin_array(json, "percentiles");
    bt_array_for_each(percentile, &comparison->percentiles) {
        bt_json_begin_object(json, NULL);
        bt_json_text(json, "zone", percentile->is_of_zone ? percentile->change.name : NULL);
        bt_json_number(json, "percentile", percentile->percent);
        bt_json_number(json, "before_ns", round(percentile->change.before));
        bt_json_number(json, "after_ns", round(percentile->change.after));
        bt_json_number(json, "noise_ns", round(percentile->change.noise));
        if (comparison->fail_above >= 0)
            bt_json_boolean(json, "regression", percentile_fails(comparison, percentile));
        bt_json_end_object(json);
    }
    bt_json_end_array(json);
}

static void write_figures(struct bt_json *json, const struct bt_comparison *comparison,
                          const struct bt_change *change)
{
    static const struct bt_report_column *const members[] = {&bt_before_column, &bt_after_column,
                                                             &bt_noise_column, NULL};
    bt_json_columns(json, &comparison->scale, members, change);
    if (comparison->fail_above >= 0)
        bt_json_boolean(json, "regression", is_regression(comparison, change));
}

void bt_comparison_write_json(const struct bt_comparison *comparison)
{
    static const struct bt_report_column *const names[] = {&bt_changed_name_column,
                                                           &bt_changed_binary_column, NULL};
    static const struct bt_report_column *const others[] = {
        &bt_total_before_column, &bt_total_after_column, &bt_calls_before_column,
        &bt_calls_after_column, NULL};
    const struct bt_diff *diff = &comparison->diff;
    const struct bt_capture *capture = comparison->scale.capture;
    uint32_t metric = comparison->scale.metric;
    const struct bt_scale exact = {capture, .is_exact = true};
    struct bt_json json = {0};
    bt_json_begin_object(&json, NULL);
    bt_json_text(&json, "metric", bt_metric_name(capture, metric));
    bt_json_text(&json, "unit",
                 diff->basis == BT_BASIS_SHARE ? "%" : bt_metric_unit(capture, metric));
    bt_json_text(&json, "per", bt_basis_names[diff->basis]);
    write_figures(&json, comparison, &diff->whole);
    bt_json_integer(&json, "runs_before", (int64_t)diff->runs[0].count);
    bt_json_integer(&json, "runs_after", (int64_t)diff->runs[1].count);
    bt_json_begin_array(&json, "notes");
    bt_array_for_each(note, &diff->notes)
        bt_json_text(&json, NULL, *note);
    bt_json_end_array(&json);
    write_percentiles(&json, comparison);
    bt_json_begin_array(&json, "functions");
    for (size_t i = 0; i < diff->changes.count && i < comparison->limit; i++) {
        const struct bt_change *change = &diff->changes.items[i];
        bt_json_begin_object(&json, NULL);
        bt_json_columns(&json, &exact, names, change);
        write_figures(&json, comparison, change);
        bt_json_columns(&json, &exact, others, change);
        bt_json_end_object(&json);
    }
    bt_json_end_array(&json);
    bt_json_end_object(&json);
}

/* ---- Text ---- */

static struct bt_shown show_growth(const struct bt_change *change)
{
    struct bt_report_value growth = bt_relative_growth_column.read(NULL, change);
    return bt_show_relative_growth(&growth);
}

/* `name` stands for the zone. */
static char *name_percentile(const struct bt_compared_percentile *percentile, const char *name)
{
    return bt_format("percentile %g of %s", percentile->percent,
                     percentile->is_of_zone ? name : "the frames");
}

static const char *doubt_about(const struct bt_comparison *comparison,
                               const struct bt_change *change)
{
    const struct bt_diff *diff = &comparison->diff;
    if (bt_change_trend(change) != BT_TREND_UNSURE)
        return "";
    return diff->has_measured_noise    ? ", within what the runs vary by"
           : diff->has_measured_totals ? ", within what runs usually vary by"
                                       : ", too few samples to be sure";
}

static void add_span(bt_texts *lines, const struct bt_comparison *comparison, const char *what,
                     const struct bt_change *change, bool is_duration, const char *ending)
{
    const struct bt_scale *scale = &comparison->scale;
    bt_array_push(
        lines,
        bt_format(
            "%s: from %s to %s (%s%s)%s", what,
            (is_duration ? bt_show_duration(change->before) : bt_show_weight(scale, change->before))
                .text,
            (is_duration ? bt_show_duration(change->after) : bt_show_weight(scale, change->after))
                .text,
            show_growth(change).text, doubt_about(comparison, change), ending));
}

/* The lines above the table. `show` makes a new string of a name. */
static void summarize(const struct bt_comparison *comparison, char *(*show)(const char *name),
                      bt_texts *lines)
{
    static const char *const endings[] = {
        [BT_BASIS_TOTAL] = "",
        [BT_BASIS_PER_FRAME] = " per frame",
        [BT_BASIS_PER_CALL] = " in all; the table is per call",
    };
    const struct bt_diff *diff = &comparison->diff;
    BT_AUTO_FREE char *metric =
        show(bt_metric_name(comparison->scale.capture, comparison->scale.metric));
    if (diff->basis == BT_BASIS_SHARE) {
        bt_array_push(lines, bt_format("%s, as shares of each file's total%s", metric,
                                       has_preempted_time(diff) ? " less preempted time" : ""));
    } else {
        add_span(lines, comparison, metric, &diff->whole, false, endings[diff->basis]);
        if (has_preempted_time(diff))
            add_span(lines, comparison, "less preempted time", &diff->own_whole, false,
                     endings[diff->basis]);
    }
    bt_array_for_each(percentile, &comparison->percentiles) {
        BT_AUTO_FREE char *zone = show(percentile->change.name);
        BT_AUTO_FREE char *name = name_percentile(percentile, zone);
        add_span(lines, comparison, name, &percentile->change, true, "");
    }
    if (diff->runs[0].count + diff->runs[1].count > 2)
        bt_array_push(lines,
                      bt_format("means of %zu and %zu runs%s%s", diff->runs[0].count,
                                diff->runs[1].count,
                                diff->has_measured_noise ? "; the noise of the total is "
                                                         : ", too few to show their noise",
                                diff->has_measured_noise
                                    ? bt_show_weight(&comparison->scale, diff->own_whole.noise).text
                                    : ""));
}

void bt_comparison_print_table(const struct bt_comparison *comparison)
{
    static const struct bt_text_column columns[] = {
        {.column = &bt_before_column},
        {.column = &bt_after_column},
        {.column = &bt_growth_column},
        {.column = &bt_relative_growth_column},
        {&bt_calls_before_column, .layout.drop_rank = 1},
        {&bt_calls_after_column, .layout.drop_rank = 1},
        {&bt_changed_name_column, .layout.least_width = 28},
        {&bt_changed_binary_column,
         .layout = {.least_width = 12, .drop_rank = 2, .style = BT_STYLE_DIM}},
    };
    const struct bt_diff *diff = &comparison->diff;
    const struct bt_scale *scale = &comparison->scale;
    BT_CLEANUP(bt_texts_deinit) bt_texts lines = {0};
    summarize(comparison, bt_copy_text, &lines);
    bt_array_for_each(line, &lines)
        bt_print_line("%s", *line);
    putchar('\n');

    struct bt_text_table table = {*scale, columns, .column_count = BT_COUNT_OF(columns)};
    size_t count = 0;
    bt_array_for_each(change, &diff->changes) {
        if ((change->before != 0 || change->after != 0) && count++ < comparison->limit)
            bt_text_table_add(&table, change, "");
    }
    bt_text_table_finish(&table, count, comparison->limit);
}

/* ---- The gate ---- */

/* What fails, as a new string; "" when nothing does. */
static char *list_regressions(const struct bt_comparison *comparison,
                              char *(*show)(const char *name))
{
    const struct bt_diff *diff = &comparison->diff;
    bt_buffer list = {0};
    if (is_regression(comparison, &diff->whole))
        bt_buffer_add_format(&list, "the total%s (%s)",
                             has_preempted_time(diff) ? " less preempted time" : "",
                             show_growth(&diff->own_whole).text);
    bt_array_for_each(percentile, &comparison->percentiles) {
        BT_AUTO_FREE char *zone = show(percentile->change.name);
        BT_AUTO_FREE char *name = name_percentile(percentile, zone);
        if (percentile_fails(comparison, percentile))
            bt_buffer_add_format(&list, "%s%s (%s)", list.count ? ", " : "", name,
                                 show_growth(&percentile->change).text);
    }
    size_t count = 0;
    bt_array_for_each(change, &diff->changes) {
        if (!is_regression(comparison, change) || count++ >= MOST_REGRESSIONS_NAMED)
            continue;
        BT_AUTO_FREE char *name = show(change->name);
        bt_buffer_add_format(&list, "%s%s (%s)", list.count ? ", " : "", name,
                             show_growth(change).text);
    }
    bt_buffer_add_text(&list, count > MOST_REGRESSIONS_NAMED ? " and more" : "");
    return bt_buffer_take_text(&list);
}

static void add_doubt(const struct bt_comparison *comparison, const char *what,
                      const struct bt_change *change, bt_texts *doubts)
{
    const struct bt_diff *diff = &comparison->diff;
    if (comparison->fail_above >= 0 && bt_change_percent(change) > comparison->fail_above)
        bt_array_push(
            doubts,
            bt_format("%s growth (%s) passes only because %s", what, show_growth(change).text,
                      diff->has_measured_noise
                          ? "the runs vary too much to be sure of it; record more"
                      : diff->has_measured_totals
                          ? "one run a side cannot make sure of it; compare folders of runs"
                          : "there are too few samples to be sure of it"));
}

/* For a gate that has passed. */
static void list_doubts(const struct bt_comparison *comparison, bt_texts *doubts)
{
    const struct bt_diff *diff = &comparison->diff;
    if (diff->basis != BT_BASIS_PER_CALL && diff->basis != BT_BASIS_SHARE)
        add_doubt(comparison, "the total's", &diff->own_whole, doubts);
    bt_array_for_each(percentile, &comparison->percentiles)
        add_doubt(comparison, "a percentile's", &percentile->change, doubts);
}

bool bt_comparison_pass_gate(const struct bt_comparison *comparison, struct bt_error *error)
{
    BT_AUTO_FREE char *list = list_regressions(comparison, bt_copy_text);
    if (*list)
        return bt_fail(error, "grew by more than %g%%: %s", comparison->fail_above, list);
    BT_CLEANUP(bt_texts_deinit) bt_texts doubts = {0};
    list_doubts(comparison, &doubts);
    bt_array_for_each(doubt, &doubts)
        bt_warn("%s", *doubt);
    return true;
}

/* ---- Markdown ---- */

/* In a code span no character is markup, a link or a mention. A `|` would still end a table's cell,
 * and viewers differ on one after a backslash, so it is written as other unsafe bytes are. */
static char *as_code(const char *text)
{
    BT_AUTO_FREE char *printable = bt_text_printable(text);
    bt_buffer code = {0};
    bt_array_push(&code, '`');
    for (const char *next = printable; *next; next++) {
        if (*next == '`' || *next == '|')
            bt_buffer_add_format(&code, "\\x%02x", *next);
        else
            bt_array_push(&code, (uint8_t)*next);
    }
    bt_buffer_add_text(&code, *printable ? "`" : " `");
    return bt_buffer_take_text(&code);
}

static void print_markdown_rows(const struct bt_comparison *comparison)
{
    size_t shown = 0, omitted = 0;
    size_t limit = comparison->has_limit ? comparison->limit : USUAL_MARKDOWN_ROWS;
    puts("\n| Function | Self before | Self after | Change |\n|---|--:|--:|--:|");
    bt_array_for_each(change, &comparison->diff.changes) {
        bool fails = is_regression(comparison, change);
        if (change->before == 0 && change->after == 0)
            continue;
        if (shown++ >= limit && !fails) {
            omitted++;
            continue;
        }
        BT_AUTO_FREE char *name = as_code(change->name);
        printf("| %s | %s | %s | %s%s%s%s |\n", name,
               bt_show_weight(&comparison->scale, change->before).text,
               bt_show_weight(&comparison->scale, change->after).text, fails ? "**" : "",
               show_growth(change).text, bt_change_trend(change) == BT_TREND_UNSURE ? "?" : "",
               fails ? "**" : "");
    }
    fputs("\nA change with `?` is within the noise.", stdout);
    if (omitted)
        printf(" Smaller changes that are not shown: %s.", bt_show_count(omitted).text);
    putchar('\n');
}

void bt_comparison_print_markdown(const struct bt_comparison *comparison)
{
    BT_AUTO_FREE char *list = list_regressions(comparison, as_code);
    if (*list)
        printf("**Failed.** Grew by more than %g%%: %s\n\n", comparison->fail_above, list);
    else if (comparison->fail_above >= 0)
        printf("**Passed.** Nothing clearly grew by more than %g%%.\n\n", comparison->fail_above);
    BT_CLEANUP(bt_texts_deinit) bt_texts lines = {0};
    summarize(comparison, as_code, &lines);
    if (!*list)
        list_doubts(comparison, &lines);
    bt_array_for_each(note, &comparison->diff.notes) /* they may name a binary */
        bt_array_push(&lines, as_code(*note));
    bt_array_for_each(line, &lines)
        printf("- %s\n", *line);
    print_markdown_rows(comparison);
}
