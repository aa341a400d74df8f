#include "analyzer/cli/reading/diff.h"
#include "common/base/text.h"

#include <math.h>

#define MOST_REGRESSIONS_NAMED 5
/* Of causes, and in Markdown of functions too. */
#define USUAL_ROWS 10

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

#define AUTO_SUMMARY BT_CLEANUP(bt_diff_summary_deinit) struct bt_diff_summary

static struct bt_diff_summary summarize(const struct bt_comparison *comparison,
                                        bt_name_quoter *quote)
{
    struct bt_diff_summary summary;
    bt_diff_summary_init(&summary, &comparison->diff, &comparison->frames, comparison->sides,
                         quote);
    return summary;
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
    bt_array_for_each(note, &comparison->frames.notes)
        bt_json_text(&json, NULL, *note);
    bt_json_end_array(&json);
    AUTO_SUMMARY summary = summarize(comparison, bt_copy_text);
    bt_frame_diff_write_json(&json, &comparison->frames, &summary);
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

/* `name` stands for the zone. */
static char *name_percentile(const struct bt_compared_percentile *percentile, const char *name)
{
    return bt_format("percentile %g of %s", percentile->percent,
                     percentile->is_of_zone ? name : "the frames");
}

/* The lines above the table of functions. */
static void list_totals(const struct bt_comparison *comparison,
                        const struct bt_diff_summary *summary, bt_name_quoter *quote,
                        bt_texts *lines)
{
    bt_array_for_each(line, &summary->totals)
        bt_texts_add(lines, *line);
    bt_array_for_each(percentile, &comparison->percentiles) {
        const struct bt_change *change = &percentile->change;
        BT_AUTO_FREE char *zone = quote(change->name);
        BT_AUTO_FREE char *name = name_percentile(percentile, zone);
        BT_AUTO_FREE char *words = bt_diff_word_durations(&comparison->diff, change);
        bt_array_push(lines, bt_format("%s: %s%s", name, words,
                                       bt_percentile_has_too_few(change, percentile->percent)
                                           ? "; a side has too few for this to be proof"
                                           : ""));
    }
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
    AUTO_SUMMARY summary = summarize(comparison, bt_copy_text);
    bt_frame_diff_print(&comparison->frames, &summary,
                        comparison->has_limit ? comparison->limit : USUAL_ROWS);
    list_totals(comparison, &summary, bt_copy_text, &lines);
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
static char *list_regressions(const struct bt_comparison *comparison, bt_name_quoter *show)
{
    const struct bt_diff *diff = &comparison->diff;
    bt_buffer list = {0};
    if (is_regression(comparison, &diff->whole))
        bt_buffer_add_format(&list, "the total%s (%s)",
                             has_preempted_time(diff) ? " less preempted time" : "",
                             bt_show_change(&diff->own_whole).text);
    bt_array_for_each(percentile, &comparison->percentiles) {
        BT_AUTO_FREE char *zone = show(percentile->change.name);
        BT_AUTO_FREE char *name = name_percentile(percentile, zone);
        if (percentile_fails(comparison, percentile))
            bt_buffer_add_format(&list, "%s%s (%s)", list.count ? ", " : "", name,
                                 bt_show_change(&percentile->change).text);
    }
    size_t count = 0;
    bt_array_for_each(change, &diff->changes) {
        if (!is_regression(comparison, change) || count++ >= MOST_REGRESSIONS_NAMED)
            continue;
        BT_AUTO_FREE char *name = show(change->name);
        bt_buffer_add_format(&list, "%s%s (%s)", list.count ? ", " : "", name,
                             bt_show_change(change).text);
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
            bt_format("%s growth (%s) passes only because %s", what, bt_show_change(change).text,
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
    size_t limit = comparison->has_limit ? comparison->limit : USUAL_ROWS;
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
               bt_show_change(change).text, bt_change_trend(change) == BT_TREND_UNSURE ? "?" : "",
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
    AUTO_SUMMARY summary = summarize(comparison, as_code);
    bt_frame_diff_print_markdown(&summary, as_code,
                                 comparison->has_limit ? comparison->limit : USUAL_ROWS);
    list_totals(comparison, &summary, as_code, &lines);
    if (!*list)
        list_doubts(comparison, &lines);
    bt_array_for_each(note, &comparison->diff.notes) /* they may name a binary */
        bt_array_push(&lines, as_code(*note));
    bt_array_for_each(note, &comparison->frames.notes)
        bt_texts_add(&lines, *note);
    bt_array_for_each(line, &lines)
        printf("- %s\n", *line);
    print_markdown_rows(comparison);
}
