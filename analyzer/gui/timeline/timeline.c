/* Puts the timeline together. */
#include "analyzer/gui/support/job.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/timeline/draw.h"
#include "analyzer/gui/timeline/lanes/lane.h"
#include "analyzer/gui/timeline/navigation.h"
#include "analyzer/gui/timeline/overview.h"
#include "analyzer/gui/timeline/pointer.h"
#include "analyzer/gui/timeline/reveal.h"
#include "analyzer/gui/timeline/search.h"
#include "analyzer/gui/timeline/toolbar.h"
#include "analyzer/gui/timeline/trunks.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/gui/widgets/hover_card.h"

#define HEADER_LINES 11

G_DEFINE_FINAL_TYPE(BtTimeline, bt_timeline, GTK_TYPE_WIDGET)

static void on_scrolled(BtTimeline *timeline)
{
    if (!timeline->is_updating)
        bt_timeline_refresh(timeline);
}

/* Controls must not be changed in the middle of a layout. */
static gboolean refresh_after_layout(GtkWidget *widget, G_GNUC_UNUSED GdkFrameClock *clock,
                                     G_GNUC_UNUSED gpointer unused)
{
    BtTimeline *timeline = BT_TIMELINE(widget);
    int room = timeline->rows.room;
    bt_timeline_refresh(timeline);
    if (timeline->rows.room != room)
        bt_timeline_reveal_hitch(timeline);
    return G_SOURCE_REMOVE;
}

static void on_resized(BtTimeline *timeline, int width)
{
    bt_viewport_resize(&timeline->viewport, width - timeline->header_width);
    gtk_widget_add_tick_callback(GTK_WIDGET(timeline), refresh_after_layout, NULL, NULL);
}

static void take_folding(BtTimeline *timeline)
{
    bt_timeline_read_folding(timeline);
    bt_timeline_reveal_hitch(timeline);
    bt_timeline_refresh(timeline);
    g_clear_pointer(&timeline->searched, free);
    bt_timeline_search_if_changed(timeline);
}

static void on_scope_changed(BtTimeline *timeline, unsigned changes)
{
    BtScope *scope = timeline->scope;
    if (changes & BT_CHANGED_FOLDING && timeline->lanes)
        take_folding(timeline);
    if (changes & BT_WANTS_RANGE_SHOWN) {
        bt_timeline_show_chosen(timeline);
        bt_timeline_reveal_hitch(timeline);
    }
    if (changes & BT_CHANGED_REVEALED)
        bt_timeline_refresh(timeline);
    if (changes & BT_WANTS_OCCURRENCES && scope->place.has_function)
        bt_timeline_search_for(timeline, bt_function_name(scope->capture, scope->place.function));
    if (changes & (BT_CHANGED_SELECTION | BT_CHANGED_HITCHES | BT_CHANGED_PLACE)) {
        gtk_widget_queue_draw(timeline->canvas);
        gtk_widget_queue_draw(timeline->overview);
    }
}

/* ---- Construction. ---- */

static void add_legend(BtTimeline *timeline)
{
    const struct bt_lanes *lanes = timeline->lanes;
    const uint32_t *notices = lanes->notices;
    bool is_used[BT_COLOUR_END] = {
        [BT_COLOUR_SAMPLE] = lanes->sampling_interval > 0,
        [BT_COLOUR_GPU_TIME] = lanes->gpu_frames.count,
        [BT_COLOUR_TRIGGER] = notices[BT_MARK_TRIGGER],
        [BT_COLOUR_LOST] = notices[BT_MARK_LOST_SAMPLES] || notices[BT_MARK_LOST_ZONES] ||
                           notices[BT_MARK_THROTTLED] || notices[BT_MARK_EVICTED],
        [BT_COLOUR_SUSPEND] = notices[BT_MARK_SUSPEND],
    };
    bool has_stacks = false;
    bt_array_for_each(lane, &lanes->lanes) {
        has_stacks |= lane->kind == BT_LANE_STACKS;
        /* A thread may have samples alone. */
        bool lacks_states = lane->kind == BT_LANE_THREAD && !lane->track;
        for (const enum bt_colour *colour = bt_lane_type_of(lane)->legend; *colour; colour++)
            is_used[lane->is_gpu ? BT_COLOUR_GPU : *colour] |= !lacks_states;
    }
    is_used[BT_COLOUR_BLAMED] = has_stacks;
    gtk_widget_set_visible(timeline->trunks_toggle, has_stacks);
    enum bt_colour colours[BT_COLOUR_END] = {0};
    for (size_t colour = 0, count = 0; colour < BT_COLOUR_END; colour++) {
        if (is_used[colour])
            colours[count++] = (enum bt_colour)colour;
    }
    GtkWidget *footer = gtk_widget_get_last_child(GTK_WIDGET(timeline));
    gtk_box_prepend(GTK_BOX(footer), bt_legend_new(colours));
}

static void on_lanes(BtTimeline *timeline)
{
    add_legend(timeline);
    bt_timeline_reveal_hitch(timeline);
    bt_timeline_search_if_changed(timeline);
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
    GtkWidget *scrollbar = bt_pack(tracks, gtk_scrollbar_new(GTK_ORIENTATION_VERTICAL, NULL));
    timeline->down = gtk_scrollbar_get_adjustment(GTK_SCROLLBAR(scrollbar));
    g_signal_connect_swapped(timeline->down, "value-changed", G_CALLBACK(on_scrolled), timeline);
    return tracks;
}

GtkWidget *bt_timeline_new(BtScope *scope)
{
    BtTimeline *timeline = g_object_new(BT_TYPE_TIMELINE, NULL);
    GtkWidget *widget = GTK_WIDGET(timeline);
    timeline->scope = g_object_ref(scope);
    timeline->on_lanes = on_lanes;
    timeline->on_moved = bt_timeline_toolbar_update;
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
    timeline->overview = bt_timeline_overview_new(timeline);
    gtk_widget_set_parent(timeline->overview, widget);
    gtk_widget_set_parent(new_tracks(timeline), widget);
    GtkWidget *footer = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 0);
    gtk_widget_add_css_class(footer, "view-footer");
    bt_pack(footer, bt_timeline_trunks_toggle_new(timeline));
    gtk_widget_set_parent(footer, widget);
    bt_scope_watch(scope, G_CALLBACK(on_scope_changed), timeline);

    bt_timeline_load(timeline);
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
    bt_gui_job_cancel(&timeline->job);
    bt_gui_job_cancel(&timeline->search_job);
    bt_picture_deinit(&timeline->picture);
    bt_occurrences_deinit(&timeline->occurrences);
    bt_rows_deinit(&timeline->rows);
    g_clear_pointer(&timeline->searched, free);
    g_clear_pointer(&timeline->trunks, free);
    g_clear_pointer(&timeline->stacks_memory, g_bytes_unref);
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
