/* A kind of lane: how tall it is, how it is drawn, and what it says under the pointer. Adding one
 * is a file in this folder and a row in lane.c, which also has the tools that they share. */
#pragma once

#include "analyzer/gui/timeline/geometry.h"
#include "analyzer/gui/widgets/pen.h"

#define BT_TEXT_INSET 4
/* How near, in pixels, the pointer has to come to something thin. */
#define BT_PROBE_REACH 3

/* A name to be put beside boxes, once all else is drawn. */
struct bt_name_tag {
    const char *name; /* NULL for none */
    double left;      /* of the boxes */
    double right;
    double y;
};

/* The drawing of one lane. The pen's origin is the row's top, at the left edge of the viewport. */
struct bt_stroke {
    const BtTimeline *timeline;
    struct bt_pen *pen;
    const struct bt_capture *capture;
    const struct bt_lane *lane;
    const struct bt_lane_row *row;
    const struct bt_lane_picture *picture;
    double line;
    struct bt_name_tag tag; /* set by the lane */
};

/* What lies under the pointer: for the hover card to describe, and for a click to select. */
struct bt_pointed {
    char *title; /* NULL over nothing; any bytes */
    GString *lines;
    struct bt_range range; /* empty for a point */
    struct bt_place place;
    bool is_fold; /* a click unfolds the trunks */
};

struct bt_probe {
    const BtTimeline *timeline;
    const struct bt_capture *capture;
    const struct bt_lane *lane;
    const struct bt_lane_picture *picture;
    double x; /* in the viewport */
    double y; /* in the row */
    struct bt_pointed *result;
};

struct bt_meaning {
    const char *name;
    enum bt_colour colour;
};

/* For a mark that is drawn across all lanes: one that `notices` holds. */
struct bt_meaning bt_notice_meaning(uint32_t mark);

struct bt_lane_type {
    int lines; /* its height in lines of text; 0 for one for each level */
    int more_pixels;
    enum bt_colour legend[5]; /* ends with BT_COLOUR_NONE */
    void (*draw)(struct bt_stroke *stroke);
    void (*probe)(struct bt_probe *probe);
    /* Optional: the second line of its header, for g_free. */
    char *(*note)(const struct bt_lanes *lanes, const struct bt_lane *lane);
};

extern const struct bt_lane_type bt_frames_lane, bt_thread_lane, bt_marks_lane, bt_zones_lane,
    bt_stacks_lane, bt_cpu_lane, bt_counter_lane, bt_group_lane, bt_rivals_lane;

const struct bt_lane_type *bt_lane_type_of(const struct bt_lane *lane);

struct bt_pixels bt_stroke_pixels(const struct bt_stroke *stroke, const struct bt_bundle *bundle);
/* Leaves a line between neighbours that are wide enough to afford it. */
void bt_stroke_bar(struct bt_stroke *stroke, GdkRGBA colour, struct bt_pixels extent, double y,
                   double height);
/* Only where the whole of it fits. */
void bt_stroke_label(struct bt_stroke *stroke, enum bt_colour colour, const char *text,
                     struct bt_pixels extent, double y, double height);

#define BT_PROBE_LINE(probe, format, ...)                                                          \
    g_string_append_printf((probe)->result->lines, format "\n", __VA_ARGS__)

/* In pixels. */
double bt_probe_distance(const struct bt_probe *probe, int64_t start, int64_t end);
/* NULL when none is within reach. */
const struct bt_bundle *bt_probe_nearest(const struct bt_probe *probe, const bt_bundles *bundles);
struct bt_shown bt_probe_time(const struct bt_probe *probe, int64_t time);
/* Also makes it what a click selects. */
void bt_probe_add_span(struct bt_probe *probe, int64_t start, int64_t end);
void bt_probe_add_cut_ends(struct bt_probe *probe, uint32_t flags);
/* Adds nothing for an empty name. */
void bt_probe_add_named(struct bt_probe *probe, const char *label, const char *name);
void bt_probe_add_values(struct bt_probe *probe, uint32_t arguments);
/* The values and the flows of the track's zone or span that has these edges. */
void bt_probe_add_details(struct bt_probe *probe, uint32_t track, struct bt_range edges);
