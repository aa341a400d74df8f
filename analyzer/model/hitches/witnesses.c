#include "analyzer/model/hitches/witnesses.h"

#include "analyzer/model/hitches/own_code.h"
#include "common/capture/scan.h"

static void keep_gaps(struct bt_witnesses *witnesses, uint32_t track)
{
    BT_AUTO_SCAN scan = bt_scan_track(witnesses->capture, track, BT_ALL_TIME);
    for (const struct bt_event *mark; (mark = bt_scan_next(&scan));) {
        if (mark->mark != BT_MARK_TEXT && mark->mark != BT_MARK_TRIGGER &&
            !bt_mark_is_wait(mark->mark))
            bt_array_push(&witnesses->gaps, *mark);
    }
}

void bt_witnesses_init(struct bt_witnesses *witnesses, const struct bt_capture *capture)
{
    uint32_t track_count = bt_row_count(capture, BT_TABLE_TRACKS);
    *witnesses = (struct bt_witnesses){
        .capture = capture,
        .cpu_metric = bt_metric_with_role(capture, BT_METRIC_CPU),
        .is_own = bt_own_code_find(capture),
        .first_track = bt_allocate(bt_row_count(capture, BT_TABLE_THREADS), sizeof(uint32_t)),
        .next_track = bt_allocate(track_count, sizeof(uint32_t)),
    };
    for (uint32_t id = 1; id < track_count; id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        witnesses->next_track[id] = witnesses->first_track[track->thread];
        witnesses->first_track[track->thread] = id;
        if (track->kind == BT_TRACK_MARKS)
            keep_gaps(witnesses, id);
        if (track->kind == BT_TRACK_SAMPLES && track->metric &&
            track->metric == witnesses->cpu_metric)
            bt_array_push(&witnesses->cpu_samples, id);
        if (track->role == BT_ROLE_RIVAL_LOAD)
            bt_array_push(&witnesses->foreign_loads, id);
    }
}

void bt_witnesses_deinit(struct bt_witnesses *witnesses)
{
    free(witnesses->is_own);
    free(witnesses->first_track);
    free(witnesses->next_track);
    bt_array_deinit(&witnesses->foreign_loads);
    bt_array_deinit(&witnesses->cpu_samples);
    bt_array_deinit(&witnesses->gaps);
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

uint32_t bt_witnesses_busiest_sibling(const struct bt_witnesses *witnesses,
                                      const struct bt_instance *instance, double *sampled)
{
    const struct bt_capture *capture = witnesses->capture;
    int64_t pid = bt_thread_at(capture, instance->thread)->pid;
    uint32_t busiest = 0;
    *sampled = 0;
    bt_array_for_each(id, &witnesses->cpu_samples) {
        uint32_t thread = bt_track_at(capture, *id)->thread;
        if (thread == instance->thread || bt_thread_at(capture, thread)->pid != pid)
            continue;
        double sum = 0;
        BT_AUTO_SCAN scan = bt_scan_track(capture, *id, bt_instance_range(instance));
        for (const struct bt_event *sample; (sample = bt_scan_next(&scan));)
            sum += sample->value;
        if (sum > *sampled) {
            *sampled = sum;
            busiest = thread;
        }
    }
    return busiest;
}
