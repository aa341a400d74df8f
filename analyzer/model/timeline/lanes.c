#include "analyzer/model/timeline/lanes.h"

#include "analyzer/model/gpu/spans.h"
#include "analyzer/model/spread.h"
#include "analyzer/model/timeline/derived.h"
#include "analyzer/model/timeline/groups.h"
#include "analyzer/model/timeline/sweep.h"
#include "common/base/text.h"
#include "common/capture/coding/digest.h"
#include "common/capture/scan.h"

#include <inttypes.h>

/* The medians here only choose scales, so the first events are enough. */
#define MEDIAN_EVENTS 4096
#define MOST_SAMPLES_MEASURED 4000000
#define HIGHEST_TID (1 << 22)

/* A track, with what decides its place. */
struct placed_track {
    uint32_t id;
    struct bt_track row;
};

typedef BT_ARRAY(struct placed_track) placed_tracks;

/* The tracks of one thread: a run of the sorted `placed_tracks`. */
struct thread_tracks {
    uint32_t thread;
    const struct placed_track *tracks;
    size_t count;
    bool presents;
    bool is_task;
    uint64_t activity;
};

char *bt_thread_title(const struct bt_capture *capture, uint32_t thread)
{
    const struct bt_thread *row = bt_thread_at(capture, thread);
    const char *name = bt_string_at(capture, row->name ? row->name : row->process);
    bt_buffer title = {0};
    bt_text_add_printable(&title, *name ? name : "Thread");
    /* Importers number the threads that have no id outside the kernel's range. */
    if (row->tid > 0 && row->tid <= HIGHEST_TID)
        bt_buffer_add_format(&title, " %" PRId64, row->tid);
    return bt_buffer_take_text(&title);
}

/* One of many compilers is `cc1 4242 ball.c`. */
static char *lane_title(const struct bt_lanes *lanes, uint32_t thread)
{
    BT_AUTO_FREE char *title = bt_thread_title(lanes->capture, thread);
    BT_AUTO_FREE char *word = bt_command_telling_word(&lanes->command_words, thread);
    bt_buffer whole = {0};
    bt_buffer_add_format(&whole, "%s%s", title, word ? " " : "");
    bt_text_add_printable(&whole, word ? word : "");
    return bt_buffer_take_text(&whole);
}

void bt_lanes_add(struct bt_lanes *lanes, struct bt_lane lane)
{
    size_t index = lanes->lanes.count;
    if (lane.kind == BT_LANE_THREAD)
        lanes->thread_lanes[lane.thread] = index;
    bool is_nested = lane.kind == BT_LANE_STACKS || (lane.thread && lane.kind != BT_LANE_THREAD);
    lane.parent = is_nested ? lanes->thread_lanes[lane.thread] : BT_NO_LANE;
    bt_array_for_each(member, &lane.members)
        lanes->lanes.items[*member].parent = index;
    bt_array_push(&lanes->lanes, lane);
}

bool bt_lane_is_nested(const struct bt_lanes *lanes, size_t lane)
{
    size_t parent = lanes->lanes.items[lane].parent;
    return parent != BT_NO_LANE && lanes->lanes.items[parent].kind == BT_LANE_THREAD;
}

size_t bt_lane_owner(const struct bt_lanes *lanes, size_t lane)
{
    return bt_lane_is_nested(lanes, lane) ? lanes->lanes.items[lane].parent : lane;
}

/* Empties the array. */
static int64_t take_median(bt_durations *values)
{
    int64_t median = bt_spread_of(values).median;
    bt_array_deinit(values);
    return median;
}

static bool weighs_time(const struct bt_capture *capture, uint32_t track)
{
    return bt_metric_is_time(capture, bt_track_at(capture, track)->metric);
}

/* A nominal rate can be far off: the timer sampler gets no more than the kernel's tick. */
static int64_t measure_interval(const struct bt_capture *capture, uint32_t track)
{
    bool by_weight = weighs_time(capture, track);
    bt_durations intervals = {0};
    int64_t previous = INT64_MAX;
    BT_AUTO_SCAN scan = bt_scan_track(capture, track, BT_ALL_TIME);
    for (const struct bt_event *event;
         intervals.count < MEDIAN_EVENTS && (event = bt_scan_next(&scan));) {
        if (by_weight && event->value >= 1 && event->value < 1e12)
            bt_array_push(&intervals, (int64_t)event->value / BT_MAX(event->samples, 1));
        else if (event->time > previous)
            bt_array_push(&intervals, BT_MIN(event->time - previous, INT64_C(1000000000000)));
        previous = event->time;
    }
    return take_median(&intervals);
}

static uint64_t event_count(const struct bt_capture *capture, uint32_t track)
{
    return track ? bt_track_events_at(capture, track)->count : 0;
}

/* CPU time before any other event, and then the track with more samples. */
static bool is_better_samples(const struct bt_capture *capture, uint32_t track, uint32_t than)
{
    if (than && weighs_time(capture, track) != weighs_time(capture, than))
        return weighs_time(capture, track);
    return event_count(capture, track) > event_count(capture, than);
}

static uint32_t deepest_level(const struct bt_lanes *lanes, uint32_t track)
{
    if (!track)
        return 0;
    uint32_t deepest = 0;
    bt_sums sums = {0};
    bt_events events = {0};
    const struct bt_track_events *all = bt_track_events_at(lanes->capture, track);
    /* So many samples take long to look at, and the deepest of all stacks is room enough. */
    if (all->count > MOST_SAMPLES_MEASURED &&
        bt_track_at(lanes->capture, track)->kind == BT_TRACK_SAMPLES) {
        for (uint32_t id = 1; id < bt_row_count(lanes->capture, BT_TABLE_STACKS); id++)
            deepest = BT_MAX(deepest, lanes->stacks[id].level);
        return deepest;
    }
    for (size_t i = 0; i < all->blocks.count; i++) {
        if (bt_read_sums(lanes->capture, track, &all->blocks.items[i], &sums)) {
            bt_array_for_each(sum, &sums)
                deepest = BT_MAX(deepest, lanes->stacks[sum->stack].level);
            continue;
        }
        bt_read_block(lanes->capture, track, i, &events);
        bt_array_for_each(event, &events)
            deepest = BT_MAX(deepest, lanes->stacks[event->stack].level);
    }
    bt_array_deinit(&sums);
    bt_array_deinit(&events);
    return deepest;
}

static void add_frames_lane(struct bt_lanes *lanes, const struct placed_track *track)
{
    struct bt_lane lane = {
        .kind = BT_LANE_FRAMES, .title = bt_copy_text("Frame time"), .track = track->id};
    bt_array_for_each(block, &bt_track_events_at(lanes->capture, track->id)->blocks)
        lane.maximum = BT_MAX(lane.maximum, (double)block->summary.longest);
    bt_durations frames = {0};
    BT_AUTO_SCAN scan = bt_scan_track(lanes->capture, track->id, BT_ALL_TIME);
    for (const struct bt_event *event;
         frames.count < MEDIAN_EVENTS && (event = bt_scan_next(&scan));)
        bt_array_push(&frames, event->duration);
    lane.typical = take_median(&frames);
    bt_lanes_add(lanes, lane);
}

/* With the name of its process, unless that is the one that the capture is about. */
static char *counter_title(const struct bt_capture *capture, const struct bt_track *track)
{
    const struct bt_thread *thread = bt_thread_at(capture, track->thread);
    const char *process = bt_string_at(capture, thread->process);
    bt_buffer title = {0};
    if (*process && thread->pid != capture->info.pid) {
        bt_text_add_printable(&title, process);
        bt_buffer_add_text(&title, ": ");
    }
    bt_text_add_printable(&title, bt_string_at(capture, track->name));
    return bt_buffer_take_text(&title);
}

static void add_counter_lane(struct bt_lanes *lanes, const struct placed_track *track)
{
    struct bt_lane lane = {
        .kind = BT_LANE_COUNTER,
        .title = counter_title(lanes->capture, &track->row),
        .track = track->id,
    };
    bt_array_for_each(block, &bt_track_events_at(lanes->capture, track->id)->blocks) {
        lane.minimum = BT_MIN(lane.minimum, block->summary.minimum);
        lane.maximum = BT_MAX(lane.maximum, block->summary.maximum);
    }
    bt_lanes_add(lanes, lane);
}

static bool has_text_marks(const struct bt_capture *capture, uint32_t track)
{
    BT_AUTO_SCAN scan = bt_scan_track(capture, track, BT_ALL_TIME);
    for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
        if (event->mark == BT_MARK_TEXT)
            return true;
    }
    return false;
}

/* Async zones that overlap are on tracks named `net`, `net #2` and so on, which share a lane. */
static char *zones_title(const struct bt_capture *capture, const struct bt_track *track)
{
    const char *name = bt_string_at(capture, track->name);
    char *title = bt_text_printable(*name ? name : "Zones"), *number = strrchr(title, '#');
    if (number && number > title + 1 && number[-1] == ' ' && number[1] &&
        !number[1 + strspn(number + 1, "0123456789")])
        number[-1] = 0;
    return title;
}

static void add_zones(struct bt_lanes *lanes, size_t first_lane, const struct placed_track *track)
{
    const struct bt_capture *capture = lanes->capture;
    BT_AUTO_FREE char *title = zones_title(capture, &track->row);
    /* Among very many names, the search is not worth its time. */
    size_t index = BT_MAX(first_lane, lanes->lanes.count - BT_MIN(lanes->lanes.count, 256));
    for (; index < lanes->lanes.count; index++) {
        const struct bt_lane *lane = &lanes->lanes.items[index];
        if (lane->kind == BT_LANE_ZONES && strcmp(lane->title, title) == 0 &&
            !bt_track_at(capture, lane->track)->name == !track->row.name)
            break;
    }
    if (index == lanes->lanes.count)
        bt_lanes_add(lanes, (struct bt_lane){BT_LANE_ZONES, track->row.thread, bt_copy_text(title),
                                             .track = track->id});
    bt_array_push(&lanes->lanes.items[index].zone_tracks, track->id);
    lanes->lanes.items[index].levels++;
}

static void add_marks_and_zones(struct bt_lanes *lanes, const struct thread_tracks *owner)
{
    size_t first_lane = lanes->lanes.count;
    for (size_t i = 0; i < owner->count; i++) {
        const struct placed_track *track = &owner->tracks[i];
        struct bt_lane lane = {.thread = owner->thread, .track = track->id};
        if (track->row.kind == BT_TRACK_MARKS && has_text_marks(lanes->capture, track->id)) {
            lane.kind = BT_LANE_MARKS;
            lane.title = bt_copy_text("Marks");
            bt_lanes_add(lanes, lane);
        }
        if (track->row.kind == BT_TRACK_ZONES)
            add_zones(lanes, first_lane, track);
    }
}

/* They come right below the frames, and belong to no thread's fold. */
static void add_gpu_lanes(struct bt_lanes *lanes, const placed_tracks *tracks)
{
    const struct bt_capture *capture = lanes->capture;
    uint32_t queue = 0;
    bt_array_for_each(track, tracks) {
        if (!bt_track_is_gpu(capture, track->id))
            continue;
        if (track->row.thread != queue) {
            queue = track->row.thread;
            const char *name = bt_string_at(capture, bt_thread_at(capture, queue)->name);
            bt_lanes_add(lanes, (struct bt_lane){.kind = BT_LANE_ZONES,
                                                 .title = bt_text_printable(*name ? name : "GPU"),
                                                 .track = track->id,
                                                 .is_gpu = true});
        }
        struct bt_lane *lane = &bt_array_last(&lanes->lanes);
        bt_array_push(&lane->zone_tracks, track->id);
        lane->levels++;
    }
    if (queue)
        bt_gpu_frames_init(&lanes->gpu_frames, capture);
}

static void add_thread_lanes(struct bt_lanes *lanes, const struct thread_tracks *owner)
{
    const struct bt_capture *capture = lanes->capture;
    struct bt_lane lane = {.kind = BT_LANE_THREAD,
                           .thread = owner->thread,
                           .presents = owner->presents,
                           .activity = owner->activity};
    for (size_t i = 0; i < owner->count; i++) {
        const struct placed_track *track = &owner->tracks[i];
        if (track->row.kind == BT_TRACK_STATES) {
            lane.track = track->id;
            lanes->has_polled_states |= track->row.flags & BT_TRACK_ESTIMATED;
        }
        if (track->row.kind == BT_TRACK_SAMPLES &&
            is_better_samples(capture, track->id, lane.samples))
            lane.samples = track->id;
    }
    size_t first = lanes->lanes.count;
    lane.title = lane_title(lanes, owner->thread);
    bt_lanes_add(lanes, lane);
    add_marks_and_zones(lanes, owner);

    uint32_t sampled = deepest_level(lanes, lane.samples);
    uint32_t waiting = deepest_level(lanes, lane.track);
    if (sampled || waiting) {
        lane.kind = BT_LANE_STACKS;
        lane.title = bt_copy_text("Stacks");
        lane.levels = BT_MAX(sampled, waiting);
        bt_lanes_add(lanes, lane);
    }
    /* A thread that only stands for its process, as the owner of a counter, has nothing to show. */
    if (!lane.track && !lane.samples && lanes->lanes.count == first + 1 &&
        !(lanes->flows.arrows.count && owner->tracks[0].row.kind == BT_TRACK_MARKS)) {
        free(lanes->lanes.items[--lanes->lanes.count].title);
        lanes->thread_lanes[owner->thread] = BT_NO_LANE;
    }
}

static int compare_tracks(const void *a, const void *b)
{
    const struct placed_track *x = a, *y = b;
    if (x->row.thread != y->row.thread)
        return BT_COMPARE(x->row.thread, y->row.thread);
    if (x->row.kind != y->row.kind)
        return BT_COMPARE(y->row.kind, x->row.kind);
    if (x->row.name != y->row.name)
        return BT_COMPARE(x->row.name, y->row.name);
    return x->row.depth != y->row.depth ? BT_COMPARE(x->row.depth, y->row.depth)
                                        : BT_COMPARE(x->id, y->id);
}

static int compare_threads(const void *a, const void *b)
{
    const struct thread_tracks *x = a, *y = b;
    if (x->presents != y->presents)
        return BT_COMPARE(y->presents, x->presents);
    if (x->is_task != y->is_task)
        return BT_COMPARE(x->is_task, y->is_task);
    return x->activity != y->activity ? BT_COMPARE(y->activity, x->activity)
                                      : BT_COMPARE(x->thread, y->thread);
}

static void add_lanes_by_thread(struct bt_lanes *lanes, const placed_tracks *tracks)
{
    const struct bt_capture *capture = lanes->capture;
    BT_ARRAY(struct thread_tracks) threads = {0};
    bt_array_for_each(track, tracks) {
        if (!threads.count || bt_array_last(&threads).thread != track->row.thread)
            bt_array_push(&threads, (struct thread_tracks){track->row.thread, .tracks = track});
        struct thread_tracks *owner = &bt_array_last(&threads);
        owner->count++;
        owner->is_task = bt_thread_at(capture, owner->thread)->kind == BT_OWNER_TASK;
        owner->presents |= track->row.kind == BT_TRACK_FRAMES;
        if (track->row.kind == BT_TRACK_SAMPLES || track->row.kind == BT_TRACK_ZONES)
            owner->activity += event_count(capture, track->id);
    }
    bt_array_sort(&threads, compare_threads);
    bt_array_for_each(owner, &threads) {
        bool has_samples = owner->tracks[owner->count - 1].row.kind == BT_TRACK_SAMPLES;
        if (!owner->thread && !has_samples)
            add_marks_and_zones(lanes, owner);
        else if (!(bt_thread_at(capture, owner->thread)->flags & BT_THREAD_FOREIGN))
            add_thread_lanes(lanes, owner);
    }
    bt_array_deinit(&threads);
}

static struct bt_track_place *find_places(const struct bt_lanes *lanes)
{
    const struct bt_capture *capture = lanes->capture;
    uint32_t count = bt_row_count(capture, BT_TABLE_TRACKS);
    struct bt_track_place *places = bt_allocate(count, sizeof *places);
    for (size_t i = 0; i < lanes->lanes.count; i++) {
        const struct bt_lane *lane = &lanes->lanes.items[i];
        for (uint32_t level = 0; level < lane->zone_tracks.count; level++)
            places[lane->zone_tracks.items[level]] = (struct bt_track_place){i, level, true};
    }
    for (uint32_t id = 1; id < count; id++) {
        size_t lane = lanes->thread_lanes[bt_track_at(capture, id)->thread];
        if (!places[id].is_shown && lane != BT_NO_LANE)
            places[id] = (struct bt_track_place){lane, 0, true};
    }
    return places;
}

struct bt_lanes *bt_lanes_create(const struct bt_capture *capture)
{
    struct bt_lanes *lanes = bt_new(struct bt_lanes);
    lanes->capture = capture;
    lanes->whole.from = capture->info.start;
    lanes->whole.to = BT_MAX(capture->info.end, capture->info.start + 1);
    lanes->stacks = bt_show_stacks(&(struct bt_folding){.capture = capture});
    lanes->derived = bt_capture_create();
    bt_flows_init(&lanes->flows, capture);
    bt_command_words_init(&lanes->command_words, capture);
    uint32_t thread_count = bt_row_count(capture, BT_TABLE_THREADS);
    lanes->thread_lanes = bt_allocate(thread_count, sizeof *lanes->thread_lanes);
    for (uint32_t id = 0; id < thread_count; id++)
        lanes->thread_lanes[id] = BT_NO_LANE;
    /* Peers keep their ids, and are looked up in the capture itself. */
    for (uint32_t id = 1; id < thread_count; id++)
        bt_add_thread(lanes->derived, (struct bt_thread){0});

    placed_tracks tracks = {0};
    uint32_t best_samples = 0;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        struct placed_track track = {id, *bt_track_at(capture, id)};
        if (!event_count(capture, id))
            continue;
        bt_array_push(&tracks, track);
        if (track.row.kind == BT_TRACK_FRAMES)
            add_frames_lane(lanes, &track);
        if (track.row.kind == BT_TRACK_SAMPLES && is_better_samples(capture, id, best_samples))
            best_samples = id;
    }
    if (best_samples)
        lanes->sampling_interval = measure_interval(capture, best_samples);

    bt_array_sort(&tracks, compare_tracks);
    add_gpu_lanes(lanes, &tracks);
    add_lanes_by_thread(lanes, &tracks);
    bt_group_threads(lanes);
    bt_measure_groups(lanes, bt_derive_cpu_lanes);
    /* The program's own first, and then those of the processes that competed with it. */
    for (uint32_t foreign = 0; foreign <= BT_THREAD_FOREIGN; foreign++) {
        bt_array_for_each(track, &tracks) {
            uint32_t flags = bt_thread_at(capture, track->row.thread)->flags;
            if (track->row.kind == BT_TRACK_COUNTER && (flags & BT_THREAD_FOREIGN) == foreign)
                add_counter_lane(lanes, track);
        }
    }
    bt_array_deinit(&tracks);
    bt_derive_rivals_lane(lanes);
    bt_derive_notices(lanes);
    lanes->places = find_places(lanes);
    bt_capture_finish(lanes->derived);
    return lanes;
}

void bt_lanes_destroy(struct bt_lanes *lanes)
{
    if (!lanes)
        return;
    bt_array_for_each(lane, &lanes->lanes) {
        free(lane->title);
        bt_array_deinit(&lane->zone_tracks);
        bt_array_deinit(&lane->members);
        bt_load_destroy(lane->load);
    }
    bt_array_deinit(&lanes->lanes);
    bt_gpu_frames_deinit(&lanes->gpu_frames);
    bt_sweep_destroy(lanes->sweep);
    bt_capture_destroy(lanes->derived);
    bt_flows_deinit(&lanes->flows);
    bt_command_words_deinit(&lanes->command_words);
    free(lanes->places);
    free(lanes->thread_lanes);
    free(lanes->stacks);
    free(lanes);
}
