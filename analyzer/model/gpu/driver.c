#include "analyzer/model/gpu/driver.h"

#include "analyzer/model/hitches/kinds.h"
#include "analyzer/model/walk.h"
#include "common/base/paths.h"

#include <fnmatch.h>

enum {
    HAS_BEGUN = 1, /* is past the code that starts every thread */
    IN_DRIVER = 2,
    BEGAN_IN_DRIVER = 4,
};

static uint8_t signs_of_binary(const struct bt_capture *capture, uint32_t binary)
{
    static const char *const starters[] = {"libc[.-]*", "libpthread*", "libbacktrail*"};
    const char *name = bt_path_name(bt_string_at(capture, bt_binary_at(capture, binary)->path));
    for (size_t i = 0; i < BT_COUNT_OF(starters); i++) {
        if (fnmatch(starters[i], name, 0) == 0)
            return 0;
    }
    return HAS_BEGUN | (bt_binary_is_driver(name) ? IN_DRIVER : 0);
}

static uint8_t *find_signs_of_stacks(const struct bt_capture *capture)
{
    BT_AUTO_FREE uint8_t *binaries = bt_allocate(bt_row_count(capture, BT_TABLE_BINARIES), 1);
    for (uint32_t id = 0; id < bt_row_count(capture, BT_TABLE_BINARIES); id++)
        binaries[id] = signs_of_binary(capture, id);
    uint8_t *stacks = bt_allocate(bt_row_count(capture, BT_TABLE_STACKS), 1);
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_STACKS); id++) {
        const struct bt_stack *stack = bt_stack_at(capture, id);
        uint32_t function = bt_location_at(capture, stack->location)->function;
        uint8_t own = binaries[bt_function_row(capture, function)->binary];
        uint8_t outer = stacks[stack->parent];
        stacks[id] = outer | own | (own & IN_DRIVER && !(outer & HAS_BEGUN) ? BEGAN_IN_DRIVER : 0);
    }
    return stacks;
}

void bt_driver_list_times(bt_stretches *working, bt_stretches *blocked, const bt_gpu_frames *frames,
                          const struct bt_capture *capture)
{
    BT_AUTO_FREE uint8_t *signs = find_signs_of_stacks(capture);
    BT_AUTO_FREE bool *presents =
        bt_allocate(bt_row_count(capture, BT_TABLE_THREADS), sizeof *presents);
    bt_array_for_each(frame, frames)
        presents[frame->thread] = true;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        if (track->kind != BT_TRACK_STATES ||
            bt_thread_at(capture, track->thread)->pid != frames->items[0].pid)
            continue;
        size_t earlier = working->count;
        bool is_drivers = false;
        BT_AUTO_SCAN scan = bt_scan_track(capture, id, BT_ALL_TIME);
        for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
            struct bt_range range = {event->time, bt_event_end(event)};
            is_drivers |= (signs[event->stack] & BEGAN_IN_DRIVER) != 0;
            if (bt_event_state(event) != BT_STATE_BLOCKED)
                bt_array_push(working, range);
            else if (presents[track->thread] && signs[event->stack] & IN_DRIVER)
                bt_array_push(blocked, range);
        }
        if (!is_drivers || presents[track->thread])
            working->count = earlier;
    }
    bt_stretches_join(working);
    bt_stretches_join(blocked);
}
