#include "common/symbols/elf/source_lines.h"

#include "common/symbols/by_address.h"
#include "common/symbols/elf/declarations.h"
#include "common/symbols/elf/dwarf_file.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#define DEEPEST_SCOPE 128

/* A range of code, and the unit or the function that it belongs to. */
struct span {
    uint64_t start;
    uint64_t end;
    size_t owner;
};

typedef BT_ARRAY(struct span) spans;

struct compilation_unit {
    Dwarf_Die die;      /* has the line table */
    Dwarf_Die scopes;   /* has the functions; another entry with -gsplit-dwarf */
    bool lacks_entries; /* its .dwo file is missing */
    bool is_indexed;
    BT_ARRAY(Dwarf_Die) functions;
    spans function_spans;
};

/* libdw's own lookups need .debug_aranges, which clang leaves out, and walk a whole unit for each
 * address. So units are indexed at once, and their functions on first use. */
struct bt_source_lines {
    struct bt_dwarf_file file;
    BT_ARRAY(struct compilation_unit) units;
    spans unit_spans;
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
    struct compilation_unit unit = {0};
    uint8_t type;
    int status;
    for (Dwarf_CU *next = NULL; (status = dwarf_get_units(lines->file.dwarf, next, &next, NULL,
                                                          &type, &unit.die, &unit.scopes)) == 0;) {
        if (!unit.die.addr || dwarf_tag(&unit.die) == DW_TAG_invalid)
            note_problem(lines, "a unit of .debug_info is damaged, or of an unknown version");
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        unit.lacks_entries = type == DW_UT_skeleton && !unit.scopes.addr;
        if (unit.lacks_entries)
            note_missing_split(lines, &unit.die);
        if (!unit.scopes.addr)
            unit.scopes = unit.die;
        if (add_spans(lines, &lines->unit_spans, &unit.die, lines->units.count))
            bt_array_push(&lines->units, unit);
    }
    if (status < 0)
        note_problem(lines, ".debug_info is damaged: %s", dwarf_errmsg(-1));
    bt_array_sort(&lines->unit_spans, bt_compare_starts);
}

struct bt_source_lines *bt_source_lines_open(Elf *elf, const char *shared_path,
                                             const struct bt_symbol_table *symbols,
                                             struct bt_error *problem)
{
    struct bt_source_lines *lines = bt_new(struct bt_source_lines);
    lines->declarations.symbols = symbols;
    lines->problem = problem;
    struct bt_error error;
    if (!bt_dwarf_file_init(&lines->file, elf, shared_path, &error))
        note_problem(lines, "%s", error.message);
    if (lines->file.dwarf)
        index_units(lines);
    if (lines->units.count > 0)
        return lines;
    bt_source_lines_close(lines);
    return NULL;
}

void bt_source_lines_close(struct bt_source_lines *lines)
{
    if (!lines)
        return;
    bt_array_for_each(unit, &lines->units) {
        bt_array_deinit(&unit->functions);
        bt_array_deinit(&unit->function_spans);
    }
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

static void index_functions(struct bt_source_lines *lines, struct compilation_unit *unit,
                            Dwarf_Die *scope, int depth)
{
    Dwarf_Die die;
    int status = depth > DEEPEST_SCOPE ? 1 : dwarf_child(scope, &die);
    for (; status == 0; status = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram &&
            add_spans(lines, &unit->function_spans, &die, unit->functions.count)) {
            bt_array_push(&unit->functions, die);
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
    Dwarf_Lines *rows;
    size_t count;
    if (dwarf_hasattr(&unit->die, DW_AT_stmt_list) &&
        dwarf_getsrclines(&unit->die, &rows, &count) != 0)
        note_problem(lines, "a line table cannot be read: %s", dwarf_errmsg(-1));
    index_functions(lines, unit, &unit->scopes, 0);
    bt_array_sort(&unit->function_spans, bt_compare_starts);
    unit->is_indexed = true;
}

/* GCC says that a function's piece is called just where the function is declared. */
static bool is_inlined_piece(Dwarf_Die *call, const struct bt_level *caller,
                             const struct bt_level *callee)
{
    return caller->function == callee->function && caller->parameters == callee->parameters &&
           caller->declared_line == callee->declared_line &&
           caller->line == callee->declared_line &&
           bt_dwarf_number(call, DW_AT_call_column) == bt_dwarf_number(call, DW_AT_decl_column);
}

/* False when there are more levels than fit, so that the address's line is not the last level's. */
static bool add_levels(struct bt_source_lines *lines, Dwarf_Die scope, uint64_t address,
                       struct bt_resolved *resolved)
{
    resolved->levels[0] = bt_declarations_level(&lines->declarations, &scope);
    while (bt_dwarf_find_inlined(&scope, address, &scope)) {
        struct bt_level *caller = &resolved->levels[resolved->count - 1];
        caller->file = bt_declarations_file(&lines->declarations, &scope, DW_AT_call_file);
        caller->line = bt_dwarf_number(&scope, DW_AT_call_line);
        struct bt_level level = bt_declarations_level(&lines->declarations, &scope);
        if (resolved->count == BT_MOST_LEVELS || !*level.function)
            return false;
        if (is_inlined_piece(&scope, caller, &level)) {
            *caller = level;
            caller->is_piece = true;
        } else {
            resolved->levels[resolved->count++] = level;
        }
    }
    return true;
}

uint64_t bt_source_lines_key(struct bt_source_lines *lines, uint64_t address)
{
    const struct span *span = lines ? find_span(&lines->unit_spans, address) : NULL;
    return span ? (uintptr_t)dwarf_getsrc_die(&lines->units.items[span->owner].die, address) : 0;
}

void bt_source_lines_find(struct bt_source_lines *lines, uint64_t address,
                          const struct bt_symbol *symbol, struct bt_resolved *resolved)
{
    resolved->count = 1;
    resolved->levels[0] = bt_level_named("");
    const struct span *span = lines ? find_span(&lines->unit_spans, address) : NULL;
    if (!span)
        return;
    struct compilation_unit *unit = &lines->units.items[span->owner];
    if (!unit->is_indexed)
        index_unit(lines, unit);
    span = find_span(&unit->function_spans, address);
    if (span && !add_levels(lines, unit->functions.items[span->owner], address, resolved))
        return;
    if (!span && symbol && !unit->lacks_entries)
        resolved->levels[0] =
            bt_declarations_symbol_level(&lines->declarations, &unit->die, symbol);

    Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
    int number;
    if (dwarf_lineno(line, &number) == 0 && number > 0) {
        struct bt_level *last = &resolved->levels[resolved->count - 1];
        last->file =
            bt_declarations_path(&lines->declarations, &unit->die, dwarf_linesrc(line, NULL, NULL));
        last->line = (uint32_t)number;
    }
}
