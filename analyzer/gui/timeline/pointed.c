#include "analyzer/gui/timeline/pointed.h"

#include "analyzer/gui/widgets/hover_card.h"
#include "analyzer/model/processes.h"
#include "analyzer/model/timeline/groups.h"

static void probe_notices(struct bt_probe *probe)
{
    const struct bt_bundle *bundle = bt_probe_nearest(probe, &probe->timeline->picture.notices);
    if (!bundle)
        return;
    const struct bt_event *notice = &bundle->chief;
    probe->result->title = g_strdup(bt_notice_meaning(notice->mark).name);
    bt_probe_add_named(probe, "", bt_string_at(probe->timeline->lanes->derived, notice->text));
    if (notice->mark == BT_MARK_SUSPEND)
        BT_PROBE_LINE(probe, "Asleep for %s, which the ruler leaves out",
                      bt_show_duration(notice->value).text);
    else if (notice->value > 0)
        BT_PROBE_LINE(probe, "%.0f records", notice->value);
    bt_probe_add_span(probe, notice->time, bt_event_end(notice));
}

/* The card cuts a long line in the middle, where a compiler's has its file. */
static void probe_command(struct bt_probe *probe, uint32_t thread)
{
    BT_AUTO_FREE char *line =
        bt_command_describe(probe->capture, thread, &probe->timeline->lanes->command_words);
    bt_probe_add_named(probe, "Command: ", line);
}

static void probe_header(struct bt_probe *probe, const struct bt_lane_row *row)
{
    size_t lane = row->lane;
    probe->result->title = g_strdup(probe->lane->title);
    const struct bt_thread *thread = bt_thread_at(probe->capture, probe->lane->thread);
    if (probe->lane->kind == BT_LANE_THREAD)
        bt_probe_add_named(probe, thread->kind == BT_OWNER_THREAD ? "A thread of " : "Of ",
                           bt_string_at(probe->capture, thread->process));
    if (probe->lane->kind == BT_LANE_THREAD && probe->timeline->lanes->command_words.uses.count)
        probe_command(probe, probe->lane->thread);
    if (probe->lane->is_idle)
        BT_PROBE_LINE(probe, "%s for less than %g%% of the capture",
                      probe->lane->members.count ? "Each ran" : "Ran", 100.0 / BT_IDLE_PART);
    if (probe->lane->kind == BT_LANE_THREAD || probe->lane->kind == BT_LANE_GROUP)
        BT_PROBE_LINE(probe, "%s", "Tick threads to narrow the views below to them");
    else if (probe->lane->levels && bt_rows_can_fold(&probe->timeline->rows, lane))
        BT_PROBE_LINE(probe, "%u levels deep: click to show %s", row->depth,
                      bt_rows_is_unfolded(&probe->timeline->rows, lane) ? "fewer" : "more");
    BT_PROBE_LINE(probe, "%s", "Drag to move; right-click to pin or hide");
}

struct bt_pointed bt_timeline_pointed_at(const BtTimeline *timeline, double x, double y)
{
    struct bt_pointed pointed = {.lines = g_string_new(NULL)};
    struct bt_probe probe = {timeline, timeline->scope->capture, .x = x - timeline->header_width,
                             .result = &pointed};
    const struct bt_lane_row *row = bt_timeline_row_at(timeline, y);
    if (row) {
        probe.lane = &timeline->lanes->lanes.items[row->lane];
        probe.picture = bt_timeline_picture_of(timeline, row->lane);
        probe.y = y - bt_timeline_row_y(timeline, row);
        if (probe.x < 0)
            probe_header(&probe, row);
        else if (probe.picture)
            bt_lane_type_of(probe.lane)->probe(&probe);
    }
    if (!pointed.title && probe.x >= 0)
        probe_notices(&probe);
    return pointed;
}

void bt_pointed_deinit(struct bt_pointed *pointed)
{
    g_free(pointed->title);
    g_string_free(pointed->lines, TRUE);
}

void bt_timeline_update_hover(BtTimeline *timeline)
{
    double x = timeline->pointer_x, y = timeline->pointer_y;
    bool is_hovering = timeline->has_pointer && timeline->drag <= BT_DRAG_UNDECIDED;
    bool is_on_tracks =
        is_hovering && x >= timeline->header_width && x < gtk_widget_get_width(timeline->canvas);
    gtk_widget_set_visible(timeline->crosshair, is_on_tracks);
    if (is_on_tracks)
        gtk_widget_set_margin_start(timeline->crosshair, (int)x);

    BT_AUTO_POINTED pointed = bt_timeline_pointed_at(timeline, x, y);
    const struct bt_viewport *viewport = &timeline->viewport;
    int64_t time = bt_viewport_time(viewport, x - timeline->header_width) - viewport->whole.from;
    if (is_hovering && pointed.title)
        bt_hover_card_show(timeline->card, pointed.title, pointed.lines->str, x, y);
    else if (is_on_tracks)
        bt_hover_card_show(timeline->card, bt_show_instant(time).text, "", x, y);
    else
        gtk_widget_set_visible(timeline->card, FALSE);
}
