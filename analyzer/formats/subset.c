#include "analyzer/formats/subset.h"

#include "analyzer/formats/details.h"
#include "analyzer/model/gpu/spans.h"
#include "analyzer/model/hitches.h"
#include "analyzer/model/hitches/own_code.h"
#include "common/base/paths.h"
#include "common/capture/copier.h"
#include "common/capture/scan.h"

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

static bool wants_track(const struct bt_subset *subset, const struct bt_capture *capture,
                        uint32_t id)
{
    const struct bt_selection *selection = subset->selection;
    const struct bt_track *track = bt_track_at(capture, id);
    const struct bt_kind *kind = bt_kind_of(track->kind);
    if (!selection || kind->is_of_process)
        return true;
    bool is_weighed = selection->metric == BT_WALL_METRIC
                          ? bt_metric_at(capture, track->metric)->role == BT_METRIC_CPU
                          : track->metric == selection->metric;
    if (subset->only_metric && kind->is_only_for_metric && !is_weighed)
        return false;
    return !selection->threads.count || !track->thread ||
           bt_selection_has_thread(selection, capture, track->thread) ||
           bt_selection_has_gpu_track(selection, capture, id);
}

static char *drop_folders(const char *text, const struct bt_column *column)
{
    return bt_text_without_folders(column && bt_column_is_path(column) ? bt_path_name(text) : text);
}

/* The name of a file that was waited for may be that of a user's document. */
static bool is_not_file_wait(struct bt_copier *copier, uint32_t track, const struct bt_event *event)
{
    return bt_track_at(copier->from, track)->kind != BT_TRACK_MARKS ||
           event->mark != BT_MARK_FILE_WAIT;
}

/* Rows are appended, not merged: two functions stay two when only their folders told them apart.
 * Those also told whose code it is. */
static uint32_t copy_function_without_folders(struct bt_copier *copier, enum bt_table_id table,
                                              uint32_t id)
{
    const bool *is_own = copier->context;
    union bt_row row = bt_translate_row(copier, table, id);
    if (!is_own[id] && !(row.function.flags & BT_FUNCTION_PLACEHOLDER))
        row.function.flags |= BT_FUNCTION_SYSTEM;
    return bt_append_row(copier->to, table, &row);
}

/* Merged, since the count of different lists would tell of the texts. */
static uint32_t copy_value_without_text(struct bt_copier *copier, enum bt_table_id table,
                                        uint32_t id)
{
    struct bt_argument value = *bt_argument_at(copier->from, id);
    if (value.type != BT_ARGUMENT_TEXT)
        return bt_merge_row(copier, table, id);
    value.previous = bt_copy_row(copier, table, value.previous);
    value.name = bt_copy_row(copier, BT_TABLE_STRINGS, value.name);
    value.text = 0;
    return bt_add_argument(copier->to, value);
}

/* Not by bt_translate_row, which would leave the command lines among the copy's strings. */
static struct bt_thread translate_but_commands(struct bt_copier *copier, uint32_t id)
{
    struct bt_thread thread = *bt_thread_at(copier->from, id);
    thread.name = bt_copy_row(copier, BT_TABLE_STRINGS, thread.name);
    thread.process = bt_copy_row(copier, BT_TABLE_STRINGS, thread.process);
    return thread;
}

static uint32_t copy_thread_without_commands(struct bt_copier *copier, enum bt_table_id table,
                                             uint32_t id)
{
    struct bt_thread thread = translate_but_commands(copier, id);
    if (thread.command)
        thread.flags =
            (thread.flags & ~(uint32_t)BT_THREAD_COMMAND_CUT) | BT_THREAD_COMMAND_LEFT_OUT;
    thread.command = thread.former_command = 0;
    return bt_append_row(copier->to, table, &thread);
}

static uint32_t copy_command_without_folders(struct bt_copier *copier, uint32_t id)
{
    BT_AUTO_FREE char *line = bt_command_line_without_folders(bt_string_at(copier->from, id));
    return bt_add_string(copier->to, line);
}

static uint32_t copy_thread_without_folders(struct bt_copier *copier, enum bt_table_id table,
                                            uint32_t id)
{
    struct bt_thread thread = translate_but_commands(copier, id);
    thread.command = copy_command_without_folders(copier, thread.command);
    thread.former_command = copy_command_without_folders(copier, thread.former_command);
    return bt_append_row(copier->to, table, &thread);
}

/* Their order decides which is the default, so it must not become that of their first use. */
static void copy_used_metrics(struct bt_copier *copier, const struct bt_subset *subset,
                              struct bt_range range)
{
    const struct bt_capture *capture = copier->from;
    uint32_t count = bt_row_count(capture, BT_TABLE_METRICS);
    BT_AUTO_FREE bool *is_used = bt_allocate(count, sizeof *is_used);
    for (uint32_t track = 1; track < bt_row_count(capture, BT_TABLE_TRACKS); track++) {
        BT_AUTO_SCAN scan = bt_scan_track(capture, track, range);
        bool *used = &is_used[bt_track_at(capture, track)->metric];
        *used = *used || (wants_track(subset, capture, track) && bt_scan_next(&scan));
    }
    for (uint32_t metric = 1; metric < count; metric++) {
        if (is_used[metric])
            bt_copy_row(copier, BT_TABLE_METRICS, metric);
    }
}

static bool copy_info(struct bt_info *info, const struct bt_subset *subset,
                      const struct bt_capture *capture, struct bt_range range,
                      const struct bt_progress *progress, struct bt_error *error)
{
    bt_info_copy(info, &capture->info);
    if (cuts_events(subset, capture)) {
        bt_texts_deinit(&info->hitch_facts);
        if (!bt_hitches_write_facts(capture, subset->selection, &info->hitch_facts, progress,
                                    error))
            return false;
    }
    bt_info_leave_out(info, subset->leave_out);
    if (subset->only_metric)
        bt_replace_text(&info->default_metric, bt_metric_name(capture, subset->selection->metric));
    info->start = BT_MIN(BT_MAX(info->start, range.from), info->end);
    info->end = BT_MAX(BT_MIN(info->end, range.to), info->start);
    return true;
}

struct bt_capture *bt_subset_copy(const struct bt_subset *subset, const struct bt_capture *capture,
                                  const struct bt_progress *progress, struct bt_error *error)
{
    struct bt_range range = cuts_time(subset, capture) ? subset->selection->range : BT_ALL_TIME;
    BT_CLEANUP(bt_copier_deinit)
    struct bt_copier copier = {bt_capture_create(), .progress = progress};
    BT_AUTO_FREE bool *is_own = NULL;
    if (subset->leave_out & BT_DETAIL_PATHS) {
        copier.context = is_own = bt_own_code_find(capture, subset->own);
        copier.rewrite_text = drop_folders;
        copier.admits = is_not_file_wait;
        copier.row_copiers[BT_TABLE_FUNCTIONS] = copy_function_without_folders;
        copier.row_copiers[BT_TABLE_THREADS] = copy_thread_without_folders;
    }
    if (subset->leave_out & BT_DETAIL_ARGUMENTS)
        copier.row_copiers[BT_TABLE_THREADS] = copy_thread_without_commands;
    if (subset->leave_out & BT_DETAIL_VALUES)
        copier.row_copiers[BT_TABLE_ARGUMENTS] = copy_value_without_text;
    bt_copier_read_from(&copier, capture);
    if (!copy_info(&copier.to->info, subset, capture, range, progress, error)) {
        bt_capture_destroy(copier.to);
        return NULL;
    }
    if (cuts_events(subset, capture)) {
        copy_used_metrics(&copier, subset, range);
    } else {
        for (enum bt_table_id table = BT_TABLE_THREADS; table <= BT_TABLE_TRACKS; table++)
            bt_copy_table(&copier, table);
    }
    for (uint32_t track = 1; track < bt_row_count(capture, BT_TABLE_TRACKS); track++) {
        if (!wants_track(subset, capture, track))
            continue;
        bt_copy_held_value(&copier, track, range);
        if (!bt_copy_events(&copier, track, range, error)) {
            bt_capture_destroy(copier.to);
            return NULL;
        }
    }
    bt_copy_table(&copier, BT_TABLE_ARCS);
    if (!(subset->leave_out & BT_DETAIL_CODE))
        bt_copy_code(&copier, NULL);
    bt_copier_finish(&copier, cuts_time(subset, capture));
    return copier.to;
}
