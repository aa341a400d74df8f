#include "daemon/recorder/live/reporter.h"

enum {
    MOST_LISTED = 256 /* frames, and likewise hitches */
};

struct bt_reported_recording {
    pid_t pid;
    int64_t started;
    bool has_stretches;
    struct bt_judge judge;
};

void bt_reporter_deinit(struct bt_reporter *reporter)
{
    bt_array_for_each(recording, &reporter->recordings)
        bt_judge_deinit(&recording->judge);
    bt_array_deinit(&reporter->recordings);
}

static struct bt_reported_recording *recording_of(struct bt_reporter *reporter,
                                                  const struct bt_tap *tap)
{
    bt_array_for_each(recording, &reporter->recordings) {
        if (recording->pid == tap->pid && recording->started == tap->started)
            return recording;
    }
    bt_array_push(&reporter->recordings,
                  (struct bt_reported_recording){.pid = tap->pid, .started = tap->started});
    return &bt_array_last(&reporter->recordings);
}

/* For spans, loads and hitches, which all begin with their end. */
static int by_end(const void *left, const void *right)
{
    return BT_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static void describe_spans(struct bt_live_report *report, const struct bt_tapped_span *spans,
                           size_t count)
{
    BT_AUTO_FREE int64_t *durations = bt_allocate(count, sizeof *durations);
    size_t in_a_row = (count + MOST_LISTED - 1) / MOST_LISTED, longest = 0;
    for (size_t i = 0; i < count; i++) {
        durations[i] = spans[i].duration;
        report->worst = BT_MAX(report->worst, spans[i].duration);
        if (i % in_a_row == 0 || spans[i].duration > spans[longest].duration)
            longest = i;
        if ((i + 1) % in_a_row == 0 || i + 1 == count) {
            bt_array_push(&report->ends, spans[longest].end);
            bt_array_push(&report->durations, spans[longest].duration);
        }
    }
    report->frames = count;
    report->median = bt_durations_median(durations, count);
}

/* Takes the spans from `next` on that ended by the report's `until`; for the tap's last report, all
 * that is left. */
static void fill(struct bt_live_report *report, struct bt_reported_recording *recording,
                 const struct bt_tap *tap, size_t next[BT_TAPPED_COUNT], bool takes_rest)
{
    size_t first[BT_TAPPED_COUNT];
    for (enum bt_tapped kind = 0; kind < BT_TAPPED_COUNT; kind++) {
        const bt_tapped_spans *spans = &tap->spans[kind];
        for (first[kind] = next[kind];
             next[kind] < spans->count &&
             (takes_rest || spans->items[next[kind]].end <= report->until);)
            bt_judge_add(&recording->judge, kind, &spans->items[next[kind]++]);
    }
    recording->has_stretches |= next[BT_TAPPED_STRETCHES] || tap->open_since[BT_TAPPED_STRETCHES];
    report->is_busy = recording->has_stretches && !recording->judge.has_frames;
    enum bt_tapped shown = report->is_busy ? BT_TAPPED_STRETCHES : BT_TAPPED_FRAMES;
    if (next[shown] > first[shown])
        describe_spans(report, &tap->spans[shown].items[first[shown]], next[shown] - first[shown]);
    if (takes_rest) {
        report->is_last = tap->is_last;
        report->open_since = tap->is_last ? 0 : tap->open_since[shown];
        report->missed_frames = tap->dropped[shown];
    }
    bt_judge_decide(&recording->judge, report->is_last ? INT64_MAX : report->until,
                    &report->hitches);
    bt_array_sort(&report->hitches, by_end);
    report->missed_hitches = report->hitches.count - BT_MIN(report->hitches.count, MOST_LISTED);
    report->hitches.count -= (size_t)report->missed_hitches;
}

void bt_reporter_take(struct bt_reporter *reporter, struct bt_tap *tap)
{
    struct bt_reported_recording *recording = recording_of(reporter, tap);
    bt_tap_read_past(tap);
    for (size_t kind = 0; kind < BT_TAPPED_COUNT; kind++)
        bt_array_sort(&tap->spans[kind], by_end);
    bt_array_sort(&tap->loads, by_end);
    bt_array_for_each(suspend, &tap->suspends)
        bt_array_push(&recording->judge.suspends, *suspend);
    if (tap->spans[BT_TAPPED_FRAMES].count || tap->open_since[BT_TAPPED_FRAMES])
        bt_judge_turn_to_frames(&recording->judge);

    size_t next[BT_TAPPED_COUNT] = {0};
    size_t load = bt_array_bisect(reading, &tap->loads, reading->end <= tap->since);
    int64_t since = tap->since;
    for (bool takes_rest = false; !takes_rest; load++) {
        takes_rest = load + 1 >= tap->loads.count;
        struct bt_live_report *report = bt_new(struct bt_live_report);
        *report = (struct bt_live_report){
            .pid = tap->pid,
            .program = bt_copy_text(tap->program),
            .started = tap->started,
            .since = since,
            .until = takes_rest ? tap->until : tap->loads.items[load].end,
            .held_from = tap->held_from,
            .has_load = load < tap->loads.count,
            .load = load < tap->loads.count ? tap->loads.items[load].percent : 0,
        };
        since = report->until;
        fill(report, recording, tap, next, takes_rest);
        reporter->reported(reporter->context, report);
    }
    if (tap->is_last) {
        bt_judge_deinit(&recording->judge);
        bt_array_remove(&reporter->recordings, (size_t)(recording - reporter->recordings.items), 1);
    }
}
