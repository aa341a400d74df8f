#include "analyzer/formats/subset.h"

#include "analyzer/formats/details.h"
#include "analyzer/model/hitches/own_code.h"
#include "analyzer/model/warnings.h"
#include "common/base/paths.h"
#include "common/capture/scan.h"

#define PROGRESS_INTERVAL 65536

/* The events are gone through twice: first to mark the rows that they need, then to copy them. */
struct copier {
    const struct bt_subset *subset;
    const struct bt_capture *from;
    struct bt_capture *to;
    struct bt_range range;
    bool cuts_time;
    /* By old id: 0 for a row that is not needed; else 1, and after copying, the new id. */
    uint32_t *ids[BT_TABLE_END];
    const struct bt_progress *progress;
    uint64_t events_seen;
    uint64_t events_in_all;
};

static void copier_deinit(struct copier *copier)
{
    for (enum bt_table_id table = BT_TABLE_STRINGS; table < BT_TABLE_END; table++)
        free(copier->ids[table]);
    bt_capture_destroy(copier->to);
}

static bool cuts_time(const struct bt_subset *subset, const struct bt_capture *capture)
{
    const struct bt_selection *selection = subset->selection;
    return selection && !capture->info.untimed &&
           (selection->range.from > capture->info.start ||
            selection->range.to <= capture->info.end);
}

static bool cuts_events(const struct bt_subset *subset, const struct bt_capture *capture)
{
    return cuts_time(subset, capture) ||
           (subset->selection && (subset->selection->threads.count || subset->only_metric));
}

bool bt_subset_is_all(const struct bt_subset *subset, const struct bt_capture *capture)
{
    return !subset->leave_out && !cuts_events(subset, capture);
}

static bool wants_track(const struct copier *copier, const struct bt_track *track)
{
    const struct bt_selection *selection = copier->subset->selection;
    /* Counters and frames describe a whole process, whichever thread they are filed under. */
    if (!selection || track->kind == BT_TRACK_COUNTER || track->kind == BT_TRACK_FRAMES)
        return true;
    bool is_summed = track->kind == BT_TRACK_SAMPLES || track->kind == BT_TRACK_ZONES;
    if (copier->subset->only_metric && is_summed && track->metric != selection->metric)
        return false;
    return !selection->threads.count || !track->thread ||
           bt_selection_has_thread(selection, copier->from, track->thread);
}

static struct bt_event clip(struct bt_event event, uint32_t kind, struct bt_range range)
{
    bool is_span = kind == BT_TRACK_ZONES || kind == BT_TRACK_FRAMES;
    int64_t end = bt_event_end(&event);
    if (event.time < range.from) {
        event.time = range.from;
        event.flags |= is_span ? BT_SPAN_BEGAN_EARLIER : 0U;
    }
    if (end > range.to) {
        end = range.to;
        event.flags |= is_span ? BT_SPAN_UNFINISHED : 0U;
        event.state |= kind == BT_TRACK_STATES ? BT_STATE_UNFINISHED : 0U;
    }
    event.duration = BT_MAX(end - event.time, 0);
    return event;
}

static bool mark_event(struct copier *copier, uint32_t track, struct bt_event event,
                       struct bt_error *error)
{
    (void)error;
    copier->ids[BT_TABLE_TRACKS][track] = 1;
    copier->ids[BT_TABLE_THREADS][event.peer] = 1;
    if (bt_track_at(copier->from, track)->kind != BT_TRACK_MARKS)
        copier->ids[BT_TABLE_STACKS][event.stack] = 1;
    return true;
}

static uint32_t copy_string(struct copier *copier, uint32_t id, bool is_path)
{
    const char *text = bt_string_at(copier->from, id);
    if (!(copier->subset->leave_out & BT_DETAIL_PATHS))
        return bt_add_string(copier->to, text);
    BT_AUTO_FREE char *rest = bt_text_without_folders(is_path ? bt_path_name(text) : text);
    return bt_add_string(copier->to, rest);
}

/* What the capture says of its losses and its worst frame must be true of the range. */
static void count_in_info(struct bt_info *info, uint32_t kind, const struct bt_event *event)
{
    int64_t lost = event->value > 0 && event->value < 0x1p40 ? (int64_t)event->value : 0;
    if (kind == BT_TRACK_MARKS && event->mark == BT_MARK_LOST_SAMPLES)
        info->lost_samples += lost;
    if (kind == BT_TRACK_MARKS && event->mark == BT_MARK_LOST_ZONES)
        info->lost_zones += lost;
    if (kind == BT_TRACK_FRAMES)
        info->worst_frame = BT_MAX(info->worst_frame, event->duration);
}

static bool copy_event(struct copier *copier, uint32_t track, struct bt_event event,
                       struct bt_error *error)
{
    uint32_t kind = bt_track_at(copier->from, track)->kind;
    event.reference = kind == BT_TRACK_MARKS ? copy_string(copier, event.text, false)
                                             : copier->ids[BT_TABLE_STACKS][event.stack];
    event.peer = copier->ids[BT_TABLE_THREADS][event.peer];
    if (copier->cuts_time)
        count_in_info(&copier->to->info, kind, &event);
    return bt_add_event(copier->to, copier->ids[BT_TABLE_TRACKS][track], &event, error);
}

typedef bool event_visitor(struct copier *copier, uint32_t track, struct bt_event event,
                           struct bt_error *error);

static bool visit_track(struct copier *copier, uint32_t track, event_visitor *visit,
                        struct bt_error *error)
{
    uint32_t kind = bt_track_at(copier->from, track)->kind;
    struct bt_range range = copier->range;
    struct bt_range scanned = {kind == BT_TRACK_COUNTER ? -BT_TIME_LIMIT : range.from, range.to};
    struct bt_event earlier; /* a counter's last reading before the range */
    bool has_earlier = false;
    BT_AUTO_SCAN scan = bt_scan_track(copier->from, track, scanned);
    for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
        if (++copier->events_seen % PROGRESS_INTERVAL == 0 &&
            !bt_progress_report(copier->progress, copier->events_seen, 2 * copier->events_in_all,
                                error))
            return false;
        if (kind == BT_TRACK_COUNTER && event->time <= range.from && copier->cuts_time) {
            earlier = clip(*event, kind, range);
            has_earlier = true;
            continue;
        }
        if ((has_earlier && !visit(copier, track, earlier, error)) ||
            !visit(copier, track, clip(*event, kind, range), error))
            return false;
        has_earlier = false;
    }
    return !has_earlier || visit(copier, track, earlier, error);
}

static bool visit_events(struct copier *copier, event_visitor *visit, struct bt_error *error)
{
    for (uint32_t track = 1; track < bt_row_count(copier->from, BT_TABLE_TRACKS); track++) {
        if (wants_track(copier, bt_track_at(copier->from, track)) &&
            !visit_track(copier, track, visit, error))
            return false;
    }
    return true;
}

static void mark_table(struct copier *copier, enum bt_table_id table)
{
    for (uint32_t id = 1; id < bt_row_count(copier->from, table); id++)
        copier->ids[table][id] = 1;
}

/* A row refers only backwards, so one pass from the last row to the first reaches them all. */
static void mark_what_rows_need(struct copier *copier)
{
    for (enum bt_table_id table = BT_TABLE_END - 1; table > BT_TABLE_STRINGS; table--) {
        for (uint32_t id = bt_row_count(copier->from, table) - 1; id > 0; id--) {
            const struct bt_column *column = bt_schemas[table].columns;
            for (; column->name && copier->ids[table][id]; column++) {
                int64_t value = bt_column_get(column, bt_row_at(copier->from, table, id));
                if (column->refers_to > BT_TABLE_STRINGS)
                    copier->ids[column->refers_to][value] = 1;
            }
        }
    }
}

/* Rows are appended, not merged: two functions stay two when only their folders told them apart. */
static void copy_rows(struct copier *copier, enum bt_table_id table)
{
    bool loses_origins = table == BT_TABLE_FUNCTIONS && copier->subset->leave_out & BT_DETAIL_PATHS;
    BT_AUTO_FREE bool *is_own = loses_origins ? bt_own_code_find(copier->from) : NULL;
    copier->ids[table][0] = 0;
    for (uint32_t id = 1; id < bt_row_count(copier->from, table); id++) {
        if (!copier->ids[table][id])
            continue;
        union bt_row row;
        memcpy(&row, bt_row_at(copier->from, table, id), bt_schemas[table].row_size);
        for (const struct bt_column *column = bt_schemas[table].columns; column->name; column++) {
            uint32_t old = (uint32_t)bt_column_get(column, &row);
            if (column->refers_to == BT_TABLE_STRINGS)
                bt_column_set(column, &row, copy_string(copier, old, bt_column_is_path(column)));
            else if (column->refers_to)
                bt_column_set(column, &row, copier->ids[column->refers_to][old]);
        }
        if (is_own && !is_own[id] && !(row.function.flags & BT_FUNCTION_PLACEHOLDER))
            row.function.flags |= BT_FUNCTION_SYSTEM;
        copier->ids[table][id] = bt_append_row(copier->to, table, &row);
    }
}

static void copy_info(struct copier *copier)
{
    struct bt_info *info = &copier->to->info;
    bt_info_copy(info, &copier->from->info);
    bt_info_leave_out(info, copier->subset->leave_out);
    if (copier->subset->only_metric)
        bt_replace_text(&info->default_metric,
                        bt_metric_name(copier->from, copier->subset->selection->metric));
    if (!copier->cuts_time)
        return;
    info->start = BT_MIN(BT_MAX(info->start, copier->range.from), info->end);
    info->end = BT_MAX(BT_MIN(info->end, copier->range.to), info->start);
    info->lost_samples = info->lost_zones = info->worst_frame = 0;
}

struct bt_capture *bt_subset_copy(const struct bt_subset *subset, const struct bt_capture *capture,
                                  const struct bt_progress *progress, struct bt_error *error)
{
    BT_CLEANUP(copier_deinit)
    struct copier copier = {.subset = subset,
                            .from = capture,
                            .to = bt_capture_create(),
                            .cuts_time = cuts_time(subset, capture),
                            .progress = progress};
    copier.range = copier.cuts_time ? subset->selection->range : BT_ALL_TIME;
    for (enum bt_table_id table = BT_TABLE_BINARIES; table < BT_TABLE_END; table++)
        copier.ids[table] = bt_allocate(bt_row_count(capture, table), sizeof(uint32_t));
    for (uint32_t track = 1; track < bt_row_count(capture, BT_TABLE_TRACKS); track++)
        copier.events_in_all += bt_track_events_at(capture, track)->count;

    mark_table(&copier, BT_TABLE_ARCS);
    if (!cuts_events(subset, capture)) {
        mark_table(&copier, BT_TABLE_THREADS);
        mark_table(&copier, BT_TABLE_METRICS);
        mark_table(&copier, BT_TABLE_TRACKS);
    }
    if (!visit_events(&copier, mark_event, error))
        return NULL;
    mark_what_rows_need(&copier);

    copy_info(&copier);
    for (enum bt_table_id table = BT_TABLE_BINARIES; table < BT_TABLE_END; table++)
        copy_rows(&copier, table);
    if (!visit_events(&copier, copy_event, error))
        return NULL;
    struct bt_capture *copy = copier.to;
    if (atomic_load(&capture->found_bad_block))
        bt_info_warn(&copy->info, BT_WARNING_BAD_BLOCK);
    copier.to = NULL;
    bt_capture_finish(copy);
    return copy;
}
