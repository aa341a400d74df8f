#include "common/code/planner/inlined.h"

#include "common/base/paths.h"
#include "common/symbols/elf/declarations.h"
#include "common/symbols/elf/dwarf_file.h"

#include <dwarf.h>

#define MOST_ENTRIES 5000000
#define DEEPEST_SCOPE 128

struct inlined_search {
    const struct bt_function_request *requests;
    uint64_t wanted;
    struct bt_inlined *inlined;
    struct bt_declarations declarations;
    struct bt_map seen; /* the functions' entries */
    const char *unit;
    size_t entries;
};

uint64_t bt_inlined_key(const char *name, const char *parameters)
{
    return bt_hash_combine(bt_hash_bytes(name, strlen(name)),
                           bt_hash_bytes(parameters, strlen(parameters)));
}

/* GCC splits a function, and may inline the second part back. That "call" is at the function's own
 * name. */
static bool is_own_part(Dwarf_Die *call)
{
    return bt_dwarf_number(call, DW_AT_call_line) == bt_dwarf_number(call, DW_AT_decl_line) &&
           bt_dwarf_number(call, DW_AT_call_column) == bt_dwarf_number(call, DW_AT_decl_column);
}

static void note_call(struct inlined_search *search, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Die function;
    if (!dwarf_formref_die(dwarf_attr(call, DW_AT_abstract_origin, &attribute), &function) ||
        bt_map_get(&search->seen, (uintptr_t)function.addr) || is_own_part(call))
        return;
    bt_map_put(&search->seen, (uintptr_t)function.addr, true);
    const char *plain = dwarf_diename(&function);
    const char *linkage =
        dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute));
    for (uint64_t left = search->wanted; left && plain; left &= left - 1) {
        const struct bt_function_request *request = &search->requests[__builtin_ctzll(left)];
        if (!strstr(plain, request->word) && !(linkage && strstr(linkage, request->word)))
            continue;
        struct bt_level level = bt_declarations_level(&search->declarations, call);
        if (bt_request_matches_name(request, level.function, level.parameters, search->unit) ||
            (linkage && strcmp(linkage, request->function) == 0)) {
            search->inlined->requests |= left & -left;
            bt_map_put(&search->inlined->names, bt_inlined_key(level.function, level.parameters),
                       true);
        }
    }
}

static void search_scope(struct inlined_search *search, Dwarf_Die *scope, int depth)
{
    Dwarf_Die child;
    if (depth > DEEPEST_SCOPE || dwarf_child(scope, &child) != 0)
        return;
    do {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine)
            note_call(search, &child);
        if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_subprogram ||
            tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module ||
            tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
            search_scope(search, &child, depth + 1);
    } while (++search->entries < MOST_ENTRIES && dwarf_siblingof(&child, &child) == 0);
}

void bt_find_inlined(const struct bt_binary_code *binary,
                     const struct bt_function_request *requests, uint64_t wanted,
                     struct bt_inlined *inlined)
{
    *inlined = (struct bt_inlined){0};
    if (!wanted)
        return;
    struct bt_dwarf_file file = {0};
    struct inlined_search search = {requests, wanted, inlined,
                                    .declarations = {&binary->table, .file = &file}};
    bt_dwarf_file_init(&file, binary->debug.elf ? binary->debug.elf : binary->elf, NULL,
                       &(struct bt_error){0}); /* the names tell of it */
    Dwarf_Die unit, split;
    uint8_t type;
    for (Dwarf_CU *next = NULL;
         file.dwarf && search.entries < MOST_ENTRIES &&
         dwarf_get_units(file.dwarf, next, &next, NULL, &type, &unit, &split) == 0;) {
        if (type != DW_UT_compile && (type != DW_UT_skeleton || !split.addr))
            continue;
        Dwarf_Die *scope = type == DW_UT_skeleton ? &split : &unit;
        const char *name = dwarf_diename(scope);
        search.unit = name ? bt_path_name(name) : "";
        search_scope(&search, scope, 0);
    }
    bt_map_deinit(&search.seen);
    bt_declarations_deinit(&search.declarations);
    bt_dwarf_file_deinit(&file);
}
