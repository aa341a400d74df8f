/* `backtrail annotate`: a function's instructions, with their costs and their source lines. */
#include "analyzer/cli/input.h"
#include "analyzer/cli/reading/commands.h"
#include "analyzer/cli/reading/function_choice.h"
#include "analyzer/cli/reading/table.h"
#include "analyzer/model/annotate/annotation.h"
#include "analyzer/model/annotate/source_file.h"
#include "common/base/paths.h"

#include <inttypes.h>

#define HOT_SHARE 0.05
#define CONTEXT_ROWS 4

static const struct bt_option annotate_options[] = {
    {.name = "min-percent",
     .value = "PERCENT",
     .help = "only the instructions around those with this share of the function"},
    {.name = "source", .value = "FOLDER", .help = "where the sources are now; repeatable"},
    {.name = "hitch", .value = "N", .help = "frame N less a typical frame, in wall time"},
    {.name = "zone", .value = "NAME", .help = "with --hitch: N is an instance of this zone"},
    {.name = "busy", .help = "with --hitch: N is a busy stretch of an event loop"},
    {0},
};

/* ---- JSON ---- */

static void write_place(struct bt_json *json, const char *key, struct bt_source_place place)
{
    BT_AUTO_FREE char *text = bt_value_location(
        &(struct bt_report_value){.text = place.line ? place.file : "", .line = place.line});
    bt_json_text_or_null(json, key, text);
}

static void write_instruction(struct bt_json *json, const struct bt_scale *scale,
                              const struct bt_annotation *annotation, const struct bt_code_row *row)
{
    const struct bt_instruction *instruction = &row->instruction;
    bt_json_begin_object(json, NULL);
    bt_json_integer(json, "address", (int64_t)instruction->address);
    bt_json_text(json, "text", row->text);
    bt_json_weight(json, "self", scale, row->self);
    write_place(json, "location", row->inner);
    bt_json_weight(json, "total", scale, row->total);
    bt_json_integer(json, "samples", (int64_t)row->samples);
    bt_json_integer(json, "size", instruction->size);
    bt_json_integer(json, "loop_depth", row->loop_depth);
    if (instruction->has_target)
        bt_json_integer(json, "target_address", (int64_t)instruction->target);
    if (*row->target)
        bt_json_text(json, "target", row->target);
    if (row->is_inlined) {
        bt_json_text(json, "inlined", row->inner.function);
        write_place(json, "call_site", row->own);
    }
    if (row->host != annotation->function)
        bt_json_text(json, "within", bt_function_plain_name(scale->capture, row->host));
    bt_json_end_object(json);
}

static void write_json(const struct bt_scale *scale, const struct bt_annotation *annotation)
{
    const struct bt_capture *capture = scale->capture;
    struct bt_json json = {0};
    bt_json_begin_object(&json, NULL);
    bt_json_text(&json, "function", bt_function_plain_name(capture, annotation->function));
    bt_json_text(&json, "label", bt_function_name(capture, annotation->function));
    bt_json_text(&json, "binary", bt_function_binary(capture, annotation->function));
    bt_json_text(&json, "metric", bt_metric_name(capture, scale->metric));
    bt_json_text(&json, "unit", bt_metric_unit(capture, scale->metric));
    bt_json_weight(&json, "self", scale, annotation->self);
    bt_json_weight(&json, "total", scale, annotation->total);
    bt_json_weight(&json, "missing", scale, annotation->missing);
    bt_json_boolean(&json, "precise", annotation->is_precise);
    bt_json_begin_array(&json, "instructions");
    bt_array_for_each(row, &annotation->rows)
        if (!row->heading)
            write_instruction(&json, scale, annotation, row);
    bt_json_end_array(&json);
    bt_json_begin_array(&json, "loops");
    bt_array_for_each(loop, &annotation->loops) {
        bt_json_begin_object(&json, NULL);
        bt_json_integer(&json, "head", (int64_t)loop->head);
        bt_json_integer(&json, "last", (int64_t)loop->last);
        bt_json_integer(&json, "depth", loop->depth);
        bt_json_integer(&json, "instructions", loop->instructions);
        bt_json_weight(&json, "self", scale, loop->self);
        bt_json_weight(&json, "total", scale, loop->total);
        bt_json_end_object(&json);
    }
    bt_json_end_array(&json);
    bt_json_begin_array(&json, "remarks");
    bt_array_for_each(remark, &annotation->remarks)
        bt_json_text(&json, NULL, *remark);
    bt_json_end_array(&json);
    bt_json_end_object(&json);
}

/* ---- Text ---- */

struct printing {
    const struct bt_scale *scale;
    const struct bt_annotation *annotation;
    struct bt_sources *sources;
    struct bt_grid grid;
    struct bt_source_place own, inner; /* as last printed */
};

static void add_between(struct printing *printing, const char *jumps, const char *text,
                        enum bt_style style)
{
    for (size_t i = 0; i + 2 < printing->grid.column_count; i++)
        bt_grid_add_text(&printing->grid, "");
    bt_grid_add_text(&printing->grid, jumps);
    bt_grid_add_text(&printing->grid, text);
    bt_grid_set_style(&printing->grid, style);
}

static void add_source(struct printing *printing, const struct bt_code_row *row,
                       struct bt_source_place place, const char *inlined)
{
    const char *text = bt_sources_line(printing->sources, place.file, place.line);
    BT_AUTO_FREE char *line = bt_format(
        "%s%s%s%s:%" PRIu32 "%s%s", inlined ? "  " : "", inlined ? inlined : "",
        inlined ? ", " : "", bt_path_name(place.file), place.line, *text ? "  " : "", text);
    add_between(printing, row->jumps_above, line, BT_STYLE_GREEN);
}

static void add_instruction(struct printing *printing, const struct bt_code_row *row)
{
    const struct bt_annotation *annotation = printing->annotation;
    bool has_moved = !bt_source_place_equals(row->own, printing->own);
    if (has_moved && row->own.line)
        add_source(printing, row, row->own, NULL);
    if (has_moved || !bt_source_place_equals(row->inner, printing->inner)) {
        if (row->inner.line && (row->is_inlined || !has_moved))
            add_source(printing, row, row->inner, row->is_inlined ? row->inner.function : NULL);
    }
    printing->own = row->own;
    printing->inner = row->inner;

    struct bt_grid *grid = &printing->grid;
    double share = annotation->self > 0 ? row->self / annotation->self : 0;
    bt_grid_add_text(grid, row->self != 0 ? bt_show_weight(printing->scale, row->self).text : "");
    if (share != 0)
        bt_grid_add(grid, "%.1f", 100 * share);
    else
        bt_grid_add_text(grid, "");
    bt_grid_set_style(grid, share >= HOT_SHARE ? BT_STYLE_RED : BT_STYLE_PLAIN);
    bt_grid_add_text(
        grid, row->total != row->self ? bt_show_weight(printing->scale, row->total).text : "");
    bt_grid_add(grid, "%" PRIx64, row->instruction.address);
    bt_grid_add_text(grid, row->jumps);
    BT_AUTO_FREE char *text = bt_code_row_text(row);
    bt_grid_add(grid, "    %s", text);
    bt_grid_set_style(grid, share >= HOT_SHARE ? BT_STYLE_BOLD : BT_STYLE_PLAIN);
}

static bool is_near_cost(const struct bt_annotation *annotation, size_t index, double least_percent)
{
    size_t end = BT_MIN(index + CONTEXT_ROWS + 1, annotation->rows.count);
    for (size_t i = index - BT_MIN(index, CONTEXT_ROWS); least_percent > 0 && i < end; i++) {
        const struct bt_code_row *row = &annotation->rows.items[i];
        if ((row->self > 0 && 100 * row->self >= least_percent * annotation->self) ||
            (row->total > 0 && 100 * row->total >= least_percent * annotation->total))
            return true;
    }
    return least_percent <= 0;
}

static void print_heading(const struct bt_profile *profile, const struct bt_annotation *annotation)
{
    BT_AUTO_FREE char *summary = bt_annotation_summary(annotation, profile);
    bt_print_line("%s %s", bt_function_name(profile->capture, annotation->function), summary);
    bt_array_for_each(remark, &annotation->remarks)
        bt_print_line("%s", *remark);
    putchar('\n');
}

static void print_text(const struct bt_call *call, const struct bt_scale *scale,
                       const struct bt_annotation *annotation, double least_percent)
{
    static const struct bt_grid_column columns[] = {
        {"Self", .is_number = true},
        {"%", .is_number = true},
        {"With calls", .is_number = true, .drop_rank = 1},
        {"Address", .is_number = true, .style = BT_STYLE_DIM},
        {"", .style = BT_STYLE_YELLOW},
        {"Instruction", .least_width = 40},
    };
    BT_AUTO_BUFFER folders = {0};
    const char *folder;
    for (size_t position = 0; (folder = bt_option_next(call, "source", &position));)
        bt_buffer_add_format(&folders, "%s\n", folder);
    BT_CLEANUP(bt_sources_deinit)
    struct bt_sources sources = {&scale->capture->info, .folders = bt_buffer_text(&folders)};
    const struct bt_source_place nowhere = {"", "", 0};
    struct printing printing = {
        scale,   annotation, &sources, {.columns = columns, .column_count = BT_COUNT_OF(columns)},
        nowhere, nowhere};
    bool has_skipped = false;
    for (size_t i = 0; i < annotation->rows.count; i++) {
        const struct bt_code_row *row = &annotation->rows.items[i];
        bool is_shown = is_near_cost(annotation, i, least_percent);
        if (!is_shown && !has_skipped)
            add_between(&printing, "", "...", BT_STYLE_DIM);
        has_skipped = !is_shown;
        if (!is_shown || row->heading)
            printing.own = printing.inner = nowhere;
        if (row->heading && (is_shown || row->host))
            add_between(&printing, row->jumps, row->heading, BT_STYLE_YELLOW);
        else if (is_shown)
            add_instruction(&printing, row);
    }
    bt_grid_print(&printing.grid);
    bt_grid_deinit(&printing.grid);
    bt_array_for_each(path, &sources.changed)
        bt_warn("%s has changed since the capture, so its lines may be the wrong ones", *path);
}

static bool select_hitch(const struct bt_call *call, struct bt_input *input, struct bt_error *error)
{
    int64_t number = 0;
    if (!bt_option_integer(call, "hitch", 1, INT64_MAX, &number, error))
        return false;
    if (number && (bt_option_given(call, "from") || bt_option_given(call, "to")))
        return bt_fail_usage(error,
                             "--hitch is a range already, so --from and --to do not go with it");
    bool has_zone = bt_option_given(call, "zone"), is_busy = bt_option_given(call, "busy");
    if (!number && (has_zone || is_busy))
        return bt_fail_usage(error, "--zone and --busy go with --hitch");
    if (has_zone && is_busy)
        return bt_fail_usage(error, "--busy does not go with --zone");
    return !number || bt_input_select_hitch(input, call, number, error);
}

static bool run_annotate(struct bt_call *call, struct bt_error *error)
{
    BT_AUTO_INPUT input = {0};
    BT_AUTO_PROFILE profile = {0};
    double least_percent = 0;
    if (bt_option_given(call, "json") && bt_option_given(call, "min-percent"))
        return bt_fail_usage(error,
                             "--json has every instruction, so --min-percent does not go with it");
    if (!bt_option_percent(call, "min-percent", &least_percent, error) ||
        !bt_input_open(&input, call, call->operands.items[0], error) ||
        !select_hitch(call, &input, error) ||
        !bt_profile_init(&profile, input.capture, &input.selection,
                         bt_terminal_progress("Adding up"), error))
        return false;
    BT_AUTO_COSTS costs = {0};
    bt_costs_compute(&profile, BT_BY_FUNCTION, &costs);
    uint32_t function;
    if (!bt_choose_function(input.capture, &costs, call->operands.items[1], &function, error))
        return false;

    BT_AUTO_ANNOTATION annotation;
    bt_annotation_init(&annotation, &profile, function, bt_option_text(call, "binary"));
    if (annotation.problem)
        return bt_fail(error, "cannot show the instructions of %s: %s",
                       bt_function_name(input.capture, function), annotation.problem);
    struct bt_scale scale = bt_scale_of(&profile);
    if (bt_option_given(call, "json")) {
        write_json(&scale, &annotation);
    } else {
        print_heading(&profile, &annotation);
        print_text(call, &scale, &annotation, least_percent);
    }
    return true;
}

const struct bt_command bt_annotate_command = {
    .name = "annotate",
    .operands = "FILE FUNCTION",
    .summary = "show a function's instructions, with the cost and the source line of each",
    .details =
        "FUNCTION is a name as 'backtrail report' shows it, or BINARY:NAME. A capture carries "
        "the code of its hot functions; any other is read from the binary, if this machine "
        "has the same build. The margin shows jumps, with a double line for a loop. A sample "
        "may land an instruction late.",
    .example =
        "backtrail annotate encode.trail pixel_satd_8x8\n"
        "backtrail annotate game.trail Physics::step --from 12.4s --to 12.6s --min-percent 2\n"
        "backtrail annotate perf.data libx264.so.164+0xa91c0 --metric cache-misses",
    .options = {annotate_options, bt_selection_options, bt_file_options, bt_json_options},
    .least_operands = 2,
    .most_operands = 2,
    .run = run_annotate,
};
