/* The selected rows of a table of captures (BtCaptureItem). */
#pragma once

#include <gtk/gtk.h>
#include <stdbool.h>

/* Gives the view this model. A capture that changes, as when it is marked to keep, comes back as
 * another item; the selection and the focus, which GTK would drop, then pass to that. */
void bt_capture_selection_attach(GtkColumnView *view, GtkSelectionModel *selection);

/* Puts the focus on a selected row. False when none is in or near sight. */
bool bt_capture_selection_focus(GtkColumnView *view);

/* From the top. The array holds references. */
GPtrArray *bt_selected_items(GtkSelectionModel *selection);
