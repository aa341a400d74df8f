#include "daemon/agent/frames.h"

#include "daemon/agent/marker.h"
#include "daemon/agent/sampling/sampler.h"

static _Atomic int64_t last_frame_end;
static atomic_bool program_marks_frames, has_presented_by_gl;
static BT_PER_THREAD unsigned open_presents;

static void end_frame(int64_t end, int64_t presenting)
{
    int64_t start = atomic_exchange(&last_frame_end, end);
    struct bt_marker *marker = bt_marker_acquire(BT_CALLER_SP, BT_RING_FOR_MARKS);
    if (!marker)
        return;
    struct bt_wire_frame frame = {.duration = -1, presenting, bt_sampler_thread_cpu_time()};
    if (start)
        frame.duration = end > start ? end - start : 0;
    bt_marker_write(marker, BT_WIRE_FRAME, end, NULL, &frame, sizeof frame);
    bt_marker_release(marker);
}

bool bt_presents_by_gl(void)
{
    return has_presented_by_gl;
}

int64_t bt_present_begin(bool is_gl)
{
    if (is_gl && !has_presented_by_gl)
        has_presented_by_gl = true;
    open_presents++;
    return bt_now();
}

void bt_present_end(int64_t began)
{
    if (--open_presents > 0 || program_marks_frames)
        return;
    int64_t end = bt_now();
    end_frame(end, end - began);
}

void bt_frame_mark(void)
{
    /* Then the present just before this mark has been counted as the same frame. */
    if (!atomic_exchange(&program_marks_frames, true) && last_frame_end)
        last_frame_end = bt_now();
    else
        end_frame(bt_now(), 0);
}

void bt_frames_forget(void)
{
    last_frame_end = 0;
}
