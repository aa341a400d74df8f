#include "daemon/recorder/agent/agent_marks.h"

#include "daemon/recorder/live/tap.h"

#include <math.h>

static struct bt_chunk *chunk_of(const struct bt_agent_process *process, enum bt_queue_id queue)
{
    return bt_ring_chunk(&process->session->recording->ring, queue);
}

void bt_marks_take_text(struct bt_agent_stream *stream, const struct bt_agent_record *record)
{
    BT_AUTO_FREE char *text = bt_format("%.*s", (int)record->text.size, record->text.bytes);
    struct bt_chunk *chunk = chunk_of(stream->process, BT_QUEUE_MARKS);
    struct bt_series series = {.kind = BT_TRACK_MARKS, .depth = BT_MARK_TEXT};
    stream->time = BT_MAX(stream->time, record->time);
    struct bt_event event = {
        .time = stream->time, .text = bt_add_string(chunk->capture, text), .mark = BT_MARK_TEXT};
    bt_chunk_add(chunk, bt_chunk_track(chunk, &stream->thread, &series), &event);
}

/* ---- Counters ---- */

void bt_marks_take_reading(struct bt_agent_stream *stream, const struct bt_agent_record *record)
{
    struct bt_agent_process *process = stream->process;
    if (!isfinite(record->value))
        return;
    if (!process->counter_thread.serial)
        process->counter_thread = stream->thread;
    stream->time = BT_MAX(stream->time, record->time);
    bt_array_push(&process->readings,
                  (struct bt_agent_reading){bt_zones_name_in(stream, record->slot), stream->time,
                                            process->readings.count, record->value});
}

static int by_time(const void *left, const void *right)
{
    const struct bt_agent_reading *a = left, *b = right;
    return a->time != b->time ? BT_COMPARE(a->time, b->time) : BT_COMPARE(a->order, b->order);
}

void bt_marks_add_readings(struct bt_agent_process *process)
{
    bt_array_sort(&process->readings, by_time);
    bt_array_for_each(reading, &process->readings) {
        int64_t time = process->counted_until = BT_MAX(process->counted_until, reading->time);
        struct bt_chunk *chunk = chunk_of(process, BT_QUEUE_MARKS);
        struct bt_series series = {.kind = BT_TRACK_COUNTER, .name = reading->name->text};
        bt_chunk_add(chunk, bt_chunk_track(chunk, &process->counter_thread, &series),
                     &(struct bt_event){time, .value = reading->value});
        bt_zone_name_release(reading->name);
    }
    bt_array_deinit(&process->readings);
}

/* ---- Frames ---- */

static void add_frame(struct bt_chunk *chunk, const struct bt_identity *thread,
                      const struct bt_event *frame)
{
    bt_chunk_add(chunk, bt_chunk_track(chunk, thread, &(struct bt_series){.kind = BT_TRACK_FRAMES}),
                 frame);
}

/* A game comes after its wrapper scripts and its launcher, so the latest to present gives the name.
 */
static void name_recording(const struct bt_agent_stream *stream)
{
    struct bt_agent_session *session = stream->process->session;
    if (session->named_after == stream->process->pid || !stream->thread.process[0])
        return;
    session->named_after = stream->process->pid;
    session->recording->name_follows_exec = false;
    bt_replace_text(&session->recording->info.program, stream->thread.process);
}

static bool is_too_long(const struct bt_agent_process *process, int64_t duration)
{
    int64_t limit = process->session->recording->options.trigger_frame;
    return limit && duration > limit;
}

static void trigger(const struct bt_agent_process *process, int64_t time)
{
    process->session->recording->slow_startup_frame = 0;
    bt_auto_trigger_by_hitch(&process->session->triggers, process->session->recording, "frame",
                             time);
}

static void trigger_if_slow(struct bt_agent_process *process, int64_t end, bool is_slow)
{
    struct bt_recording *recording = process->session->recording;
    bool has_settled = bt_startup_count_frame(&process->startup, end, is_slow);
    if (has_settled)
        recording->slow_startup_frame = 0;
    if (!is_slow || process->frame_has_triggered)
        return;
    if (has_settled)
        trigger(process, end);
    else
        recording->slow_startup_frame = end;
}

void bt_marks_take_frame(struct bt_agent_stream *stream, const struct bt_agent_record *record)
{
    struct bt_agent_process *process = stream->process;
    /* Of the first frame, only the call that presented it is known. */
    bool is_first = record->frame.duration < 0;
    int64_t duration =
        BT_MIN(is_first ? record->frame.presenting : record->frame.duration, record->time);
    add_frame(chunk_of(process, BT_QUEUE_FRAMES), &stream->thread,
              &(struct bt_event){record->time - duration, duration,
                                 (double)BT_MIN(record->frame.presenting, duration),
                                 .flags = is_first ? BT_SPAN_BEGAN_EARLIER : 0});
    struct bt_recording *recording = process->session->recording;
    if (recording->tap && !is_first)
        bt_tap_add_span(recording->tap, BT_TAPPED_FRAMES,
                        (struct bt_tapped_span){record->time, duration,
                                                BT_MIN(record->frame.presenting, duration),
                                                stream->thread.serial});
    recording->awaits_frame = false;
    if (!process->frame_start)
        name_recording(stream);
    if (recording->options.trigger_frame)
        trigger_if_slow(process, record->time, !is_first && is_too_long(process, duration));
    if (record->time >= process->frame_start) {
        process->frame_start = record->time;
        process->presenter = stream->thread;
        process->frame_has_triggered = false;
    }
}

void bt_marks_add_open_frame(const struct bt_agent_process *process, struct bt_chunk *chunk,
                             int64_t now)
{
    if (process->frame_start && now > process->frame_start)
        add_frame(chunk, &process->presenter,
                  &(struct bt_event){process->frame_start, now - process->frame_start,
                                     .flags = BT_SPAN_UNFINISHED});
}

void bt_marks_check_open_frame(struct bt_agent_process *process, int64_t now)
{
    /* The latest, since a launcher stops presenting when its game begins to. */
    struct bt_tap *tap = process->session->recording->tap;
    if (tap && process->frame_start > tap->open_since[BT_TAPPED_FRAMES])
        tap->open_since[BT_TAPPED_FRAMES] = process->frame_start;
    if (!process->frame_start || process->frame_has_triggered ||
        !is_too_long(process, now - process->frame_start - BT_HANG_PATIENCE) ||
        !(process->startup.is_over || bt_startup_is_overdue(&process->startup, now)))
        return;
    process->frame_has_triggered = true;
    trigger(process, now);
}
