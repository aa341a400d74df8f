#include "daemon/recorder/gpu/queue.h"

#include "daemon/recorder/gpu/spans.h"

#include <stdio.h>

/* A clock is untrue after so many contradictions, none of which was long after the one before. One
 * jump, as after a suspend, causes up to three. */
#define MOST_CONTRADICTIONS 5
#define CONTRADICTION_GAP (2 * BT_SECOND)
#define PROBATION BT_SECOND
#define MOST_SUBMISSIONS 2048
#define MOST_BYTES (4U << 20)
/* Above those of threads, and so told apart by one look. */
#define FIRST_TID 0x40000000

static void give_up(struct bt_gpu_queue *queue, const char *reason)
{
    if (!queue->is_untimed)
        bt_info_warn_of(&queue->recording->info, BT_CODE_GPU_UNTIMED, queue->owner.label,
                        "%s of %s is %s timed: %s.", queue->owner.label, queue->owner.process,
                        queue->latest_start ? "no longer" : "not", reason);
    queue->is_untimed = true;
}

static void distrust(struct bt_gpu_queue *queue)
{
    give_up(queue, "the driver's timestamps cannot be true");
}

static void describe(struct bt_gpu_queue *queue, const struct bt_identity *thread,
                     const struct bt_wire_submit *submit)
{
    const struct bt_wire_gpu_queue *told = &submit->queue;
    struct bt_identity *owner = &queue->owner;
    *owner = (struct bt_identity){++queue->recording->serials, 1, .pid = thread->pid,
                                  .kind = BT_OWNER_GPU_QUEUE};
    owner->tid = FIRST_TID + (pid_t)(owner->serial % FIRST_TID);
    memcpy(owner->process, thread->process, sizeof owner->process);
    queue->is_gl = submit->call == BT_SUBMIT_GL_FRAME;
    if (queue->is_gl)
        snprintf(owner->label, sizeof owner->label, "GPU (GL context %u)", told->index + 1U);
    else
        snprintf(owner->label, sizeof owner->label, "GPU queue %u.%u (%s)", told->family,
                 told->index,
                 told->work & BT_WORK_GRAPHICS  ? "graphics"
                 : told->work & BT_WORK_COMPUTE ? "compute"
                                                : "transfer");
    queue->last_serial = submit->serial - 1;
    if (!bt_gpu_clock_init(&queue->clock, told->period, told->bits) && !told->obstacle)
        distrust(queue);
}

/* ---- Into the ring ---- */

static void drop_first(struct bt_gpu_queue *queue, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct bt_submission *submission = &queue->submissions.items[i];
        queue->bytes -= (submission->label_words + submission->tick_count) * sizeof(uint64_t);
        free(submission->labels);
        free(submission->ticks);
    }
    if (count)
        bt_array_remove(&queue->submissions, 0, count);
    queue->settled -= BT_MIN(count, queue->settled);
}

static void hand_on(struct bt_gpu_queue *queue)
{
    for (size_t i = 0; i < queue->settled && !queue->is_untimed; i++)
        if (queue->submissions.items[i].is_known)
            bt_gpu_add_submission(queue, &queue->submissions.items[i]);
    drop_first(queue, queue->is_untimed ? queue->submissions.count : queue->settled);
}

/* With few results so far, fewer contradictions tell. */
static void end_probation(struct bt_gpu_queue *queue)
{
    if (!queue->is_trusted && queue->contradictions && queue->contradictions * 2 >= queue->results)
        distrust(queue);
    queue->is_trusted |= queue->results > 0;
    hand_on(queue);
}

static void place(struct bt_gpu_queue *queue, struct bt_submission *submission)
{
    if (!queue->results++)
        queue->first_result_at = submission->seen;
    bool holds =
        !submission->calibrated.to ||
        bt_gpu_clock_calibrate(&queue->clock, submission->calibration, submission->calibrated);
    struct bt_gpu_work work = {
        .start = submission->ticks[0],
        .end = submission->ticks[1],
        .earliest_start = submission->called.from,
        .earliest_end = queue->is_gl ? submission->called.to : submission->called.from,
        .latest_end = submission->seen,
        .waits = submission->flags & BT_SUBMIT_WAITS,
    };
    enum bt_gpu_placing placing = bt_gpu_clock_place(&queue->clock, &work, &submission->range);
    submission->is_placed = placing == BT_GPU_PLACED || placing == BT_GPU_PLACED_ANEW;
    if (holds && (placing == BT_GPU_PLACED || placing == BT_GPU_AMBIGUOUS))
        return;
    if (submission->seen - queue->contradicted_at > CONTRADICTION_GAP)
        queue->contradictions = 0;
    queue->contradicted_at = submission->seen;
    if (++queue->contradictions >= MOST_CONTRADICTIONS)
        distrust(queue);
}

/* The first `count` get no more records. */
static void settle_first(struct bt_gpu_queue *queue, size_t count)
{
    for (; queue->settled < count && !queue->is_untimed; queue->settled++) {
        struct bt_submission *submission = &queue->submissions.items[queue->settled];
        if (submission->is_known && submission->ticks)
            place(queue, submission);
    }
}

/* Timestamps are reported in order, so whatever lacks them before the last that has is lost. */
static size_t count_complete(const struct bt_gpu_queue *queue)
{
    const struct bt_submission *submissions = queue->submissions.items;
    size_t count = queue->submissions.count;
    while (count > queue->settled && !submissions[count - 1].ticks)
        count--;
    while (count < queue->submissions.count && submissions[count].flags & BT_SUBMIT_UNTIMED)
        count++;
    return count;
}

void bt_gpu_queue_settle(struct bt_gpu_queue *queue, int64_t now)
{
    settle_first(queue, count_complete(queue));
    if (queue->is_trusted || queue->is_untimed || !queue->results ||
        now - queue->first_result_at >= PROBATION)
        end_probation(queue);
}

/* ---- Records ---- */

/* NULL for one that is settled already. */
static struct bt_submission *submission_of(struct bt_gpu_queue *queue, uint32_t serial)
{
    if (queue->submissions.count >= MOST_SUBMISSIONS || queue->bytes > MOST_BYTES) {
        settle_first(queue, (queue->submissions.count + 1) / 2);
        end_probation(queue);
    }
    size_t at = queue->submissions.count;
    while (at > 0 && (int32_t)(queue->submissions.items[at - 1].serial - serial) >= 0)
        at--;
    if (queue->is_untimed || at < queue->settled ||
        (queue->last_called && (int32_t)(serial - queue->last_serial) <= 0))
        return NULL;
    size_t later = queue->submissions.count - at;
    if (!later || queue->submissions.items[at].serial != serial) {
        bt_array_resize(&queue->submissions, queue->submissions.count + 1);
        struct bt_submission *added = &queue->submissions.items[at];
        memmove(added + 1, added, later * sizeof *added);
        *added = (struct bt_submission){.serial = serial};
    }
    return &queue->submissions.items[at];
}

static uint64_t *keep_words(struct bt_gpu_queue *queue, const uint64_t *words, size_t count)
{
    queue->bytes += count * sizeof *words;
    return count ? memcpy(bt_allocate(count, sizeof *words), words, count * sizeof *words) : NULL;
}

void bt_gpu_queue_take_submit(struct bt_gpu_queue *queue, const struct bt_identity *thread,
                              const struct bt_agent_record *record)
{
    static const char *const reasons[BT_GPU_OBSTACLE_END] = {
        [BT_GPU_NO_TIMESTAMPS] = "the driver has no timestamps for it",
        [BT_GPU_TRANSFER_ONLY] = "only queues for graphics or compute can be",
        [BT_GPU_DEVICE_GROUP] = "its device is a group of several GPUs",
        [BT_GPU_NO_MEMORY] = "the driver had no memory for its timestamps",
    };
    const struct bt_wire_submit *submit = &record->submit.heading;
    if (!queue->owner.serial)
        describe(queue, thread, submit);
    if (submit->queue.obstacle)
        give_up(queue, reasons[submit->queue.obstacle]);
    struct bt_submission *submission = submission_of(queue, submit->serial);
    if (!submission || submission->is_known)
        return;
    submission->is_known = true;
    submission->call = submit->call;
    submission->flags = submit->flags;
    submission->called =
        (struct bt_range){BT_MAX(record->time - submit->began_ago, 1), record->time};
    submission->thread = *thread;
    submission->label_words = record->submit.words;
    submission->labels = keep_words(queue, record->submit.labels, record->submit.words);
}

void bt_gpu_queue_take_timestamps(struct bt_gpu_queue *queue, const struct bt_agent_record *record)
{
    const struct bt_wire_timestamps *heading = &record->timestamps.heading;
    struct bt_submission *submission = submission_of(queue, heading->serial);
    if (!submission || submission->ticks)
        return;
    submission->tick_count = record->timestamps.count;
    submission->ticks = keep_words(queue, record->timestamps.ticks, record->timestamps.count);
    submission->seen = record->time;
    submission->calibration = heading->ticks;
    if (heading->asked_ago)
        submission->calibrated = (struct bt_range){record->time - heading->asked_ago,
                                                   record->time - heading->answered_ago};
}

/* ---- What is under way ---- */

int64_t bt_gpu_queue_awaited(const struct bt_gpu_queue *queue, int64_t since)
{
    for (size_t i = queue->settled; i < queue->submissions.count; i++) {
        const struct bt_submission *submission = &queue->submissions.items[i];
        if (submission->is_known && submission->called.to > since)
            return submission->called.from;
    }
    return 0;
}

void bt_gpu_queue_add_open(struct bt_gpu_queue *queue, struct bt_chunk *tail)
{
    end_probation(queue);
    struct bt_range range = {INT64_MAX, queue->last_called};
    size_t count = 0;
    bt_array_for_each(submission, &queue->submissions) {
        if (!submission->is_known)
            continue;
        int64_t called = BT_MAX(submission->called.from, queue->last_called);
        range = (struct bt_range){BT_MIN(range.from, called), BT_MAX(range.to, called)};
        count++;
    }
    if (count)
        bt_gpu_mark_lost(queue, tail, range, count);
}

void bt_gpu_queue_end(struct bt_gpu_queue *queue)
{
    settle_first(queue, count_complete(queue));
    end_probation(queue);
    bt_gpu_queue_add_open(queue, bt_ring_chunk(&queue->recording->ring, BT_QUEUE_GPU));
}

void bt_gpu_queue_deinit(struct bt_gpu_queue *queue)
{
    drop_first(queue, queue->submissions.count);
    bt_array_deinit(&queue->submissions);
}
