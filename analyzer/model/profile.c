#include "analyzer/model/profile.h"

#include "analyzer/model/folding.h"
#include "analyzer/model/gpu/spans.h"
#include "analyzer/model/walk.h"

/* What has been gathered for one stack of the capture. These are small and apart, since a wide
 * selection adds to them millions of times in no order that a cache would like. */
struct own_sum {
    double self;
    uint64_t samples;
};

struct zone_sum {
    double time; /* with their children */
    double in_children;
    uint64_t calls;
};

/* Which of the `covered` ranges are one thread's. */
struct coverage {
    size_t first;
    size_t end;
};

struct gathering {
    struct bt_profile *profile;
    const struct bt_progress *progress;
    struct bt_error *error;
    struct own_sum *own;    /* by stack */
    struct zone_sum *zones; /* by stack; NULL while there are none */
    double *preempted;      /* by stack; NULL unless the metric is `wall` */
    /* Where states are known, running time can be held against the samples. */
    BT_ARRAY(struct bt_range) covered;
    struct coverage *coverage; /* by thread */
    struct coverage ahead;     /* of the samples in hand */
};

static struct bt_walk walk_tracks(struct gathering *gathering, enum bt_track_kind kind,
                                  uint32_t metric)
{
    return bt_walk_over(gathering->profile->capture, &gathering->profile->selection, kind, metric,
                        gathering->progress, gathering->error);
}

static struct bt_thread_sum *thread_sum(struct gathering *gathering, const struct bt_track *track)
{
    return &gathering->profile->threads[track->thread];
}

/* Sums do not say where the gaps are. */
static bool has_no_gaps(const struct bt_summary *block, const bt_sums *sums, void *context)
{
    (void)context;
    int64_t known = 0;
    bt_array_for_each(sum, sums)
        known += sum->amount;
    return known == block->end - block->start;
}

static bool gather_running_time(struct gathering *gathering)
{
    BT_AUTO_WALK walk = walk_tracks(gathering, BT_TRACK_STATES, BT_ANY_METRIC);
    walk.accepts_sums = has_no_gaps;
    while (bt_walk_next_track(&walk)) {
        if (bt_thread_at(walk.scan.capture, walk.track->thread)->flags & BT_THREAD_FOREIGN)
            continue;
        size_t first =
            walk.part ? gathering->coverage[walk.track->thread].first : gathering->covered.count;
        for (struct bt_share share; bt_walk_next_share(&walk, &share);) {
            if ((share.tag & BT_STATE_MASK) == BT_STATE_RUNNING)
                thread_sum(gathering, walk.track)->unsampled += (double)share.duration;
            if (gathering->covered.count == first ||
                bt_array_last(&gathering->covered).to < share.start)
                bt_array_push(&gathering->covered, (struct bt_range){.from = share.start});
            bt_array_last(&gathering->covered).to = share.end;
        }
        gathering->coverage[walk.track->thread] =
            (struct coverage){first, gathering->covered.count};
    }
    return !walk.is_cancelled;
}

/* The first of the current thread's covered ranges that reaches `time`, or NULL. */
static inline const struct bt_range *covered_from(struct gathering *gathering, int64_t time)
{
    struct coverage *ahead = &gathering->ahead;
    while (ahead->first < ahead->end && gathering->covered.items[ahead->first].to < time)
        ahead->first++;
    return ahead->first < ahead->end ? &gathering->covered.items[ahead->first] : NULL;
}

static bool is_covered_alike(const struct bt_summary *block, const bt_sums *sums, void *gathering)
{
    (void)sums;
    const struct bt_range *covered = covered_from(gathering, block->start);
    return !covered || covered->from > block->end ||
           (covered->from <= block->start && covered->to >= block->end);
}

/* What is left of the block in hand, at once: a wide selection has millions of sums. */
static void add_remaining_sums(struct own_sum *own, struct bt_walk *walk, struct bt_share *share,
                               uint64_t *samples)
{
    const struct bt_sum *sum = walk->sums.items + walk->next_sum;
    uint64_t all_samples = 0;
    int64_t all_amounts = 0;
    for (const struct bt_sum *end = walk->sums.items + walk->sums.count; sum < end; sum++) {
        uint64_t count = (uint64_t)sum->tag * sum->events;
        own[sum->stack].self += (double)sum->amount;
        own[sum->stack].samples += count;
        all_samples += count;
        all_amounts += sum->amount;
    }
    walk->next_sum = walk->sums.count;
    share->weight += (double)all_amounts;
    *samples += all_samples;
}

static bool gather_samples(struct gathering *gathering, uint32_t metric)
{
    BT_AUTO_WALK walk = walk_tracks(gathering, BT_TRACK_SAMPLES, metric);
    walk.accepts_sums = is_covered_alike;
    walk.context = gathering;
    while (bt_walk_next_track(&walk)) {
        struct bt_thread_sum thread = *thread_sum(gathering, walk.track);
        if (!walk.part)
            gathering->ahead = gathering->coverage[walk.track->thread];
        for (struct bt_share share; bt_walk_next_share(&walk, &share);) {
            struct own_sum *sum = &gathering->own[share.stack];
            sum->self += share.weight;
            sum->samples += (uint64_t)share.tag * share.events;
            if (walk.sums.count)
                add_remaining_sums(gathering->own, &walk, &share, &thread.samples);
            thread.weight += share.weight;
            thread.samples += (uint64_t)share.tag * share.events;
            const struct bt_range *covered = covered_from(gathering, share.start);
            if (covered && covered->from <= share.start)
                thread.unsampled -= share.weight;
        }
        *thread_sum(gathering, walk.track) = thread;
    }
    return !walk.is_cancelled;
}

static bool gather_waits(struct gathering *gathering, uint32_t metric)
{
    BT_AUTO_WALK walk = walk_tracks(gathering, BT_TRACK_STATES, metric);
    while (bt_walk_next_track(&walk)) {
        for (struct bt_share share; bt_walk_next_share(&walk, &share);) {
            if ((share.tag & BT_STATE_MASK) != BT_STATE_BLOCKED)
                continue;
            gathering->own[share.stack].self += (double)share.duration;
            gathering->own[share.stack].samples += share.events;
            thread_sum(gathering, walk.track)->weight += (double)share.duration;
            thread_sum(gathering, walk.track)->samples += share.events;
        }
    }
    return !walk.is_cancelled;
}

/* A thread's samples of CPU time, read in step with its states. */
struct neighbours {
    struct bt_scan scan;
    const struct bt_event *next;
    uint32_t last_stack; /* of the latest sample since the thread was blocked; else 0 */
    double unplaced;     /* preempted time since then that came before any sample */
};

static void pass_samples(struct gathering *gathering, struct neighbours *samples, int64_t until)
{
    for (; samples->next && samples->next->time <= until;
         samples->next = bt_scan_next(&samples->scan)) {
        samples->last_stack = samples->next->stack;
        gathering->preempted[samples->last_stack] += samples->unplaced;
        samples->unplaced = 0;
    }
}

/* A preempted thread's stack is not recorded, but it stays as it was. So the sample before stands
 * for it, or else the one after; never one from the other side of a wait. */
static bool gather_preemption(struct gathering *gathering, uint32_t cpu)
{
    const struct bt_capture *capture = gathering->profile->capture;
    BT_AUTO_FREE uint32_t *sampled =
        bt_allocate(bt_row_count(capture, BT_TABLE_THREADS), sizeof *sampled);
    for (uint32_t id = 1; cpu && id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        if (track->kind == BT_TRACK_SAMPLES && track->metric == cpu)
            sampled[track->thread] = id;
    }
    BT_AUTO_WALK walk = walk_tracks(gathering, BT_TRACK_STATES, BT_ANY_METRIC);
    while (bt_walk_next_track(&walk)) {
        struct neighbours samples = {0};
        if (sampled[walk.track->thread]) {
            samples.scan = bt_scan_track(capture, sampled[walk.track->thread], walk.scan.range);
            samples.next = bt_scan_next(&samples.scan);
        }
        for (const struct bt_event *span; (span = bt_walk_next_event(&walk));) {
            pass_samples(gathering, &samples, span->time);
            double length = (double)bt_event_overlap(span, walk.scan.range);
            uint32_t stack = span->stack ? span->stack : samples.last_stack;
            if (bt_event_state(span) == BT_STATE_PREEMPTED) {
                *(stack ? &gathering->preempted[stack] : &samples.unplaced) += length;
                thread_sum(gathering, walk.track)->weight += length;
            } else if (bt_event_state(span) == BT_STATE_BLOCKED) {
                gathering->preempted[0] += samples.unplaced;
                samples.unplaced = samples.last_stack = 0;
            }
        }
        pass_samples(gathering, &samples, BT_TIME_LIMIT);
        gathering->preempted[0] += samples.unplaced;
        bt_scan_deinit(&samples.scan);
    }
    return !walk.is_cancelled;
}

static void prepare_zones(struct gathering *gathering)
{
    gathering->profile->call_source = BT_CALLS_FROM_ZONES;
    if (!gathering->zones)
        gathering->zones = bt_allocate(bt_row_count(gathering->profile->capture, BT_TABLE_STACKS),
                                       sizeof *gathering->zones);
}

static void add_zones(struct gathering *gathering, struct bt_thread_sum *thread, uint32_t stack,
                      int64_t time, uint64_t calls)
{
    gathering->zones[stack].time += (double)time;
    gathering->zones[stack].calls += calls;
    thread->calls += calls;
    if (!bt_stack_at(gathering->profile->capture, stack)->parent)
        thread->weight += (double)time;
}

static void gather_gpu_spans(struct gathering *gathering, uint32_t metric, struct bt_range range)
{
    const struct bt_capture *capture = gathering->profile->capture;
    const struct bt_selection *selection = &gathering->profile->selection;
    for (uint32_t id = 1; metric && id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        if (bt_track_at(capture, id)->metric != metric || !bt_track_is_gpu(capture, id) ||
            !bt_selection_has_gpu_track(selection, capture, id))
            continue;
        prepare_zones(gathering);
        BT_AUTO_GPU_SCAN scan = bt_gpu_scan_track(capture, id, range);
        for (struct bt_gpu_span span; bt_gpu_scan_next(&scan, &span);) {
            struct bt_event own = {span.own.from, .duration = span.own.to - span.own.from};
            add_zones(gathering, thread_sum(gathering, bt_track_at(capture, id)), span.event->stack,
                      bt_event_overlap(&own, range), 1);
        }
    }
}

static bool gather_zones(struct gathering *gathering, uint32_t metric)
{
    const struct bt_selection *selection = &gathering->profile->selection;
    for (size_t i = 0; i < bt_selection_part_count(selection); i++)
        gather_gpu_spans(gathering, metric, bt_selection_part(selection, i));
    BT_AUTO_WALK walk = walk_tracks(gathering, BT_TRACK_ZONES, metric);
    while (bt_walk_next_track(&walk)) {
        prepare_zones(gathering);
        for (struct bt_share share; bt_walk_next_share(&walk, &share);)
            add_zones(gathering, thread_sum(gathering, walk.track), share.stack, share.duration,
                      share.events);
    }
    return !walk.is_cancelled;
}

/* Takes children's time out of their zones. Sets `occurs`, by stack, for what was met and for its
 * callers, and returns for how many. */
static size_t pass_upwards(struct gathering *gathering, uint32_t *occurs)
{
    const struct bt_capture *capture = gathering->profile->capture;
    struct zone_sum *zones = gathering->zones;
    struct own_sum *sums = gathering->own;
    uint32_t stacks = bt_row_count(capture, BT_TABLE_STACKS);
    for (uint32_t id = 1; gathering->preempted && id < stacks; id++)
        occurs[id] = gathering->preempted[id] != 0;
    size_t count = 0;
    for (uint32_t id = stacks; id-- > 0;) {
        struct own_sum *own = &sums[id];
        if (!occurs[id] && own->self == 0 && !own->samples &&
            !(zones && (zones[id].calls || zones[id].time != 0)))
            continue;
        uint32_t parent = bt_stack_at(capture, id)->parent;
        occurs[id] = true;
        count++;
        if (parent)
            occurs[parent] = true;
        if (!zones)
            continue;
        /* Children outweigh their zone when that was lost. */
        double time = gathering->profile->selection.typical.count
                          ? zones[id].time
                          : BT_MAX(zones[id].time, zones[id].in_children);
        own->self += time - zones[id].in_children;
        if (parent)
            zones[parent].in_children += time;
    }
    return count;
}

static void add_unsampled(struct bt_profile *profile)
{
    uint32_t count = bt_row_count(profile->capture, BT_TABLE_THREADS);
    double unsampled = 0;
    for (uint32_t id = 0; id < count; id++)
        unsampled += profile->threads[id].unsampled;
    bool is_shown = unsampled >= 1 || (profile->selection.typical.count && unsampled <= -1);
    if (is_shown)
        bt_array_push(&profile->paths,
                      (struct bt_path){.function = BT_FUNCTION_UNSAMPLED, .self = unsampled});
    for (struct bt_thread_sum *thread = profile->threads; thread < profile->threads + count;
         thread++) {
        thread->unsampled = is_shown ? thread->unsampled : 0;
        thread->weight += thread->unsampled;
    }
}

static void make_paths(struct gathering *gathering)
{
    struct bt_profile *profile = gathering->profile;
    const struct bt_capture *capture = profile->capture;
    /* By stack: first whether it occurs, and then its path. */
    BT_AUTO_FREE uint32_t *places =
        bt_allocate(bt_row_count(capture, BT_TABLE_STACKS), sizeof *places);
    bt_paths *paths = &profile->paths;
    BT_AUTO_FOLDING folding;
    bt_folding_init(&folding, capture, &profile->selection);
    size_t most = pass_upwards(gathering, places) + 2;
    bt_array_reserve(paths, most);
    bt_array_push(paths, (struct bt_path){0});
    for (uint32_t id = 0; id < bt_row_count(capture, BT_TABLE_STACKS); id++) {
        if (!places[id])
            continue;
        const struct bt_stack *stack = bt_stack_at(capture, id);
        uint32_t parent = stack->parent ? places[stack->parent] : 0;
        if (bt_folding_hides(&folding, id)) {
            places[id] = parent;
        } else {
            uint32_t function = bt_folding_frame(&folding, id);
            uint32_t location = bt_function_is_binary(function) ? 0 : stack->location;
            places[id] = (uint32_t)paths->count;
            bt_array_push(paths, (struct bt_path){
                                     .parent = parent,
                                     .location = location,
                                     .function = function,
                                     .calls = gathering->zones ? gathering->zones[id].calls : 0,
                                 });
        }
        const struct own_sum *own = &gathering->own[id];
        paths->items[places[id]].self += own->self;
        paths->items[places[id]].samples += own->samples;
        profile->samples += own->samples;
    }
    for (uint32_t id = 0; gathering->preempted && id < bt_row_count(capture, BT_TABLE_STACKS);
         id++) {
        if (gathering->preempted[id] != 0)
            bt_array_push(paths, (struct bt_path){.parent = id ? places[id] : 0,
                                                  .function = BT_FUNCTION_PREEMPTED,
                                                  .self = gathering->preempted[id]});
    }
    add_unsampled(profile);
}

static bool gather(struct gathering *gathering)
{
    const struct bt_profile *profile = gathering->profile;
    bool is_wall = profile->selection.metric == BT_WALL_METRIC;
    uint32_t metric =
        is_wall ? bt_metric_with_role(profile->capture, BT_METRIC_CPU) : profile->selection.metric;
    bool is_cpu = is_wall || bt_metric_at(profile->capture, metric)->role == BT_METRIC_CPU;
    return (!is_cpu || gather_running_time(gathering)) && gather_samples(gathering, metric) &&
           gather_waits(gathering, is_wall ? BT_ANY_METRIC : metric) &&
           (is_wall ? gather_preemption(gathering, metric) : gather_zones(gathering, metric));
}

/* Starts the sums below zero, by the mean of the typical ranges. Counts are the range's alone. */
static bool gather_typical(struct gathering *gathering)
{
    struct bt_selection *selection = &gathering->profile->selection;
    if (!selection->typical.count)
        return true;
    struct bt_range range = selection->range;
    size_t parts = selection->parts.count;
    selection->parts.count = 0;
    bool is_whole = true;
    for (size_t i = 0; i < selection->typical.count && is_whole; i++) {
        selection->range = selection->typical.items[i];
        is_whole = gather(gathering);
    }
    selection->range = range;
    selection->parts.count = parts;
    double factor = -1 / (double)selection->typical.count;
    for (uint32_t id = 0; id < bt_row_count(gathering->profile->capture, BT_TABLE_THREADS); id++) {
        struct bt_thread_sum *thread = &gathering->profile->threads[id];
        *thread = (struct bt_thread_sum){thread->weight * factor,
                                         .unsampled = thread->unsampled * factor};
    }
    for (uint32_t id = 0; id < bt_row_count(gathering->profile->capture, BT_TABLE_STACKS); id++) {
        gathering->own[id] = (struct own_sum){.self = gathering->own[id].self * factor};
        if (gathering->zones)
            gathering->zones[id] = (struct zone_sum){.time = gathering->zones[id].time * factor};
        if (gathering->preempted)
            gathering->preempted[id] *= factor;
    }
    return is_whole;
}

bool bt_profile_init(struct bt_profile *profile, const struct bt_capture *capture,
                     const struct bt_selection *selection, const struct bt_progress *progress,
                     struct bt_error *error)
{
    *profile = (struct bt_profile){.capture = capture};
    bt_selection_copy(&profile->selection, selection);
    profile->threads =
        bt_allocate(bt_row_count(capture, BT_TABLE_THREADS), sizeof *profile->threads);
    if (bt_metric_row(capture, selection->metric)->role == BT_METRIC_CPU &&
        bt_row_count(capture, BT_TABLE_ARCS) > 1)
        profile->call_source = BT_CALLS_FROM_ARCS;

    struct own_sum *own = bt_allocate(bt_row_count(capture, BT_TABLE_STACKS), sizeof *own);
    BT_AUTO_FREE struct coverage *coverage =
        bt_allocate(bt_row_count(capture, BT_TABLE_THREADS), sizeof *coverage);
    struct gathering gathering = {profile, progress, error, own, .coverage = coverage};
    if (selection->metric == BT_WALL_METRIC)
        gathering.preempted = bt_allocate(bt_row_count(capture, BT_TABLE_STACKS), sizeof(double));
    bool is_whole = gather_typical(&gathering) && gather(&gathering);
    bt_array_deinit(&gathering.covered);
    if (is_whole)
        make_paths(&gathering);
    free(gathering.zones);
    free(gathering.preempted);
    free(own);
    if (!is_whole)
        return false;
    /* Only now, since it needs the memory of the paths once more. */
    bt_paths_arrange(&profile->paths);
    profile->total = profile->paths.items[0].total;
    return true;
}

void bt_profile_deinit(struct bt_profile *profile)
{
    bt_selection_deinit(&profile->selection);
    bt_array_deinit(&profile->paths);
    bt_free_pointer(&profile->threads);
}
