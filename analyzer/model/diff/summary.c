#include "analyzer/model/diff/summary.h"

#include "analyzer/model/folding.h"
#include "analyzer/model/hitches.h"
#include "common/base/buffer.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#define MOST_CAUSES_NAMED 2
/* Totals of ranges whose lengths differ by more than this share say so. */
#define UNLIKE_LENGTHS 0.02

const char *const bt_outcome_names[] = {"unclear", "better", "worse", "mixed"};

static struct bt_shown show(const char *format, ...) BT_PRINTF(1, 2);
static struct bt_shown show(const char *format, ...)
{
    struct bt_shown shown;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(shown.text, sizeof shown.text, format, arguments);
    va_end(arguments);
    return shown;
}

static bool is_clear(enum bt_trend trend)
{
    return trend == BT_TREND_GREW || trend == BT_TREND_SHRANK;
}

struct bt_shown bt_show_change(const struct bt_change *change)
{
    if ((change->before == 0) != (change->after == 0))
        return show("%s", change->before == 0 ? "new" : "gone");
    double percent = bt_change_percent(change);
    return show("%s%s%%", percent < 0 ? "-" : "+", bt_show_fixed(fabs(percent), 1).text);
}

/* ---- The metric's totals ---- */

static char *word_change(const struct bt_diff *diff, const struct bt_change *change,
                         struct bt_shown before, struct bt_shown after)
{
    const char *doubt = bt_change_trend(change) != BT_TREND_UNSURE ? ""
                        : diff->has_measured_noise  ? ", within what the runs vary by"
                        : diff->has_measured_totals ? ", within what runs usually vary by"
                                                    : ", too few samples to be sure";
    return bt_format("from %s to %s (%s%s)", before.text, after.text, bt_show_change(change).text,
                     doubt);
}

char *bt_diff_word_durations(const struct bt_diff *diff, const struct bt_change *change)
{
    return word_change(diff, change, bt_show_duration(change->before),
                       bt_show_duration(change->after));
}

static bool has_several_threads(const struct bt_profile *profile)
{
    size_t count = 0;
    for (uint32_t id = 1; id < bt_row_count(profile->capture, BT_TABLE_THREADS); id++)
        count += bt_selection_has_thread(&profile->selection, profile->capture, id);
    return count > 1;
}

/* A sum of times per frame must not be taken for the frame's own. */
static char *name_metric(const struct bt_runs *sides, bt_name_quoter *quote)
{
    const struct bt_capture *capture = sides[1].profiles->capture;
    uint32_t metric = sides[1].profiles->selection.metric;
    if (!bt_metric_is_time(capture, metric))
        return quote(bt_metric_name(capture, metric));
    BT_AUTO_FREE char *name = quote(bt_metric_name(capture, metric));
    uint32_t role = bt_metric_row(capture, metric)->role;
    bool is_summed =
        has_several_threads(sides[0].profiles) || has_several_threads(sides[1].profiles);
    return bt_format("%s%s",
                     metric == BT_WALL_METRIC  ? "wall time"
                     : role == BT_METRIC_CPU   ? "CPU time"
                     : role == BT_METRIC_WAIT  ? "blocked time"
                     : role == BT_METRIC_ZONES ? "time in zones"
                                               : name,
                     is_summed ? " summed over threads" : "");
}

/* A program that ran to its end did the same work in whatever time it took. A range or a server's
 * capture is as long as someone chose. */
static struct bt_shown show_unlike_lengths(const struct bt_frame_diff *frames,
                                           const struct bt_runs *sides)
{
    double lengths[2];
    bool were_chosen = frames->exists;
    for (size_t side = 0; side < 2; side++) {
        const struct bt_profile *profile = sides[side].profiles;
        const struct bt_info *info = &profile->capture->info;
        if (info->untimed || sides[side].count > 1)
            return show("%s", "");
        int64_t length = bt_selection_length(&profile->selection, profile->capture);
        lengths[side] = (double)length;
        were_chosen |= length < info->end - info->start;
    }
    if (!were_chosen || fabs(lengths[1] - lengths[0]) <= UNLIKE_LENGTHS * lengths[0])
        return show("%s", "");
    return show(", but in %s and in %s", bt_show_duration(lengths[0]).text,
                bt_show_duration(lengths[1]).text);
}

static void word_totals(bt_texts *lines, const struct bt_diff *diff,
                        const struct bt_frame_diff *frames, const struct bt_runs *sides,
                        bt_name_quoter *quote)
{
    const struct bt_profile *after = sides[1].profiles;
    uint32_t metric = after->selection.metric;
    BT_AUTO_FREE char *name = name_metric(sides, quote);
    bool has_preempted =
        diff->own_whole.before != diff->whole.before || diff->own_whole.after != diff->whole.after;
    bool is_share = diff->basis == BT_BASIS_SHARE, is_per_frame = diff->basis == BT_BASIS_PER_FRAME;
    if (is_share)
        bt_array_push(lines, bt_format("%s, as shares of each side's total%s", name,
                                       has_preempted ? " less preempted time" : ""));
    for (int is_own = 0; !is_share && is_own <= has_preempted; is_own++) {
        const struct bt_change *change = is_own ? &diff->own_whole : &diff->whole;
        BT_AUTO_FREE char *words =
            word_change(diff, change, bt_metric_show(after->capture, metric, change->before),
                        bt_metric_show(after->capture, metric, change->after));
        bt_array_push(lines,
                      bt_format("%s%s: %s%s%s", is_own ? "less preempted time" : name,
                                !is_per_frame || is_own ? ""
                                : sides[1].instances    ? ", on average"
                                                        : ", per frame",
                                words, is_per_frame ? "" : show_unlike_lengths(frames, sides).text,
                                diff->basis == BT_BASIS_PER_CALL ? "; the table is per call" : ""));
    }
    if (diff->runs[0].count + diff->runs[1].count <= 2)
        return;
    struct bt_shown noise = is_share
                                ? show("%s%%", bt_show_fixed(diff->own_whole.noise, 1).text)
                                : bt_metric_show(after->capture, metric, diff->own_whole.noise);
    bt_array_push(lines, bt_format("means of %zu and %zu runs%s%s", diff->runs[0].count,
                                   diff->runs[1].count,
                                   diff->has_measured_noise ? "; the noise of the total is "
                                                            : ", too few to show their noise",
                                   diff->has_measured_noise ? noise.text : ""));
}

static void word_folding(bt_texts *lines, const struct bt_profile *profile, bt_name_quoter *quote)
{
    BT_AUTO_FOLDING folding;
    bt_folding_init(&folding, profile->capture, &profile->selection);
    BT_AUTO_FREE char *words = bt_folding_describe(&folding);
    BT_AUTO_FREE char *quoted = quote(words);
    if (*words)
        bt_array_push(lines, bt_format("with %s", quoted));
}

/* ---- The tables ---- */

static struct bt_summary_row word_figure(const char *title, const struct bt_frame_figure *figure)
{
    return (struct bt_summary_row){
        title,
        {bt_show_duration(figure->change.before), bt_show_duration(figure->change.after)},
        show("%s%s", bt_show_change(&figure->change).text,
             figure->trend == BT_TREND_UNSURE ? "?" : ""),
        figure->trend,
        figure->doubt,
    };
}

static bool only_seems_changed(const struct bt_frame_diff *frames,
                               const struct bt_hitch_change *change)
{
    return change->trend == BT_TREND_UNSURE &&
           strcmp(bt_hitch_change_word(frames, change), "similar") != 0;
}

static struct bt_summary_row word_hitches(const struct bt_frame_diff *frames,
                                          const struct bt_hitch_change *change)
{
    const char *word = bt_hitch_change_word(frames, change);
    bool is_unsure = only_seems_changed(frames, change);
    struct bt_summary_row row = {
        .title = change->title ? change->title : "Hitches",
        .change = show("%s%s", change->trend == BT_TREND_SAME ? "" : word, is_unsure ? "?" : ""),
        .trend = change->trend,
        .doubt = is_unsure ? "could be chance" : "",
    };
    for (size_t side = 0; side < 2; side++)
        row.figures[side] = change->counts[side]
                                ? show("%s (%s)", bt_show_count(change->counts[side]).text,
                                       bt_show_duration((double)change->costs[side]).text)
                                : show("none");
    return row;
}

static void word_tables(struct bt_diff_summary *summary, const struct bt_frame_diff *frames)
{
    struct bt_summary_row counts = {frames->is_busy ? "Busy stretches" : "Frames", .doubt = ""};
    struct bt_summary_row loss = {"Time lost to them", .doubt = ""};
    for (size_t side = 0; side < 2; side++) {
        counts.figures[side] =
            show("%s in %s", bt_show_count(frames->sides[side].durations.count).text,
                 bt_show_duration((double)frames->sides[side].length).text);
        loss.figures[side] =
            show("%s%%",
                 bt_show_fixed(100 * bt_hitch_change_loss(frames, &frames->hitches, side), 1).text);
    }
    bt_array_push(&summary->figures, counts);
    bt_array_push(&summary->figures, word_figure("Median", &frames->median));
    bt_array_push(&summary->figures, word_figure("99th percentile", &frames->p99));
    bt_array_push(&summary->figures, word_figure("Worst", &frames->worst));
    if (frames->budget)
        bt_array_push(&summary->figures,
                      (struct bt_summary_row){"Budget",
                                              {bt_show_duration((double)frames->budget),
                                               bt_show_duration((double)frames->budget)},
                                              .doubt = ""});
    bt_array_push(&summary->figures, word_hitches(frames, &frames->hitches));
    if (frames->causes.count)
        bt_array_push(&summary->figures, loss);
    bt_array_for_each(cause, &frames->causes)
        bt_array_push(&summary->causes, word_hitches(frames, cause));
}

/* ---- The headline ---- */

struct findings {
    bt_buffer text;
    enum bt_outcome outcome;
};

/* Begins the next one, if the trend is one. */
static bool add_finding(struct findings *findings, enum bt_trend trend)
{
    if (!is_clear(trend))
        return false;
    enum bt_outcome own = trend == BT_TREND_GREW ? BT_OUTCOME_WORSE : BT_OUTCOME_BETTER;
    bt_buffer_add_text(&findings->text, findings->outcome ? "; " : "");
    findings->outcome = !findings->outcome || findings->outcome == own ? own : BT_OUTCOME_MIXED;
    return true;
}

static void find_in_figure(struct findings *findings, const char *name,
                           const struct bt_frame_figure *figure)
{
    if (add_finding(findings, figure->trend))
        bt_buffer_add_format(&findings->text, "%s %s from %s to %s", name,
                             figure->trend == BT_TREND_GREW ? "rose" : "fell",
                             bt_show_duration(figure->change.before).text,
                             bt_show_duration(figure->change.after).text);
}

static void find_in_hitches(struct findings *findings, const struct bt_frame_diff *frames,
                            const struct bt_hitch_change *change, bt_name_quoter *quote)
{
    if (!add_finding(findings, change->trend))
        return;
    BT_AUTO_FREE char *title = change->title ? quote(change->title) : NULL;
    bt_buffer_add_format(
        &findings->text, "%s%s are %s", title ? "hitches from " : "hitches", title ? title : "",
        change->counts[0] && change->trend == BT_TREND_GREW ? "more frequent"
                                                            : bt_hitch_change_word(frames, change));
}

/* What a hopeful reader would take for a change. */
static void add_doubt(bt_buffer *text, const struct bt_frame_diff *frames)
{
    const uint64_t *counts = frames->hitches.counts;
    size_t fewest = BT_MIN(frames->sides[0].durations.count, frames->sides[1].durations.count);
    bool has_median = !bt_percentile_has_too_few(&frames->median.change, 50);
    if (has_median && only_seems_changed(frames, &frames->hitches))
        bt_buffer_add_format(
            text, ": %s hitch%s before and %s after could be chance; record for longer",
            counts[0] ? bt_show_count(counts[0]).text : "no", counts[0] == 1 ? "" : "es",
            counts[1] ? bt_show_count(counts[1]).text : "none");
    else if (bt_percentile_has_too_few(&frames->p99.change, 99))
        bt_buffer_add_format(
            text, "; a side of %s is too short to judge%s",
            bt_hitch_show_examined(&(struct bt_hitch_options){.busy = frames->is_busy}, fewest)
                .text,
            has_median ? " the slowest" : "");
}

static void word_headline(struct bt_diff_summary *summary, const struct bt_frame_diff *frames,
                          bt_name_quoter *quote)
{
    static const char *const openings[] = {
        [BT_OUTCOME_BETTER] = "Better", [BT_OUTCOME_WORSE] = "Worse", [BT_OUTCOME_MIXED] = "Mixed"};
    struct findings findings = {0};
    find_in_figure(&findings, frames->is_busy ? "the median busy stretch" : "the median frame",
                   &frames->median);
    find_in_figure(&findings, "the 99th percentile", &frames->p99);
    size_t named = 0;
    bool explains_all = false;
    bt_array_for_each(cause, &frames->causes) {
        /* One that goes against the others is never passed over. */
        enum bt_outcome own = cause->trend == BT_TREND_GREW ? BT_OUTCOME_WORSE : BT_OUTCOME_BETTER;
        bool is_news = findings.outcome != own && findings.outcome != BT_OUTCOME_MIXED;
        if (!is_clear(cause->trend) || (named++ >= MOST_CAUSES_NAMED && !is_news))
            continue;
        find_in_hitches(&findings, frames, cause, quote);
        explains_all |= cause->trend == frames->hitches.trend;
    }
    if (!explains_all)
        find_in_hitches(&findings, frames, &frames->hitches, quote);

    bt_buffer text = {0};
    summary->outcome = findings.outcome;
    if (findings.outcome) {
        bt_buffer_add_format(&text, "%s%s: %s", openings[findings.outcome],
                             frames->load_differs ? ", but the load on the CPUs differed too" : "",
                             bt_buffer_text(&findings.text));
    } else {
        bt_buffer_add_format(&text, "No clear change in %s",
                             frames->is_busy ? "the busy stretches" : "frame times");
        add_doubt(&text, frames);
    }
    bt_buffer_deinit(&findings.text);
    summary->headline = bt_buffer_take_text(&text);
}

void bt_diff_summary_init(struct bt_diff_summary *summary, const struct bt_diff *diff,
                          const struct bt_frame_diff *frames, const struct bt_runs *sides,
                          bt_name_quoter *quote)
{
    *summary = (struct bt_diff_summary){0};
    word_totals(&summary->totals, diff, frames, sides, quote);
    word_folding(&summary->totals, sides[1].profiles, quote);
    if (frames->exists) {
        word_headline(summary, frames, quote);
        word_tables(summary, frames);
    }
}

void bt_diff_summary_deinit(struct bt_diff_summary *summary)
{
    free(summary->headline);
    bt_array_deinit(&summary->figures);
    bt_array_deinit(&summary->causes);
    bt_texts_deinit(&summary->totals);
    *summary = (struct bt_diff_summary){0};
}
