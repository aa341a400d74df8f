/* The widget, and the controls above its list. */
#include "analyzer/gui/hitches/state.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/job.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/gui/widgets/pen.h"
#include "common/capture/scan.h"

#define PANEL_LINES 19

G_DEFINE_FINAL_TYPE(BtHitchesPanel, bt_hitches_panel, GTK_TYPE_WIDGET)

static void on_scope_changed(BtHitchesPanel *panel, unsigned changes)
{
    if (changes & BT_CHANGED_SELECTION)
        bt_hitches_panel_follow_scope(panel);
    if (changes & BT_WANTS_FRAME)
        bt_hitches_panel_find_frame(panel);
}

bool bt_hitches_panel_is_looking(BtHitchesPanel *panel)
{
    return panel->job != NULL;
}

bool bt_hitches_panel_toggle(BtHitchesPanel *panel)
{
    GtkWidget *widget = GTK_WIDGET(panel);
    bool shows = !gtk_widget_get_visible(widget) ||
                 !bt_release_focus(panel->list.rows.count ? panel->rows : widget);
    gtk_widget_set_visible(widget, shows);
    if (shows)
        gtk_widget_grab_focus(widget);
    return shows;
}

/* ---- The controls. ---- */

/* A frame's budget would make no sense for a zone. */
static void on_source_chosen(BtHitchesPanel *panel)
{
    panel->budget = 0;
    gtk_editable_set_text(GTK_EDITABLE(panel->budget_entry), "");
    bt_notice_hide(panel->notice);
    bt_hitches_panel_find(panel, BT_FIND_IN_OTHER_SOURCE);
}

static void on_budget_entered(BtHitchesPanel *panel)
{
    g_autofree char *typed = bt_entry_text(panel->budget_entry);
    bool is_bare = *typed && g_ascii_isdigit(typed[strlen(typed) - 1]);
    g_autoptr(GString) text = g_string_new(typed);
    g_string_replace(g_string_append(text, is_bare ? "ms" : ""), " ", "", 0);
    int64_t budget = 0;
    if (text->len && !bt_parse_duration(text->str, &budget, &(struct bt_error){0})) {
        bt_notice_show(panel->notice, BT_NOTICE_ERROR,
                       "A budget is a duration, such as 20ms or 1.5s.");
        return;
    }
    bt_notice_hide(panel->notice);
    if (budget == panel->budget)
        return;
    panel->budget = budget;
    bt_hitches_panel_find(panel, BT_FIND_FOR_BUDGET);
}

/* A budget that is in sight must be the one in force. */
static void on_budget_left(BtHitchesPanel *panel)
{
    if (gtk_widget_get_mapped(panel->budget_entry))
        on_budget_entered(panel);
}

static GtkWidget *new_heading(BtHitchesPanel *panel)
{
    GtkWidget *bar = bt_bar_new();
    bt_pack(bar, bt_label_new("Hitches", "heading"));
    panel->count = bt_pack(bar, bt_label_new(NULL, "dim-label"));
    g_object_set(panel->count, "name", "hitch-count", "hexpand", TRUE, "ellipsize",
                 PANGO_ELLIPSIZE_END, "max-width-chars", 1, NULL);
    const char *const choices[] = {panel->has_frames      ? "Frames"
                                   : panel->looks_at_loop ? "Busy Stretches"
                                                          : "Choose a Zone",
                                   NULL};
    panel->source_choice =
        bt_pack(bar, bt_choice_new("hitch-source", "What to look for hitches in", choices,
                                   G_CALLBACK(on_source_chosen), panel));
    gtk_widget_set_visible(panel->source_choice, FALSE);
    return bar;
}

static GtkWidget *new_options(BtHitchesPanel *panel)
{
    static const char *const orders[] = {[BT_HITCHES_BY_COST] = "Cost",
                                         [BT_HITCHES_BY_DURATION] = "Duration",
                                         [BT_HITCHES_BY_TIME] = "Time",
                                         NULL};
    GtkWidget *bar = bt_bar_new();
    panel->by_cause = bt_pack(bar, g_object_new(GTK_TYPE_CHECK_BUTTON, "name", "hitches-by-cause",
                                                "label", "_Group", "use-underline", TRUE, "active",
                                                TRUE, "focus-on-click", FALSE, NULL));
    bt_tooltip_set(panel->by_cause, "List the hitches under their causes");
    g_signal_connect_swapped(panel->by_cause, "toggled", G_CALLBACK(bt_hitches_panel_arrange),
                             panel);
    panel->order_choice = bt_pack(
        bar, bt_choice_new("hitch-order",
                           "Sort by the time over a typical one, by duration, or in order of time",
                           orders, G_CALLBACK(bt_hitches_panel_arrange), panel));
    panel->budget_entry =
        g_object_new(GTK_TYPE_ENTRY, "name", "hitch-budget", "placeholder-text", "none",
                     "width-chars", 5, "max-width-chars", 5, "hexpand", TRUE, NULL);
    bt_tooltip_set(
        panel->budget_entry,
        "All that take longer are hitches: 20ms. Without it, each is held against its neighbours.");
    bt_pack_labelled(bar, "_Budget", panel->budget_entry);
    g_signal_connect_swapped(panel->budget_entry, "activate", G_CALLBACK(on_budget_entered), panel);
    g_signal_connect_swapped(bt_control(panel->budget_entry, gtk_event_controller_focus_new()),
                             "leave", G_CALLBACK(on_budget_left), panel);
    return bar;
}

/* ---- Construction. ---- */

static bool has_frames(const struct bt_capture *capture)
{
    for (uint32_t track = 1; track < bt_row_count(capture, BT_TABLE_TRACKS); track++) {
        if (bt_track_at(capture, track)->kind == BT_TRACK_FRAMES &&
            bt_track_events_at(capture, track)->count)
            return true;
    }
    return false;
}

static GtkWidget *new_list(BtHitchesPanel *panel)
{
    GtkWidget *overlay = g_object_new(GTK_TYPE_OVERLAY, "child", bt_hitch_rows_new(panel), NULL);
    panel->hint = bt_hint_new(NULL, "No frames",
                              panel->has_frames ? "" : "Choose a zone to find its slow instances.");
    gtk_widget_set_visible(panel->hint, !panel->has_frames && !panel->looks_at_loop);
    gtk_overlay_add_overlay(GTK_OVERLAY(overlay), panel->hint);
    return overlay;
}

GtkWidget *bt_hitches_panel_new(BtScope *scope)
{
    bool has_zones = bt_metric_with_role(scope->capture, BT_METRIC_ZONES) ||
                     bt_metric_find(scope->capture, "async");
    bool looks_at_loop = !has_frames(scope->capture) && bt_may_have_event_loop(scope->capture);
    if (!has_zones && !has_frames(scope->capture) && !looks_at_loop)
        return NULL;
    BtHitchesPanel *panel = g_object_new(BT_TYPE_HITCHES_PANEL, "name", "hitches", "visible", FALSE,
                                         "hexpand", FALSE, NULL);
    GtkWidget *widget = GTK_WIDGET(panel);
    panel->scope = g_object_ref(scope);
    panel->has_frames = has_frames(scope->capture);
    panel->looks_at_loop = looks_at_loop;
    GtkWidget *column = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
    bt_pack(column, new_heading(panel));
    bt_pack(column, new_options(panel));
    panel->notice = bt_pack(column, bt_notice_new());
    bt_pack(column, new_list(panel));
    bt_pack(column, bt_hitch_details_new(panel));
    gtk_widget_set_parent(column, widget);
    gtk_widget_set_size_request(widget, PANEL_LINES * bt_pen_row_height(widget), -1);
    bt_scope_watch(scope, G_CALLBACK(on_scope_changed), panel);
    bt_hitches_panel_find(panel, BT_FIND_ON_OPENING);
    if (has_zones)
        bt_hitches_panel_find_zones(panel);
    return widget;
}

static gboolean grab_focus(GtkWidget *widget)
{
    BtHitchesPanel *panel = BT_HITCHES_PANEL(widget);
    gtk_widget_set_focusable(widget, FALSE);
    if (!panel->list.rows.count)
        return gtk_widget_child_focus(widget, GTK_DIR_TAB_FORWARD);
    g_autoptr(GtkBitset) selected = gtk_selection_model_get_selection(panel->selection);
    bt_hitch_rows_go_to(panel, gtk_bitset_get_minimum(selected), true);
    return TRUE;
}

static void dispose(GObject *object)
{
    BtHitchesPanel *panel = BT_HITCHES_PANEL(object);
    bt_gui_job_cancel(&panel->job);
    bt_gui_job_cancel(&panel->zones_job);
    bt_gui_job_cancel(&panel->choice_job);
    bt_unparent_children(GTK_WIDGET(panel));
    bt_hitch_list_deinit(&panel->list);
    bt_array_deinit(&panel->chosen);
    bt_array_deinit(&panel->zones);
    g_clear_object(&panel->scope);
    G_OBJECT_CLASS(bt_hitches_panel_parent_class)->dispose(object);
}

static void bt_hitches_panel_class_init(BtHitchesPanelClass *class)
{
    G_OBJECT_CLASS(class)->dispose = dispose;
    GTK_WIDGET_CLASS(class)->grab_focus = grab_focus;
    GTK_WIDGET_CLASS(class)->focus = bt_move_focus_in_child;
    gtk_widget_class_set_layout_manager_type(GTK_WIDGET_CLASS(class), GTK_TYPE_BIN_LAYOUT);
    gtk_widget_class_set_css_name(GTK_WIDGET_CLASS(class), "hitches");
    bt_hitch_menu_install(GTK_WIDGET_CLASS(class));
}

static void bt_hitches_panel_init(G_GNUC_UNUSED BtHitchesPanel *panel)
{
}
