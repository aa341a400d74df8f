#include "daemon/agent/gpu/reporter.h"

#include "common/launch/agent_variables.h"
#include "daemon/agent/marker.h"

#include <stdlib.h>
#include <string.h>

#define SUBMIT_WORDS ((uint32_t)(sizeof(struct bt_wire_submit) / sizeof(uint64_t)))
#define CALIBRATION_INTERVAL (50 * BT_MILLISECOND)

atomic_bool bt_gpu_times_under_gl, bt_gpu_prefers_gl;

static atomic_int is_asked_for = -1;

/* Before the program can change its environment, unless another constructor asks first. */
__attribute__((constructor)) static void read_environment(void)
{
    if (is_asked_for < 0)
        is_asked_for = getenv(BT_VARIABLE_GPU) != NULL;
}

bool bt_gpu_is_wanted(void)
{
    /* The answer must not change, or a device would get only some of its wrappers. */
    static atomic_int answer = -1;
    if (answer < 0) {
        read_environment();
        bt_agent_start();
        answer = is_asked_for && bt_rings_are_wanted(BT_WIRE_MARKS);
    }
    return answer;
}

static void write_record(enum bt_wire_type type, int64_t time, const void *payload, size_t words)
{
    struct bt_marker *marker = bt_marker_acquire(BT_CALLER_SP, BT_RING_FOR_MARKS);
    if (!marker)
        return;
    bt_marker_write(marker, type, time, NULL, payload, (uint32_t)(words * sizeof(uint64_t)));
    bt_marker_release(marker);
}

static void append(struct bt_gpu_submission *submission, const struct bt_labels *labels)
{
    if (!labels || !labels->count)
        return;
    memcpy(submission->record.words + submission->record.count, labels->words,
           labels->count * sizeof *labels->words);
    submission->record.count += labels->count;
}

void bt_gpu_begin(const struct bt_gpu_reporter *reporter, struct bt_gpu_submission *submission,
                  const struct bt_labels *outer)
{
    submission->record.count = submission->timestamps = 0;
    submission->flags = reporter->open.left_out ? BT_SUBMIT_LACKS_LABELS : 0;
    if (!bt_labels_reserve(&submission->record, SUBMIT_WORDS + (outer ? outer->count : 0) +
                                                    reporter->open.list.count +
                                                    BT_WIRE_DEEPEST_LABEL)) {
        submission->flags |= BT_SUBMIT_UNTIMED;
        return;
    }
    submission->record.count = SUBMIT_WORDS;
    append(submission, outer);
    append(submission, &reporter->open.list);
}

bool bt_gpu_add_label(struct bt_gpu_reporter *reporter, struct bt_gpu_submission *submission,
                      struct bt_wire_label label, const char *text)
{
    /* Room is kept for the ends of all that can be open. */
    uint32_t words = bt_wire_label_words(label) + BT_WIRE_DEEPEST_LABEL;
    bool has_record = submission->record.count > 0;
    bool has_room = label.kind == BT_LABEL_BEGIN && has_record &&
                    submission->record.count + words <= BT_WIRE_MOST_LABEL_WORDS &&
                    submission->timestamps + BT_WIRE_DEEPEST_LABEL + 3 <= BT_WIRE_MOST_TIMESTAMPS &&
                    bt_labels_reserve(&submission->record, words);
    if (!bt_open_labels_follow(&reporter->open, label, text, has_room) || !has_record) {
        submission->flags |= label.kind == BT_LABEL_BEGIN ? BT_SUBMIT_LACKS_LABELS : 0;
        return false;
    }
    bt_labels_add(&submission->record, label, text);
    submission->timestamps += label.queries > 0;
    return true;
}

uint32_t bt_gpu_report_submit(struct bt_gpu_reporter *reporter,
                              struct bt_gpu_submission *submission, enum bt_wire_submit_call call,
                              int64_t began)
{
    static _Atomic uint32_t queues;
    if (!reporter->queue.number)
        reporter->queue.number = ++queues;
    int64_t now = bt_now();
    struct bt_wire_submit submit = {reporter->queue, now - began, ++reporter->serial,
                                    (uint16_t)call, BT_SUBMIT_UNTIMED};
    if (submission && !(submission->flags & BT_SUBMIT_UNTIMED)) {
        submit.flags = submission->flags;
        memcpy(submission->record.words, &submit, sizeof submit);
        write_record(BT_WIRE_SUBMIT, now, submission->record.words, submission->record.count);
    } else {
        write_record(BT_WIRE_SUBMIT, now, &submit, SUBMIT_WORDS);
    }
    return submit.serial;
}

bool bt_gpu_wants_calibration(struct bt_gpu_reporter *reporter)
{
    int64_t now = bt_now();
    if (now - reporter->calibrated_at < CALIBRATION_INTERVAL)
        return false;
    reporter->calibrated_at = now;
    return true;
}

void bt_gpu_report_timestamps(const struct bt_gpu_reporter *reporter, uint32_t serial,
                              struct bt_gpu_calibration calibration, union bt_label_word *words,
                              uint32_t count)
{
    int64_t now = bt_now();
    struct bt_wire_timestamps heading = {reporter->queue.number, serial,
                                         .ticks = calibration.ticks};
    if (calibration.asked) {
        heading.asked_ago = now - calibration.asked;
        heading.answered_ago = now - calibration.answered;
    }
    memcpy(words, &heading, sizeof heading);
    write_record(BT_WIRE_TIMESTAMPS, now, words, BT_GPU_HEADING_WORDS + count);
}
