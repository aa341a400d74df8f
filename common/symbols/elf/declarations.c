#include "common/symbols/elf/declarations.h"

#include "common/base/text.h"
#include "common/symbols/demangle.h"

#include <dwarf.h>

#define DEEPEST_SCOPE 128
#define MOST_NESTED_FUNCTIONS 16
#define MOST_COPIES_EXAMINED 16

struct declaration {
    const char *name; /* NULL until it is described */
    const char *parameters;
    const char *origin;
    const char *file; /* for entries that state none */
    uint32_t line;
    const struct bt_symbol *symbol; /* of a copy that is called */
    BT_ARRAY(void *) copies;        /* their entries; only of one that states no line */
};

void bt_declarations_deinit(struct bt_declarations *declarations)
{
    size_t position = 0;
    for (const struct bt_map_entry *entry;
         (entry = bt_map_next(&declarations->known, &position));) {
        struct declaration *declaration = (struct declaration *)(uintptr_t)entry->value;
        bt_array_deinit(&declaration->copies);
        free(declaration);
    }
    bt_map_deinit(&declarations->known);
    bt_kept_texts_deinit(&declarations->texts);
    bt_line_tables_deinit(&declarations->tables);
    bt_map_deinit(&declarations->first_files);
    bt_map_deinit(&declarations->last_run);
    bt_array_deinit(&declarations->runs);
}

static const char *keep(struct bt_declarations *declarations, char *text)
{
    return bt_keep_text(&declarations->texts, text);
}

/* ---- Entries ---- */

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

uint32_t bt_dwarf_number(Dwarf_Die *entry, unsigned attribute)
{
    Dwarf_Attribute found;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr_integrate(entry, attribute, &found), &value);
    return (uint32_t)value;
}

/* The call that was inlined directly into `scope` and holds the address. */
static bool find_inlined(Dwarf_Die *scope, uint64_t address, int depth, Dwarf_Die *found)
{
    Dwarf_Die die;
    if (depth > DEEPEST_SCOPE || dwarf_child(scope, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) {
            *found = die;
            return true;
        }
        if (tag == DW_TAG_lexical_block && find_inlined(&die, address, depth + 1, found))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

/* From a copy of a function to the entry that stands within its class or namespace. */
static Dwarf_Die declaring_entry(Dwarf_Die die)
{
    Dwarf_Attribute attribute;
    for (int steps = 0; steps < 8; steps++)
        if ((!dwarf_attr(&die, DW_AT_abstract_origin, &attribute) &&
             !dwarf_attr(&die, DW_AT_specification, &attribute)) ||
            !dwarf_formref_die(&attribute, &die))
            break;
    return die;
}

static struct declaration *declaration_of(struct bt_declarations *declarations, Dwarf_Die *copy)
{
    uint64_t key = (uintptr_t)declaring_entry(*copy).addr;
    struct declaration *declaration = bt_map_get_pointer(&declarations->known, key);
    if (!declaration) {
        declaration = bt_new(struct declaration);
        declaration->parameters = declaration->origin = declaration->file = "";
        bt_map_put_pointer(&declarations->known, key, declaration);
    }
    return declaration;
}

static const char *linkage_name(Dwarf_Die *entry)
{
    const char *name = text_of(entry, DW_AT_linkage_name);
    return name ? name : text_of(entry, DW_AT_MIPS_linkage_name);
}

static void add_copies(struct bt_declarations *declarations, Dwarf_Die *scope, int depth)
{
    if (dwarf_tag(scope) != DW_TAG_lexical_block) {
        struct declaration *declaration = declaration_of(declarations, scope);
        if (!declaration->name && declaration->copies.count < MOST_COPIES_EXAMINED)
            bt_array_push(&declaration->copies, scope->addr);
    }
    Dwarf_Die die;
    if (depth > DEEPEST_SCOPE || dwarf_child(scope, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block)
            add_copies(declarations, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static int language_of(Dwarf_Die *entry)
{
    Dwarf_Die unit;
    return dwarf_diecu(entry, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

static bool is_assembly(Dwarf_Die *entry)
{
    return language_of(entry) == DW_LANG_Mips_Assembler;
}

static bool is_c(Dwarf_Die *entry)
{
    int language = language_of(entry);
    return language == DW_LANG_C11 || language == DW_LANG_C99 || language == DW_LANG_C89;
}

void bt_declarations_add_function(struct bt_declarations *declarations, Dwarf_Die *function,
                                  uint64_t start)
{
    uint64_t gap;
    const struct bt_symbol *symbol = bt_symbol_table_find(declarations->symbols, start, &gap);
    if (symbol && bt_symbol_is_mangled(symbol->name) && !linkage_name(function))
        declaration_of(declarations, function)->symbol = symbol;
    if (!dwarf_hasattr_integrate(function, DW_AT_decl_line) && !is_assembly(function))
        add_copies(declarations, function, 0);
}

/* dwarf_decl_file takes file 0 for none, but in DWARF 5 that is the unit's own. */
const char *bt_declarations_file(struct bt_declarations *declarations, Dwarf_Die *entry,
                                 unsigned attribute)
{
    Dwarf_Attribute found;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Half version;
    if (dwarf_formudata(dwarf_attr_integrate(entry, attribute, &found), &index) != 0 ||
        !dwarf_cu_die(found.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5))
        return "";
    return bt_line_tables_file(&declarations->tables, &unit, index);
}

/* ---- Places. With line tables only, clang does not say where a function is declared, nor in which
 * class. The lines of its code then stand for that. ---- */

static void widen(struct bt_line_run *run, const char *file, uint32_t line)
{
    if (!line || !*file || (run->file && run->file != file))
        return;
    run->first = run->file ? BT_MIN(run->first, line) : line;
    run->last = BT_MAX(run->last, line);
    run->file = file;
}

/* A row that begins before `start` may be the code's in front, and is left out. */
static void widen_to_address(struct bt_line_run *run, const struct bt_line_table *rows,
                             uint64_t address, uint64_t start)
{
    struct bt_line_row row;
    if (bt_line_table_find(rows, address, &row) && row.address >= start)
        widen(run, row.file, row.line);
}

static void widen_to_copy(struct bt_declarations *declarations, struct bt_line_run *run,
                          Dwarf_Die *copy, bool takes_any_row)
{
    Dwarf_Die unit, call;
    Dwarf_Addr base, ends[2];
    if (!dwarf_diecu(copy, &unit, NULL, NULL))
        return;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(copy, next, &base, &ends[0], &ends[1])) > 0;) {
        for (size_t i = 0; i < 2 && ends[0] < ends[1]; i++) {
            if (find_inlined(copy, ends[i] - i, 0, &call))
                widen(run, bt_declarations_file(declarations, &call, DW_AT_call_file),
                      bt_dwarf_number(&call, DW_AT_call_line));
            else
                widen_to_address(run, bt_line_tables_rows(&declarations->tables, &unit),
                                 ends[i] - i, takes_any_row ? 0 : ends[0]);
        }
    }
}

/* Each unit shows other lines of a function from a header. Runs that overlap are one function. */
static void place(struct bt_declarations *declarations, struct declaration *declaration,
                  struct bt_line_run run)
{
    if (!run.file)
        return;
    declaration->file = run.file;
    run.previous = (size_t)bt_map_get(&declarations->last_run, (uintptr_t)declaration->name);
    for (size_t index = run.previous; index; index = declarations->runs.items[index - 1].previous) {
        struct bt_line_run *known = &declarations->runs.items[index - 1];
        if (known->file == run.file && known->first <= run.last && run.first <= known->last) {
            widen(known, run.file, run.first);
            widen(known, run.file, run.last);
            declaration->line = known->declared;
            return;
        }
    }
    declaration->line = run.declared = run.first;
    bt_array_push(&declarations->runs, run);
    bt_map_put(&declarations->last_run, (uintptr_t)declaration->name, declarations->runs.count);
}

/* ---- Names ---- */

/* Moves from a scope to the child that is or holds the entry at `offset`. */
static bool step_towards(Dwarf_Die *scope, Dwarf_Off offset)
{
    Dwarf_Die next;
    if (dwarf_child(scope, &next) != 0)
        return false;
    do
        *scope = next;
    while (dwarf_siblingof(scope, &next) == 0 && dwarf_dieoffset(&next) <= offset);
    return true;
}

static struct declaration *describe(struct bt_declarations *declarations, Dwarf_Die *function,
                                    int depth);

/* GCC gives no linkage name to a C++ function that is private to its file, so its name is made of
 * the scopes around it. A lambda has no place either, but its type has. */
static char *name_by_scopes(struct bt_declarations *declarations, struct declaration *declaration,
                            Dwarf_Die *function, const char *name, int depth)
{
    Dwarf_Die entry = declaring_entry(*function), scope;
    Dwarf_Off offset = dwarf_dieoffset(&entry);
    BT_AUTO_BUFFER text = {0};
    bool has_scopes = !is_c(&entry) && dwarf_diecu(&entry, &scope, NULL, NULL);
    while (has_scopes && step_towards(&scope, offset) && dwarf_dieoffset(&scope) < offset) {
        int tag = dwarf_tag(&scope);
        const char *part = dwarf_diename(&scope);
        if (tag == DW_TAG_subprogram && depth < MOST_NESTED_FUNCTIONS) {
            const struct declaration *outer = describe(declarations, &scope, depth + 1);
            text.count = 0;
            bt_buffer_add_format(&text, "%s%s::", outer->name, outer->parameters);
        } else if (tag == DW_TAG_namespace || tag == DW_TAG_module) {
            bt_buffer_add_format(&text, "%s::", part ? part : "(anonymous namespace)");
        } else if (tag != DW_TAG_lexical_block && part) {
            bt_buffer_add_format(&text, "%s::", part);
        } else if (tag != DW_TAG_lexical_block) {
            bool is_lambda = bt_text_starts_with(name, "operator()");
            uint32_t column = bt_dwarf_number(&scope, DW_AT_decl_column);
            bt_buffer_add_text(&text, is_lambda ? "{lambda}::" : "{unnamed type}::");
            declaration->file = bt_declarations_file(declarations, &scope, DW_AT_decl_file);
            declaration->line = bt_dwarf_number(&scope, DW_AT_decl_line);
            if (is_lambda && column)
                declaration->origin = keep(declarations, bt_format("column %u", column));
        }
    }
    bt_buffer_add_text(&text, name);
    return bt_buffer_take_text(&text);
}

static struct declaration *describe(struct bt_declarations *declarations, Dwarf_Die *function,
                                    int depth)
{
    struct declaration *declaration = declaration_of(declarations, function);
    if (declaration->name)
        return declaration;
    const char *linkage = linkage_name(function), *plain = text_of(function, DW_AT_name);
    bool has_line = dwarf_hasattr_integrate(function, DW_AT_decl_line);
    /* In C, a linkage name is an `asm` label, such as glibc's `__GI_memcpy`. */
    if (linkage && (!plain || bt_symbol_is_mangled(linkage))) {
        declaration->name = keep(declarations, bt_demangle(linkage));
        declaration->parameters = keep(declarations, bt_demangle_parameters(linkage));
        if (!has_line && plain)
            free(name_by_scopes(declarations, declaration, function, plain, depth));
    } else {
        BT_AUTO_FREE char *name =
            name_by_scopes(declarations, declaration, function, plain ? plain : "", depth);
        /* Not its parameters: another unit may have inlined it, and have no symbol for it. */
        BT_AUTO_FREE char *linked =
            bt_demangle(declaration->symbol ? declaration->symbol->name : "");
        /* Where equal functions were merged, the symbol may be another's. */
        bool is_own = !plain || memmem(linked, strlen(linked), plain, strcspn(plain, "<"));
        declaration->name =
            keep(declarations, bt_copy_text(is_own && (*linked || !plain) ? linked : name));
    }
    struct bt_line_run run = {0};
    if (!has_line && !declaration->line && !is_assembly(function)) {
        widen_to_copy(declarations, &run, function, false);
        Dwarf_Die copy;
        bt_array_for_each(entry, &declaration->copies)
            if (bt_dwarf_file_entry(declarations->file, *entry, &copy))
                widen_to_copy(declarations, &run, &copy, false);
        if (!run.file)
            widen_to_copy(declarations, &run, function, true);
    }
    place(declarations, declaration, run);
    bt_array_deinit(&declaration->copies);
    return declaration;
}

static struct bt_level level_of(const struct declaration *declaration)
{
    return (struct bt_level){
        .function = declaration->name,
        .parameters = declaration->parameters,
        .origin = declaration->origin,
        .declared_file = declaration->file,
        .declared_line = declaration->line,
        .file = "",
    };
}

/* A program has one public function of a name, even if units reach its header by several paths. */
static void keep_first_file(struct bt_declarations *declarations, struct bt_level *level)
{
    uint64_t key =
        bt_hash_combine(bt_hash_combine(1, level->declared_line), (uintptr_t)level->function);
    key = bt_hash_combine(key, (uintptr_t)level->parameters);
    const char *first = bt_map_get_pointer(&declarations->first_files, key);
    if (first)
        level->declared_file = first;
    else
        bt_map_put_pointer(&declarations->first_files, key, level->declared_file);
}

struct bt_level bt_declarations_level(struct bt_declarations *declarations, Dwarf_Die *entry)
{
    struct bt_level level = level_of(describe(declarations, entry, 0));
    const char *linkage = linkage_name(entry);
    level.is_piece = linkage && bt_symbol_is_piece(linkage);
    if (bt_dwarf_number(entry, DW_AT_decl_line)) {
        level.declared_file = bt_declarations_file(declarations, entry, DW_AT_decl_file);
        level.declared_line = bt_dwarf_number(entry, DW_AT_decl_line);
    }
    if (linkage && dwarf_hasattr_integrate(entry, DW_AT_external))
        keep_first_file(declarations, &level);
    return level;
}

struct bt_level bt_declarations_symbol_level(struct bt_declarations *declarations,
                                             const struct bt_line_table *rows,
                                             const struct bt_symbol *symbol)
{
    struct declaration declaration = {.name = keep(declarations, bt_demangle(symbol->name)),
                                      .parameters = "",
                                      .origin = "",
                                      .file = ""};
    struct bt_line_run run = {0};
    /* GCC's pieces, `.cold` among them, have lines of their own; it leaves out no entry, though. */
    if (!symbol->name[bt_symbol_stem_length(symbol->name)]) {
        widen_to_address(&run, rows, symbol->address, 0);
        widen_to_address(&run, rows, symbol->address + symbol->size - 1, 0);
    }
    place(declarations, &declaration, run);
    return level_of(&declaration);
}
