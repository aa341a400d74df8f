#include "common/symbols/elf/source_lines.h"

#include "common/base/text.h"
#include "common/symbols/by_address.h"
#include "common/symbols/demangle.h"
#include "common/symbols/elf/zstd_sections.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define DEEPEST_SCOPE 128

/* A range of code, and the unit or the function that it belongs to. */
struct span {
    uint64_t start;
    uint64_t end;
    size_t owner;
};

typedef BT_ARRAY(struct span) spans;

struct compilation_unit {
    Dwarf_Die die;    /* has the line table */
    Dwarf_Die scopes; /* has the functions; another entry with -gsplit-dwarf */
    bool is_indexed;
    BT_ARRAY(Dwarf_Die) functions;
    spans function_spans;
};

/* libdw's own lookups need .debug_aranges, which clang leaves out, and walk a whole unit for each
 * address. So units are indexed at once, and their functions on first use. */
struct bt_source_lines {
    Dwarf *dwarf;
    bt_unpacked_sections unpacked;
    BT_ARRAY(struct compilation_unit) units;
    spans unit_spans;
    struct bt_map names; /* by the address of the entry */
    struct bt_map paths; /* by the address of libdw's string */
};

static bool add_spans(spans *list, Dwarf_Die *die, size_t owner)
{
    size_t before = list->count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start > 1 && start < end) /* linkers move what they discard to 0 or 1 */
            bt_array_push(list, (struct span){start, end, owner});
    return list->count > before;
}

static const struct span *find_span(const spans *list, uint64_t address)
{
    size_t after = bt_count_up_to(list, address);
    return after > 0 && address < list->items[after - 1].end ? &list->items[after - 1] : NULL;
}

struct bt_source_lines *bt_source_lines_open(Elf *elf)
{
    struct bt_source_lines *lines = bt_new(struct bt_source_lines);
    struct bt_error ignored;
    bt_elf_unpack_zstd(elf, ".debug_", &lines->unpacked, &ignored);
    Dwarf *dwarf = lines->dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    struct compilation_unit unit = {0};
    uint8_t type;
    for (Dwarf_CU *next = NULL;
         dwarf_get_units(dwarf, next, &next, NULL, &type, &unit.die, &unit.scopes) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        if (!unit.scopes.addr)
            unit.scopes = unit.die;
        if (add_spans(&lines->unit_spans, &unit.die, lines->units.count))
            bt_array_push(&lines->units, unit);
    }
    bt_array_sort(&lines->unit_spans, bt_compare_starts);
    if (lines->units.count > 0)
        return lines;
    bt_source_lines_close(lines);
    return NULL;
}

static void free_texts(struct bt_map *map)
{
    size_t position = 0;
    for (const struct bt_map_entry *entry; (entry = bt_map_next(map, &position));)
        free((char *)(uintptr_t)entry->value);
    bt_map_deinit(map);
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
    free_texts(&lines->names);
    free_texts(&lines->paths);
    dwarf_end(lines->dwarf);
    bt_unpacked_sections_deinit(&lines->unpacked);
    free(lines);
}

static bool is_named_scope(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_module || tag == DW_TAG_subprogram;
}

static void index_functions(struct compilation_unit *unit, Dwarf_Die *scope, int depth)
{
    Dwarf_Die die;
    if (depth > DEEPEST_SCOPE || dwarf_child(scope, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram &&
            add_spans(&unit->function_spans, &die, unit->functions.count))
            bt_array_push(&unit->functions, die);
        if (is_named_scope(tag) || tag == DW_TAG_lexical_block)
            index_functions(unit, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

/* ---- Names ---- */

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value);
    return (uint32_t)value;
}

/* From a copy of a function to the entry that stands within its class or namespace. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Attribute attribute;
    for (int steps = 0; steps < 8; steps++)
        if ((!dwarf_attr(&die, DW_AT_abstract_origin, &attribute) &&
             !dwarf_attr(&die, DW_AT_specification, &attribute)) ||
            !dwarf_formref_die(&attribute, &die))
            break;
    return die;
}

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

/* GCC gives no linkage name to a C++ function that is private to its file. */
static char *qualified_name(Dwarf_Die *function, const char *name)
{
    Dwarf_Die declaration = declaration_of(*function), scope;
    Dwarf_Off offset = dwarf_dieoffset(&declaration);
    BT_AUTO_BUFFER text = {0};
    bool is_c = !dwarf_diecu(&declaration, &scope, NULL, NULL) ||
                dwarf_srclang(&scope) == DW_LANG_C11 || dwarf_srclang(&scope) == DW_LANG_C99 ||
                dwarf_srclang(&scope) == DW_LANG_C89;
    while (!is_c && step_towards(&scope, offset) && dwarf_dieoffset(&scope) < offset) {
        int tag = dwarf_tag(&scope);
        const char *part = dwarf_diename(&scope);
        if (!part && tag == DW_TAG_namespace)
            part = "(anonymous namespace)";
        else if (!part)
            part = strcmp(name, "operator()") == 0 ? "{lambda}" : "{unnamed type}";
        if (is_named_scope(tag))
            bt_buffer_add_format(&text, "%s::", part);
    }
    bt_buffer_add_text(&text, name);
    return bt_buffer_take_text(&text);
}

static const char *function_name(struct bt_source_lines *lines, Dwarf_Die *function)
{
    uint64_t key = (uintptr_t)declaration_of(*function).addr;
    char *name = bt_map_get_pointer(&lines->names, key);
    if (name)
        return name;
    const char *linkage = text_of(function, DW_AT_linkage_name);
    const char *plain = text_of(function, DW_AT_name);
    if (!linkage)
        linkage = text_of(function, DW_AT_MIPS_linkage_name);
    /* In C, a linkage name is an `asm` label, such as glibc's `__GI_memcpy`. */
    if (linkage &&
        (!plain || bt_text_starts_with(linkage, "_Z") || bt_text_starts_with(linkage, "_R")))
        name = bt_demangle(linkage);
    else
        name = plain ? qualified_name(function, plain) : bt_copy_text("");
    bt_map_put_pointer(&lines->names, key, name);
    return name;
}

/* ---- Files ---- */

/* Drops `.` and `folder/..`, so that a header has one name whichever file included it. */
static char *tidy_path(char *path)
{
    bt_buffer tidy = {0};
    bool is_absolute = *path == '/';
    size_t fixed = 0; /* leading `..` parts, which stay */
    for (const char *part; (part = strsep(&path, "/"));) {
        bool is_up = strcmp(part, "..") == 0;
        if (is_up && tidy.count > fixed) {
            const uint8_t *slash = memrchr(tidy.items, '/', tidy.count);
            tidy.count = slash ? (size_t)(slash - tidy.items) : 0;
        } else if (*part && strcmp(part, ".") != 0) {
            bt_buffer_add_format(&tidy, "%s%s", is_absolute || tidy.count ? "/" : "", part);
            fixed = is_up ? tidy.count : fixed;
        }
    }
    return bt_buffer_take_text(&tidy);
}

static const char *full_path(struct bt_source_lines *lines, Dwarf_Die *unit, const char *path)
{
    if (!path)
        return "";
    char *full = bt_map_get_pointer(&lines->paths, (uintptr_t)path);
    if (full)
        return full;
    /* libdw has already put a relative compilation folder in front. */
    const char *folder = text_of(unit, DW_AT_comp_dir);
    BT_AUTO_FREE char *joined = *path != '/' && folder && *folder == '/'
                                    ? bt_format("%s/%s", folder, path)
                                    : bt_copy_text(path);
    full = tidy_path(joined);
    bt_map_put_pointer(&lines->paths, (uintptr_t)path, full);
    return full;
}

/* dwarf_decl_file takes file 0 for none, but in DWARF 5 that is the unit's own. */
static const char *file_of(struct bt_source_lines *lines, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Half version;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return "";
    return full_path(lines, &unit, dwarf_filesrc(files, (size_t)index, NULL, NULL));
}

/* ---- Levels ---- */

static struct bt_level level_of(struct bt_source_lines *lines, Dwarf_Die *function)
{
    return (struct bt_level){
        .function = function_name(lines, function),
        .declared_file = file_of(lines, function, DW_AT_decl_file),
        .declared_line = number_of(function, DW_AT_decl_line),
        .file = "",
    };
}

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

/* False when there are more levels than fit, so that the address's line is not the last level's. */
static bool add_levels(struct bt_source_lines *lines, Dwarf_Die scope, uint64_t address,
                       struct bt_resolved *resolved)
{
    resolved->levels[0] = level_of(lines, &scope);
    while (find_inlined(&scope, address, 0, &scope)) {
        struct bt_level *caller = &resolved->levels[resolved->count - 1];
        caller->file = file_of(lines, &scope, DW_AT_call_file);
        caller->line = number_of(&scope, DW_AT_call_line);
        struct bt_level level = level_of(lines, &scope);
        if (resolved->count == BT_MOST_LEVELS || !*level.function)
            return false;
        resolved->levels[resolved->count++] = level;
    }
    return true;
}

void bt_source_lines_find(struct bt_source_lines *lines, uint64_t address,
                          struct bt_resolved *resolved)
{
    resolved->count = 1;
    resolved->levels[0] = (struct bt_level){.function = "", .declared_file = "", .file = ""};
    const struct span *span = lines ? find_span(&lines->unit_spans, address) : NULL;
    if (!span)
        return;
    struct compilation_unit *unit = &lines->units.items[span->owner];
    if (!unit->is_indexed) {
        index_functions(unit, &unit->scopes, 0);
        bt_array_sort(&unit->function_spans, bt_compare_starts);
        unit->is_indexed = true;
    }
    span = find_span(&unit->function_spans, address);
    if (span && !add_levels(lines, unit->functions.items[span->owner], address, resolved))
        return;

    Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
    int number;
    if (dwarf_lineno(line, &number) == 0 && number > 0) {
        struct bt_level *last = &resolved->levels[resolved->count - 1];
        last->file = full_path(lines, &unit->die, dwarf_linesrc(line, NULL, NULL));
        last->line = (uint32_t)number;
    }
}
