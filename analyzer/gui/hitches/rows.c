/* The list: what a cause's or a hitch's row shows, and what the pointer and the keys do there. */
#include "analyzer/gui/hitches/state.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/gui/widgets/pen.h"

#include <inttypes.h>
#include <math.h>

#define BAR_HEIGHT 3
#define INDENT 18

struct row_widgets {
    BtHitchesPanel *panel;
    GtkListItem *item;
    GtkWidget *arrow;
    GtkWidget *cause;
    GtkWidget *name;
    GtkWidget *note;
    GtkWidget *figure;
    GtkWidget *split;
};

static struct row_widgets *widgets_of(GtkWidget *child)
{
    return child ? g_object_get_data(G_OBJECT(child), "widgets") : NULL;
}

/* NULL while the rows are being replaced. */
static const struct bt_hitch_row *row_of(const struct row_widgets *widgets)
{
    guint position = gtk_list_item_get_position(widgets->item);
    const struct bt_hitch_list *list = &widgets->panel->list;
    return position < list->rows.count ? &list->rows.items[position] : NULL;
}

/* ---- Contents. ---- */

char *bt_hitch_name(const BtHitchesPanel *panel, const struct bt_hitch *hitch)
{
    return bt_format("%s %" PRIu64,
                     panel->source.zone   ? "Instance"
                     : panel->source.busy ? "Busy stretch"
                                          : "Frame",
                     hitch->number);
}

/* On the scale of the longest: a typical frame, then the excess by what the thread was doing. */
static void draw_split(G_GNUC_UNUSED GtkDrawingArea *area, cairo_t *cr, int width, int height,
                       gpointer data)
{
    static const enum bt_colour colours[BT_CAUSE_END] = {
        [BT_CAUSE_UNKNOWN] = BT_COLOUR_UNKNOWN,
        [BT_CAUSE_CPU] = BT_COLOUR_RUNNING,
        [BT_CAUSE_BLOCKED] = BT_COLOUR_BLOCKED,
        [BT_CAUSE_PREEMPTED] = BT_COLOUR_PREEMPTED,
    };
    const struct row_widgets *widgets = data;
    const struct bt_hitch_list *list = &widgets->panel->list;
    const struct bt_hitch_row *row = row_of(widgets);
    if (!row)
        return;
    const struct bt_hitch *found = list->hitches.found.items;
    const struct bt_hitch *hitch = &found[bt_hitch_list_chief(list, row)];
    struct bt_pen pen = {.cr = cr};
    double scale = width / fmax((double)found[list->hitches.worst].duration, 1);
    double x = ceil((double)hitch->typical * scale);
    bt_pen_fill(&pen, bt_colour(BT_COLOUR_FRAME), 0, 0, x, height);
    for (size_t cause = 0; cause < BT_CAUSE_END; cause++) {
        double part = round(fmax((double)hitch->excess[cause], 0) * scale);
        GdkRGBA colour = bt_colour(colours[cause]);
        /* The timeline's grey recedes on purpose, and would vanish on a selected row. */
        if (cause == BT_CAUSE_BLOCKED)
            colour = bt_colour_between(colour, bt_colour(BT_COLOUR_TEXT), 0.15F);
        bt_pen_fill(&pen, colour, x, 0, part, height);
        x += part;
    }
}

static void show_cause(const struct row_widgets *widgets, const struct bt_hitch_group *cause)
{
    g_autofree char *count = g_strdup_printf("%s hitches", bt_show_count(cause->count).text);
    g_autofree char *worst =
        g_strdup_printf("up to %s", bt_show_duration((double)cause->worst).text);
    g_autofree char *cost = g_strdup_printf("+%s", bt_show_duration((double)cause->cost).text);
    bt_label_show(widgets->name, count);
    bt_label_show(widgets->note, worst);
    bt_label_show(widgets->figure, cost);
}

/* `function` takes the place of its time, unless it is NULL. */
static void show_hitch(const struct row_widgets *widgets, const struct bt_hitch *hitch,
                       const char *function)
{
    BT_AUTO_FREE char *name = bt_hitch_name(widgets->panel, hitch);
    int64_t start = hitch->start - widgets->panel->scope->capture->info.start;
    g_autofree char *time = g_strdup_printf("at %s", bt_show_duration((double)start).text);
    g_autofree char *length =
        g_strconcat(hitch->flags ? "≥ " : "", bt_show_duration((double)hitch->duration).text, NULL);
    bt_label_show(widgets->name, name);
    bt_label_show(widgets->note, function ? function : time);
    bt_label_show(widgets->figure, length);
}

static void bind_row(BtHitchesPanel *panel, GtkListItem *item)
{
    GtkWidget *child = gtk_list_item_get_child(item);
    const struct row_widgets *widgets = widgets_of(child);
    const struct bt_hitch_list *list = &panel->list;
    const struct bt_hitch_row *row = row_of(widgets);
    const struct bt_hitch_group *cause = &list->causes.groups.items[row->cause];
    const struct bt_hitch *hitch = &list->hitches.found.items[bt_hitch_list_chief(list, row)];
    bool is_cause = row->kind == BT_ROW_CAUSE, is_under = row->kind == BT_ROW_HITCH_OF_CAUSE;
    BT_AUTO_FREE char *title = bt_hitch_group_title(cause);
    const char *function = hitch->explanation.function;
    bt_label_show(widgets->cause, title);
    if (is_cause)
        show_cause(widgets, cause);
    else
        show_hitch(widgets, hitch,
                   is_under && g_strcmp0(function, cause->function) ? function : NULL);
    gtk_image_set_from_icon_name(GTK_IMAGE(widgets->arrow), !is_cause ? NULL
                                                            : list->is_folded[row->cause]
                                                                ? "pan-end-symbolic"
                                                                : "pan-down-symbolic");
    gtk_widget_set_visible(widgets->cause, !is_under);
    gtk_widget_set_visible(widgets->split, !is_cause);
    gtk_widget_queue_draw(widgets->split);
    gtk_widget_set_css_classes(child,
                               (const char *[]){is_under ? "under-cause" : "with-cause", NULL});

    if (is_under)
        return;
    BT_AUTO_FREE char *figures = bt_hitch_group_figures(cause, false);
    BT_AUTO_FREE char *tooltip = bt_format("%s: %s over typical", title, figures);
    bt_tooltip_set(widgets->cause, tooltip);
}

/* ---- The pointer. ---- */

static void on_pressed(struct row_widgets *widgets, G_GNUC_UNUSED int presses, double x, double y,
                       GtkGesture *gesture)
{
    BtHitchesPanel *panel = widgets->panel;
    const struct bt_hitch_row *row = row_of(widgets);
    guint position = gtk_list_item_get_position(widgets->item);
    bool is_selected = gtk_list_item_get_selected(widgets->item);
    GdkEvent *event = gtk_event_controller_get_current_event(GTK_EVENT_CONTROLLER(gesture));
    if (!row || !event)
        return;
    if (gdk_event_triggers_context_menu(event)) {
        gtk_gesture_set_state(gesture, GTK_EVENT_SEQUENCE_CLAIMED);
        if (!is_selected)
            gtk_selection_model_select_item(panel->selection, position, TRUE);
        bt_hitch_menu_pop_up(panel, gtk_list_item_get_child(widgets->item), x, y);
    } else if (row->kind == BT_ROW_CAUSE && x < INDENT) {
        gtk_gesture_set_state(gesture, GTK_EVENT_SEQUENCE_CLAIMED);
        bt_hitches_panel_fold(panel, position, !panel->list.is_folded[row->cause]);
    } else if (is_selected && panel->chosen.count == row->count &&
               !(gdk_event_get_modifier_state(event) & (GDK_CONTROL_MASK | GDK_SHIFT_MASK))) {
        /* The selection will not change, but the views may have been moved since. */
        bt_hitches_panel_visit(panel);
    }
}

static GtkWidget *new_cut_label(const char *style_class)
{
    GtkWidget *label = bt_label_new(NULL, style_class);
    g_object_set(label, "ellipsize", PANGO_ELLIPSIZE_END, "max-width-chars", 1, "hexpand", TRUE,
                 NULL);
    return label;
}

static void set_up_row(BtHitchesPanel *panel, GtkListItem *item)
{
    struct row_widgets *widgets = bt_new(struct row_widgets);
    *widgets = (struct row_widgets){.panel = panel, .item = item};
    GtkWidget *child = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 0);
    g_object_set_data_full(G_OBJECT(child), "widgets", widgets, free);
    widgets->arrow = bt_pack(child, g_object_new(GTK_TYPE_IMAGE, "name", "fold", "width-request",
                                                 INDENT, "valign", GTK_ALIGN_START, NULL));
    GtkWidget *lines = bt_pack(child, gtk_box_new(GTK_ORIENTATION_VERTICAL, 1));
    widgets->cause = bt_pack(lines, bt_paragraph_new(NULL, "hitch-title"));
    g_object_set(widgets->cause, "ellipsize", PANGO_ELLIPSIZE_END, "max-width-chars", 1, "hexpand",
                 TRUE, "lines", 2, NULL);
    GtkWidget *line = bt_pack(lines, gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 8));
    /* The figure comes first, since beside a function's name it would read as that one's. */
    widgets->figure = bt_pack(line, bt_label_new(NULL, NULL));
    g_object_set(widgets->figure, "width-chars", 6, "xalign", 1.0, NULL);
    widgets->name = bt_pack(line, bt_label_new(NULL, NULL));
    widgets->note = bt_pack(line, new_cut_label("dim-label"));
    widgets->split =
        bt_pack(lines, g_object_new(GTK_TYPE_DRAWING_AREA, "content-height", BAR_HEIGHT, NULL));
    gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(widgets->split), draw_split, widgets, NULL);
    g_signal_connect_swapped(
        bt_control(child, g_object_new(GTK_TYPE_GESTURE_CLICK, "button", 0, NULL)), "pressed",
        G_CALLBACK(on_pressed), widgets);
    gtk_list_item_set_child(item, child);
}

/* ---- The keyboard. ---- */

static guint position_of(GtkWidget *row)
{
    const struct row_widgets *widgets = row ? widgets_of(gtk_widget_get_first_child(row)) : NULL;
    return widgets ? gtk_list_item_get_position(widgets->item) : GTK_INVALID_LIST_POSITION;
}

guint bt_hitch_rows_focused(BtHitchesPanel *panel)
{
    GtkRoot *root = gtk_widget_get_root(panel->rows);
    GtkWidget *focus = root ? gtk_root_get_focus(root) : NULL;
    return position_of(focus && gtk_widget_get_parent(focus) == panel->rows ? focus : NULL);
}

void bt_hitch_rows_go_to(BtHitchesPanel *panel, guint position, bool takes_keyboard)
{
    if (position < panel->list.rows.count)
        gtk_widget_activate_action(panel->rows, "list.scroll-to-item", "u", position);
    else
        position = 0;
    for (GtkWidget *row = gtk_widget_get_first_child(panel->rows); takes_keyboard && row;
         row = gtk_widget_get_next_sibling(row)) {
        if (position_of(row) == position)
            gtk_widget_grab_focus(row);
    }
}

static gboolean fold_focused(GtkWidget *rows, G_GNUC_UNUSED GVariant *unused, gpointer is_folded)
{
    BtHitchesPanel *panel = BT_HITCHES_PANEL(gtk_widget_get_ancestor(rows, BT_TYPE_HITCHES_PANEL));
    bt_hitches_panel_fold(panel, bt_hitch_rows_focused(panel), is_folded != NULL);
    return TRUE;
}

/* GTK would stop at every row. */
static gboolean leave_list(GtkWidget *rows, G_GNUC_UNUSED GVariant *unused, gpointer is_forward)
{
    BtHitchesPanel *panel = BT_HITCHES_PANEL(gtk_widget_get_ancestor(rows, BT_TYPE_HITCHES_PANEL));
    return is_forward ? gtk_widget_child_focus(panel->details, GTK_DIR_TAB_FORWARD)
                      : gtk_widget_grab_focus(panel->budget_entry);
}

static void on_activated(BtHitchesPanel *panel, guint position)
{
    if (gtk_selection_model_is_selected(panel->selection, position))
        bt_hitches_panel_visit(panel);
    else
        gtk_selection_model_select_item(panel->selection, position, TRUE);
}

GtkWidget *bt_hitch_rows_new(BtHitchesPanel *panel)
{
    panel->positions = g_object_new(BT_TYPE_POSITIONS, NULL);
    panel->selection = GTK_SELECTION_MODEL(gtk_multi_selection_new(G_LIST_MODEL(panel->positions)));
    g_signal_connect_swapped(panel->selection, "selection-changed",
                             G_CALLBACK(bt_hitches_panel_follow_rows), panel);
    GtkListItemFactory *factory = gtk_signal_list_item_factory_new();
    g_object_connect(factory, "swapped-signal::setup", set_up_row, panel, "swapped-signal::bind",
                     bind_row, panel, NULL);
    panel->rows = gtk_list_view_new(panel->selection, factory);
    gtk_widget_set_name(panel->rows, "hitch-list");
    g_signal_connect_swapped(panel->rows, "activate", G_CALLBACK(on_activated), panel);
    bt_accessible_name_set(panel->rows, "Hitches");
    bt_key_add(panel->rows, "Left", gtk_callback_action_new(fold_focused, panel, NULL));
    bt_key_add(panel->rows, "Right", gtk_callback_action_new(fold_focused, NULL, NULL));
    bt_key_add(panel->rows, "Tab", gtk_callback_action_new(leave_list, panel, NULL));
    bt_key_add(panel->rows, "<Shift>Tab", gtk_callback_action_new(leave_list, NULL, NULL));
    return g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", panel->rows, "hscrollbar-policy",
                        GTK_POLICY_NEVER, "vexpand", TRUE, NULL);
}
