#include "analyzer/model/timeline/viewport.h"

#include "common/base/clock.h"
#include "common/base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define DIVISION_PIXELS 100.0
#define NARROWEST_DIVISION_PIXELS 80.0
/* From here up, `5.05 s` reads better than `1,050 ms` after `4 s +`. */
#define FINEST_IN_SECONDS (10 * BT_MILLISECOND)
#define COARSEST_DIVISION INT64_C(1000000000000000000)

static const struct ruler_unit {
    int64_t size;
    const char *name;
} units[] = {{BT_SECOND, "s"}, {BT_MILLISECOND, "ms"}, {BT_MICROSECOND, "µs"}, {1, "ns"}};

static int64_t length_of(struct bt_range range)
{
    return range.to - range.from;
}

/* `time` moved by `nanoseconds`, but not out of the range. */
static int64_t move_within(struct bt_range range, int64_t time, double nanoseconds)
{
    time = BT_MIN(BT_MAX(time, range.from), range.to);
    if (nanoseconds <= (double)(range.from - time))
        return range.from;
    if (nanoseconds >= (double)(range.to - time))
        return range.to;
    return time + llround(nanoseconds);
}

int64_t bt_viewport_time(const struct bt_viewport *viewport, double x)
{
    return move_within(viewport->whole, viewport->start, x * viewport->scale);
}

struct bt_range bt_viewport_range(const struct bt_viewport *viewport)
{
    return (struct bt_range){viewport->start, bt_viewport_time(viewport, viewport->width)};
}

/* Puts `time` at `x`, as far as the limits allow. */
static void place(struct bt_viewport *viewport, double scale, int64_t time, double x)
{
    double widest = (double)length_of(viewport->whole) / viewport->width;
    viewport->scale = fmax(fmin(scale, widest), BT_FINEST_DIVISION / DIVISION_PIXELS);
    int64_t last_start =
        move_within(viewport->whole, viewport->whole.to, -viewport->width * viewport->scale);
    int64_t start = move_within(viewport->whole, time, -x * viewport->scale);
    viewport->start = BT_MIN(start, last_start);
}

void bt_viewport_show(struct bt_viewport *viewport, struct bt_range range)
{
    place(viewport, (double)length_of(range) / viewport->width, range.from + length_of(range) / 2,
          viewport->width / 2);
}

void bt_viewport_resize(struct bt_viewport *viewport, double width)
{
    double span = viewport->scale * viewport->width;
    viewport->width = fmax(width, 1);
    place(viewport, span / viewport->width, viewport->start, 0);
}

void bt_viewport_pan(struct bt_viewport *viewport, double pixels)
{
    place(viewport, viewport->scale, viewport->start, -pixels);
}

void bt_viewport_set_scale(struct bt_viewport *viewport, double scale, double x)
{
    place(viewport, scale, bt_viewport_time(viewport, x), x);
}

void bt_viewport_set_division(struct bt_viewport *viewport, int64_t division, double x)
{
    bt_viewport_set_scale(viewport, (double)division / DIVISION_PIXELS, x);
}

int64_t bt_coarser_division(int64_t division)
{
    int64_t digit = division;
    while (digit >= 10)
        digit /= 10;
    return digit == 2 ? division / 2 * 5 : division * 2;
}

int64_t bt_finer_division(int64_t division)
{
    int64_t finer = BT_FINEST_DIVISION;
    while (bt_coarser_division(finer) < division)
        finer = bt_coarser_division(finer);
    return finer;
}

int64_t bt_viewport_division(const struct bt_viewport *viewport)
{
    int64_t division = BT_FINEST_DIVISION;
    while (division < COARSEST_DIVISION &&
           (double)division < NARROWEST_DIVISION_PIXELS * viewport->scale)
        division = bt_coarser_division(division);
    return division;
}

static const struct ruler_unit *unit_for(int64_t division)
{
    const struct ruler_unit *unit = units;
    while (unit->size > division && unit->size > 1)
        unit++;
    return unit;
}

static struct bt_shown show_in(int64_t time, const struct ruler_unit *unit)
{
    struct bt_shown shown;
    snprintf(shown.text, sizeof shown.text, "%.32s %s",
             bt_show_count((uint64_t)(time / unit->size)).text, unit->name);
    return shown;
}

struct bt_shown bt_show_division(int64_t division)
{
    return show_in(division, unit_for(division));
}

struct bt_shown bt_show_estimate(int64_t duration, int64_t precision)
{
    int64_t step = 1;
    while (step <= duration / 10 && (step <= precision / 5 || step <= duration / 1000))
        step *= 10;
    int64_t rounded = (duration + step / 2) / step * step;
    const struct ruler_unit *unit = unit_for(rounded);
    struct bt_shown shown;
    snprintf(shown.text, sizeof shown.text, "~%g %s", (double)rounded / (double)unit->size,
             unit->name);
    return shown;
}

/* With as many groups of three digits as reach down to `precision`. */
static struct bt_shown show_seconds(int64_t offset, int64_t precision, const char *suffix)
{
    struct bt_shown shown;
    int64_t size = offset < 0 ? -offset : offset;
    int used = snprintf(shown.text, sizeof shown.text, "%s%" PRId64, offset < 0 ? "-" : "",
                        size / BT_SECOND);
    for (int64_t group = BT_MILLISECOND; group && group >= precision; group /= 1000)
        used += snprintf(shown.text + used, sizeof shown.text - (size_t)used, "%s%03d",
                         group == BT_MILLISECOND ? "." : " ", (int)(size / group % 1000));
    snprintf(shown.text + used, sizeof shown.text - (size_t)used, " s%s", suffix);
    return shown;
}

struct bt_shown bt_show_instant(int64_t offset)
{
    return show_seconds(offset, 1, "");
}

struct bt_ruler bt_viewport_ruler(const struct bt_viewport *viewport)
{
    struct bt_ruler ruler = {.division = bt_viewport_division(viewport)};
    int64_t left = viewport->start - viewport->whole.from;
    ruler.first = left - left % ruler.division;
    if (ruler.division < FINEST_IN_SECONDS)
        ruler.base = ruler.first - ruler.first % (unit_for(ruler.division)->size * 1000);
    return ruler;
}

struct bt_shown bt_ruler_label(const struct bt_ruler *ruler, int64_t tick)
{
    if (ruler->division < FINEST_IN_SECONDS || ruler->division >= BT_SECOND)
        return show_in(tick - ruler->base, unit_for(ruler->division));
    bool in_tenths = ruler->division >= BT_SECOND / 10;
    struct bt_shown shown;
    snprintf(shown.text, sizeof shown.text, "%" PRId64 ".%0*d s", tick / BT_SECOND,
             in_tenths ? 1 : 2, (int)(tick % BT_SECOND / (BT_SECOND / (in_tenths ? 10 : 100))));
    return shown;
}

struct bt_shown bt_ruler_base_label(const struct bt_ruler *ruler)
{
    if (!ruler->base)
        return (struct bt_shown){""};
    return show_seconds(ruler->base, unit_for(ruler->division)->size * 1000, " +");
}
