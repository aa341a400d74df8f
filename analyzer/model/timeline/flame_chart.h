/* A thread's stacks over time, as boxes.
 *
 * A sample is taken to stand for half an interval on either side of it, but never for time in which
 * the thread is known not to have run. A wait whose stack is known has its exact edges. A function
 * that is on the stack both before and after a preemption keeps one box, which says so. So
 * does one around brief waits without a stack.
 */
#pragma once

#include "analyzer/model/timeline/stacks.h"

/* In sampling intervals. Longer waits without a stack may be the sleep between two frames. */
#define BT_LONGEST_BRIDGED_WAIT 4

/* A function on the stack, a zone, or many zones within a pixel. */
struct bt_box {
    int64_t start;
    int64_t end;
    uint32_t function;  /* of the longest, for many zones; 0 when that is unknown */
    uint32_t level;     /* its row, from 0 */
    uint32_t stack;     /* stacks: one that ends in this frame */
    uint64_t count;     /* samples, which is 0 for a mere wait; or zones */
    int64_t waited;     /* stacks: how much of the box was spent blocked */
    int64_t preempted;  /* stacks */
    int64_t longest;    /* zones */
    uint32_t flags;     /* zones: enum bt_span_flag */
    uint32_t arguments; /* zones: 0 where only their outline was read */
    bool is_estimate;   /* stacks: some samples were represented by another of their pixel */
    /* Stacks: it stands for all the frames of `stack`, which are part of the trunk. Its length is
     * not that of a call. */
    bool is_fold;
};

typedef BT_ARRAY(struct bt_box) bt_boxes;

struct bt_chart_options {
    const struct bt_shown_stack *stacks;
    uint32_t trunk;   /* a stack, or 0 */
    uint32_t levels;  /* rows to fill */
    int64_t interval; /* between samples */
    int64_t grain;    /* with which the bundles were made */
};

/* Appends the boxes, and returns how many rows it would take to show all of them. */
uint32_t bt_flame_chart(const struct bt_chart_options *options, const bt_bundles *samples,
                        const bt_bundles *states, bt_boxes *boxes);
