#include "analyzer/gui/live/chart.h"

#include "analyzer/gui/live/drawing.h"
#include "analyzer/gui/live/moments.h"
#include "analyzer/gui/live/time_axis.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/gui/widgets/hover_card.h"
#include "common/base/units.h"

/* The right edge stays this far behind, where the reports have come. */
#define DELAY (150 * BT_MILLISECOND)
/* How many pixels from a spike still hit it. */
#define REACH 14
/* The chart waits after the pointer has moved, and longer when that has found a hitch. */
#define HOLD (2 * BT_SECOND)
#define HOLD_ON_HITCH (10 * BT_SECOND)

static int64_t left_time(const struct bt_live_view *view)
{
    return view->right - view->span;
}

static struct bt_live_frame longest_near(const struct bt_live_view *view, double x, double reach)
{
    return bt_live_longest(bt_live_shown(view),
                           MAX(bt_live_time_at(view, x - reach), left_time(view)),
                           MIN(bt_live_time_at(view, x + reach), view->right));
}

static void aim_by_pointer(struct bt_live_view *view)
{
    /* Of two hitches side by side, the shorter can be hit too. */
    view->aim = longest_near(view, view->pointer.x, 3);
    if (!view->aim.typical)
        view->aim = longest_near(view, view->pointer.x, REACH);
    if (!view->aim.duration)
        view->aim.end = CLAMP(bt_live_time_at(view, view->pointer.x), left_time(view),
                              MIN(view->right, bt_live_latest(bt_live_shown(view))->until));
}

static void show_card(struct bt_live_view *view)
{
    const struct bt_live_recording *recording = bt_live_shown(view);
    struct bt_live_frame aim = view->aim;
    const char *sort = aim.typical                          ? "Hitch"
                       : bt_live_latest(recording)->is_busy ? "Busy stretch"
                                                            : "Frame";
    g_autofree char *title =
        aim.duration
            ? g_strdup_printf("%s of %s", sort, bt_show_duration((double)aim.duration).text)
            : g_strdup("This moment");
    g_autoptr(GString) lines = g_string_new(NULL);
    if (aim.typical)
        g_string_append_printf(lines, "Typical: %s\n", bt_show_duration((double)aim.typical).text);
    const char *obstacle = bt_moment_obstacle(view, aim.end);
    const char *how = view->aiming == BT_AIM_BY_KEYS ? "Enter" : "A click";
    if (bt_moment_path(view, aim.end))
        g_string_append_printf(lines, "Saved. %s opens it", how);
    else if (obstacle)
        g_string_append_printf(lines, "Cannot be saved: %s", obstacle);
    else
        g_string_append_printf(lines, "%s saves and opens it", how);
    bool follows_pointer = view->aiming == BT_AIM_BY_POINTER;
    bt_hover_card_show(view->card, title, lines->str,
                       follows_pointer ? view->pointer.x : bt_live_x_of(view, aim.end),
                       follows_pointer ? view->pointer.y
                                       : gtk_widget_get_height(view->chart) / 4.0);
    gtk_widget_queue_allocate(gtk_widget_get_parent(view->card));
    gtk_widget_set_cursor_from_name(view->chart, obstacle ? NULL : "pointer");
}

void bt_live_chart_advance(struct bt_live_view *view)
{
    const struct bt_live_recording *recording = bt_live_shown(view);
    if (recording && bt_now() >= view->held_until &&
        !gtk_toggle_button_get_active(GTK_TOGGLE_BUTTON(view->pause)))
        view->right = bt_live_time(recording, bt_now()) - (recording->is_over ? 0 : DELAY);
    if (!recording || (view->aiming == BT_AIM_BY_KEYS && view->aim.end < left_time(view)))
        view->aiming = BT_AIM_NONE;
    if (view->aiming == BT_AIM_BY_POINTER)
        aim_by_pointer(view);
    if (view->aiming)
        show_card(view);
    else
        gtk_widget_set_visible(view->card, FALSE);
    gtk_widget_queue_draw(view->chart);
}

void bt_live_chart_release(struct bt_live_view *view)
{
    view->aiming = BT_AIM_NONE;
    view->held_until = 0;
    bt_live_chart_advance(view);
}

static void on_motion(struct bt_live_view *view, double x, double y)
{
    /* GTK reports a pointer at rest too, whenever the layout changes. */
    graphene_point_t pointer = {(float)x, (float)y};
    bool is_at_rest = view->has_pointer ? graphene_point_near(&pointer, &view->pointer, 0.5F)
                                        : view->aiming == BT_AIM_BY_KEYS;
    view->pointer = pointer;
    view->has_pointer = true;
    if (!bt_live_shown(view) || is_at_rest)
        return;
    view->aiming = BT_AIM_BY_POINTER;
    aim_by_pointer(view);
    view->held_until = bt_now() + (view->aim.typical ? HOLD_ON_HITCH : HOLD);
    bt_live_chart_advance(view);
}

static void on_leave(struct bt_live_view *view)
{
    view->has_pointer = false;
    if (view->aiming == BT_AIM_BY_POINTER)
        bt_live_chart_release(view);
}

static void on_pressed(struct bt_live_view *view, G_GNUC_UNUSED int presses, double x, double y)
{
    if (!bt_live_shown(view))
        return;
    gtk_widget_grab_focus(view->chart);
    view->pointer = (graphene_point_t){(float)x, (float)y};
    view->aiming = BT_AIM_BY_POINTER;
    aim_by_pointer(view);
    view->held_until = bt_now() + HOLD_ON_HITCH;
    bt_moment_open(view, view->aim);
}

static void aim_by_keys(struct bt_live_view *view, struct bt_live_frame frame)
{
    view->aim = frame;
    view->aiming = BT_AIM_BY_KEYS;
    gtk_widget_grab_focus(view->chart);
    bt_live_chart_advance(view);
}

/* Among those in sight. Either way, the first step is to the newest. */
static void step_through_hitches(struct bt_live_view *view, bool is_backward)
{
    const struct bt_live_recording *recording = bt_live_shown(view);
    size_t first = bt_live_hitches_until(recording, left_time(view));
    size_t end = bt_live_hitches_until(recording, view->right), count = end;
    if (view->aiming == BT_AIM_BY_KEYS)
        count = is_backward ? bt_live_hitches_until(recording, view->aim.end - 1)
                            : bt_live_hitches_until(recording, view->aim.end) + 1;
    if (count > first && count <= end)
        aim_by_keys(view, recording->hitches.items[count - 1]);
    else
        gtk_widget_error_bell(view->chart);
}

/* The longest frame that can be saved, or else the present. */
static void aim_at_longest(struct bt_live_view *view)
{
    const struct bt_live_recording *recording = bt_live_shown(view);
    const struct bt_watch_report *latest = bt_live_latest(recording);
    struct bt_live_frame longest =
        bt_live_longest(recording, MAX(left_time(view), latest->held_from + 1), view->right);
    /* The chart runs a little behind, and so at first ends before the recording begins. */
    int64_t edge = MAX(MIN(view->right, latest->until), latest->held_from + 1);
    aim_by_keys(view, longest.duration ? longest : (struct bt_live_frame){.end = edge});
}

static gboolean on_key(struct bt_live_view *view, guint key, G_GNUC_UNUSED guint code,
                       GdkModifierType modifiers)
{
    if (!bt_live_shown(view) || modifiers & (GDK_CONTROL_MASK | GDK_ALT_MASK))
        return FALSE;
    GtkToggleButton *pause = GTK_TOGGLE_BUTTON(view->pause);
    switch (key) {
    case GDK_KEY_Left:
    case GDK_KEY_Right:
        step_through_hitches(view, key == GDK_KEY_Left);
        return TRUE;
    case GDK_KEY_Up:
        aim_at_longest(view);
        return TRUE;
    case GDK_KEY_Return:
    case GDK_KEY_KP_Enter:
        if (view->aiming != BT_AIM_BY_KEYS)
            aim_at_longest(view);
        bt_moment_open(view, view->aim);
        return TRUE;
    case GDK_KEY_space:
        gtk_toggle_button_set_active(pause, !gtk_toggle_button_get_active(pause));
        return TRUE;
    case GDK_KEY_Escape:
        bt_gui_job_cancel(&view->saving);
        bt_live_chart_release(view);
        return TRUE;
    default:
        return FALSE;
    }
}

GtkWidget *bt_live_chart_new(struct bt_live_view *view, GtkWidget *page)
{
    view->chart = g_object_new(GTK_TYPE_DRAWING_AREA, "name", "live-chart", "focusable", TRUE,
                               "vexpand", TRUE, "content-height", 220, NULL);
    bt_accessible_name_set(view->chart, "Frame times and load");
    gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(view->chart), bt_live_draw, view, NULL);
    g_object_connect(bt_control(view->chart, gtk_event_controller_motion_new()),
                     "swapped-signal::motion", on_motion, view, "swapped-signal::leave", on_leave,
                     view, NULL);
    g_signal_connect_swapped(bt_control(view->chart, gtk_gesture_click_new()), "pressed",
                             G_CALLBACK(on_pressed), view);
    g_signal_connect_swapped(bt_control(page, gtk_event_controller_key_new()), "key-pressed",
                             G_CALLBACK(on_key), view);
    GtkWidget *overlay = g_object_new(GTK_TYPE_OVERLAY, "child", view->chart, NULL);
    view->card = bt_hover_card_add(GTK_OVERLAY(overlay), "live-card");
    return overlay;
}
