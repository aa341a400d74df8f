#include "analyzer/cli/input.h"

#include "analyzer/cli/terminal.h"
#include "analyzer/formats/perf/events.h"
#include "analyzer/model/folding.h"
#include "analyzer/model/hitches.h"
#include "analyzer/model/hitches/own_code.h"
#include "analyzer/model/warnings.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/capture/naming.h"
#include "common/symbols/advice.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#define MOST_THREADS_NAMED 8

const struct bt_option bt_file_options[] = {
    {.name = "binary",
     .value = "EXECUTABLE",
     .help = "the program that wrote a gmon.out, or whose code is wanted"},
    {.name = "sum", .value = "FILE", .help = "another gmon.out of it, to be added; repeatable"},
    {.name = "capture", .value = "N", .help = "which capture of an XML file, from 1"},
    {0},
};

const struct bt_option bt_selection_options[] = {
    {.name = "from", .value = "TIME", .help = "begin this long after the capture's start: 1.5s"},
    {.name = "to", .value = "TIME", .help = "end this long after the capture's start"},
    {.name = "thread", .value = "TID|NAME", .help = "only this thread or process; repeatable"},
    {.name = "metric",
     .value = "NAME",
     .help = "cpu, wait, wall, zones, gpu, an event or a sample type"},
    {.name = "hide-inlined", .help = "count inlined functions as part of their callers"},
    {.name = "fold-inlined", .help = "the same as --hide-inlined"},
    {.name = "own",
     .value = "PATTERN",
     .help = "count these binaries as the program's own; repeatable"},
    {0},
};

const struct bt_option bt_collapse_options[] = {
    {.name = "collapse",
     .value = "PATTERN",
     .help = "show each of these binaries as one frame; repeatable"},
    {0},
};

static void print_warnings(const struct bt_call *call, const char *path,
                           const struct bt_capture *capture)
{
    bt_texts warnings = {0};
    bt_warnings_list(capture, &warnings);
    bt_array_for_each(warning, &warnings) {
        if (call->operands.count > 1)
            bt_warn("%s: %s", path, *warning);
        else
            bt_warn("%s", *warning);
    }
    bt_texts_deinit(&warnings);
}

static void advise_binary(const char *path, struct bt_error *error)
{
    bt_texts likely = {0};
    bt_suggest_binaries(path, &likely);
    BT_AUTO_FREE char *word = bt_text_shell_word(likely.count ? likely.items[0] : "EXECUTABLE");
    bt_error_advise(error, "%s --binary %s", likely.count ? "try" : "name the program with", word);
    bt_texts_deinit(&likely);
}

static bool open_file(const struct bt_call *call, const char *path, bool wants_all,
                      bool defers_checks, bt_captures *captures, struct bt_error *error)
{
    BT_AUTO_FREE const char **more_paths = bt_allocate(call->options.count + 1, sizeof *more_paths);
    BT_AUTO_FREE size_t *chosen = bt_allocate(call->options.count + 1, sizeof *chosen);
    struct bt_open_options options = {
        .binary = bt_option_text(call, "binary"),
        .more_paths = more_paths,
        .chosen = chosen,
        .defers_checks = defers_checks,
        .progress = bt_terminal_progress(bt_path_name(path)),
    };
    const char *value;
    for (size_t position = 0; (value = bt_option_next(call, "sum", &position));)
        more_paths[options.more_count++] = value;
    for (size_t position = 0; (value = bt_option_next(call, "capture", &position));) {
        int64_t number;
        if (!bt_parse_integer(value, 1, INT32_MAX, &number, error))
            return bt_fail_option(error, "capture");
        chosen[options.chosen_count++] = (size_t)number - 1;
    }

    size_t first = captures->count;
    struct bt_capture *only = NULL;
    BT_AUTO_FREE char *file = bt_path_or_capture(path);
    bool is_open = wants_all ? bt_open_captures(file, &options, captures, error)
                             : (only = bt_open_capture(file, &options, error)) != NULL;
    bt_terminal_clear_progress();
    if (!is_open && error->code == BT_NEEDS_BINARY && !options.binary)
        advise_binary(path, error);
    if (only)
        bt_array_push(captures, only);
    for (size_t i = first; i < captures->count; i++)
        print_warnings(call, path, captures->items[i]);
    return is_open;
}

bool bt_input_list(const char *path, bt_texts *paths, struct bt_error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        bt_texts_add(paths, path);
        return true;
    }
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, versionsort);
    if (count < 0)
        return bt_fail_errno(error, errno, "cannot list %s", path);
    size_t before = paths->count;
    bool has_captures = false;
    for (int i = 0; i < count; i++)
        has_captures |= bt_name_is_capture(entries[i]->d_name);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        BT_AUTO_FREE char *file = bt_format("%s/%s", path, name);
        if (has_captures ? bt_name_is_capture(name)
                         : *name != '.' && stat(file, &status) == 0 && S_ISREG(status.st_mode))
            bt_texts_add(paths, file);
        free(entries[i]);
    }
    free((void *)entries);
    return paths->count > before || bt_fail(error, "the folder %s has no runs in it", path);
}

bool bt_input_open_all(const struct bt_call *call, const char *path, bt_captures *captures,
                       struct bt_error *error)
{
    return open_file(call, path, true, false, captures, error);
}

/* From the capture's start; `to` is negative when it is not given. */
static bool read_range(const struct bt_call *call, struct bt_range *range, struct bt_error *error)
{
    *range = (struct bt_range){0, -1};
    if (!bt_option_duration(call, "from", &range->from, error) ||
        !bt_option_duration(call, "to", &range->to, error))
        return false;
    return range->to < 0 || range->from < range->to ||
           bt_fail_usage(error,
                         "--to must be later than --from; both count from the capture's start");
}

bool bt_input_open(struct bt_input *input, const struct bt_call *call, const char *path,
                   struct bt_error *error)
{
    /* A mistake in the command line should not cost the wait for a large file. */
    struct bt_range range;
    bt_captures captures = {0};
    if (!read_range(call, &range, error) ||
        !open_file(call, path, false, !input->checks_whole_file, &captures, error))
        return false;
    input->path = path;
    input->capture = captures.items[0];
    input->knew_of_bad_block = atomic_load(&input->capture->found_bad_block);
    bt_array_deinit(&captures);
    return bt_input_select(call, input->capture, &input->selection, error);
}

void bt_input_deinit(struct bt_input *input)
{
    if (input->capture && !input->knew_of_bad_block &&
        atomic_load(&input->capture->found_bad_block))
        bt_warn("%s: " BT_WARNING_BAD_BLOCK, input->path);
    else if (input->capture && atomic_load(&input->capture->found_bad_digest))
        bt_warn("%s: " BT_WARNING_BAD_DIGEST, input->path);
    bt_selection_deinit(&input->selection);
    bt_capture_destroy(input->capture);
}

void bt_input_advise_on_names(const struct bt_input *input, uint32_t binary)
{
    if (!binary)
        return;
    BT_AUTO_FREE char *file = bt_text_shell_word(input->path);
    BT_AUTO_FREE char *command =
        bt_format("run `backtrail symbolize %s --debuginfod -o named.trail` (or --debug-folder "
                  "FOLDER, for your own debug files)",
                  file);
    BT_AUTO_FREE char *advice = bt_advise_on_names(input->capture, binary, command);
    fflush(stdout);
    bt_say("%s", advice);
}

static bool select_range(const struct bt_call *call, const struct bt_info *info,
                         struct bt_selection *selection, struct bt_error *error)
{
    struct bt_range range;
    if (!read_range(call, &range, error))
        return false;
    if (!range.from && range.to < 0)
        return true;
    int64_t length = info->end - info->start;
    if (info->untimed)
        return bt_fail(error, "--from and --to need a time axis, and this file's format has none");
    if (range.from > length)
        return bt_fail(error, "--from %s is past the end of the capture, which is %s long",
                       bt_option_text(call, "from"), bt_show_duration((double)length).text);
    selection->range.from = info->start + range.from;
    if (range.to >= 0 && range.to < length)
        selection->range.to = info->start + range.to;
    return true;
}

static bool fail_on_thread(const struct bt_capture *capture, const char *name,
                           struct bt_error *error)
{
    BT_AUTO_BUFFER list = {0};
    size_t named = 0;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_THREADS); id++) {
        const struct bt_thread *thread = bt_thread_at(capture, id);
        if (!(thread->flags & BT_THREAD_FOREIGN) && named++ < MOST_THREADS_NAMED)
            bt_buffer_add_format(&list, "%s%lld %s", list.count ? ", " : "; it has ",
                                 (long long)thread->tid, bt_string_at(capture, thread->name));
    }
    return bt_fail(error, "the capture has no thread '%s'%s%s", name, bt_buffer_text(&list),
                   named > MOST_THREADS_NAMED ? " and more, which 'backtrail info' lists" : "");
}

/* perf's events have names such as `cpu/cycles:ppp/`, so the event alone will do when only one
 * metric has it. */
static uint32_t find_metric(const struct bt_capture *capture, const char *name)
{
    uint32_t found = bt_metric_find(capture, name), matches = 0;
    if (found)
        return found;
    BT_AUTO_FREE char *of_all_cores = bt_perf_metric_name(name);
    if ((found = bt_metric_find(capture, of_all_cores))) {
        bt_warn("'%s' is counted together with that of the other kinds of core, as '%s'", name,
                of_all_cores);
        return found;
    }
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_METRICS); id++) {
        BT_AUTO_FREE char *parts = bt_copy_text(bt_metric_name(capture, id));
        char *rest = strchr(parts, '/') ? strchr(parts, '/') + 1 : parts;
        if (strcasecmp(strsep(&rest, ":/,"), name) == 0) {
            found = id;
            matches++;
        }
    }
    return matches == 1 ? found : 0;
}

static bool fail_on_metric(const struct bt_capture *capture, const char *name,
                           struct bt_error *error)
{
    BT_AUTO_BUFFER list = {0};
    bt_ids metrics = {0};
    bt_metrics_list_choices(capture, &metrics);
    bt_array_for_each(metric, &metrics)
        bt_buffer_add_format(&list, "%s%s", list.count ? ", " : "; it has ",
                             bt_metric_name(capture, *metric));
    bt_array_deinit(&metrics);
    if (strcmp(name, "gpu") == 0)
        bt_buffer_add_text(&list, "; recording with --gpu adds it");
    return bt_fail(error, "the capture has no metric '%s'%s", name, bt_buffer_text(&list));
}

static void select_binaries(const struct bt_call *call, const char *option,
                            const struct bt_capture *capture, bt_texts *patterns)
{
    const char *pattern;
    for (size_t position = 0; (pattern = bt_option_next(call, option, &position));) {
        bt_texts_add(patterns, pattern);
        bool has_match = false;
        for (uint32_t binary = 1; binary < bt_row_count(capture, BT_TABLE_BINARIES); binary++)
            has_match |= bt_binary_matches(capture, binary, pattern);
        if (!has_match)
            bt_warn("--%s %s matches no binary; 'backtrail report --by binary' lists them", option,
                    pattern);
    }
}

bool bt_input_select(const struct bt_call *call, const struct bt_capture *capture,
                     struct bt_selection *selection, struct bt_error *error)
{
    bt_selection_init(selection, capture);
    selection->folds_inlined =
        bt_option_given(call, "hide-inlined") || bt_option_given(call, "fold-inlined");
    select_binaries(call, "collapse", capture, &selection->collapsed);
    select_binaries(call, "own", capture, &selection->own);
    if (selection->collapsed.count && !bt_capture_can_collapse(capture))
        bt_warn("a gmon.out has no stacks, so nothing is collapsed");
    if (!select_range(call, &capture->info, selection, error))
        return false;
    const char *name;
    for (size_t position = 0; (name = bt_option_next(call, "thread", &position));) {
        if (!bt_selection_add_named_threads(selection, capture, name))
            return fail_on_thread(capture, name, error);
    }
    name = bt_option_text(call, "metric");
    if (name)
        selection->metric = find_metric(capture, name);
    return !name || selection->metric || fail_on_metric(capture, name, error);
}

bool bt_input_select_hitch(struct bt_input *input, const struct bt_call *call, int64_t number,
                           struct bt_error *error)
{
    uint32_t wall = bt_metric_find(input->capture, "wall");
    if (wall && !bt_option_given(call, "metric"))
        input->selection.metric = wall;
    struct bt_hitch_options options = {.zone = bt_option_text(call, "zone"),
                                       .busy = bt_option_given(call, "busy")};
    return bt_hitch_select(&input->selection, input->capture, &options, (uint64_t)number, error);
}
