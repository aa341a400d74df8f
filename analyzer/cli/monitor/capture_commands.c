/* `backtrail list`, `note`, `keep` and `delete`. */
#include "analyzer/cli/grid.h"
#include "analyzer/cli/json.h"
#include "analyzer/cli/monitor/commands.h"
#include "analyzer/cli/monitor/options.h"
#include "analyzer/client/captures.h"
#include "common/base/units.h"
#include "common/capture/labels.h"
#include "common/capture/section.h"

/* ISO 8601, in UTC. */
static struct bt_shown show_instant(int64_t unix_nanoseconds)
{
    struct bt_shown shown = {""};
    time_t seconds = (time_t)(unix_nanoseconds / BT_SECOND);
    struct tm parts;
    if (gmtime_r(&seconds, &parts))
        strftime(shown.text, sizeof shown.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return shown;
}

static void write_json(const bt_listing *listing)
{
    struct bt_json json = {0};
    bt_json_begin_array(&json, NULL);
    bt_array_for_each(capture, listing) {
        bt_json_begin_object(&json, NULL);
        bt_json_text(&json, "name", capture->name);
        bt_json_integer(&json, "size", (int64_t)capture->size);
        bt_json_text(&json, "created", show_instant(capture->created).text);
        bt_json_integer(&json, "created_ns", capture->created);
        bt_json_text(&json, "program", capture->program);
        bt_json_integer(&json, "duration_ns", capture->duration);
        bt_json_text_or_null(&json, "trigger", capture->trigger);
        if (capture->worst_frame)
            bt_json_integer(&json, "worst_frame_ns", capture->worst_frame);
        else
            bt_json_null(&json, "worst_frame_ns");
        bt_json_integer(&json, "format_version", capture->format_version);
        bt_json_boolean(&json, "damaged", capture->is_damaged);
        bt_json_boolean(&json, "kept", capture->is_kept);
        bt_json_text_or_null(&json, "origin", capture->origin);
        bt_json_text_or_null(&json, "note", capture->note);
        bt_json_end_object(&json);
    }
    bt_json_end_array(&json);
}

static const char *remark_on(const struct bt_listed_capture *capture)
{
    if (capture->format_version > BT_FORMAT_VERSION)
        return "newer format";
    if (capture->is_damaged)
        return "damaged";
    return capture->is_kept ? "kept" : "";
}

static void print_table(const bt_listing *listing)
{
    static const struct bt_grid_column columns[] = {
        {.title = "Name"},
        {.title = "Program", .least_width = 8, .drop_rank = 6},
        {.title = "Created", .drop_rank = 5},
        {.title = "Length", .is_number = true, .drop_rank = 1},
        {.title = "Size", .is_number = true, .drop_rank = 3},
        {.title = "Trigger", .drop_rank = 2},
        {.title = "Worst frame", .is_number = true},
        {.title = "From", .least_width = 12, .drop_rank = 4},
        {.title = "Note", .least_width = 16, .style = BT_STYLE_YELLOW},
    };
    BT_AUTO_GRID grid = {.columns = columns, .column_count = BT_COUNT_OF(columns)};
    bt_array_for_each(capture, listing) {
        bt_grid_add_text(&grid, capture->name);
        bt_grid_add_text(&grid, capture->program);
        bt_grid_add_text(&grid, bt_show_date(capture->created).text);
        bt_grid_add_text(&grid,
                         capture->duration ? bt_show_duration((double)capture->duration).text : "");
        bt_grid_add_text(&grid, bt_show_size(capture->size).text);
        bt_grid_add_text(&grid, capture->trigger);
        bt_grid_add_text(
            &grid, capture->worst_frame ? bt_show_duration((double)capture->worst_frame).text : "");
        bt_grid_add_text(&grid, capture->origin);
        const char *remark = remark_on(capture);
        if (*capture->note)
            bt_grid_add(&grid, "%s%s\"%s\"", remark, *remark ? ", " : "", capture->note);
        else
            bt_grid_add_text(&grid, remark);
    }
    bt_grid_print(&grid);
    if (listing->count == 0)
        bt_say("there are no captures yet; `backtrail trigger` saves one");
}

static bool list(struct bt_call *call, struct bt_error *error)
{
    BT_AUTO_CLIENT *client = bt_connect_for_call(call, error);
    BT_CLEANUP(bt_listing_deinit) bt_listing listing = {0};
    if (!client || !bt_client_list(client, &listing, error))
        return false;
    if (bt_option_given(call, "json"))
        write_json(&listing);
    else
        print_table(&listing);
    return true;
}

const struct bt_command bt_list_command = {
    .name = "list",
    .summary = "list the captures, oldest first",
    .example = "backtrail list\n"
               "backtrail list --target 192.0.2.7 --json",
    .options = {bt_target_options, bt_json_options},
    .run = list,
};

static bool note(struct bt_call *call, struct bt_error *error)
{
    const char *given = call->operands.items[1];
    size_t length = strlen(given);
    while (length && strchr(" \t\r\n", given[length - 1]))
        length--;
    BT_AUTO_FREE char *text = bt_format("%.*s", (int)length, given);
    if (!bt_note_check(text, strlen(text), error)) {
        error->code = BT_WRONG_USAGE;
        return false;
    }
    BT_AUTO_CLIENT *client = bt_connect_for_call(call, error);
    return client && bt_client_set_note(client, call->operands.items[0], text, error);
}

const struct bt_command bt_note_command = {
    .name = "note",
    .operands = "NAME TEXT",
    .summary = "label a capture with a line of text",
    .details = "The list shows the note, a fetched copy keeps it, and the quota spares the "
               "capture. An empty TEXT removes it. On a target this needs the control grant.",
    .example = "backtrail note game-20260301-140509.trail 'the door to level 3, before the fix'",
    .options = {bt_target_options},
    .least_operands = 2,
    .most_operands = 2,
    .run = note,
};

/* A name that fails does not keep the others from their turn. */
static bool change_each(struct bt_call *call, bool is_deletion, struct bt_error *error)
{
    BT_AUTO_CLIENT *client = bt_connect_for_call(call, error);
    if (!client)
        return false;
    bt_array_for_each(name, &call->operands) {
        if (is_deletion ? bt_client_delete(client, *name, error)
                        : bt_client_keep(client, *name, !bt_option_given(call, "off"), error))
            continue;
        if (error->code != ENOENT)
            return false;
        bt_say("%s", error->message);
        call->exit_status = EXIT_FAILURE;
    }
    return true;
}

static bool keep(struct bt_call *call, struct bt_error *error)
{
    return change_each(call, false, error);
}

static const struct bt_option keep_options[] = {
    {"off", NULL, "take the mark away", 0, NULL},
    {0},
};

const struct bt_command bt_keep_command = {
    .name = "keep",
    .operands = "NAME...",
    .summary = "mark captures so that a quota never removes them",
    .example = "backtrail keep game-20260301-140509.trail",
    .options = {bt_target_options, keep_options},
    .least_operands = 1,
    .most_operands = BT_ANY_NUMBER,
    .run = keep,
};

static bool delete_captures(struct bt_call *call, struct bt_error *error)
{
    return change_each(call, true, error);
}

const struct bt_command bt_delete_command = {
    .name = "delete",
    .operands = "NAME...",
    .summary = "remove captures",
    .details = "On a target this needs the control grant.",
    .example = "backtrail delete game-20260301-140509.trail",
    .options = {bt_target_options},
    .least_operands = 1,
    .most_operands = BT_ANY_NUMBER,
    .run = delete_captures,
};
