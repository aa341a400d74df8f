#include "analyzer/model/timeline/bundles.h"

#include "analyzer/model/timeline/parallel.h"
#include "common/capture/coding/digest.h"
#include "common/capture/scan.h"

#include <math.h>

/* At 192 KiB each, enough for a bundler's part of a screen of tracks. */
#define DECODED_BLOCKS 64
/* A block's finest layer has a bundle for about so many events. That bounds both the memory of
 * layers and the events that a pixel can ask to be decoded. */
#define EVENTS_PER_BUNDLE 6
#define LAYER_RATIO 4
/* With more events than this, zones apart, a capture is vast and its layers are coarser. */
#define MOST_EVENTS_PREPARED 18000000

/* A block's bundles at one grain, from which those of coarser pictures are merged. */
struct layer {
    int64_t widest; /* of the bundles that hold several events */
    bt_bundles bundles;
};

struct block_layers {
    uint64_t first_index;
    bool is_made;
    BT_ARRAY(struct layer) layers; /* the finest first */
    /* Zones: the whole block, for grains from this on, so that a wide picture reads no digests. */
    int64_t whole_grain;
    struct bt_stretch whole;
};

struct decoded_block {
    uint32_t track;
    size_t block;
    uint64_t last_use;
    bt_events events;
};

/* What making layers needs for a moment, so one for each thread. */
struct room {
    bt_events events;
    bt_outline outline;
    bt_sums sums;
    bt_bundles unfitted;
};

struct bt_bundler {
    const struct bt_capture *capture;
    struct block_layers **tracks; /* by track id and block; NULL until a track is asked for */
    bool is_copy;
    bool is_vast;
    uint32_t events_per_bundle;
    struct decoded_block decoded[DECODED_BLOCKS];
    uint64_t uses;
    struct room room;
};

/* Bundling at one grain, for a picture or a layer. */
struct walk {
    struct bt_bundler *bundler;
    uint32_t track;
    uint32_t kind;
    struct bt_range range;
    int64_t grain;
    bt_bundles *bundles;
    int64_t open_until; /* what starts before this joins the last bundle */
};

static uint64_t count_layered_events(const struct bt_capture *capture)
{
    uint64_t count = 0;
    for (uint32_t track = 1; track < bt_row_count(capture, BT_TABLE_TRACKS); track++) {
        if (bt_track_at(capture, track)->kind != BT_TRACK_ZONES)
            count += bt_track_events_at(capture, track)->count;
    }
    return count;
}

bool bt_capture_is_vast(const struct bt_capture *capture)
{
    return capture->leaves_digests_in_file || count_layered_events(capture) > MOST_EVENTS_PREPARED;
}

struct bt_bundler *bt_bundler_create(const struct bt_capture *capture)
{
    struct bt_bundler *bundler = bt_new(struct bt_bundler);
    bundler->capture = capture;
    bundler->is_vast = bt_capture_is_vast(capture);
    bundler->events_per_bundle =
        EVENTS_PER_BUNDLE * (uint32_t)(count_layered_events(capture) / MOST_EVENTS_PREPARED + 1);
    bundler->tracks = bt_allocate(bt_row_count(capture, BT_TABLE_TRACKS), sizeof *bundler->tracks);
    return bundler;
}

static void room_deinit(struct room *room)
{
    bt_array_deinit(&room->events);
    bt_array_deinit(&room->outline);
    bt_array_deinit(&room->sums);
    bt_array_deinit(&room->unfitted);
}

struct bt_bundler *bt_bundler_share(const struct bt_bundler *prepared)
{
    struct bt_bundler *bundler = bt_new(struct bt_bundler);
    bundler->capture = prepared->capture;
    bundler->tracks = prepared->tracks;
    bundler->is_copy = true;
    bundler->is_vast = prepared->is_vast;
    bundler->events_per_bundle = prepared->events_per_bundle;
    return bundler;
}

static void destroy_layers(struct bt_bundler *bundler)
{
    for (uint32_t track = 1; track < bt_row_count(bundler->capture, BT_TABLE_TRACKS); track++) {
        size_t count = bt_track_events_at(bundler->capture, track)->blocks.count;
        for (size_t block = 0; bundler->tracks[track] && block < count; block++) {
            bt_array_for_each(layer, &bundler->tracks[track][block].layers)
                bt_array_deinit(&layer->bundles);
            bt_array_deinit(&bundler->tracks[track][block].layers);
        }
        free(bundler->tracks[track]);
    }
    free(bundler->tracks);
}

void bt_bundler_destroy(struct bt_bundler *bundler)
{
    if (!bundler->is_copy)
        destroy_layers(bundler);
    for (size_t i = 0; i < DECODED_BLOCKS; i++)
        bt_array_deinit(&bundler->decoded[i].events);
    room_deinit(&bundler->room);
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

static struct block_layers *blocks_of(struct bt_bundler *bundler, uint32_t track)
{
    if (!bundler->tracks[track]) {
        const struct bt_track_events *events = bt_track_events_at(bundler->capture, track);
        struct block_layers *blocks = bt_allocate(events->blocks.count + 1, sizeof *blocks);
        for (size_t i = 0; i < events->blocks.count; i++)
            blocks[i + 1].first_index =
                blocks[i].first_index + events->blocks.items[i].summary.count;
        bundler->tracks[track] = blocks;
    }
    return bundler->tracks[track];
}

static struct walk begin_walk(struct bt_bundler *bundler, uint32_t track, struct bt_range range,
                              int64_t grain, bt_bundles *bundles)
{
    return (struct walk){
        .bundler = bundler,
        .track = track,
        .kind = bt_track_at(bundler->capture, track)->kind,
        .range = range,
        .grain = BT_MAX(grain, 1),
        .bundles = bundles,
        .open_until = INT64_MIN,
    };
}

static bool touches(const struct walk *walk, int64_t start, int64_t end)
{
    return start < walk->range.to && end >= walk->range.from;
}

/* The bundle that takes what lasts from `start` to `end`; in a new one, `count` is 0. The grid is
 * fixed to the clock, not to the range, so that bundles keep still while panning. */
static inline struct bt_bundle *bundle_for(struct walk *walk, int64_t start, int64_t end)
{
    static const struct bt_bundle no_states = {.chief.duration = -1};
    static const struct bt_bundle no_values = {
        .chief.duration = -1, .minimum = INFINITY, .maximum = -INFINITY};
    bool is_narrow = end - start < walk->grain;
    if (is_narrow && start < walk->open_until) {
        struct bt_bundle *open = &bt_array_last(walk->bundles);
        open->end = BT_MAX(open->end, end);
        return open;
    }
    walk->open_until = INT64_MIN;
    if (is_narrow) {
        int64_t into_cell = start % walk->grain;
        walk->open_until = start - into_cell + (into_cell < 0 ? 0 : walk->grain);
    }
    bt_array_reserve(walk->bundles, walk->bundles->count + 1);
    struct bt_bundle *bundle = &walk->bundles->items[walk->bundles->count++];
    memcpy(bundle, walk->kind == BT_TRACK_STATES ? &no_states : &no_values, sizeof *bundle);
    bundle->start = start;
    bundle->end = end;
    return bundle;
}

/* Counts in `count` events, whose chief takes over if it is longer. Among equals it does so by
 * lot: always taking the first sample of a pixel would show only what a thread does on waking. The
 * lot is drawn anew at each count, or the winners of one layer would be favoured in the next. */
static inline void admit(struct bt_bundle *bundle, const struct bt_event *chief, uint64_t index,
                         uint64_t count)
{
    bundle->count = (uint32_t)BT_MIN(bundle->count + count, UINT32_MAX);
    if (chief->duration > bundle->chief.duration ||
        (chief->duration == bundle->chief.duration &&
         ((bt_hash_combine(index, (uint64_t)bundle->count << 32) >> 40) * bundle->count >> 24) <
             count)) {
        bundle->chief = *chief;
        bundle->chief_index = (uint32_t)index;
    }
}

static void admit_values(struct bt_bundle *bundle, double minimum, double maximum, double last)
{
    bundle->minimum = BT_MIN(bundle->minimum, minimum);
    bundle->maximum = BT_MAX(bundle->maximum, maximum);
    bundle->last = last;
}

static void admit_state(struct bt_bundle *bundle, uint32_t tag, int64_t duration)
{
    uint32_t state = tag & BT_STATE_MASK;
    if (state >= BT_STATE_RUNNING && state <= BT_STATE_BLOCKED)
        bundle->in_state[state - BT_STATE_RUNNING] += duration;
}

static void walk_events(struct walk *walk, const bt_events *events, uint64_t first_index)
{
    for (size_t i = 0; i < events->count && events->items[i].time < walk->range.to; i++) {
        const struct bt_event *event = &events->items[i];
        if (bt_event_end(event) < walk->range.from)
            continue;
        struct bt_bundle *bundle = bundle_for(walk, event->time, bt_event_end(event));
        admit(bundle, event, first_index + i, 1);
        if (walk->kind == BT_TRACK_STATES)
            admit_state(bundle, event->state, event->duration);
        else
            admit_values(bundle, event->value, event->value, event->value);
    }
}

static void walk_layer(struct walk *walk, const struct layer *layer)
{
    bt_array_for_each(part, &layer->bundles) {
        if (!touches(walk, part->start, part->end))
            continue;
        struct bt_bundle *bundle = bundle_for(walk, part->start, part->end);
        admit(bundle, &part->chief, part->chief_index, part->count);
        if (walk->kind != BT_TRACK_STATES) {
            admit_values(bundle, part->minimum, part->maximum, part->last);
            continue;
        }
        for (size_t state = 0; state < BT_COUNT_OF(bundle->in_state); state++)
            bundle->in_state[state] += part->in_state[state];
    }
}

static void walk_stretch(struct walk *walk, const struct bt_stretch *stretch)
{
    if (!touches(walk, stretch->start, stretch->end))
        return;
    struct bt_event longest = {stretch->start, stretch->longest, .stack = stretch->stack,
                               .flags = stretch->flags};
    admit(bundle_for(walk, stretch->start, stretch->end), &longest, 0, stretch->count);
}

static bool walk_outline(struct walk *walk, const struct bt_block *block)
{
    bt_outline *outline = &walk->bundler->room.outline;
    if (!bt_read_outline(walk->bundler->capture, block, &(int64_t){walk->grain}, outline))
        return false;
    bt_array_for_each(stretch, outline)
        walk_stretch(walk, stretch);
    return true;
}

/* A block that is narrower than a pixel, without its events. */
static bool walk_summary(struct walk *walk, const struct bt_block *block)
{
    const struct bt_summary *summary = &block->summary;
    bt_sums *sums = &walk->bundler->room.sums;
    if (!block->has_chief || summary->count == 1 || summary->end - summary->start >= walk->grain ||
        (walk->kind == BT_TRACK_STATES &&
         !bt_read_sums(walk->bundler->capture, walk->track, block, sums)))
        return false;
    struct bt_bundle *bundle = bundle_for(walk, summary->start, summary->end);
    struct bt_event chief = {summary->start, summary->longest, .stack = block->chief.stack,
                             .tag = block->chief.tag};
    admit(bundle, &chief, (uint64_t)summary->start, summary->count);
    if (walk->kind != BT_TRACK_STATES) {
        admit_values(bundle, summary->minimum, summary->maximum, summary->maximum);
        return true;
    }
    bt_array_for_each(sum, sums)
        admit_state(bundle, sum->tag, sum->amount);
    return true;
}

static struct layer fit_layer(const bt_bundles *bundles)
{
    struct layer layer = {.bundles = {.count = bundles->count, .capacity = bundles->count}};
    layer.bundles.items = bt_copy_bytes(bundles->items, bundles->count * sizeof *bundles->items);
    bt_array_for_each(bundle, bundles) {
        if (bundle->count > 1)
            layer.widest = BT_MAX(layer.widest, bundle->end - bundle->start);
    }
    return layer;
}

static void make_layers(struct bt_bundler *bundler, uint32_t track, size_t index,
                        const struct bt_summary *summary, struct room *room,
                        struct block_layers *made)
{
    for (uint32_t cells = summary->count / bundler->events_per_bundle; cells > 1;
         cells /= LAYER_RATIO) {
        room->unfitted.count = 0;
        struct walk walk = begin_walk(bundler, track, BT_ALL_TIME,
                                      (summary->end - summary->start) / cells, &room->unfitted);
        if (made->layers.count) {
            walk_layer(&walk, &bt_array_last(&made->layers));
        } else {
            bt_read_block(bundler->capture, track, index, &room->events);
            walk_events(&walk, &room->events, made->first_index);
        }
        bt_array_push(&made->layers, fit_layer(&room->unfitted));
    }
}

static const struct block_layers *layers_of(struct bt_bundler *bundler, uint32_t track,
                                            size_t index, struct room *room)
{
    struct block_layers *made = &blocks_of(bundler, track)[index];
    if (made->is_made)
        return made;
    made->is_made = true;
    const struct bt_capture *capture = bundler->capture;
    const struct bt_block *block = &bt_track_events_at(capture, track)->blocks.items[index];
    made->whole_grain = INT64_MAX;
    /* Zones come in such numbers that layers would take too long to make. */
    if (bt_track_at(capture, track)->kind != BT_TRACK_ZONES ||
        !bt_read_outline(capture, block, &made->whole_grain, &room->outline))
        make_layers(bundler, track, index, &block->summary, room, made);
    else if (room->outline.count == 1)
        made->whole = room->outline.items[0];
    return made;
}

/* From the coarsest form of the block that is fine enough. */
static void walk_block(struct walk *walk, size_t index, const struct bt_block *block)
{
    if (walk->bundler->is_vast && walk_summary(walk, block))
        return;
    const struct block_layers *made =
        layers_of(walk->bundler, walk->track, index, &walk->bundler->room);
    if (made->whole.count && made->whole_grain <= walk->grain) {
        walk_stretch(walk, &made->whole);
        return;
    }
    for (size_t i = made->layers.count; i-- > 0;) {
        if (made->layers.items[i].widest < walk->grain) {
            walk_layer(walk, &made->layers.items[i]);
            return;
        }
    }
    if (walk->kind != BT_TRACK_ZONES || !walk_outline(walk, block))
        walk_events(walk, decode(walk->bundler, walk->track, index), made->first_index);
}

void bt_bundle_track(struct bt_bundler *bundler, uint32_t track, struct bt_range range,
                     int64_t grain, bt_bundles *bundles)
{
    if (!track)
        return;
    struct walk walk = begin_walk(bundler, track, range, grain, bundles);
    const struct bt_track_events *events = bt_track_events_at(bundler->capture, track);
    for (size_t i = bt_first_block_reaching(events, range.from); i < events->blocks.count; i++) {
        const struct bt_block *block = &events->blocks.items[i];
        if (block->summary.start >= range.to)
            break;
        if (touches(&walk, block->summary.start, block->summary.end))
            walk_block(&walk, i, block);
    }
}

static void prepare_track(void *context, size_t index)
{
    struct bt_bundler *bundler = context;
    uint32_t track = (uint32_t)index + 1;
    BT_CLEANUP(room_deinit) struct room room = {0};
    for (size_t i = 0; i < bt_track_events_at(bundler->capture, track)->blocks.count; i++)
        layers_of(bundler, track, i, &room);
}

void bt_bundler_prepare(struct bt_bundler *bundler)
{
    if (!bundler->is_vast)
        bt_run_in_parallel(bt_row_count(bundler->capture, BT_TABLE_TRACKS) - 1, prepare_track,
                           bundler);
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
