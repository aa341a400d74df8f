/* A capture's stacks as a flame chart shows them: without the C library's start-up code, which is
 * at the root of every stack, and without the frames that a folding hides.
 *
 * A lane may also fold a trunk, which is the stack that most of its others begin with. Whatever a
 * stack has of the trunk is then one box in the first row, and its other frames follow below that.
 */
#pragma once

#include "analyzer/model/folding.h"
#include "analyzer/model/timeline/bundles.h"

/* A stack's innermost frame that is shown. Functions here take an array of them, by stack. */
struct bt_shown_stack {
    uint32_t function; /* as in profile.h */
    uint32_t level;    /* from 1; 0 when the stack shows nothing */
    uint32_t parent;   /* the stack one level up */
    uint32_t shortcut; /* one that is a few levels up */
};

/* For the caller to free. */
struct bt_shown_stack *bt_show_stacks(const struct bt_folding *folding) BT_RETURNS_NONNULL;

/* The stack's first `levels` levels, or all that it has. */
uint32_t bt_stack_cut(const struct bt_shown_stack *stacks, uint32_t stack, uint32_t levels);
/* How many levels have the same functions in both, from the root down. */
uint32_t bt_stacks_shared(const struct bt_shown_stack *stacks, uint32_t a, uint32_t b);
/* The row, from 0, of the stack's innermost frame. `trunk` may be 0. */
uint32_t bt_stack_row(const struct bt_shown_stack *stacks, uint32_t stack, uint32_t trunk);

/* The trunk of nine tenths of the time in these samples and waits, without the function in which
 * they part. 0 where folding would gain little. */
uint32_t bt_find_trunk(const struct bt_shown_stack *stacks, const bt_bundles *samples,
                       int64_t interval, const bt_bundles *states);

/* The shortest trunk that leaves room in `rows` rows, at least 3, for `hottest` and a little below
 * it. But it never takes in `wanted`, which `hottest` continues, nor the nearest caller. May be 0.
 */
uint32_t bt_trunk_to_show(const struct bt_shown_stack *stacks, uint32_t wanted, uint32_t hottest,
                          uint32_t rows);
