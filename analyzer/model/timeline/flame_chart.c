#include "analyzer/model/timeline/flame_chart.h"

/* A stretch of time with one stack. */
struct segment {
    int64_t start;
    int64_t end;
    uint32_t stack;
    uint64_t samples;
};

struct chart {
    const struct bt_lanes *lanes;
    uint32_t levels;
    bt_boxes *boxes;
    uint32_t *path; /* the functions of the segment in hand, by level */
    size_t *open;   /* by level: the box that the next segment may extend */
    uint32_t open_count;
    int64_t end;       /* of the last segment */
    int64_t preempted; /* since then */
};

static uint32_t read_path(struct chart *chart, uint32_t stack)
{
    const struct bt_capture *capture = chart->lanes->capture;
    uint32_t depth = chart->lanes->stack_levels[stack];
    /* A lane mostly shows few of a stack's levels, and each step up may miss the cache. */
    while (depth && (depth - 1) / BT_SHORTCUT_LEVELS * BT_SHORTCUT_LEVELS >= chart->levels) {
        depth = (depth - 1) / BT_SHORTCUT_LEVELS * BT_SHORTCUT_LEVELS;
        stack = chart->lanes->stack_shortcuts[stack];
    }
    for (uint32_t level = depth; level--; stack = bt_stack_at(capture, stack)->parent) {
        if (level < chart->levels)
            chart->path[level] =
                bt_location_at(capture, bt_stack_at(capture, stack)->location)->function;
    }
    return BT_MIN(depth, chart->levels);
}

/* A segment that begins within `slack` of the last one continues it. */
static void add_segment(struct chart *chart, struct segment segment, int64_t slack)
{
    int64_t gap = chart->open_count ? segment.start - chart->end : 0;
    int64_t preempted = BT_MAX(BT_MIN(chart->preempted, gap), 0);
    if (gap - preempted > (preempted ? 3 * slack : slack))
        chart->open_count = 0;
    else if (!preempted && segment.samples)
        segment.start -= gap;
    segment.end = BT_MAX(segment.end, segment.start);

    uint32_t depth = read_path(chart, segment.stack), kept = 0;
    while (kept < BT_MIN(depth, chart->open_count) &&
           chart->boxes->items[chart->open[kept]].function == chart->path[kept])
        kept++;
    for (uint32_t level = 0; level < depth; level++) {
        if (level >= kept) {
            chart->open[level] = chart->boxes->count;
            struct bt_box box = {segment.start, .function = chart->path[level], .level = level};
            bt_array_push(chart->boxes, box);
        }
        struct bt_box *box = &chart->boxes->items[chart->open[level]];
        box->preempted += level < kept ? preempted : 0;
        box->end = segment.end;
        box->count += segment.samples;
        box->waited += segment.samples ? 0 : segment.end - segment.start;
        box->is_estimate |= segment.samples > 1;
    }
    chart->open_count = depth;
    chart->end = segment.end;
    chart->preempted = 0;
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
        if (bundle->chief.duration >= grain && bt_bundle_time_in(bundle, BT_STATE_BLOCKED))
            add_segment(chart, (struct segment){bundle->start, bundle->end, bundle->chief.stack, 0},
                        chart->lanes->sampling_interval);
    }
    return index;
}

void bt_flame_chart(const struct bt_lanes *lanes, const bt_bundles *samples,
                    const bt_bundles *states, int64_t grain, uint32_t levels, bt_boxes *boxes)
{
    BT_AUTO_FREE uint32_t *path = bt_allocate(levels, sizeof *path);
    BT_AUTO_FREE size_t *open = bt_allocate(levels, sizeof *open);
    struct chart chart = {lanes, levels, boxes, path, open, .end = INT64_MIN};
    int64_t reach = BT_MAX(lanes->sampling_interval / 2, 1), resumed = INT64_MIN;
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
}
