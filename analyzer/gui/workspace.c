#include "analyzer/gui/workspace.h"

#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/views/capture_view.h"
#include "analyzer/model/titles.h"

#define WIDEST_TITLE 56 /* characters */

const char *bt_tab_title(GtkWidget *page)
{
    return page ? g_object_get_data(G_OBJECT(page), "bt-title") : NULL;
}

BtCaptureItem *bt_tab_item(GtkWidget *page)
{
    return page ? g_object_get_data(G_OBJECT(page), "bt-item") : NULL;
}

struct bt_workspace *bt_tab_workspace(GtkWidget *page)
{
    return g_object_get_data(G_OBJECT(page), "bt-workspace");
}

static void close_page(GtkWidget *page)
{
    bt_workspace_close_tab(bt_tab_workspace(page), page);
}

static void on_tab_pressed(GtkWidget *page, G_GNUC_UNUSED int presses, double x, double y,
                           GtkGestureSingle *gesture)
{
    struct bt_workspace *workspace = bt_tab_workspace(page);
    guint button = gtk_gesture_single_get_current_button(gesture);
    if (button == GDK_BUTTON_PRIMARY)
        return;
    gtk_gesture_set_state(GTK_GESTURE(gesture), GTK_EVENT_SEQUENCE_CLAIMED);
    if (button == GDK_BUTTON_MIDDLE) {
        close_page(page);
        return;
    }
    /* The menu's actions are the window's, and act on the tab in front. */
    bt_workspace_bring_forward(workspace, page);
    GtkWidget *parent = gtk_window_get_child(workspace->window);
    gtk_widget_translate_coordinates(gtk_notebook_get_tab_label(workspace->tabs, page), parent, x,
                                     y, &x, &y);
    GMenu *menu =
        gtk_application_get_menu_by_id(gtk_window_get_application(workspace->window), "tab-menu");
    bt_menu_pop_up(parent, G_MENU_MODEL(menu), x, y);
}

static GtkWidget *create_tab(GtkWidget *page, const char *title)
{
    GtkWidget *label = bt_label_new(title, NULL);
    BtCaptureItem *item = bt_tab_item(page);
    bt_tooltip_set(label, item && item->path ? item->path : title);

    GtkWidget *close = bt_button_new("", G_CALLBACK(close_page), page);
    g_object_set(close, "icon-name", "window-close-symbolic", "has-frame", FALSE, "focusable",
                 FALSE, NULL);
    bt_tooltip_set(close, "Close (Ctrl+W)");
    bt_accessible_name_set(close, "Close");

    GtkWidget *tab = bt_row_new(label, close, NULL);
    gtk_widget_set_name(tab, "capture-tab");
    GtkGesture *click = gtk_gesture_click_new();
    gtk_gesture_single_set_button(GTK_GESTURE_SINGLE(click), 0);
    g_signal_connect_swapped(click, "pressed", G_CALLBACK(on_tab_pressed), page);
    gtk_widget_add_controller(tab, GTK_EVENT_CONTROLLER(click));
    return tab;
}

/* What a title needs depends on the other tabs. */
static void shorten_titles(struct bt_workspace *workspace)
{
    int count = gtk_notebook_get_n_pages(workspace->tabs);
    BT_AUTO_FREE struct bt_titled *all = bt_allocate((size_t)count, sizeof *all);
    for (int i = 0; i < count; i++) {
        GtkWidget *page = gtk_notebook_get_nth_page(workspace->tabs, i);
        const BtCaptureItem *item = bt_tab_item(page);
        all[i] = (struct bt_titled){bt_tab_title(page), item ? item->path : NULL};
    }
    for (int i = 0; i < count; i++) {
        GtkWidget *page = gtk_notebook_get_nth_page(workspace->tabs, i);
        GtkWidget *label =
            gtk_widget_get_first_child(gtk_notebook_get_tab_label(workspace->tabs, page));
        BT_AUTO_FREE char *title = bt_short_title(all, (size_t)count, (size_t)i);
        bt_label_show(label, title);
        bool is_cut = g_utf8_strlen(gtk_label_get_text(GTK_LABEL(label)), -1) > WIDEST_TITLE;
        g_object_set(label, "ellipsize", is_cut ? PANGO_ELLIPSIZE_MIDDLE : PANGO_ELLIPSIZE_NONE,
                     "width-chars", is_cut ? WIDEST_TITLE : -1, NULL);
    }
}

static void insert_tab(struct bt_workspace *workspace, GtkWidget *page, const char *title,
                       GtkWidget *beside)
{
    char *shown = bt_screen_text(title);
    g_object_set_data_full(G_OBJECT(page), "bt-title", shown, g_free);
    g_object_set_data(G_OBJECT(page), "bt-workspace", workspace);
    gtk_notebook_insert_page(workspace->tabs, page, create_tab(page, shown),
                             beside ? gtk_notebook_page_num(workspace->tabs, beside) : -1);
    gtk_notebook_set_tab_reorderable(workspace->tabs, page, TRUE);
    shorten_titles(workspace);
}

void bt_workspace_add_tab(struct bt_workspace *workspace, GtkWidget *page, const char *title)
{
    insert_tab(workspace, page, title, NULL);
    bt_workspace_bring_forward(workspace, page);
}

GtkWidget *bt_capture_page_new(BtCaptureItem *item)
{
    GtkWidget *page = bt_capture_view_new(item->open);
    g_object_set_data_full(G_OBJECT(page), "bt-item", g_object_ref(item), g_object_unref);
    return page;
}

void bt_workspace_add_capture(struct bt_workspace *workspace, GtkWidget *page, GtkWidget *beside)
{
    insert_tab(workspace, page, bt_tab_item(page)->listed.name, beside);
}

void bt_workspace_bring_forward(struct bt_workspace *workspace, GtkWidget *page)
{
    gtk_notebook_set_current_page(workspace->tabs, gtk_notebook_page_num(workspace->tabs, page));
    if (!gtk_widget_grab_focus(page))
        gtk_widget_child_focus(page, GTK_DIR_TAB_FORWARD);
}

void bt_workspace_close_tab(struct bt_workspace *workspace, GtkWidget *page)
{
    bool was_in_front = page == bt_workspace_current_page(workspace);
    if (was_in_front)
        gtk_window_set_focus(workspace->window, NULL);
    gtk_notebook_remove_page(workspace->tabs, gtk_notebook_page_num(workspace->tabs, page));
    shorten_titles(workspace);
    GtkWidget *next = bt_workspace_current_page(workspace);
    if (was_in_front && next)
        bt_workspace_bring_forward(workspace, next);
}

GtkWidget *bt_workspace_notice_in_front(const struct bt_workspace *workspace)
{
    return workspace->open_dialog ? workspace->open_dialog->notice : workspace->notice;
}

GtkWidget *bt_workspace_current_page(const struct bt_workspace *workspace)
{
    int current = gtk_notebook_get_current_page(workspace->tabs);
    return current < 0 ? NULL : gtk_notebook_get_nth_page(workspace->tabs, current);
}

GPtrArray *bt_workspace_captures(const struct bt_workspace *workspace)
{
    GPtrArray *items = g_ptr_array_new_with_free_func(g_object_unref);
    for (int i = 0; i < gtk_notebook_get_n_pages(workspace->tabs); i++) {
        BtCaptureItem *item = bt_tab_item(gtk_notebook_get_nth_page(workspace->tabs, i));
        if (item)
            g_ptr_array_add(items, g_object_ref(item));
    }
    return items;
}
