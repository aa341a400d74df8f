#include "analyzer/model/hitches/busy.h"

#include "analyzer/model/hitches/loop_waits.h"
#include "common/capture/scan.h"

#define MOST_LEFT_OUT 1e12

static bool has_marks(const struct bt_capture *capture, uint32_t id)
{
    const struct bt_track *track = bt_track_at(capture, id);
    return track->kind == BT_TRACK_MARKS && track->depth == BT_MARK_BUSY && track->thread &&
           bt_track_events_at(capture, id)->count;
}

static int64_t end_of(const struct bt_capture *capture, uint32_t thread)
{
    int64_t end = bt_thread_at(capture, thread)->end;
    return end ? BT_MIN(end, capture->info.end) : capture->info.end;
}

static void add_timed(const struct bt_capture *capture, uint32_t track, struct bt_range range,
                      bt_instances *stretches, uint64_t *left_out)
{
    uint32_t thread = bt_track_at(capture, track)->thread;
    int64_t earliest = -BT_TIME_LIMIT;
    BT_AUTO_SCAN scan = bt_scan_track(capture, track, BT_ALL_TIME);
    for (const struct bt_event *mark; (mark = bt_scan_next(&scan));) {
        if (mark->mark != BT_MARK_BUSY || mark->time < earliest)
            continue;
        earliest = bt_event_end(mark);
        int flags = (mark->time <= capture->info.start ? BT_SPAN_BEGAN_EARLIER : 0) |
                    (earliest >= end_of(capture, thread) ? BT_SPAN_UNFINISHED : 0);
        bt_array_push(stretches, (struct bt_instance){mark->time, mark->duration, .thread = thread,
                                                      .flags = (uint16_t)flags});
        if (bt_event_in_range(mark, range))
            *left_out += (uint64_t)BT_MIN(BT_MAX(mark->value, 0), MOST_LEFT_OUT);
    }
}

/* Until the thread's last state. Where it has none, what followed its last wait is not known. */
static int64_t last_seen(const struct bt_capture *capture, const bt_ids *tracks)
{
    int64_t last = -BT_TIME_LIMIT;
    bt_array_for_each(id, tracks) {
        const struct bt_track_events *events = bt_track_events_at(capture, *id);
        if (bt_track_at(capture, *id)->kind == BT_TRACK_STATES && events->blocks.count)
            last = BT_MAX(last, bt_array_last(&events->blocks).summary.end);
    }
    return last;
}

/* What comes before the first wait is left out, as the program's start-up. */
static void add_inferred(const struct bt_capture *capture, const struct bt_polling_stack *stacks,
                         uint32_t thread, const bt_ids *tracks, bt_instances *stretches)
{
    bt_stretches waits = {0};
    bt_loop_waits_find(capture, stacks, tracks, &waits);
    int64_t from = waits.count ? waits.items[0].to : 0;
    for (size_t i = 1; i <= waits.count; i++) {
        bool is_last = i == waits.count;
        int64_t to = is_last ? last_seen(capture, tracks) : waits.items[i].from;
        if (to > from)
            bt_array_push(stretches, (struct bt_instance){from, to - from, .thread = thread,
                                                          .flags = is_last ? BT_SPAN_UNFINISHED : 0,
                                                          .has_inferred_edges = true});
        from = is_last ? from : BT_MAX(from, waits.items[i].to);
    }
    bt_array_deinit(&waits);
}

bool bt_busy_list(const struct bt_capture *capture, const struct bt_selection *selection,
                  bt_instances *stretches, uint64_t *left_out, const struct bt_progress *progress,
                  struct bt_error *error)
{
    uint32_t count = bt_row_count(capture, BT_TABLE_THREADS);
    BT_AUTO_FREE bt_ids *tracks = bt_allocate(count, sizeof *tracks);
    BT_AUTO_FREE uint32_t *marks = bt_allocate(count, sizeof *marks);
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        uint32_t thread = bt_track_at(capture, id)->thread;
        if (!thread || !bt_selection_has_thread(selection, capture, thread))
            continue;
        bt_array_push(&tracks[thread], id);
        marks[thread] = has_marks(capture, id) ? id : marks[thread];
    }
    BT_AUTO_FREE struct bt_polling_stack *stacks =
        capture->info.untimed ? NULL : bt_polling_stacks_find(capture);
    bool is_wanted = true;
    for (uint32_t thread = 1; thread < count; thread++) {
        is_wanted = is_wanted && bt_progress_report(progress, thread, count, error);
        if (is_wanted && marks[thread])
            add_timed(capture, marks[thread], selection->range, stretches, left_out);
        else if (is_wanted && stacks)
            add_inferred(capture, stacks, thread, &tracks[thread], stretches);
        bt_array_deinit(&tracks[thread]);
    }
    return is_wanted;
}

bool bt_has_event_loop(const struct bt_capture *capture)
{
    bt_instances stretches = {0};
    bt_busy_list(capture, &(struct bt_selection){.range = BT_ALL_TIME}, &stretches, &(uint64_t){0},
                 NULL, NULL);
    bool has_any = stretches.count > 0;
    bt_array_deinit(&stretches);
    return has_any;
}

bool bt_may_have_event_loop(const struct bt_capture *capture)
{
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        if (has_marks(capture, id))
            return true;
    }
    BT_AUTO_FREE struct bt_polling_stack *stacks = bt_polling_stacks_find(capture);
    return stacks != NULL;
}
