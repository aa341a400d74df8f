#include "analyzer/gui/timeline/navigation.h"

#include "analyzer/gui/support/job.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/precedence.h"
#include "analyzer/gui/timeline/arrows.h"
#include "analyzer/gui/timeline/flows.h"
#include "analyzer/gui/timeline/pointed.h"
#include "analyzer/gui/timeline/trunks.h"

#include <math.h>

/* A picture reaches beyond the screen by this share of it, so that a pan finds something drawn. */
#define MARGIN 0.15

static void clear_data(void *memory)
{
    struct bt_timeline_data *data = memory;
    bt_strip_deinit(&data->strip);
    bt_painter_destroy(data->painter);
    bt_lanes_destroy(data->lanes);
    bt_open_capture_unref(data->open);
}

void bt_timeline_data_unref(struct bt_timeline_data *data)
{
    g_atomic_rc_box_release_full(data, clear_data);
}

static double tracks_height(const BtTimeline *timeline)
{
    return fmax(gtk_widget_get_height(timeline->canvas) - timeline->ruler_height, 1);
}

/* ---- Pictures. ---- */

struct painting {
    BtTimeline *timeline;
    struct bt_timeline_data *data;
    GBytes *stacks_memory;
    unsigned trunks_round;
    struct bt_picture picture;
};

static void request_picture(BtTimeline *timeline);

static void describe(BtTimeline *timeline)
{
    struct bt_range range = bt_viewport_range(&timeline->viewport);
    int64_t origin = timeline->viewport.whole.from;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s per division, from %s to %s. Tracks:",
                    bt_show_division(bt_viewport_division(&timeline->viewport)).text,
                    bt_show_instant(range.from - origin).text,
                    bt_show_instant(range.to - origin).text);
    bt_array_for_each(picture, &timeline->picture.lanes)
        g_string_append_printf(text, " %s%s;", timeline->lanes->lanes.items[picture->lane].title,
                               picture->lane == timeline->cursor ? " (current)" : "");
    uint32_t blamed = timeline->scope->revealed.function_stack;
    if (timeline->stacks[blamed].level)
        g_string_append_printf(
            text, " %s: %s.", timeline->scope->revealed.is_blamed ? "Blamed" : "It was in",
            bt_function_name(timeline->scope->capture, timeline->stacks[blamed].function));
    bt_timeline_describe_flows(timeline, text);
    bt_timeline_describe_arrows(timeline, text);
    bt_accessible_description_set(timeline->canvas, text->str);
}

static bool paint(void *data, G_GNUC_UNUSED const struct bt_progress *progress,
                  G_GNUC_UNUSED struct bt_error *error)
{
    struct painting *painting = data;
    bt_paint(painting->data->painter, &painting->picture);
    return true;
}

/* After some lanes' depths have changed. The chosen hitch's stacks keep their place on the screen,
 * or else the current lane, or else the first in sight. */
static void lay_out_in_place(BtTimeline *timeline)
{
    struct bt_rows *rows = &timeline->rows;
    double scrolled = gtk_adjustment_get_value(timeline->down);
    size_t first = bt_rows_index_at(rows, scrolled + rows->pinned_height);
    size_t last = bt_rows_index_at(rows, scrolled + rows->room);
    uint32_t thread = timeline->scope->revealed.thread;
    size_t lane = thread ? bt_rows_lane_of(rows, thread, BT_LANE_STACKS) : BT_NO_LANE;
    size_t held = bt_rows_index_of(rows, lane == BT_NO_LANE ? timeline->cursor : lane);
    if (held < first || held > last)
        held = first;
    bool has_row = held < rows->shown.count;
    int top = has_row ? rows->shown.items[held].top : 0;
    bt_rows_lay_out(rows);
    bt_timeline_refresh(timeline);
    if (has_row)
        gtk_adjustment_set_value(timeline->down, scrolled + rows->shown.items[held].top - top);
}

static void take_picture(void *data, G_GNUC_UNUSED const struct bt_error *error)
{
    struct painting *painting = data;
    BtTimeline *timeline = painting->timeline;
    bt_picture_deinit(&timeline->picture);
    timeline->picture = painting->picture;
    painting->picture = (struct bt_picture){0};
    gtk_widget_queue_draw(timeline->canvas);
    bt_timeline_update_hover(timeline);
    if (painting->trunks_round == timeline->trunks_round &&
        bt_timeline_take_trunks(timeline, &timeline->picture))
        lay_out_in_place(timeline);
    else if (timeline->picture_is_stale)
        request_picture(timeline);
    else
        describe(timeline);
}

static void destroy_painting(void *data)
{
    struct painting *painting = data;
    bt_picture_deinit(&painting->picture);
    g_clear_pointer(&painting->stacks_memory, g_bytes_unref);
    bt_timeline_data_unref(painting->data);
    free(painting);
}

static void list_lanes_near_sight(const BtTimeline *timeline, struct bt_picture *picture)
{
    const struct bt_rows *rows = &timeline->rows;
    double top = gtk_adjustment_get_value(timeline->down), height = tracks_height(timeline);
    size_t first = bt_rows_index_at(rows, top - height / 2);
    for (size_t i = 0; i < rows->shown.count; i++) {
        if (i == rows->pinned_count)
            i = MAX(i, MIN(first, rows->shown.count - 1));
        const struct bt_lane_row *row = &rows->shown.items[i];
        double room = top + 2 * height - row->top;
        if (room < 0)
            break;
        uint32_t levels = MIN(row->levels, (uint32_t)(room / rows->line) + 1);
        bt_array_push(&picture->lanes,
                      (struct bt_lane_picture){.lane = row->lane, .levels = levels});
    }
}

/* A picture in progress is not cancelled: under a stream of changes none would ever arrive. */
static void request_picture(BtTimeline *timeline)
{
    static const struct bt_gui_job_type type = {
        .work = paint, .finish = take_picture, .destroy = destroy_painting};
    timeline->picture_is_stale = timeline->job != NULL;
    if (timeline->job)
        return;
    const struct bt_viewport *viewport = &timeline->viewport;
    struct painting *painting = bt_new(struct painting);
    painting->timeline = timeline;
    painting->data = g_atomic_rc_box_acquire(timeline->data);
    painting->picture.range.from = bt_viewport_time(viewport, -MARGIN * viewport->width);
    painting->picture.range.to = bt_viewport_time(viewport, (1 + MARGIN) * viewport->width) + 1;
    painting->picture.grain = (int64_t)fmin(ceil(viewport->scale), 1e17);
    list_lanes_near_sight(timeline, &painting->picture);
    bt_timeline_ask_for_trunks(timeline, &painting->picture);
    painting->stacks_memory = bt_timeline_hold_stacks(timeline);
    painting->trunks_round = timeline->trunks_round;
    bt_gui_job_start(&timeline->job, &type, painting);
}

static bool find_lanes(void *data, G_GNUC_UNUSED const struct bt_progress *progress,
                       G_GNUC_UNUSED struct bt_error *error)
{
    struct bt_timeline_data *shared = ((struct painting *)data)->data;
    /* Its tables and hitches would take as long again, and can fill in afterwards. */
    bool is_vast = bt_capture_is_vast(shared->open->capture);
    if (is_vast)
        bt_precedence_take();
    shared->lanes = bt_lanes_create(shared->open->capture);
    shared->painter = bt_painter_create(shared->lanes);
    bt_strip_init(&shared->strip, shared->painter, shared->lanes);
    if (is_vast)
        bt_precedence_give_up();
    return true;
}

static void take_lanes(void *data, G_GNUC_UNUSED const struct bt_error *error)
{
    BtTimeline *timeline = ((struct painting *)data)->timeline;
    timeline->lanes = timeline->data->lanes;
    bt_rows_init(&timeline->rows, timeline->lanes, timeline->rows.line);
    bt_timeline_read_folding(timeline);
    bt_timeline_refresh(timeline);
    timeline->on_lanes(timeline);
}

void bt_timeline_load(BtTimeline *timeline)
{
    static const struct bt_gui_job_type type = {
        .work = find_lanes, .finish = take_lanes, .destroy = destroy_painting};
    struct painting *loading = bt_new(struct painting);
    loading->timeline = timeline;
    loading->data = g_atomic_rc_box_acquire(timeline->data);
    bt_gui_job_start(&timeline->job, &type, loading);
}

/* ---- Moving about. ---- */

void bt_timeline_refresh(BtTimeline *timeline)
{
    double height = tracks_height(timeline);
    bt_rows_set_room(&timeline->rows, (int)height);
    timeline->is_updating = true;
    gtk_adjustment_configure(timeline->down, gtk_adjustment_get_value(timeline->down), 0,
                             timeline->rows.height, 3 * timeline->rows.line, height * 0.8, height);
    timeline->on_moved(timeline);
    timeline->is_updating = false;
    gtk_widget_queue_draw(timeline->canvas);
    gtk_widget_queue_draw(timeline->overview);
    if (timeline->lanes)
        request_picture(timeline);
}

void bt_timeline_show_range(BtTimeline *timeline, struct bt_range range, double context)
{
    struct bt_viewport *viewport = &timeline->viewport;
    bt_viewport_show(viewport, range);
    double middle = bt_viewport_x(viewport, range.from + (range.to - range.from) / 2);
    bt_viewport_set_scale(viewport, viewport->scale * (1 + 2 * context), middle);
    uint32_t thread = timeline->lanes ? timeline->scope->revealed.thread : 0;
    bt_timeline_forget_trunks(
        timeline, thread ? bt_rows_lane_of(&timeline->rows, thread, BT_LANE_STACKS) : BT_NO_LANE);
    bt_timeline_refresh(timeline);
}

void bt_timeline_bring_into_sight(BtTimeline *timeline, struct bt_range range)
{
    struct bt_viewport *viewport = &timeline->viewport;
    double left = bt_viewport_x(viewport, range.from), right = bt_viewport_x(viewport, range.to);
    if (left < 0 || right > viewport->width)
        bt_viewport_pan(viewport, (left + right - viewport->width) / 2);
    bt_timeline_refresh(timeline);
}

void bt_timeline_reveal_lane(BtTimeline *timeline, size_t lane, uint32_t level)
{
    struct bt_rows *rows = &timeline->rows;
    bt_rows_reveal(rows, lane, level);
    timeline->cursor = lane;
    bt_timeline_refresh(timeline);
    const struct bt_lane_row *row = &rows->shown.items[bt_rows_index_of(rows, lane)];
    if (row->top < rows->pinned_height)
        return;
    double top = row->top + (double)MIN(level, row->levels) * rows->line;
    double bottom = fmin(row->top + row->height, top + 3 * rows->line);
    gtk_adjustment_clamp_page(timeline->down, top - rows->pinned_height, bottom);
}
