/* The Options of the Export dialog: the format, what it takes, and which part to export. */
#pragma once

#include "analyzer/gui/export/export_order.h"

#include <gtk/gtk.h>

struct bt_options_panel {
    GtkWidget *widget;
    const struct bt_exporter *format;

    void (*format_changed)(void *context);
    void *context;
    GtkWidget *header;
    GtkWidget *unit;
    GtkWidget *grouping; /* its choices are those of enum bt_grouping */
    GtkWidget *metric;
    GtkWidget *as_selected;
    GtkWidget *limited;
    GtkWidget *from;
    GtkWidget *to;
};

/* The panel must stay where it is for as long as its widget lives. */
void bt_options_panel_init(struct bt_options_panel *panel, void (*format_changed)(void *context),
                           void *context);

/* Fills in From and To, without limiting the export to them yet. */
void bt_options_panel_offer_range(struct bt_options_panel *panel, struct bt_range from_start);
/* Whether "Only the tab's selection" can be checked. */
void bt_options_panel_offer_selection(struct bt_options_panel *panel, bool is_offered);
void bt_options_panel_offer_metrics(struct bt_options_panel *panel, const bt_texts *names);

/* Sets the order's format, metric, range and `has_selection`, and the options of CSV. */
bool bt_options_panel_read(const struct bt_options_panel *panel, struct bt_export_order *order,
                           struct bt_error *error);
