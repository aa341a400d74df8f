#include "analyzer/gui/timeline/lanes/folds.h"

#include <math.h>

#define MOST_IN_LABEL 8
/* In lines of text. A narrower box needs its room for a name. */
#define NARROWEST_WITH_ARROW 8
/* On the card: so many from the root down, and from the last frame up. */
#define FIRST_ON_CARD 3
#define LAST_ON_CARD 9

/* `… › update › think`: the last frame, and as many whole names before it as fit. */
void bt_fold_label(struct bt_stroke *stroke, const struct bt_box *box, struct bt_pixels extent)
{
    const struct bt_shown_stack *stacks = stroke->timeline->stacks;
    double x = fmax(extent.x, 0) + BT_TEXT_INSET;
    if (extent.width >= NARROWEST_WITH_ARROW * stroke->line) {
        bt_draw_disclosure(stroke->pen->cr, x + BT_TEXT_INSET, (stroke->line - 1) / 2, false);
        x += stroke->line - BT_TEXT_INSET;
    }
    double room = extent.x + extent.width - BT_TEXT_INSET - x;
    if (room < stroke->line)
        return;
    g_autoptr(GString) text = g_string_new(bt_function_name(stroke->capture, box->function));
    double used = bt_pen_text_width(stroke->pen, text->str) + stroke->line + BT_TEXT_INSET;
    bool has_room_for_dots = used < room;
    uint32_t stack = stacks[box->stack].parent;
    for (int count = 1; stacks[stack].level && count < MOST_IN_LABEL && used < room; count++) {
        g_autofree char *name =
            g_strconcat(bt_function_name(stroke->capture, stacks[stack].function), " › ", NULL);
        used += bt_pen_text_width(stroke->pen, name);
        if (used >= room)
            break;
        g_string_prepend(text, name);
        stack = stacks[stack].parent;
    }
    if (stacks[stack].level && has_room_for_dots)
        g_string_prepend(text, "… › ");
    bt_pen_text(stroke->pen, BT_COLOUR_TEXT, text->str, x, 0, room, stroke->line - 1);
}

void bt_fold_describe(struct bt_probe *probe, const struct bt_box *box)
{
    const struct bt_shown_stack *stacks = probe->timeline->stacks;
    uint32_t count = stacks[box->stack].level;
    probe->result->title = g_strdup_printf("%u folded frame%s: click or press T to unfold", count,
                                           count == 1 ? "" : "s");
    probe->result->is_fold = true;
    for (uint32_t level = 1; level <= count; level++) {
        if (level > FIRST_ON_CARD && level + LAST_ON_CARD < count) {
            BT_PROBE_LINE(probe, "(%u more)", count - LAST_ON_CARD - FIRST_ON_CARD);
            level = count - LAST_ON_CARD + 1;
        }
        uint32_t function = stacks[bt_stack_cut(stacks, box->stack, level)].function;
        bt_probe_add_named(probe, "", bt_function_name(probe->capture, function));
    }
}
