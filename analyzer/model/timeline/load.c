#include "analyzer/model/timeline/load.h"

#include "common/capture/scan.h"

#define STEPS_PER_GRID_POINT 16
#define FEWEST_GRID_POINTS_PER_CELL 4

/* The numbers of threads from `time` on; until they are summed up, how those change then. */
struct bt_load_step {
    int64_t time;
    int32_t busy;
    int32_t preempted;
};

/* The ns that threads have spent so before a step. */
struct bt_load_sums {
    double busy;
    double preempted;
};

typedef BT_ARRAY(size_t) run_ends;

static void add_steps(struct bt_load *load, const struct bt_capture *capture, uint32_t track,
                      int64_t interval)
{
    int64_t last_end = INT64_MIN;
    BT_AUTO_SCAN scan = bt_scan_track(capture, track, BT_ALL_TIME);
    for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
        struct bt_range span = {event->time, bt_event_end(event)};
        uint32_t state =
            load->source == BT_LOAD_FROM_STATES ? event->state & BT_STATE_MASK : BT_STATE_RUNNING;
        if (load->source == BT_LOAD_FROM_SAMPLES)
            span = (struct bt_range){event->time - interval / 2, event->time + interval / 2 + 1};
        span.from = BT_MAX(span.from, last_end);
        int32_t busy = state == BT_STATE_RUNNING, preempted = state == BT_STATE_PREEMPTED;
        if (span.from >= span.to || !(busy || preempted))
            continue;
        if (span.from != last_end)
            bt_array_push(&load->steps, (struct bt_load_step){.time = span.from});
        bt_array_last(&load->steps).busy += busy;
        bt_array_last(&load->steps).preempted += preempted;
        bt_array_push(&load->steps, (struct bt_load_step){span.to, -busy, -preempted});
        last_end = span.to;
    }
}

/* Each thread's steps are in order already, which makes this several times as fast as qsort. */
static void merge_runs(struct bt_load *load, run_ends *ends)
{
    struct bt_load_step *from = load->steps.items;
    struct bt_load_step *to = bt_allocate(load->steps.count, sizeof *to);
    for (size_t width = 1; width < ends->count; width *= 2) {
        for (size_t run = 0, out = 0; run < ends->count; run += 2 * width) {
            size_t middle = ends->items[BT_MIN(run + width, ends->count) - 1];
            size_t end = ends->items[BT_MIN(run + 2 * width, ends->count) - 1];
            for (size_t left = out, right = middle; out < end; out++) {
                bool takes_left =
                    right == end || (left < middle && from[left].time <= from[right].time);
                to[out] = from[takes_left ? left++ : right++];
            }
        }
        struct bt_load_step *merged = to;
        to = from;
        from = merged;
    }
    free(to);
    load->steps.items = from;
    load->steps.capacity = load->steps.count;
}

static struct bt_load_sums sums_at(const struct bt_load *load, size_t index, int64_t time)
{
    const struct bt_load_step *step = &load->steps.items[index];
    double since = (double)(time - step->time);
    return (struct bt_load_sums){load->sums[index].busy + since * step->busy,
                                 load->sums[index].preempted + since * step->preempted};
}

/* Leaves one step for each time. */
static void sum_up(struct bt_load *load)
{
    struct bt_load_step *steps = load->steps.items, now = {0};
    load->sums = bt_allocate(load->steps.count, sizeof *load->sums);
    size_t kept = 0;
    for (size_t i = 0; i < load->steps.count; i++) {
        now = (struct bt_load_step){steps[i].time, now.busy + steps[i].busy,
                                    now.preempted + steps[i].preempted};
        if (i + 1 < load->steps.count && steps[i + 1].time == now.time)
            continue;
        if (kept)
            load->sums[kept] = sums_at(load, kept - 1, now.time);
        steps[kept++] = now;
        load->most_busy = BT_MAX(load->most_busy, now.busy);
        load->most_busy_or_preempted =
            BT_MAX(load->most_busy_or_preempted, now.busy + now.preempted);
    }
    load->steps.count = kept;
    load->busy_time = load->sums[kept - 1].busy;
}

/* Its last point is at or after the last step. */
static void make_grid(struct bt_load *load)
{
    size_t count = load->steps.count / STEPS_PER_GRID_POINT;
    if (!count)
        return;
    int64_t origin = load->steps.items[0].time;
    load->grid_spacing = (bt_array_last(&load->steps).time - origin) / (int64_t)count + 1;
    for (size_t point = 0, step = 0; point <= count; point++) {
        int64_t time = origin + (int64_t)point * load->grid_spacing;
        while (step + 1 < load->steps.count && load->steps.items[step + 1].time <= time)
            step++;
        bt_array_push(&load->grid, sums_at(load, step, time));
    }
}

struct bt_load *bt_load_create(const struct bt_capture *capture, enum bt_load_source source,
                               const bt_ids *tracks, int64_t interval)
{
    struct bt_load *load = bt_new(struct bt_load);
    load->source = source;
    run_ends ends = {0};
    bt_array_for_each(track, tracks) {
        add_steps(load, capture, *track, interval);
        bt_array_push(&ends, load->steps.count);
    }
    if (load->steps.count) {
        merge_runs(load, &ends);
        sum_up(load);
        make_grid(load);
    }
    bt_array_deinit(&ends);
    return load;
}

void bt_load_destroy(struct bt_load *load)
{
    if (!load)
        return;
    bt_array_deinit(&load->steps);
    free(load->sums);
    bt_array_deinit(&load->grid);
    free(load);
}

/* The last step at or before `time`, which is `first` or later; `first` when there is none. */
static size_t step_at(const struct bt_load *load, size_t first, int64_t time)
{
    size_t reach = 1;
    while (first + reach < load->steps.count && load->steps.items[first + reach].time <= time)
        reach *= 2;
    for (; reach; reach /= 2) {
        if (first + reach < load->steps.count && load->steps.items[first + reach].time <= time)
            first += reach;
    }
    return first;
}

static struct bt_load_cell cell_between(struct bt_range range, struct bt_load_sums before,
                                        struct bt_load_sums after)
{
    double length = (double)(range.to - range.from);
    return (struct bt_load_cell){range, (after.busy - before.busy) / length,
                                 (after.preempted - before.preempted) / length};
}

static void divide_by_grid(const struct bt_load *load, struct bt_range range, int64_t grain,
                           bt_load_cells *cells)
{
    int64_t origin = load->steps.items[0].time, spacing = load->grid_spacing;
    int64_t stride = (grain - 1) / spacing + 1, last = (int64_t)load->grid.count - 1;
    for (int64_t point = (range.from - origin) / spacing / stride * stride;
         point < last && origin + point * spacing < range.to; point += stride) {
        int64_t from = origin + point * spacing;
        bt_array_push(cells, cell_between((struct bt_range){from, from + stride * spacing},
                                          load->grid.items[point],
                                          load->grid.items[BT_MIN(point + stride, last)]));
    }
}

void bt_load_divide(const struct bt_load *load, struct bt_range range, int64_t grain,
                    bt_load_cells *cells)
{
    if (!load->steps.count)
        return;
    grain = BT_MAX(grain, 1);
    /* Cells count from the first step, so that they keep still while panning. */
    int64_t origin = load->steps.items[0].time;
    int64_t end = BT_MIN(range.to, bt_array_last(&load->steps).time);
    range.from = BT_MAX(range.from, origin);
    if (load->grid.count && grain / FEWEST_GRID_POINTS_PER_CELL >= load->grid_spacing) {
        divide_by_grid(load, range, grain, cells);
        return;
    }
    int64_t from = origin + (range.from - origin) / grain * grain;
    for (size_t first = step_at(load, 0, from); from < end;) {
        int64_t unchanged = BT_MIN(load->steps.items[first + 1].time, end) - from;
        int64_t length = BT_MAX(unchanged / grain, 1) * grain;
        size_t last = step_at(load, first, from + length);
        const struct bt_load_step *step = &load->steps.items[first];
        struct bt_load_cell cell = {{from, from + length}, step->busy, step->preempted};
        if (unchanged < length)
            cell = cell_between(cell.range, sums_at(load, first, from),
                                sums_at(load, last, from + length));
        bt_array_push(cells, cell);
        from += length;
        first = last;
    }
}
