/* `backtrail hitches`: the slow frames, each with its cause. */
#include "analyzer/model/hitches.h"

#include "analyzer/cli/input.h"
#include "analyzer/cli/reading/commands.h"
#include "analyzer/cli/reading/table.h"
#include "analyzer/model/costs.h"
#include "analyzer/model/gpu/spans.h"
#include "analyzer/model/unnamed.h"
#include "common/base/clock.h"
#include "common/base/suggestion.h"
#include "common/base/text.h"

#include <inttypes.h>

#define TIME_COLUMN 11
#define EPISODE_INSET 2

static const struct bt_option hitch_options[] = {
    {.name = "zone", .value = "NAME", .help = "look at the instances of this zone, not at frames"},
    {.name = "busy", .help = "look at the stretches between an event loop's waits, not at frames"},
    {.name = "longer-than",
     .value = "DURATION",
     .help = "all that take longer are hitches, whatever their neighbours took"},
    {.name = "group", .help = "rank the causes by the time that they cost, over all the files"},
    {0},
};

static void write_explanation(struct bt_json *json, const struct bt_explanation *explanation)
{
    bt_json_text(json, "kind", explanation->kind);
    bt_json_count(json, "function_ns", (uint64_t)explanation->function_time, explanation->function);
    bt_json_boolean(json, "inferred", explanation->is_inferred);
    bt_json_count(json, "gpu_ns", (uint64_t)explanation->gpu_time, explanation->gpu_time);
    bt_json_count(json, "gpu_typical_ns", (uint64_t)explanation->gpu_typical,
                  explanation->gpu_time);
    bt_json_begin_array(json, "path");
    bt_array_for_each(name, &explanation->path)
        bt_json_text(json, NULL, *name);
    bt_json_end_array(json);
    bt_json_text(json, "file", explanation->file);
    bt_json_begin_array(json, "chain");
    bt_array_for_each(awaited, &explanation->chain) {
        bt_json_begin_object(json, NULL);
        bt_json_integer(json, "tid", awaited->tid);
        bt_json_text(json, "thread", awaited->thread);
        bt_json_text(json, "state", awaited->state);
        bt_json_text(json, "function", awaited->function);
        bt_json_integer(json, "duration_ns", awaited->duration);
        bt_json_integer(json, "waking_ns", awaited->waking);
        bt_json_boolean(json, "inferred", awaited->is_inferred);
        bt_json_end_object(json);
    }
    bt_json_end_array(json);
}

static void write_hitch(struct bt_json *json, const struct bt_capture *capture,
                        const struct bt_hitch *hitch)
{
    bt_json_begin_object(json, NULL);
    bt_json_integer(json, "start_ns", hitch->start - capture->info.start);
    bt_json_integer(json, "duration_ns", hitch->duration);
    bt_json_text(json, "cause", bt_cause_names[hitch->cause]);
    bt_json_text(json, "function", hitch->explanation.function);
    bt_json_text(json, "library_call", hitch->explanation.library_call);
    bt_json_count(json, "number", hitch->number, true);
    bt_json_integer(json, "tid", bt_thread_at(capture, hitch->thread)->tid);
    bt_json_boolean(json, "unfinished", hitch->flags & BT_SPAN_UNFINISHED);
    bt_json_boolean(json, "inferred_edges", hitch->has_inferred_edges);
    bt_json_integer(json, "typical_ns", hitch->typical);
    bt_json_begin_object(json, "excess_ns");
    for (enum bt_cause cause = 0; cause < BT_CAUSE_END; cause++)
        bt_json_integer(json, bt_cause_names[cause], hitch->excess[cause]);
    bt_json_end_object(json);
    bt_json_integer(json, "idle_ns", hitch->idle);
    bt_json_count(json, "episode", hitch->episode, hitch->episode);
    write_explanation(json, &hitch->explanation);
    bt_json_text(json, "zone", hitch->explanation.zone);
    bt_json_text(json, "zone_text", hitch->explanation.zone_text);
    BT_AUTO_FREE char *sentence = bt_hitch_sentence(hitch);
    bt_json_text(json, "sentence", sentence);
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

/* The hitches of an episode are set in below it. */
static void print_entry(const struct bt_capture *capture, int64_t start, size_t inset,
                        const char *text, enum bt_style style)
{
    printf("%*.3f s  %*s%s", TIME_COLUMN - 4, (double)(start - capture->info.start) / BT_SECOND,
           (int)inset, "", bt_style(stdout, style));
    bt_print_wrapped(stdout, text, TIME_COLUMN + inset, bt_terminal_width());
    fputs(bt_style(stdout, BT_STYLE_PLAIN), stdout);
}

static void print_idle(uint64_t count)
{
    if (count)
        bt_print_line("Not counted: %s in which an event loop had nothing to draw.",
                      bt_show_counted(count, "pause").text);
}

static bool has_polled_states(const struct bt_capture *capture)
{
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        if (track->kind == BT_TRACK_STATES && track->flags & BT_TRACK_ESTIMATED)
            return true;
    }
    return false;
}

/* A frame notes the thread's CPU time, and a zone does not. */
static void print_doubt_of_zones(void)
{
    bt_print_line("The causes are estimates, since context switches were not recorded: on a loaded "
                  "machine, time that a zone was preempted may count as running.");
}

static void print_hitches(const struct bt_input *input, const struct bt_hitches *hitches,
                          const bool *is_chosen, const struct bt_hitch_options *options,
                          size_t limit)
{
    const struct bt_capture *capture = input->capture;
    const char *zone = options->zone;
    size_t count = hitches->found.count;
    const char *only = options->cause         ? bt_cause_names[options->cause]
                       : options->is_only_gpu ? "gpu"
                                              : "";
    bt_print_line("%s %s%shitch%s in %s%s%s%s%s", count ? bt_show_count(count).text : "No", only,
                  *only ? " " : "", count == 1 ? "" : "es",
                  bt_hitch_show_examined(options, hitches->examined).text, zone ? " of " : "",
                  zone ? zone : "", hitches->median ? ", whose median is " : "",
                  hitches->median ? bt_show_duration((double)hitches->median).text : "");
    print_idle(hitches->idle);
    if (hitches->left_out)
        bt_print_line("Not counted: %s more that were brief, and came too fast to be recorded.",
                      bt_show_count(hitches->left_out).text);
    if (hitches->has_inferred_edges)
        bt_print_line(
            "The agent did not time the loop, so edges are inferred from sleeps and samples.");
    if (!count)
        return;
    if (zone && has_polled_states(capture))
        print_doubt_of_zones();
    putchar('\n');
    BT_AUTO_FREE bool *has_begun = bt_allocate(hitches->episodes.count + 1, sizeof *has_begun);
    for (size_t i = 0; i < count; i++) {
        if (!is_chosen[i])
            continue;
        const struct bt_hitch *hitch = &hitches->found.items[i];
        if (hitch->episode && !has_begun[hitch->episode]) {
            const struct bt_episode *episode = &hitches->episodes.items[hitch->episode - 1];
            BT_AUTO_FREE char *heading = bt_format("%s: %s", episode->title, episode->words);
            print_entry(capture, episode->range.from, 0, heading, BT_STYLE_PLAIN);
            has_begun[hitch->episode] = true;
        }
        BT_AUTO_FREE char *sentence = bt_hitch_sentence(hitch);
        print_entry(capture, hitch->start, hitch->episode ? EPISODE_INSET : 0, sentence,
                    i == hitches->worst ? BT_STYLE_BOLD : BT_STYLE_PLAIN);
    }
    bt_print_omitted(count, limit);

    const struct bt_hitch *worst = &hitches->found.items[hitches->worst];
    int64_t from = worst->start - capture->info.start;
    putchar('\n');
    BT_AUTO_FREE char *word = zone ? bt_text_shell_word(zone) : NULL;
    if (bt_thread_at(capture, worst->thread)->kind == BT_OWNER_TASK) {
        bt_print_line(
            "To see what the threads did during the worst, give 'backtrail report FILE':");
        bt_print_line("  --tree --from %ss --to %ss",
                      bt_show_fixed((double)from / BT_SECOND, 6).text,
                      bt_show_fixed((double)(from + worst->duration) / BT_SECOND, 6).text);
        return;
    }
    bt_print_line("To look into the worst, give 'backtrail report FILE' one of these lines:");
    if (hitches->examined > 1)
        bt_print_line("  --tree%s --hitch %" PRIu64 "%s%s",
                      worst->explanation.gpu_time ? " --metric gpu" : "", worst->number,
                      zone            ? " --zone "
                      : options->busy ? " --busy"
                                      : "",
                      zone ? word : "");
    bt_print_line("  --tree%s --thread %lld --from %ss --to %ss",
                  worst->explanation.gpu_time        ? " --metric gpu"
                  : worst->cause == BT_CAUSE_BLOCKED ? " --metric wait"
                                                     : "",
                  (long long)bt_thread_at(capture, worst->thread)->tid,
                  bt_show_fixed((double)from / BT_SECOND, 6).text,
                  bt_show_fixed((double)(from + worst->duration) / BT_SECOND, 6).text);
    bt_input_advise_on_names(input, bt_hitches_unnamed_binary(hitches, capture));
}

static bool list_zones(const struct bt_input *input, bt_texts *names, struct bt_error *error)
{
    struct bt_selection zones = input->selection;
    zones.metric = bt_metric_with_role(input->capture, BT_METRIC_ZONES);
    BT_AUTO_PROFILE profile = {0};
    BT_AUTO_COSTS costs = {0};
    if (!bt_profile_init(&profile, input->capture, &zones, NULL, error))
        return false;
    bt_costs_compute(&profile, BT_BY_FUNCTION, &costs);
    bt_array_for_each(cost, &costs)
        bt_texts_add(names, cost->name);
    return true;
}

static bool fail_on_zone(const struct bt_input *input, const char *zone, struct bt_error *error)
{
    BT_CLEANUP(bt_texts_deinit) bt_texts names = {0};
    if (!list_zones(input, &names, error))
        return false;
    struct bt_suggestion suggestion = {.typed = zone};
    bt_array_for_each(name, &names)
        bt_suggestion_offer(&suggestion, *name);
    bt_error_set(error, "no zone '%s' occurs in the selection", zone);
    if (suggestion.best)
        bt_error_advise(error, "did you mean '%s'?", suggestion.best);
    else if (names.count)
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
        bt_warn("--metric %s does nothing here; cpu, wait and gpu keep the hitches of that cause",
                metric);
    return BT_CAUSE_UNKNOWN;
}

static bool find_hitches(const struct bt_call *call, const char *path, struct bt_input *input,
                         struct bt_hitch_options *options, struct bt_hitches *hitches,
                         struct bt_error *error)
{
    if (!bt_input_open(input, call, path, error))
        return false;
    options->is_only_gpu =
        bt_option_given(call, "metric") && input->selection.metric == bt_gpu_metric(input->capture);
    options->cause = options->is_only_gpu ? BT_CAUSE_UNKNOWN : choose_cause(call, input);
    return bt_hitches_init(hitches, input->capture, &input->selection, options,
                           bt_terminal_progress("Looking for hitches"), error);
}

static void warn_of_nothing(const struct bt_hitch_options *options, bool has_event_loop)
{
    if (options->zone)
        bt_warn("there are no instances of %s to look at", options->zone);
    else if (options->busy)
        bt_warn("there is no event loop to look at: no thread of the selection is seen to wait "
                "twice in poll, epoll, select or io_uring");
    else if (has_event_loop)
        bt_warn("there are no frames to look at, but there is an event loop: --busy looks at the "
                "stretches between its waits");
    else
        bt_warn("there are no frames to look at; they come from GL, EGL, Vulkan, SDL or X11, or "
                "from --frame-at or BACKTRAIL_FRAME(); --zone NAME looks at a zone instead, and "
                "--busy at a server's event loop");
}

/* ---- By cause. ---- */

struct ranking {
    struct bt_hitch_groups groups;
    bt_texts paths; /* of the captures that were read */
    uint64_t hitches;
    uint64_t examined;
    uint64_t idle;
    bool has_polled_states;
    bool has_event_loop; /* a capture without anything to look at does */
};

static void ranking_deinit(struct ranking *ranking)
{
    bt_hitch_groups_deinit(&ranking->groups);
    bt_texts_deinit(&ranking->paths);
}

static void write_groups(const struct ranking *ranking, size_t limit)
{
    struct bt_json json = {0};
    bt_json_begin_array(&json, NULL);
    for (size_t i = 0; i < BT_MIN(ranking->groups.groups.count, limit); i++) {
        const struct bt_hitch_group *group = &ranking->groups.groups.items[i];
        BT_AUTO_FREE char *title = bt_hitch_group_title(group);
        bt_json_begin_object(&json, NULL);
        bt_json_text(&json, "kind", group->kind);
        bt_json_text(&json, "function", group->function);
        bt_json_count(&json, "count", group->count, true);
        bt_json_integer(&json, "excess_ns", group->cost);
        bt_json_integer(&json, "worst_ns", group->worst);
        bt_json_count(&json, "captures", group->captures, true);
        bt_json_count(&json, "episodes", group->episodes, true);
        bt_json_text(&json, "worst_capture", ranking->paths.items[group->worst_capture]);
        bt_json_count(&json, "worst_number", group->worst_number, true);
        bt_json_text(&json, "title", title);
        bt_json_end_object(&json);
    }
    bt_json_end_array(&json);
}

static void print_groups(const struct ranking *ranking, const struct bt_hitch_options *options,
                         size_t limit)
{
    size_t count = ranking->groups.groups.count;
    bool has_several = ranking->paths.count > 1;
    bt_print_line(
        "%s hitch%s in %s of %s", ranking->hitches ? bt_show_count(ranking->hitches).text : "No",
        ranking->hitches == 1 ? "" : "es", bt_hitch_show_examined(options, ranking->examined).text,
        bt_show_counted(ranking->paths.count, "capture").text);
    print_idle(ranking->idle);
    if (count && options->zone && ranking->has_polled_states)
        print_doubt_of_zones();
    if (count)
        putchar('\n');
    for (size_t i = 0; i < BT_MIN(count, limit); i++) {
        const struct bt_hitch_group *group = &ranking->groups.groups.items[i];
        BT_AUTO_FREE char *title = bt_hitch_group_title(group);
        BT_AUTO_FREE char *figures = bt_hitch_group_figures(group, has_several);
        BT_AUTO_FREE char *line =
            bt_format("%s, %s; the worst is %s %" PRIu64 "%s%s, with %s", title, figures,
                      bt_hitch_noun(options), group->worst_number, has_several ? " of " : "",
                      has_several ? ranking->paths.items[group->worst_capture] : "",
                      bt_show_duration((double)group->worst).text);
        printf("%3zu. ", i + 1);
        bt_print_wrapped(stdout, line, strlen("  1. "), bt_terminal_width());
    }
    bt_print_omitted(count, limit);
}

static bool rank_capture(struct ranking *ranking, const struct bt_call *call, const char *path,
                         struct bt_hitch_options options, struct bt_error *error)
{
    BT_AUTO_INPUT input = {0};
    BT_CLEANUP(bt_hitches_deinit) struct bt_hitches hitches = {0};
    if (!find_hitches(call, path, &input, &options, &hitches, error))
        return false;
    bt_hitch_groups_add(&ranking->groups, &hitches);
    bt_texts_add(&ranking->paths, path);
    ranking->hitches += hitches.found.count;
    ranking->examined += hitches.examined;
    ranking->idle += hitches.idle;
    ranking->has_polled_states |= hitches.found.count && has_polled_states(input.capture);
    ranking->has_event_loop |= !hitches.examined && bt_has_event_loop(input.capture);
    return true;
}

/* One capture is open at a time. A bad one among many does not cost the answer for the rest. */
static bool rank_causes(const struct bt_call *call, struct bt_hitch_options options, size_t limit,
                        struct bt_error *error)
{
    BT_CLEANUP(bt_texts_deinit) bt_texts paths = {0};
    bt_array_for_each(operand, &call->operands) {
        if (!bt_input_list(*operand, &paths, error))
            return false;
    }
    BT_CLEANUP(ranking_deinit) struct ranking ranking = {0};
    bt_array_for_each(path, &paths) {
        if (rank_capture(&ranking, call, *path, options, error))
            continue;
        if (paths.count == 1 || error->code == BT_WRONG_USAGE)
            return false;
        bt_say("%s is left out: %s", *path, error->message);
    }
    if (!ranking.examined && ranking.paths.count)
        warn_of_nothing(&options, ranking.has_event_loop);
    bt_hitch_groups_rank(&ranking.groups);
    if (bt_option_given(call, "json"))
        write_groups(&ranking, limit);
    else
        print_groups(&ranking, &options, limit);
    return ranking.paths.count == paths.count ||
           bt_fail(error, "%zu of %zu files were left out", paths.count - ranking.paths.count,
                   paths.count);
}

static bool run_hitches(struct bt_call *call, struct bt_error *error)
{
    size_t limit;
    struct bt_hitch_options options = {.zone = bt_option_text(call, "zone"),
                                       .busy = bt_option_given(call, "busy")};
    if (options.zone && options.busy)
        return bt_fail_usage(error, "--zone and --busy do not go together");
    if (!bt_read_limit(call, &limit, error) ||
        !bt_option_duration(call, "longer-than", &options.longer_than, error))
        return false;
    if (bt_option_given(call, "group"))
        return rank_causes(call, options, limit, error);
    if (call->operands.count > 1)
        return bt_fail_usage(error, "several files go with --group");
    BT_AUTO_INPUT input = {0};
    BT_CLEANUP(bt_hitches_deinit) struct bt_hitches hitches = {0};
    if (!find_hitches(call, call->operands.items[0], &input, &options, &hitches, error))
        return false;
    /* Without frames, the one function that was timed is what there is to look at. */
    BT_CLEANUP(bt_texts_deinit) bt_texts zones = {0};
    if (!hitches.examined && !options.zone && !options.busy &&
        bt_metric_with_role(input.capture, BT_METRIC_ZONES) && !list_zones(&input, &zones, error))
        return false;
    if (zones.count == 1) {
        options.zone = zones.items[0];
        bt_hitches_deinit(&hitches);
        if (!bt_hitches_init(&hitches, input.capture, &input.selection, &options,
                             bt_terminal_progress("Looking for hitches"), error))
            return false;
    }
    if (!hitches.examined && options.zone)
        return fail_on_zone(&input, options.zone, error);
    if (!hitches.examined)
        warn_of_nothing(&options, bt_has_event_loop(input.capture));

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
    .operands = "FILE...",
    .summary = "find the frames that were far slower than their neighbours, and say why",
    .details =
        "The time over a typical frame is split into running, blocked and preempted, and "
        "traced from where the stack leaves that of ordinary frames down to its cost, and "
        "across the threads that were waited for. --metric cpu, wait or gpu keeps those of that "
        "cause, and --limit the longest. --group takes any number of files and folders.",
    .example = "backtrail hitches game.trail\n"
               "backtrail hitches playtest/ --group\n"
               "backtrail hitches server.trail --busy\n"
               "backtrail hitches encoder.trail --zone encode_slice --longer-than 5ms",
    .options = {hitch_options, bt_limit_options, bt_selection_options, bt_file_options,
                bt_json_options},
    .least_operands = 1,
    .most_operands = BT_ANY_NUMBER,
    .run = run_hitches,
};
