/* The lines of a hover card for an event's values and flows. */
#include "analyzer/gui/timeline/lanes/lane.h"
#include "analyzer/model/tasks/instances.h"
#include "analyzer/model/tasks/values.h"

#define MOST_VALUES 18
#define MOST_FLOWS 4
#define LONGEST_TEXT 300

void bt_probe_add_values(struct bt_probe *probe, uint32_t arguments)
{
    const struct bt_capture *capture = probe->capture;
    bt_ids ids = {0};
    bt_values_list(capture, arguments, &ids);
    for (size_t i = 0; i < MIN(ids.count, MOST_VALUES); i++) {
        BT_AUTO_BUFFER line = {0};
        bt_buffer_add_format(
            &line, "%s: ", bt_string_at(capture, bt_argument_at(capture, ids.items[i])->name));
        bt_value_spell(&line, capture, ids.items[i], LONGEST_TEXT);
        bt_probe_add_named(probe, "", bt_buffer_text(&line));
    }
    if (ids.count > MOST_VALUES)
        BT_PROBE_LINE(probe, "And %zu more values", ids.count - MOST_VALUES);
    bt_array_deinit(&ids);
}

static void add_flow(struct bt_probe *probe, const struct bt_arrow *arrow, bool leaves)
{
    const struct bt_capture *capture = probe->capture;
    const struct bt_arrow_end *other = leaves ? &arrow->to : &arrow->from;
    const char *zone = bt_arrow_end_zone(capture, other);
    const char *name = bt_string_at(capture, arrow->from.text);
    BT_AUTO_FREE char *thread = bt_thread_title(capture, bt_arrow_end_thread(capture, other));
    g_autofree char *line = g_strdup_printf(
        "%s %s%s%s, %s %s%s%s%s", leaves ? "To" : "From", zone ? zone : "", zone ? " on " : "",
        thread, bt_show_duration((double)(arrow->to.time - arrow->from.time)).text,
        leaves ? "later" : "earlier", *name ? " (" : "", name, *name ? ")" : "");
    bt_probe_add_named(probe, "", line);
}

void bt_probe_add_details(struct bt_probe *probe, uint32_t track, struct bt_range edges)
{
    struct bt_event event;
    if (bt_zone_find(probe->capture, track, edges, &event))
        bt_probe_add_values(probe, event.arguments);
    size_t count = 0;
    for (const struct bt_arrow *arrow = NULL;
         (arrow = bt_flows_next(&probe->timeline->lanes->flows, edges, arrow));) {
        for (int leaves = 0; leaves < 2; leaves++) {
            const struct bt_arrow_end *end = leaves ? &arrow->from : &arrow->to;
            if (end->track == track && end->start == edges.from && count++ < MOST_FLOWS)
                add_flow(probe, arrow, leaves);
        }
    }
    if (count > MOST_FLOWS)
        BT_PROBE_LINE(probe, "And %s more flows", bt_show_count(count - MOST_FLOWS).text);
}
