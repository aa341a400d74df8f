/* A table of a target's processes that is sorted and searched. One row is always selected. */
#pragma once

#include "analyzer/client/processes.h"

#include <gtk/gtk.h>

struct bt_process_table {
    GtkWidget *widget; /* to be placed */
    GtkWidget *search; /* likewise; its Up and Down move the selection */
    GtkColumnView *view;
    GListStore *rows;
    GtkFilter *filter;
    GtkSingleSelection *selection;
};

/* The struct goes with its widget. */
struct bt_process_table *bt_process_table_create(void);

/* Takes over the processes, and leaves the listing empty. */
void bt_process_table_fill(struct bt_process_table *table, struct bt_process_listing *listing);

/* The pid; 0 when no row is in the table. */
int bt_process_table_selected(const struct bt_process_table *table);
