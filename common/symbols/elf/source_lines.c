#include "common/symbols/elf/source_lines.h"

#include "common/symbols/by_address.h"
#include "common/symbols/elf/inlined_calls.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#define DEEPEST_SCOPE 128
/* libdw keeps about 70 bytes for each row of a line table that it has read, so past this many the
 * file is suspended. More are allowed where there are more units, which libdw must then pass again.
 */
#define MOST_ROWS_HELD 100000
#define ROWS_PER_UNIT 64
/* Passing a unit takes a microsecond or two. Resting leads to that so seldom that it takes about a
 * thousandth of the time. */
#define DELAY_PER_UNIT BT_MILLISECOND
#define MOST_TIME_SAVED_UP (30 * BT_SECOND)

/* A range of code, and the unit or the function that it belongs to. */
struct span {
    uint64_t start;
    uint64_t end;
    size_t owner;
};

typedef BT_ARRAY(struct span) spans;

struct unit_index {
    const struct bt_line_table *rows; /* NULL when there are none */
    bool is_assembly;
    BT_ARRAY(struct indexed_function {
        void *entry;
        struct bt_inlined_calls *calls; /* read on first use */
    }) functions;
    spans function_spans;
};

struct compilation_unit {
    void *entry;        /* has the line table */
    void *scopes;       /* has the functions; another entry with -gsplit-dwarf */
    bool lacks_entries; /* its .dwo file is missing */
    struct unit_index *index;
};

/* libdw's own lookups need .debug_aranges, which clang leaves out, and walk a whole unit for each
 * address. So units are indexed at once, and their functions on first use. What has been used once
 * is kept without libdw, so that the file can be suspended. */
struct bt_source_lines {
    struct bt_dwarf_file file;
    BT_ARRAY(struct compilation_unit) units;
    spans unit_spans;
    size_t all_units; /* with those that have no code */
    int64_t may_suspend_from;
    struct bt_declarations declarations;
    struct bt_error *problem;
};

#define note_problem(lines, ...)                                                                   \
    (*(lines)->problem->message ? (void)0 : bt_error_set((lines)->problem, __VA_ARGS__))

static bool add_spans(struct bt_source_lines *lines, spans *list, Dwarf_Die *die, size_t owner)
{
    size_t before = list->count;
    Dwarf_Addr base, start, end;
    ptrdiff_t next = 0;
    while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0)
        if (start > 1 && start < end) /* linkers move what they discard to 0 or 1 */
            bt_array_push(list, (struct span){start, end, owner});
    if (next < 0 && list == &lines->unit_spans)
        note_problem(lines, "the addresses of a unit cannot be read: %s", dwarf_errmsg(-1));
    return list->count > before;
}

static const struct span *find_span(const spans *list, uint64_t address)
{
    size_t after = bt_count_up_to(list, address);
    return after > 0 && address < list->items[after - 1].end ? &list->items[after - 1] : NULL;
}

static void note_missing_split(struct bt_source_lines *lines, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &attribute));
    if (!name)
        name = dwarf_formstring(dwarf_attr(unit, DW_AT_GNU_dwo_name, &attribute));
    const char *version = dwfl_version(NULL);
    note_problem(lines, "inlined functions are in %s, which is missing or unreadable%s",
                 name ? name : "a .dwo file",
                 strverscmp(version, "0.191") < 0
                     ? "; a .dwp package in its place needs elfutils 0.191 or later"
                     : ", or in a .dwp package beside the binary");
}

static void index_units(struct bt_source_lines *lines)
{
    Dwarf_Die die, split;
    uint8_t type;
    int status;
    for (Dwarf_CU *next = NULL; (status = dwarf_get_units(lines->file.dwarf, next, &next, NULL,
                                                          &type, &die, &split)) == 0;) {
        lines->all_units++;
        if (!die.addr || dwarf_tag(&die) == DW_TAG_invalid)
            note_problem(lines, "a unit of .debug_info is damaged, or of an unknown version");
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        struct compilation_unit unit = {die.addr, split.addr ? split.addr : die.addr,
                                        .lacks_entries = type == DW_UT_skeleton && !split.addr};
        lines->file.needs_handle |= split.addr != NULL;
        if (unit.lacks_entries)
            note_missing_split(lines, &die);
        if (add_spans(lines, &lines->unit_spans, &die, lines->units.count))
            bt_array_push(&lines->units, unit);
    }
    if (status < 0)
        note_problem(lines, ".debug_info is damaged: %s", dwarf_errmsg(-1));
    bt_array_sort(&lines->unit_spans, bt_compare_starts);
}

struct bt_source_lines *bt_source_lines_open(Elf *elf, const struct bt_symbols_options *options,
                                             const struct bt_symbol_table *symbols,
                                             struct bt_error *problem)
{
    struct bt_source_lines *lines = bt_new(struct bt_source_lines);
    lines->file.unpacked.scratch_folder = options->scratch_folder;
    lines->declarations.tables.scratch_folder = options->scratch_folder;
    lines->declarations.symbols = symbols;
    lines->declarations.file = &lines->file;
    lines->problem = problem;
    struct bt_error error;
    if (!bt_dwarf_file_init(&lines->file, elf, options->shared_debug_file, &error))
        note_problem(lines, "%s", error.message);
    if (lines->file.dwarf)
        index_units(lines);
    if (lines->units.count > 0)
        return lines;
    bt_source_lines_close(lines);
    return NULL;
}

static void destroy_index(struct unit_index *index)
{
    bt_array_for_each(function, &index->functions)
        bt_inlined_calls_destroy(function->calls);
    bt_array_deinit(&index->functions);
    bt_array_deinit(&index->function_spans);
    free(index);
}

void bt_source_lines_close(struct bt_source_lines *lines)
{
    if (!lines)
        return;
    bt_array_for_each(unit, &lines->units)
        if (unit->index)
            destroy_index(unit->index);
    bt_array_deinit(&lines->units);
    bt_array_deinit(&lines->unit_spans);
    bt_declarations_deinit(&lines->declarations);
    bt_dwarf_file_deinit(&lines->file);
    free(lines);
}

static bool is_named_scope(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_module || tag == DW_TAG_subprogram;
}

static void index_functions(struct bt_source_lines *lines, struct unit_index *unit,
                            Dwarf_Die *scope, int depth)
{
    Dwarf_Die die;
    int status = depth > DEEPEST_SCOPE ? 1 : dwarf_child(scope, &die);
    for (; status == 0; status = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram &&
            add_spans(lines, &unit->function_spans, &die, unit->functions.count)) {
            bt_array_push(&unit->functions, (struct indexed_function){.entry = die.addr});
            bt_declarations_add_function(&lines->declarations, &die,
                                         bt_array_last(&unit->function_spans).start);
        }
        if (is_named_scope(tag) || tag == DW_TAG_lexical_block)
            index_functions(lines, unit, &die, depth + 1);
    }
    if (status < 0)
        note_problem(lines, ".debug_info is damaged: %s", dwarf_errmsg(-1));
}

static void index_unit(struct bt_source_lines *lines, struct compilation_unit *unit)
{
    struct unit_index *index = unit->index = bt_new(struct unit_index);
    Dwarf_Die die, scopes;
    if (!bt_dwarf_file_entry(&lines->file, unit->entry, &die) ||
        !bt_dwarf_file_entry(&lines->file, unit->scopes, &scopes)) {
        note_problem(lines, ".debug_info is damaged: %s", dwarf_errmsg(-1));
        return;
    }
    index->rows = bt_line_tables_rows(&lines->declarations.tables, &die);
    if (!index->rows && dwarf_hasattr(&die, DW_AT_stmt_list))
        note_problem(lines, "a line table cannot be read: %s", dwarf_errmsg(-1));
    index->is_assembly = dwarf_srclang(&die) == DW_LANG_Mips_Assembler;
    index_functions(lines, index, &scopes, 0);
    bt_array_sort(&index->function_spans, bt_compare_starts);
}

static void suspend(struct bt_source_lines *lines)
{
    bt_dwarf_file_suspend(&lines->file);
    lines->declarations.tables.rows_read = 0;
}

/* With its functions indexed; NULL when no unit has the address. */
static struct compilation_unit *unit_at(struct bt_source_lines *lines, uint64_t address)
{
    const struct span *span = lines ? find_span(&lines->unit_spans, address) : NULL;
    struct compilation_unit *unit = span ? &lines->units.items[span->owner] : NULL;
    if (!unit || unit->index)
        return unit;
    if (lines->declarations.tables.rows_read > MOST_ROWS_HELD + ROWS_PER_UNIT * lines->all_units)
        suspend(lines);
    index_unit(lines, unit);
    return unit;
}

bool bt_source_lines_rest(struct bt_source_lines *lines)
{
    if (!lines)
        return true;
    int64_t now = bt_now(), from = BT_MAX(lines->may_suspend_from, now - MOST_TIME_SAVED_UP);
    bool must_wait = lines->file.dwarf && from > now;
    if (lines->file.dwarf && !must_wait) {
        suspend(lines);
        lines->may_suspend_from = from + (int64_t)lines->all_units * DELAY_PER_UNIT;
    }
    bt_dwarf_file_rest(&lines->file);
    bt_line_tables_rest(&lines->declarations.tables);
    return !must_wait;
}

uint64_t bt_source_lines_key(struct bt_source_lines *lines, uint64_t address)
{
    const struct compilation_unit *unit = unit_at(lines, address);
    struct bt_line_row row;
    return unit && bt_line_table_find(unit->index->rows, address, &row) ? row.address + 1 : 0;
}

void bt_source_lines_find(struct bt_source_lines *lines, uint64_t address,
                          const struct bt_symbol *symbol, struct bt_resolved *resolved)
{
    resolved->count = 1;
    resolved->levels[0] = bt_level_named("");
    struct compilation_unit *unit = unit_at(lines, address);
    if (!unit)
        return;
    const struct span *span = find_span(&unit->index->function_spans, address);
    if (span) {
        struct indexed_function *function = &unit->index->functions.items[span->owner];
        if (!function->calls)
            function->calls = bt_inlined_calls_read(&lines->declarations, function->entry);
        if (!bt_inlined_calls_find(function->calls, &lines->declarations, address, resolved))
            return;
    } else if (symbol && !unit->lacks_entries) {
        resolved->levels[0] = bt_declarations_symbol_level(
            &lines->declarations, unit->index->is_assembly ? NULL : unit->index->rows, symbol);
    }

    struct bt_line_row row;
    if (bt_line_table_find(unit->index->rows, address, &row) && row.line) {
        resolved->levels[resolved->count - 1].file = row.file;
        resolved->levels[resolved->count - 1].line = row.line;
    }
}
