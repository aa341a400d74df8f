#include "analyzer/model/timeline/sweep.h"

#include "analyzer/model/timeline/derived.h"
#include "analyzer/model/timeline/parallel.h"
#include "common/capture/scan.h"

#define MOST_CELLS 131072
#define FEWEST_CELLS 1024
#define MOST_BYTES (96U << 20)

/* Each is swept by one thread. A block that reaches into two is decoded twice. */
#define MOST_SLICES 16
#define FEWEST_CELLS_IN_A_SLICE 1024

/* Turns of threads on one CPU that begin in one cell. */
struct turns {
    int64_t start;
    int64_t end;
    int64_t longest_start;
    int64_t longest;
    uint32_t longest_thread;
    uint32_t count;
};

/* The turns that are shorter than a cell, and then the one that is not. */
#define TURNS_PER_CELL 2

/* The ns that a group's threads spent so in one cell. */
struct busy_time {
    double busy;
    double preempted;
};

struct sweep_cells {
    const struct bt_lanes *lanes;
    int64_t origin;
    int64_t spacing;
    size_t count;
    size_t slices;
    struct turns *turns;     /* by CPU and cell; NULL when they are not wanted */
    struct busy_time **busy; /* by group, likewise, and by cell */
};

struct bt_sweep {
    BT_ARRAY(struct bt_swept_group) groups;
    uint32_t *group_of; /* by track: an index plus one */
    size_t cpu_count;
    struct sweep_cells whole;
};

static struct sweep_cells make_cells(const struct bt_lanes *lanes, struct bt_range range,
                                     int64_t spacing)
{
    size_t count = (size_t)((range.to - range.from) / spacing) + 1;
    return (struct sweep_cells){
        .lanes = lanes,
        .origin = range.from,
        .spacing = spacing,
        .count = count,
        .slices = BT_MIN(count / FEWEST_CELLS_IN_A_SLICE + 1, MOST_SLICES),
        .busy = bt_allocate(lanes->sweep->groups.count, sizeof(struct busy_time *)),
    };
}

static void want_turns(struct sweep_cells *cells)
{
    if (!cells->turns)
        cells->turns = bt_allocate(cells->lanes->sweep->cpu_count * TURNS_PER_CELL,
                                   cells->count * sizeof *cells->turns);
}

static void want_load(struct sweep_cells *cells, size_t group)
{
    if (!cells->busy[group])
        cells->busy[group] = bt_allocate(cells->count, sizeof **cells->busy);
}

static void cells_deinit(struct sweep_cells *cells)
{
    for (size_t i = 0; cells->busy && i < cells->lanes->sweep->groups.count; i++)
        free(cells->busy[i]);
    free(cells->busy);
    free(cells->turns);
}

static int64_t start_of(const struct sweep_cells *cells, size_t cell)
{
    return cells->origin + (int64_t)cell * cells->spacing;
}

static size_t cell_at(const struct sweep_cells *cells, int64_t time)
{
    if (time <= cells->origin)
        return 0;
    return (size_t)BT_MIN((time - cells->origin) / cells->spacing, (int64_t)cells->count - 1);
}

static struct turns *turns_at(const struct sweep_cells *cells, size_t cpu, size_t cell)
{
    return &cells->turns[(cpu * cells->count + cell) * TURNS_PER_CELL];
}

static void join_turns(struct turns *turns, struct turns more)
{
    if (turns->count) {
        more.start = BT_MIN(turns->start, more.start);
        more.end = BT_MAX(turns->end, more.end);
        more.count = (uint32_t)BT_MIN((uint64_t)turns->count + more.count, UINT32_MAX);
    }
    if (turns->count && turns->longest >= more.longest) {
        more.longest_start = turns->longest_start;
        more.longest = turns->longest;
        more.longest_thread = turns->longest_thread;
    }
    *turns = more;
}

/* ---- Sweeping ---- */

static void add_turn(struct sweep_cells *cells, const struct bt_event *event, uint32_t thread)
{
    if (event->value >= 0 && event->value < (double)cells->lanes->sweep->cpu_count)
        join_turns(turns_at(cells, (size_t)event->value, cell_at(cells, event->time)) +
                       (event->duration >= cells->spacing),
                   (struct turns){event->time, bt_event_end(event), event->time, event->duration,
                                  thread, 1});
}

static void add_busy_time(const struct sweep_cells *cells, struct busy_time *busy,
                          struct bt_range span, bool is_preempted)
{
    for (size_t cell = cell_at(cells, span.from); span.from < span.to; cell++) {
        int64_t until = BT_MIN(start_of(cells, cell + 1), span.to);
        *(is_preempted ? &busy[cell].preempted : &busy[cell].busy) += (double)(until - span.from);
        span.from = until;
    }
}

static void sweep_track(struct sweep_cells *cells, uint32_t id, struct bt_range slice)
{
    const struct bt_lanes *lanes = cells->lanes;
    const struct bt_track *track = bt_track_at(lanes->capture, id);
    uint32_t group = lanes->sweep->group_of[id];
    struct busy_time *busy = group ? cells->busy[group - 1] : NULL;
    bool has_turns = cells->turns && bt_track_tells_cpus(track);
    if (!busy && !has_turns)
        return;
    /* A sample stands for the time around it. */
    int64_t reach = track->kind == BT_TRACK_SAMPLES ? lanes->sampling_interval / 2 + 1 : 0;
    int64_t counted_until = slice.from;
    BT_AUTO_SCAN scan =
        bt_scan_track(lanes->capture, id, (struct bt_range){slice.from - reach, slice.to + reach});
    for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
        uint32_t state =
            track->kind == BT_TRACK_STATES ? event->state & BT_STATE_MASK : BT_STATE_RUNNING;
        if (has_turns && state == BT_STATE_RUNNING &&
            (event->time >= slice.from || slice.from == cells->origin))
            add_turn(cells, event, track->thread);
        if (!busy || (state != BT_STATE_RUNNING && state != BT_STATE_PREEMPTED))
            continue;
        struct bt_range span = {BT_MAX(event->time - reach, counted_until),
                                BT_MIN(bt_event_end(event) + reach, slice.to)};
        add_busy_time(cells, busy, span, state == BT_STATE_PREEMPTED);
        counted_until = BT_MAX(counted_until, span.to);
    }
}

static void sweep_slice(void *context, size_t index)
{
    struct sweep_cells *cells = context;
    struct bt_range slice = {start_of(cells, cells->count * index / cells->slices),
                             start_of(cells, cells->count * (index + 1) / cells->slices)};
    for (uint32_t id = 1; id < bt_row_count(cells->lanes->capture, BT_TABLE_TRACKS); id++)
        sweep_track(cells, id, slice);
}

/* ---- The whole capture ---- */

static size_t count_cpus(const struct bt_capture *capture)
{
    size_t count = 0;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        if (!bt_track_tells_cpus(bt_track_at(capture, id)))
            continue;
        bt_array_for_each(block, &bt_track_events_at(capture, id)->blocks) {
            size_t last = (size_t)fmin(fmax(block->summary.maximum, 0), BT_MOST_CPUS - 1);
            count = BT_MAX(count, last + 1);
        }
    }
    return count;
}

static struct bt_load *describe_load(const struct sweep_cells *cells, size_t group)
{
    const struct bt_swept_group *swept = &cells->lanes->sweep->groups.items[group];
    struct bt_load *load = bt_new(struct bt_load);
    load->source = swept->source;
    double most_busy = 0, most_ready = 0;
    for (size_t i = 0; i < cells->count; i++) {
        const struct busy_time *time = &cells->busy[group][i];
        load->busy_time += time->busy;
        most_busy = fmax(most_busy, time->busy);
        most_ready = fmax(most_ready, time->busy + time->preempted);
    }
    load->most_busy = (int32_t)ceil(most_busy / (double)cells->spacing);
    load->most_busy_or_preempted = (int32_t)ceil(most_ready / (double)cells->spacing);
    return load;
}

static bool has_turns(const struct sweep_cells *cells, size_t cpu)
{
    for (size_t i = 0; i < cells->count * TURNS_PER_CELL; i++) {
        if (turns_at(cells, cpu, 0)[i].count)
            return true;
    }
    return false;
}

void bt_sweep_lanes(struct bt_lanes *lanes, const struct bt_swept_group *groups, size_t count)
{
    struct bt_sweep *sweep = lanes->sweep = bt_new(struct bt_sweep);
    sweep->cpu_count = count_cpus(lanes->capture);
    sweep->group_of =
        bt_allocate(bt_row_count(lanes->capture, BT_TABLE_TRACKS), sizeof *sweep->group_of);
    for (size_t i = 0; i < count; i++) {
        bt_array_push(&sweep->groups, groups[i]);
        bt_array_for_each(track, &groups[i].tracks)
            sweep->group_of[*track] = (uint32_t)i + 1;
    }
    size_t cell_size =
        sweep->cpu_count * TURNS_PER_CELL * sizeof(struct turns) + count * sizeof(struct busy_time);
    size_t wanted = BT_MIN(BT_MAX(MOST_BYTES / (cell_size + 1), FEWEST_CELLS), MOST_CELLS);
    struct sweep_cells *cells = &sweep->whole;
    *cells = make_cells(lanes, lanes->whole,
                        (lanes->whole.to - lanes->whole.from) / (int64_t)wanted + 1);
    want_turns(cells);
    for (size_t i = 0; i < count; i++)
        want_load(cells, i);
    bt_run_in_parallel(cells->slices, sweep_slice, cells);

    for (size_t i = 0; i < count; i++)
        lanes->lanes.items[groups[i].lane].load = describe_load(cells, i);
    for (uint32_t cpu = 0; cpu < sweep->cpu_count; cpu++) {
        if (has_turns(cells, cpu))
            bt_add_cpu_lane(lanes, cpu, 0);
    }
}

void bt_sweep_destroy(struct bt_sweep *sweep)
{
    if (!sweep)
        return;
    cells_deinit(&sweep->whole);
    bt_array_for_each(group, &sweep->groups)
        bt_array_deinit(&group->tracks);
    bt_array_deinit(&sweep->groups);
    free(sweep->group_of);
    free(sweep);
}

/* ---- Pictures ---- */

static void add_bundle(bt_bundles *bundles, struct turns *turns, struct bt_range range)
{
    if (turns->count && turns->end >= range.from)
        bt_array_push(bundles, (struct bt_bundle){
                                   .start = turns->start,
                                   .end = turns->end,
                                   .count = turns->count,
                                   .chief = {turns->longest_start, turns->longest,
                                             .peer = turns->longest_thread},
                               });
    turns->count = 0;
}

/* `stride` cells make a pixel. */
static void paint_cpu(const struct sweep_cells *cells, size_t cpu, struct bt_range range,
                      size_t stride, bt_bundles *bundles)
{
    const struct turns *all = turns_at(cells, cpu, 0);
    size_t per_pixel = stride * TURNS_PER_CELL;
    size_t first = cell_at(cells, range.from) * TURNS_PER_CELL;
    /* A turn that began long before may still go on. */
    while (first && !all[--first].count)
        continue;
    struct turns open = {0};
    for (size_t i = first / per_pixel * per_pixel;
         i < (cell_at(cells, range.to) + 1) * TURNS_PER_CELL; i++) {
        bool is_wide = all[i].longest >= (int64_t)stride * cells->spacing;
        if (is_wide || i % per_pixel == 0)
            add_bundle(bundles, &open, range);
        if (all[i].count)
            join_turns(&open, all[i]);
        if (is_wide)
            add_bundle(bundles, &open, range);
    }
    add_bundle(bundles, &open, range);
}

static void paint_load(const struct sweep_cells *cells, size_t group, struct bt_range range,
                       size_t stride, bt_load_cells *painted)
{
    for (size_t first = cell_at(cells, range.from) / stride * stride;
         first <= cell_at(cells, range.to); first += stride) {
        size_t end = BT_MIN(first + stride, cells->count);
        struct bt_load_cell cell = {.range = {start_of(cells, first), start_of(cells, end)}};
        double length = (double)(cell.range.to - cell.range.from);
        for (size_t i = first; i < end; i++) {
            cell.busy += cells->busy[group][i].busy / length;
            cell.preempted += cells->busy[group][i].preempted / length;
        }
        bt_array_push(painted, cell);
    }
}

static size_t group_at(const struct bt_sweep *sweep, size_t lane)
{
    return bt_array_bisect(group, &sweep->groups, group->lane < lane);
}

static struct sweep_cells sweep_again(const struct bt_lanes *lanes,
                                      const struct bt_picture *picture, struct bt_range range)
{
    int64_t spacing = BT_MAX(picture->grain, (range.to - range.from) / MOST_CELLS + 1);
    /* Cells count from the capture's start, so that they keep still while panning. */
    range.from -= (range.from - lanes->whole.from) % spacing;
    struct sweep_cells cells = make_cells(lanes, range, spacing);
    bt_array_for_each(result, &picture->lanes) {
        if (lanes->lanes.items[result->lane].kind == BT_LANE_CPU)
            want_turns(&cells);
        if (lanes->lanes.items[result->lane].kind == BT_LANE_GROUP)
            want_load(&cells, group_at(lanes->sweep, result->lane));
    }
    bt_run_in_parallel(cells.slices, sweep_slice, &cells);
    return cells;
}

void bt_sweep_paint(const struct bt_lanes *lanes, struct bt_picture *picture)
{
    struct bt_range range = {BT_MAX(picture->range.from, lanes->whole.from),
                             BT_MIN(picture->range.to, lanes->whole.to)};
    if (range.from > range.to)
        return;
    const struct sweep_cells *cells = &lanes->sweep->whole;
    BT_CLEANUP(cells_deinit) struct sweep_cells finer = {0};
    if (picture->grain < cells->spacing) {
        finer = sweep_again(lanes, picture, range);
        cells = &finer;
    }
    size_t stride = BT_MAX((size_t)BT_MIN(picture->grain / cells->spacing, MOST_CELLS), 1);
    bt_array_for_each(result, &picture->lanes) {
        const struct bt_lane *lane = &lanes->lanes.items[result->lane];
        if (lane->kind == BT_LANE_CPU)
            paint_cpu(cells, lane->cpu, range, stride, &result->events);
        if (lane->kind == BT_LANE_GROUP)
            paint_load(cells, group_at(lanes->sweep, result->lane), range, stride, &result->cells);
    }
}
