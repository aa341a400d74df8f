/* `backtrail diff`: what changed between two files, and the gate for CI. */
#include "analyzer/model/diff.h"

#include "analyzer/cli/input.h"
#include "analyzer/cli/reading/commands.h"
#include "analyzer/cli/reading/table.h"

#include <math.h>

#define MOST_REGRESSIONS_NAMED 5

static const struct bt_option diff_options[] = {
    {.name = "per",
     .value = "BASIS",
     .help = "what to compare by; auto is per frame when both files have frames",
     .choices = bt_basis_names},
    {.name = "fail-above",
     .value = "PERCENT",
     .help = "fail when the total or a function grew by more, beyond sampling noise"},
    {0},
};

struct comparison {
    struct bt_diff diff;
    struct bt_scale scale; /* of the second file */
    double fail_above;     /* negative for no gate */
    size_t limit;
};

/* An option that is given twice has its first value for BEFORE and its second for AFTER. */
static bool open_side(struct bt_input *input, const struct bt_call *call, size_t side,
                      struct bt_error *error)
{
    static const char *const paired[] = {"binary", "capture", "from", "to"};
    struct bt_call own = *call;
    own.options.items =
        bt_copy_bytes(call->options.items, call->options.count * sizeof *call->options.items);
    for (size_t i = 0; i < BT_COUNT_OF(paired); i++) {
        size_t positions[3] = {0};
        for (size_t n = 0, at = 0; n < 3 && bt_option_next(&own, paired[i], &at); n++)
            positions[n] = at;
        if (positions[1] && !positions[2])
            bt_array_remove(&own.options, positions[!side] - 1, 1);
    }
    bool is_open = bt_input_open(input, &own, call->operands.items[side], error);
    bt_array_deinit(&own.options);
    return is_open;
}

static bool is_regression(const struct comparison *comparison, const struct bt_change *change)
{
    return comparison->fail_above >= 0 &&
           bt_diff_is_regression(&comparison->diff, change, comparison->fail_above);
}

static void write_figures(struct bt_json *json, const struct comparison *comparison,
                          const struct bt_change *change)
{
    static const struct bt_report_column *const members[] = {&bt_before_column, &bt_after_column,
                                                             &bt_noise_column, NULL};
    bt_json_columns(json, &comparison->scale, members, change);
    if (comparison->fail_above >= 0)
        bt_json_boolean(json, "regression", is_regression(comparison, change));
}

static void write_json(const struct comparison *comparison)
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

static struct bt_shown show_growth(const struct bt_change *change)
{
    struct bt_report_value growth = bt_relative_growth_column.read(NULL, change);
    return bt_show_relative_growth(&growth);
}

static void print_table(const struct comparison *comparison)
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
    static const char *const notes[] = {
        [BT_BASIS_TOTAL] = "",
        [BT_BASIS_PER_FRAME] = " per frame",
        [BT_BASIS_PER_CALL] = " in all; the table is per call",
    };
    const struct bt_diff *diff = &comparison->diff;
    const struct bt_scale *scale = &comparison->scale;
    const char *metric = bt_metric_name(scale->capture, scale->metric);
    if (diff->basis == BT_BASIS_SHARE)
        bt_print_line("%s, as shares of each file's total", metric);
    else
        bt_print_line(
            "%s: from %s to %s (%s%s)%s", metric, bt_show_weight(scale, diff->whole.before).text,
            bt_show_weight(scale, diff->whole.after).text, show_growth(&diff->whole).text,
            bt_change_trend(&diff->whole) == BT_TREND_UNSURE ? ", too few samples to be sure" : "",
            notes[diff->basis]);
    putchar('\n');

    struct bt_text_table table = {*scale, columns, .column_count = BT_COUNT_OF(columns)};
    size_t count = 0;
    bt_array_for_each(change, &diff->changes) {
        if ((change->before != 0 || change->after != 0) && count++ < comparison->limit)
            bt_text_table_add(&table, change, "");
    }
    bt_text_table_finish(&table, count, comparison->limit);
}

static bool pass_gate(const struct comparison *comparison, struct bt_error *error)
{
    const struct bt_diff *diff = &comparison->diff;
    BT_AUTO_BUFFER list = {0};
    if (is_regression(comparison, &diff->whole))
        bt_buffer_add_format(&list, "the total (%s)", show_growth(&diff->whole).text);
    size_t count = 0;
    bt_array_for_each(change, &diff->changes) {
        if (is_regression(comparison, change) && count++ < MOST_REGRESSIONS_NAMED)
            bt_buffer_add_format(&list, "%s%s (%s)", list.count ? ", " : "", change->name,
                                 show_growth(change).text);
    }
    const struct bt_change *whole = &diff->whole;
    if (!list.count && comparison->fail_above >= 0 && diff->basis != BT_BASIS_PER_CALL &&
        diff->basis != BT_BASIS_SHARE &&
        whole->after - whole->before > fabs(whole->before) * comparison->fail_above / 100)
        bt_warn("the total's growth (%s) passes only because there are too few samples to be sure "
                "of it",
                show_growth(whole).text);
    return !list.count ||
           bt_fail(error, "grew by more than %g%%: %s%s", comparison->fail_above,
                   bt_buffer_text(&list), count > MOST_REGRESSIONS_NAMED ? " and more" : "");
}

static bool run_diff(struct bt_call *call, struct bt_error *error)
{
    BT_AUTO_INPUT before = {0};
    BT_AUTO_INPUT after = {0};
    BT_AUTO_PROFILE before_profile = {0};
    BT_AUTO_PROFILE after_profile = {0};
    struct comparison comparison = {.fail_above = -1};
    if (!bt_read_limit(call, &comparison.limit, error) ||
        !bt_option_percent(call, "fail-above", &comparison.fail_above, error) ||
        !open_side(&before, call, 0, error) || !open_side(&after, call, 1, error))
        return false;
    if (!bt_option_given(call, "metric"))
        bt_diff_match_metrics(before.capture, &before.selection, after.capture, &after.selection);

    const struct bt_progress *progress = bt_terminal_progress("Adding up");
    enum bt_basis basis = (enum bt_basis)bt_option_choice(call, "per", BT_BASIS_AUTO);
    if (!bt_profile_init(&before_profile, before.capture, &before.selection, progress, error) ||
        !bt_profile_init(&after_profile, after.capture, &after.selection, progress, error) ||
        !bt_diff_init(&comparison.diff, &before_profile, &after_profile, basis, error))
        return false;
    const char *metric_before = bt_metric_name(before.capture, before.selection.metric);
    const char *metric_after = bt_metric_name(after.capture, after.selection.metric);
    if (strcmp(metric_before, metric_after) != 0)
        bt_warn("the files' metrics differ: this compares '%s' with '%s'", metric_before,
                metric_after);
    if (basis == BT_BASIS_AUTO && comparison.diff.basis == BT_BASIS_SHARE)
        bt_warn("the files measure in different units, so only their shares are compared");

    comparison.scale = bt_scale_of(&after_profile);
    comparison.scale.is_percent = comparison.diff.basis == BT_BASIS_SHARE;
    comparison.scale.is_exact = comparison.diff.basis != BT_BASIS_TOTAL;
    (bt_option_given(call, "json") ? write_json : print_table)(&comparison);
    bool has_passed = pass_gate(&comparison, error);
    bt_diff_deinit(&comparison.diff);
    return has_passed;
}

const struct bt_command bt_diff_command = {
    .name = "diff",
    .operands = "BEFORE AFTER",
    .summary = "compare two files, function by function",
    .details =
        "Functions are matched by name, so the files may be of different builds and formats. "
        "Give --binary, --capture, --from or --to twice to set it apart for each file.",
    .example = "backtrail diff old.trail new.trail\n"
               "backtrail diff old.trail new.trail --fail-above 10\n"
               "backtrail diff old.trail new.trail --metric zones --per call",
    .options = {diff_options, bt_limit_options, bt_selection_options, bt_file_options,
                bt_json_options},
    .least_operands = 2,
    .most_operands = 2,
    .run = run_diff,
};
