/* `backtrail diff`: what changed between two files or folders of runs, and the gate for CI. */
#include "analyzer/cli/reading/diff.h"

#include "analyzer/cli/input.h"
#include "analyzer/cli/reading/commands.h"
#include "analyzer/model/diff/changes.h"

#define USUAL_PERCENTILE "95"

static const struct bt_option diff_options[] = {
    {.name = "per",
     .value = "BASIS",
     .help = "what to compare by; auto is per frame when both files have frames",
     .choices = bt_basis_names},
    {.name = "fail-above",
     .value = "PERCENT",
     .help = "fail when the total or a function grew by more, beyond the noise"},
    {.name = "percentile",
     .value = "N",
     .help = "also compare this percentile of the frame times; repeatable"},
    {.name = "zone", .value = "NAME", .help = "of this zone's times instead; repeatable"},
    {.name = "longer-than",
     .value = "DURATION",
     .help = "all frames that take longer are hitches, on both sides"},
    {.name = "before-thread", .value = "TID|NAME", .help = "as --thread, for BEFORE alone"},
    {.name = "after-thread", .value = "TID|NAME", .help = "as --thread, for AFTER alone"},
    {.name = "markdown", .help = "print a summary for a pull request"},
    {0},
};

/* One side's runs. */
struct opened_side {
    bt_texts paths;
    BT_ARRAY(struct bt_input) inputs;
    BT_ARRAY(struct bt_profile) profiles;
};

static void side_deinit(struct opened_side *side)
{
    bt_array_for_each(profile, &side->profiles)
        bt_profile_deinit(profile);
    bt_array_for_each(input, &side->inputs)
        bt_input_deinit(input);
    bt_array_deinit(&side->profiles);
    bt_array_deinit(&side->inputs);
    bt_texts_deinit(&side->paths);
}

static void comparison_deinit(struct bt_comparison *comparison)
{
    bt_diff_deinit(&comparison->diff);
    bt_frame_diff_deinit(&comparison->frames);
    bt_array_deinit(&comparison->percentiles);
}

/* Makes --before-thread or --after-thread a --thread. */
static void take_own_threads(struct bt_call *own, size_t side)
{
    static const struct bt_option thread = {.name = "thread", .value = "TID|NAME"};
    bt_array_for_each(given, &own->options) {
        if (strcmp(given->option->name, side ? "after-thread" : "before-thread") == 0)
            given->option = &thread;
    }
}

/* An option that is given twice has its first value for BEFORE and its second for AFTER. */
static bool open_side(struct opened_side *opened, const struct bt_call *call, size_t side,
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
    take_own_threads(&own, side);
    bool is_open = bt_input_list(call->operands.items[side], &opened->paths, error);
    bt_array_resize(&opened->inputs, opened->paths.count);
    for (size_t i = 0; is_open && i < opened->paths.count; i++)
        is_open = bt_input_open(&opened->inputs.items[i], &own, opened->paths.items[i], error);
    bt_array_deinit(&own.options);
    return is_open;
}

static const char *metric_of(const struct bt_input *input)
{
    return bt_metric_name(input->capture, input->selection.metric);
}

/* Every run is weighed by the metric of the side's first. */
static bool add_up(struct opened_side *side, struct bt_error *error)
{
    const struct bt_input *first = side->inputs.items;
    bt_array_resize(&side->profiles, side->inputs.count);
    for (size_t i = 0; i < side->inputs.count; i++) {
        struct bt_input *input = &side->inputs.items[i];
        if (i && !(input->selection.metric = bt_metric_find(input->capture, metric_of(first))))
            return bt_fail(error, "%s lacks the metric '%s' of %s; a folder's runs must be alike",
                           input->path, metric_of(first), first->path);
        if (!bt_profile_init(&side->profiles.items[i], input->capture, &input->selection,
                             bt_terminal_progress("Adding up"), error))
            return false;
    }
    return true;
}

/* Each percentile, of each zone or else of the frames. Their figures are left for later. */
static bool read_percentiles(const struct bt_call *call, struct bt_comparison *comparison,
                             struct bt_error *error)
{
    size_t next_zone = 0;
    const char *zone = bt_option_next(call, "zone", &next_zone);
    do {
        size_t next = 0;
        const char *text = bt_option_next(call, "percentile", &next), *end;
        for (text = text || !zone ? text : USUAL_PERCENTILE; text;
             text = bt_option_next(call, "percentile", &next)) {
            double percent = bt_read_double(text, &end);
            if (*end || !(percent > 0 && percent <= 100))
                return bt_fail_usage(
                    error, "--percentile: '%s' is not a number above 0 and up to 100", text);
            bt_array_push(&comparison->percentiles,
                          (struct bt_compared_percentile){percent, zone != NULL, {.name = zone}});
        }
    } while ((zone = bt_option_next(call, "zone", &next_zone)));
    return true;
}

static bool run_diff(struct bt_call *call, struct bt_error *error)
{
    BT_CLEANUP(side_deinit) struct opened_side before = {0};
    BT_CLEANUP(side_deinit) struct opened_side after = {0};
    BT_CLEANUP(comparison_deinit)
    struct bt_comparison comparison = {.fail_above = -1,
                                       .has_limit = bt_option_given(call, "limit")};
    if (bt_option_given(call, "json") && bt_option_given(call, "markdown"))
        return bt_fail_usage(error, "give one of --json and --markdown");
    int64_t budget = 0;
    if (!bt_read_limit(call, &comparison.limit, error) ||
        !bt_option_duration(call, "longer-than", &budget, error) ||
        !bt_option_percent(call, "fail-above", &comparison.fail_above, error) ||
        !read_percentiles(call, &comparison, error) || !open_side(&before, call, 0, error) ||
        !open_side(&after, call, 1, error))
        return false;
    struct bt_input *first = before.inputs.items, *second = after.inputs.items;
    if (!bt_option_given(call, "metric"))
        bt_diff_match_metrics(first->capture, &first->selection, second->capture,
                              &second->selection);
    if (!add_up(&before, error) || !add_up(&after, error))
        return false;

    const struct bt_runs sides[] = {{before.profiles.items, .count = before.profiles.count},
                                    {after.profiles.items, .count = after.profiles.count}};
    comparison.sides = sides;
    enum bt_basis basis = (enum bt_basis)bt_option_choice(call, "per", BT_BASIS_AUTO);
    if (!bt_diff_init_without_nodes(&comparison.diff, sides, basis, error) ||
        !bt_frame_diff_init(&comparison.frames, &comparison.diff, sides, budget,
                            bt_terminal_progress("Finding hitches"), error))
        return false;
    bt_terminal_clear_progress();
    bt_array_for_each(percentile, &comparison.percentiles) {
        if (!bt_diff_percentile(&comparison.diff, sides, percentile->change.name,
                                percentile->percent, &percentile->change, error))
            return false;
    }
    if (strcmp(metric_of(first), metric_of(second)) != 0)
        bt_warn("the files' metrics differ: this compares '%s' with '%s'", metric_of(first),
                metric_of(second));
    if (basis == BT_BASIS_AUTO && comparison.diff.basis == BT_BASIS_SHARE)
        bt_warn("the files measure in different units, so only their shares are compared");
    bt_array_for_each(note, &comparison.diff.notes)
        bt_say("%s", *note);
    bt_array_for_each(note, &comparison.frames.notes)
        bt_say("%s", *note);

    comparison.scale = bt_scale_of(sides[1].profiles);
    comparison.scale.is_percent = comparison.diff.basis == BT_BASIS_SHARE;
    comparison.scale.is_exact = comparison.diff.basis != BT_BASIS_TOTAL;
    (bt_option_given(call, "json")       ? bt_comparison_write_json
     : bt_option_given(call, "markdown") ? bt_comparison_print_markdown
                                         : bt_comparison_print_table)(&comparison);
    return bt_comparison_pass_gate(&comparison, error);
}

const struct bt_command bt_diff_command = {
    .name = "diff",
    .operands = "BEFORE AFTER",
    .summary = "compare two files or ranges: frame times, hitches and functions",
    .details =
        "Functions are matched by name, so the files may be of different builds and formats. "
        "Either side may be a folder of runs, whose variation is then measured. "
        "Give --binary, --capture, --from or --to twice to set it apart for each file.",
    .example = "backtrail diff old.trail new.trail\n"
               "backtrail diff game.trail game.trail --from 0 --to 5s --from 20s --to 25s\n"
               "backtrail diff old.trail new.trail --fail-above 10\n"
               "backtrail diff old/ new/ --metric wall --fail-above 5 --markdown\n"
               "backtrail diff old/ new/ --percentile 99 --fail-above 10\n"
               "backtrail diff old.trail new.trail --metric zones --per call",
    .options = {diff_options, bt_limit_options, bt_selection_options, bt_collapse_options,
                bt_file_options, bt_json_options},
    .least_operands = 2,
    .most_operands = 2,
    .run = run_diff,
};
