/* For this folder: the panel's insides, and what its parts ask of each other. */
#pragma once

#include "analyzer/gui/hitches/panel.h"
#include "analyzer/gui/widgets/positions.h"
#include "analyzer/model/hitches/list.h"

struct _BtHitchesPanel {
    GtkWidget parent;
    BtScope *scope;
    struct bt_hitch_list list;
    struct bt_hitch_options source;           /* what the list is of; its zone is in the capture */
    BT_ARRAY(const struct bt_hitch *) chosen; /* in the list's order */
    const struct bt_hitch *shown;             /* the one of those that is revealed, or NULL */
    const char *reason;                       /* why the panel chose it by itself, or NULL */

    bool has_frames;
    bool looks_at_loop;           /* in place of the frames that it lacks */
    int64_t budget;               /* as last entered; 0 for none */
    BT_ARRAY(const char *) zones; /* by choice, after the first */
    struct bt_gui_job *job;
    struct bt_gui_job *zones_job;
    struct bt_gui_job *choice_job;

    GtkWidget *count;
    GtkWidget *source_choice;
    GtkWidget *order_choice;
    GtkWidget *by_cause;
    GtkWidget *budget_entry;
    GtkWidget *notice;
    GtkWidget *rows;
    GtkWidget *hint;
    GtkWidget *details;
    GtkWidget *title;
    GtkWidget *words;
    GtkWidget *aside;
    GtkWidget *less_typical;
    BtPositions *positions;
    GtkSelectionModel *selection;
};

/* ---- finding.c ---- */

enum bt_find_occasion {
    BT_FIND_ON_OPENING,      /* chooses a hitch, unless the user has selected something by then */
    BT_FIND_IN_OTHER_SOURCE, /* chooses one in any case */
    BT_FIND_FOR_BUDGET,      /* leaves the timeline where it is */
};

/* Looks for what the controls say. */
void bt_hitches_panel_find(BtHitchesPanel *panel, enum bt_find_occasion occasion);
/* Adds the capture's zones to the choice of what to look at. */
void bt_hitches_panel_find_zones(BtHitchesPanel *panel);
/* Meets the wish of bt_scope_want_frame_at. */
void bt_hitches_panel_find_frame(BtHitchesPanel *panel);

/* ---- choosing.c ---- */

/* Makes the rows anew, as the controls say, with the same hitches chosen. */
void bt_hitches_panel_arrange(BtHitchesPanel *panel);
void bt_hitches_panel_fold(BtHitchesPanel *panel, guint position, bool is_folded);
/* `reason` is static, or NULL. */
void bt_hitches_panel_choose(BtHitchesPanel *panel, const struct bt_hitch *hitch,
                             const char *reason);
/* Selects the chosen hitches in the scope, and reveals one. */
void bt_hitches_panel_visit(BtHitchesPanel *panel);
/* After the user has selected other rows. */
void bt_hitches_panel_follow_rows(BtHitchesPanel *panel);
/* After another selection was made elsewhere. */
void bt_hitches_panel_follow_scope(BtHitchesPanel *panel);

/* ---- rows.c ---- */

GtkWidget *bt_hitch_rows_new(BtHitchesPanel *panel);
/* The position of the row that has the keyboard, or GTK_INVALID_LIST_POSITION. */
guint bt_hitch_rows_focused(BtHitchesPanel *panel);
/* Scrolls to a row. With `takes_keyboard` it gets that, or the first does if there is no such row.
 */
void bt_hitch_rows_go_to(BtHitchesPanel *panel, guint position, bool takes_keyboard);
/* `Frame 412`, for the caller to free. */
char *bt_hitch_name(const BtHitchesPanel *panel, const struct bt_hitch *hitch);

/* ---- details.c ---- */

GtkWidget *bt_hitch_details_new(BtHitchesPanel *panel);
void bt_hitch_details_update(BtHitchesPanel *panel);

/* ---- menu.c ---- */

/* Gives the panel's class its actions, and their keys. */
void bt_hitch_menu_install(GtkWidgetClass *class);
/* The menu of the chosen hitches, at a point in one of the panel's widgets. */
void bt_hitch_menu_pop_up(BtHitchesPanel *panel, GtkWidget *widget, double x, double y);
