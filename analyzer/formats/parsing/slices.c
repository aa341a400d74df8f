#include "analyzer/formats/parsing/slices.h"

#include "analyzer/formats/importer.h"
#include "common/base/clock.h"
#include "common/base/units.h"

/* Writers round a start and a length each to a microsecond, so slices can overlap by this much. */
#define ROUNDING BT_MICROSECOND
/* How far from the innermost open slice an async end looks for its name. */
#define DEEPEST_MATCH 256

typedef BT_ARRAY(uint32_t) indexes;

#define COMPARE_BY(a, b, field)                                                                    \
    if ((a)->field != (b)->field)                                                                  \
    return BT_COMPARE((a)->field, (b)->field)

/* An async sequence may begin on one thread and end on another. */
static uint64_t sequence_of(const struct bt_slice *slice)
{
    return bt_map_pair(slice->sequence, slice->sequence ? 0 : slice->thread);
}

static int compare_starts(const struct bt_slice *a, const struct bt_slice *b)
{
    if (sequence_of(a) != sequence_of(b))
        return BT_COMPARE(sequence_of(a), sequence_of(b));
    return BT_COMPARE(a->start, b->start);
}

static int compare_as_written(const void *first, const void *second)
{
    const struct bt_slice *a = first, *b = second;
    int result = compare_starts(a, b);
    return result ? result : BT_COMPARE(a->order, b->order);
}

static int compare_outer_first(const void *first, const void *second)
{
    const struct bt_slice *a = first, *b = second;
    int result = compare_starts(a, b);
    if (result)
        return result;
    COMPARE_BY(b, a, end);
    return BT_COMPARE(a->order, b->order);
}

static int compare_by_track(const void *first, const void *second)
{
    const struct bt_slice *a = first, *b = second;
    COMPARE_BY(a, b, track);
    COMPARE_BY(a, b, start);
    return BT_COMPARE(a->end, b->end);
}

static bool has_key(const struct bt_capture *capture, uint32_t last, uint32_t key)
{
    while (last && bt_argument_at(capture, last)->name != key)
        last = bt_argument_at(capture, last)->previous;
    return last;
}

/* Where both lists have a key, the second holds. */
static uint32_t join_arguments(struct bt_capture *capture, uint32_t first, uint32_t second)
{
    if (!first || !second)
        return first | second;
    indexes backwards = {0};
    for (uint32_t id = second; id; id = bt_argument_at(capture, id)->previous)
        bt_array_push(&backwards, id);
    for (uint32_t id = first; id; id = bt_argument_at(capture, id)->previous) {
        if (!has_key(capture, second, bt_argument_at(capture, id)->name))
            bt_array_push(&backwards, id);
    }
    uint32_t last = 0;
    while (backwards.count) {
        struct bt_argument argument = *bt_argument_at(capture, backwards.items[--backwards.count]);
        argument.previous = last;
        last = bt_add_argument(capture, argument);
    }
    bt_array_deinit(&backwards);
    return last;
}

/* A thread's end closes its innermost slice, whatever its name. An async one goes by name. */
static bool close_slice(struct bt_capture *capture, bt_slices *slices, indexes *open,
                        const struct bt_slice *end)
{
    for (size_t i = open->count; i-- > 0 && open->count - i <= DEEPEST_MATCH;) {
        struct bt_slice *begin = &slices->items[open->items[i]];
        if (end->sequence && end->name && begin->name != end->name)
            continue;
        begin->end = end->start;
        begin->flags = end->flags;
        begin->arguments = join_arguments(capture, begin->arguments, end->arguments);
        bt_array_remove(open, i, 1);
        return true;
    }
    return false;
}

/* Leaves only whole slices. */
static void match_ends(struct bt_capture *capture, bt_slices *slices, int64_t trace_end)
{
    struct bt_info *info = &capture->info;
    for (size_t i = 0; i < slices->count; i++)
        slices->items[i].order = (uint32_t)i;
    bt_array_sort(slices, compare_as_written);
    indexes open = {0};
    uint64_t unopened = 0, unclosed = 0, sequence = 0;
    size_t kept = 0;
    for (size_t i = 0; i < slices->count; i++) {
        struct bt_slice slice = slices->items[i];
        if (sequence_of(&slice) != sequence)
            open.count = 0;
        sequence = sequence_of(&slice);
        if (slice.part == BT_SLICE_END) {
            bool closes = close_slice(capture, slices, &open, &slice);
            unclosed -= closes;
            unopened += !closes;
            continue;
        }
        if (slice.part == BT_SLICE_BEGIN) {
            slice.end = trace_end;
            slice.flags = BT_SPAN_UNFINISHED;
            bt_array_push(&open, (uint32_t)kept);
            unclosed++;
        }
        slices->items[kept++] = slice;
    }
    slices->count = kept;
    bt_array_deinit(&open);
    if (unclosed)
        bt_info_warn(info, "slices that never end are shown as unfinished: %s",
                     bt_show_count(unclosed).text);
    if (unopened)
        bt_info_warn(info, "ends of slices that never began are left out: %s",
                     bt_show_count(unopened).text);
}

/* The innermost slice that is still open where this one starts, or NULL. An overlap that only
 * rounding can have made is taken off the end of one of the two. */
static struct bt_slice *find_open(bt_slices *slices, indexes *around, struct bt_slice *slice)
{
    for (; around->count; around->count--) {
        struct bt_slice *open = &slices->items[bt_array_last(around)];
        int64_t inside = open->end - slice->start, outside = slice->end - open->end;
        if (sequence_of(open) != sequence_of(slice) || inside <= 0)
            continue;
        if (inside < ROUNDING && inside < outside && !slice->flags) {
            open->end = slice->start;
            continue;
        }
        if (outside > 0 && (outside <= ROUNDING || slice->flags & BT_SPAN_UNFINISHED))
            slice->end = open->end;
        return open;
    }
    return NULL;
}

/* Sets each slice's depth, stack and root, and lists the roots that need a lane. */
static void nest(struct bt_capture *capture, bt_slices *slices, indexes *roots)
{
    bt_array_sort(slices, compare_outer_first);
    indexes around = {0};
    uint64_t crossing = 0;
    for (uint32_t i = 0; i < slices->count; i++) {
        struct bt_slice *slice = &slices->items[i];
        const struct bt_slice *parent = find_open(slices, &around, slice);
        bool crosses = parent && slice->end > parent->end;
        if (crosses && !slice->sequence) {
            slice->category = bt_add_string(capture, "overlapping");
            crossing++;
        }
        parent = crosses ? NULL : parent;
        slice->root = parent ? parent->root : i;
        slice->depth = parent ? parent->depth + 1 : 0;
        slice->stack = bt_add_named_frame(capture, parent ? parent->stack : 0,
                                          bt_string_at(capture, slice->name), 0);
        if (crosses || (!parent && slice->sequence))
            bt_array_push(roots, i);
        if (!crosses)
            bt_array_push(&around, i);
    }
    bt_array_deinit(&around);
    if (crossing)
        bt_info_warn(&capture->info,
                     "slices that overlap another of their thread without nesting are on tracks of "
                     "their own, so that time counts twice: %s",
                     bt_show_count(crossing).text);
}

/* Where a root takes a lane, or gives it back. */
struct edge {
    uint64_t group; /* the thread and the category, which share lanes */
    int64_t time;
    uint32_t
        rank; /* at one time: ends, then the starts and the ends of empty slices, then starts */
    uint32_t root;
    bool is_end;
};

static int compare_edges(const void *first, const void *second)
{
    const struct edge *a = first, *b = second;
    COMPARE_BY(a, b, group);
    COMPARE_BY(a, b, time);
    COMPARE_BY(a, b, rank);
    COMPARE_BY(a, b, root);
    return BT_COMPARE(a->is_end, b->is_end);
}

/* Uses no more lanes than there are roots at one time. */
static void assign_lanes(bt_slices *slices, const indexes *roots)
{
    BT_ARRAY(struct edge) edges = {0};
    bt_array_for_each(root, roots) {
        const struct bt_slice *slice = &slices->items[*root];
        uint64_t group = bt_map_pair(slice->thread, slice->category);
        bool is_empty = slice->start == slice->end;
        bt_array_push(&edges, (struct edge){group, slice->start, is_empty ? 1 : 2, *root, false});
        bt_array_push(&edges, (struct edge){group, slice->end, is_empty ? 1 : 0, *root, true});
    }
    bt_array_sort(&edges, compare_edges);
    indexes free_lanes = {0};
    uint32_t lane_count = 0;
    bt_array_for_each(edge, &edges) {
        if (edge > edges.items && edge[-1].group != edge->group)
            free_lanes.count = lane_count = 0;
        struct bt_slice *slice = &slices->items[edge->root];
        if (edge->is_end)
            bt_array_push(&free_lanes, slice->lane);
        else
            slice->lane = free_lanes.count ? free_lanes.items[--free_lanes.count] : ++lane_count;
    }
    bt_array_deinit(&free_lanes);
    bt_array_deinit(&edges);
}

static uint32_t add_track(struct bt_capture *capture, const struct bt_slice *root, uint32_t depth)
{
    struct bt_metric metric = {.name = bt_add_string(capture, root->sequence ? "async" : "zones")};
    metric.unit = bt_add_string(capture, "ns");
    struct bt_track track = {.kind = BT_TRACK_ZONES,
                             .thread = root->thread,
                             .metric = bt_add_metric(capture, metric),
                             .name = root->lane ? root->category : 0,
                             .depth = depth};
    if (root->lane > 1) {
        BT_AUTO_FREE char *name =
            bt_format("%s #%u", bt_string_at(capture, track.name), root->lane);
        track.name = bt_add_string(capture, name);
    }
    return bt_add_track(capture, track);
}

bool bt_add_slices(struct bt_capture *capture, bt_slices *slices, int64_t trace_end,
                   const struct bt_progress *progress, struct bt_error *error)
{
    match_ends(capture, slices, trace_end);
    if (!bt_progress_report(progress, 0, 0, error))
        return false;
    indexes roots = {0};
    nest(capture, slices, &roots);
    assign_lanes(slices, &roots);
    bt_array_deinit(&roots);
    bt_array_for_each(slice, slices) {
        slice->track = add_track(capture, &slices->items[slice->root], slice->depth);
        if (!bt_import_is_within_limits(capture, error))
            return false;
    }
    if (!bt_progress_report(progress, 0, 0, error))
        return false;
    bt_array_sort(slices, compare_by_track);
    bt_array_for_each(slice, slices) {
        struct bt_event event = {.time = slice->start,
                                 .duration = slice->end - slice->start,
                                 .stack = slice->stack,
                                 .flags = slice->flags,
                                 .arguments = slice->arguments};
        if (!bt_add_event(capture, slice->track, &event, error))
            return false;
    }
    return true;
}
