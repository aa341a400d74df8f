#include "analyzer/client/live_history.h"

/* So that a peer cannot eat the memory by letting no time pass. */
enum {
    RECORDING_LIMIT = 4096,
    REPORT_LIMIT = 6000,
    HITCH_LIMIT = 20000,
};

void bt_live_history_remove(bt_live_history *history, size_t index)
{
    bt_watch_reports_deinit(&history->items[index].reports);
    bt_array_deinit(&history->items[index].hitches);
    bt_array_remove(history, index, 1);
}

void bt_live_history_deinit(bt_live_history *history)
{
    while (history->count)
        bt_live_history_remove(history, history->count - 1);
    bt_array_deinit(history);
}

void bt_live_recording_empty(struct bt_live_recording *recording)
{
    const struct bt_watch_report *latest = bt_live_latest(recording);
    struct bt_watch_report blank = {.pid = latest->pid,
                                    .started = latest->started,
                                    .program = bt_copy_text(latest->program),
                                    .since = latest->until,
                                    .until = latest->until,
                                    .is_busy = latest->is_busy};
    bt_watch_reports_deinit(&recording->reports);
    bt_array_push(&recording->reports, blank);
    recording->hitches.count = 0;
}

struct bt_live_recording *bt_live_history_find(const bt_live_history *history, int pid,
                                               int64_t started)
{
    bt_array_for_each(recording, history) {
        if (bt_live_latest(recording)->pid == pid && bt_live_latest(recording)->started == started)
            return recording;
    }
    return NULL;
}

size_t bt_live_hitches_until(const struct bt_live_recording *recording, int64_t time)
{
    return bt_array_bisect(hitch, &recording->hitches, hitch->end <= time);
}

static size_t reports_until(const struct bt_live_recording *recording, int64_t time)
{
    return bt_array_bisect(report, &recording->reports, report->until <= time);
}

/* Reports about the past need not be cut where the first ones were. */
static void forget_from(bt_watch_reports *reports, int64_t time)
{
    while (reports->count && bt_array_last(reports).until > time) {
        struct bt_watch_report *last = &bt_array_last(reports);
        if (last->since >= time) {
            bt_watch_report_deinit(last);
            reports->count--;
            continue;
        }
        last->until = time;
        size_t listed = last->frames.count;
        last->frames.count = bt_array_bisect(frame, &last->frames, frame->end <= time);
        last->count = listed ? last->count * last->frames.count / listed : 0;
    }
}

static void add_hitch(struct bt_live_recording *recording, struct bt_live_frame hitch)
{
    bt_live_frames *hitches = &recording->hitches;
    size_t place = bt_live_hitches_until(recording, hitch.end);
    if (place && hitches->items[place - 1].end == hitch.end)
        return;
    bt_array_push(hitches, hitch);
    memmove(hitches->items + place + 1, hitches->items + place,
            (hitches->count - 1 - place) * sizeof hitch);
    hitches->items[place] = hitch;
}

static void forget_old(struct bt_live_recording *recording)
{
    int64_t horizon = bt_live_latest(recording)->until - BT_LIVE_MEMORY;
    size_t old = BT_MAX(reports_until(recording, horizon), recording->reports.count > REPORT_LIMIT);
    for (size_t i = 0; i < old; i++)
        bt_watch_report_deinit(&recording->reports.items[i]);
    if (old)
        bt_array_remove(&recording->reports, 0, old);
    old = bt_live_hitches_until(recording, horizon);
    if (recording->hitches.count - old > HITCH_LIMIT)
        old = recording->hitches.count - HITCH_LIMIT;
    if (old)
        bt_array_remove(&recording->hitches, 0, old);
}

static void forget_frames(struct bt_live_recording *recording)
{
    bt_array_for_each(report, &recording->reports)
        report->count = report->frames.count = report->hitches.count = 0;
    recording->hitches.count = 0;
}

static void add_report(bt_live_history *history, struct bt_watch_report report, int64_t now)
{
    struct bt_live_recording *recording = bt_live_history_find(history, report.pid, report.started);
    if (!recording) {
        /* It was attached to again, and the end of the recording before may have been missed. */
        bt_array_for_each(former, history)
            former->is_over |= bt_live_latest(former)->pid == report.pid;
        if (history->count == RECORDING_LIMIT)
            bt_live_history_remove(history, 0);
        bt_array_push(history, (struct bt_live_recording){.clock_offset = report.until - now});
        recording = &bt_array_last(history);
    }
    /* The report that came soonest tells the offset best, unless the target's clock has since stood
     * still or fallen behind. */
    int64_t offset = report.until - now;
    if (offset > recording->clock_offset ||
        (!report.is_past && offset < recording->clock_offset - BT_SECOND / 2))
        recording->clock_offset = offset;
    recording->is_over = report.is_last;
    if (recording->reports.count && bt_live_latest(recording)->is_busy && !report.is_busy)
        forget_frames(recording);
    forget_from(&recording->reports, report.since);
    bt_array_push(&recording->reports, report);
    bt_array_for_each(hitch, &report.hitches)
        add_hitch(recording, *hitch);
    forget_old(recording);
}

void bt_live_history_add(bt_live_history *history, bt_watch_reports *reports, int64_t now)
{
    bt_array_for_each(report, reports)
        add_report(history, *report, now);
    reports->count = 0;
}

int64_t bt_live_time(const struct bt_live_recording *recording, int64_t now)
{
    int64_t heard = bt_live_latest(recording)->until;
    return recording->is_over ? heard : BT_MAX(heard, now + recording->clock_offset);
}

struct weighted_duration {
    int64_t duration;
    uint64_t frames;
};

typedef BT_ARRAY(struct weighted_duration) weighted_durations;

static int compare_durations(const void *a, const void *b)
{
    return BT_COMPARE(((const struct weighted_duration *)a)->duration,
                      ((const struct weighted_duration *)b)->duration);
}

static void count_frames(const struct bt_watch_report *report, struct bt_live_figures *figures,
                         weighted_durations *durations)
{
    figures->frames += report->count;
    figures->worst = BT_MAX(figures->worst, report->worst);
    if (report->frames.count == report->count) {
        bt_array_for_each(frame, &report->frames)
            bt_array_push(durations, (struct weighted_duration){frame->duration, 1});
    } else {
        bt_array_push(durations, (struct weighted_duration){report->median, report->count});
        figures->is_estimated = true;
    }
}

struct bt_live_figures bt_live_figures_of(const struct bt_live_recording *recording, int64_t from,
                                          int64_t to)
{
    size_t first = reports_until(recording, from), end = reports_until(recording, to);
    struct bt_live_figures figures = {.is_busy = bt_live_latest(recording)->is_busy};
    weighted_durations durations = {0};
    double work = 0, loaded_time = 0, unkept = 0;
    for (size_t i = first; i < end; i++) {
        const struct bt_watch_report *report = &recording->reports.items[i];
        int64_t length = report->until - report->since;
        figures.span += length;
        figures.hitches += report->hitches.count;
        bt_array_for_each(hitch, &report->hitches)
            figures.worst_hitch = BT_MAX(figures.worst_hitch, hitch->duration);
        figures.missed_frames += report->missed_frames;
        figures.missed_hitches += report->missed_hitches;
        /* Those that were missed after a gap may be of the gap's time. */
        if (i && report[-1].until == report->since)
            unkept += (double)report->missed_frames;
        if (report->count)
            count_frames(report, &figures, &durations);
        if (report->has_load) {
            work += report->load * (double)length;
            loaded_time += (double)length;
        }
    }
    figures.rate = ((double)figures.frames + unkept) * BT_SECOND / (double)BT_MAX(figures.span, 1);
    figures.is_estimated |= unkept > 0;
    figures.has_load = loaded_time > 0;
    figures.load = figures.has_load ? work / loaded_time : 0;

    bt_array_sort(&durations, compare_durations);
    uint64_t shorter = 0;
    for (size_t i = 0; i < durations.count && 2 * shorter < figures.frames; i++) {
        shorter += durations.items[i].frames;
        figures.median = durations.items[i].duration;
    }
    bt_array_deinit(&durations);
    return figures;
}

static void prefer_longer(const bt_live_frames *frames, int64_t from, int64_t to,
                          struct bt_live_frame *longest)
{
    bt_array_for_each(frame, frames) {
        if (frame->end >= from && frame->end - frame->duration <= to &&
            frame->duration > longest->duration)
            *longest = *frame;
    }
}

struct bt_live_frame bt_live_longest(const struct bt_live_recording *recording, int64_t from,
                                     int64_t to)
{
    struct bt_live_frame longest = {0};
    prefer_longer(&recording->hitches, from, to, &longest);
    for (size_t i = reports_until(recording, from - 1); i < recording->reports.count; i++)
        prefer_longer(&recording->reports.items[i].frames, from, to, &longest);
    return longest;
}
