#include "daemon/recorder/live/judge.h"

#include "common/capture/hitch_rule.h"

/* How long a frame waits for the neighbours that follow it: since its thread's latest frame, and
 * in all. Busy stretches keep no pace, so they wait only the first. */
#define PATIENCE (2 * BT_SECOND)
#define PATIENCE_AT_A_LOW_RATE (8 * BT_SECOND)
/* An event loop's wait that is this much longer than a typical frame has not merely ended late. */
#define LEAST_IDLE_EXCESS (40 * BT_MILLISECOND)

enum {
    MOST_RESTING_THREADS = 256,
    MOST_PAUSES = 256,
};

struct judged_thread {
    bt_tapped_spans spans; /* those that await their verdict, behind their earlier neighbours */
    size_t first_undecided;
    int64_t loop_waits_since;         /* the end of its latest busy stretch; 0 before the first */
    BT_ARRAY(struct bt_range) pauses; /* the latest long waits of its event loop */
};

static struct judged_thread *thread_in(const struct bt_map_entry *entry)
{
    return (struct judged_thread *)(uintptr_t)entry->value;
}

static void free_thread(struct judged_thread *thread)
{
    bt_array_deinit(&thread->spans);
    bt_array_deinit(&thread->pauses);
    free(thread);
}

void bt_judge_deinit(struct bt_judge *judge)
{
    size_t position = 0;
    for (const struct bt_map_entry *entry; (entry = bt_map_next(&judge->threads, &position));)
        free_thread(thread_in(entry));
    bt_map_deinit(&judge->threads);
    bt_array_deinit(&judge->suspends);
}

static void note_stretch(struct judged_thread *thread, const struct bt_tapped_span *stretch)
{
    struct bt_range pause = {thread->loop_waits_since, stretch->end - stretch->duration};
    thread->loop_waits_since = stretch->end;
    if (!pause.from || pause.to - pause.from < LEAST_IDLE_EXCESS)
        return;
    if (thread->pauses.count == MOST_PAUSES)
        bt_array_remove(&thread->pauses, 0, 1);
    bt_array_push(&thread->pauses, pause);
}

void bt_judge_turn_to_frames(struct bt_judge *judge)
{
    if (judge->has_frames)
        return;
    judge->has_frames = true;
    size_t position = 0;
    for (const struct bt_map_entry *entry; (entry = bt_map_next(&judge->threads, &position));)
        thread_in(entry)->spans.count = thread_in(entry)->first_undecided = 0;
}

void bt_judge_add(struct bt_judge *judge, enum bt_tapped kind, const struct bt_tapped_span *span)
{
    struct judged_thread *thread = bt_map_get_pointer(&judge->threads, span->thread);
    if (!thread) {
        thread = bt_new(struct judged_thread);
        bt_map_put_pointer(&judge->threads, span->thread, thread);
    }
    if (kind == BT_TAPPED_STRETCHES)
        note_stretch(thread, span);
    if (kind == BT_TAPPED_FRAMES || !judge->has_frames)
        bt_array_push(&thread->spans, *span);
}

/* ---- Verdicts ---- */

/* An event loop that has nothing to draw presents no frame, so a frame in which one waited counts
 * as its longest stretch of work. A wait within the present call is the driver's. */
static int64_t longest_work(const struct judged_thread *thread, const struct bt_tapped_span *frame,
                            int64_t typical)
{
    int64_t from = frame->end - frame->duration, longest = 0;
    bt_array_for_each(pause, &thread->pauses) {
        if (pause->from < from || pause->to > frame->end - frame->presenting ||
            pause->to - pause->from < typical + LEAST_IDLE_EXCESS)
            continue;
        longest = BT_MAX(longest, pause->from - from);
        from = pause->to;
    }
    return BT_MAX(longest, frame->end - from);
}

static bool touches_suspend(const struct bt_judge *judge, const struct bt_tapped_span *span)
{
    bt_array_for_each(suspend, &judge->suspends) {
        if (suspend->from <= span->end && suspend->to >= span->end - span->duration)
            return true;
    }
    return false;
}

static void examine(const struct bt_judge *judge, const struct judged_thread *thread, size_t index,
                    bt_live_hitches *hitches)
{
    const struct bt_tapped_span *span = &thread->spans.items[index];
    int64_t bound = BT_MIN((int64_t)((double)span->duration / BT_SLOWER_BY),
                           span->duration - BT_LEAST_FRAME_EXCESS);
    if (bound < 0)
        return;
    int64_t neighbours[2 * BT_NEIGHBOURS];
    size_t count = 0, below = 0, end = BT_MIN(index + 1 + BT_NEIGHBOURS, thread->spans.count);
    for (size_t i = index - BT_MIN(index, BT_NEIGHBOURS); i < end; i++) {
        if (i == index)
            continue;
        neighbours[count++] = thread->spans.items[i].duration;
        below += thread->spans.items[i].duration <= bound;
    }
    /* A quiet server may have had just the one request. */
    if ((count && below * 2 <= count) || (judge->has_frames && count < BT_LEAST_NEIGHBOURS))
        return;
    int64_t least_excess = BT_LEAST_FRAME_EXCESS;
    int64_t typical = bt_hitch_typical(neighbours, count, &least_excess);
    if (longest_work(thread, span, typical) - typical >= least_excess &&
        !touches_suspend(judge, span))
        bt_array_push(hitches, (struct bt_live_hitch){span->end, span->duration, typical});
}

static void decide(const struct bt_judge *judge, struct judged_thread *thread, int64_t now,
                   bt_live_hitches *hitches)
{
    size_t next = thread->first_undecided;
    bool has_pace = judge->has_frames && thread->spans.count &&
                    bt_array_last(&thread->spans).end > now - PATIENCE;
    int64_t overdue = now - (has_pace ? PATIENCE_AT_A_LOW_RATE : PATIENCE);
    while (next < thread->spans.count &&
           (next + BT_NEIGHBOURS < thread->spans.count || thread->spans.items[next].end <= overdue))
        examine(judge, thread, next++, hitches);
    thread->first_undecided = BT_MIN(next, BT_NEIGHBOURS);
    bt_array_remove(&thread->spans, 0, next - thread->first_undecided);
}

/* Nothing tells of a thread's end, and a server may start one for each client. */
static bool may_forget(const struct bt_judge *judge, const struct judged_thread *thread,
                       int64_t now)
{
    int64_t seen = BT_MAX(thread->loop_waits_since,
                          thread->spans.count ? bt_array_last(&thread->spans).end : 0);
    return seen < now - (judge->threads.count > MOST_RESTING_THREADS ? PATIENCE : BT_LIVE_HISTORY);
}

void bt_judge_decide(struct bt_judge *judge, int64_t now, bt_live_hitches *hitches)
{
    BT_ARRAY(uint64_t) forgotten = {0};
    size_t position = 0;
    for (const struct bt_map_entry *entry; (entry = bt_map_next(&judge->threads, &position));) {
        decide(judge, thread_in(entry), now, hitches);
        if (may_forget(judge, thread_in(entry), now))
            bt_array_push(&forgotten, entry->key);
    }
    bt_array_for_each(serial, &forgotten) {
        free_thread(bt_map_get_pointer(&judge->threads, *serial));
        bt_map_remove(&judge->threads, *serial);
    }
    bt_array_deinit(&forgotten);
    while (judge->suspends.count && judge->suspends.items[0].to < now - BT_LIVE_HISTORY)
        bt_array_remove(&judge->suspends, 0, 1);
}
