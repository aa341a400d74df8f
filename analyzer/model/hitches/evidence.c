#include "analyzer/model/hitches/evidence.h"

#include "analyzer/model/walk.h"

/* One event, as far as it lies in one instance. */
struct piece {
    const struct bt_event *event;
    struct bt_range range;
    struct bt_contrast unit; /* what an amount of 1 in this instance adds */
    bool is_calm;
};

static void add(struct bt_contrast *sum, const struct piece *piece, double amount)
{
    sum->in_hitch += amount * piece->unit.in_hitch;
    sum->usual += amount * piece->unit.usual;
}

static void enter(struct bt_ledger *ledger, uint32_t id, const struct piece *piece, double time)
{
    struct bt_ledger_entry *entry = bt_ledger_at(ledger, id);
    entry->is_familiar |= piece->is_calm;
    add(&entry->time, piece, time);
    add(&entry->count, piece, 1);
}

/* A timer's sample weighs the CPU time since the one before, which for the first in a hitch may
 * have been many frames ago. */
static double weight_of(struct bt_evidence *evidence, const struct piece *piece, int64_t period)
{
    bool is_first = piece->unit.in_hitch > 0 && !evidence->has_samples;
    evidence->has_samples |= is_first;
    return is_first && period ? BT_MIN(piece->event->value, (double)period) : piece->event->value;
}

typedef void take_function(void *target, const struct bt_capture *capture,
                           const struct bt_track *track, const struct piece *piece);

static void take_zone(void *zones, const struct bt_capture *capture, const struct bt_track *track,
                      const struct piece *piece)
{
    (void)track;
    double length = (double)(piece->range.to - piece->range.from);
    enter(zones, piece->event->stack, piece, length);
    enter(zones, bt_stack_at(capture, piece->event->stack)->parent, piece, -length);
}

static void take_piece(void *target, const struct bt_capture *capture, const struct bt_track *track,
                       const struct piece *piece)
{
    struct bt_evidence *evidence = target;
    enum bt_track_kind kind = track->kind;
    const struct bt_event *event = piece->event;
    double length = (double)(piece->range.to - piece->range.from);
    if (kind == BT_TRACK_SAMPLES) {
        enter(&evidence->samples, event->stack, piece,
              weight_of(evidence, piece, bt_metric_at(capture, track->metric)->period));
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
        bt_array_push(&evidence->sightings, (struct bt_stack_sighting){piece->range, event->stack,
                                                                       kind == BT_TRACK_STATES});
}

static struct bt_contrast unit_of(const bt_instances *instances, size_t index, size_t hitch)
{
    return index == hitch ? (struct bt_contrast){.in_hitch = 1}
                          : (struct bt_contrast){.usual = 1 / (double)(instances->count - 1)};
}

/* Instances may be far apart or many to a block, so each block is decoded only if needed, once. */
static void read_track(const struct bt_evidence *evidence, const struct bt_witnesses *witnesses,
                       uint32_t track, take_function *take, void *target)
{
    const struct bt_capture *capture = witnesses->capture;
    const bt_instances *instances = evidence->instances;
    const struct bt_track_events *events = bt_track_events_at(capture, track);
    const bt_events *decoded = NULL;
    size_t decoded_block = 0, first = 0;
    for (size_t i = 0; i < instances->count; i++) {
        struct bt_range range = bt_instance_range(&instances->items[i]);
        for (size_t block = bt_first_block_reaching(events, range.from);
             block < events->blocks.count && events->blocks.items[block].summary.start < range.to;
             block++) {
            if (!decoded || block != decoded_block) {
                decoded = bt_recent_block(witnesses->recent, track, decoded_block = block);
                first = 0;
            }
            while (first < decoded->count && bt_event_end(&decoded->items[first]) < range.from)
                first++;
            for (size_t j = first; j < decoded->count && decoded->items[j].time < range.to; j++) {
                const struct bt_event *event = &decoded->items[j];
                struct bt_range part = {BT_MAX(event->time, range.from),
                                        BT_MIN(bt_event_end(event), range.to)};
                if (bt_event_in_range(event, range))
                    take(target, capture, bt_track_at(capture, track),
                         &(struct piece){event, part, unit_of(instances, i, evidence->hitch),
                                         instances->items[i].is_calm});
            }
        }
    }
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
    double count = 0;
    if (evidence->is_estimated || !evidence->has_states) {
        bt_array_for_each(entry, &evidence->samples.entries) {
            count += entry->count.in_hitch;
            sampled.in_hitch += entry->time.in_hitch;
            sampled.usual += entry->time.usual;
        }
    }
    /* A lone sample may stand for time before the hitch, so it displaces no wait with a stack. */
    double room = duration.in_hitch;
    bt_array_for_each(wait, &evidence->waits.entries)
        room -= wait->id && count == 1 ? wait->time.in_hitch : 0;
    sampled.in_hitch = BT_MIN(sampled.in_hitch, room);
    settle(&time[BT_CAUSE_CPU].in_hitch, &time[BT_CAUSE_BLOCKED].in_hitch,
           &time[BT_CAUSE_PREEMPTED].in_hitch, &time[BT_CAUSE_UNKNOWN].in_hitch, sampled.in_hitch,
           duration.in_hitch);
    settle(&time[BT_CAUSE_CPU].usual, &time[BT_CAUSE_BLOCKED].usual,
           &time[BT_CAUSE_PREEMPTED].usual, &time[BT_CAUSE_UNKNOWN].usual, sampled.usual,
           duration.usual);
}

static int compare_sightings(const void *a, const void *b)
{
    return BT_COMPARE(((const struct bt_stack_sighting *)a)->range.from,
                      ((const struct bt_stack_sighting *)b)->range.from);
}

void bt_evidence_init(struct bt_evidence *evidence, const struct bt_witnesses *witnesses,
                      uint32_t thread, const bt_instances *instances, size_t hitch)
{
    *evidence = (struct bt_evidence){.instances = instances, .hitch = hitch};
    for (uint32_t id = witnesses->first_track[thread]; id; id = witnesses->next_track[id]) {
        const struct bt_track *track = bt_track_at(witnesses->capture, id);
        bool is_cpu = track->metric && track->metric == witnesses->cpu_metric;
        if (track->kind == BT_TRACK_STATES || (track->kind == BT_TRACK_SAMPLES && is_cpu))
            read_track(evidence, witnesses, id, take_piece, evidence);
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

void bt_evidence_sum_zones(const struct bt_evidence *evidence, const struct bt_witnesses *witnesses,
                           uint32_t thread, struct bt_ledger *zones)
{
    for (uint32_t id = witnesses->first_track[thread]; id; id = witnesses->next_track[id]) {
        const struct bt_track *track = bt_track_at(witnesses->capture, id);
        if (track->kind == BT_TRACK_ZONES && track->role != BT_ROLE_ASYNC)
            read_track(evidence, witnesses, id, take_zone, zones);
    }
}

void bt_evidence_deinit(struct bt_evidence *evidence)
{
    bt_ledger_deinit(&evidence->samples);
    bt_ledger_deinit(&evidence->waits);
    bt_ledger_deinit(&evidence->takers);
    bt_ledger_deinit(&evidence->wakers);
    bt_array_deinit(&evidence->sightings);
}
