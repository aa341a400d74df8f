#include "analyzer/model/gpu/frames.h"

#include "analyzer/model/gpu/bound.h"
#include "analyzer/model/gpu/spans.h"

const char *const bt_bound_names[BT_BOUND_END] = {NULL, "cpu", "gpu", "display"};

static int compare_frames(const void *first, const void *second)
{
    const struct bt_gpu_frame *a = first, *b = second;
    int order = BT_COMPARE(a->pid, b->pid);
    order = order ? order : BT_COMPARE(a->range.from, b->range.from);
    return order ? order : BT_COMPARE(a->range.to, b->range.to);
}

static void list_frames(bt_gpu_frames *frames, const struct bt_capture *capture)
{
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        if (track->kind != BT_TRACK_FRAMES)
            continue;
        uint64_t number = 0;
        BT_AUTO_SCAN scan = bt_scan_track(capture, id, BT_ALL_TIME);
        for (const struct bt_event *event; (event = bt_scan_next(&scan));)
            bt_array_push(
                frames,
                (struct bt_gpu_frame){
                    .pid = bt_thread_at(capture, track->thread)->pid,
                    .range = {event->time, bt_event_end(event)},
                    .presenting = (int64_t)fmin(fmax(event->value, 0), (double)event->duration),
                    .number = ++number,
                    .thread = track->thread,
                    .flags = event->flags & (BT_SPAN_BEGAN_EARLIER | BT_SPAN_UNFINISHED),
                });
    }
    bt_array_sort(frames, compare_frames);
}

struct bt_gpu_frame *bt_gpu_frame_at(const bt_gpu_frames *frames, int64_t pid, int64_t time)
{
    const struct bt_gpu_frame wanted = {pid, .range = {time, INT64_MAX}};
    size_t low = bt_array_bisect(other, frames, compare_frames(other, &wanted) <= 0);
    struct bt_gpu_frame *frame = low ? &frames->items[low - 1] : NULL;
    return frame && frame->pid == pid && time < frame->range.to ? frame : NULL;
}

struct bt_gpu_frame *bt_gpu_frame_of_work(const bt_gpu_frames *frames, int64_t pid,
                                          int64_t submitted)
{
    size_t index = bt_array_bisect(other, frames, other->pid < pid);
    struct bt_gpu_frame *first = index < frames->count ? &frames->items[index] : NULL;
    bool is_before = first && first->pid == pid && first->flags & BT_SPAN_BEGAN_EARLIER &&
                     submitted < first->range.from;
    return is_before ? first : bt_gpu_frame_at(frames, pid, submitted);
}

struct submission {
    struct bt_range range;
    struct bt_gpu_frame *frame;
};

/* What the queues of one process did. */
struct process_work {
    BT_ARRAY(struct submission) submissions; /* those that have a frame */
    bt_stretches busy;
    bt_stretches missing; /* the times of submitting what was not seen whole */
};

static void add_missing(struct process_work *work, int64_t first, int64_t last)
{
    bt_array_push(&work->missing, (struct bt_range){first, BT_MAX(last, first + 1)});
}

static bool tells_of_missing_spans(const struct bt_capture *capture, const struct bt_event *mark)
{
    return mark->mark == BT_MARK_LOST_SPANS ||
           (mark->mark == BT_MARK_EVICTED &&
            strcmp(bt_string_at(capture, mark->text), "GPU spans") == 0);
}

static void read_track(struct process_work *work, const bt_gpu_frames *frames,
                       const struct bt_capture *capture, uint32_t id)
{
    const struct bt_track *track = bt_track_at(capture, id);
    BT_AUTO_GPU_SCAN scan = bt_gpu_scan_track(capture, id, BT_ALL_TIME);
    for (struct bt_gpu_span span; bt_gpu_scan_next(&scan, &span);) {
        if (track->kind == BT_TRACK_MARKS) {
            if (tells_of_missing_spans(capture, span.event))
                add_missing(work, span.event->time, bt_event_end(span.event));
            continue;
        }
        if (span.event->flags & (BT_SPAN_BEGAN_EARLIER | BT_SPAN_UNFINISHED))
            add_missing(work, span.submitted, span.submitted);
        bt_array_push(&work->busy, span.own);
        struct bt_gpu_frame *frame =
            bt_gpu_frame_of_work(frames, bt_thread_at(capture, track->thread)->pid, span.submitted);
        if (!frame || span.own.to < frame->range.from)
            continue;
        frame->is_estimated |= (track->flags & BT_TRACK_ESTIMATED) != 0;
        bt_array_push(&work->submissions, (struct submission){span.own, frame});
    }
}

static int compare_submissions(const void *a, const void *b)
{
    return BT_COMPARE(((const struct submission *)a)->range.from,
                      ((const struct submission *)b)->range.from);
}

static void sum_submissions(struct process_work *work)
{
    bt_array_sort(&work->submissions, compare_submissions);
    bt_array_for_each(submission, &work->submissions) {
        struct bt_gpu_frame *frame = submission->frame;
        struct bt_range range = submission->range;
        if (!frame->has_busy)
            frame->worked = (struct bt_range){range.from, range.from};
        frame->has_busy = true;
        frame->busy += BT_MAX(range.to - BT_MAX(range.from, frame->worked.to), 0);
        frame->worked.to = BT_MAX(frame->worked.to, range.to);
    }
}

static void measure_process(const bt_gpu_frames *frames, const struct bt_capture *capture)
{
    struct process_work work = {0};
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        const struct bt_thread *owner = bt_thread_at(capture, track->thread);
        bool is_of_queue = owner->kind == BT_OWNER_GPU_QUEUE && owner->pid == frames->items[0].pid;
        if (track->kind == BT_TRACK_MARKS
                ? is_of_queue || !track->thread
                : track->kind == BT_TRACK_SPANS && is_of_queue && !track->depth)
            read_track(&work, frames, capture, id);
    }
    sum_submissions(&work);
    bt_stretches_join(&work.busy);
    bt_stretches_join(&work.missing);
    /* A span may include its wait behind one of the frame before, which must then be known too. */
    bt_array_for_each(frame, frames) {
        struct bt_range both = {frame[frame > frames->items ? -1 : 0].range.from, frame->range.to};
        frame->has_busy &= !frame->flags && !bt_stretches_cover(&work.missing, NULL, both);
    }
    if (work.submissions.count)
        bt_bounds_find(frames, capture, &work.busy, &work.missing);
    bt_array_deinit(&work.submissions);
    bt_array_deinit(&work.busy);
    bt_array_deinit(&work.missing);
}

void bt_gpu_frames_init(bt_gpu_frames *frames, const struct bt_capture *capture)
{
    *frames = (bt_gpu_frames){0};
    list_frames(frames, capture);
    for (size_t first = 0, end = 0; first < frames->count; first = end) {
        while (end < frames->count && frames->items[end].pid == frames->items[first].pid)
            end++;
        measure_process(&(bt_gpu_frames){frames->items + first, end - first, 0}, capture);
    }
}

void bt_gpu_frames_deinit(bt_gpu_frames *frames)
{
    bt_array_deinit(frames);
}

bool bt_gpu_frame_is_selected(const struct bt_gpu_frame *frame, const struct bt_capture *capture,
                              const struct bt_selection *selection)
{
    struct bt_event span = {frame->range.from, .duration = frame->range.to - frame->range.from};
    return !(frame->flags & BT_SPAN_UNFINISHED) && bt_selection_touches(selection, &span) &&
           bt_selection_has_thread(selection, capture, frame->thread);
}
