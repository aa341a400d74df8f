/* The main window as its dialogs know it: the tabs, the target, and a place for messages. There is
 * one, and it outlives every dialog and tab. */
#pragma once

#include "analyzer/gui/listing/capture_item.h"
#include "analyzer/gui/support/dialog.h"
#include "analyzer/gui/targets/target.h"

#include <gtk/gtk.h>

struct bt_workspace {
    GtkWindow *window;
    GtkNotebook *tabs;
    GtkWidget *notice;
    BtTarget *target;
    struct bt_dialog *open_dialog; /* NULL while that is closed */
    struct bt_gui_job *capturing;
    struct bt_following *following;
};

/* Adds a tab: last, and in front. `title` may be any bytes. */
void bt_workspace_add_tab(struct bt_workspace *workspace, GtkWidget *page, const char *title);
/* A page, still without a tab, for an item that is open. */
GtkWidget *bt_capture_page_new(BtCaptureItem *item);
/* Gives it a tab behind the others: just before the tab `beside`, or last when that is NULL. */
void bt_workspace_add_capture(struct bt_workspace *workspace, GtkWidget *page, GtkWidget *beside);
void bt_workspace_bring_forward(struct bt_workspace *workspace, GtkWidget *page);
/* `page` is gone afterwards. */
void bt_workspace_close_tab(struct bt_workspace *workspace, GtkWidget *page);

/* The Open dialog's notice while that is open, and otherwise the window's. */
GtkWidget *bt_workspace_notice_in_front(const struct bt_workspace *workspace);

/* NULL when there is no tab. */
GtkWidget *bt_workspace_current_page(const struct bt_workspace *workspace);
/* The items of the tabs that show a capture, from the left. The array holds references. */
GPtrArray *bt_workspace_captures(const struct bt_workspace *workspace);

/* Both accept NULL, and give NULL for it. The item is NULL unless the page shows a capture. */
const char *bt_tab_title(GtkWidget *page);
BtCaptureItem *bt_tab_item(GtkWidget *page);

struct bt_workspace *bt_tab_workspace(GtkWidget *page);
