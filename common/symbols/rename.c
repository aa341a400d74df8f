#include "common/symbols/rename.h"

#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/capture/scan.h"
#include "common/symbols/elf_file.h"
#include "common/symbols/symbols.h"

#include <fts.h>

/* What was found for one of the capture's binaries. */
struct match {
    struct bt_image *file;
    int worth;
    struct bt_symbols *symbols;
};

struct renamer {
    const struct bt_capture *from;
    struct bt_capture *to;
    const struct bt_progress *progress;
    struct match *matches; /* by binary */
    bool *is_call_entry;   /* by stack */
    uint32_t *stacks;      /* the new id, by the old */
};

static void renamer_deinit(struct renamer *renamer)
{
    for (uint32_t id = 0; id < bt_row_count(renamer->from, BT_TABLE_BINARIES); id++) {
        bt_symbols_close(renamer->matches[id].symbols);
        bt_image_release(renamer->matches[id].file);
    }
    free(renamer->matches);
    free(renamer->is_call_entry);
    free(renamer->stacks);
    bt_capture_destroy(renamer->to);
}

void bt_renaming_deinit(struct bt_renaming *renaming)
{
    bt_texts_deinit(&renaming->renamed);
    bt_texts_deinit(&renaming->unnamed);
}

/* ---- Finding the files ---- */

/* 0 for a stripped binary, which may lie beside its debug file and has the same build id. */
static int worth_of(const struct bt_image *file)
{
    BT_AUTO_ELF *elf = bt_elf_begin(file->fd, ELF_C_READ);
    GElf_Shdr header;
    return (bt_elf_find_section(elf, ".debug_info", &header) ? 2 : 0) +
           (bt_elf_find_section(elf, ".symtab", &header) ? 1 : 0);
}

static void consider(struct renamer *renamer, const char *path)
{
    struct bt_error ignored;
    BT_AUTO_IMAGE *file = bt_image_open(path, &ignored);
    for (uint32_t id = 1; file && id < bt_row_count(renamer->from, BT_TABLE_BINARIES); id++) {
        /* perf keeps only the first 20 bytes of a longer one. */
        const char *wanted = bt_string_at(renamer->from, bt_binary_at(renamer->from, id)->build_id);
        bool is_same = strlen(wanted) == 40 ? bt_text_starts_with(file->build_id, wanted)
                                            : *wanted && strcmp(file->build_id, wanted) == 0;
        struct match *match = &renamer->matches[id];
        int worth = is_same ? worth_of(file) : 0;
        if (is_same && (!match->file || worth > match->worth)) {
            bt_image_release(match->file);
            *match = (struct match){bt_image_retain(file), worth, NULL};
        }
    }
}

/* Links to files are followed, as in a .build-id folder; links to folders only when named. */
static bool search(struct renamer *renamer, char *place, struct bt_error *error)
{
    FTS *tree = fts_open((char *[]){place, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!tree)
        return bt_fail_errno(error, errno, "cannot search %s", place);
    bool is_good = true;
    for (const FTSENT *entry; is_good && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
            consider(renamer, entry->fts_path);
        if (entry->fts_level == FTS_ROOTLEVEL && entry->fts_errno)
            is_good = bt_fail_errno(error, entry->fts_errno, "cannot search %s", place);
        is_good = is_good && bt_progress_report(renamer->progress, 0, 0, error);
    }
    fts_close(tree);
    return is_good;
}

static bool has_code(const struct bt_image *file)
{
    BT_AUTO_ELF *elf = bt_elf_begin(file->fd, ELF_C_READ);
    GElf_Shdr header;
    return bt_elf_find_section(elf, ".text", &header);
}

static void open_symbols(struct match *match)
{
    BT_AUTO_IMAGE *absent = bt_image_create(BT_IMAGE_UNREADABLE, "", match->file->build_id);
    match->symbols = bt_symbols_open(has_code(match->file) ? match->file : absent,
                                     &(struct bt_symbols_options){.debug_file = match->file->path});
}

/* ---- Copying ---- */

/* Rows of these tables keep their ids, so that events need no other change than their stacks. */
static void copy_table(struct renamer *renamer, enum bt_table_id table)
{
    for (uint32_t id = 1; id < bt_row_count(renamer->from, table); id++)
        bt_append_row(renamer->to, table, bt_row_at(renamer->from, table, id));
}

static uint32_t copy_location(struct renamer *renamer, uint32_t id)
{
    struct bt_location location = *bt_location_at(renamer->from, id);
    location.function =
        bt_add_function(renamer->to, *bt_function_at(renamer->from, location.function));
    return bt_add_location(renamer->to, location);
}

/* False when the files know no more of the place than the capture does. */
static bool resolve(struct renamer *renamer, const struct bt_location *location,
                    struct bt_resolved *resolved)
{
    const struct bt_function *function = bt_function_at(renamer->from, location->function);
    struct bt_symbols *symbols = renamer->matches[function->binary].symbols;
    if (!symbols || !location->offset || function->flags & BT_FUNCTION_PLACEHOLDER)
        return false;
    bt_symbols_resolve(symbols, location->offset, resolved);
    return !resolved->is_unnamed &&
           (function->flags & BT_FUNCTION_UNNAMED || resolved->levels[0].line || !location->line);
}

static uint32_t rename_stack(struct renamer *renamer, uint32_t id, bool *is_renamed)
{
    const struct bt_stack *stack = bt_stack_at(renamer->from, id);
    const struct bt_location *location = bt_location_at(renamer->from, stack->location);
    uint32_t parent = renamer->stacks[stack->parent];
    bool is_inlined = location->flags & BT_LOCATION_INLINED;
    is_renamed[id] = is_inlined && is_renamed[stack->parent];
    if (is_renamed[id])
        return parent;
    struct bt_resolved resolved;
    if (is_inlined || !resolve(renamer, location, &resolved))
        return bt_add_stack(renamer->to,
                            (struct bt_stack){parent, copy_location(renamer, stack->location)});
    is_renamed[id] = true;
    if (renamer->is_call_entry[id])
        bt_resolved_drop_inlined(&resolved);
    return bt_add_resolved_frames(renamer->to, parent,
                                  bt_function_at(renamer->from, location->function)->binary,
                                  location->offset, &resolved, location->flags);
}

/* A zone's stack has one frame for each depth, so its addresses stand for their functions alone. */
static void mark_zones(struct renamer *renamer)
{
    for (uint32_t track = 1; track < bt_row_count(renamer->from, BT_TABLE_TRACKS); track++) {
        if (bt_track_at(renamer->from, track)->kind != BT_TRACK_ZONES)
            continue;
        BT_AUTO_SCAN scan = bt_scan_track(renamer->from, track, BT_ALL_TIME);
        for (const struct bt_event *event; (event = bt_scan_next(&scan));)
            for (uint32_t id = event->stack; id && !renamer->is_call_entry[id];
                 id = bt_stack_at(renamer->from, id)->parent)
                renamer->is_call_entry[id] = true;
    }
}

static uint32_t rename_arc_end(struct renamer *renamer, uint32_t id)
{
    const struct bt_location *location = bt_location_at(renamer->from, id);
    struct bt_resolved resolved;
    if (!resolve(renamer, location, &resolved))
        return copy_location(renamer, id);
    resolved.count = 1;
    uint32_t stack = bt_add_resolved_frames(
        renamer->to, 0, bt_function_at(renamer->from, location->function)->binary, location->offset,
        &resolved, 0);
    return bt_stack_at(renamer->to, stack)->location;
}

static bool copy_rows(struct renamer *renamer, struct bt_error *error)
{
    const struct bt_capture *from = renamer->from;
    uint32_t count = bt_row_count(from, BT_TABLE_STACKS);
    BT_AUTO_FREE bool *is_renamed = bt_allocate(count, sizeof *is_renamed);
    copy_table(renamer, BT_TABLE_STRINGS);
    copy_table(renamer, BT_TABLE_BINARIES);
    mark_zones(renamer);
    for (uint32_t id = 1; id < count; id++) {
        renamer->stacks[id] = rename_stack(renamer, id, is_renamed);
        if (id % 4096 == 0 && !bt_progress_report(renamer->progress, id, count, error))
            return false;
    }
    copy_table(renamer, BT_TABLE_THREADS);
    copy_table(renamer, BT_TABLE_METRICS);
    copy_table(renamer, BT_TABLE_TRACKS);
    for (uint32_t id = 1; id < bt_row_count(from, BT_TABLE_ARCS); id++) {
        struct bt_arc arc = *bt_arc_at(from, id);
        arc.caller = rename_arc_end(renamer, arc.caller);
        arc.callee = rename_arc_end(renamer, arc.callee);
        bt_add_arc(renamer->to, arc);
    }
    return true;
}

static bool copy_events(struct renamer *renamer, struct bt_error *error)
{
    uint32_t count = bt_row_count(renamer->from, BT_TABLE_TRACKS);
    for (uint32_t track = 1; track < count; track++) {
        bool has_stacks = bt_track_at(renamer->from, track)->kind != BT_TRACK_MARKS;
        BT_AUTO_SCAN scan = bt_scan_track(renamer->from, track, BT_ALL_TIME);
        for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
            struct bt_event copy = *event;
            if (has_stacks)
                copy.stack = renamer->stacks[event->stack];
            if (!bt_add_event(renamer->to, track, &copy, error))
                return false;
        }
        if (!bt_progress_report(renamer->progress, track, count, error))
            return false;
    }
    return true;
}

static void list_unnamed(const struct renamer *renamer, struct bt_renaming *renaming)
{
    const struct bt_capture *capture = renamer->from;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_FUNCTIONS); id++) {
        const struct bt_function *function = bt_function_at(capture, id);
        const char *path = bt_string_at(capture, bt_binary_at(capture, function->binary)->path);
        if (function->flags & BT_FUNCTION_UNNAMED && !renamer->matches[function->binary].file &&
            *path != '[')
            bt_texts_add_once(&renaming->unnamed, path);
    }
}

/* The warnings that advise this very step are out of date once nothing is left to name. */
static void copy_info(struct renamer *renamer, const struct bt_renaming *renaming)
{
    bt_info_copy(&renamer->to->info, &renamer->from->info);
    bt_texts *warnings = &renamer->to->info.warnings;
    for (size_t i = warnings->count; i-- > 0;) {
        bool still_holds = !strstr(warnings->items[i], "`backtrail symbolize`");
        bt_array_for_each(path, &renaming->unnamed)
            still_holds |= strstr(warnings->items[i], bt_path_name(*path)) != NULL;
        if (!still_holds) {
            free(warnings->items[i]);
            bt_array_remove(warnings, i, 1);
        }
    }
}

static bool refuse(const struct renamer *renamer, const struct bt_renaming *renaming,
                   struct bt_error *error)
{
    const struct bt_capture *capture = renamer->from;
    const struct bt_binary *example = NULL; /* the one that the user most likely meant */
    int best_rank = 0;
    for (uint32_t id = bt_row_count(capture, BT_TABLE_BINARIES); id-- > 1;) {
        const struct bt_binary *binary = bt_binary_at(capture, id);
        bool is_unnamed = bt_texts_contain(&renaming->unnamed, bt_string_at(capture, binary->path));
        int rank = 1 + 2 * is_unnamed + (binary->flags & BT_BINARY_EXECUTABLE ? 1 : 0);
        if (binary->build_id && rank >= best_rank) {
            example = binary;
            best_rank = rank;
        }
    }
    if (!example)
        return bt_fail(error, "the capture has no build ids to match debug files by; link the "
                              "program with -Wl,--build-id and record it again");
    return bt_fail(error,
                   "no file there has the build id of a binary in the capture, such as %s for %s; "
                   "debug files must come from the very same build",
                   bt_string_at(capture, example->build_id), bt_string_at(capture, example->path));
}

struct bt_capture *bt_rename_capture(const struct bt_capture *capture, const bt_texts *places,
                                     struct bt_renaming *renaming,
                                     const struct bt_progress *progress, struct bt_error *error)
{
    uint32_t binaries = bt_row_count(capture, BT_TABLE_BINARIES);
    uint32_t stacks = bt_row_count(capture, BT_TABLE_STACKS);
    BT_CLEANUP(renamer_deinit)
    struct renamer renamer = {
        .from = capture,
        .to = bt_capture_create(),
        .progress = progress,
        .matches = bt_allocate(binaries, sizeof *renamer.matches),
        .is_call_entry = bt_allocate(stacks, sizeof *renamer.is_call_entry),
        .stacks = bt_allocate(stacks, sizeof *renamer.stacks),
    };
    bt_array_for_each(place, places)
        if (!search(&renamer, *place, error))
            return NULL;
    for (uint32_t id = 1; id < binaries; id++) {
        if (!renamer.matches[id].file)
            continue;
        open_symbols(&renamer.matches[id]);
        bt_texts_add_once(&renaming->renamed,
                          bt_string_at(capture, bt_binary_at(capture, id)->path));
    }
    list_unnamed(&renamer, renaming);
    if (renaming->renamed.count == 0 && !refuse(&renamer, renaming, error))
        return NULL;
    copy_info(&renamer, renaming);
    if (!copy_rows(&renamer, error) || !copy_events(&renamer, error))
        return NULL;
    struct bt_capture *result = renamer.to;
    renamer.to = NULL;
    bt_capture_finish(result);
    return result;
}
