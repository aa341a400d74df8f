#include "common/symbolize/symbolize.h"

#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/capture/copier.h"
#include "common/capture/roles.h"
#include "common/capture/scan.h"
#include "common/excerpts/heat.h"
#include "common/symbolize/debug_search.h"
#include "common/symbols/debuginfod.h"
#include "common/symbols/symbols.h"

struct symbolizer {
    const struct bt_capture *from;
    const struct bt_progress *progress;
    struct bt_debug_search search;
    struct bt_symbols **symbols; /* by binary; NULL when nothing was found for it */
    bt_excerpts *code;           /* by binary: the capture's, where there are symbols */
    bool *is_call_entry;         /* by stack */
    bool *is_named;              /* by stack: its frames come from a debug file */
};

static void symbolizer_deinit(struct symbolizer *symbolizer)
{
    for (uint32_t id = 0; id < bt_row_count(symbolizer->from, BT_TABLE_BINARIES); id++) {
        bt_symbols_close(symbolizer->symbols[id]);
        bt_excerpts_deinit(&symbolizer->code[id]);
    }
    free(symbolizer->code);
    free(symbolizer->symbols);
    bt_debug_search_deinit(&symbolizer->search);
    free(symbolizer->is_call_entry);
    free(symbolizer->is_named);
}

void bt_symbolized_deinit(struct bt_symbolized *outcome)
{
    bt_texts_deinit(&outcome->named);
    bt_texts_deinit(&outcome->unnamed);
    bt_texts_deinit(&outcome->problems);
}

/* ---- Copying ---- */

/* False when the files know no more of the place than the capture does. */
static bool resolve(struct symbolizer *symbolizer, const struct bt_location *location,
                    struct bt_resolved *resolved)
{
    const struct bt_function *function = bt_function_at(symbolizer->from, location->function);
    struct bt_symbols *symbols = symbolizer->symbols[function->binary];
    if (!symbols || !location->offset || function->flags & BT_FUNCTION_PLACEHOLDER)
        return false;
    bt_symbols_resolve(symbols, location->offset, resolved);
    return !resolved->is_unnamed &&
           (function->flags & BT_FUNCTION_UNNAMED || resolved->levels[0].line || !location->line);
}

static uint32_t add_frames(struct bt_copier *copier, uint32_t parent,
                           const struct bt_location *location, const struct bt_resolved *resolved,
                           uint32_t flags)
{
    uint32_t binary = bt_function_at(copier->from, location->function)->binary;
    return bt_add_resolved_frames(copier->to, parent,
                                  bt_copy_row(copier, BT_TABLE_BINARIES, binary), location->offset,
                                  resolved, flags);
}

static uint32_t name_stack(struct bt_copier *copier, enum bt_table_id table, uint32_t id)
{
    struct symbolizer *symbolizer = copier->context;
    const struct bt_stack *stack = bt_stack_at(copier->from, id);
    const struct bt_location *location = bt_location_at(copier->from, stack->location);
    uint32_t parent = bt_copy_row(copier, table, stack->parent);
    bool is_inlined = location->flags & BT_LOCATION_INLINED;
    symbolizer->is_named[id] = is_inlined && symbolizer->is_named[stack->parent];
    if (symbolizer->is_named[id])
        return parent;
    struct bt_resolved resolved;
    if (is_inlined || !resolve(symbolizer, location, &resolved)) {
        uint32_t same = bt_merge_row(copier, BT_TABLE_LOCATIONS, stack->location);
        return bt_add_stack(copier->to, (struct bt_stack){parent, same});
    }
    symbolizer->is_named[id] = true;
    if (symbolizer->is_call_entry[id])
        bt_resolved_drop_inlined(&resolved);
    return add_frames(copier, parent, location, &resolved, location->flags);
}

/* A zone's stack has one frame for each depth, so its addresses stand for their functions alone. */
static void mark_zones(struct symbolizer *symbolizer)
{
    for (uint32_t track = 1; track < bt_row_count(symbolizer->from, BT_TABLE_TRACKS); track++) {
        if (bt_track_at(symbolizer->from, track)->kind != BT_TRACK_ZONES)
            continue;
        BT_AUTO_SCAN scan = bt_scan_track(symbolizer->from, track, BT_ALL_TIME);
        for (const struct bt_event *event; (event = bt_scan_next(&scan));)
            for (uint32_t id = event->stack; id && !symbolizer->is_call_entry[id];
                 id = bt_stack_at(symbolizer->from, id)->parent)
                symbolizer->is_call_entry[id] = true;
    }
}

/* Only arcs ask for a location by itself. */
static uint32_t name_arc_end(struct bt_copier *copier, enum bt_table_id table, uint32_t id)
{
    const struct bt_location *location = bt_location_at(copier->from, id);
    struct bt_resolved resolved;
    if (!resolve(copier->context, location, &resolved))
        return bt_merge_row(copier, table, id);
    resolved.count = 1;
    uint32_t stack = add_frames(copier, 0, location, &resolved, 0);
    return bt_stack_at(copier->to, stack)->location;
}

struct recutting {
    struct symbolizer *symbolizer;
    const struct bt_capture *to; /* where binaries have the same ids */
};

static void cut_anew(void *context, uint32_t function, const struct bt_code_request *request,
                     bt_excerpts *excerpts)
{
    const struct recutting *recutting = context;
    struct symbolizer *symbolizer = recutting->symbolizer;
    uint32_t binary = bt_function_at(recutting->to, function)->binary;
    if (binary < bt_row_count(symbolizer->from, BT_TABLE_BINARIES) && symbolizer->symbols[binary])
        bt_excerpts_cut(symbolizer->symbols[binary], request, &symbolizer->code[binary], excerpts);
}

/* With names, functions have other bounds, lines and targets. */
static void copy_code(struct symbolizer *symbolizer, struct bt_copier *copier)
{
    uint32_t count = bt_row_count(copier->from, BT_TABLE_BINARIES);
    BT_AUTO_FREE bool *is_named = bt_allocate(count, sizeof *is_named);
    for (uint32_t id = 1; id < count; id++) {
        is_named[id] = symbolizer->symbols[id];
        if (is_named[id])
            bt_excerpts_load(copier->from, id, 0, &symbolizer->code[id]);
    }
    bt_copy_code(copier, is_named);
    bt_keep_code_of_whole_run(copier->to, cut_anew, &(struct recutting){symbolizer, copier->to});
}

static bool copy_with_names(struct symbolizer *symbolizer, struct bt_capture *to,
                            struct bt_error *error)
{
    BT_CLEANUP(bt_copier_deinit)
    struct bt_copier copier = {
        .to = to,
        .row_copiers = {[BT_TABLE_FUNCTIONS] = bt_merge_row,
                        [BT_TABLE_LOCATIONS] = name_arc_end,
                        [BT_TABLE_STACKS] = name_stack},
        .progress = symbolizer->progress,
        .context = symbolizer,
    };
    bt_copier_read_from(&copier, symbolizer->from);
    bt_copy_table(&copier, BT_TABLE_BINARIES);
    mark_zones(symbolizer);
    for (uint32_t id = 1, count = bt_row_count(copier.from, BT_TABLE_STACKS); id < count; id++) {
        bt_copy_row(&copier, BT_TABLE_STACKS, id);
        if (id % 4096 == 0 && !bt_progress_report(copier.progress, id, count, error))
            return false;
    }
    for (enum bt_table_id table = BT_TABLE_THREADS; table <= BT_TABLE_TRACKS; table++)
        bt_copy_table(&copier, table);
    for (uint32_t track = 1; track < bt_row_count(copier.from, BT_TABLE_TRACKS); track++) {
        if (!bt_copy_events(&copier, track, BT_ALL_TIME, error))
            return false;
    }
    bt_copy_table(&copier, BT_TABLE_ARCS);
    copy_code(symbolizer, &copier);
    bt_copier_finish(&copier, false);
    return true;
}

static void list_unnamed(const struct symbolizer *symbolizer, struct bt_symbolized *outcome)
{
    const struct bt_capture *capture = symbolizer->from;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_FUNCTIONS); id++) {
        const struct bt_function *function = bt_function_at(capture, id);
        const char *path = bt_string_at(capture, bt_binary_at(capture, function->binary)->path);
        if (function->flags & BT_FUNCTION_UNNAMED && !symbolizer->symbols[function->binary] &&
            *path != '[')
            bt_texts_add_once(&outcome->unnamed, path);
    }
}

static bool has_line(const char *text, const char *wanted)
{
    for (size_t length; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");
        if (length == strlen(wanted) && strncmp(text, wanted, length) == 0)
            return true;
    }
    return false;
}

/* A warning of missing names holds until all of its binaries have their debug files. */
static void copy_info(const struct symbolizer *symbolizer, struct bt_info *info)
{
    const struct bt_capture *from = symbolizer->from;
    bt_info_copy(info, &from->info);
    for (size_t i = info->warnings.count; i-- > 0;) {
        BT_AUTO_BUFFER subject = {0};
        struct bt_warning warning = bt_classify_warning(from, i, &subject);
        bool holds = strcmp(warning.code, BT_CODE_MISSING_NAMES) != 0;
        for (uint32_t id = 1; !holds && id < bt_row_count(from, BT_TABLE_BINARIES); id++) {
            const char *name = bt_path_name(bt_string_at(from, bt_binary_at(from, id)->path));
            holds = !symbolizer->symbols[id] && has_line(warning.subject, name);
        }
        if (!holds)
            bt_info_remove_warning(info, i);
    }
}

static bool refuse(const struct symbolizer *symbolizer, const struct bt_symbolized *outcome,
                   bool has_places, struct bt_error *error)
{
    const struct bt_capture *capture = symbolizer->from;
    const struct bt_binary *example = NULL; /* the one that the user most likely meant */
    int best_rank = 0;
    for (uint32_t id = bt_row_count(capture, BT_TABLE_BINARIES); id-- > 1;) {
        const struct bt_binary *binary = bt_binary_at(capture, id);
        bool is_unnamed = bt_texts_contain(&outcome->unnamed, bt_string_at(capture, binary->path));
        int rank = 1 + 2 * is_unnamed + (binary->flags & BT_BINARY_EXECUTABLE ? 1 : 0);
        if (binary->build_id && rank >= best_rank) {
            example = binary;
            best_rank = rank;
        }
    }
    if (!example)
        return bt_fail(error, "the capture has no build ids to match debug files by; link the "
                              "program with -Wl,--build-id and record it again");
    if (outcome->problems.count)
        return bt_fail(error, "%s", outcome->problems.items[0]);
    if (symbolizer->search.has_asked)
        return bt_fail(
            error,
            "%s has no debug file for a binary of the capture, such as %s with the build id %s",
            bt_debuginfod_servers(), bt_string_at(capture, example->path),
            bt_string_at(capture, example->build_id));
    if (!has_places)
        return bt_fail(error, "there is nothing to download: each binary that has a build id has "
                              "its names and lines");
    return bt_fail(error,
                   "no file there has the build id of a binary in the capture, such as %s for %s; "
                   "debug files must come from the very same build",
                   bt_string_at(capture, example->build_id), bt_string_at(capture, example->path));
}

static void warn_of_unread(const struct symbolizer *symbolizer, struct bt_info *info,
                           bt_texts *problems)
{
    size_t before = info->warnings.count;
    for (uint32_t id = 1; id < bt_row_count(symbolizer->from, BT_TABLE_BINARIES); id++) {
        const char *path = bt_string_at(symbolizer->from, bt_binary_at(symbolizer->from, id)->path);
        if (symbolizer->symbols[id])
            bt_warn_of_unread(info, path, bt_symbols_problem(symbolizer->symbols[id]));
    }
    for (size_t i = before; i < info->warnings.count; i++)
        bt_texts_add(problems, info->warnings.items[i]);
}

/* A stripped binary has the right build id too. Binaries keep their ids in the result. */
static void warn_of_stripped(const struct symbolizer *symbolizer, const struct bt_capture *result,
                             bt_texts *problems)
{
    for (uint32_t id = 1; id < bt_row_count(result, BT_TABLE_FUNCTIONS); id++) {
        const struct bt_function *function = bt_function_at(result, id);
        const struct bt_debug_match *match = &symbolizer->search.matches[function->binary];
        if (!(function->flags & BT_FUNCTION_UNNAMED) || !match->file || match->worth)
            continue;
        BT_AUTO_FREE char *problem =
            bt_format("%s is stripped, so some of its code keeps its addresses; give its debug "
                      "file, or the binary from before `strip`",
                      match->file->path);
        bt_texts_add_once(problems, problem);
    }
}

struct bt_capture *bt_symbolize(const struct bt_capture *capture, const bt_texts *places,
                                bool asks_servers, struct bt_symbolized *outcome,
                                const struct bt_progress *progress, struct bt_error *error)
{
    uint32_t binaries = bt_row_count(capture, BT_TABLE_BINARIES);
    uint32_t stacks = bt_row_count(capture, BT_TABLE_STACKS);
    BT_CLEANUP(symbolizer_deinit)
    struct symbolizer symbolizer = {
        .from = capture,
        .progress = progress,
        .symbols = bt_allocate(binaries, sizeof(struct bt_symbols *)),
        .code = bt_allocate(binaries, sizeof *symbolizer.code),
        .is_call_entry = bt_allocate(stacks, sizeof *symbolizer.is_call_entry),
        .is_named = bt_allocate(stacks, sizeof *symbolizer.is_named),
    };
    bt_debug_search_init(&symbolizer.search, capture, progress);
    bt_array_for_each(place, places)
        if (!bt_debug_search_place(&symbolizer.search, *place, error))
            return NULL;
    if (asks_servers && !bt_debug_search_servers(&symbolizer.search, &outcome->problems, error))
        return NULL;
    for (uint32_t id = 1; id < binaries; id++) {
        symbolizer.symbols[id] = bt_debug_search_open(&symbolizer.search, id);
        if (symbolizer.symbols[id])
            bt_texts_add_once(&outcome->named,
                              bt_string_at(capture, bt_binary_at(capture, id)->path));
    }
    list_unnamed(&symbolizer, outcome);
    if (outcome->named.count == 0 && !refuse(&symbolizer, outcome, places->count > 0, error))
        return NULL;
    struct bt_capture *result = bt_capture_create();
    copy_info(&symbolizer, &result->info);
    if (!copy_with_names(&symbolizer, result, error)) {
        bt_capture_destroy(result);
        return NULL;
    }
    warn_of_unread(&symbolizer, &result->info, &outcome->problems);
    warn_of_stripped(&symbolizer, result, &outcome->problems);
    return result;
}
