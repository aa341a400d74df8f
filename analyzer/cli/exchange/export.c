#include "analyzer/formats/export.h"

#include "analyzer/cli/exchange/exchange.h"
#include "analyzer/cli/exchange/interruption.h"
#include "analyzer/cli/input.h"
#include "analyzer/cli/terminal.h"
#include "common/base/paths.h"

#include <unistd.h>

#define MOST_SHOWN_TEXTS 20

/* In the order of the bits of enum bt_detail, and then all of them. */
static const char *const detail_names[] = {"host",   "paths", "arguments", "code",
                                           "values", "all",   NULL};

static const struct bt_option options[] = {
    {.name = "output",
     .letter = 'o',
     .value = "OUT",
     .help = "the file to write; - is standard output"},
    {.name = "format",
     .value = "FORMAT",
     .help = "by default as OUT's extension says, else XML",
     .choices = (const char *const[]){"xml", "csv", "trail", "folded", "pprof", "firefox", "chrome",
                                      "svg", "sqlite", NULL}},
    {.name = "force", .letter = 'f', .help = "replace OUT when it exists"},
    {.name = "unit",
     .value = "UNIT",
     .help = "of the times in CSV; by default ms",
     .choices = (const char *const[]){"ns", "us", "ms", "s", NULL}},
    {.name = "by", .value = "GROUP", .help = "what a row of CSV is", .choices = bt_grouping_names},
    {.name = "no-header", .help = "no header row in CSV"},
    {.name = "leave-out",
     .value = "DETAIL",
     .help = "keep this to yourself; repeatable",
     .choices = detail_names},
    {.name = "show-details",
     .help = "write nothing; show the host name, paths, arguments, code and values in FILE"},
    {0},
};

struct inputs {
    bt_captures captures;
    bt_texts names;
    BT_ARRAY(struct bt_selection) selections;
};

static void inputs_deinit(struct inputs *inputs)
{
    bt_array_for_each(selection, &inputs->selections)
        bt_selection_deinit(selection);
    bt_array_deinit(&inputs->selections);
    bt_texts_deinit(&inputs->names);
    bt_captures_deinit(&inputs->captures);
}

static bool open_inputs(const struct bt_call *call, struct inputs *inputs, struct bt_error *error)
{
    bt_array_for_each(path, &call->operands) {
        size_t first = inputs->captures.count;
        if (!bt_input_open_all(call, *path, &inputs->captures, error))
            return false;
        bt_array_resize(&inputs->selections, inputs->captures.count);
        for (size_t i = first; i < inputs->captures.count; i++) {
            const char *name = bt_path_name(*path);
            bt_array_push(&inputs->names, inputs->captures.count - first == 1
                                              ? bt_copy_text(name)
                                              : bt_format("%s #%zu", name, i - first + 1));
            if (!bt_input_select(call, inputs->captures.items[i], &inputs->selections.items[i],
                                 error))
                return bt_fail_within(error, "%s", inputs->names.items[i]);
        }
    }
    return true;
}

static void show_details(const char *name, const struct bt_capture *capture)
{
    BT_CLEANUP(bt_texts_deinit) bt_texts folders = {0};
    bt_capture_details(capture, &folders);
    BT_AUTO_BUFFER arguments = {0};
    for (size_t i = 1; i < capture->info.arguments.count; i++)
        bt_buffer_add_format(&arguments, "%s%s", i > 1 ? " " : "",
                             capture->info.arguments.items[i]);
    bt_print_line("%s", name);
    bt_print_line("  host       %s", *capture->info.host ? capture->info.host : "(none)");
    bt_print_line("  arguments  %s", arguments.count ? bt_buffer_text(&arguments) : "(none)");
    BT_CLEANUP(bt_texts_deinit) bt_texts lines = {0};
    size_t line_count = bt_capture_command_lines(capture, MOST_SHOWN_TEXTS, &lines);
    for (size_t i = 0; i < lines.count; i++)
        bt_print_line("             %s", lines.items[i]);
    if (line_count > lines.count)
        bt_print_line("             and %s more, which 'backtrail report --by process' shows",
                      bt_show_count(line_count - lines.count).text);
    size_t code = bt_capture_code_size(capture);
    bt_print_line("  code       %s", code ? bt_show_size(code).text : "(none)");
    BT_CLEANUP(bt_texts_deinit) bt_texts texts = {0};
    size_t text_count = bt_capture_value_texts(capture, MOST_SHOWN_TEXTS, &texts);
    bt_print_line("  values     %s", texts.count ? texts.items[0] : "(none)");
    for (size_t i = 1; i < texts.count; i++)
        bt_print_line("             %s", texts.items[i]);
    if (text_count > texts.count)
        bt_print_line("             and %s more, which 'backtrail zones' shows",
                      bt_show_count(text_count - texts.count).text);
    bt_print_line("  paths      %s", folders.count ? folders.items[0] : "(none)");
    for (size_t i = 1; i < folders.count; i++)
        bt_print_line("             %s", folders.items[i]);
}

static bool has_extension(const char *path, const char *extension)
{
    size_t length = strlen(path), extension_length = strlen(extension);
    return length >= extension_length && !strcasecmp(path + length - extension_length, extension);
}

static const struct bt_exporter *choose_format(const struct bt_call *call, const char *path)
{
    if (bt_option_given(call, "format"))
        return bt_find_exporter(bt_option_text(call, "format"));
    for (const struct bt_exporter *const *format = bt_exporters; *format; format++) {
        BT_AUTO_FREE char *gzipped = bt_format("%s.gz", (*format)->extension);
        if (has_extension(path, (*format)->extension) || has_extension(path, gzipped) ||
            ((*format)->other_extension && has_extension(path, (*format)->other_extension)))
            return *format;
    }
    if (strchr(bt_path_name(path), '.'))
        bt_warn("the extension of %s names no format, so it gets XML; --format chooses another",
                path);
    return bt_exporters[0];
}

static struct bt_export_options read_options(const struct bt_call *call)
{
    struct bt_export_options result = {
        .no_header = bt_option_given(call, "no-header"),
        .grouping = (enum bt_grouping)bt_option_choice(call, "by", BT_BY_FUNCTION),
        .only_metric = bt_option_given(call, "metric"),
        .replace = bt_option_given(call, "force"),
    };
    for (const struct bt_time_unit *unit = bt_time_units; unit->name; unit++) {
        if (bt_option_given(call, "unit") && strcmp(unit->name, bt_option_text(call, "unit")) == 0)
            result.unit = unit;
    }
    const char *detail;
    for (size_t position = 0; (detail = bt_option_next(call, "leave-out", &position));) {
        for (unsigned bit = 0; detail_names[bit + 1]; bit++) {
            if (strcmp(detail, detail_names[bit]) == 0 || strcmp(detail, "all") == 0)
                result.leave_out |= 1U << bit;
        }
    }
    return result;
}

static bool check_usage(const struct bt_call *call, const struct bt_exporter *format,
                        const char *path, struct bt_error *error)
{
    bool has_csv_options = bt_option_given(call, "unit") || bt_option_given(call, "no-header");
    if (has_csv_options && strcmp(format->name, "csv") != 0)
        return bt_fail_usage(error, "--unit and --no-header go with --format csv");
    if (bt_option_given(call, "by") && strcmp(format->name, "csv") != 0)
        return bt_fail_usage(error, "--by goes with --format csv");
    if (call->operands.count > 1 && !format->takes_several)
        return bt_fail_usage(error,
                             "--format %s holds one capture; export each by itself, or all "
                             "of them as xml",
                             format->name);
    if (format->is_binary && strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        return bt_fail_usage(error, "--format %s is not text; write it to a file or a pipe",
                             format->name);
    return true;
}

static bool write_output(const struct bt_call *call, const struct inputs *inputs,
                         const struct bt_exporter *format, const char *path, struct bt_error *error)
{
    size_t count = inputs->captures.count;
    if (count > 1 && !format->takes_several)
        return bt_fail(error,
                       "%s holds %zu captures, and --format %s holds one; choose it with "
                       "--capture N",
                       call->operands.items[0], count, format->name);
    BT_AUTO_FREE struct bt_export_item *items = bt_allocate(count, sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = (struct bt_export_item){inputs->captures.items[i], inputs->names.items[i],
                                           &inputs->selections.items[i]};
    BT_CLEANUP(bt_texts_deinit) bt_texts notes = {0};
    struct bt_export_options export_options = read_options(call);
    export_options.notes = &notes;
    bool is_file = strcmp(path, "-") != 0;
    export_options.progress = is_file ? bt_interruption_begin(bt_path_name(path)) : NULL;
    bool ok = bt_export(format, items, count, &export_options, path, error);
    if (is_file)
        bt_interruption_end();
    if (!ok && error->code == EEXIST)
        bt_error_advise(error, "add --force to replace it");
    for (size_t i = 0; ok && i < notes.count; i++)
        bt_say("%s", notes.items[i]);
    return ok;
}

static bool run_export(struct bt_call *call, struct bt_error *error)
{
    BT_CLEANUP(inputs_deinit) struct inputs inputs = {0};
    if (bt_option_given(call, "show-details")) {
        if (!open_inputs(call, &inputs, error))
            return false;
        for (size_t i = 0; i < inputs.captures.count; i++)
            show_details(inputs.names.items[i], inputs.captures.items[i]);
        return true;
    }
    const char *path = bt_option_text(call, "output");
    if (!path || !*path)
        return bt_fail_usage(error, "name the file to write with -o OUT; -o - is standard output");
    const struct bt_exporter *format = choose_format(call, path);
    return check_usage(call, format, path, error) && open_inputs(call, &inputs, error) &&
           write_output(call, &inputs, format, path, error);
}

const struct bt_command bt_export_command = {
    .name = "export",
    .operands = "FILE...",
    .summary = "write captures for a colleague, a spreadsheet or another tool",
    .details = "xml: any number of captures with all their data, for `backtrail import`.\n"
               "csv: the function table.\n"
               "trail: a capture, trimmed to the selection.\n"
               "folded: a line for each stack, counted in samples.\n"
               "pprof: sums by stack, for `go tool pprof`.\n"
               "firefox: samples, frames, zones and counters, for profiler.firefox.com.\n"
               "chrome: the timeline as trace JSON, for Perfetto.\n"
               "svg: a flame graph that zooms in a browser.\n"
               "sqlite: any number of captures as tables, for queries.\n"
               "OUT is gzipped when it ends in .gz. A failed export leaves OUT as it was.",
    .example = "backtrail export game.trail --from 12s --to 13s --leave-out all -o hitch.trail\n"
               "backtrail export game.trail --format csv --unit us -o functions.csv\n"
               "backtrail export *.trail --format xml -o captures.xml.gz\n"
               "backtrail export *.trail -o lab.sqlite",
    .options = {options, bt_selection_options, bt_collapse_options, bt_file_options},
    .least_operands = 1,
    .most_operands = BT_ANY_NUMBER,
    .run = run_export,
};
