#include "common/symbolize/symbolize.h"
#include "analyzer/cli/exchange/exchange.h"
#include "analyzer/cli/exchange/interruption.h"
#include "analyzer/cli/input.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/formats/export.h"
#include "common/base/paths.h"

#include <unistd.h>

static const struct bt_option options[] = {
    {.name = "debug-folder",
     .letter = 'd',
     .value = "FOLDER",
     .help = "where to search, or one debug file; repeatable"},
    {.name = "debuginfod", .help = "download debug files from the servers in $DEBUGINFOD_URLS"},
    {.name = "output", .letter = 'o', .value = "OUT", .help = "the .trail file to write"},
    {.name = "force", .letter = 'f', .help = "replace OUT when it exists, even if it is FILE"},
    {0},
};

static bool save(const struct bt_call *call, const struct bt_capture *capture, const char *path,
                 struct bt_error *error)
{
    struct bt_export_item item = {.capture = capture, .name = bt_path_name(path)};
    struct bt_export_options export_options = {.replace = bt_option_given(call, "force"),
                                               .progress = bt_interruption_begin(item.name)};
    bool ok = bt_export(bt_find_exporter("trail"), &item, 1, &export_options, path, error);
    bt_interruption_end();
    if (!ok && error->code == EEXIST)
        bt_error_advise(error, "add --force to replace it");
    return ok;
}

static bool run_symbolize(struct bt_call *call, struct bt_error *error)
{
    const char *path = call->operands.items[0], *output = bt_option_text(call, "output");
    BT_CLEANUP(bt_texts_deinit) bt_texts places = {0};
    const char *place;
    for (size_t position = 0; (place = bt_option_next(call, "debug-folder", &position));)
        bt_texts_add(&places, place);
    bool asks_servers = bt_option_given(call, "debuginfod");
    if (places.count == 0 && !asks_servers)
        return bt_fail_usage(error, "say where the debug files are with --debug-folder FOLDER, or "
                                    "download them with --debuginfod");
    if (!output || !*output || (strcmp(output, "-") == 0 && isatty(STDOUT_FILENO)))
        return bt_fail_usage(error, "name the file to write with -o OUT");

    BT_AUTO_INPUT input = {.checks_whole_file = true};
    if (!bt_input_open(&input, call, path, error))
        return false;
    BT_CLEANUP(bt_symbolized_deinit) struct bt_symbolized outcome = {0};
    BT_AUTO_CAPTURE *named = bt_symbolize(
        input.capture, &places, asks_servers, &outcome,
        bt_interruption_begin(asks_servers ? "downloading and naming" : "naming"), error);
    bt_interruption_end();
    if (!named)
        return bt_fail_within(error, "cannot name the code in %s", path);
    if (!save(call, named, output, error))
        return false;
    bt_array_for_each(binary, &outcome.named)
        bt_say("named %s", *binary);
    bt_array_for_each(binary, &outcome.unnamed)
        bt_say("found no debug file for %s", *binary);
    bt_array_for_each(problem, &outcome.problems)
        bt_warn("%s", *problem);
    return true;
}

const struct bt_command bt_symbolize_command = {
    .name = "symbolize",
    .operands = "FILE",
    .summary = "give a capture of a stripped program its names and lines",
    .details =
        "Searches each FOLDER, and all below it, for debug files and unstripped binaries. They "
        "are matched by build id, so their names do not matter, and a file from another build "
        "is never used. With --debuginfod, the build ids of the binaries that still lack lines are "
        "sent to the servers.",
    .example = "backtrail symbolize game.trail --debug-folder build/symbols -o named.trail\n"
               "backtrail symbolize game.trail --debuginfod -o named.trail",
    .options = {options, bt_file_options},
    .least_operands = 1,
    .most_operands = 1,
    .run = run_symbolize,
};
