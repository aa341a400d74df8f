#include "daemon/recorder/gpu/spans.h"

/* A queue's labels, then those of its command buffers, within the submission's own span. */
#define MOST_DEPTH (2 * BT_WIRE_DEEPEST_LABEL + 1)
/* Apart from the flows of the program's own. */
#define FIRST_FLOW (UINT64_C(0x475055) << 40)

/* A submission's span, or the part of a label that is within it. Times count from its start. */
struct label_piece {
    const char *name; /* not terminated */
    int length;
    size_t parent;
    int64_t from, to; /* -1 when unknown */
    /* Its own once it is added; those of its parent when it is left out. */
    uint32_t stack;
    uint32_t inner_depth;
};

typedef BT_ARRAY(struct label_piece) label_pieces;

/* -1 for a timestamp that is not within the submission, as when its query was not written. */
static int64_t time_of(const struct bt_gpu_queue *queue, const struct bt_submission *submission,
                       size_t index)
{
    const uint64_t *ticks = submission->ticks, mask = queue->clock.mask;
    uint64_t length = (ticks[1] - ticks[0]) & mask;
    uint64_t passed =
        index < submission->tick_count ? (ticks[index] - ticks[0]) & mask : UINT64_MAX;
    int64_t duration = submission->range.to - submission->range.from;
    if (passed > length)
        return -1;
    return passed == length ? duration
                            : (int64_t)((double)passed / (double)length * (double)duration);
}

/* In order of their beginnings. */
static void cut_pieces(const struct bt_gpu_queue *queue, const struct bt_submission *submission,
                       label_pieces *pieces)
{
    const char *root = queue->is_gl ? "GL frame" : "submission";
    int64_t duration = submission->range.to - submission->range.from, latest = 0;
    bt_array_push(pieces, (struct label_piece){root, (int)strlen(root), .to = duration});
    size_t open = 0, next_tick = 2;
    for (size_t at = 0; at < submission->label_words;) {
        struct bt_wire_label label;
        memcpy(&label, submission->labels + at, sizeof label);
        int64_t time = label.kind == BT_LABEL_OPEN ? latest
                       : label.queries             ? time_of(queue, submission, next_tick++)
                                                   : -1;
        if (time >= 0)
            time = latest = BT_MAX(latest, time);
        if (label.kind != BT_LABEL_END) {
            bt_array_push(pieces,
                          (struct label_piece){(const char *)(submission->labels + at + 1),
                                               label.length, open, .from = time, .to = duration});
            open = pieces->count - 1;
        } else if (open) {
            pieces->items[open].to = time;
            open = pieces->items[open].parent;
        }
        at += bt_wire_label_words(label);
    }
}

static uint32_t marks_track(struct bt_chunk *chunk, const struct bt_identity *thread,
                            uint32_t depth)
{
    return bt_chunk_track(chunk, thread, &(struct bt_series){BT_TRACK_MARKS, .depth = depth});
}

/* Each queue has a track of its own on a thread, since they are settled at different times. */
static void mark_call(const struct bt_gpu_queue *queue, const struct bt_submission *submission,
                      struct bt_chunk *chunk, uint64_t flow)
{
    static const char *const names[BT_SUBMIT_CALL_END] = {[BT_SUBMIT_VULKAN] = "vkQueueSubmit",
                                                          [BT_SUBMIT_VULKAN_2] = "vkQueueSubmit2",
                                                          [BT_SUBMIT_GL_FRAME] = "GL frame"};
    struct bt_event mark = {
        .time = queue->last_called,
        .duration = queue->is_gl ? 0 : BT_MAX(submission->called.to - queue->last_called, 0),
        .text = bt_add_string(chunk->capture, names[submission->call]),
        .mark = BT_MARK_SUBMIT,
        .flow = flow,
    };
    uint32_t depth = BT_MARK_SUBMIT + (queue->number % 65536 << 8);
    bt_chunk_add(chunk, marks_track(chunk, &submission->thread, depth), &mark);
}

/* False when a label had to be left out. */
static bool add_spans(struct bt_gpu_queue *queue, const struct bt_submission *submission,
                      struct bt_chunk *chunk)
{
    label_pieces pieces = {0};
    cut_pieces(queue, submission, &pieces);
    /* What would begin before an earlier span, as when the clock's estimate has improved, is cut.
     */
    int64_t start = submission->range.from;
    queue->latest_start = BT_MAX(queue->latest_start, queue->last_called);
    struct bt_event span = {.peer = bt_chunk_thread(chunk, &submission->thread),
                            .flow = FIRST_FLOW + ++queue->recording->serials};
    mark_call(queue, submission, chunk, span.flow);
    bool is_whole = true;
    bt_array_for_each(piece, &pieces) {
        const struct label_piece *parent = &pieces.items[piece->parent];
        piece->stack = parent->stack;
        piece->inner_depth = parent->inner_depth;
        if (piece->from < 0 || piece->to < 0 || piece->inner_depth == MOST_DEPTH) {
            is_whole = false;
            continue;
        }
        BT_AUTO_FREE char *name = bt_format("%.*s", piece->length, piece->name);
        span.stack = piece->stack =
            bt_add_named_frame(chunk->capture, piece->stack, *name ? name : "[no name]", 0);
        span.time = queue->latest_start = BT_MAX(queue->latest_start, start + piece->from);
        span.duration = BT_MAX(start + piece->to - span.time, 0);
        span.value = (double)(span.time - queue->last_called);
        struct bt_series series = {BT_TRACK_SPANS, "gpu", .unit = "ns",
                                   .depth = piece->inner_depth++,
                                   .flags = queue->is_gl ? BT_TRACK_ESTIMATED : 0};
        bt_chunk_add(chunk, bt_chunk_track(chunk, &queue->owner, &series), &span);
        span.flow = 0;
    }
    bt_array_deinit(&pieces);
    return is_whole;
}

void bt_gpu_mark_lost(const struct bt_gpu_queue *queue, struct bt_chunk *chunk,
                      struct bt_range called, uint64_t count)
{
    struct bt_event mark = {called.from, called.to - called.from + 1, (double)count,
                            .mark = BT_MARK_LOST_SPANS};
    bt_chunk_add(chunk, marks_track(chunk, &queue->owner, BT_MARK_LOST_SPANS), &mark);
}

void bt_gpu_add_submission(struct bt_gpu_queue *queue, const struct bt_submission *submission)
{
    struct bt_chunk *chunk = bt_ring_chunk(&queue->recording->ring, BT_QUEUE_GPU);
    struct bt_info *info = &chunk->capture->info;
    int64_t called = BT_MAX(submission->called.from, queue->last_called);
    uint32_t missing = queue->last_called ? submission->serial - queue->last_serial - 1 : 0;
    if (missing)
        bt_gpu_mark_lost(queue, chunk, (struct bt_range){queue->last_called, called}, missing);
    queue->last_serial = submission->serial;
    queue->last_called = called;
    if (!submission->is_placed)
        bt_gpu_mark_lost(queue, chunk, (struct bt_range){called, called}, 1);
    else if (!add_spans(queue, submission, chunk) || submission->flags & BT_SUBMIT_LACKS_LABELS)
        bt_info_warn_of(info, BT_CODE_GPU_LOST, "labels",
                        "Some of the GPU's labels are not shown, and their time is in the label "
                        "around them: there were too many, or no timestamp was allowed there.");
    if (missing || !submission->is_placed)
        bt_info_warn_of(info, BT_CODE_GPU_LOST, "spans",
                        "Some submissions to the GPU could not be timed, so the GPU's time in "
                        "their frames is unknown.");
}
