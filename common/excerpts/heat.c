#include "common/excerpts/heat.h"

#include "common/capture/scan.h"

#define FRAMES_WARMED 4
#define SHARE_OF_CALLER 0.125
#define SHARE_OF_WAITS 0.125
#define LEAST_HEAT 0.0002
#define MOST_FUNCTIONS 1024
#define MOST_PLACES 1024 /* of one function */
#define LEAST_LIMIT 512
#define NOTE_BYTES 8

struct bt_metric_heat {
    double total;
    bool is_of_waits;
    BT_ARRAY(double) weights; /* by location */
};

void bt_heat_deinit(struct bt_heat *heat)
{
    bt_array_for_each(metric, &heat->metrics)
        bt_array_deinit(&metric->weights);
    bt_array_deinit(&heat->metrics);
    bt_array_deinit(&heat->is_sampled);
}

/* The kernel's code is not kept, so its time goes to the instruction that entered it. */
static void warm_stack(struct bt_heat *heat, struct bt_metric_heat *metric,
                       const struct bt_capture *capture, uint32_t stack, double weight)
{
    metric->total += weight;
    for (int frames = 0; stack && frames < FRAMES_WARMED;
         stack = bt_stack_at(capture, stack)->parent) {
        uint32_t id = bt_stack_at(capture, stack)->location;
        const struct bt_location *location = bt_location_at(capture, id);
        uint32_t binary = bt_function_at(capture, location->function)->binary;
        if (location->flags & BT_LOCATION_INLINED ||
            bt_binary_at(capture, binary)->flags & BT_BINARY_KERNEL)
            continue;
        heat->is_sampled.items[id] |= !frames++ && !metric->is_of_waits;
        metric->weights.items[id] += weight;
        weight *= SHARE_OF_CALLER;
    }
}

void bt_heat_add(struct bt_heat *heat, const struct bt_capture *capture)
{
    uint32_t locations = bt_row_count(capture, BT_TABLE_LOCATIONS);
    bt_array_resize(&heat->metrics, bt_row_count(capture, BT_TABLE_METRICS));
    bt_array_resize(&heat->is_sampled, locations);
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        bool is_of_waits = track->kind == BT_TRACK_STATES;
        if (!track->metric || (!is_of_waits && track->kind != BT_TRACK_SAMPLES))
            continue;
        struct bt_metric_heat *metric = &heat->metrics.items[track->metric];
        metric->is_of_waits = is_of_waits;
        bt_array_resize(&metric->weights, locations);
        BT_AUTO_SCAN scan = bt_scan_track(capture, id, BT_ALL_TIME);
        for (const struct bt_event *event; (event = bt_scan_next(&scan));)
            if (event->stack)
                warm_stack(heat, metric, capture, event->stack,
                           is_of_waits ? (double)event->duration : fabs(event->value));
    }
}

/* ---- Keeping ---- */

struct warm_place {
    struct bt_hot_place place;
    uint32_t function;
    double heat;
    double function_heat;
};

typedef BT_ARRAY(struct warm_place) warm_places;

static int compare_places(const void *first, const void *second)
{
    const struct warm_place *a = first, *b = second;
    int order = BT_COMPARE(b->function_heat, a->function_heat);
    order = order ? order : BT_COMPARE(a->function, b->function);
    order = order ? order : BT_COMPARE(b->heat, a->heat);
    return order ? order : BT_COMPARE(a->place.location, b->place.location);
}

/* By function, and the hottest first in both respects. */
static void list_places(const struct bt_capture *capture, const struct bt_heat *heat,
                        warm_places *places)
{
    BT_AUTO_FREE double *sums =
        bt_allocate(bt_row_count(capture, BT_TABLE_FUNCTIONS), sizeof *sums);
    size_t count = BT_MIN(heat->is_sampled.count, bt_row_count(capture, BT_TABLE_LOCATIONS));
    for (uint32_t id = 1; id < count; id++) {
        const struct bt_location *location = bt_location_at(capture, id);
        struct warm_place place = {{location->offset, id, heat->is_sampled.items[id]},
                                   .function = location->function};
        bt_array_for_each(metric, &heat->metrics)
            if (id < metric->weights.count && metric->total > 0)
                place.heat += metric->weights.items[id] / metric->total *
                              (metric->is_of_waits ? SHARE_OF_WAITS : 1);
        if (place.heat <= 0 || !place.place.offset ||
            !bt_function_at(capture, place.function)->binary)
            continue;
        sums[place.function] += place.heat;
        bt_array_push(places, place);
    }
    bt_array_for_each(place, places)
        place->function_heat = sums[place->function];
    bt_array_sort(places, compare_places);
}

/* A large function that is barely warm gets only what is around its samples. */
static size_t limit_for(double heat, size_t bound, size_t room)
{
    size_t by_heat = (size_t)(BT_MIN(4 * heat, 0.5) * (double)bound);
    size_t limit = BT_MAX(BT_MAX(by_heat, room / 8), LEAST_LIMIT);
    return BT_MIN(limit, room);
}

void bt_keep_hot_code(struct bt_capture *capture, const struct bt_heat *heat, size_t bound,
                      bt_code_source *source, void *context)
{
    warm_places places = {0};
    list_places(capture, heat, &places);
    struct bt_hot_place asked[MOST_PLACES];
    size_t room = bound - BT_MIN(bt_capture_code_size(capture), bound), note_bytes = 0;
    for (size_t next = 0, functions = 0; next < places.count && functions < MOST_FUNCTIONS;
         functions++) {
        const struct warm_place *first = &places.items[next];
        if (first->function_heat < LEAST_HEAT || room < LEAST_LIMIT / 4)
            break;
        struct bt_code_request request = {asked,
                                          .limit = limit_for(first->function_heat, bound, room)};
        for (; next < places.count && places.items[next].function == first->function; next++)
            if (request.count < MOST_PLACES)
                asked[request.count++] = places.items[next].place;
        BT_AUTO_EXCERPTS excerpts = {0};
        source(context, first->function, &request, &excerpts);
        bt_array_for_each(excerpt, &excerpts) {
            if (excerpt->bytes.count > room)
                continue;
            room -= excerpt->bytes.count;
            size_t before = capture->text_bytes + 2 * excerpt->bytes.count;
            bt_excerpt_store(excerpt, capture, first->function, note_bytes < 2 * bound);
            note_bytes +=
                BT_MAX(capture->text_bytes, before) - before + excerpt->notes.count * NOTE_BYTES;
        }
    }
    bt_array_deinit(&places);
}

void bt_keep_code_of_whole_run(struct bt_capture *capture, bt_code_source *source, void *context)
{
    BT_CLEANUP(bt_heat_deinit) struct bt_heat heat = {0};
    bt_capture_seal(capture);
    bt_heat_add(&heat, capture);
    bt_keep_hot_code(capture, &heat, BT_CODE_OF_WHOLE_RUN, source, context);
}
