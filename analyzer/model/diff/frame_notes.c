/* What the figures of the frames do not show, and what weakens them. */
#include "analyzer/model/diff/framer.h"
#include "analyzer/model/walk.h"

#include <math.h>

/* Of a side's time, or of that in which the frames' threads wanted a CPU. */
#define NOTABLE_SHARE 0.1

static void note_unlike_stretches(struct bt_framer *framer)
{
    size_t inferred = 0;
    uint64_t left_out = 0;
    bt_array_for_each(run, &framer->runs) {
        inferred += run->frames.items[0].has_inferred_edges;
        left_out += run->left_out;
    }
    framer->is_partial = left_out || (inferred && inferred < framer->runs.count);
    if (inferred)
        bt_array_push(&framer->frames->notes,
                      bt_format("%s busy stretches are inferred, and one may be several requests",
                                inferred < framer->runs.count ? "some" : "the"));
    if (left_out)
        bt_array_push(&framer->frames->notes,
                      bt_format("%s brief busy stretches were not recorded, so the percentiles are "
                                "too high",
                                bt_show_count(left_out).text));
}

/* A program that has ended was only shutting down. */
static void note_hangs(struct bt_framer *framer)
{
    struct bt_frame_diff *frames = framer->frames;
    bt_array_for_each(run, &framer->runs) {
        if (run->longest_cut > bt_array_last(&frames->sides[run->side].durations) &&
            !*run->profile->capture->info.ending)
            bt_array_push(
                &frames->notes,
                bt_format("%s, the last %s is not counted, since it had not ended after %s",
                          run->side ? "after" : "before", bt_hitch_noun(&framer->options),
                          bt_show_duration((double)run->longest_cut).text));
    }
}

static void note_time_without_frames(struct bt_framer *framer)
{
    int64_t selected[2] = {0};
    bt_array_for_each(run, &framer->runs)
        selected[run->side] = bt_add_times(
            selected[run->side], bt_selection_length(&run->selection, run->profile->capture));
    double rest[2];
    bool is_notable = false;
    for (size_t side = 0; side < 2; side++) {
        rest[side] = fmax((double)(selected[side] - framer->frames->sides[side].length), 0);
        is_notable |= rest[side] > NOTABLE_SHARE * (double)selected[side];
    }
    if (is_notable)
        bt_array_push(&framer->frames->notes,
                      bt_format("the functions' figures include time outside whole frames, such as "
                                "the start-up: %s before and %s after",
                                bt_show_duration(rest[0]).text, bt_show_duration(rest[1]).text));
}

/* For each side, the share of their time at work in which threads waited for a CPU. False when a
 * side does not tell. */
static bool measure_load(const struct bt_framer *framer, bool of_all_threads, double *shares)
{
    double preempted[2] = {0}, running[2] = {0};
    bt_array_for_each(run, &framer->runs) {
        BT_AUTO_SELECTION framing = {.range = run->extent};
        for (size_t i = 0; !of_all_threads && i < run->frames.count; i++)
            bt_selection_add_thread(&framing, run->frames.items[i].thread);
        BT_AUTO_WALK walk = bt_walk_over(run->profile->capture, &framing, BT_TRACK_STATES,
                                         BT_ANY_METRIC, NULL, NULL);
        while (bt_walk_next_track(&walk)) {
            for (struct bt_share share; bt_walk_next_share(&walk, &share);) {
                uint32_t state = share.tag & BT_STATE_MASK;
                if (state == BT_STATE_PREEMPTED || state == BT_STATE_RUNNING)
                    (state == BT_STATE_RUNNING ? running : preempted)[run->side] +=
                        (double)share.duration;
            }
        }
    }
    if (running[0] <= 0 || running[1] <= 0)
        return false;
    for (size_t side = 0; side < 2; side++)
        shares[side] = preempted[side] / (preempted[side] + running[side]);
    return true;
}

/* A frame also waits for workers that have no CPU. But those may crowd each other by design, so
 * only a difference in their load tells of the machine. */
static void note_load(struct bt_framer *framer)
{
    struct bt_frame_diff *frames = framer->frames;
    const char *threads = frames->is_busy ? "loop's thread" : "frames' thread", *whose = "its";
    double shares[2];
    if (!measure_load(framer, false, shares))
        return;
    framer->contention = fmin(shares[0], shares[1]);
    if (fabs(shares[1] - shares[0]) <= NOTABLE_SHARE && measure_load(framer, true, shares)) {
        threads = "program's threads";
        whose = "their";
    }
    frames->load_differs = fabs(shares[1] - shares[0]) > NOTABLE_SHARE;
    if (frames->load_differs)
        bt_array_push(&frames->notes,
                      bt_format("the %s waited for a CPU for %.0f%% of %s time at work before, and "
                                "for %.0f%% after",
                                threads, 100 * shares[0], whose, 100 * shares[1]));
}

void bt_framer_survey(struct bt_framer *framer)
{
    note_unlike_stretches(framer);
    note_load(framer);
}

void bt_framer_note_omissions(struct bt_framer *framer)
{
    note_hangs(framer);
    note_time_without_frames(framer);
}
