/* The timeline's state, which nothing outside this folder includes.
 *
 * Each file calls only those before it: geometry, lanes/, rows, arrows, flows, header, draw,
 * pointed, trunks, navigation, reveal, overview, commands, arranging, track_controls, menu,
 * pointer, search, toolbar, timeline. */
#pragma once

#include "analyzer/gui/timeline/rows.h"
#include "analyzer/gui/timeline/timeline.h"
#include "analyzer/model/timeline/occurrences.h"
#include "analyzer/model/timeline/picture.h"
#include "analyzer/model/timeline/strip.h"
#include "analyzer/model/timeline/viewport.h"

/* Counted, because a job that was cancelled may still be reading it. */
struct bt_timeline_data {
    struct bt_open_capture *open;
    struct bt_lanes *lanes;
    struct bt_painter *painter; /* for the one painting job at a time */
    struct bt_strip strip;
};

struct bt_trunk {
    uint32_t stack; /* 0 when the lane folds none */
    bool is_known;
};

enum bt_drag {
    BT_DRAG_NONE,
    BT_DRAG_UNDECIDED, /* it is a click unless the pointer moves */
    BT_DRAG_SELECT,
    BT_DRAG_PAN,
    BT_DRAG_MOVE, /* the cursor's track */
};

struct _BtTimeline {
    GtkWidget parent;
    BtScope *scope;
    struct bt_timeline_data *data;
    const struct bt_lanes *lanes; /* NULL until they are found */

    /* The canvas has the ruler on top and the tracks' headers on the left. */
    GtkWidget *canvas;
    int header_width;
    int ruler_height;
    struct bt_viewport viewport;
    struct bt_rows rows;
    size_t cursor; /* the lane that keys act on */
    GtkAdjustment *down;

    /* See trunks.h. Jobs that read `stacks` hold their memory, which is NULL for the lanes' own. */
    const struct bt_shown_stack *stacks;
    GBytes *stacks_memory;
    struct bt_trunk *trunks; /* by lane */
    unsigned trunks_round;
    bool folds_trunks;

    GtkWidget *overview;
    double overview_grip; /* how far into the view's box a drag has taken it */

    struct bt_picture picture;
    struct bt_gui_job *job;
    /* How navigation tells the parts above it. */
    void (*on_lanes)(BtTimeline *timeline);
    void (*on_moved)(BtTimeline *timeline);

    GtkWidget *card;
    GtkWidget *crosshair;

    double pointer_x;
    double pointer_y;

    int64_t drag_time;  /* the end of the selection that stays, or the time being held */
    double drag_scroll; /* `down` when a pan began */

    GtkWidget *track_button;
    GtkWidget *track_filter;
    GtkWidget *zoom_in;
    GtkWidget *zoom_out;
    GtkWidget *scale;
    GtkWidget *trunks_toggle;
    GtkWidget *interval;
    GtkWidget *search;
    GtkWidget *search_count;
    char *searched;
    struct bt_gui_job *search_job;
    struct bt_occurrences occurrences;
    size_t occurrence; /* from 1; 0 before the first step */

    enum bt_drag drag;
    bool has_pointer;
    bool is_updating;      /* controls are being set to the viewport, not moved by the user */
    bool picture_is_stale; /* the one being painted is */
    bool steps_when_found;
};
