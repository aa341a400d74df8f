#include "analyzer/gui/timeline/pointer.h"

#include "analyzer/gui/timeline/arranging.h"
#include "analyzer/gui/timeline/header.h"
#include "analyzer/gui/timeline/menu.h"
#include "analyzer/gui/timeline/navigation.h"
#include "analyzer/gui/timeline/pointed.h"
#include "analyzer/gui/widgets/controls.h"

#include <math.h>

#define DRAG_THRESHOLD 3
#define EDGE_REACH 4
#define WHEEL_ZOOM 1.4
/* A touchpad reports pixels, and a wheel clicks. */
#define PIXELS_PER_CLICK 48.0
#define CLICKED_CONTEXT 0.1

static int64_t time_at(const BtTimeline *timeline, double x)
{
    return bt_viewport_time(&timeline->viewport, x - timeline->header_width);
}

/* Whether `x` is on an edge of the selection, and if so where the other edge is. */
static bool is_on_edge(const BtTimeline *timeline, double x, int64_t *other)
{
    struct bt_range range = timeline->scope->selection.range;
    x -= timeline->header_width;
    double from = fabs(bt_viewport_x(&timeline->viewport, range.from) - x);
    double to = fabs(bt_viewport_x(&timeline->viewport, range.to) - x);
    *other = from < to ? range.to : range.from;
    return x >= 0 && bt_scope_has_range(timeline->scope) && fmin(from, to) <= EDGE_REACH;
}

static void on_motion(BtTimeline *timeline, double x, double y)
{
    timeline->has_pointer = true;
    timeline->pointer_x = x;
    timeline->pointer_y = y;
    int64_t other;
    bool resizes = timeline->drag == BT_DRAG_SELECT || is_on_edge(timeline, x, &other);
    const char *shape = resizes ? "ew-resize" : NULL;
    gtk_widget_set_cursor_from_name(timeline->canvas,
                                    timeline->drag == BT_DRAG_MOVE ? "grabbing" : shape);
    bt_timeline_update_hover(timeline);
}

static void on_leave(BtTimeline *timeline)
{
    timeline->has_pointer = false;
    if (timeline->scope && gtk_widget_get_mapped(timeline->canvas))
        bt_timeline_update_hover(timeline);
}

static gboolean on_scroll(BtTimeline *timeline, double dx, double dy,
                          GtkEventControllerScroll *controller)
{
    if (gtk_event_controller_scroll_get_unit(controller) == GDK_SCROLL_UNIT_SURFACE) {
        dx /= PIXELS_PER_CLICK;
        dy /= PIXELS_PER_CLICK;
    }
    GdkModifierType keys =
        gtk_event_controller_get_current_event_state(GTK_EVENT_CONTROLLER(controller));
    struct bt_viewport *viewport = &timeline->viewport;
    double x = timeline->pointer_x - timeline->header_width;
    if (keys & GDK_SHIFT_MASK || fabs(dx) > fabs(dy))
        bt_viewport_pan(viewport, (dx + dy) * 2 * PIXELS_PER_CLICK);
    else if (keys & GDK_CONTROL_MASK || x < 0)
        gtk_adjustment_set_value(timeline->down,
                                 gtk_adjustment_get_value(timeline->down) + dy * PIXELS_PER_CLICK);
    else
        bt_viewport_set_scale(viewport, viewport->scale * pow(WHEEL_ZOOM, dy), x);
    bt_timeline_refresh(timeline);
    return TRUE;
}

static void click_header(BtTimeline *timeline, double x, double y)
{
    const struct bt_lane_row *row = bt_timeline_row_at(timeline, y);
    if (!row)
        return;
    timeline->cursor = row->lane;
    if (bt_timeline_is_on_tick_box(timeline, row->lane, x))
        bt_timeline_choose_thread(timeline, 0);
    else
        bt_timeline_fold_track(timeline, 0);
}

static void click_tracks(BtTimeline *timeline, double x, double y)
{
    BT_AUTO_POINTED pointed = bt_timeline_pointed_at(timeline, x, y);
    if (pointed.is_fold) {
        bt_timeline_toggle_trunks(timeline, 0);
        return;
    }
    bool has_range = pointed.range.from < pointed.range.to;
    if (has_range || !pointed.title)
        bt_scope_set_range(timeline->scope, has_range ? pointed.range : BT_ALL_TIME);
    if (pointed.place.has_function)
        bt_scope_point_at(timeline->scope, pointed.place, 0);
}

static void on_drag_begin(BtTimeline *timeline, double x, G_GNUC_UNUSED double y,
                          GtkGestureSingle *gesture)
{
    gtk_widget_grab_focus(timeline->canvas);
    bool selects = gtk_gesture_single_get_current_button(gesture) == GDK_BUTTON_PRIMARY;
    timeline->drag = selects ? BT_DRAG_UNDECIDED : BT_DRAG_PAN;
    timeline->drag_scroll = gtk_adjustment_get_value(timeline->down);
    if (!selects || !is_on_edge(timeline, x, &timeline->drag_time))
        timeline->drag_time = time_at(timeline, x);
}

static void pick_up_track(BtTimeline *timeline, double y)
{
    const struct bt_lane_row *row = bt_timeline_row_at(timeline, y);
    if (!row)
        return;
    timeline->cursor = row->lane;
    timeline->drag = BT_DRAG_MOVE;
}

static void drop_track(BtTimeline *timeline, double y)
{
    struct bt_drop drop = bt_timeline_drop_at(timeline, y);
    if (drop.neighbour != BT_NO_LANE)
        bt_arrangement_move(&timeline->rows.arrangement, timeline->cursor, drop.neighbour,
                            drop.is_after);
    bt_timeline_rearranged(timeline, timeline->cursor);
}

static void on_drag_update(BtTimeline *timeline, double dx, double dy, GtkGestureDrag *gesture)
{
    double x, y;
    gtk_gesture_drag_get_start_point(gesture, &x, &y);
    if (timeline->drag == BT_DRAG_UNDECIDED && fabs(dx) >= DRAG_THRESHOLD &&
        x >= timeline->header_width)
        timeline->drag = BT_DRAG_SELECT;
    if (timeline->drag == BT_DRAG_UNDECIDED && fabs(dy) >= timeline->rows.line / 2.0 &&
        x < timeline->header_width)
        pick_up_track(timeline, y);
    if (timeline->drag == BT_DRAG_MOVE) {
        gtk_widget_queue_draw(timeline->canvas);
    } else if (timeline->drag == BT_DRAG_SELECT) {
        int64_t held = timeline->drag_time, moved = time_at(timeline, x + dx);
        bt_scope_set_range(timeline->scope, (struct bt_range){MIN(held, moved), MAX(held, moved)});
    } else if (timeline->drag == BT_DRAG_PAN) {
        double held = bt_viewport_x(&timeline->viewport, timeline->drag_time);
        bt_viewport_pan(&timeline->viewport, held - (fmax(x - timeline->header_width, 0) + dx));
        bt_timeline_refresh(timeline);
        gtk_adjustment_set_value(timeline->down, timeline->drag_scroll - dy);
    }
}

static void on_drag_end(BtTimeline *timeline, double dx, double dy, GtkGestureDrag *gesture)
{
    double x, y;
    bool is_click =
        timeline->drag == BT_DRAG_UNDECIDED && gtk_gesture_drag_get_start_point(gesture, &x, &y);
    /* The other buttons drag the view. */
    bool is_menu = timeline->drag == BT_DRAG_PAN && hypot(dx, dy) < DRAG_THRESHOLD &&
                   gtk_gesture_single_get_current_button(GTK_GESTURE_SINGLE(gesture)) ==
                       GDK_BUTTON_SECONDARY &&
                   gtk_gesture_drag_get_start_point(gesture, &x, &y);
    bool is_drop =
        timeline->drag == BT_DRAG_MOVE && gtk_gesture_drag_get_start_point(gesture, &x, &y);
    timeline->drag = BT_DRAG_NONE;
    if (is_drop)
        drop_track(timeline, y + dy);
    else if (is_menu)
        bt_timeline_open_menu_at(timeline, x, y);
    else if (is_click && x < timeline->header_width)
        click_header(timeline, x, y);
    else if (is_click)
        click_tracks(timeline, x, y);
}

/* The first click has selected what was under it. The second must not select again, since the
 * zoom moves something else there. */
static void on_pressed(BtTimeline *timeline, int presses, double x)
{
    if (presses != 2 || x < timeline->header_width || !bt_scope_has_range(timeline->scope))
        return;
    timeline->drag = BT_DRAG_NONE;
    bt_timeline_show_range(timeline, timeline->scope->selection.range, CLICKED_CONTEXT);
}

void bt_timeline_pointer_attach(BtTimeline *timeline)
{
    GtkWidget *canvas = timeline->canvas;
    g_object_connect(bt_control(canvas, gtk_event_controller_motion_new()), "swapped-signal::enter",
                     on_motion, timeline, "swapped-signal::motion", on_motion, timeline,
                     "swapped-signal::leave", on_leave, timeline, NULL);
    g_signal_connect_swapped(
        bt_control(canvas, gtk_event_controller_scroll_new(GTK_EVENT_CONTROLLER_SCROLL_BOTH_AXES)),
        "scroll", G_CALLBACK(on_scroll), timeline);
    /* Controllers that are added later run earlier. */
    g_signal_connect_swapped(bt_control(canvas, gtk_gesture_click_new()), "pressed",
                             G_CALLBACK(on_pressed), timeline);
    GtkGestureSingle *drag = bt_control(canvas, gtk_gesture_drag_new());
    gtk_gesture_single_set_button(drag, 0);
    g_object_connect(drag, "swapped-signal::drag-begin", on_drag_begin, timeline,
                     "swapped-signal::drag-update", on_drag_update, timeline,
                     "swapped-signal::drag-end", on_drag_end, timeline, NULL);
}
