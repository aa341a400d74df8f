/* The part of the Export dialog that shows which host names, paths, arguments and code the checked
 * captures carry, with a box for leaving each out. */
#pragma once

#include "analyzer/gui/export/options_panel.h"
#include "analyzer/gui/support/job.h"

#define BT_DETAIL_KINDS 5

struct bt_details_panel {
    GtkWidget *widget;

    struct bt_options_panel *options;
    GtkWidget *boxes[BT_DETAIL_KINDS];
    GtkWidget *values[BT_DETAIL_KINDS];
    GtkTextBuffer *everything;
    struct bt_gui_job *survey;
};

/* The panel must stay where it is until bt_details_panel_deinit. Since it reads the captures
 * anyway, it also tells `options` of their metrics. */
void bt_details_panel_init(struct bt_details_panel *panel, struct bt_options_panel *options);
void bt_details_panel_deinit(struct bt_details_panel *panel);

/* Starts to look through these BtCaptureItem, and keeps a reference to the array. */
void bt_details_panel_survey(struct bt_details_panel *panel, GPtrArray *items);

/* A set of enum bt_detail. */
unsigned bt_details_panel_left_out(const struct bt_details_panel *panel);
