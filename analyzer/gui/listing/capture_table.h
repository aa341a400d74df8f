/* Tables of captures (BtCaptureItem). They make widgets only for the rows in sight. */
#pragma once

#include "analyzer/gui/listing/capture_columns.h"

/* A table of which rows are selected, with every column. */
struct bt_capture_table {
    GtkWidget *widget; /* to be placed */
    GtkColumnView *view;
    GtkFilterListModel *found;    /* the items, sorted and searched; a long list fills by and by */
    GtkSelectionModel *selection; /* over those */
    GtkWidget *hint;              /* over the table while it has no rows */
    GMenu *menu;                  /* of a row; it has "Sort By", and the caller may prepend more */
};

/* Newest first. The struct goes with its widget. */
struct bt_capture_table *bt_capture_table_create(GListModel *items);

/* Keeps the rows that have every word of the text. */
void bt_capture_table_search(struct bt_capture_table *table, const char *text);

/* A table in the model's own order with a checkbox for each row, over Select All and Deselect All.
 * `changed` follows each change that the user makes. */
GtkWidget *bt_capture_checklist_new(GListModel *items, void (*changed)(void *context),
                                    void *context);
