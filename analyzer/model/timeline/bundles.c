#include "analyzer/model/timeline/bundles.h"

#include "common/capture/scan.h"

#define RUN_EVENTS 64
/* At 160 KiB each, enough for a screen of tracks. */
#define DECODED_BLOCKS 256

struct block_bundles {
    uint64_t first_index;
    struct bt_bundle whole;
    bt_bundles runs; /* empty until the block has been decoded once */
};

struct decoded_block {
    uint32_t track;
    size_t block;
    uint64_t last_use;
    bt_events events;
};

struct bt_bundler {
    const struct bt_capture *capture;
    struct block_bundles **tracks; /* by track id and block; NULL until a track is asked for */
    struct decoded_block decoded[DECODED_BLOCKS];
    uint64_t uses;
};

/* One call of bt_bundle_track. */
struct walk {
    struct bt_bundler *bundler;
    uint32_t track;
    uint32_t kind;
    struct bt_range range;
    int64_t grain;
    bt_bundles *bundles;
    int64_t open_until; /* what starts before this joins the last bundle */
};

struct bt_bundler *bt_bundler_create(const struct bt_capture *capture)
{
    struct bt_bundler *bundler = bt_new(struct bt_bundler);
    bundler->capture = capture;
    bundler->tracks = bt_allocate(bt_row_count(capture, BT_TABLE_TRACKS), sizeof *bundler->tracks);
    return bundler;
}

void bt_bundler_destroy(struct bt_bundler *bundler)
{
    for (uint32_t track = 1; track < bt_row_count(bundler->capture, BT_TABLE_TRACKS); track++) {
        size_t count = bt_track_events_at(bundler->capture, track)->blocks.count;
        for (size_t block = 0; bundler->tracks[track] && block < count; block++)
            bt_array_deinit(&bundler->tracks[track][block].runs);
        free(bundler->tracks[track]);
    }
    for (size_t i = 0; i < DECODED_BLOCKS; i++)
        bt_array_deinit(&bundler->decoded[i].events);
    free(bundler->tracks);
    free(bundler);
}

static const bt_events *decode(struct bt_bundler *bundler, uint32_t track, size_t block)
{
    struct decoded_block *slot = bundler->decoded;
    for (size_t i = 0; i < DECODED_BLOCKS; i++) {
        struct decoded_block *other = &bundler->decoded[i];
        if (other->track == track && other->block == block) {
            other->last_use = ++bundler->uses;
            return &other->events;
        }
        if (other->last_use < slot->last_use)
            slot = other;
    }
    *slot = (struct decoded_block){track, block, ++bundler->uses, slot->events};
    bt_read_block(bundler->capture, track, block, &slot->events);
    return &slot->events;
}

static struct block_bundles *blocks_of(struct bt_bundler *bundler, uint32_t track)
{
    if (!bundler->tracks[track]) {
        const struct bt_track_events *events = bt_track_events_at(bundler->capture, track);
        struct block_bundles *blocks = bt_allocate(events->blocks.count + 1, sizeof *blocks);
        for (size_t i = 0; i < events->blocks.count; i++)
            blocks[i + 1].first_index =
                blocks[i].first_index + events->blocks.items[i].summary.count;
        bundler->tracks[track] = blocks;
    }
    return bundler->tracks[track];
}

static struct bt_bundle bundle_of_event(uint32_t kind, const struct bt_event *event, uint64_t index)
{
    struct bt_bundle bundle = {
        .start = event->time,
        .end = bt_event_end(event),
        .count = 1,
        .chief = *event,
        .chief_index = index,
        .minimum = event->value,
        .maximum = event->value,
        .last = event->value,
    };
    uint32_t state = event->state & BT_STATE_MASK;
    if (kind == BT_TRACK_STATES && state <= BT_STATE_BLOCKED)
        bundle.in_state[state] = event->duration;
    return bundle;
}

static struct bt_bundle bundle_of_summary(const struct bt_summary *summary)
{
    return (struct bt_bundle){
        .start = summary->start,
        .end = summary->end,
        .count = summary->count,
        .chief = {.time = summary->start, .duration = summary->longest},
    };
}

/* Always taking the first sample of a pixel would show only what a thread does on waking. */
static bool takes_over(const struct bt_bundle *bundle, const struct bt_bundle *later)
{
    if (later->chief.duration != bundle->chief.duration)
        return later->chief.duration > bundle->chief.duration;
    return bt_hash_combine(later->chief_index, 1) % (bundle->count + later->count) < later->count;
}

static void merge(struct bt_bundle *bundle, const struct bt_bundle *later)
{
    if (!bundle->count) {
        *bundle = *later;
        return;
    }
    if (takes_over(bundle, later)) {
        bundle->chief = later->chief;
        bundle->chief_index = later->chief_index;
    }
    bundle->end = BT_MAX(bundle->end, later->end);
    bundle->count += later->count;
    bundle->minimum = BT_MIN(bundle->minimum, later->minimum);
    bundle->maximum = BT_MAX(bundle->maximum, later->maximum);
    bundle->last = later->last;
    for (size_t state = 0; state < BT_COUNT_OF(bundle->in_state); state++)
        bundle->in_state[state] += later->in_state[state];
}

static void summarize_runs(uint32_t kind, const bt_events *events, struct block_bundles *block)
{
    bt_array_resize(&block->runs, (events->count + RUN_EVENTS - 1) / RUN_EVENTS);
    for (size_t i = 0; i < events->count; i++) {
        struct bt_bundle one = bundle_of_event(kind, &events->items[i], block->first_index + i);
        merge(&block->runs.items[i / RUN_EVENTS], &one);
    }
    bt_array_for_each(run, &block->runs)
        merge(&block->whole, run);
}

static bool touches(const struct walk *walk, int64_t start, int64_t end)
{
    return start < walk->range.to && end >= walk->range.from;
}

static bool is_narrow(const struct walk *walk, int64_t start, int64_t end)
{
    return end - start < walk->grain;
}

/* The grid is fixed to the clock, not to the range, so that bundles keep still while panning. */
static void emit(struct walk *walk, const struct bt_bundle *bundle)
{
    bool narrow = is_narrow(walk, bundle->start, bundle->end);
    if (narrow && bundle->start < walk->open_until) {
        merge(&bt_array_last(walk->bundles), bundle);
        return;
    }
    bt_array_push(walk->bundles, *bundle);
    int64_t into_cell = bundle->start % walk->grain;
    int64_t cell_end = bundle->start - into_cell + (into_cell < 0 ? 0 : walk->grain);
    walk->open_until = narrow ? cell_end : INT64_MIN;
}

static void walk_runs(struct walk *walk, size_t index, const struct block_bundles *block)
{
    const bt_events *events = NULL;
    for (size_t r = 0; r < block->runs.count; r++) {
        const struct bt_bundle *run = &block->runs.items[r];
        if (!touches(walk, run->start, run->end))
            continue;
        if (is_narrow(walk, run->start, run->end)) {
            emit(walk, run);
            continue;
        }
        events = events ? events : decode(walk->bundler, walk->track, index);
        for (size_t i = r * RUN_EVENTS; i < BT_MIN((r + 1) * RUN_EVENTS, events->count); i++) {
            const struct bt_event *event = &events->items[i];
            if (!touches(walk, event->time, bt_event_end(event)))
                continue;
            struct bt_bundle one = bundle_of_event(walk->kind, event, block->first_index + i);
            emit(walk, &one);
        }
    }
}

static void walk_block(struct walk *walk, size_t index, const struct bt_summary *summary)
{
    struct block_bundles *block = &blocks_of(walk->bundler, walk->track)[index];
    bool narrow = is_narrow(walk, summary->start, summary->end);
    /* Only zones come in such numbers that decoding each block once would delay the picture. */
    if (narrow && walk->kind == BT_TRACK_ZONES && summary->count > RUN_EVENTS) {
        struct bt_bundle whole = bundle_of_summary(summary);
        emit(walk, &whole);
        return;
    }
    if (!block->runs.count)
        summarize_runs(walk->kind, decode(walk->bundler, walk->track, index), block);
    if (narrow && block->whole.count)
        emit(walk, &block->whole);
    else
        walk_runs(walk, index, block);
}

void bt_bundle_track(struct bt_bundler *bundler, uint32_t track, struct bt_range range,
                     int64_t grain, bt_bundles *bundles)
{
    if (!track)
        return;
    struct walk walk = {
        .bundler = bundler,
        .track = track,
        .kind = bt_track_at(bundler->capture, track)->kind,
        .range = range,
        .grain = BT_MAX(grain, 1),
        .bundles = bundles,
        .open_until = INT64_MIN,
    };
    const struct bt_track_events *events = bt_track_events_at(bundler->capture, track);
    for (size_t i = bt_first_block_reaching(events, range.from); i < events->blocks.count; i++) {
        const struct bt_summary *summary = &events->blocks.items[i].summary;
        if (summary->start >= range.to)
            break;
        if (touches(&walk, summary->start, summary->end))
            walk_block(&walk, i, summary);
    }
}

int64_t bt_bundler_previous_time(struct bt_bundler *bundler, uint32_t track, int64_t time)
{
    const struct bt_track_events *events = bt_track_events_at(bundler->capture, track);
    size_t index = BT_MIN(bt_first_block_reaching(events, time) + 1, events->blocks.count);
    while (index && events->blocks.items[index - 1].summary.start > time)
        index--;
    int64_t previous = time;
    if (index) {
        const bt_events *decoded = decode(bundler, track, index - 1);
        for (size_t i = 0; i < decoded->count && decoded->items[i].time <= time; i++)
            previous = decoded->items[i].time;
    }
    return previous;
}
