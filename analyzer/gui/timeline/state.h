/* What the files of this folder share. Nothing else includes it. */
#pragma once

#include "analyzer/gui/timeline/rows.h"
#include "analyzer/gui/timeline/timeline.h"
#include "analyzer/gui/widgets/pen.h"
#include "analyzer/model/timeline/occurrences.h"
#include "analyzer/model/timeline/picture.h"
#include "analyzer/model/timeline/viewport.h"

/* Counted, because a job that was cancelled may still be reading it. */
struct bt_timeline_data {
    struct bt_open_capture *open;
    struct bt_lanes *lanes;
    struct bt_painter *painter; /* for the one painting job at a time */
};

void bt_timeline_data_unref(struct bt_timeline_data *data);

enum bt_drag {
    BT_DRAG_NONE,
    BT_DRAG_UNDECIDED, /* it is a click unless the pointer moves */
    BT_DRAG_SELECT,
    BT_DRAG_PAN,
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
    GtkAdjustment *across;
    GtkAdjustment *down;

    struct bt_picture picture;
    struct bt_job *job;

    GtkWidget *card;
    GtkWidget *crosshair;

    double pointer_x;
    double pointer_y;

    int64_t drag_time;  /* the end of the selection that stays, or the time being held */
    double drag_scroll; /* `down` when a pan began */

    GtkWidget *zoom_in;
    GtkWidget *zoom_out;
    GtkWidget *scale;
    GtkWidget *interval;
    GtkWidget *search;
    GtkWidget *search_count;
    char *searched;
    struct bt_job *search_job;
    struct bt_occurrences occurrences;
    size_t occurrence; /* from 1; 0 before the first step */

    enum bt_drag drag;
    bool has_pointer;
    bool is_updating;      /* controls are being set to the viewport, not moved by the user */
    bool picture_is_stale; /* the one being painted is */
    bool steps_when_found;
};

/* ---- timeline.c ---- */

/* After any change to the viewport, the rows or the scrolling. */
void bt_timeline_refresh(BtTimeline *timeline);
/* Shows the range with `context` times its length on either side. */
void bt_timeline_show_range(BtTimeline *timeline, struct bt_range range, double context);
/* Pans, but only if the range is not in sight. */
void bt_timeline_bring_into_sight(BtTimeline *timeline, struct bt_range range);
/* Scrolls to a level of a lane, unfolding what hides it. */
void bt_timeline_reveal_lane(BtTimeline *timeline, size_t lane, uint32_t level);

/* In the canvas. */
double bt_timeline_row_y(const BtTimeline *timeline, const struct bt_lane_row *row);
/* NULL when there is none. */
const struct bt_lane_row *bt_timeline_row_at(const BtTimeline *timeline, double y);
const struct bt_lane_picture *bt_timeline_picture_of(const BtTimeline *timeline, size_t lane);

/* ---- The others, a function or two each. ---- */

GtkWidget *bt_timeline_toolbar_new(BtTimeline *timeline);
void bt_timeline_toolbar_update(BtTimeline *timeline);

void bt_timeline_search_add_to(BtTimeline *timeline, GtkWidget *bar);
void bt_timeline_search_if_changed(BtTimeline *timeline);
void bt_timeline_search_for(BtTimeline *timeline, const char *text);

void bt_timeline_zoom_to_division(BtTimeline *timeline, int64_t division);

void bt_timeline_pointer_attach(BtTimeline *timeline);

void bt_timeline_draw(GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer timeline);

/* The pen's origin is the row's top, at the left edge of the viewport. */
void bt_timeline_draw_lane(const BtTimeline *timeline, struct bt_pen *pen,
                           const struct bt_lane_row *row);

/* The pixels that a span covers, cut to the viewport: never fewer than one, unless it is out of
 * sight. */
struct bt_extent {
    double x;
    double width;
};

struct bt_extent bt_timeline_extent(const BtTimeline *timeline, int64_t start, int64_t end);
