#include "daemon/agent/gl/context.h"

#include "common/base/clock.h"

#define MOST_QUERIES (sizeof((struct bt_gl_context){0}.spare) / sizeof(unsigned))
#define QUERIES_AT_ONCE 16

static struct bt_gl_frame *frame_at(struct bt_gl_context *context, uint32_t position)
{
    return &context->frames[position % BT_GL_FRAMES_UNDER_WAY];
}

void bt_gl_context_start(struct bt_gl_context *context, bt_gl_finder *find, uint16_t index)
{
    context->timers = bt_gl_timers_find(find);
    context->oldest = context->current;
    frame_at(context, context->current)->began = 0;
    context->first_query = context->queries_made = context->spare_count = 0;
    context->reporter.open = (struct bt_open_labels){.list = context->reporter.open.list};
    context->reporter.open.list.count = 0;
    context->reporter.queue = (struct bt_wire_gpu_queue){
        .period = 1,
        .number = context->reporter.queue.number,
        .index = index,
        .bits = (uint16_t)context->timers.bits,
        .obstacle = context->timers.bits > 0 ? BT_GPU_NO_OBSTACLE : BT_GPU_NO_TIMESTAMPS,
    };
}

bool bt_gl_context_is_same(const struct bt_gl_context *context)
{
    return !context->first_query || context->timers.exists(context->first_query);
}

/* ---- Writing timestamps ---- */

/* `kept` queries are left for others. 0 when there is none. */
static unsigned write_timestamp(struct bt_gl_context *context, uint32_t kept)
{
    if (context->spare_count <= kept && context->queries_made < MOST_QUERIES) {
        context->timers.generate(QUERIES_AT_ONCE, context->spare + context->spare_count);
        context->spare_count += QUERIES_AT_ONCE;
        context->queries_made += QUERIES_AT_ONCE;
    }
    if (context->spare_count <= kept)
        return 0;
    unsigned query = context->spare[--context->spare_count];
    context->timers.write(query, BT_GL_TIMESTAMP);
    return query;
}

/* A software renderer draws nothing until it is flushed, and then takes the timestamps along with
 * the last tile. Only a flush keeps the work that follows one from coming before it. */
static unsigned write_exact_timestamp(struct bt_gl_context *context, uint32_t kept)
{
    const struct bt_gl_timers *timers = &context->timers;
    if (!timers->is_software)
        return write_timestamp(context, kept);
    struct bt_gl_frame *frame = frame_at(context, context->current);
    if (!frame->first_flush && timers->get_wide_integer)
        timers->get_wide_integer(BT_GL_TIMESTAMP, &frame->first_flush);
    unsigned query = write_timestamp(context, kept);
    timers->flush();
    return query;
}

static bool is_timed_by_vulkan(const struct bt_gl_context *context)
{
    return context->timers.is_on_vulkan && bt_gpu_times_under_gl && !bt_gpu_prefers_gl;
}

void bt_gl_context_add_label(struct bt_gl_context *context, struct bt_wire_label label,
                             const char *text)
{
    struct bt_gl_frame *frame = frame_at(context, context->current);
    if (!frame->began) {
        bt_open_labels_follow(&context->reporter.open, label, text, true);
        return;
    }
    uint32_t at = frame->submission.record.count;
    if (!bt_gpu_add_label(&context->reporter, &frame->submission,
                          (struct bt_wire_label){label.kind, 1, .length = label.length}, text))
        return;
    struct bt_wire_label *added = &frame->submission.record.words[at].label;
    added->query = write_exact_timestamp(context, 2);
    added->queries = added->query != 0;
    frame->submission.timestamps -= !added->query;
}

void bt_gl_context_end_frame(struct bt_gl_context *context)
{
    struct bt_gl_frame *frame = frame_at(context, context->current);
    if (frame->began) {
        frame->serial = bt_gpu_report_submit(&context->reporter, &frame->submission,
                                             BT_SUBMIT_GL_FRAME, frame->began);
        frame->end = write_exact_timestamp(context, 0);
        frame_at(context, ++context->current)->began = 0;
    }
}

/* ---- Reading them ---- */

/* 0 for one that went into a display list, and so was not written. */
static uint64_t take_result(struct bt_gl_context *context, unsigned query)
{
    uint64_t ticks = 0;
    if (query && context->timers.exists(query)) {
        context->timers.get_result(query, BT_GL_QUERY_RESULT, &ticks);
        context->first_query = context->first_query ? context->first_query : query;
    }
    if (query)
        context->spare[context->spare_count++] = query;
    return ticks;
}

/* Some drivers answer only when the GPU has caught up, and are not asked again. */
static struct bt_gpu_calibration calibrate(struct bt_gl_context *context)
{
    struct bt_gpu_calibration reading = {0};
    if (!context->timers.get_wide_integer || context->slow_calibrations >= 2 ||
        !bt_gpu_wants_calibration(&context->reporter))
        return reading;
    reading.asked = bt_now();
    context->timers.get_wide_integer(BT_GL_TIMESTAMP, &reading.ticks);
    reading.answered = bt_now();
    bool is_slow = reading.answered - reading.asked > BT_MILLISECOND / 4;
    context->slow_calibrations = is_slow ? context->slow_calibrations + 1 : 0;
    return reading;
}

static bool report(struct bt_gl_context *context, const struct bt_gl_frame *frame)
{
    uint64_t is_available = true;
    if (frame->end && context->timers.exists(frame->end))
        context->timers.get_result(frame->end, BT_GL_QUERY_RESULT_AVAILABLE, &is_available);
    uint32_t count = 2 + frame->submission.timestamps;
    if (!is_available || !bt_labels_reserve(&context->scratch, BT_GPU_HEADING_WORDS + count))
        return false;
    union bt_label_word *ticks = context->scratch.words + BT_GPU_HEADING_WORDS, *next = ticks + 2;
    ticks[0].bits = take_result(context, frame->start);
    ticks[1].bits = take_result(context, frame->end);
    const struct bt_labels *record = &frame->submission.record;
    struct bt_labels labels = {record->words + frame->first_label,
                               .count = record->count - frame->first_label};
    bt_for_each_label(word, &labels)
        if (word->label.queries)
            (next++)->bits = take_result(context, word->label.query);
    /* A software renderer began at the first flush, or once it had done the frame before. */
    uint64_t began =
        frame->first_flush > context->last_end ? frame->first_flush : context->last_end;
    if (frame->first_flush && began < ticks[0].bits)
        ticks[0].bits = began;
    context->last_end = ticks[1].bits;
    bt_gpu_report_timestamps(&context->reporter, frame->serial, calibrate(context),
                             context->scratch.words, count);
    return true;
}

/* With a query buffer bound, GL would take the address of a result for an offset into that. */
static void collect(struct bt_gl_context *context)
{
    const struct bt_gl_timers *timers = &context->timers;
    int buffer = 0;
    if (context->oldest != context->current && timers->bind_buffer)
        timers->get_integer(BT_GL_QUERY_BUFFER_BINDING, &buffer);
    if (buffer)
        timers->bind_buffer(BT_GL_QUERY_BUFFER, 0);
    while (context->oldest != context->current &&
           report(context, frame_at(context, context->oldest)))
        context->oldest++;
    if (buffer)
        timers->bind_buffer(BT_GL_QUERY_BUFFER, (unsigned)buffer);
}

void bt_gl_context_begin_frame(struct bt_gl_context *context)
{
    if (is_timed_by_vulkan(context))
        return;
    collect(context);
    struct bt_gl_frame *frame = frame_at(context, context->current);
    int64_t now = bt_now();
    if (context->reporter.queue.obstacle ||
        context->current - context->oldest == BT_GL_FRAMES_UNDER_WAY - 1) {
        bt_gpu_report_submit(&context->reporter, NULL, BT_SUBMIT_GL_FRAME, now);
        return;
    }
    bt_gpu_begin(&context->reporter, &frame->submission, NULL);
    frame->began = now;
    frame->first_label = frame->submission.record.count;
    frame->first_flush = 0;
    /* Not flushed, so that it reaches the GPU only with the frame's first work. */
    frame->start = write_timestamp(context, 1);
}
