/* What the timeline's keys and buttons do, but for search and the arranging of tracks. */
#include "analyzer/gui/timeline/navigation.h"
#include "common/capture/scan.h"

#include <math.h>

#define SMOOTH_ZOOM 1.3
#define PAN_SHARE 0.08
#define SELECTION_STEP_SHARE 0.02
#define SELECTION_CONTEXT 0.05

/* The middle of the selection if that is in sight, else of the screen. */
static double zoom_centre(const BtTimeline *timeline)
{
    const struct bt_viewport *viewport = &timeline->viewport;
    struct bt_range range = timeline->scope->selection.range;
    double x = bt_viewport_x(viewport, range.from + (range.to - range.from) / 2);
    bool is_in_sight = bt_scope_has_range(timeline->scope) && x >= 0 && x <= viewport->width;
    return is_in_sight ? x : viewport->width / 2;
}

void bt_timeline_zoom_to_division(BtTimeline *timeline, int64_t division)
{
    bt_viewport_set_division(&timeline->viewport, division, zoom_centre(timeline));
    bt_timeline_refresh(timeline);
}

void bt_timeline_zoom_by_division(BtTimeline *timeline, int direction)
{
    int64_t division = bt_viewport_division(&timeline->viewport);
    bt_timeline_zoom_to_division(timeline, direction > 0 ? bt_finer_division(division)
                                                         : bt_coarser_division(division));
}

void bt_timeline_zoom_smoothly(BtTimeline *timeline, int direction)
{
    double x = timeline->pointer_x - timeline->header_width;
    if (!timeline->has_pointer || x < 0)
        x = zoom_centre(timeline);
    bt_viewport_set_scale(&timeline->viewport,
                          timeline->viewport.scale * pow(SMOOTH_ZOOM, -direction), x);
    bt_timeline_refresh(timeline);
}

void bt_timeline_pan(BtTimeline *timeline, int direction)
{
    bt_viewport_pan(&timeline->viewport, direction * PAN_SHARE * timeline->viewport.width);
    bt_timeline_refresh(timeline);
}

void bt_timeline_show_all(BtTimeline *timeline, G_GNUC_UNUSED int direction)
{
    bt_timeline_show_range(timeline, timeline->viewport.whole, 0);
}

void bt_timeline_show_selection(BtTimeline *timeline, G_GNUC_UNUSED int direction)
{
    if (bt_scope_has_range(timeline->scope))
        bt_timeline_show_range(timeline, timeline->scope->selection.range, SELECTION_CONTEXT);
}

void bt_timeline_select_visible(BtTimeline *timeline, G_GNUC_UNUSED int direction)
{
    bt_scope_set_range(timeline->scope, bt_viewport_range(&timeline->viewport));
}

/* Without a selection, one grows from the middle of the screen. */
void bt_timeline_move_selection_end(BtTimeline *timeline, int direction)
{
    const struct bt_viewport *viewport = &timeline->viewport;
    struct bt_range range = timeline->scope->selection.range;
    if (!bt_scope_has_range(timeline->scope))
        range.from = range.to = bt_viewport_time(viewport, viewport->width / 2);
    double step = direction * SELECTION_STEP_SHARE * viewport->width;
    int64_t end = bt_viewport_time(viewport, bt_viewport_x(viewport, range.to) + step);
    bt_scope_set_range(timeline->scope,
                       (struct bt_range){MIN(range.from, end), MAX(range.from, end)});
}

void bt_timeline_step_frame(BtTimeline *timeline, int direction)
{
    if (!timeline->lanes || !timeline->lanes->lanes.count ||
        timeline->lanes->lanes.items[0].kind != BT_LANE_FRAMES)
        return;
    const struct bt_viewport *viewport = &timeline->viewport;
    struct bt_range range = timeline->scope->selection.range;
    if (!bt_scope_has_range(timeline->scope))
        range.from = range.to = bt_viewport_time(viewport, viewport->width / 2);
    /* Frames follow each other without gaps, so this decodes one block. */
    struct bt_range next = direction > 0 ? (struct bt_range){range.to, BT_ALL_TIME.to}
                                         : (struct bt_range){range.from - 1, BT_ALL_TIME.to};
    BT_AUTO_SCAN scan =
        bt_scan_track(timeline->lanes->capture, timeline->lanes->lanes.items[0].track, next);
    const struct bt_event *frame = bt_scan_next(&scan);
    if (!frame)
        return;
    range = (struct bt_range){frame->time, bt_event_end(frame)};
    bt_scope_set_range(timeline->scope, range);
    bt_timeline_bring_into_sight(timeline, range);
}
