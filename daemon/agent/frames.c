#include "daemon/agent/frames.h"

#include "daemon/agent/marker.h"
#include "daemon/agent/sampling/sampler.h"

static _Atomic int64_t last_frame_end;
static atomic_bool program_marks_frames, user_chose_frames, has_presented_by_gl;
static atomic_bool has_presented_by_gpu;
static BT_PER_THREAD unsigned open_presents, frames_of_thread;

static void end_frame(int64_t end, int64_t presenting)
{
    frames_of_thread++;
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
    if (!has_presented_by_gpu)
        has_presented_by_gpu = true;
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

static void mark_frame(bool is_taking_over)
{
    /* Then the present just before this mark has been counted as the same frame. */
    if (is_taking_over && last_frame_end)
        last_frame_end = bt_now();
    else
        end_frame(bt_now(), 0);
}

void bt_frame_mark(void)
{
    if (!user_chose_frames)
        mark_frame(!atomic_exchange(&program_marks_frames, true));
}

void bt_frame_at_return(void)
{
    program_marks_frames = true;
    mark_frame(!atomic_exchange(&user_chose_frames, true));
}

void bt_frame_mark_start(void)
{
    program_marks_frames = true;
    if (!user_chose_frames)
        last_frame_end = bt_now();
}

bool bt_presents_by_gpu(void)
{
    return has_presented_by_gpu;
}

unsigned bt_frames_of_thread(void)
{
    return frames_of_thread;
}

/* Its call has no time of its own: stacks tell more of a slow one than the advice for a GPU. */
void bt_frame_in_software(int64_t end)
{
    if (!open_presents && !program_marks_frames)
        end_frame(end ? end : bt_now(), 0);
}

void bt_frames_forget(void)
{
    last_frame_end = 0;
}
