#include "analyzer/model/hitches/witnesses.h"

#include "analyzer/model/gpu/spans.h"
#include "analyzer/model/hitches/own_code.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/capture/scan.h"

#include <math.h>

#define MOST_ZONES_READ 256
#define MOST_SAMPLES_LEARNT 16384

static void keep_gaps(struct bt_witnesses *witnesses, uint32_t track)
{
    BT_AUTO_SCAN scan = bt_scan_track(witnesses->capture, track, BT_ALL_TIME);
    for (const struct bt_event *mark; (mark = bt_scan_next(&scan));) {
        if (mark->mark != BT_MARK_TEXT && mark->mark != BT_MARK_TRIGGER &&
            mark->mark != BT_MARK_SUBMIT && !bt_mark_is_wait(mark->mark))
            bt_array_push(&witnesses->gaps, *mark);
    }
}

void bt_witnesses_init(struct bt_witnesses *witnesses, const struct bt_capture *capture,
                       const struct bt_selection *selection)
{
    uint32_t track_count = bt_row_count(capture, BT_TABLE_TRACKS);
    *witnesses = (struct bt_witnesses){
        .capture = capture,
        .cpu_metric = bt_metric_with_role(capture, BT_METRIC_CPU),
        .folds_inlined = selection->folds_inlined,
        .is_own = bt_own_code_find(capture, &selection->own),
        .calm_samples = bt_allocate(bt_row_count(capture, BT_TABLE_FUNCTIONS), sizeof(uint8_t)),
        .recent = bt_recent_blocks_create(capture),
        .function_signs = bt_allocate(bt_row_count(capture, BT_TABLE_FUNCTIONS), sizeof(uint64_t)),
        .binary_signs = bt_allocate(bt_row_count(capture, BT_TABLE_BINARIES), sizeof(uint64_t)),
        .first_track = bt_allocate(bt_row_count(capture, BT_TABLE_THREADS), sizeof(uint32_t)),
        .next_track = bt_allocate(track_count, sizeof(uint32_t)),
    };
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_THREADS); id++)
        witnesses->renders_in_software |= bt_text_starts_with(
            bt_string_at(capture, bt_thread_at(capture, id)->name), "llvmpipe-");
    for (uint32_t id = 1; id < track_count; id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        witnesses->next_track[id] = witnesses->first_track[track->thread];
        witnesses->first_track[track->thread] = id;
        if (track->kind == BT_TRACK_MARKS && track->depth != BT_MARK_BUSY)
            keep_gaps(witnesses, id);
        if (track->kind == BT_TRACK_SAMPLES && track->metric &&
            track->metric == witnesses->cpu_metric)
            bt_array_push(&witnesses->cpu_samples, id);
        if (bt_track_counts_faults(capture, track))
            witnesses->fault_counter = id;
        if (bt_track_shows_stops(capture, track))
            bt_array_push(&witnesses->stops, id);
        if (track->role == BT_ROLE_RIVAL_LOAD)
            bt_array_push(&witnesses->foreign_loads, id);
        witnesses->has_timed_calls |= (track->flags & BT_TRACK_INSTRUMENTED) != 0;
        witnesses->has_gpu_spans |= bt_track_is_gpu(capture, id);
    }
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_FUNCTIONS); id++) {
        const char *name = bt_function_plain_name(capture, id);
        witnesses->has_graphics_calls |=
            (bt_text_starts_with(name, "gl") || bt_text_starts_with(name, "vk")) &&
            name[2] >= 'A' && name[2] <= 'Z';
    }
    if (witnesses->has_gpu_spans)
        bt_gpu_frames_init(&witnesses->gpu_frames, capture);
}

void bt_witnesses_deinit(struct bt_witnesses *witnesses)
{
    bt_recent_blocks_destroy(witnesses->recent);
    free(witnesses->is_own);
    free(witnesses->calm_samples);
    free(witnesses->function_signs);
    free(witnesses->binary_signs);
    free(witnesses->first_track);
    free(witnesses->next_track);
    bt_array_deinit(&witnesses->foreign_loads);
    bt_array_deinit(&witnesses->stops);
    bt_array_deinit(&witnesses->cpu_samples);
    bt_array_deinit(&witnesses->gaps);
    bt_gpu_frames_deinit(&witnesses->gpu_frames);
}

/* A stack that has been passed often enough has passed its callers as often. */
static void count_calm_sample(struct bt_witnesses *witnesses, uint8_t *passes, uint32_t stack)
{
    const struct bt_capture *capture = witnesses->capture;
    for (; stack && passes[stack] < BT_LEAST_SAMPLES; stack = bt_stack_at(capture, stack)->parent) {
        uint32_t function =
            bt_location_at(capture, bt_stack_at(capture, stack)->location)->function;
        passes[stack]++;
        if (witnesses->calm_samples[function] < BT_LEAST_SAMPLES)
            witnesses->calm_samples[function]++;
    }
}

void bt_witnesses_learn(struct bt_witnesses *witnesses, uint32_t thread, const bt_stretches *calm)
{
    const struct bt_capture *capture = witnesses->capture;
    memset(witnesses->calm_samples, 0, bt_row_count(capture, BT_TABLE_FUNCTIONS));
    BT_AUTO_FREE uint8_t *passes = bt_allocate(bt_row_count(capture, BT_TABLE_STACKS), 1);
    bt_array_for_each(track, &witnesses->cpu_samples) {
        const struct bt_track_events *events = bt_track_events_at(capture, *track);
        size_t step = (size_t)(events->count / MOST_SAMPLES_LEARNT) + 1, next = 0;
        if (bt_track_at(capture, *track)->thread != thread)
            continue;
        for (size_t block = 0; block < events->blocks.count && next < calm->count; block += step) {
            const bt_events *samples = bt_recent_block(witnesses->recent, *track, block);
            bt_array_for_each(sample, samples) {
                while (next < calm->count && calm->items[next].to <= sample->time)
                    next++;
                if (next < calm->count && calm->items[next].from <= sample->time)
                    count_calm_sample(witnesses, passes, sample->stack);
            }
        }
    }
}

bool bt_witnesses_saw(const struct bt_witnesses *witnesses, enum bt_mark mark,
                      const struct bt_instance *instance)
{
    bt_array_for_each(gap, &witnesses->gaps) {
        if (gap->mark == mark && bt_event_in_range(gap, bt_instance_range(instance)))
            return true;
    }
    return false;
}

/* A reading without a duration holds until the next one. */
static double mean_reading(const struct bt_capture *capture, uint32_t track, struct bt_range range)
{
    const struct bt_track_events *events = bt_track_events_at(capture, track);
    size_t block = bt_first_block_reaching(events, range.from);
    int64_t from = block ? events->blocks.items[block - 1].summary.end : -BT_TIME_LIMIT;
    BT_AUTO_SCAN scan = bt_scan_track(capture, track, (struct bt_range){from, range.to});
    struct bt_event held = {0};
    double sum = 0;
    for (bool has_more = true; has_more;) {
        const struct bt_event *next = bt_scan_next(&scan);
        has_more = next != NULL;
        if (!held.duration)
            held.duration = (next ? next->time : range.to) - held.time;
        sum += held.value * (double)bt_event_overlap(&held, range);
        if (next)
            held = *next;
    }
    return sum / (double)BT_MAX(range.to - range.from, 1);
}

uint32_t bt_witnesses_busiest(const struct bt_witnesses *witnesses,
                              const struct bt_instance *instance, double *percent)
{
    uint32_t busiest = 0;
    *percent = 0;
    bt_array_for_each(track, &witnesses->foreign_loads) {
        double load = mean_reading(witnesses->capture, *track, bt_instance_range(instance));
        if (load > *percent) {
            *percent = load;
            busiest = bt_track_at(witnesses->capture, *track)->thread;
        }
    }
    return busiest;
}

int64_t bt_witnesses_stopped(const struct bt_witnesses *witnesses,
                             const struct bt_instance *instance)
{
    const struct bt_capture *capture = witnesses->capture;
    double percent = 0;
    bt_array_for_each(track, &witnesses->stops) {
        if (bt_thread_at(capture, bt_track_at(capture, *track)->thread)->pid ==
            bt_thread_at(capture, instance->thread)->pid)
            percent += mean_reading(capture, *track, bt_instance_range(instance));
    }
    return llround(fmin(fmax(percent / 100, 0), 1) * (double)instance->duration);
}

double bt_witnesses_extra_faults(const struct bt_witnesses *witnesses, struct bt_range range,
                                 struct bt_range usual)
{
    const struct bt_capture *capture = witnesses->capture;
    uint32_t track = witnesses->fault_counter;
    struct bt_event first;
    if (!track || !bt_recent_last_until(witnesses->recent, track, range.from, &first))
        return 0;
    /* A reading is the mean over its interval, so those at the range's edges count whole. */
    struct bt_range wide = {first.time, range.to};
    BT_AUTO_SCAN later =
        bt_recent_scan(witnesses->recent, track, (struct bt_range){range.to, BT_TIME_LIMIT});
    const struct bt_event *next = bt_scan_next(&later);
    wide.to = next ? next->time : wide.to;
    double rate = 0;
    if (usual.from < wide.from)
        rate = mean_reading(capture, track, (struct bt_range){usual.from, wide.from});
    return (mean_reading(capture, track, wide) - rate) * (double)(wide.to - wide.from) / BT_SECOND;
}

bool bt_witnesses_timed(const struct bt_witnesses *witnesses, uint32_t function,
                        const struct bt_hitch *hitch)
{
    const struct bt_capture *capture = witnesses->capture;
    struct bt_range range = {hitch->start, hitch->start + hitch->duration};
    for (uint32_t id = witnesses->first_track[hitch->thread]; id; id = witnesses->next_track[id]) {
        if (!(bt_track_at(capture, id)->flags & BT_TRACK_INSTRUMENTED))
            continue;
        BT_AUTO_SCAN scan = bt_recent_scan(witnesses->recent, id, range);
        const struct bt_event *zone;
        for (int i = 0; i < MOST_ZONES_READ && (zone = bt_scan_next(&scan)); i++) {
            if (bt_location_function(capture, bt_stack_at(capture, zone->stack)->location) ==
                function)
                return true;
        }
    }
    return false;
}
