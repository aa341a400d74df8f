#include "analyzer/gui/timeline/reveal.h"

#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/timeline/arrows.h"
#include "analyzer/gui/timeline/navigation.h"
#include "analyzer/gui/timeline/trunks.h"

/* Around a hitch, in its own lengths: enough to see the frames that it differs from. */
#define HITCH_CONTEXT 0.5
/* Stacks are drawn in cells of a few pixels, and what is narrower may have no box. */
#define NARROWEST_STAY 7
/* The rows of a lane that shows a path. If fewer are left, what lies above is scrolled away. */
#define FEWEST_ROWS 3
#define USUAL_ROWS 6
#define MOST_ROWS 14

/* Of a lane that has been revealed. */
static const struct bt_lane_row *row_of(const BtTimeline *timeline, size_t lane)
{
    return &timeline->rows.shown.items[bt_rows_index_of(&timeline->rows, lane)];
}

/* Gives the lane the room that is left under `top`, and the trunk that suits it. */
static void fit_lane(BtTimeline *timeline, size_t lane, int top, uint32_t wanted, uint32_t hottest)
{
    struct bt_rows *rows = &timeline->rows;
    int room = rows->room - rows->pinned_height;
    int left = (room - (row_of(timeline, lane)->top - top)) / rows->line;
    left = MIN(CLAMP(left, USUAL_ROWS, MOST_ROWS), room / rows->line);
    uint32_t count = (uint32_t)MAX(left, FEWEST_ROWS);
    uint32_t trunk =
        timeline->folds_trunks ? bt_trunk_to_show(timeline->stacks, wanted, hottest, count) : 0;
    uint32_t depth = bt_stack_row(timeline->stacks, hottest, trunk) + 1;
    if (!timeline->folds_trunks)
        count = MAX(count, depth);
    bt_timeline_set_trunk(timeline, lane, trunk,
                          (struct bt_levels){.count = count, .depth = depth});
}

/* Scrolls no further from `top` than it takes to show the row of the stack and the one below. */
static void scroll_to(BtTimeline *timeline, size_t lane, int top, uint32_t stack)
{
    const struct bt_rows *rows = &timeline->rows;
    const struct bt_lane_row *row = row_of(timeline, lane);
    uint32_t level = bt_stack_row(timeline->stacks, stack, timeline->trunks[lane].stack);
    int y = row->top + (int)MIN(level, row->levels) * rows->line;
    timeline->cursor = lane;
    bt_timeline_refresh(timeline);
    if (row->top < rows->pinned_height)
        return;
    gtk_adjustment_clamp_page(timeline->down, top - rows->pinned_height, row->top + row->height);
    gtk_adjustment_clamp_page(timeline->down, y - rows->pinned_height, y + 2 * rows->line);
}

void bt_timeline_reveal_stack(BtTimeline *timeline, size_t lane, uint32_t wanted)
{
    bt_rows_reveal(&timeline->rows, lane, 0);
    const struct bt_lane_row *row = row_of(timeline, lane);
    const struct bt_trunk *trunk = &timeline->trunks[lane];
    uint32_t level = bt_stack_row(timeline->stacks, wanted, trunk->stack);
    bool is_folded = trunk->stack && !level;
    if (!trunk->is_known || is_folded || level >= row->levels)
        fit_lane(timeline, lane, row->top, wanted, wanted);
    scroll_to(timeline, lane, row_of(timeline, lane)->top, wanted);
}

void bt_timeline_show_chosen(BtTimeline *timeline)
{
    const struct bt_hitch_place *place = &timeline->scope->revealed;
    struct bt_viewport *viewport = &timeline->viewport;
    bt_timeline_show_range(timeline, bt_scope_range_to_show(timeline->scope), HITCH_CONTEXT);
    double pixels = (double)(place->range.to - place->range.from) / viewport->scale;
    if (place->function_stack && pixels < NARROWEST_STAY)
        bt_timeline_show_range(timeline, place->range, viewport->width / NARROWEST_STAY / 2);
}

/* The last one is scrolled to first, so that the first wins where there is no room for all. */
static void show_gpu_queues(BtTimeline *timeline)
{
    const struct bt_rows *rows = &timeline->rows;
    for (size_t i = rows->shown.count; i-- > 0;) {
        const struct bt_lane_row *row = &rows->shown.items[i];
        if (timeline->lanes->lanes.items[row->lane].is_gpu && row->top >= rows->pinned_height)
            gtk_adjustment_clamp_page(timeline->down, row->top - rows->pinned_height,
                                      row->top + row->height);
    }
}

void bt_timeline_reveal_hitch(BtTimeline *timeline)
{
    const struct bt_hitch_place *place = &timeline->scope->revealed;
    struct bt_rows *rows = &timeline->rows;
    double first, last;
    if (!bt_timeline_gather_chain(timeline, &first, &last))
        return;
    bt_timeline_refresh(timeline);
    if (first < last)
        gtk_adjustment_clamp_page(timeline->down, first - rows->pinned_height, last);
    if (place->is_on_gpu)
        show_gpu_queues(timeline);
    size_t lane = bt_rows_lane_of(rows, place->thread, BT_LANE_STACKS);
    if (lane == BT_NO_LANE || !place->function_stack)
        return;
    bt_rows_reveal(rows, lane, 0);
    bt_rows_set_unfolded(rows, lane, false);
    int top = (int)MIN(first, row_of(timeline, lane)->top);
    fit_lane(timeline, lane, top, place->function_stack, place->hottest_stack);
    /* The keys go on acting where they did. */
    size_t cursor = timeline->cursor;
    scroll_to(timeline, lane, top, place->function_stack);
    timeline->cursor = cursor;
}

static void on_trunks_toggled(BtTimeline *timeline, GtkCheckButton *button)
{
    timeline->folds_trunks = gtk_check_button_get_active(button);
    bt_timeline_forget_trunks(timeline, BT_NO_LANE);
    bt_timeline_reveal_hitch(timeline);
    bt_timeline_refresh(timeline);
}

void bt_timeline_toggle_trunks(BtTimeline *timeline, G_GNUC_UNUSED int direction)
{
    gtk_check_button_set_active(GTK_CHECK_BUTTON(timeline->trunks_toggle), !timeline->folds_trunks);
}

GtkWidget *bt_timeline_trunks_toggle_new(BtTimeline *timeline)
{
    timeline->folds_trunks = true;
    timeline->trunks_toggle =
        g_object_new(GTK_TYPE_CHECK_BUTTON, "label", "Fold trunks", "name", "fold-trunks", "active",
                     TRUE, "focus-on-click", FALSE, "halign", GTK_ALIGN_END, "hexpand", TRUE, NULL);
    bt_tooltip_set(timeline->trunks_toggle,
                   "Show the frames that a thread's stacks share as one row (T)");
    g_signal_connect_swapped(timeline->trunks_toggle, "toggled", G_CALLBACK(on_trunks_toggled),
                             timeline);
    return timeline->trunks_toggle;
}
