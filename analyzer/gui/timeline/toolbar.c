#include "analyzer/gui/timeline/toolbar.h"

#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/timeline/search.h"
#include "analyzer/gui/timeline/state.h"
#include "analyzer/gui/timeline/track_controls.h"
#include "analyzer/gui/widgets/controls.h"

/* The list of scales is made before the window's width is known. */
#define NARROWEST_VIEWPORT 100
#define ICON_SIZE 16

static void on_button_clicked(GtkWidget *button, BtTimeline *timeline)
{
    if (button == timeline->zoom_in || button == timeline->zoom_out)
        bt_timeline_zoom_by_division(timeline, button == timeline->zoom_in ? 1 : -1);
    else
        bt_timeline_show_all(timeline, 0);
}

static void on_scale_chosen(BtTimeline *timeline)
{
    if (timeline->is_updating)
        return;
    int64_t division = BT_FINEST_DIVISION;
    for (guint i = gtk_drop_down_get_selected(GTK_DROP_DOWN(timeline->scale)); i; i--)
        division = bt_coarser_division(division);
    bt_timeline_zoom_to_division(timeline, division);
}

static GtkWidget *new_scale_choice(BtTimeline *timeline)
{
    struct bt_viewport widest = timeline->viewport;
    bt_viewport_resize(&widest, NARROWEST_VIEWPORT);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (int64_t division = BT_FINEST_DIVISION; division <= bt_viewport_division(&widest);
         division = bt_coarser_division(division)) {
        g_autofree char *text = g_strconcat(bt_show_division(division).text, " / div", NULL);
        g_strv_builder_add(builder, text);
    }
    g_auto(GStrv) choices = g_strv_builder_end(builder);
    GtkWidget *choice =
        bt_choice_new("scale", "Time in one division of the ruler", (const char *const *)choices,
                      G_CALLBACK(on_scale_chosen), timeline);
    /* As wide as its longest text, so that its neighbours keep still while zooming. */
    gtk_widget_set_size_request(choice, 8 * timeline->rows.line, -1);
    return choice;
}

/* Icon themes no longer draw zooming as a magnifier. */
static void draw_magnifier(GtkDrawingArea *area, cairo_t *cr, G_GNUC_UNUSED int width,
                           G_GNUC_UNUSED int height, gpointer has_plus)
{
    GdkRGBA ink;
    gtk_style_context_get_color(gtk_widget_get_style_context(GTK_WIDGET(area)), &ink);
    gdk_cairo_set_source_rgba(cr, &ink);
    cairo_set_line_width(cr, 1.6);
    cairo_arc(cr, 7, 7, 5.9, 0, 2 * G_PI);
    cairo_stroke(cr);
    cairo_set_line_width(cr, 2);
    cairo_move_to(cr, 11.3, 11.3);
    cairo_line_to(cr, 15.2, 15.2);
    cairo_move_to(cr, 4, 7);
    cairo_line_to(cr, 10, 7);
    if (has_plus) {
        cairo_move_to(cr, 7, 4);
        cairo_line_to(cr, 7, 10);
    }
    cairo_stroke(cr);
}

static GtkWidget *add_button(BtTimeline *timeline, GtkWidget *bar, const char *name,
                             const char *tooltip)
{
    GtkWidget *button = bt_pack(bar, bt_icon_button_new("view-fullscreen-symbolic", name, tooltip));
    g_signal_connect(button, "clicked", G_CALLBACK(on_button_clicked), timeline);
    return button;
}

static GtkWidget *with_magnifier(GtkWidget *button, bool has_plus)
{
    GtkDrawingArea *icon =
        g_object_new(GTK_TYPE_DRAWING_AREA, "content-width", ICON_SIZE, "content-height", ICON_SIZE,
                     "halign", GTK_ALIGN_CENTER, "valign", GTK_ALIGN_CENTER, NULL);
    gtk_drawing_area_set_draw_func(icon, draw_magnifier, GINT_TO_POINTER(has_plus), NULL);
    gtk_button_set_child(GTK_BUTTON(button), GTK_WIDGET(icon));
    gtk_widget_add_css_class(button, "image-button");
    return button;
}

GtkWidget *bt_timeline_toolbar_new(BtTimeline *timeline)
{
    GtkWidget *bar = bt_bar_new();
    bt_timeline_track_controls_add_to(timeline, bar);
    timeline->zoom_out =
        with_magnifier(add_button(timeline, bar, "zoom-out", "Zoom Out (−)"), false);
    timeline->zoom_in = with_magnifier(add_button(timeline, bar, "zoom-in", "Zoom In (+)"), true);
    add_button(timeline, bar, "zoom-all", "Show the Whole Capture (0)");
    timeline->scale = bt_pack(bar, new_scale_choice(timeline));
    timeline->interval = bt_pack(bar, bt_label_new(NULL, "dim-label"));
    g_object_set(timeline->interval, "name", "sampling-interval", "hexpand", TRUE, "ellipsize",
                 PANGO_ELLIPSIZE_END, "margin-start", 6, NULL);
    bt_timeline_search_add_to(timeline, bar);
    return bar;
}

static void state_interval(BtTimeline *timeline, int64_t division)
{
    int64_t interval = timeline->lanes->sampling_interval;
    const char *caveat = "";
    if (division < interval)
        caveat = timeline->lanes->has_polled_states
                     ? ": stacks and states are estimates here; zones and frames are exact"
                     : ": stacks are estimates here; states, zones and frames are exact";
    g_autofree char *text =
        g_strdup_printf("One sample every %s%s", bt_show_duration((double)interval).text, caveat);
    gtk_label_set_text(GTK_LABEL(timeline->interval), interval ? text : "No samples");
    bt_tooltip_set(timeline->interval, interval ? text : "");
}

void bt_timeline_toolbar_update(BtTimeline *timeline)
{
    int64_t division = bt_viewport_division(&timeline->viewport);
    guint position = 0;
    for (int64_t other = BT_FINEST_DIVISION; other < division; other = bt_coarser_division(other))
        position++;
    guint count = g_list_model_get_n_items(gtk_drop_down_get_model(GTK_DROP_DOWN(timeline->scale)));
    gtk_drop_down_set_selected(GTK_DROP_DOWN(timeline->scale), MIN(position, count - 1));
    bt_timeline_track_controls_update(timeline);
    if (timeline->lanes)
        state_interval(timeline, division);
}
