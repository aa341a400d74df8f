#include "analyzer/gui/live/drawing.h"

#include "analyzer/gui/live/time_axis.h"
#include "analyzer/gui/widgets/pen.h"
#include "analyzer/model/spread.h"
#include "common/base/units.h"

#include <math.h>

#define LOAD_SHARE 0.2
/* Of the frames' height, up to the knee. The rest is logarithmic, so that one long frame does not
 * flatten all others. */
#define LINEAR_SHARE 0.45
#define HITCH_WIDTH 3
#define LABEL_REACH 56

struct graph {
    double top;
    double bottom;
};

struct live_picture {
    const struct bt_live_view *view;
    const struct bt_live_recording *recording;
    struct bt_pen pen;
    int line; /* the height of a text */
    int left, right;
    struct graph frames, load;
    const struct bt_watch_report *first, *end; /* those that may be in sight */
    double knee, longest;                      /* of the frames' scale */
};

static int column_of(const struct live_picture *picture, int64_t time)
{
    return (int)CLAMP(bt_live_x_of(picture->view, time), picture->left - 1, picture->right);
}

/* ---- Scales ---- */

/* The frame in progress, once it is long enough to be news; else `{0}`. */
static struct bt_live_frame open_frame(const struct live_picture *picture)
{
    const struct bt_watch_report *latest = bt_live_latest(picture->recording);
    int64_t duration = latest->until - latest->open_since;
    if (!latest->open_since || duration < MAX(BT_LIVE_LATENESS / 2, (int64_t)picture->knee))
        return (struct bt_live_frame){0};
    return (struct bt_live_frame){latest->until, duration, 0};
}

/* Both go in steps, so that the scale mostly stays as it is. */
static void choose_scale(struct live_picture *picture)
{
    bt_durations medians = {0};
    for (const struct bt_watch_report *report = picture->first; report < picture->end; report++)
        if (report->count && report->until - report->since <= picture->view->span &&
            report->since < picture->view->right)
            bt_array_push(&medians, report->median);
    double sixtieth = BT_SECOND / 60.0;
    double typical = medians.count ? fmax((double)bt_spread_of(&medians).median, 1000) : sixtieth;
    bt_array_deinit(&medians);
    picture->knee = bt_live_latest(picture->recording)->is_busy
                        ? pow(10, ceil(log10(2 * typical)))
                        : sixtieth * exp2(ceil(log2(1.4 * typical / sixtieth)));
    const struct bt_live_view *view = picture->view;
    int64_t worst =
        bt_live_longest(picture->recording, view->right - view->span, view->right).duration;
    worst = MAX(worst, open_frame(picture).duration);
    picture->longest = picture->knee * exp2(ceil(log2(fmax((double)worst / picture->knee, 4))));
}

static double y_of(const struct live_picture *picture, double duration)
{
    double share = duration <= picture->knee
                       ? LINEAR_SHARE * duration / picture->knee
                       : LINEAR_SHARE + (1 - LINEAR_SHARE) * log(duration / picture->knee) /
                                            log(picture->longest / picture->knee);
    double room = picture->frames.bottom - picture->frames.top - picture->line;
    return picture->frames.bottom - ceil(room * fmin(share, 1));
}

static void draw_level(struct live_picture *picture, double y, const char *text)
{
    struct bt_pen *pen = &picture->pen;
    bt_pen_fill(pen, bt_colour_faded(BT_COLOUR_TEXT, 0.14F), picture->left, y,
                picture->right - picture->left, 1);
    bt_pen_text(pen, BT_COLOUR_DIM_TEXT, text, BT_LIVE_GUTTER - 6 - bt_pen_text_width(pen, text),
                y - picture->line / 2.0, BT_LIVE_GUTTER, picture->line);
}

static void draw_frame_levels(struct live_picture *picture)
{
    for (int halves = 1; halves <= 2; halves++) {
        double level = picture->knee * halves / 2, y = y_of(picture, level);
        draw_level(picture, y, bt_show_duration(level).text);
        if (bt_live_latest(picture->recording)->is_busy || level > BT_SECOND / 10.0)
            continue;
        g_autofree char *rate =
            g_strconcat(bt_show_exact(round(BT_SECOND / level)).text, " fps", NULL);
        bt_pen_text(&picture->pen, BT_COLOUR_DIM_TEXT, rate,
                    BT_LIVE_GUTTER - 6 - bt_pen_text_width(&picture->pen, rate),
                    y + picture->line * 0.3, BT_LIVE_GUTTER, picture->line);
    }
    static const int digits[] = {1, 2, 5};
    double last = y_of(picture, picture->knee);
    for (int i = 0;; i++) {
        int decade = i / 3;
        double level = digits[i % 3] * pow(10, decade), y = y_of(picture, level);
        if (level > picture->longest)
            return;
        if (y < last - 1.5 * picture->line)
            draw_level(picture, last = y, bt_show_duration(level).text);
    }
}

static void draw_time_axis(struct live_picture *picture)
{
    const struct bt_live_view *view = picture->view;
    int divisions = view->span % (3 * BT_SECOND) ? 5 : 6;
    const char *edge = picture->recording->is_over                                    ? "end"
                       : gtk_toggle_button_get_active(GTK_TOGGLE_BUTTON(view->pause)) ? "paused"
                       : view->held_until > bt_now()                                  ? "held"
                                                                                      : "now";
    for (int i = 0; i <= divisions; i++) {
        int x = picture->right - (picture->right - picture->left) * i / divisions;
        g_autofree char *age =
            g_strdup_printf("−%d s", (int)(view->span / BT_SECOND) * i / divisions);
        double width = bt_pen_text_width(&picture->pen, i ? age : edge);
        bt_pen_fill(&picture->pen, bt_colour(BT_COLOUR_GRID), x, picture->frames.top, 1,
                    picture->load.bottom - picture->frames.top);
        bt_pen_text(&picture->pen, BT_COLOUR_DIM_TEXT, i ? age : edge, x - (i ? width / 2 : width),
                    picture->load.bottom + 2, BT_LIVE_GUTTER, picture->line);
    }
}

/* ---- Graphs ---- */

/* `columns` has the longest duration for each x. */
static void raise_columns(const struct live_picture *picture, const bt_live_frames *frames,
                          int least_width, int64_t *columns)
{
    bt_array_for_each(frame, frames) {
        int last = column_of(picture, frame->end);
        int first = MIN(column_of(picture, frame->end - frame->duration), last - least_width + 1);
        if (frame->end - frame->duration > picture->view->right)
            continue;
        for (int x = MAX(first, picture->left); x <= last && x < picture->right; x++)
            columns[x] = MAX(columns[x], frame->duration);
    }
}

static void draw_columns(struct live_picture *picture, GdkRGBA colour, const int64_t *columns)
{
    bt_pen_use(&picture->pen, colour);
    for (int x = picture->left; x < picture->right; x++) {
        double y = y_of(picture, (double)columns[x]);
        if (columns[x])
            cairo_rectangle(picture->pen.cr, x, y, 1, picture->frames.bottom - y);
    }
    cairo_fill(picture->pen.cr);
}

static void label_bar(struct live_picture *picture, struct bt_live_frame frame, const char *suffix)
{
    g_autofree char *text =
        g_strconcat(bt_show_duration((double)frame.duration).text, suffix, NULL);
    double width = bt_pen_text_width(&picture->pen, text);
    double x = column_of(picture, frame.end - frame.duration / 2) - width / 2;
    bt_pen_text(&picture->pen, BT_COLOUR_TEXT, text,
                fmax(fmin(x, picture->right - width), picture->left + 2),
                y_of(picture, (double)frame.duration) - picture->line, width + BT_LIVE_GUTTER,
                picture->line);
}

/* Those whose label would run into neither a longer one nor its label. */
static void label_hitches(struct live_picture *picture, const int64_t *columns)
{
    bt_array_for_each(hitch, &picture->recording->hitches) {
        int x = column_of(picture, hitch->end - hitch->duration / 2);
        bool is_highest = x >= picture->left && x < picture->right;
        double y = y_of(picture, (double)hitch->duration);
        for (int near = MAX(x - LABEL_REACH, picture->left);
             is_highest && near < MIN(x + LABEL_REACH, picture->right); near++)
            is_highest = columns[near] <= hitch->duration ||
                         (abs(near - x) > LABEL_REACH / 2 &&
                          y - y_of(picture, (double)columns[near]) > picture->line);
        if (is_highest)
            label_bar(picture, *hitch, "");
    }
}

/* A pixel shows the longest of its frames, which would pass for the usual one. */
static void draw_medians(struct live_picture *picture)
{
    for (const struct bt_watch_report *report = picture->first; report < picture->end; report++) {
        int from = MAX(column_of(picture, report->since), picture->left);
        int width = column_of(picture, report->until) - from;
        if (report->count > 2 * (uint64_t)MAX(width, 1))
            bt_pen_fill(&picture->pen, bt_colour_faded(BT_COLOUR_TEXT, 0.75F), from,
                        y_of(picture, (double)report->median) - 1, width, 2);
    }
}

static void draw_frames(struct live_picture *picture)
{
    BT_AUTO_FREE int64_t *frames = bt_allocate((size_t)picture->right, sizeof *frames);
    BT_AUTO_FREE int64_t *hitches = bt_allocate((size_t)picture->right, sizeof *hitches);
    for (const struct bt_watch_report *report = picture->first; report < picture->end; report++)
        raise_columns(picture, &report->frames, 1, frames);
    raise_columns(picture, &picture->recording->hitches, HITCH_WIDTH, hitches);
    draw_columns(picture, bt_colour(BT_COLOUR_FRAME), frames);
    draw_columns(picture, bt_colour(BT_COLOUR_HITCH), hitches);
    draw_medians(picture);
    label_hitches(picture, hitches);

    struct bt_live_frame open = open_frame(picture);
    int from = MAX(column_of(picture, open.end - open.duration), picture->left);
    if (open.duration && from < picture->right) {
        double y = y_of(picture, (double)open.duration);
        bt_pen_fill(&picture->pen, bt_colour_faded(BT_COLOUR_HITCH, 0.35F), from, y,
                    column_of(picture, open.end) - from, picture->frames.bottom - y);
        label_bar(picture, open, " so far");
    }
}

static void draw_load(struct live_picture *picture)
{
    double most = 100, room = picture->load.bottom - picture->load.top;
    for (const struct bt_watch_report *report = picture->first; report < picture->end; report++)
        if (report->has_load && report->load > 1.1 * most)
            most = 100 * ceil(report->load / 100);
    for (const struct bt_watch_report *report = picture->first; report < picture->end; report++) {
        int from = MAX(column_of(picture, report->since), picture->left);
        double height = round(room * fmin(report->load / most, 1));
        if (report->has_load)
            bt_pen_fill(&picture->pen, bt_colour_faded(BT_COLOUR_RUNNING, 0.75F), from,
                        picture->load.bottom - height, column_of(picture, report->until) - from,
                        height);
    }
    g_autofree char *text = g_strconcat(bt_show_fixed(most, 0).text, "%", NULL);
    draw_level(picture, picture->load.top, text);
    if (most > 100 && room * 100 / most > picture->line)
        draw_level(picture, picture->load.bottom - round(room * 100 / most), "100%");
    draw_level(picture, picture->load.bottom, "0");
}

/* ---- What lies over them ---- */

static void draw_band(struct live_picture *picture, GdkRGBA colour, int64_t from, int64_t to,
                      const char *text, double y)
{
    int x = MAX(column_of(picture, from), picture->left), width = column_of(picture, to) - x;
    if (width <= 0)
        return;
    bt_pen_fill(&picture->pen, colour, x, picture->frames.top, width,
                picture->load.bottom - picture->frames.top);
    double text_width = bt_pen_text_width(&picture->pen, text);
    if (text_width + 8 < width)
        bt_pen_text(&picture->pen, BT_COLOUR_TEXT, text, x + (width - text_width) / 2, y, width,
                    picture->line);
}

static void draw_gaps(struct live_picture *picture)
{
    GdkRGBA colour = bt_colour_faded(BT_COLOUR_LOST, 0.25F);
    double y = (picture->frames.top + picture->frames.bottom) / 2;
    bt_array_for_each(report, &picture->recording->reports) {
        int64_t end = bt_live_gap_end(picture->view, picture->recording, report);
        if (end > report->until)
            draw_band(picture, colour, report->until, end, "No data", y);
        if (report->missed_frames)
            draw_band(picture, colour, report->since, report->until, "Frames missed", y);
    }
}

static void veil_the_unsavable(struct live_picture *picture)
{
    int64_t held_from = bt_live_latest(picture->recording)->held_from;
    int64_t first = picture->recording->reports.items[0].since;
    int x = column_of(picture, held_from);
    if (picture->recording->is_over || held_from <= first + BT_LIVE_LATENESS || x <= picture->left)
        return;
    draw_band(picture, bt_colour_faded(BT_COLOUR_HEADER, 0.65F), 0, held_from, "Too old to save",
              picture->frames.top - picture->line);
    bt_pen_fill(&picture->pen, bt_colour(BT_COLOUR_DIM_TEXT), x, picture->frames.top, 1,
                picture->load.bottom - picture->frames.top);
}

static void draw_saved(struct live_picture *picture)
{
    bt_array_for_each(moment, &picture->view->saved) {
        int x = column_of(picture, moment->time);
        if (x >= picture->left && x < picture->right)
            bt_pen_fill(&picture->pen, bt_colour(BT_COLOUR_TRIGGER), x - 5,
                        picture->frames.bottom + 1, 9, 4);
    }
}

static void draw_aim(struct live_picture *picture)
{
    struct bt_live_frame aim = picture->view->aim;
    int from = MAX(column_of(picture, aim.end - aim.duration), picture->left) - 4;
    int width = column_of(picture, aim.end) + 4 - from;
    double height = picture->load.bottom - picture->frames.top;
    bt_pen_fill(&picture->pen, bt_colour_faded(BT_COLOUR_ACCENT, 0.18F), from, picture->frames.top,
                width, height);
    bt_pen_outline(&picture->pen, bt_colour(BT_COLOUR_ACCENT), from, picture->frames.top, width,
                   height);
}

static void draw_titles(struct live_picture *picture, bool has_frames)
{
    struct bt_pen *pen = &picture->pen;
    if (!has_frames) {
        const char *text = "No frames in this time. Click anywhere to save that moment.";
        bt_pen_text(pen, BT_COLOUR_DIM_TEXT, text,
                    (picture->left + picture->right - bt_pen_text_width(pen, text)) / 2,
                    (picture->frames.top + picture->frames.bottom) / 2 - 2 * picture->line,
                    picture->right, picture->line);
    }
    bt_pen_set_bold(pen, true);
    bt_pen_text(pen, BT_COLOUR_TEXT,
                bt_live_latest(picture->recording)->is_busy ? "Busy stretches" : "Frame time",
                BT_LIVE_MARGIN, picture->frames.top - picture->line - 4, picture->right,
                picture->line);
    bt_pen_text(pen, BT_COLOUR_TEXT, "CPU", BT_LIVE_MARGIN, picture->load.top - 1.5 * picture->line,
                picture->right, picture->line);
}

void bt_live_draw(GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer context)
{
    const struct bt_live_view *view = context;
    const struct bt_live_recording *recording = bt_live_shown(view);
    if (!recording || width <= BT_LIVE_GUTTER + BT_LIVE_MARGIN)
        return;
    const bt_watch_reports *reports = &recording->reports;
    struct live_picture picture = {
        .view = view,
        .recording = recording,
        .pen = bt_pen_begin(GTK_WIDGET(area), cr),
        .line = bt_pen_row_height(GTK_WIDGET(area)),
        .left = BT_LIVE_GUTTER,
        .right = width - BT_LIVE_MARGIN,
        .first = reports->items +
                 bt_array_bisect(report, reports, report->until < view->right - view->span),
        .end = reports->items + reports->count,
    };
    double bottom = height - picture.line - 6;
    picture.load = (struct graph){bottom - round(height * LOAD_SHARE), bottom};
    picture.frames = (struct graph){picture.line + 8, picture.load.top - 2 * picture.line};
    choose_scale(&picture);
    bool has_frames = open_frame(&picture).duration ||
                      bt_live_longest(recording, view->right - view->span, view->right).duration;

    bt_pen_fill(&picture.pen, bt_colour(BT_COLOUR_BACKGROUND), 0, 0, width, height);
    draw_time_axis(&picture);
    draw_frames(&picture);
    if (has_frames)
        draw_frame_levels(&picture);
    draw_load(&picture);
    draw_gaps(&picture);
    veil_the_unsavable(&picture);
    draw_saved(&picture);
    if (view->aiming)
        draw_aim(&picture);
    draw_titles(&picture, has_frames || bt_live_time_missing(view) > view->span / 2);
    bt_pen_end(&picture.pen);
}
