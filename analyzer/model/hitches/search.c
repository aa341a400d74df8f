/* Lists the frames or the zone's instances, and picks out those that stand above their neighbours.
 */
#include "analyzer/model/hitches/verdict.h"
#include "analyzer/model/hitches/wording.h"
#include "analyzer/model/spread.h"
#include "analyzer/model/walk.h"
#include "common/base/clock.h"

#include <math.h>

#define NEIGHBOURS 30 /* on each side */
#define LEAST_NEIGHBOURS 2
/* A little under 2, so that one missed vertical blank counts. */
#define SLOWER_BY 1.8
#define DEVIATIONS 5
#define LEAST_FRAME_EXCESS (5 * BT_MILLISECOND)
#define LEAST_ZONE_EXCESS (100 * BT_MICROSECOND)
/* After its last frame a program shuts down, which is no hitch unless it hangs. */
#define LONGEST_SHUTDOWN BT_SECOND

struct hitch_search {
    struct bt_hitches *hitches;
    const struct bt_selection *selection;
    struct bt_hitch_options options;
    struct bt_witnesses witnesses;
    int64_t least_excess;
    bt_instances instances; /* by thread, then time */
    bt_durations scratch;
};

static int compare_instances(const void *first, const void *second)
{
    const struct bt_instance *a = first, *b = second;
    int order = BT_COMPARE(a->thread, b->thread);
    order = order ? order : BT_COMPARE(a->start, b->start);
    return order ? order : BT_COMPARE(b->duration, a->duration);
}

/* By stack: whether it is that zone, and not within another of the same name. */
static bool *find_outermost(const struct bt_capture *capture, const char *zone)
{
    uint32_t count = bt_row_count(capture, BT_TABLE_STACKS);
    bool *is_outermost = bt_allocate(count, sizeof *is_outermost);
    BT_AUTO_FREE bool *is_within = bt_allocate(count, sizeof *is_within);
    for (uint32_t id = 1; zone && id < count; id++) {
        const struct bt_stack *stack = bt_stack_at(capture, id);
        is_outermost[id] =
            !is_within[stack->parent] &&
            bt_function_is_named(capture, bt_location_function(capture, stack->location), zone);
        is_within[id] = is_within[stack->parent] || is_outermost[id];
    }
    return is_outermost;
}

/* Over all time, since the neighbours of a selected frame may lie outside the range. */
static bool list_instances(struct hitch_search *search, const struct bt_progress *progress,
                           struct bt_error *error)
{
    const struct bt_capture *capture = search->witnesses.capture;
    const char *zone = search->options.zone;
    BT_AUTO_FREE bool *is_wanted = find_outermost(capture, zone);
    struct bt_selection all_time = {.range = BT_ALL_TIME, .threads = search->selection->threads};
    BT_AUTO_WALK walk = bt_walk_over(capture, &all_time, zone ? BT_TRACK_ZONES : BT_TRACK_FRAMES,
                                     BT_ANY_METRIC, progress, error);
    while (bt_walk_next_track(&walk)) {
        for (const struct bt_event *event; (event = bt_walk_next_event(&walk));) {
            if (zone && !is_wanted[event->stack])
                continue;
            bt_array_push(
                &search->instances,
                (struct bt_instance){
                    .start = event->time,
                    .duration = event->duration,
                    .presenting = (int64_t)fmin(fmax(event->value, 0), (double)event->duration),
                    .thread = walk.track->thread,
                    .flags = event->flags & (BT_SPAN_BEGAN_EARLIER | BT_SPAN_UNFINISHED),
                });
        }
    }
    bt_array_sort(&search->instances, compare_instances);
    return !walk.is_cancelled;
}

/* An instance, and the run of its thread's instances around it. */
struct window {
    const struct bt_instance *first;
    const struct bt_instance *subject;
    const struct bt_instance *end;
};

static bool is_neighbour(struct window window, const struct bt_instance *other)
{
    return other != window.subject && !other->flags;
}

/* A quick test that spares most instances the sorting: is it far above half of its neighbours? */
static bool stands_out(const struct hitch_search *search, struct window window)
{
    int64_t duration = window.subject->duration;
    if (search->options.longer_than)
        return duration > search->options.longer_than;
    int64_t bound =
        BT_MIN((int64_t)((double)duration / SLOWER_BY), duration - search->least_excess);
    size_t count = 0, below = 0;
    for (const struct bt_instance *other = window.first; bound >= 0 && other < window.end;
         other++) {
        count += is_neighbour(window, other);
        below += is_neighbour(window, other) && other->duration <= bound;
    }
    return count >= LEAST_NEIGHBOURS && below * 2 > count;
}

/* The neighbours' median, and how far above it a hitch begins. */
static int64_t find_typical(struct hitch_search *search, struct window window,
                            int64_t *least_excess)
{
    bt_durations *values = &search->scratch;
    values->count = 0;
    for (const struct bt_instance *other = window.first; other < window.end; other++) {
        if (is_neighbour(window, other))
            bt_array_push(values, other->duration);
    }
    int64_t typical = bt_spread_of(values).median;
    bt_array_for_each(value, values)
        *value = llabs(*value - typical);
    double deviation = (double)bt_spread_of(values).median;
    double excess = fmax(DEVIATIONS * deviation, (SLOWER_BY - 1) * (double)typical);
    *least_excess = BT_MAX((int64_t)fmin(excess, (double)BT_TIME_LIMIT), search->least_excess);
    return typical;
}

static bool is_startup_or_shutdown(const struct hitch_search *search,
                                   const struct bt_instance *instance)
{
    /* Of a program's first frame, only the present call is known. */
    if (instance->flags & BT_SPAN_BEGAN_EARLIER && instance->presenting == instance->duration)
        return true;
    const struct bt_capture *capture = search->witnesses.capture;
    bool has_ended = bt_thread_at(capture, instance->thread)->end || *capture->info.ending;
    return !search->options.zone && instance->flags & BT_SPAN_UNFINISHED && has_ended &&
           instance->duration < LONGEST_SHUTDOWN;
}

static void examine(struct hitch_search *search, struct window window, uint64_t number)
{
    const struct bt_instance *subject = window.subject;
    if (!stands_out(search, window) || is_startup_or_shutdown(search, subject) ||
        bt_witnesses_saw(&search->witnesses, BT_MARK_SUSPEND, subject))
        return;
    int64_t least_excess, typical = find_typical(search, window, &least_excess);
    if (!search->options.longer_than && subject->duration - typical < least_excess)
        return;

    bt_instances compared = {0};
    size_t index = 0;
    for (const struct bt_instance *other = window.first; other < window.end; other++) {
        if (other == subject)
            index = compared.count;
        if (other == subject || (!other->flags && other->duration - typical < least_excess))
            bt_array_push(&compared, *other);
    }
    struct bt_evidence evidence;
    bt_evidence_init(&evidence, &search->witnesses, subject->thread, &compared, index);
    struct bt_hitch hitch = {
        .number = number,
        .thread = subject->thread,
        .flags = subject->flags,
        .start = subject->start,
        .duration = subject->duration,
        .typical = typical,
    };
    const char *noun = search->options.zone ? search->options.zone : "frame";
    bt_verdict_give(&hitch, &search->witnesses, &evidence, noun, least_excess);
    if (!search->options.cause || hitch.cause == search->options.cause) {
        bt_hitch_word(&hitch, search->witnesses.capture, noun);
        bt_array_push(&search->hitches->found, hitch);
    }
    bt_evidence_deinit(&evidence);
    bt_array_deinit(&compared);
}

static bool examine_all(struct hitch_search *search, const struct bt_progress *progress,
                        struct bt_error *error)
{
    const struct bt_instance *instances = search->instances.items;
    size_t count = search->instances.count, first = 0, end = 0;
    struct bt_tally durations = {0};
    bool is_wanted = true;
    for (size_t i = 0; i < count && is_wanted; i++) {
        if (i == end) {
            for (first = i; end < count && instances[end].thread == instances[i].thread;)
                end++;
        }
        struct bt_event span = {.time = instances[i].start, .duration = instances[i].duration};
        if (!bt_event_in_range(&span, search->selection->range))
            continue;
        if (!instances[i].flags)
            bt_tally_add(&durations, span.duration);
        struct window window = {&instances[i - BT_MIN(i - first, NEIGHBOURS)], &instances[i],
                                &instances[BT_MIN(i + 1 + NEIGHBOURS, end)]};
        size_t found_before = search->hitches->found.count;
        examine(search, window, i - first + 1);
        /* The time since the last present is no frame yet, unless it is a hitch already. */
        search->hitches->examined += search->options.zone ||
                                     !(instances[i].flags & BT_SPAN_UNFINISHED) ||
                                     search->hitches->found.count > found_before;
        is_wanted = i % 256 || bt_progress_report(progress, i, count, error);
    }
    search->hitches->median = bt_tally_spread(&durations).median;
    bt_tally_deinit(&durations);
    return is_wanted;
}

static int compare_hitches(const void *first, const void *second)
{
    const struct bt_hitch *a = first, *b = second;
    return a->start != b->start ? BT_COMPARE(a->start, b->start) : BT_COMPARE(a->thread, b->thread);
}

bool bt_hitches_init(struct bt_hitches *hitches, const struct bt_capture *capture,
                     const struct bt_selection *selection, const struct bt_hitch_options *options,
                     const struct bt_progress *progress, struct bt_error *error)
{
    *hitches = (struct bt_hitches){0};
    struct hitch_search search = {.hitches = hitches, .selection = selection};
    if (options)
        search.options = *options;
    search.least_excess = search.options.zone ? LEAST_ZONE_EXCESS : LEAST_FRAME_EXCESS;
    bt_witnesses_init(&search.witnesses, capture);
    search.witnesses.folds_inlined = selection->folds_inlined;
    bool is_whole =
        list_instances(&search, progress, error) && examine_all(&search, progress, error);
    bt_witnesses_deinit(&search.witnesses);
    bt_array_deinit(&search.instances);
    bt_array_deinit(&search.scratch);

    bt_array_sort(&hitches->found, compare_hitches);
    for (size_t i = 0; i < hitches->found.count; i++) {
        if (hitches->found.items[i].duration > hitches->found.items[hitches->worst].duration)
            hitches->worst = i;
    }
    return is_whole;
}

void bt_hitches_deinit(struct bt_hitches *hitches)
{
    bt_array_for_each(hitch, &hitches->found)
        free(hitch->sentence);
    bt_array_deinit(&hitches->found);
}
