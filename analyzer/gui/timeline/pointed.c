#include "analyzer/gui/timeline/pointed.h"

#include "analyzer/gui/timeline/state.h"
#include "analyzer/gui/timeline/wording.h"
#include "analyzer/gui/widgets/hover_card.h"
#include "common/base/paths.h"
#include "common/base/text.h"

#include <math.h>

/* How near, in pixels, the pointer has to come to something thin. */
#define REACH 3

struct probe {
    const BtTimeline *timeline;
    const struct bt_capture *capture;
    const struct bt_lane *lane;
    const struct bt_lane_picture *picture;
    double x; /* in the viewport */
    double y; /* in the row */
    struct bt_pointed *result;
};

#define ADD_LINE(probe, format, ...)                                                               \
    g_string_append_printf((probe)->result->lines, format "\n", __VA_ARGS__)

static double distance(const struct probe *probe, int64_t start, int64_t end)
{
    const struct bt_viewport *viewport = &probe->timeline->viewport;
    return fmax(fmax(bt_viewport_x(viewport, start) - probe->x, 0),
                probe->x - bt_viewport_x(viewport, end));
}

/* Of two that are both within a pixel, the one with the longer event: the spike being aimed at. */
static const struct bt_bundle *nearest(const struct probe *probe, const bt_bundles *bundles)
{
    const struct bt_bundle *best = NULL;
    double least = REACH;
    bt_array_for_each(bundle, bundles) {
        double away = distance(probe, bundle->start, bundle->end);
        if (away < least ||
            (best && away == least && bundle->chief.duration > best->chief.duration)) {
            best = bundle;
            least = away;
        }
    }
    return best;
}

static struct bt_shown show_time(const struct probe *probe, int64_t time)
{
    return bt_show_instant(time - probe->timeline->viewport.whole.from);
}

static void add_span(struct probe *probe, int64_t start, int64_t end)
{
    probe->result->range = (struct bt_range){start, end};
    if (start == end) {
        ADD_LINE(probe, "At %s", show_time(probe, start).text);
        return;
    }
    ADD_LINE(probe, "%s (%s ns)", bt_show_duration((double)(end - start)).text,
             bt_show_count((uint64_t)(end - start)).text);
    ADD_LINE(probe, "From %s to %s", show_time(probe, start).text, show_time(probe, end).text);
}

static void add_cut_ends(struct probe *probe, uint32_t flags)
{
    if (flags & (BT_SPAN_BEGAN_EARLIER | BT_SPAN_UNFINISHED))
        ADD_LINE(probe, "It was longer: its %s was not recorded",
                 flags & BT_SPAN_UNFINISHED ? "end" : "beginning");
}

/* The card breaks its text into lines, so a name must not bring line breaks of its own. */
static void add_named(struct probe *probe, const char *label, const char *name)
{
    BT_AUTO_FREE char *printable = bt_text_printable(name);
    if (*name)
        ADD_LINE(probe, "%s%s", label, printable);
}

static void add_thread(struct probe *probe, const char *label, uint32_t thread)
{
    BT_AUTO_FREE char *title = bt_thread_title(probe->capture, thread);
    add_named(probe, label, thread ? title : "");
}

static void add_leaf(struct probe *probe, const char *label, uint32_t stack)
{
    if (!stack)
        return;
    uint32_t function =
        bt_location_function(probe->capture, bt_stack_at(probe->capture, stack)->location);
    probe->result->place = bt_place_of_function(function);
    add_named(probe, label, bt_function_name(probe->capture, function));
}

static void probe_frames(struct probe *probe)
{
    const struct bt_bundle *bundle = nearest(probe, &probe->picture->events);
    if (!bundle)
        return;
    const struct bt_event *frame = &bundle->chief;
    probe->result->title = g_strdup_printf("Frame %" G_GUINT64_FORMAT, bundle->chief_index + 1);
    add_span(probe, frame->time, bt_event_end(frame));
    add_cut_ends(probe, frame->flags);
    if (frame->value > 0)
        ADD_LINE(probe, "%s in the present call", bt_show_duration(frame->value).text);
    if (bundle->count > 1)
        ADD_LINE(probe, "The longest of %s here", bt_show_count(bundle->count).text);
}

static void probe_samples(struct probe *probe)
{
    const struct bt_bundle *bundle = nearest(probe, &probe->picture->samples);
    if (!bundle)
        return;
    probe->result->title = bundle->count > 1
                               ? g_strdup_printf("%s samples", bt_show_count(bundle->count).text)
                               : g_strdup("Sample");
    add_span(probe, bundle->start, bundle->end);
    add_leaf(probe, bundle->count > 1 ? "One is in " : "In ", bundle->chief.stack);
}

static void probe_states(struct probe *probe)
{
    const struct bt_bundle *bundle = nearest(probe, &probe->picture->events);
    if (!bundle)
        return;
    const struct bt_event *span = &bundle->chief;
    uint32_t state = span->state & BT_STATE_MASK;
    add_span(probe, bundle->start, bundle->end);
    if (bundle->count > 1) {
        probe->result->title = g_strdup_printf("%s states", bt_show_count(bundle->count).text);
        for (state = BT_STATE_RUNNING; state <= BT_STATE_BLOCKED; state++)
            ADD_LINE(probe, "%s: %s", bt_state_meaning(state).name,
                     bt_show_duration((double)bundle->in_state[state]).text);
        return;
    }
    bool is_estimated = bt_track_at(probe->capture, probe->lane->track)->flags & BT_TRACK_ESTIMATED;
    if (state == BT_STATE_RUNNING && !is_estimated && span->value >= 0)
        probe->result->title = g_strdup_printf("Running on CPU %.0f", span->value);
    else
        probe->result->title = g_strdup_printf("%s%s", bt_state_meaning(state).name,
                                               is_estimated ? " (estimated by polling)" : "");
    add_leaf(probe, "In ", span->stack);
    add_thread(probe, state == BT_STATE_BLOCKED ? "Woken by " : "The CPU went to ", span->peer);
}

static void probe_thread(struct probe *probe)
{
    if (probe->y >= probe->timeline->rows.line || !probe->lane->track)
        probe_samples(probe);
    if (!probe->result->title)
        probe_states(probe);
}

static void probe_marks(struct probe *probe)
{
    const struct bt_bundle *bundle = nearest(probe, &probe->picture->events);
    if (!bundle || bundle->chief.mark != BT_MARK_TEXT)
        return;
    probe->result->title = g_strdup(bt_string_at(probe->capture, bundle->chief.text));
    add_span(probe, bundle->chief.time, bt_event_end(&bundle->chief));
    if (bundle->count > 1)
        ADD_LINE(probe, "One of %s marks here", bt_show_count(bundle->count).text);
}

static void describe_zones(struct probe *probe, const struct bt_box *box)
{
    const char *name = bt_function_name(probe->capture, box->function);
    add_span(probe, box->start, box->end);
    if (box->count == 1) {
        probe->result->title = g_strdup(name);
        add_cut_ends(probe, box->flags);
        return;
    }
    probe->result->title = g_strdup_printf("%s zones", bt_show_count(box->count).text);
    ADD_LINE(probe, "The longest took %s", bt_show_duration((double)box->longest).text);
    add_named(probe, "It is ", box->function ? name : "");
}

static void describe_stack_frame(struct probe *probe, const struct bt_box *box)
{
    probe->result->title = g_strdup(bt_function_name(probe->capture, box->function));
    add_named(probe, "", bt_path_name(bt_function_binary(probe->capture, box->function)));
    if (box->count) {
        probe->result->range = (struct bt_range){box->start, box->end};
        /* A picture ends a little beyond the screen. */
        struct bt_range painted = probe->timeline->picture.range,
                        whole = probe->timeline->lanes->whole;
        bool is_cut = (box->start <= painted.from && painted.from > whole.from) ||
                      (box->end >= painted.to && painted.to < whole.to);
        ADD_LINE(probe, "%s %s, from %s%s sample%s", is_cut ? "At least" : "About",
                 bt_show_duration((double)(box->end - box->start)).text,
                 box->is_estimate ? "about " : "", bt_show_count(box->count).text,
                 box->count == 1 ? "" : "s");
    } else {
        add_span(probe, box->start, box->end);
    }
    if (box->preempted)
        ADD_LINE(probe, "Preempted for %s", bt_show_duration((double)box->preempted).text);
    if (box->waited)
        ADD_LINE(probe, "Blocked for %s", bt_show_duration((double)box->waited).text);
}

static void probe_boxes(struct probe *probe)
{
    uint32_t level = (uint32_t)(fmax(probe->y, 0) / probe->timeline->rows.line);
    const struct bt_box *best = NULL;
    double least = REACH;
    bt_array_for_each(box, &probe->picture->boxes) {
        if (box->level == level && distance(probe, box->start, box->end) < least) {
            best = box;
            least = distance(probe, box->start, box->end);
        }
    }
    if (!best)
        return;
    if (best->function)
        probe->result->place = bt_place_of_function(best->function);
    if (probe->lane->kind == BT_LANE_ZONES)
        describe_zones(probe, best);
    else
        describe_stack_frame(probe, best);
}

static void probe_cpu(struct probe *probe)
{
    const struct bt_bundle *bundle = nearest(probe, &probe->picture->events);
    if (!bundle)
        return;
    BT_AUTO_FREE char *title = bt_thread_title(probe->capture, (uint32_t)bundle->chief.value);
    probe->result->title = g_strdup(title);
    add_span(probe, bundle->chief.time, bt_event_end(&bundle->chief));
    if (bundle->count > 1)
        ADD_LINE(probe, "The longest of %s turns here", bt_show_count(bundle->count).text);
}

static void probe_counter(struct probe *probe)
{
    const struct bt_lanes *lanes = probe->timeline->lanes;
    const struct bt_bundle *in_force = NULL;
    bt_array_for_each(bundle, &probe->picture->events) {
        if (bt_viewport_x(&probe->timeline->viewport, bundle->start) <= probe->x + 1)
            in_force = bundle;
    }
    if (!in_force)
        return;
    probe->result->title = g_strdup_printf(
        "%s: %s", probe->lane->title, bt_show_reading(lanes, probe->lane, in_force->last).text);
    ADD_LINE(probe, "Read at %s", show_time(probe, in_force->start).text);
    if (in_force->count > 1)
        ADD_LINE(probe, "%s readings here, from %s to %s", bt_show_count(in_force->count).text,
                 bt_show_reading(lanes, probe->lane, in_force->minimum).text,
                 bt_show_reading(lanes, probe->lane, in_force->maximum).text);
}

static void probe_notices(struct probe *probe)
{
    const struct bt_bundle *bundle = nearest(probe, &probe->timeline->picture.notices);
    if (!bundle)
        return;
    const struct bt_event *notice = &bundle->chief;
    probe->result->title = g_strdup(bt_notice_meaning(notice->mark).name);
    add_named(probe, "", bt_string_at(probe->timeline->lanes->derived, notice->text));
    if (notice->mark == BT_MARK_SUSPEND)
        ADD_LINE(probe, "Asleep for %s, which the ruler leaves out",
                 bt_show_duration(notice->value).text);
    else if (notice->value > 0)
        ADD_LINE(probe, "%.0f records", notice->value);
    add_span(probe, notice->time, bt_event_end(notice));
}

static void probe_header(struct probe *probe, size_t lane)
{
    probe->result->title = g_strdup(probe->lane->title);
    const struct bt_thread *thread = bt_thread_at(probe->capture, probe->lane->thread);
    if (probe->lane->kind == BT_LANE_THREAD) {
        add_named(probe, "A thread of ", bt_string_at(probe->capture, thread->process));
        ADD_LINE(probe, "%s", "Tick threads to narrow the views below to them");
    } else if (bt_rows_can_fold(&probe->timeline->rows, lane)) {
        ADD_LINE(probe, "%u levels deep: click to show %s", probe->lane->levels,
                 probe->timeline->rows.unfolded[lane] ? "fewer" : "more");
    }
}

struct bt_pointed bt_timeline_pointed_at(const BtTimeline *timeline, double x, double y)
{
    static void (*const probes[BT_LANE_KIND_END])(struct probe *) = {
        [BT_LANE_FRAMES] = probe_frames,   [BT_LANE_THREAD] = probe_thread,
        [BT_LANE_MARKS] = probe_marks,     [BT_LANE_ZONES] = probe_boxes,
        [BT_LANE_STACKS] = probe_boxes,    [BT_LANE_CPU] = probe_cpu,
        [BT_LANE_COUNTER] = probe_counter,
    };
    struct bt_pointed pointed = {.lines = g_string_new(NULL)};
    struct probe probe = {timeline, timeline->scope->capture, .x = x - timeline->header_width,
                          .result = &pointed};
    const struct bt_lane_row *row = bt_timeline_row_at(timeline, y);
    if (row) {
        probe.lane = &timeline->lanes->lanes.items[row->lane];
        probe.picture = bt_timeline_picture_of(timeline, row->lane);
        probe.y = y - bt_timeline_row_y(timeline, row);
        if (probe.x < 0)
            probe_header(&probe, row->lane);
        else if (probe.picture)
            probes[probe.lane->kind](&probe);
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
