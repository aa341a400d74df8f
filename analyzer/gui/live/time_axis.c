#include "analyzer/gui/live/time_axis.h"

#include <math.h>

static double pixel_time(const struct bt_live_view *view)
{
    return (double)view->span /
           MAX(gtk_widget_get_width(view->chart) - BT_LIVE_GUTTER - BT_LIVE_MARGIN, 1);
}

/* The chart moves by whole pixels, or its bars would shimmer. */
static double edge_pixel(const struct bt_live_view *view)
{
    return ceil((double)view->right / pixel_time(view)) -
           (gtk_widget_get_width(view->chart) - BT_LIVE_MARGIN);
}

double bt_live_x_of(const struct bt_live_view *view, int64_t time)
{
    return floor((double)time / pixel_time(view)) - edge_pixel(view);
}

int64_t bt_live_time_at(const struct bt_live_view *view, double x)
{
    return (int64_t)((x + edge_pixel(view)) * pixel_time(view));
}

int64_t bt_live_gap_end(const struct bt_live_view *view, const struct bt_live_recording *recording,
                        const struct bt_watch_report *report)
{
    if (report != bt_live_latest(recording))
        return report[1].since;
    return view->right - report->until > BT_LIVE_LATENESS ? view->right : report->until;
}

int64_t bt_live_time_missing(const struct bt_live_view *view)
{
    const struct bt_live_recording *recording = bt_live_shown(view);
    int64_t missing = 0;
    bt_array_for_each(report, &recording->reports) {
        int64_t from = MAX(report->until, view->right - view->span);
        missing += MAX(MIN(bt_live_gap_end(view, recording, report), view->right) - from, 0);
    }
    return missing;
}
