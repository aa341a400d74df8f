#include "analyzer/model/selection.h"

#include "analyzer/model/walk.h"

#include <math.h>

#define WALL_NAME "wall"

const struct bt_metric *bt_metric_row(const struct bt_capture *capture, uint32_t metric)
{
    return bt_metric_at(capture, metric == BT_WALL_METRIC ? 0 : metric);
}

const char *bt_metric_name(const struct bt_capture *capture, uint32_t metric)
{
    if (metric == BT_WALL_METRIC)
        return WALL_NAME;
    return bt_string_at(capture, bt_metric_at(capture, metric)->name);
}

const char *bt_metric_unit(const struct bt_capture *capture, uint32_t metric)
{
    if (metric == BT_WALL_METRIC)
        return "ns";
    return bt_string_at(capture, bt_metric_at(capture, metric)->unit);
}

bool bt_metric_is_time(const struct bt_capture *capture, uint32_t metric)
{
    return strcmp(bt_metric_unit(capture, metric), "ns") == 0;
}

struct bt_shown bt_metric_show(const struct bt_capture *capture, uint32_t metric, double weight)
{
    if (bt_metric_is_time(capture, metric))
        return bt_show_duration(weight);
    double size = fabs(weight);
    if (!(size < 0x1p63) || (size < 1000 && size != floor(size)))
        return bt_show_fixed(weight, 2);
    bool is_bytes = strcmp(bt_metric_unit(capture, metric), "bytes") == 0;
    struct bt_shown shown = (is_bytes ? bt_show_size : bt_show_count)((uint64_t)round(size));
    if (weight < 0) {
        memmove(shown.text + 1, shown.text, sizeof shown.text - 1);
        shown.text[0] = '-';
    }
    return shown;
}

static bool has_states(const struct bt_capture *capture)
{
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        if (track->kind == BT_TRACK_STATES && bt_track_events_at(capture, id)->count &&
            !(bt_thread_at(capture, track->thread)->flags & BT_THREAD_FOREIGN))
            return true;
    }
    return false;
}

uint32_t bt_metric_find(const struct bt_capture *capture, const char *name)
{
    for (uint32_t metric = 1; metric < bt_row_count(capture, BT_TABLE_METRICS); metric++) {
        if (strcmp(bt_metric_name(capture, metric), name) == 0)
            return metric;
    }
    return strcmp(name, WALL_NAME) == 0 && has_states(capture) ? BT_WALL_METRIC : 0;
}

static bool has_state(const struct bt_capture *capture, uint32_t track, enum bt_state state)
{
    BT_AUTO_SCAN scan = bt_scan_track(capture, track, BT_ALL_TIME);
    for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
        if (bt_event_state(event) == state)
            return true;
    }
    return false;
}

void bt_metrics_list(const struct bt_capture *capture, bt_ids *metrics)
{
    uint32_t count = bt_row_count(capture, BT_TABLE_METRICS);
    uint32_t cpu = bt_metric_with_role(capture, BT_METRIC_CPU);
    BT_AUTO_FREE bool *has_data = bt_allocate(count, sizeof *has_data);
    has_data[0] = true; /* so that no track is read on behalf of a metric that is not there */
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        if (bt_thread_at(capture, track->thread)->flags & BT_THREAD_FOREIGN)
            continue;
        if (track->kind != BT_TRACK_STATES) {
            has_data[track->metric] |= bt_track_events_at(capture, id)->count > 0;
            continue;
        }
        if (!has_data[track->metric])
            has_data[track->metric] = has_state(capture, id, BT_STATE_BLOCKED);
        /* A program that ran only in the kernel has no samples, and yet took CPU time. */
        if (!has_data[cpu])
            has_data[cpu] = has_state(capture, id, BT_STATE_RUNNING);
    }
    /* A gmon.out with calls and no samples still has a table to show. */
    has_data[cpu] |= bt_row_count(capture, BT_TABLE_ARCS) > 1;

    uint32_t first[] = {cpu, bt_metric_with_role(capture, BT_METRIC_WAIT),
                        bt_metric_with_role(capture, BT_METRIC_ZONES)};
    for (size_t i = 0; i < BT_COUNT_OF(first); i++) {
        if (first[i] && has_data[first[i]])
            bt_array_push(metrics, first[i]);
        has_data[first[i]] = false;
    }
    for (uint32_t metric = 1; metric < count; metric++) {
        if (has_data[metric])
            bt_array_push(metrics, metric);
    }
}

void bt_metrics_list_choices(const struct bt_capture *capture, bt_ids *metrics)
{
    bt_metrics_list(capture, metrics);
    if (bt_metric_find(capture, WALL_NAME) == BT_WALL_METRIC)
        bt_array_push(metrics, BT_WALL_METRIC);
}

uint32_t bt_metric_default(const struct bt_capture *capture)
{
    const char *stated = capture->info.default_metric;
    uint32_t metric = *stated ? bt_metric_find(capture, stated) : 0;
    if (metric)
        return metric;
    bt_ids metrics = {0};
    bt_metrics_list(capture, &metrics);
    metric = metrics.count ? metrics.items[0] : 0;
    bt_array_deinit(&metrics);
    return metric;
}

void bt_selection_init(struct bt_selection *selection, const struct bt_capture *capture)
{
    *selection = (struct bt_selection){.range = BT_ALL_TIME, .metric = bt_metric_default(capture)};
}

void bt_selection_copy_folding(struct bt_selection *to, const struct bt_selection *from)
{
    to->folds_inlined = from->folds_inlined;
    bt_texts_deinit(&to->collapsed);
    bt_array_for_each(pattern, &from->collapsed)
        bt_texts_add(&to->collapsed, *pattern);
}

void bt_selection_copy(struct bt_selection *to, const struct bt_selection *from)
{
    *to = (struct bt_selection){.range = from->range, .metric = from->metric};
    bt_selection_copy_folding(to, from);
    bt_array_for_each(pattern, &from->own)
        bt_texts_add(&to->own, *pattern);
    bt_array_for_each(range, &from->typical)
        bt_array_push(&to->typical, *range);
    bt_array_for_each(part, &from->parts)
        bt_array_push(&to->parts, *part);
    bt_array_for_each(thread, &from->threads)
        bt_array_push(&to->threads, *thread);
}

void bt_selection_deinit(struct bt_selection *selection)
{
    bt_array_deinit(&selection->threads);
    bt_texts_deinit(&selection->collapsed);
    bt_texts_deinit(&selection->own);
    bt_array_deinit(&selection->typical);
    bt_array_deinit(&selection->parts);
}

static int compare_ids(const void *a, const void *b)
{
    return BT_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static bool lists_thread(const struct bt_selection *selection, uint32_t thread)
{
    const bt_ids *threads = &selection->threads;
    return threads->count &&
           bsearch(&thread, threads->items, threads->count, sizeof thread, compare_ids);
}

void bt_selection_add_thread(struct bt_selection *selection, uint32_t thread)
{
    bt_ids *threads = &selection->threads;
    if (lists_thread(selection, thread))
        return;
    bt_array_push(threads, thread);
    size_t place = threads->count - 1;
    for (; place > 0 && threads->items[place - 1] > thread; place--)
        threads->items[place] = threads->items[place - 1];
    threads->items[place] = thread;
}

/* A task that is named for its labels, `a=1, b=2`, goes by each of them. */
static bool has_label(const char *labels, const char *label)
{
    size_t length = strlen(label);
    for (const char *found = labels; strchr(label, '=') && (found = strstr(found, label));
         found++) {
        if ((found == labels || (found >= labels + 2 && strncmp(found - 2, ", ", 2) == 0)) &&
            (!found[length] || strncmp(found + length, ", ", 2) == 0))
            return true;
    }
    return false;
}

bool bt_selection_add_named_threads(struct bt_selection *selection,
                                    const struct bt_capture *capture, const char *tid_or_name)
{
    int64_t tid;
    bool is_number =
        bt_parse_integer(tid_or_name, INT64_MIN, INT64_MAX, &tid, &(struct bt_error){0});
    bool found = false;
    for (int by_process = 0; by_process <= 1 && !found; by_process++) {
        for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_THREADS); id++) {
            const struct bt_thread *thread = bt_thread_at(capture, id);
            const char *name = bt_string_at(capture, by_process ? thread->process : thread->name);
            if ((is_number && thread->tid == tid) || strcmp(name, tid_or_name) == 0 ||
                (thread->kind == BT_OWNER_TASK && has_label(name, tid_or_name))) {
                bt_selection_add_thread(selection, id);
                found = true;
            }
        }
    }
    return found;
}

bool bt_selection_has_thread(const struct bt_selection *selection, const struct bt_capture *capture,
                             uint32_t thread)
{
    if (selection->threads.count)
        return lists_thread(selection, thread);
    return !(bt_thread_at(capture, thread)->flags & BT_THREAD_FOREIGN);
}

struct bt_range bt_selection_extent(const struct bt_selection *selection,
                                    const struct bt_capture *capture)
{
    int64_t from = BT_MAX(selection->range.from, capture->info.start);
    int64_t to = BT_MIN(selection->range.to, capture->info.end);
    return (struct bt_range){from, BT_MAX(from, to)};
}

bool bt_selection_touches(const struct bt_selection *selection, const struct bt_event *event)
{
    size_t part = bt_stretches_first_reaching(&selection->parts, event->time);
    return part < bt_selection_part_count(selection) &&
           bt_event_in_range(event, bt_selection_part(selection, part));
}

int64_t bt_selection_length(const struct bt_selection *selection, const struct bt_capture *capture)
{
    struct bt_range extent = bt_selection_extent(selection, capture);
    return selection->parts.count ? bt_stretches_cover(&selection->parts, NULL, extent)
                                  : extent.to - extent.from;
}
