#include "analyzer/model/hitches/list.h"

#include "analyzer/model/gpu/spans.h"
#include "common/base/clock.h"
#include "common/capture/scan.h"

#define MOST_UNFOLDED 40
/* From the end of a hitch to the trigger that it set off, or that a person pulled for it. */
#define LONGEST_AUTOMATIC_DELAY BT_SECOND
#define LONGEST_REACTION (3 * BT_SECOND)

void bt_hitch_list_init(struct bt_hitch_list *list, struct bt_hitches *hitches)
{
    *list = (struct bt_hitch_list){.hitches = *hitches};
    *hitches = (struct bt_hitches){0};
    size_t count = list->hitches.found.count;
    bt_hitch_groups_add(&list->causes, &list->hitches);
    list->cause_of = bt_allocate(count + 1, sizeof *list->cause_of);
    list->is_folded = bt_allocate(count + 1, sizeof *list->is_folded);
    for (uint32_t i = 0; i < count; i++) {
        list->cause_of[i] =
            (uint32_t)bt_hitch_groups_index_of(&list->causes, &list->hitches.found.items[i]);
        list->is_folded[list->cause_of[i]] = count > MOST_UNFOLDED;
        bt_array_push(&list->sorted, i);
    }
}

void bt_hitch_list_deinit(struct bt_hitch_list *list)
{
    bt_hitches_deinit(&list->hitches);
    bt_hitch_groups_deinit(&list->causes);
    free(list->cause_of);
    free(list->is_folded);
    bt_array_deinit(&list->sorted);
    bt_array_deinit(&list->rows);
    *list = (struct bt_hitch_list){0};
}

struct hitch_sorting {
    const struct bt_hitch_list *list;
    enum bt_hitch_order order;
    bool is_grouped;
};

/* The greater comes first. Ids settle ties, and both kinds were given in order of time. */
static int64_t size_by(enum bt_hitch_order order, int64_t cost, int64_t duration)
{
    return order == BT_HITCHES_BY_COST ? cost : order == BT_HITCHES_BY_DURATION ? duration : 0;
}

static int compare_listed(const void *first, const void *second, void *context)
{
    const struct hitch_sorting *sorting = context;
    const struct bt_hitch_list *list = sorting->list;
    uint32_t ids[] = {*(const uint32_t *)first, *(const uint32_t *)second};
    bool are_causes = sorting->is_grouped && list->cause_of[ids[0]] != list->cause_of[ids[1]];
    int64_t sizes[2];
    for (size_t i = 0; i < 2; i++) {
        const struct bt_hitch *hitch = &list->hitches.found.items[ids[i]];
        const struct bt_hitch_group *cause = &list->causes.groups.items[list->cause_of[ids[i]]];
        sizes[i] = are_causes ? size_by(sorting->order, cause->cost, cause->worst)
                              : size_by(sorting->order, bt_hitch_cost(hitch), hitch->duration);
        ids[i] = are_causes ? list->cause_of[ids[i]] : ids[i];
    }
    return sizes[0] != sizes[1] ? BT_COMPARE(sizes[1], sizes[0]) : BT_COMPARE(ids[0], ids[1]);
}

void bt_hitch_list_arrange(struct bt_hitch_list *list, enum bt_hitch_order order, bool is_grouped)
{
    const bt_ids *sorted = &list->sorted;
    if (sorted->count > 1)
        qsort_r(sorted->items, sorted->count, sizeof *sorted->items, compare_listed,
                &(struct hitch_sorting){list, order, is_grouped});
    list->rows.count = 0;
    for (uint32_t i = 0; i < sorted->count; i++) {
        uint32_t cause = list->cause_of[sorted->items[i]];
        uint32_t count = is_grouped ? (uint32_t)list->causes.groups.items[cause].count : 1;
        if (count == 1) {
            bt_array_push(&list->rows, (struct bt_hitch_row){BT_ROW_LONE_HITCH, cause, i, 1});
            continue;
        }
        if (!i || list->cause_of[sorted->items[i - 1]] != cause)
            bt_array_push(&list->rows, (struct bt_hitch_row){BT_ROW_CAUSE, cause, i, count});
        if (!list->is_folded[cause])
            bt_array_push(&list->rows, (struct bt_hitch_row){BT_ROW_HITCH_OF_CAUSE, cause, i, 1});
    }
}

uint32_t bt_hitch_list_chief(const struct bt_hitch_list *list, const struct bt_hitch_row *row)
{
    return row->kind == BT_ROW_CAUSE ? (uint32_t)list->causes.groups.items[row->cause].worst_index
                                     : list->sorted.items[row->first];
}

static const struct bt_hitch *longest_in(const struct bt_hitches *hitches, struct bt_range range)
{
    const struct bt_hitch *longest = NULL;
    bt_array_for_each(hitch, &hitches->found) {
        if (hitch->start < range.to && bt_hitch_range(hitch).to > range.from &&
            (!longest || hitch->duration > longest->duration))
            longest = hitch;
    }
    return longest;
}

const struct bt_hitch *bt_hitch_at_time(const struct bt_hitches *hitches, int64_t time)
{
    return longest_in(hitches, (struct bt_range){time, BT_MIN(time, BT_TIME_LIMIT) + 1});
}

static bool find_trigger(const struct bt_capture *capture, int64_t *time)
{
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        if (bt_track_at(capture, id)->kind != BT_TRACK_MARKS || bt_track_at(capture, id)->thread)
            continue;
        BT_AUTO_SCAN scan = bt_scan_track(capture, id, BT_ALL_TIME);
        for (const struct bt_event *mark; (mark = bt_scan_next(&scan));) {
            if (mark->mark == BT_MARK_TRIGGER) {
                *time = mark->time;
                return true;
            }
        }
    }
    return false;
}

const struct bt_hitch *bt_hitch_at_trigger(const struct bt_hitches *hitches,
                                           const struct bt_capture *capture)
{
    const char *trigger = capture->info.trigger;
    int64_t time;
    if (strcmp(trigger, "exit") == 0 || !find_trigger(capture, &time))
        return NULL;
    if (strcmp(trigger, "hotkey") == 0 || strcmp(trigger, "rpc") == 0)
        return longest_in(hitches, (struct bt_range){time - LONGEST_REACTION, time});
    const struct bt_hitch *last = NULL;
    bt_array_for_each(hitch, &hitches->found) {
        if (hitch->start + hitch->typical < time)
            last = hitch;
    }
    return last && bt_hitch_range(last).to > time - LONGEST_AUTOMATIC_DELAY ? last : NULL;
}

static uint32_t metric_to_explain(const struct bt_capture *capture, const struct bt_hitch *hitch)
{
    if (hitch->explanation.gpu_time)
        return bt_gpu_metric(capture);
    return bt_metric_with_role(capture,
                               hitch->cause == BT_CAUSE_BLOCKED ? BT_METRIC_WAIT : BT_METRIC_CPU);
}

void bt_selection_take_hitches(struct bt_selection *selection, const struct bt_capture *capture,
                               const struct bt_hitch *const *hitches, size_t count)
{
    bt_stretches *parts = &selection->parts;
    parts->count = selection->typical.count = selection->threads.count = 0;
    uint32_t metric = metric_to_explain(capture, hitches[0]);
    bool are_alike = true;
    for (size_t i = 0; i < count; i++) {
        bt_array_push(parts, bt_hitch_range(hitches[i]));
        are_alike &= metric_to_explain(capture, hitches[i]) == metric;
        if (bt_thread_at(capture, hitches[i]->thread)->kind != BT_OWNER_TASK &&
            bt_row_count(capture, BT_TABLE_THREADS) > 2)
            bt_selection_add_thread(selection, hitches[i]->thread);
    }
    bt_stretches_join(parts);
    selection->range = (struct bt_range){parts->items[0].from, bt_array_last(parts).to};
    parts->count = parts->count > 1 ? parts->count : 0;
    metric = are_alike ? metric : bt_metric_find(capture, "wall");
    selection->metric = metric ? metric : selection->metric;
}
