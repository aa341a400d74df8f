#include "analyzer/formats/import.h"

#include "analyzer/cli/exchange/exchange.h"
#include "analyzer/cli/exchange/interruption.h"
#include "analyzer/cli/grid.h"
#include "analyzer/cli/input.h"
#include "common/base/paths.h"

static const struct bt_option options[] = {
    {.name = "output",
     .letter = 'o',
     .value = "FOLDER",
     .help = "instead of this machine's captures"},
    {.name = "list", .help = "only show the captures in an XML file, numbered for --capture"},
    {0},
};

static bool list_contents(const char *path, struct bt_error *error)
{
    static const struct bt_grid_column columns[] = {
        {.title = "Capture", .is_number = true},
        {.title = "Program", .least_width = 12},
        {.title = "Created"},
        {.title = "Length", .is_number = true},
        {.title = "Host", .drop_rank = 1},
    };
    BT_CLEANUP(bt_contents_deinit) bt_contents contents = {0};
    bool ok = bt_list_contents(path, bt_terminal_progress(bt_path_name(path)), &contents, error);
    bt_terminal_clear_progress();
    if (ok && !contents.count)
        bt_say("%s holds one capture; `backtrail info` describes it", path);
    BT_AUTO_GRID grid = {.columns = columns, .column_count = BT_COUNT_OF(columns)};
    for (size_t i = 0; ok && i < contents.count; i++) {
        const struct bt_info *info = &contents.items[i];
        bt_grid_add(&grid, "%zu", i + 1);
        bt_grid_add_text(&grid, info->program);
        bt_grid_add_text(&grid, bt_show_date(info->created).text);
        bt_grid_add_text(&grid, bt_show_duration((double)(info->end - info->start)).text);
        bt_grid_add_text(&grid, info->host);
    }
    bt_grid_print(&grid);
    return ok;
}

static bool import_file(const struct bt_call *call, const char *path, struct bt_error *error)
{
    BT_AUTO_CAPTURES captures = {0};
    if (!bt_input_open_all(call, path, &captures, error))
        return false;
    bt_array_for_each(capture, &captures) {
        bt_interruption_begin("saving");
        BT_AUTO_FREE char *saved =
            bt_import_capture(*capture, bt_option_text(call, "output"), error);
        if (saved)
            bt_print_line("%s", saved);
        fflush(stdout);
        bt_interruption_end();
        if (!saved)
            return false;
    }
    return true;
}

static bool run_import(struct bt_call *call, struct bt_error *error)
{
    bt_array_for_each(path, &call->operands) {
        if (!(bt_option_given(call, "list") ? list_contents(*path, error)
                                            : import_file(call, *path, error)))
            return false;
    }
    return true;
}

const struct bt_command bt_import_command = {
    .name = "import",
    .operands = "FILE...",
    .summary = "save the captures in a file of any format as .trail files",
    .details =
        "FILE is Backtrail's XML or .trail, a gmon.out, perf.data or the text of `perf script`, "
        "the JSON of Chrome, the Firefox Profiler or speedscope, a pprof profile or folded stacks, "
        "gzipped or not. The path of each new file is printed, and no file is ever replaced. The "
        "other commands open all of these directly, without an import.",
    .example = "backtrail import from-a-colleague.xml\n"
               "backtrail import gmon.out --binary ./codec -o profiles",
    .options = {options, bt_file_options},
    .least_operands = 1,
    .most_operands = BT_ANY_NUMBER,
    .run = run_import,
};
