/* Which frames of a stack a selection shows. It may hide inlined frames, and collapse binaries:
 * each run of frames in such a binary is then one frame, whose function is bt_function_of_binary.
 * What a hidden frame costs counts as its caller's own.
 *
 *     for (; stack; stack = bt_stack_at(capture, stack)->parent)
 *         if (!bt_folding_hides(&folding, stack))
 *             use(bt_folding_frame(&folding, stack));
 *
 * A profile is folded already.
 */
#pragma once

#include "analyzer/model/profile.h"

struct bt_folding {
    const struct bt_capture *capture;
    bool hides_inlined;
    uint32_t *collapsed; /* by binary: the function that stands for it, or 0; NULL without any */
};

/* Quick, and keeps nothing of the selection. */
void bt_folding_init(struct bt_folding *folding, const struct bt_capture *capture,
                     const struct bt_selection *selection);
void bt_folding_deinit(struct bt_folding *folding);
#define BT_AUTO_FOLDING BT_CLEANUP(bt_folding_deinit) struct bt_folding

/* Not in a gmon.out, which has calls in place of stacks. */
bool bt_capture_can_collapse(const struct bt_capture *capture);

/* Makes a selection collapse the binaries with this one's file name, or drops the patterns that
 * match it. */
void bt_selection_collapse(struct bt_selection *selection, const struct bt_capture *capture,
                           uint32_t binary, bool collapses);

static inline bool bt_folding_collapses(const struct bt_folding *folding, uint32_t binary)
{
    return folding->collapsed && folding->collapsed[binary];
}

/* What stands for any function of profile.h: its binary if that is collapsed, else itself. */
uint32_t bt_folding_function(const struct bt_folding *folding, uint32_t function);

/* Whether the stack's innermost frame is left out. A root never is. */
bool bt_folding_hides(const struct bt_folding *folding, uint32_t stack);
/* The function of the stack's innermost frame that is shown. */
uint32_t bt_folding_frame(const struct bt_folding *folding, uint32_t stack);
/* Appends the functions of all that are shown, from the root down. */
void bt_folding_list(const struct bt_folding *folding, uint32_t stack, bt_ids *functions);

/* `inlined frames hidden, libz.so.1 collapsed`, or "" when stacks are whole. The caller frees it.
 */
char *bt_folding_describe(const struct bt_folding *folding);
