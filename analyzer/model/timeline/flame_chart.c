#include "analyzer/model/timeline/flame_chart.h"

/* A stretch of time with one stack. */
struct segment {
    int64_t start;
    int64_t end;
    uint32_t stack;
    uint64_t samples;
};

struct chart {
    const struct bt_chart_options *options;
    bt_boxes *boxes;
    uint32_t depth;
    uint32_t *path; /* of the segment in hand, by row: the stack that ends there */
    size_t *open;   /* by level: the box that the next segment may extend */
    uint32_t open_count;
    int64_t end;       /* of the last segment */
    int64_t preempted; /* since then */
    int64_t waited;    /* since then, without a stack */
};

/* Returns how many rows the path has. `is_folded` says whether the first is part of the trunk. */
static uint32_t read_path(struct chart *chart, uint32_t stack, bool *is_folded)
{
    const struct bt_shown_stack *stacks = chart->options->stacks;
    uint32_t shared = bt_stacks_shared(stacks, stack, chart->options->trunk);
    uint32_t saved = shared ? shared - 1 : 0, depth = stacks[stack].level - saved;
    *is_folded = shared;
    chart->depth = BT_MAX(chart->depth, depth);
    depth = BT_MIN(depth, chart->options->levels);
    stack = bt_stack_cut(stacks, stack, saved + depth);
    for (uint32_t row = depth; row--; stack = stacks[stack].parent)
        chart->path[row] = stack;
    return depth;
}

static bool continues(const struct chart *chart, uint32_t row)
{
    const struct bt_shown_stack *stacks = chart->options->stacks,
                                *frame = &stacks[chart->path[row]];
    const struct bt_box *open = &chart->boxes->items[chart->open[row]];
    return open->function == frame->function && stacks[open->stack].level == frame->level;
}

/* A segment that begins within `slack` of the last one continues it. */
static void add_segment(struct chart *chart, struct segment segment, int64_t slack)
{
    int64_t gap = chart->open_count ? segment.start - chart->end : 0;
    int64_t preempted = BT_MAX(BT_MIN(chart->preempted, gap), 0);
    int64_t waited = BT_MAX(BT_MIN(chart->waited, gap - preempted), 0), paused = preempted + waited;
    if (gap - paused > (paused ? 3 * slack : slack) ||
        waited / BT_LONGEST_BRIDGED_WAIT > chart->options->interval)
        chart->open_count = 0;
    else if (!paused && segment.samples)
        segment.start -= gap;
    segment.end = BT_MAX(segment.end, segment.start);

    bool is_folded;
    uint32_t depth = read_path(chart, segment.stack, &is_folded), kept = 0;
    while (kept < BT_MIN(depth, chart->open_count) && continues(chart, kept))
        kept++;
    for (uint32_t level = 0; level < depth; level++) {
        if (level >= kept) {
            chart->open[level] = chart->boxes->count;
            struct bt_box box = {
                .start = segment.start,
                .function = chart->options->stacks[chart->path[level]].function,
                .level = level,
                .stack = chart->path[level],
                .is_fold = is_folded && !level,
            };
            bt_array_push(chart->boxes, box);
        }
        struct bt_box *box = &chart->boxes->items[chart->open[level]];
        box->preempted += level < kept ? preempted : 0;
        box->waited += level < kept ? waited : 0;
        box->end = segment.end;
        box->count += segment.samples;
        box->waited += segment.samples ? 0 : segment.end - segment.start;
        box->is_estimate |= segment.samples > 1;
    }
    chart->open_count = depth;
    chart->end = segment.end;
    chart->preempted = chart->waited = 0;
}

/* The first span from `index` on in which the thread visibly did not run, or the count. */
static size_t next_pause(const bt_bundles *states, size_t index, int64_t grain)
{
    for (; index < states->count; index++) {
        const struct bt_event *span = &states->items[index].chief;
        if (span->duration >= grain && (span->state & BT_STATE_MASK) != BT_STATE_RUNNING)
            break;
    }
    return index;
}

/* Takes in the states from `index` on that are over by `time`, and returns the index after them. */
static size_t pass_states(struct chart *chart, const bt_bundles *states, size_t index, int64_t time,
                          int64_t grain)
{
    for (; index < states->count && states->items[index].end <= time; index++) {
        const struct bt_bundle *bundle = &states->items[index];
        chart->preempted += bt_bundle_time_in(bundle, BT_STATE_PREEMPTED);
        if (bundle->chief.duration < grain || !bt_bundle_time_in(bundle, BT_STATE_BLOCKED))
            continue;
        if (!bundle->chief.stack)
            chart->waited += bt_bundle_time_in(bundle, BT_STATE_BLOCKED);
        else
            add_segment(chart, (struct segment){bundle->start, bundle->end, bundle->chief.stack, 0},
                        chart->options->interval);
    }
    return index;
}

uint32_t bt_flame_chart(const struct bt_chart_options *options, const bt_bundles *samples,
                        const bt_bundles *states, bt_boxes *boxes)
{
    BT_AUTO_FREE uint32_t *path = bt_allocate(options->levels, sizeof *path);
    BT_AUTO_FREE size_t *open = bt_allocate(options->levels, sizeof *open);
    struct chart chart = {options, boxes, .path = path, .open = open, .end = INT64_MIN};
    int64_t grain = options->grain, reach = BT_MAX(options->interval / 2, 1), resumed = INT64_MIN;
    size_t passed = 0, pause = next_pause(states, 0, grain);
    for (size_t i = 0; i < samples->count; i++) {
        const struct bt_bundle *bundle = &samples->items[i];
        passed = pass_states(&chart, states, passed, bundle->start, grain);
        for (; pause < passed; pause = next_pause(states, pause + 1, grain))
            resumed = states->items[pause].end;
        struct segment segment = {
            .start = BT_MAX(bundle->start - reach, BT_MAX(chart.end, resumed)),
            .end = bundle->end + reach,
            .stack = bundle->chief.stack,
            .samples = bundle->count,
        };
        if (i + 1 < samples->count)
            segment.end = BT_MIN(segment.end, bundle->end + (bundle[1].start - bundle->end) / 2);
        /* The next sample would have come after the pause, so this one stands for the rest. */
        if (pause < states->count && states->items[pause].start <= bundle->end + 2 * reach &&
            (i + 1 == samples->count || states->items[pause].start < bundle[1].start))
            segment.end = states->items[pause].start;
        /* Samples jitter, and a gap of less than a pixel cannot be drawn. */
        add_segment(&chart, segment, BT_MAX(reach, grain));
    }
    pass_states(&chart, states, passed, INT64_MAX, grain);
    return chart.depth;
}
