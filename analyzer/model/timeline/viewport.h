/* The part of a capture's time that is on the screen, and the ruler above it.
 *
 * The origin is subtracted in integers, so nanoseconds stay exact after any uptime.
 */
#pragma once

#include "common/base/units.h"
#include "common/capture/event.h"

/* A division of the ruler is 1, 2 or 5 times a power of ten of nanoseconds. */
#define BT_FINEST_DIVISION 50

struct bt_viewport {
    struct bt_range whole; /* not empty */
    double width;          /* pixels; at least 1 */
    int64_t start;         /* the time at x = 0 */
    double scale;          /* ns in a pixel */
};

static inline double bt_viewport_x(const struct bt_viewport *viewport, int64_t time)
{
    return (double)(time - viewport->start) / viewport->scale;
}

/* Never outside the capture. */
int64_t bt_viewport_time(const struct bt_viewport *viewport, double x);
struct bt_range bt_viewport_range(const struct bt_viewport *viewport);

/* These keep the viewport within the capture, and the scale within its limits. */
void bt_viewport_show(struct bt_viewport *viewport, struct bt_range range);
void bt_viewport_resize(struct bt_viewport *viewport, double width);
void bt_viewport_pan(struct bt_viewport *viewport, double pixels);
/* The time at `x` stays there. */
void bt_viewport_set_scale(struct bt_viewport *viewport, double scale, double x);
void bt_viewport_set_division(struct bt_viewport *viewport, int64_t division, double x);

/* The finest division whose labels have room. */
int64_t bt_viewport_division(const struct bt_viewport *viewport);
int64_t bt_coarser_division(int64_t division);
/* Stops at the finest. */
int64_t bt_finer_division(int64_t division);

/* `500 ns`, `2 ms`. */
struct bt_shown bt_show_division(int64_t division);
/* `~12 ms`: with no digit that is much finer than `precision`. */
struct bt_shown bt_show_estimate(int64_t duration, int64_t precision);
/* A time from the capture's start, to the nanosecond: `1.250 000 300 s`. */
struct bt_shown bt_show_instant(int64_t offset);

/* Times here count from the capture's start. Labels count from `base`, which keeps them short. */
struct bt_ruler {
    int64_t division;
    int64_t base;
    int64_t first; /* the last tick at or before the left edge */
};

struct bt_ruler bt_viewport_ruler(const struct bt_viewport *viewport);
struct bt_shown bt_ruler_label(const struct bt_ruler *ruler, int64_t tick);
/* `12.345 s +`, or nothing. */
struct bt_shown bt_ruler_base_label(const struct bt_ruler *ruler);
