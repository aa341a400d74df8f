#include "analyzer/model/gpu/bound.h"

#include "analyzer/model/gpu/driver.h"
#include "analyzer/model/hitches/kinds.h"
#include "analyzer/model/walk.h"

/* Shares of a frame. */
#define LEAST_SLACK 0.15
#define NEARLY_ALL 0.9
#define LEAST_WAIT_FOR_GL 0.25
/* The work of so many frames before may still be running. */
#define FRAMES_IN_FLIGHT 3

/* By stack: whether a thread that is in it waits for the GPU, the display or the clock. On Wayland
 * a program waits for the display in its event loop. */
static bool *find_waiting_stacks(const struct bt_capture *capture)
{
    uint32_t functions = bt_row_count(capture, BT_TABLE_FUNCTIONS);
    BT_AUTO_FREE bool *waits = bt_allocate(functions, sizeof *waits);
    for (uint32_t id = 1; id < functions; id++) {
        const char *name = bt_function_plain_name(capture, id);
        enum bt_hitch_kind kind = bt_kind_of_call(name);
        waits[id] = kind == BT_KIND_GPU || kind == BT_KIND_READ_BACK || kind == BT_KIND_SLEEP ||
                    bt_call_is_poll(name);
    }
    bool *is_waiting = bt_allocate(bt_row_count(capture, BT_TABLE_STACKS), sizeof *is_waiting);
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_STACKS); id++) {
        const struct bt_stack *stack = bt_stack_at(capture, id);
        is_waiting[id] =
            is_waiting[stack->parent] || waits[bt_location_at(capture, stack->location)->function];
    }
    return is_waiting;
}

/* Appends those of the threads that present. */
static void list_waits(bt_stretches *waits, bt_stretches *preemptions, const bt_gpu_frames *frames,
                       const struct bt_capture *capture)
{
    BT_AUTO_SELECTION presenters = {.range = BT_ALL_TIME};
    bt_array_for_each(frame, frames) {
        bt_selection_add_thread(&presenters, frame->thread);
        bt_array_push(waits,
                      (struct bt_range){frame->range.to - frame->presenting, frame->range.to});
    }
    BT_AUTO_FREE bool *is_waiting = find_waiting_stacks(capture);
    static const enum bt_track_kind kinds[] = {BT_TRACK_STATES, BT_TRACK_ZONES};
    for (size_t i = 0; i < BT_COUNT_OF(kinds); i++) {
        BT_AUTO_WALK walk = bt_walk_over(capture, &presenters, kinds[i], BT_ANY_METRIC, NULL, NULL);
        while (bt_walk_next_track(&walk)) {
            for (const struct bt_event *event; (event = bt_walk_next_event(&walk));) {
                struct bt_range range = {event->time, bt_event_end(event)};
                if (kinds[i] == BT_TRACK_STATES && bt_event_state(event) == BT_STATE_PREEMPTED)
                    bt_array_push(preemptions, range);
                else if (is_waiting[event->stack])
                    bt_array_push(waits, range);
            }
        }
    }
    bt_stretches_join(waits);
    bt_stretches_join(preemptions);
}

static enum bt_bound bound_of(const struct bt_gpu_frame *frame, const bt_stretches *busy,
                              const bt_stretches *waits, const bt_stretches *unavailable,
                              const bt_stretches *doubtful)
{
    double whole = (double)(frame->range.to - frame->range.from);
    double on_gpu = (double)bt_stretches_cover(busy, NULL, frame->range);
    double waiting = (double)bt_stretches_cover(waits, NULL, frame->range);
    double waiting_for_gpu = (double)bt_stretches_cover(waits, busy, frame->range);
    double slack = waiting - (double)bt_stretches_cover(waits, unavailable, frame->range);
    double sure_slack = waiting - (double)bt_stretches_cover(waits, doubtful, frame->range);
    if (slack >= LEAST_SLACK * whole)
        return sure_slack >= LEAST_SLACK * whole ? BT_BOUND_DISPLAY : BT_BOUND_UNKNOWN;
    /* GL's span lasts for as long as the CPU keeps adding to it, so only a wait tells. */
    waiting_for_gpu = fmax(waiting_for_gpu, (double)frame->held_back);
    bool is_gpu = frame->is_estimated ? waiting_for_gpu >= LEAST_WAIT_FOR_GL * whole
                                      : on_gpu >= NEARLY_ALL * whole || on_gpu > whole - waiting;
    return is_gpu ? BT_BOUND_GPU : BT_BOUND_CPU;
}

void bt_bounds_find(const bt_gpu_frames *frames, const struct bt_capture *capture,
                    const bt_stretches *busy, const bt_stretches *missing)
{
    BT_AUTO_STRETCHES waits = {0};
    /* A wait is no slack while the GPU works, nor while the thread only lacks a CPU to end it. */
    BT_AUTO_STRETCHES unavailable = {0};
    bt_array_for_each(range, busy)
        bt_array_push(&unavailable, *range);
    list_waits(&waits, &unavailable, frames, capture);
    /* A thread may be waiting for one of the driver's, or that may be working ahead. */
    BT_AUTO_STRETCHES doubtful = {0};
    BT_AUTO_STRETCHES in_driver = {0};
    bt_array_for_each(range, &unavailable)
        bt_array_push(&doubtful, *range);
    bt_driver_list_times(&doubtful, &in_driver, frames, capture);
    int64_t earlier_end = INT64_MIN;
    for (size_t i = 0; i < frames->count; i++) {
        struct bt_gpu_frame *frame = &frames->items[i];
        struct bt_range behind = {frame->range.from, BT_MIN(earlier_end, frame->range.to)};
        if (behind.from < behind.to)
            frame->held_back = bt_stretches_cover(&in_driver, busy, behind);
        if (frame->has_busy)
            earlier_end = BT_MAX(earlier_end, frame->worked.to);
        struct bt_range recent = {frames->items[i - BT_MIN(i, FRAMES_IN_FLIGHT)].range.from,
                                  frame->range.to};
        if (frame->has_busy && !bt_stretches_cover(missing, NULL, recent))
            frame->bound = bound_of(frame, busy, &waits, &unavailable, &doubtful);
    }
}
