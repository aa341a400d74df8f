#include "analyzer/model/durations.h"

#include "analyzer/model/gpu/spans.h"
#include "analyzer/model/walk.h"

#define LONGEST_CHAIN 16
/* A head from here on is a tally's index, and one below it a link's. */
#define FIRST_TALLY (UINT32_C(1) << 31)

/* Link 0 is none. */
struct bt_duration_link {
    int64_t duration;
    uint32_t previous;
    uint32_t length; /* of the chain that ends here */
};

static struct bt_tally tally_chain(const struct bt_zone_durations *durations, uint32_t link)
{
    struct bt_tally tally = {0};
    for (; link; link = durations->links.items[link].previous)
        bt_tally_add(&tally, durations->links.items[link].duration);
    return tally;
}

static void add_duration(struct bt_zone_durations *durations, const struct bt_capture *capture,
                         const struct bt_event *zone, int64_t duration)
{
    if (zone->flags & (BT_SPAN_BEGAN_EARLIER | BT_SPAN_UNFINISHED))
        return;
    uint32_t *head =
        &durations
             ->heads[bt_location_function(capture, bt_stack_at(capture, zone->stack)->location)];
    if (*head < FIRST_TALLY) {
        uint32_t length = durations->links.items[*head].length;
        if (length < LONGEST_CHAIN && durations->links.count < FIRST_TALLY) {
            bt_array_push(&durations->links,
                          (struct bt_duration_link){duration, *head, length + 1});
            *head = (uint32_t)durations->links.count - 1;
            return;
        }
        bt_array_push(&durations->tallies, tally_chain(durations, *head));
        *head = FIRST_TALLY + (uint32_t)durations->tallies.count - 1;
    }
    bt_tally_add(&durations->tallies.items[*head - FIRST_TALLY], duration);
}

static void add_gpu_spans(struct bt_zone_durations *durations, const struct bt_profile *profile,
                          struct bt_range range)
{
    const struct bt_capture *capture = profile->capture;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        if (bt_track_at(capture, id)->metric != profile->selection.metric ||
            !bt_track_is_gpu(capture, id) ||
            !bt_selection_has_gpu_track(&profile->selection, capture, id))
            continue;
        BT_AUTO_GPU_SCAN scan = bt_gpu_scan_track(capture, id, range);
        for (struct bt_gpu_span span; bt_gpu_scan_next(&scan, &span);)
            add_duration(durations, capture, span.event, span.own.to - span.own.from);
    }
}

bool bt_zone_durations_init(struct bt_zone_durations *durations, const struct bt_profile *profile,
                            const struct bt_progress *progress, struct bt_error *error)
{
    *durations = (struct bt_zone_durations){0};
    if (profile->call_source != BT_CALLS_FROM_ZONES)
        return true;
    const struct bt_capture *capture = profile->capture;
    durations->heads =
        bt_allocate(bt_row_count(capture, BT_TABLE_FUNCTIONS), sizeof *durations->heads);
    bt_array_resize(&durations->links, 1);
    for (size_t i = 0; i < bt_selection_part_count(&profile->selection); i++)
        add_gpu_spans(durations, profile, bt_selection_part(&profile->selection, i));
    BT_AUTO_WALK walk = bt_walk_over(capture, &profile->selection, BT_TRACK_ZONES,
                                     profile->selection.metric, progress, error);
    while (bt_walk_next_track(&walk)) {
        for (const struct bt_event *zone; (zone = bt_walk_next_event(&walk));)
            add_duration(durations, capture, zone, zone->duration);
    }
    return !walk.is_cancelled;
}

void bt_zone_durations_deinit(struct bt_zone_durations *durations)
{
    bt_free_pointer(&durations->heads);
    bt_array_deinit(&durations->links);
    bt_array_for_each(tally, &durations->tallies)
        bt_tally_deinit(tally);
    bt_array_deinit(&durations->tallies);
}

struct bt_spread bt_zone_durations_of(const struct bt_zone_durations *durations, uint32_t function)
{
    if (!durations->heads || function >= BT_FUNCTION_BINARIES)
        return (struct bt_spread){0};
    uint32_t head = durations->heads[function];
    if (head >= FIRST_TALLY)
        return bt_tally_spread(&durations->tallies.items[head - FIRST_TALLY]);
    BT_CLEANUP(bt_tally_deinit) struct bt_tally tally = tally_chain(durations, head);
    return bt_tally_spread(&tally);
}
