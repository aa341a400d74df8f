/* `backtrail hitches`: the slow frames, each with its cause. */
#include "analyzer/model/hitches.h"

#include "analyzer/cli/input.h"
#include "analyzer/cli/reading/commands.h"
#include "analyzer/cli/reading/table.h"
#include "analyzer/cli/suggestion.h"
#include "analyzer/model/costs.h"
#include "common/base/clock.h"

#define TIME_COLUMN 11

static const struct bt_option hitch_options[] = {
    {.name = "zone", .value = "NAME", .help = "look at the instances of this zone, not at frames"},
    {.name = "longer-than",
     .value = "DURATION",
     .help = "all that take longer are hitches, whatever their neighbours took"},
    {0},
};

static void write_name(struct bt_json *json, const char *key, const struct bt_capture *capture,
                       uint32_t function)
{
    bt_json_text(json, key, function ? bt_function_plain_name(capture, function) : NULL);
}

static void write_hitch(struct bt_json *json, const struct bt_capture *capture,
                        const struct bt_hitch *hitch)
{
    bt_json_begin_object(json, NULL);
    bt_json_integer(json, "start_ns", hitch->start - capture->info.start);
    bt_json_integer(json, "duration_ns", hitch->duration);
    bt_json_text(json, "cause", bt_cause_names[hitch->cause]);
    write_name(json, "function", capture, hitch->function);
    write_name(json, "library_call", capture, hitch->library_call);
    bt_json_count(json, "number", hitch->number, true);
    bt_json_integer(json, "tid", bt_thread_at(capture, hitch->thread)->tid);
    bt_json_boolean(json, "unfinished", hitch->flags & BT_SPAN_UNFINISHED);
    bt_json_integer(json, "typical_ns", hitch->typical);
    bt_json_begin_object(json, "excess_ns");
    for (enum bt_cause cause = 0; cause < BT_CAUSE_END; cause++)
        bt_json_integer(json, bt_cause_names[cause], hitch->excess[cause]);
    bt_json_end_object(json);
    bt_json_text(json, "sentence", hitch->sentence);
    bt_json_end_object(json);
}

static int compare_durations(const void *first, const void *second, void *hitches)
{
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    const struct bt_hitch *found = ((const struct bt_hitches *)hitches)->found.items;
    int order = BT_COMPARE(found[b].duration, found[a].duration);
    return order ? order : BT_COMPARE(a, b);
}

/* By index: whether a hitch is among the `limit` longest. */
static bool *choose_longest(struct bt_hitches *hitches, size_t limit)
{
    size_t count = hitches->found.count;
    BT_AUTO_FREE uint32_t *order = bt_allocate(count + 1, sizeof *order);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_durations, hitches);
    bool *is_chosen = bt_allocate(count + 1, sizeof *is_chosen);
    for (size_t i = 0; i < count && i < limit; i++)
        is_chosen[order[i]] = true;
    return is_chosen;
}

static void print_hitches(const struct bt_input *input, const struct bt_hitches *hitches,
                          const bool *is_chosen, const struct bt_hitch_options *options,
                          size_t limit)
{
    const struct bt_capture *capture = input->capture;
    const char *zone = options->zone;
    size_t count = hitches->found.count;
    bt_print_line(
        "%s %s%shitch%s in %s%s%s, whose median is %s", count ? bt_show_count(count).text : "No",
        options->cause ? bt_cause_names[options->cause] : "", options->cause ? " " : "",
        count == 1 ? "" : "es",
        bt_show_counted(hitches->examined, zone ? "instance" : "frame").text, zone ? " of " : "",
        zone ? zone : "", bt_show_duration((double)hitches->median).text);
    if (!count)
        return;
    putchar('\n');
    for (size_t i = 0; i < count; i++) {
        if (!is_chosen[i])
            continue;
        double start = (double)(hitches->found.items[i].start - capture->info.start) / BT_SECOND;
        printf("%*.3f s  %s", TIME_COLUMN - 4, start,
               bt_style(stdout, i == hitches->worst ? BT_STYLE_BOLD : BT_STYLE_PLAIN));
        bt_print_wrapped(stdout, hitches->found.items[i].sentence, TIME_COLUMN,
                         bt_terminal_width());
        fputs(bt_style(stdout, BT_STYLE_PLAIN), stdout);
    }
    bt_print_omitted(count, limit);

    const struct bt_hitch *worst = &hitches->found.items[hitches->worst];
    int64_t from = worst->start - capture->info.start;
    putchar('\n');
    bt_print_line("To look into the worst, give 'backtrail report FILE' these options:");
    bt_print_line("  --tree%s --thread %lld --from %ss --to %ss",
                  worst->cause == BT_CAUSE_BLOCKED ? " --metric wait" : "",
                  (long long)bt_thread_at(capture, worst->thread)->tid,
                  bt_show_fixed((double)from / BT_SECOND, 6).text,
                  bt_show_fixed((double)(from + worst->duration) / BT_SECOND, 6).text);
}

static bool fail_on_zone(const struct bt_input *input, const char *zone, struct bt_error *error)
{
    struct bt_selection zones = input->selection;
    zones.metric = bt_metric_with_role(input->capture, BT_METRIC_ZONES);
    BT_AUTO_PROFILE profile = {0};
    BT_AUTO_COSTS costs = {0};
    if (!bt_profile_init(&profile, input->capture, &zones, NULL, error))
        return false;
    bt_costs_compute(&profile, BT_BY_FUNCTION, &costs);
    struct bt_suggestion suggestion = {.typed = zone};
    bt_array_for_each(cost, &costs)
        bt_suggestion_offer(&suggestion, cost->name);
    bt_error_set(error, "no zone '%s' occurs in the selection", zone);
    if (suggestion.best)
        bt_error_advise(error, "did you mean '%s'?", suggestion.best);
    else if (costs.count)
        bt_error_advise(error, "'backtrail report --metric zones' lists those that do");
    return false;
}

/* The cause of the hitches whose excess --metric measures; BT_CAUSE_UNKNOWN for all. */
static enum bt_cause choose_cause(const struct bt_call *call, const struct bt_input *input)
{
    if (!bt_option_given(call, "metric"))
        return BT_CAUSE_UNKNOWN;
    const char *metric = bt_metric_name(input->capture, input->selection.metric);
    uint32_t role = bt_metric_row(input->capture, input->selection.metric)->role;
    if (role == BT_METRIC_CPU)
        return BT_CAUSE_CPU;
    if (role == BT_METRIC_WAIT)
        return BT_CAUSE_BLOCKED;
    if (input->selection.metric != BT_WALL_METRIC)
        bt_warn("--metric %s does nothing here; cpu and wait keep the hitches of that cause",
                metric);
    return BT_CAUSE_UNKNOWN;
}

static bool run_hitches(struct bt_call *call, struct bt_error *error)
{
    size_t limit;
    struct bt_hitch_options options = {.zone = bt_option_text(call, "zone")};
    BT_AUTO_INPUT input = {0};
    BT_CLEANUP(bt_hitches_deinit) struct bt_hitches hitches = {0};
    if (!bt_read_limit(call, &limit, error) ||
        !bt_option_duration(call, "longer-than", &options.longer_than, error) ||
        !bt_input_open(&input, call, call->operands.items[0], error))
        return false;
    options.cause = choose_cause(call, &input);
    if (!bt_hitches_init(&hitches, input.capture, &input.selection, &options,
                         bt_terminal_progress("Looking for hitches"), error))
        return false;
    if (!hitches.examined && options.zone)
        return fail_on_zone(&input, options.zone, error);
    if (!hitches.examined)
        bt_warn("there are no frames to look at; they come from GL, EGL or Vulkan, or from "
                "BACKTRAIL_FRAME(), and --zone NAME looks at a zone instead");

    BT_AUTO_FREE bool *is_chosen = choose_longest(&hitches, limit);
    if (bt_option_given(call, "json")) {
        struct bt_json json = {0};
        bt_json_begin_array(&json, NULL);
        for (size_t i = 0; i < hitches.found.count; i++) {
            if (is_chosen[i])
                write_hitch(&json, input.capture, &hitches.found.items[i]);
        }
        bt_json_end_array(&json);
    } else if (hitches.examined) {
        print_hitches(&input, &hitches, is_chosen, &options, limit);
    }
    return true;
}

const struct bt_command bt_hitches_command = {
    .name = "hitches",
    .operands = "FILE",
    .summary = "find the frames that were far slower than their neighbours, and say why",
    .details = "The time over a typical frame is split into running, blocked and preempted, and "
               "traced to the deepest function of the program's own that holds most of it. "
               "--metric cpu or wait keeps those of that cause, and --limit the longest.",
    .example = "backtrail hitches game.trail\n"
               "backtrail hitches encoder.trail --zone encode_slice --longer-than 5ms",
    .options = {hitch_options, bt_limit_options, bt_selection_options, bt_file_options,
                bt_json_options},
    .least_operands = 1,
    .most_operands = 1,
    .run = run_hitches,
};
