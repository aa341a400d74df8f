/* `zones` and `flows`: what the timeline tells of single zones, and of the arrows between them. */
#include "analyzer/cli/input.h"
#include "analyzer/cli/reading/commands.h"
#include "analyzer/cli/reading/table.h"
#include "analyzer/model/tasks/flows.h"
#include "analyzer/model/tasks/instances.h"
#include "analyzer/model/tasks/values.h"
#include "analyzer/model/timeline/lanes.h"
#include "common/base/clock.h"

static void add_time_cell(struct bt_grid *grid, const struct bt_capture *capture, int64_t time)
{
    bt_grid_add(grid, "%s s",
                bt_show_fixed((double)(time - capture->info.start) / BT_SECOND, 6).text);
}

static void write_thread(struct bt_json *json, const struct bt_capture *capture, uint32_t id)
{
    const struct bt_thread *thread = bt_thread_at(capture, id);
    if (id && thread->kind == BT_OWNER_THREAD)
        bt_json_integer(json, "tid", thread->tid);
    else
        bt_json_null(json, "tid");
    bt_json_text_or_null(json, "thread", bt_string_at(capture, thread->name));
}

/* ---- Zones ---- */

static const char *name_of(const struct bt_capture *capture, const struct bt_event *zone)
{
    uint32_t location = bt_stack_at(capture, zone->stack)->location;
    return bt_function_name(capture, bt_location_function(capture, location));
}

static void write_values(struct bt_json *json, const struct bt_capture *capture, uint32_t last)
{
    bt_ids ids = {0};
    bt_values_list(capture, last, &ids);
    bt_json_begin_object(json, "values");
    bt_array_for_each(id, &ids) {
        const struct bt_argument *value = bt_argument_at(capture, *id);
        const char *key = bt_string_at(capture, value->name);
        const char *text = bt_string_at(capture, value->text);
        if (value->type == BT_ARGUMENT_INTEGER)
            bt_json_integer(json, key, value->integer);
        else if (value->type == BT_ARGUMENT_REAL && isfinite(bt_read_double(text, NULL)))
            bt_json_number(json, key, bt_read_double(text, NULL));
        else
            bt_json_text(json, key, text);
    }
    bt_json_end_object(json);
    bt_array_deinit(&ids);
}

static void write_zones(const struct bt_capture *capture, const struct bt_zone_list *list)
{
    struct bt_json json = {0};
    bt_json_begin_array(&json, NULL);
    bt_array_for_each(zone, &list->zones) {
        const struct bt_track *track = bt_track_at(capture, zone->track);
        bt_json_begin_object(&json, NULL);
        bt_json_text(&json, "zone", name_of(capture, &zone->event));
        bt_json_integer(&json, "start_ns", zone->event.time - capture->info.start);
        bt_json_integer(&json, "duration_ns", zone->event.duration);
        write_thread(&json, capture, track->thread);
        bt_json_integer(&json, "depth", track->depth);
        bt_json_boolean(&json, "async", track->role == BT_ROLE_ASYNC);
        bt_json_boolean(&json, "began_earlier", zone->event.flags & BT_SPAN_BEGAN_EARLIER);
        bt_json_boolean(&json, "unfinished", zone->event.flags & BT_SPAN_UNFINISHED);
        write_values(&json, capture, zone->event.arguments);
        bt_json_end_object(&json);
    }
    bt_json_end_array(&json);
}

static void print_zones(const struct bt_capture *capture, const struct bt_zone_list *list)
{
    static const struct bt_grid_column columns[] = {
        {"Start", .is_number = true},
        {"Duration", .is_number = true},
        {"Thread", .least_width = 12, .drop_rank = 1},
        {"Zone", .least_width = 16},
        {"Values", .least_width = 24},
    };
    BT_AUTO_GRID grid = {.columns = columns, .column_count = BT_COUNT_OF(columns)};
    bt_array_for_each(zone, &list->zones) {
        BT_AUTO_FREE char *thread =
            bt_thread_title(capture, bt_track_at(capture, zone->track)->thread);
        BT_AUTO_BUFFER values = {0};
        bt_values_spell(&values, capture, zone->event.arguments, SIZE_MAX, SIZE_MAX);
        add_time_cell(&grid, capture, zone->event.time);
        bt_grid_add(&grid, "%s%s", zone->event.flags ? "> " : "",
                    bt_show_duration((double)zone->event.duration).text);
        bt_grid_add_text(&grid, thread);
        bt_grid_add_text(&grid, name_of(capture, &zone->event));
        bt_grid_add_text(&grid, bt_buffer_text(&values));
    }
    bt_grid_print(&grid);
}

static bool run_zones(struct bt_call *call, struct bt_error *error)
{
    struct bt_zone_query query = {.name = bt_option_text(call, "zone")};
    BT_AUTO_INPUT input = {0};
    BT_CLEANUP(bt_zone_list_deinit) struct bt_zone_list list = {0};
    if (!bt_read_limit(call, &query.limit, error) ||
        !bt_option_duration(call, "longer-than", &query.longer_than, error) ||
        !bt_input_open(&input, call, call->operands.items[0], error) ||
        !bt_zone_list_init(&list, input.capture, &input.selection, query, NULL, error))
        return false;
    if (!list.count)
        bt_warn("no %szone occurs in the selection",
                query.name || query.longer_than ? "such " : "");
    if (bt_option_given(call, "json")) {
        write_zones(input.capture, &list);
    } else {
        print_zones(input.capture, &list);
        bt_print_omitted((size_t)list.count, query.limit);
    }
    return true;
}

static const struct bt_option zone_options[] = {
    {.name = "zone", .value = "NAME", .help = "only the zones of this name"},
    {.name = "longer-than", .value = "DURATION", .help = "only those that took longer"},
    {0},
};

const struct bt_command bt_zones_command = {
    .name = "zones",
    .operands = "FILE",
    .summary = "list single zones, with their values",
    .details = "Async zones and the GPU's spans are listed too, all in order of time. --limit "
               "keeps the longest. A duration with > was longer, as an end was not recorded.",
    .example = "backtrail zones game.trail --zone load_asset --longer-than 5ms",
    .options = {zone_options, bt_limit_options, bt_selection_options, bt_file_options,
                bt_json_options},
    .least_operands = 1,
    .most_operands = 1,
    .run = run_zones,
};

/* ---- Flows ---- */

typedef BT_ARRAY(const struct bt_arrow *) listed_arrows;

static int64_t delay_of(const struct bt_arrow *arrow)
{
    return arrow->to.time - arrow->from.time;
}

static int by_place(const void *left, const void *right)
{
    return BT_COMPARE(*(const struct bt_arrow *const *)left,
                      *(const struct bt_arrow *const *)right);
}

static int slowest_first(const void *left, const void *right)
{
    int order = BT_COMPARE(delay_of(*(const struct bt_arrow *const *)right),
                           delay_of(*(const struct bt_arrow *const *)left));
    return order ? order : by_place(left, right);
}

static void write_end(struct bt_json *json, const char *key, const struct bt_capture *capture,
                      const struct bt_arrow_end *end)
{
    bt_json_begin_object(json, key);
    bt_json_integer(json, "time_ns", end->time - capture->info.start);
    write_thread(json, capture, bt_arrow_end_thread(capture, end));
    bt_json_text(json, "zone", bt_arrow_end_zone(capture, end));
    bt_json_end_object(json);
}

static void write_arrows(const struct bt_capture *capture, const listed_arrows *arrows)
{
    struct bt_json json = {0};
    bt_json_begin_array(&json, NULL);
    bt_array_for_each(arrow, arrows) {
        bt_json_begin_object(&json, NULL);
        bt_json_text_or_null(&json, "name", bt_string_at(capture, (*arrow)->from.text));
        bt_json_integer(&json, "delay_ns", delay_of(*arrow));
        write_end(&json, "from", capture, &(*arrow)->from);
        write_end(&json, "to", capture, &(*arrow)->to);
        bt_json_end_object(&json);
    }
    bt_json_end_array(&json);
}

static void add_end_cell(struct bt_grid *grid, const struct bt_capture *capture,
                         const struct bt_arrow_end *end)
{
    BT_AUTO_FREE char *thread = bt_thread_title(capture, bt_arrow_end_thread(capture, end));
    const char *zone = bt_arrow_end_zone(capture, end);
    bt_grid_add(grid, "%s%s%s", zone ? zone : "", zone ? " on " : "", thread);
}

static void print_arrows(const struct bt_capture *capture, const listed_arrows *arrows)
{
    static const struct bt_grid_column columns[] = {
        {"Start", .is_number = true},
        {"Delay", .is_number = true},
        {"From", .least_width = 20},
        {"To", .least_width = 20},
        {"Name", .least_width = 12, .drop_rank = 1},
    };
    BT_AUTO_GRID grid = {.columns = columns, .column_count = BT_COUNT_OF(columns)};
    bt_array_for_each(arrow, arrows) {
        add_time_cell(&grid, capture, (*arrow)->from.time);
        bt_grid_add_text(&grid, bt_show_duration((double)delay_of(*arrow)).text);
        add_end_cell(&grid, capture, &(*arrow)->from);
        add_end_cell(&grid, capture, &(*arrow)->to);
        bt_grid_add_text(&grid, bt_string_at(capture, (*arrow)->from.text));
    }
    bt_grid_print(&grid);
}

static bool is_selected(const struct bt_input *input, const struct bt_arrow_end *end)
{
    return bt_selection_has_thread(&input->selection, input->capture,
                                   bt_arrow_end_thread(input->capture, end));
}

static bool run_flows(struct bt_call *call, struct bt_error *error)
{
    size_t limit;
    BT_AUTO_INPUT input = {0};
    if (!bt_read_limit(call, &limit, error) ||
        !bt_input_open(&input, call, call->operands.items[0], error))
        return false;
    BT_CLEANUP(bt_flows_deinit) struct bt_flows flows;
    bt_flows_init(&flows, input.capture);
    if (flows.is_cut)
        bt_warn("flows past the limit of %s events are left out",
                bt_show_count(BT_MOST_FLOW_EVENTS).text);
    listed_arrows arrows = {0};
    for (const struct bt_arrow *arrow = NULL;
         (arrow = bt_flows_next(&flows, input.selection.range, arrow));) {
        if (is_selected(&input, &arrow->from) || is_selected(&input, &arrow->to))
            bt_array_push(&arrows, arrow);
    }
    size_t count = arrows.count;
    if (!count)
        bt_warn("no flow occurs in the selection");
    if (count > limit) {
        bt_array_sort(&arrows, slowest_first);
        arrows.count = limit;
        bt_array_sort(&arrows, by_place);
    }
    if (bt_option_given(call, "json")) {
        write_arrows(input.capture, &arrows);
    } else {
        print_arrows(input.capture, &arrows);
        bt_print_omitted(count, limit);
    }
    bt_array_deinit(&arrows);
    return true;
}

const struct bt_command bt_flows_command = {
    .name = "flows",
    .operands = "FILE",
    .summary = "list the arrows from where work was submitted to where it ran",
    .details = "They are in order of time. --limit keeps those with the longest delays.",
    .example = "backtrail flows game.trail --limit 10",
    .options = {bt_limit_options, bt_selection_options, bt_file_options, bt_json_options},
    .least_operands = 1,
    .most_operands = 1,
    .run = run_flows,
};
