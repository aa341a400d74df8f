#include "common/capture/copier.h"

#include "common/base/units.h"
#include "common/capture/scan.h"

#define PROGRESS_INTERVAL 65536
#define MOST_LOST 1e18

void bt_copier_read_from(struct bt_copier *copier, const struct bt_capture *from)
{
    copier->from = from;
    for (enum bt_table_id table = BT_TABLE_STRINGS; table < BT_TABLE_END; table++) {
        free(copier->ids[table]);
        copier->ids[table] = bt_allocate(bt_row_count(from, table), sizeof(uint32_t));
        copier->ids[table][0] = 1;
    }
    bt_array_for_each(events, &from->events)
        copier->events_in_all += events->count;
}

void bt_copier_deinit(struct bt_copier *copier)
{
    for (enum bt_table_id table = BT_TABLE_STRINGS; table < BT_TABLE_END; table++)
        bt_free_pointer(&copier->ids[table]);
    bt_array_deinit(&copier->path);
}

/* ---- Rows. These call each other, but only for an earlier table, or a row that is done. ---- */

static uint32_t copy_string(struct bt_copier *copier, uint32_t id, const struct bt_column *column)
{
    const char *text = bt_string_at(copier->from, id);
    if (id && copier->rewrite_text) {
        BT_AUTO_FREE char *rewritten = copier->rewrite_text(text, column);
        return bt_add_string(copier->to, rewritten ? rewritten : text);
    }
    uint32_t *copy = &copier->ids[BT_TABLE_STRINGS][id];
    if (!*copy)
        *copy = bt_add_string(copier->to, text) + 1;
    return *copy - 1;
}

union bt_row bt_translate_row(struct bt_copier *copier, enum bt_table_id table, uint32_t id)
{
    union bt_row row;
    memcpy(&row, bt_row_at(copier->from, table, id), bt_schemas[table].row_size);
    for (const struct bt_column *column = bt_schemas[table].columns; column->name; column++) {
        uint32_t old = (uint32_t)bt_column_get(column, &row);
        if (column->refers_to == BT_TABLE_STRINGS)
            bt_column_set(column, &row, copy_string(copier, old, column));
        else if (column->refers_to)
            bt_column_set(column, &row, bt_copy_row(copier, column->refers_to, old));
    }
    return row;
}

uint32_t bt_merge_row(struct bt_copier *copier, enum bt_table_id table, uint32_t id)
{
    union bt_row row = bt_translate_row(copier, table, id);
    return bt_add_row(copier->to, table, &row);
}

static uint32_t append_row(struct bt_copier *copier, enum bt_table_id table, uint32_t id)
{
    union bt_row row = bt_translate_row(copier, table, id);
    return bt_append_row(copier->to, table, &row);
}

/* A chain of rows in one table can be of any length, so it is followed without recursion. */
static void copy_chain(struct bt_copier *copier, enum bt_table_id table, uint32_t id)
{
    const struct bt_column *link = bt_schemas[table].columns;
    bt_row_copier *copy = copier->row_copiers[table] ? copier->row_copiers[table] : append_row;
    size_t outer = copier->path.count;
    while (!copier->ids[table][id]) {
        bt_array_push(&copier->path, id);
        const void *row = bt_row_at(copier->from, table, id);
        id = link->refers_to == table ? (uint32_t)bt_column_get(link, row) : 0;
    }
    while (copier->path.count > outer) {
        id = copier->path.items[--copier->path.count];
        copier->ids[table][id] = copy(copier, table, id) + 1;
    }
}

static inline uint32_t copy_row(struct bt_copier *copier, enum bt_table_id table, uint32_t id)
{
    if (table == BT_TABLE_STRINGS)
        return copy_string(copier, id, NULL);
    if (!copier->ids[table][id])
        copy_chain(copier, table, id);
    return copier->ids[table][id] - 1;
}

uint32_t bt_copy_row(struct bt_copier *copier, enum bt_table_id table, uint32_t id)
{
    return copy_row(copier, table, id);
}

void bt_copier_forget(struct bt_copier *copier, enum bt_table_id table)
{
    memset(copier->ids[table] + 1, 0, (bt_row_count(copier->from, table) - 1) * sizeof(uint32_t));
}

void bt_copy_table(struct bt_copier *copier, enum bt_table_id table)
{
    for (uint32_t id = 1; id < bt_row_count(copier->from, table); id++)
        copy_row(copier, table, id);
}

void bt_copy_code(struct bt_copier *copier, const bool *skips)
{
    for (uint32_t id = 1; id < bt_row_count(copier->from, BT_TABLE_CODE); id++) {
        const struct bt_code_run *run = bt_code_run_at(copier->from, id);
        if (copier->ids[BT_TABLE_BINARIES][run->binary] &&
            copier->ids[BT_TABLE_FUNCTIONS][run->function] && !(skips && skips[run->binary]))
            copy_row(copier, BT_TABLE_CODE, id);
    }
    for (uint32_t id = 1; id < bt_row_count(copier->from, BT_TABLE_CODE_NOTES); id++) {
        if (copier->ids[BT_TABLE_CODE][bt_code_note_at(copier->from, id)->run])
            copy_row(copier, BT_TABLE_CODE_NOTES, id);
    }
}

/* ---- Events ---- */

static void add_lost(int64_t *total, double lost)
{
    *total += (int64_t)BT_MIN(BT_MAX(lost, 0), MOST_LOST);
    *total = BT_MIN(*total, (int64_t)MOST_LOST);
}

static void count_event(struct bt_copier *copier, uint32_t kind, const struct bt_event *event)
{
    if (kind == BT_TRACK_FRAMES)
        copier->worst_frame = BT_MAX(copier->worst_frame, event->duration);
    if (kind == BT_TRACK_MARKS && event->mark == BT_MARK_LOST_SAMPLES)
        add_lost(&copier->lost_samples, event->value);
    if (kind == BT_TRACK_MARKS && event->mark == BT_MARK_LOST_ZONES)
        add_lost(&copier->lost_zones, event->value);
}

static inline void copy_event(struct bt_copier *copier, uint32_t track,
                              const struct bt_event *source, struct bt_range range)
{
    if (copier->admits && !copier->admits(copier, track, source))
        return;
    const struct bt_kind *kind = bt_track_kind(copier->from, track);
    uint32_t new_track = copy_row(copier, BT_TABLE_TRACKS, track);
    struct bt_event event = *source;
    event.time = BT_MAX(source->time, range.from);
    event.duration = bt_event_overlap(source, range);
    event.tag |= (source->time < range.from ? kind->began_earlier : 0) |
                 (bt_event_end(source) > range.to ? kind->unfinished : 0);
    event.reference = copy_row(copier, kind->reference, source->reference);
    event.peer = copy_row(copier, BT_TABLE_THREADS, source->peer);
    event.arguments = copy_row(copier, BT_TABLE_ARGUMENTS, source->arguments);
    struct bt_error ignored;
    if (bt_add_event(copier->to, new_track, &event, &ignored))
        count_event(copier, bt_track_at(copier->from, track)->kind, &event);
    else
        copier->refused_events++;
}

bool bt_copy_events(struct bt_copier *copier, uint32_t track, struct bt_range range,
                    struct bt_error *error)
{
    BT_AUTO_SCAN scan = bt_scan_track(copier->from, track, range);
    for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
        if (copier->events_seen++ % PROGRESS_INTERVAL == 0 &&
            !bt_progress_report(copier->progress, copier->events_seen, copier->events_in_all,
                                error))
            return false;
        copy_event(copier, track, event, range);
    }
    if (atomic_load(&copier->from->found_bad_block))
        bt_info_warn_of(&copier->to->info, BT_CODE_DAMAGED, "", BT_WARNING_BAD_BLOCK);
    return true;
}

void bt_copy_held_value(struct bt_copier *copier, uint32_t track, struct bt_range range)
{
    struct bt_event held;
    if (!bt_track_kind(copier->from, track)->holds_value ||
        !bt_last_event_until(copier->from, track, range.from, &held) ||
        bt_event_in_range(&held, range))
        return;
    uint32_t new_track = copy_row(copier, BT_TABLE_TRACKS, track);
    const struct bt_track_events *copied = bt_track_events_at(copier->to, new_track);
    if (!copied->count && !copied->unsealed.count)
        copy_event(copier, track, &held, range);
}

void bt_copier_finish(struct bt_copier *copier, bool recounts)
{
    struct bt_info *info = &copier->to->info;
    if (recounts) {
        info->lost_samples = copier->lost_samples;
        info->lost_zones = copier->lost_zones;
        info->worst_frame = copier->worst_frame;
    }
    if (copier->refused_events)
        bt_info_warn(info, "%s events had times that contradict each other, and were left out.",
                     bt_show_count(copier->refused_events).text);
    bt_capture_finish(copier->to);
}
