#include "analyzer/gui/widgets/controls.h"

#include "analyzer/gui/support/labels.h"

#define TYPING_PAUSE_MS 60

GtkWidget *bt_bar_new(void)
{
    GtkWidget *bar = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 6);
    gtk_widget_add_css_class(bar, "view-bar");
    return bar;
}

GtkWidget *bt_pack(GtkWidget *box, GtkWidget *child)
{
    gtk_box_append(GTK_BOX(box), child);
    return child;
}

GtkWidget *bt_pack_labelled(GtkWidget *box, const char *label, GtkWidget *child)
{
    GtkWidget *words = bt_pack(box, gtk_label_new_with_mnemonic(label));
    gtk_widget_add_css_class(words, "dim-label");
    gtk_widget_set_margin_start(words, 6);
    gtk_label_set_mnemonic_widget(GTK_LABEL(words), child);
    g_object_bind_property(child, "visible", words, "visible", G_BINDING_SYNC_CREATE);
    return bt_pack(box, child);
}

GtkWidget *bt_icon_button_new(const char *icon_name, const char *name, const char *tooltip)
{
    GtkWidget *button = g_object_new(GTK_TYPE_BUTTON, "icon-name", icon_name, "name", name,
                                     "has-frame", FALSE, "focus-on-click", FALSE, NULL);
    bt_tooltip_set(button, tooltip);
    bt_accessible_name_set(button, tooltip);
    return button;
}

GtkWidget *bt_choice_new(const char *name, const char *tooltip, const char *const *choices,
                         GCallback callback, gpointer data)
{
    GtkWidget *choice = gtk_drop_down_new_from_strings(choices);
    g_object_set(choice, "name", name, "valign", GTK_ALIGN_CENTER, NULL);
    bt_tooltip_set(choice, tooltip);
    bt_accessible_name_set(choice, tooltip);
    g_signal_connect_swapped(choice, "notify::selected", callback, data);
    return choice;
}

GtkWidget *bt_search_entry_new(const char *name, const char *placeholder, GCallback callback,
                               gpointer data)
{
    GtkWidget *entry = g_object_new(GTK_TYPE_SEARCH_ENTRY, "name", name, "placeholder-text",
                                    placeholder, "search-delay", TYPING_PAUSE_MS, "valign",
                                    GTK_ALIGN_CENTER, "max-width-chars", 22, NULL);
    bt_accessible_name_set(entry, placeholder);
    g_signal_connect_swapped(entry, "search-changed", callback, data);
    return entry;
}

GtkWidget *bt_split_new(gpointer top, gpointer bottom)
{
    /* A narrow handle takes the clicks of whatever lies within ten pixels of it. */
    return g_object_new(GTK_TYPE_PANED, "orientation", GTK_ORIENTATION_VERTICAL, "start-child", top,
                        "end-child", bottom, "shrink-start-child", FALSE, "shrink-end-child", FALSE,
                        "wide-handle", TRUE, NULL);
}

gpointer bt_control(GtkWidget *widget, gpointer controller)
{
    gtk_widget_add_controller(widget, controller);
    return controller;
}

bool bt_release_focus(GtkWidget *widget)
{
    GtkRoot *root = gtk_widget_get_root(widget);
    GtkWidget *focus = root ? gtk_root_get_focus(root) : NULL;
    if (!focus || !gtk_widget_is_ancestor(focus, widget))
        return false;
    gtk_root_set_focus(root, NULL);
    return true;
}

gboolean bt_move_focus_in_child(GtkWidget *widget, GtkDirectionType direction)
{
    return gtk_widget_child_focus(gtk_widget_get_first_child(widget), direction);
}

void bt_unparent_children(GtkWidget *widget)
{
    for (GtkWidget *child; (child = gtk_widget_get_first_child(widget));)
        gtk_widget_unparent(child);
}
