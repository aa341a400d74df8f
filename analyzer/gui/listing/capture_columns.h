/* The columns of a table of captures: what each shows, and how it sorts. */
#pragma once

#include "analyzer/gui/listing/capture_item.h"

#include <gtk/gtk.h>

enum bt_capture_column {
    BT_COLUMN_NAME,
    BT_COLUMN_PROGRAM,
    BT_COLUMN_TIME,
    BT_COLUMN_LENGTH,
    BT_COLUMN_WORST_FRAME,
    BT_COLUMN_SIZE,
    BT_COLUMN_TRIGGER,
    BT_COLUMN_ORIGIN,
    BT_COLUMN_NOTE,
    BT_COLUMN_END,
};

/* For a model of BtCaptureItem. The caller owns the reference. */
GtkColumnViewColumn *bt_capture_column_new(enum bt_capture_column column);
GtkSorter *bt_capture_sorter_new(enum bt_capture_column column);

/* The list item whose cell or row holds this widget, or NULL. */
GtkListItem *bt_capture_row_of(GtkWidget *widget);

/* Makes a GtkCustomFilter keep the items that have each word of `search` in a column, in any case.
 */
void bt_capture_filter_set_search(GtkFilter *filter, const char *search);
