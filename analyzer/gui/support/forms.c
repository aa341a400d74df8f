#include "analyzer/gui/support/forms.h"

enum {
    SPACING = 8
};

static GtkWidget *box_of(GtkOrientation orientation, GtkWidget *child, va_list others)
{
    GtkWidget *box = gtk_box_new(orientation, SPACING);
    for (; child; child = va_arg(others, GtkWidget *))
        gtk_box_append(GTK_BOX(box), child);
    return box;
}

GtkWidget *bt_row_new(GtkWidget *first, ...)
{
    va_list others;
    va_start(others, first);
    GtkWidget *box = box_of(GTK_ORIENTATION_HORIZONTAL, first, others);
    va_end(others);
    return box;
}

GtkWidget *bt_column_new(GtkWidget *first, ...)
{
    va_list others;
    va_start(others, first);
    GtkWidget *box = box_of(GTK_ORIENTATION_VERTICAL, first, others);
    va_end(others);
    return box;
}

GtkWidget *bt_button_new(const char *label, GCallback clicked, void *data)
{
    GtkWidget *button = gtk_button_new_with_mnemonic(label);
    gtk_widget_set_valign(button, GTK_ALIGN_CENTER);
    g_signal_connect_swapped(button, "clicked", clicked, data);
    return button;
}

GtkWidget *bt_action_button_new(const char *label, const char *action)
{
    return g_object_new(GTK_TYPE_BUTTON, "label", label, "use-underline", TRUE, "action-name",
                        action, "valign", GTK_ALIGN_CENTER, NULL);
}

GtkWidget *bt_entry_new(const char *name, const char *placeholder)
{
    return g_object_new(GTK_TYPE_ENTRY, "name", name, "placeholder-text", placeholder, "hexpand",
                        TRUE, "activates-default", TRUE, NULL);
}

char *bt_entry_text(GtkWidget *entry)
{
    return g_strstrip(g_strdup(gtk_editable_get_text(GTK_EDITABLE(entry))));
}

void bt_entry_set_path(GtkWidget *entry, const char *path)
{
    g_object_set_data_full(G_OBJECT(entry), "path", g_strdup(path), g_free);
    g_autofree char *shown = g_utf8_make_valid(path, -1);
    gtk_editable_set_text(GTK_EDITABLE(entry), shown);
    gtk_editable_set_position(GTK_EDITABLE(entry), -1);
}

char *bt_entry_path(GtkWidget *entry)
{
    const char *typed = gtk_editable_get_text(GTK_EDITABLE(entry));
    const char *given = g_object_get_data(G_OBJECT(entry), "path");
    g_autofree char *shown = g_utf8_make_valid(given ? given : "", -1);
    if (given && g_str_equal(shown, typed))
        return g_strdup(given);
    if (g_str_has_prefix(typed, "~/"))
        return g_build_filename(g_get_home_dir(), typed + 2, NULL);
    return g_strdup(typed);
}

bool bt_is_checked(GtkWidget *check_button)
{
    return gtk_check_button_get_active(GTK_CHECK_BUTTON(check_button));
}

void bt_set_checked(GtkWidget *check_button, bool checked)
{
    gtk_check_button_set_active(GTK_CHECK_BUTTON(check_button), checked);
}

static GtkWidget *label_for(const char *text, GtkWidget *target)
{
    GtkWidget *label = gtk_label_new_with_mnemonic(text);
    gtk_label_set_xalign(GTK_LABEL(label), 0);
    if (GTK_IS_BOX(target))
        target = gtk_widget_get_first_child(target);
    gtk_label_set_mnemonic_widget(GTK_LABEL(label), target);
    return label;
}

GtkWidget *bt_heading_new(const char *label, GtkWidget *target)
{
    GtkWidget *heading = label_for(label, target);
    gtk_widget_add_css_class(heading, "heading");
    return heading;
}

GtkWidget *bt_form_new(void)
{
    return g_object_new(GTK_TYPE_GRID, "row-spacing", SPACING, "column-spacing", 12, NULL);
}

static int next_row(GtkWidget *form)
{
    int row = 0;
    while (gtk_grid_get_child_at(GTK_GRID(form), 0, row))
        row++;
    return row;
}

void bt_form_add(GtkWidget *form, const char *label, GtkWidget *control)
{
    int row = next_row(form);
    gtk_grid_attach(GTK_GRID(form), label_for(label, control), 0, row, 1, 1);
    gtk_grid_attach(GTK_GRID(form), control, 1, row, 1, 1);
}

void bt_form_add_heading(GtkWidget *form, const char *label)
{
    GtkWidget *heading = bt_heading_new(label, NULL);
    gtk_widget_set_margin_top(heading, SPACING);
    gtk_grid_attach(GTK_GRID(form), heading, 0, next_row(form), 2, 1);
}

void bt_key_add(GtkWidget *widget, const char *keys, GtkShortcutAction *action)
{
    GtkEventController *controller = gtk_shortcut_controller_new();
    gtk_event_controller_set_propagation_phase(controller, GTK_PHASE_CAPTURE);
    gtk_shortcut_controller_add_shortcut(
        GTK_SHORTCUT_CONTROLLER(controller),
        gtk_shortcut_new(gtk_shortcut_trigger_parse_string(keys), action));
    gtk_widget_add_controller(widget, controller);
}

static gboolean remove_menu(gpointer popover)
{
    gtk_widget_unparent(popover);
    return G_SOURCE_REMOVE;
}

/* The chosen item's action runs after this, and is found through the parent. */
static void on_menu_closed(GtkWidget *popover)
{
    /* GTK 4.8 would give the keyboard to some other widget. */
    GtkWidget *parent = gtk_widget_get_parent(popover);
    if (parent && gtk_widget_get_focusable(parent))
        gtk_widget_grab_focus(parent);
    g_idle_add_full(G_PRIORITY_DEFAULT, remove_menu, g_object_ref(popover), g_object_unref);
}

static gboolean show_menu(gpointer popover)
{
    if (gtk_widget_get_root(popover))
        gtk_popover_popup(popover);
    return G_SOURCE_REMOVE;
}

void bt_menu_pop_up(GtkWidget *parent, GMenuModel *menu, double x, double y)
{
    GtkWidget *popover = gtk_popover_menu_new_from_model_full(menu, GTK_POPOVER_MENU_NESTED);
    gtk_widget_set_parent(popover, parent);
    g_signal_connect_object(parent, "destroy", G_CALLBACK(gtk_widget_unparent), popover,
                            G_CONNECT_SWAPPED);
    gtk_widget_set_halign(popover, GTK_ALIGN_START);
    gtk_popover_set_has_arrow(GTK_POPOVER(popover), FALSE);
    gtk_popover_set_pointing_to(GTK_POPOVER(popover), &(GdkRectangle){(int)x, (int)y, 1, 1});
    g_signal_connect(popover, "closed", G_CALLBACK(on_menu_closed), NULL);
    /* GTK adds the sections' separators and titles when it is next idle, and a menu that was shown
     * before then is too short for its last items. */
    g_idle_add_full(G_PRIORITY_HIGH_IDLE + 1, show_menu, g_object_ref(popover), g_object_unref);
}
