/* The graph of frame times. */
#include "analyzer/gui/timeline/lanes/lane.h"
#include "common/base/clock.h"

#include <math.h>

static int compare_starts(const void *time, const void *range)
{
    return BT_COMPARE(*(const int64_t *)time, ((const struct bt_range *)range)->from);
}

static bool is_hitch(const BtScope *scope, const struct bt_event *frame)
{
    return scope->hitches.count && bsearch(&frame->time, scope->hitches.items, scope->hitches.count,
                                           sizeof *scope->hitches.items, compare_starts);
}

static double frame_height(const struct bt_stroke *stroke, double duration)
{
    return ceil((stroke->row->height - 4) * bt_frame_height(stroke->lane, duration));
}

static void draw_limit(struct bt_stroke *stroke, double duration, const char *text)
{
    double y = fmax(stroke->row->height - 1 - frame_height(stroke, duration), 0);
    double width = stroke->timeline->viewport.width, top = fmax(y - stroke->line + 1, 0);
    double text_width = bt_pen_text_width(stroke->pen, text) + 8;
    bt_pen_fill(stroke->pen, bt_colour_faded(BT_COLOUR_TEXT, 0.3F), 0, y, width, 1);
    bt_pen_fill(stroke->pen, bt_colour_faded(BT_COLOUR_BACKGROUND, 0.85F), width - text_width,
                top + 1, text_width, stroke->line - 2);
    bt_pen_text(stroke->pen, BT_COLOUR_DIM_TEXT, text, width - text_width + 4, top, text_width,
                stroke->line);
}

/* A line at the highest usual frame rate that a typical frame nearly keeps. */
static void draw_frame_rate(struct bt_stroke *stroke)
{
    static const int rates[] = {1000, 500, 240, 120, 60, 30, 15};
    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++) {
        double period = (double)BT_SECOND / rates[i];
        if (period < 0.8 * (double)stroke->lane->typical)
            continue;
        g_autofree char *text = g_strdup_printf("%d fps", rates[i]);
        if (period <= 2 * (double)stroke->lane->typical)
            draw_limit(stroke, period, text);
        return;
    }
}

static const struct bt_gpu_frame *gpu_frame_at(const struct bt_lanes *lanes,
                                               const struct bt_lane *lane, int64_t time)
{
    uint32_t thread = bt_track_at(lanes->capture, lane->track)->thread;
    return bt_gpu_frame_at(&lanes->gpu_frames, bt_thread_at(lanes->capture, thread)->pid, time);
}

/* The longest among the bundle's frames; negative when none is known. */
static int64_t gpu_time_of(const struct bt_stroke *stroke, const struct bt_bundle *bundle)
{
    const bt_gpu_frames *frames = &stroke->timeline->lanes->gpu_frames;
    const struct bt_gpu_frame *first =
        gpu_frame_at(stroke->timeline->lanes, stroke->lane, bundle->start);
    int64_t longest = -1;
    for (const struct bt_gpu_frame *frame = first;
         frame && frame < frames->items + frames->count && frame->pid == first->pid &&
         frame->range.from < bundle->end;
         frame++) {
        if (frame->has_busy)
            longest = MAX(longest, frame->busy);
    }
    return longest;
}

/* A line in steps over the bars, since the GPU may take longer for a frame than the CPU does. It
 * has a gap where that time is unknown. */
static void draw_gpu_times(struct bt_stroke *stroke)
{
    GdkRGBA colour = bt_colour(BT_COLOUR_GPU_TIME);
    double last_y = -1;
    bt_array_for_each(bundle, &stroke->picture->events) {
        int64_t time = gpu_time_of(stroke, bundle);
        struct bt_pixels extent = bt_stroke_pixels(stroke, bundle);
        double y = fmax(stroke->row->height - 2 - frame_height(stroke, (double)MAX(time, 0)), 0);
        if (time >= 0)
            bt_pen_fill(stroke->pen, colour, extent.x, y, extent.width, 2);
        if (time >= 0 && last_y >= 0 && extent.width > 0)
            bt_pen_fill(stroke->pen, colour, extent.x, fmin(y, last_y), 1, fabs(y - last_y));
        last_y = time >= 0 ? y : -1;
    }
}

static void draw_frames(struct bt_stroke *stroke)
{
    double bottom = stroke->row->height - 1;
    /* Hitches go last, so that no neighbour in the same pixel covers one. */
    for (int hitches = 0; hitches < 2; hitches++) {
        bt_array_for_each(bundle, &stroke->picture->events) {
            const struct bt_event *frame = &bundle->chief;
            if (is_hitch(stroke->timeline->scope, frame) != hitches)
                continue;
            struct bt_pixels extent = bt_stroke_pixels(stroke, bundle);
            double height = frame_height(stroke, (double)frame->duration);
            if (hitches && extent.width > 0)
                extent.width = fmax(extent.width, 2);
            bt_stroke_bar(stroke, bt_colour(hitches ? BT_COLOUR_HITCH : BT_COLOUR_FRAME), extent,
                          bottom - height, height);
            bool is_inside = height > bottom - stroke->line;
            if (bundle->count == 1)
                bt_stroke_label(stroke, is_inside && hitches ? BT_COLOUR_ON_STRONG : BT_COLOUR_TEXT,
                                bt_show_duration((double)frame->duration).text, extent,
                                bottom - height - (is_inside ? 0 : stroke->line), stroke->line);
        }
    }
    draw_gpu_times(stroke);
    double budget = (double)stroke->timeline->scope->budget;
    if (budget > 0) {
        g_autofree char *text = g_strconcat("budget ", bt_show_duration(budget).text, NULL);
        draw_limit(stroke, budget, text);
        return;
    }
    /* Bars that are wide enough carry their own figures. */
    if ((double)stroke->lane->typical / stroke->timeline->viewport.scale < 2 * stroke->line)
        draw_frame_rate(stroke);
}

static void describe_gpu_time(struct bt_probe *probe, const struct bt_gpu_frame *frame)
{
    static const char *const bounds[BT_BOUND_END] = {NULL, "the CPU", "the GPU",
                                                     "the display or a limiter"};
    if (!frame)
        return;
    if (frame->has_busy)
        BT_PROBE_LINE(probe, "Its work on the GPU took %s%s", frame->is_estimated ? "at most " : "",
                      bt_show_duration((double)frame->busy).text);
    else
        BT_PROBE_LINE(probe, "%s", "The GPU's time is unknown");
    if (frame->bound)
        BT_PROBE_LINE(probe, "Bound by %s", bounds[frame->bound]);
}

static void probe_frames(struct bt_probe *probe)
{
    const struct bt_bundle *bundle = bt_probe_nearest(probe, &probe->picture->events);
    if (!bundle)
        return;
    const struct bt_event *frame = &bundle->chief;
    probe->result->title = g_strdup_printf("Frame %u", bundle->chief_index + 1);
    bt_probe_add_span(probe, frame->time, bt_event_end(frame));
    bt_probe_add_cut_ends(probe, frame->flags);
    if (frame->value > 0)
        BT_PROBE_LINE(probe, "%s in the present call", bt_show_duration(frame->value).text);
    describe_gpu_time(probe, gpu_frame_at(probe->timeline->lanes, probe->lane, frame->time));
    if (bundle->count > 1)
        BT_PROBE_LINE(probe, "The longest of %s here", bt_show_count(bundle->count).text);
}

static char *note(G_GNUC_UNUSED const struct bt_lanes *lanes, const struct bt_lane *lane)
{
    return g_strconcat("worst ", bt_show_duration(lane->maximum).text, NULL);
}

const struct bt_lane_type bt_frames_lane = {
    .lines = 3,
    .legend = {BT_COLOUR_FRAME, BT_COLOUR_HITCH},
    .draw = draw_frames,
    .probe = probe_frames,
    .note = note,
};
