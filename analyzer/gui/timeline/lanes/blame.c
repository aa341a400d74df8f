#include "analyzer/gui/timeline/lanes/blame.h"

#include <math.h>

/* In narrower boxes an outline would leave no colour. */
#define NARROWEST_OUTLINED 6
#define TAG_POINT 6.0
#define TAG_INSET 5

bool bt_box_is_in_hitch(const struct bt_stroke *stroke, const struct bt_box *box)
{
    const BtScope *scope = stroke->timeline->scope;
    struct bt_range hitch = bt_scope_range_to_show(scope);
    return stroke->timeline->stacks[scope->revealed.function_stack].level &&
           stroke->lane->kind == BT_LANE_STACKS && stroke->lane->thread == scope->revealed.thread &&
           box->start < hitch.to && box->end > hitch.from;
}

bool bt_box_is_blamed(const struct bt_stroke *stroke, const struct bt_box *box)
{
    const BtTimeline *timeline = stroke->timeline;
    return bt_box_is_in_hitch(stroke, box) && !box->is_fold &&
           box->function == timeline->stacks[timeline->scope->revealed.function_stack].function;
}

static bool is_on_path(const struct bt_stroke *stroke, const struct bt_box *box)
{
    const struct bt_shown_stack *stacks = stroke->timeline->stacks;
    /* A shorter fold is where a stack has left the path. */
    uint32_t levels = stacks[box->is_fold ? stroke->picture->trunk : box->stack].level;
    return bt_box_is_in_hitch(stroke, box) &&
           bt_stacks_shared(stacks, box->stack, stroke->timeline->scope->revealed.hottest_stack) ==
               levels;
}

/* Points at the boxes from the side that has more room, so that it covers none of them. */
void bt_draw_name_tag(const BtTimeline *timeline, struct bt_pen *pen, struct bt_name_tag tag)
{
    const char *name = tag.name;
    double left = tag.left, right = tag.right, y = tag.y;
    double whole = timeline->viewport.width, height = timeline->rows.line - 1;
    bt_pen_set_bold(pen, true);
    double width = fmin(bt_pen_text_width(pen, name) + 2 * TAG_INSET + 1, whole - 2 * TAG_POINT);
    bool is_right = whole - right >= fmin(width + TAG_POINT, left);
    double x =
        is_right ? fmin(right + TAG_POINT, whole - width) : fmax(left - TAG_POINT - width, 0);
    bt_pen_fill(pen, bt_colour(BT_COLOUR_TEXT), x, y, width, height);
    cairo_move_to(pen->cr, is_right ? x : x + width, y);
    cairo_rel_line_to(pen->cr, is_right ? -TAG_POINT : TAG_POINT, height / 2);
    cairo_rel_line_to(pen->cr, is_right ? TAG_POINT : -TAG_POINT, height / 2);
    cairo_fill(pen->cr);
    /* A pen leaves out a text that has very little room. */
    bt_pen_text(pen, BT_COLOUR_BACKGROUND, name, x + TAG_INSET, y,
                fmax(width - TAG_INSET, 2 * timeline->rows.line), height);
    bt_pen_set_bold(pen, false);
}

void bt_draw_blame(struct bt_stroke *stroke, bool is_named)
{
    const struct bt_shown_stack *stacks = stroke->timeline->stacks;
    uint32_t blamed = stroke->timeline->scope->revealed.function_stack;
    const struct bt_box *tagged = NULL;
    double left = INFINITY, right = 0;
    bt_array_for_each(box, &stroke->picture->boxes) {
        struct bt_pixels extent = bt_timeline_pixels(stroke->timeline, box->start, box->end);
        if (extent.width <= 0 || !is_on_path(stroke, box))
            continue;
        if (extent.width >= NARROWEST_OUTLINED)
            bt_pen_outline(stroke->pen, bt_colour_faded(BT_COLOUR_TEXT, 0.65F), extent.x,
                           box->level * stroke->line, extent.width - 1, stroke->line - 1);
        if (box->is_fold || stacks[box->stack].level != stacks[blamed].level)
            continue;
        tagged = box;
        left = fmin(left, extent.x);
        right = fmax(right, extent.x + extent.width);
    }
    if (tagged && !is_named)
        stroke->tag = (struct bt_name_tag){bt_function_name(stroke->capture, tagged->function),
                                           left, right, tagged->level * stroke->line};
}
