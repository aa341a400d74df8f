#include "analyzer/gui/timeline/arranging.h"

#include "analyzer/gui/timeline/navigation.h"

const struct bt_lane_row *bt_timeline_current_row(const BtTimeline *timeline)
{
    const struct bt_rows *rows = &timeline->rows;
    if (!rows->shown.count)
        return NULL;
    size_t index = bt_rows_index_of(rows, timeline->cursor);
    return &rows->shown.items[index == BT_NO_ROW ? 0 : index];
}

void bt_timeline_rearranged(BtTimeline *timeline, size_t lane)
{
    bt_rows_lay_out(&timeline->rows);
    timeline->cursor = lane;
    const struct bt_lane_row *row = bt_timeline_current_row(timeline);
    if (row)
        bt_timeline_reveal_lane(timeline, row->lane, 0);
    else
        bt_timeline_refresh(timeline);
}

/* ---- Moving the cursor. ---- */

static void go_to_row(BtTimeline *timeline, size_t index)
{
    const struct bt_rows *rows = &timeline->rows;
    if (rows->shown.count)
        bt_timeline_reveal_lane(timeline, rows->shown.items[MIN(index, rows->shown.count - 1)].lane,
                                0);
}

void bt_timeline_step_track(BtTimeline *timeline, int direction)
{
    const struct bt_lane_row *row = bt_timeline_current_row(timeline);
    if (row)
        go_to_row(timeline,
                  bt_rows_index_at(&timeline->rows, row->top + (direction > 0 ? row->height : -1)));
}

void bt_timeline_step_page(BtTimeline *timeline, int direction)
{
    const struct bt_rows *rows = &timeline->rows;
    const struct bt_lane_row *row = bt_timeline_current_row(timeline);
    if (!row)
        return;
    int page = MAX(rows->room - rows->pinned_height - rows->line, row->height);
    go_to_row(timeline, bt_rows_index_at(rows, row->top + direction * page));
}

void bt_timeline_step_to_end(BtTimeline *timeline, int direction)
{
    if (direction < 0)
        gtk_adjustment_set_value(timeline->down, 0);
    go_to_row(timeline, direction > 0 ? SIZE_MAX : 0);
}

/* ---- The current track. ---- */

void bt_timeline_fold_track(BtTimeline *timeline, G_GNUC_UNUSED int direction)
{
    struct bt_rows *rows = &timeline->rows;
    const struct bt_lane_row *row = bt_timeline_current_row(timeline);
    if (!row || !bt_rows_can_fold(rows, row->lane))
        return;
    bt_rows_set_unfolded(rows, row->lane, !bt_rows_is_unfolded(rows, row->lane));
    bt_timeline_refresh(timeline);
}

void bt_timeline_choose_thread(BtTimeline *timeline, G_GNUC_UNUSED int direction)
{
    const struct bt_lane_row *row = bt_timeline_current_row(timeline);
    if (!row)
        return;
    const struct bt_lane *lanes = timeline->lanes->lanes.items, *lane = &lanes[row->lane];
    bt_ids threads = {0};
    if (lane->thread)
        bt_array_push(&threads, lane->thread);
    bt_array_for_each(member, &lane->members) {
        if (lanes[*member].thread)
            bt_array_push(&threads, lanes[*member].thread);
    }
    if (threads.count)
        bt_scope_toggle_threads(timeline->scope, &threads);
    bt_array_deinit(&threads);
}

void bt_timeline_pin_track(BtTimeline *timeline, G_GNUC_UNUSED int direction)
{
    const struct bt_lane_row *row = bt_timeline_current_row(timeline);
    if (!row)
        return;
    struct bt_arrangement *arrangement = &timeline->rows.arrangement;
    size_t owner = bt_lane_owner(timeline->lanes, row->lane);
    bt_arrangement_pin(arrangement, owner, !arrangement->states[owner].is_pinned);
    bt_timeline_rearranged(timeline, row->lane);
}

/* The cursor goes to the next track, so that several can be hidden in a row. */
void bt_timeline_hide_track(BtTimeline *timeline, G_GNUC_UNUSED int direction)
{
    const struct bt_lane_row *row = bt_timeline_current_row(timeline);
    if (!row)
        return;
    struct bt_rows *rows = &timeline->rows;
    size_t owner = bt_lane_owner(timeline->lanes, row->lane), index = bt_rows_index_of(rows, owner);
    bt_arrangement_hide(&rows->arrangement, owner, true);
    const bt_lane_list *shown = &rows->arrangement.shown;
    bt_timeline_rearranged(timeline,
                           shown->count ? shown->items[MIN(index, shown->count - 1)] : owner);
}

void bt_timeline_move_track(BtTimeline *timeline, int direction)
{
    const struct bt_lane_row *row = bt_timeline_current_row(timeline);
    if (!row)
        return;
    bt_arrangement_step(&timeline->rows.arrangement, row->lane, direction);
    bt_timeline_rearranged(timeline, row->lane);
}

/* ---- All tracks. ---- */

static bool shows_inner_rows(const struct bt_rows *rows)
{
    bt_array_for_each(row, &rows->shown) {
        if (row->indent)
            return true;
    }
    return false;
}

void bt_timeline_fold_all(BtTimeline *timeline, int direction)
{
    if (!timeline->lanes)
        return;
    bool unfolds = direction ? direction < 0 : !shows_inner_rows(&timeline->rows);
    bt_arrangement_unfold_all(&timeline->rows.arrangement, unfolds);
    bt_timeline_rearranged(timeline, timeline->cursor);
}

void bt_timeline_show_hidden(BtTimeline *timeline, G_GNUC_UNUSED int direction)
{
    if (!timeline->lanes)
        return;
    bt_arrangement_show_hidden(&timeline->rows.arrangement);
    bt_timeline_rearranged(timeline, timeline->cursor);
}

void bt_timeline_reset_tracks(BtTimeline *timeline, G_GNUC_UNUSED int direction)
{
    if (!timeline->lanes)
        return;
    gtk_editable_set_text(GTK_EDITABLE(timeline->track_filter), "");
    bt_arrangement_deinit(&timeline->rows.arrangement);
    bt_arrangement_init(&timeline->rows.arrangement, timeline->lanes);
    bt_rows_lay_out(&timeline->rows);
    bt_timeline_step_to_end(timeline, -1);
}
