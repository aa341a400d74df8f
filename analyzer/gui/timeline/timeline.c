/* Puts the timeline together, and keeps its picture and its scroll bars up with the viewport. */
#include "analyzer/gui/support/job.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/timeline/pointed.h"
#include "analyzer/gui/timeline/state.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/gui/widgets/hover_card.h"

#include <math.h>

#define HEADER_LINES 11
/* A picture reaches beyond the screen by this share of it, so that a pan finds something drawn. */
#define MARGIN 0.15
/* Around a hitch, in its own lengths: enough to see the frames that it differs from. */
#define HITCH_CONTEXT 1.5

G_DEFINE_FINAL_TYPE(BtTimeline, bt_timeline, GTK_TYPE_WIDGET)

static void clear_data(void *memory)
{
    struct bt_timeline_data *data = memory;
    bt_painter_destroy(data->painter);
    bt_lanes_destroy(data->lanes);
    bt_open_capture_unref(data->open);
}

void bt_timeline_data_unref(struct bt_timeline_data *data)
{
    g_atomic_rc_box_release_full(data, clear_data);
}

/* ---- Geometry. ---- */

double bt_timeline_row_y(const BtTimeline *timeline, const struct bt_lane_row *row)
{
    bool is_pinned = row->top < timeline->rows.pinned_height;
    double scrolled = is_pinned ? 0 : round(gtk_adjustment_get_value(timeline->down));
    return timeline->ruler_height + row->top - scrolled;
}

const struct bt_lane_row *bt_timeline_row_at(const BtTimeline *timeline, double y)
{
    y -= timeline->ruler_height;
    if (y < 0)
        return NULL;
    if (y >= timeline->rows.pinned_height)
        y += round(gtk_adjustment_get_value(timeline->down));
    size_t index = bt_rows_index_at(&timeline->rows, y);
    return index < timeline->rows.shown.count ? &timeline->rows.shown.items[index] : NULL;
}

const struct bt_lane_picture *bt_timeline_picture_of(const BtTimeline *timeline, size_t lane)
{
    bt_array_for_each(picture, &timeline->picture.lanes) {
        if (picture->lane == lane)
            return picture;
    }
    return NULL;
}

struct bt_extent bt_timeline_extent(const BtTimeline *timeline, int64_t start, int64_t end)
{
    const struct bt_viewport *viewport = &timeline->viewport;
    double left = floor(bt_viewport_x(viewport, start)),
           right = floor(bt_viewport_x(viewport, end));
    if (right < 0 || left > viewport->width)
        return (struct bt_extent){0};
    left = fmax(fmin(left, viewport->width - 1), -1);
    return (struct bt_extent){left, fmax(fmin(right, viewport->width + 1) - left, 1)};
}

static double tracks_height(const BtTimeline *timeline)
{
    return fmax(gtk_widget_get_height(timeline->canvas) - timeline->ruler_height, 1);
}

/* ---- Pictures. ---- */

struct painting {
    BtTimeline *timeline;
    struct bt_timeline_data *data;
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
    bt_accessible_description_set(timeline->canvas, text->str);
}

static bool paint(void *data, G_GNUC_UNUSED const struct bt_progress *progress,
                  G_GNUC_UNUSED struct bt_error *error)
{
    struct painting *painting = data;
    bt_paint(painting->data->painter, &painting->picture);
    return true;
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
    if (timeline->picture_is_stale)
        request_picture(timeline);
    else
        describe(timeline);
}

static void destroy_painting(void *data)
{
    struct painting *painting = data;
    bt_picture_deinit(&painting->picture);
    bt_timeline_data_unref(painting->data);
    free(painting);
}

static void list_lanes_near_sight(const BtTimeline *timeline, struct bt_picture *picture)
{
    const struct bt_rows *rows = &timeline->rows;
    double top = gtk_adjustment_get_value(timeline->down), height = tracks_height(timeline);
    size_t first = bt_rows_index_at(rows, top - height / 2);
    if (first && rows->pinned_height)
        bt_array_push(&picture->lanes, (struct bt_lane_picture){.lane = 0});
    for (size_t i = first; i < rows->shown.count; i++) {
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
    static const struct bt_job_type type = {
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
    bt_job_start(&timeline->job, &type, painting);
}

/* ---- Moving about. ---- */

void bt_timeline_refresh(BtTimeline *timeline)
{
    const struct bt_viewport *viewport = &timeline->viewport;
    double span = viewport->width * viewport->scale, height = tracks_height(timeline);
    timeline->is_updating = true;
    gtk_adjustment_configure(timeline->across, (double)(viewport->start - viewport->whole.from), 0,
                             (double)(viewport->whole.to - viewport->whole.from), span / 10,
                             span * 0.9, span);
    gtk_adjustment_configure(timeline->down, gtk_adjustment_get_value(timeline->down), 0,
                             timeline->rows.height, 3 * timeline->rows.line, height * 0.8, height);
    bt_timeline_toolbar_update(timeline);
    timeline->is_updating = false;
    gtk_widget_queue_draw(timeline->canvas);
    if (timeline->lanes)
        request_picture(timeline);
}

void bt_timeline_show_range(BtTimeline *timeline, struct bt_range range, double context)
{
    struct bt_viewport *viewport = &timeline->viewport;
    bt_viewport_show(viewport, range);
    double middle = bt_viewport_x(viewport, range.from + (range.to - range.from) / 2);
    bt_viewport_set_scale(viewport, viewport->scale * (1 + 2 * context), middle);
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

static void on_scrolled(BtTimeline *timeline, GtkAdjustment *adjustment)
{
    if (timeline->is_updating)
        return;
    struct bt_viewport *viewport = &timeline->viewport;
    if (adjustment == timeline->across) {
        double now = (double)(viewport->start - viewport->whole.from);
        bt_viewport_pan(viewport, (gtk_adjustment_get_value(adjustment) - now) / viewport->scale);
    }
    bt_timeline_refresh(timeline);
}

/* Controls must not be changed in the middle of a layout. */
static gboolean refresh_after_layout(GtkWidget *timeline, G_GNUC_UNUSED GdkFrameClock *clock,
                                     G_GNUC_UNUSED gpointer unused)
{
    bt_timeline_refresh(BT_TIMELINE(timeline));
    return G_SOURCE_REMOVE;
}

static void on_resized(BtTimeline *timeline, int width)
{
    bt_viewport_resize(&timeline->viewport, width - timeline->header_width);
    gtk_widget_add_tick_callback(GTK_WIDGET(timeline), refresh_after_layout, NULL, NULL);
}

static void on_scope_changed(BtTimeline *timeline, unsigned changes)
{
    BtScope *scope = timeline->scope;
    if (changes & BT_WANTS_RANGE_SHOWN)
        bt_timeline_show_range(timeline, scope->selection.range, HITCH_CONTEXT);
    if (changes & BT_WANTS_OCCURRENCES && scope->place.has_function)
        bt_timeline_search_for(timeline, bt_function_name(scope->capture, scope->place.function));
    if (changes & (BT_CHANGED_SELECTION | BT_CHANGED_HITCHES | BT_CHANGED_PLACE))
        gtk_widget_queue_draw(timeline->canvas);
}

/* ---- Construction. ---- */

static bool find_lanes(void *data, G_GNUC_UNUSED const struct bt_progress *progress,
                       G_GNUC_UNUSED struct bt_error *error)
{
    struct bt_timeline_data *shared = ((struct painting *)data)->data;
    shared->lanes = bt_lanes_create(shared->open->capture);
    shared->painter = bt_painter_create(shared->lanes);
    return true;
}

static void add_legend(BtTimeline *timeline)
{
    const struct bt_lanes *lanes = timeline->lanes;
    bool has[BT_LANE_KIND_END] = {0}, has_states = false;
    bt_array_for_each(lane, &lanes->lanes) {
        has[lane->kind] = true;
        has_states |= lane->kind == BT_LANE_THREAD && lane->track;
    }
    const uint32_t *notices = lanes->notices;
    const bool is_used[BT_COLOUR_END] = {
        [BT_COLOUR_RUNNING] = has_states,
        [BT_COLOUR_PREEMPTED] = has_states,
        [BT_COLOUR_BLOCKED] = has_states,
        [BT_COLOUR_SAMPLE] = lanes->sampling_interval > 0,
        [BT_COLOUR_PROGRAM] = has[BT_LANE_STACKS],
        [BT_COLOUR_LIBRARY] = has[BT_LANE_STACKS],
        [BT_COLOUR_KERNEL] = has[BT_LANE_STACKS],
        [BT_COLOUR_UNKNOWN] = has[BT_LANE_STACKS],
        [BT_COLOUR_ZONE] = has[BT_LANE_ZONES],
        [BT_COLOUR_FRAME] = has[BT_LANE_FRAMES],
        [BT_COLOUR_HITCH] = has[BT_LANE_FRAMES],
        [BT_COLOUR_TRIGGER] = notices[BT_MARK_TRIGGER],
        [BT_COLOUR_LOST] = notices[BT_MARK_LOST_SAMPLES] || notices[BT_MARK_LOST_ZONES] ||
                           notices[BT_MARK_THROTTLED] || notices[BT_MARK_EVICTED],
        [BT_COLOUR_SUSPEND] = notices[BT_MARK_SUSPEND],
    };
    enum bt_colour colours[BT_COLOUR_END] = {0};
    for (size_t colour = 0, count = 0; colour < BT_COLOUR_END; colour++) {
        if (is_used[colour])
            colours[count++] = (enum bt_colour)colour;
    }
    GtkWidget *footer = gtk_widget_get_last_child(GTK_WIDGET(timeline));
    gtk_box_prepend(GTK_BOX(footer), bt_legend_new(colours));
}

static void take_lanes(void *data, G_GNUC_UNUSED const struct bt_error *error)
{
    BtTimeline *timeline = ((struct painting *)data)->timeline;
    timeline->lanes = timeline->data->lanes;
    bt_rows_init(&timeline->rows, timeline->lanes, timeline->rows.line);
    add_legend(timeline);
    bt_timeline_refresh(timeline);
    bt_timeline_search_if_changed(timeline);
}

static GtkWidget *new_scrollbar(BtTimeline *timeline, GtkOrientation orientation,
                                GtkAdjustment **adjustment)
{
    GtkWidget *scrollbar = gtk_scrollbar_new(orientation, NULL);
    *adjustment = gtk_scrollbar_get_adjustment(GTK_SCROLLBAR(scrollbar));
    g_signal_connect_swapped(*adjustment, "value-changed", G_CALLBACK(on_scrolled), timeline);
    return scrollbar;
}

static GtkWidget *new_tracks(BtTimeline *timeline)
{
    timeline->canvas =
        g_object_new(GTK_TYPE_DRAWING_AREA, "name", "timeline", "focusable", TRUE, "hexpand", TRUE,
                     "vexpand", TRUE, "accessible-role", GTK_ACCESSIBLE_ROLE_IMG, "content-height",
                     5 * timeline->rows.line, "content-width", 2 * timeline->header_width, NULL);
    bt_accessible_name_set(timeline->canvas, "Timeline");
    gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(timeline->canvas), bt_timeline_draw, timeline,
                                   NULL);
    g_signal_connect_swapped(timeline->canvas, "resize", G_CALLBACK(on_resized), timeline);

    GtkWidget *overlay = g_object_new(GTK_TYPE_OVERLAY, "child", timeline->canvas, NULL);
    timeline->crosshair = g_object_new(GTK_TYPE_BOX, "halign", GTK_ALIGN_START, "width-request", 1,
                                       "can-target", FALSE, "visible", FALSE, NULL);
    gtk_widget_add_css_class(timeline->crosshair, "crosshair");
    gtk_overlay_add_overlay(GTK_OVERLAY(overlay), timeline->crosshair);
    timeline->card = bt_hover_card_add(GTK_OVERLAY(overlay), "timeline-card");
    bt_timeline_pointer_attach(timeline);

    GtkWidget *tracks = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 0);
    bt_pack(tracks, overlay);
    bt_pack(tracks, new_scrollbar(timeline, GTK_ORIENTATION_VERTICAL, &timeline->down));
    return tracks;
}

GtkWidget *bt_timeline_new(BtScope *scope)
{
    static const struct bt_job_type type = {
        .work = find_lanes, .finish = take_lanes, .destroy = destroy_painting};
    BtTimeline *timeline = g_object_new(BT_TYPE_TIMELINE, NULL);
    GtkWidget *widget = GTK_WIDGET(timeline);
    timeline->scope = g_object_ref(scope);
    timeline->data = g_atomic_rc_box_new0(struct bt_timeline_data);
    timeline->data->open = bt_open_capture_ref(scope->open);
    timeline->rows.line = bt_pen_row_height(widget);
    timeline->header_width = HEADER_LINES * timeline->rows.line;
    timeline->ruler_height = timeline->rows.line + 5;
    const struct bt_info *info = &scope->capture->info;
    timeline->viewport = (struct bt_viewport){
        .whole = {info->start, MAX(info->end, info->start + 1)}, .width = 1000};
    bt_viewport_show(&timeline->viewport, timeline->viewport.whole);

    gtk_widget_set_parent(bt_timeline_toolbar_new(timeline), widget);
    gtk_widget_set_parent(new_tracks(timeline), widget);
    GtkWidget *footer = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 0);
    gtk_widget_add_css_class(footer, "view-footer");
    GtkWidget *across = new_scrollbar(timeline, GTK_ORIENTATION_HORIZONTAL, &timeline->across);
    g_object_set(bt_pack(footer, across), "hexpand", TRUE, "valign", GTK_ALIGN_CENTER, NULL);
    gtk_widget_set_parent(footer, widget);
    bt_scope_watch(scope, G_CALLBACK(on_scope_changed), timeline);

    struct painting *loading = bt_new(struct painting);
    loading->timeline = timeline;
    loading->data = g_atomic_rc_box_acquire(timeline->data);
    bt_job_start(&timeline->job, &type, loading);
    return widget;
}

GtkWidget *bt_timeline_tracks(BtTimeline *timeline)
{
    return timeline->canvas;
}

static void dispose(GObject *object)
{
    BtTimeline *timeline = BT_TIMELINE(object);
    timeline->is_updating = true;
    bt_unparent_children(GTK_WIDGET(timeline));
    bt_job_cancel(&timeline->job);
    bt_job_cancel(&timeline->search_job);
    bt_picture_deinit(&timeline->picture);
    bt_occurrences_deinit(&timeline->occurrences);
    bt_rows_deinit(&timeline->rows);
    g_clear_pointer(&timeline->searched, free);
    g_clear_pointer(&timeline->data, bt_timeline_data_unref);
    g_clear_object(&timeline->scope);
    G_OBJECT_CLASS(bt_timeline_parent_class)->dispose(object);
}

static void bt_timeline_class_init(BtTimelineClass *class)
{
    G_OBJECT_CLASS(class)->dispose = dispose;
    gtk_widget_class_set_layout_manager_type(GTK_WIDGET_CLASS(class), GTK_TYPE_BOX_LAYOUT);
    gtk_widget_class_set_css_name(GTK_WIDGET_CLASS(class), "timeline");
}

static void bt_timeline_init(BtTimeline *timeline)
{
    GtkLayoutManager *layout = gtk_widget_get_layout_manager(GTK_WIDGET(timeline));
    gtk_orientable_set_orientation(GTK_ORIENTABLE(layout), GTK_ORIENTATION_VERTICAL);
}
