/* What each colour means, in a light and in a dark theme, and the legends that say so. */
#pragma once

#include "analyzer/model/profile.h"

#include <gtk/gtk.h>

enum bt_colour {
    BT_COLOUR_NONE,
    /* Surfaces and text. */
    BT_COLOUR_BACKGROUND,
    BT_COLOUR_HEADER,
    BT_COLOUR_LINE,
    BT_COLOUR_GRID,
    BT_COLOUR_TEXT,
    BT_COLOUR_DIM_TEXT,
    BT_COLOUR_ACCENT,
    BT_COLOUR_ON_STRONG, /* text on the accent, a state or a notice */
    /* Thread states. */
    BT_COLOUR_RUNNING,
    BT_COLOUR_PREEMPTED,
    BT_COLOUR_BLOCKED,
    BT_COLOUR_SAMPLE,
    /* Kinds of code, on which BT_COLOUR_TEXT is readable. */
    BT_COLOUR_PROGRAM,
    BT_COLOUR_LIBRARY,
    BT_COLOUR_KERNEL,
    BT_COLOUR_UNKNOWN,
    BT_COLOUR_ZONE,
    BT_COLOUR_FOLD, /* frames that are shown as one */
    BT_COLOUR_MATCH,
    BT_COLOUR_BLAMED, /* the function that a hitch is put down to */
    /* Graphs and notices. */
    BT_COLOUR_GPU,
    BT_COLOUR_GPU_TIME,
    BT_COLOUR_FRAME,
    BT_COLOUR_HITCH,
    BT_COLOUR_COUNTER,
    BT_COLOUR_TRIGGER,
    BT_COLOUR_LOST,
    BT_COLOUR_SUSPEND,
    /* Comparisons. */
    BT_COLOUR_WORSE,
    BT_COLOUR_BETTER,
    BT_COLOUR_SAME,
    BT_COLOUR_END,
};

GdkRGBA bt_colour(enum bt_colour colour);
GdkRGBA bt_colour_faded(enum bt_colour colour, float alpha);
/* From `from` at 0 to `to` at 1. */
GdkRGBA bt_colour_between(GdkRGBA from, GdkRGBA to, float amount);

/* Whose code a function is. Accepts the ids of analyzer/model/profile.h. `own` is a selection's. */
enum bt_colour bt_function_colour(const struct bt_capture *capture, const bt_texts *own,
                                  uint32_t function);
/* The same, unless the profile's functions are zones. */
enum bt_colour bt_profile_colour(const struct bt_profile *profile, uint32_t function);
/* A shade of `colour` that follows from the function's name, and so is the same in every view and
 * in every capture. */
GdkRGBA bt_colour_steady(enum bt_colour colour, const struct bt_capture *capture,
                         uint32_t function);

/* A row of swatches with their meanings. The list ends with BT_COLOUR_NONE. */
GtkWidget *bt_legend_new(const enum bt_colour *colours);
