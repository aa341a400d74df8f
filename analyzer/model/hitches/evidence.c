#include "analyzer/model/hitches/evidence.h"

#include "analyzer/model/hitches/own_code.h"
#include "analyzer/model/walk.h"

struct bt_ledger_entry *bt_ledger_at(struct bt_ledger *ledger, uint32_t id)
{
    size_t index = (size_t)bt_map_get(&ledger->by_id, id);
    if (!index) {
        bt_array_push(&ledger->entries, (struct bt_ledger_entry){.id = id});
        index = ledger->entries.count;
        bt_map_put(&ledger->by_id, id, index);
    }
    return &ledger->entries.items[index - 1];
}

const struct bt_ledger_entry *bt_ledger_greatest(const struct bt_ledger *ledger)
{
    const struct bt_ledger_entry *greatest = NULL;
    bt_array_for_each(entry, &ledger->entries) {
        if (entry->id && bt_excess(entry->time) > (greatest ? bt_excess(greatest->time) : 0))
            greatest = entry;
    }
    return greatest;
}

void bt_ledger_deinit(struct bt_ledger *ledger)
{
    bt_array_deinit(&ledger->entries);
    bt_map_deinit(&ledger->by_id);
}

static void keep_gaps(struct bt_witnesses *witnesses, uint32_t track)
{
    BT_AUTO_SCAN scan = bt_scan_track(witnesses->capture, track, BT_ALL_TIME);
    for (const struct bt_event *mark; (mark = bt_scan_next(&scan));) {
        if (mark->mark != BT_MARK_TEXT && mark->mark != BT_MARK_TRIGGER)
            bt_array_push(&witnesses->gaps, *mark);
    }
}

void bt_witnesses_init(struct bt_witnesses *witnesses, const struct bt_capture *capture)
{
    uint32_t track_count = bt_row_count(capture, BT_TABLE_TRACKS);
    *witnesses = (struct bt_witnesses){
        .capture = capture,
        .cpu_metric = bt_metric_find(capture, "cpu"),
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
        if (track->kind == BT_TRACK_COUNTER && !strcmp(bt_string_at(capture, track->unit), "%") &&
            bt_thread_at(capture, track->thread)->flags & BT_THREAD_FOREIGN)
            bt_array_push(&witnesses->foreign_loads, id);
    }
}

void bt_witnesses_deinit(struct bt_witnesses *witnesses)
{
    free(witnesses->is_own);
    free(witnesses->first_track);
    free(witnesses->next_track);
    bt_array_deinit(&witnesses->foreign_loads);
    bt_array_deinit(&witnesses->gaps);
}

static struct bt_range range_of(const struct bt_instance *instance)
{
    return (struct bt_range){instance->start, instance->start + instance->duration};
}

bool bt_witnesses_saw(const struct bt_witnesses *witnesses, enum bt_mark mark,
                      const struct bt_instance *instance)
{
    bt_array_for_each(gap, &witnesses->gaps) {
        if (gap->mark == mark && bt_event_in_range(gap, range_of(instance)))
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
        double load = mean_reading(witnesses->capture, *track, range_of(instance));
        if (load > *percent) {
            *percent = load;
            busiest = bt_track_at(witnesses->capture, *track)->thread;
        }
    }
    return busiest;
}

/* One event, as far as it lies in one instance. */
struct piece {
    const struct bt_event *event;
    struct bt_range range;
    struct bt_contrast unit; /* what an amount of 1 in this instance adds */
};

static void add(struct bt_contrast *sum, const struct piece *piece, double amount)
{
    sum->in_hitch += amount * piece->unit.in_hitch;
    sum->usual += amount * piece->unit.usual;
}

static void enter(struct bt_ledger *ledger, uint32_t id, const struct piece *piece, double time)
{
    struct bt_ledger_entry *entry = bt_ledger_at(ledger, id);
    add(&entry->time, piece, time);
    add(&entry->count, piece, 1);
}

static void take_piece(struct bt_evidence *evidence, const struct bt_capture *capture,
                       enum bt_track_kind kind, const struct piece *piece)
{
    const struct bt_event *event = piece->event;
    double length = (double)(piece->range.to - piece->range.from);
    if (kind == BT_TRACK_ZONES) {
        enter(&evidence->zones, event->stack, piece, length);
        enter(&evidence->zones, bt_stack_at(capture, event->stack)->parent, piece, -length);
        return;
    }
    if (kind == BT_TRACK_SAMPLES) {
        enter(&evidence->samples, event->stack, piece, event->value);
    } else if (bt_event_state(event) == BT_STATE_RUNNING) {
        add(&evidence->time[BT_CAUSE_CPU], piece, length);
    } else if (bt_event_state(event) == BT_STATE_PREEMPTED) {
        add(&evidence->time[BT_CAUSE_PREEMPTED], piece, length);
        enter(&evidence->takers, event->peer, piece, length);
    } else if (bt_event_state(event) == BT_STATE_BLOCKED) {
        add(&evidence->time[BT_CAUSE_BLOCKED], piece, length);
        enter(&evidence->waits, event->stack, piece, length);
        enter(&evidence->wakers, event->peer, piece, length);
    }
    evidence->has_states |= kind == BT_TRACK_STATES && piece->unit.in_hitch > 0;
    if (event->stack && piece->unit.in_hitch > 0)
        bt_array_push(&evidence->sightings, (struct bt_sighting){piece->range, event->stack});
}

static struct bt_contrast unit_of(const bt_instances *instances, size_t index, size_t hitch)
{
    return index == hitch ? (struct bt_contrast){.in_hitch = 1}
                          : (struct bt_contrast){.usual = 1 / (double)(instances->count - 1)};
}

/* Instances may be far apart or many to a block, so each block is decoded only if needed, once. */
static void read_track(struct bt_evidence *evidence, const struct bt_capture *capture,
                       uint32_t track, const bt_instances *instances, size_t hitch)
{
    const struct bt_track_events *events = bt_track_events_at(capture, track);
    bt_events decoded = {0};
    size_t decoded_block = SIZE_MAX, first = 0;
    for (size_t i = 0; i < instances->count; i++) {
        struct bt_range range = range_of(&instances->items[i]);
        for (size_t block = bt_first_block_reaching(events, range.from);
             block < events->blocks.count && events->blocks.items[block].summary.start < range.to;
             block++) {
            if (block != decoded_block) {
                bt_read_block(capture, track, decoded_block = block, &decoded);
                first = 0;
            }
            while (first < decoded.count && bt_event_end(&decoded.items[first]) < range.from)
                first++;
            for (size_t j = first; j < decoded.count && decoded.items[j].time < range.to; j++) {
                const struct bt_event *event = &decoded.items[j];
                struct bt_range part = {BT_MAX(event->time, range.from),
                                        BT_MIN(bt_event_end(event), range.to)};
                if (bt_event_in_range(event, range))
                    take_piece(evidence, capture, bt_track_at(capture, track)->kind,
                               &(struct piece){event, part, unit_of(instances, i, hitch)});
            }
        }
    }
    bt_array_deinit(&decoded);
}

/* Where states are estimated or missing, the samples show running time that they do not. */
static void settle(double *running, double *blocked, double *preempted, double *unknown,
                   double sampled, double duration)
{
    *running = BT_MIN(BT_MAX(*running, sampled), duration);
    *blocked = BT_MIN(*blocked, duration - *running);
    *preempted = BT_MIN(*preempted, duration - *running - *blocked);
    *unknown = duration - *running - *blocked - *preempted;
}

static void settle_times(struct bt_evidence *evidence, struct bt_contrast duration)
{
    struct bt_contrast sampled = {0}, *time = evidence->time;
    if (evidence->is_estimated || !evidence->has_states) {
        bt_array_for_each(entry, &evidence->samples.entries) {
            sampled.in_hitch += entry->time.in_hitch;
            sampled.usual += entry->time.usual;
        }
    }
    settle(&time[BT_CAUSE_CPU].in_hitch, &time[BT_CAUSE_BLOCKED].in_hitch,
           &time[BT_CAUSE_PREEMPTED].in_hitch, &time[BT_CAUSE_UNKNOWN].in_hitch, sampled.in_hitch,
           duration.in_hitch);
    settle(&time[BT_CAUSE_CPU].usual, &time[BT_CAUSE_BLOCKED].usual,
           &time[BT_CAUSE_PREEMPTED].usual, &time[BT_CAUSE_UNKNOWN].usual, sampled.usual,
           duration.usual);
}

static int compare_sightings(const void *a, const void *b)
{
    return BT_COMPARE(((const struct bt_sighting *)a)->range.from,
                      ((const struct bt_sighting *)b)->range.from);
}

void bt_evidence_init(struct bt_evidence *evidence, const struct bt_witnesses *witnesses,
                      const bt_instances *instances, size_t hitch)
{
    *evidence = (struct bt_evidence){0};
    for (uint32_t id = witnesses->first_track[instances->items[hitch].thread]; id;
         id = witnesses->next_track[id]) {
        const struct bt_track *track = bt_track_at(witnesses->capture, id);
        bool is_cpu = track->metric && track->metric == witnesses->cpu_metric;
        if (track->kind == BT_TRACK_STATES || (track->kind == BT_TRACK_SAMPLES && is_cpu) ||
            (track->kind == BT_TRACK_ZONES && !track->name))
            read_track(evidence, witnesses->capture, id, instances, hitch);
        evidence->is_estimated |=
            track->kind == BT_TRACK_STATES && track->flags & BT_TRACK_ESTIMATED;
    }
    bt_array_sort(&evidence->sightings, compare_sightings);

    struct bt_contrast duration = {0};
    for (size_t i = 0; i < instances->count; i++) {
        struct piece whole = {.unit = unit_of(instances, i, hitch)};
        add(&duration, &whole, (double)instances->items[i].duration);
        add(&evidence->presenting, &whole, (double)instances->items[i].presenting);
    }
    settle_times(evidence, duration);
}

void bt_evidence_deinit(struct bt_evidence *evidence)
{
    bt_ledger_deinit(&evidence->samples);
    bt_ledger_deinit(&evidence->waits);
    bt_ledger_deinit(&evidence->zones);
    bt_ledger_deinit(&evidence->takers);
    bt_ledger_deinit(&evidence->wakers);
    bt_array_deinit(&evidence->sightings);
}
