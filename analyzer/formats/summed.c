#include "analyzer/formats/summed.h"

#include <math.h>

uint32_t bt_add_whole_program(struct bt_capture *capture)
{
    capture->info.untimed = 1;
    return bt_add_thread(capture,
                         (struct bt_thread){.name = bt_add_string(capture, "all threads")});
}

uint32_t bt_add_samples_track(struct bt_capture *capture, uint32_t thread, const char *metric,
                              const char *unit, int64_t period)
{
    struct bt_metric row = {.period = period, .name = bt_add_string(capture, metric)};
    row.unit = bt_add_string(capture, unit);
    return bt_add_track(capture, (struct bt_track){.kind = BT_TRACK_SAMPLES,
                                                   .thread = thread,
                                                   .metric = bt_add_metric(capture, row)});
}

struct bt_event bt_summed_samples(uint32_t stack, double weight, double samples)
{
    /* What is negative or beyond 32 bits is a difference, a size or a time, and no count. */
    bool is_count = samples >= 0 && samples <= UINT32_MAX;
    return (struct bt_event){
        .value = weight, .stack = stack, .samples = is_count ? (uint32_t)round(samples) : 0};
}

bool bt_add_summed_samples(struct bt_capture *capture, uint32_t track, uint32_t stack,
                           double weight, double samples, struct bt_error *error)
{
    struct bt_event event = bt_summed_samples(stack, weight, samples);
    return (event.value == 0 && !event.samples) || bt_add_event(capture, track, &event, error);
}
