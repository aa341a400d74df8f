#include "common/symbols/elf/inlined_calls.h"

#include <dwarf.h>

#define DEEPEST_SCOPE 256
/* A function with more calls has each described when an address first falls in it. */
#define MOST_DESCRIBED_AT_ONCE 64

struct described_call {
    struct bt_level level; /* its file and line are where it is called from */
    bool is_at_declared_column;
};

struct copied_call {
    void *entry;
    struct described_call *described;
    uint32_t ranges_end; /* its ranges begin where those of the call before it end */
    uint32_t calls_end;  /* the calls within it follow it, up to here */
};

struct bt_inlined_calls {
    BT_ARRAY(struct copied_call) calls; /* the first is the function itself, without ranges */
    BT_ARRAY(struct bt_extent) ranges;
};

static void add_call(struct bt_inlined_calls *tree, Dwarf_Die *die, int depth);

static void add_calls_within(struct bt_inlined_calls *tree, Dwarf_Die *scope, int depth)
{
    Dwarf_Die die;
    if (depth > DEEPEST_SCOPE || dwarf_child(scope, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine)
            add_call(tree, &die, depth + 1);
        else if (tag == DW_TAG_lexical_block)
            add_calls_within(tree, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void add_call(struct bt_inlined_calls *tree, Dwarf_Die *die, int depth)
{
    size_t index = tree->calls.count, before = tree->ranges.count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start < end)
            bt_array_push(&tree->ranges, (struct bt_extent){start, end});
    if (tree->ranges.count == before)
        return;
    bt_array_push(&tree->calls,
                  (struct copied_call){die->addr, .ranges_end = (uint32_t)tree->ranges.count});
    add_calls_within(tree, die, depth);
    tree->calls.items[index].calls_end = (uint32_t)tree->calls.count;
}

static const struct described_call *describe(struct copied_call *call,
                                             struct bt_declarations *declarations)
{
    if (call->described)
        return call->described;
    struct described_call described = {.level = bt_level_named("")};
    Dwarf_Die die;
    if (bt_dwarf_file_entry(declarations->file, call->entry, &die)) {
        described.level = bt_declarations_level(declarations, &die);
        described.level.file = bt_declarations_file(declarations, &die, DW_AT_call_file);
        described.level.line = bt_dwarf_number(&die, DW_AT_call_line);
        described.is_at_declared_column =
            bt_dwarf_number(&die, DW_AT_call_column) == bt_dwarf_number(&die, DW_AT_decl_column);
    }
    return call->described = bt_copy_bytes(&described, sizeof described);
}

struct bt_inlined_calls *bt_inlined_calls_read(struct bt_declarations *declarations, void *entry)
{
    struct bt_inlined_calls *tree = bt_new(struct bt_inlined_calls);
    bt_array_push(&tree->calls, (struct copied_call){.entry = entry});
    Dwarf_Die die;
    if (bt_dwarf_file_entry(declarations->file, entry, &die))
        add_calls_within(tree, &die, 0);
    tree->calls.items[0].calls_end = (uint32_t)tree->calls.count;
    if (tree->calls.count <= MOST_DESCRIBED_AT_ONCE)
        bt_array_for_each(call, &tree->calls)
            describe(call, declarations);
    return tree;
}

void bt_inlined_calls_destroy(struct bt_inlined_calls *tree)
{
    if (!tree)
        return;
    bt_array_for_each(call, &tree->calls)
        free(call->described);
    bt_array_deinit(&tree->calls);
    bt_array_deinit(&tree->ranges);
    free(tree);
}

/* The call that was inlined directly into `outer` and holds the address, or NULL. */
static struct copied_call *find_within(const struct bt_inlined_calls *tree,
                                       struct copied_call *outer, uint64_t address)
{
    struct copied_call *all = tree->calls.items;
    for (struct copied_call *call = outer + 1; call < all + outer->calls_end;
         call = all + call->calls_end)
        for (uint32_t i = call[-1].ranges_end; i < call->ranges_end; i++)
            if (tree->ranges.items[i].start <= address && address < tree->ranges.items[i].end)
                return call;
    return NULL;
}

/* GCC says that a function's piece is called just where the function is declared. */
static bool is_inlined_piece(const struct bt_level *caller, const struct described_call *call)
{
    const struct bt_level *callee = &call->level;
    return caller->function == callee->function && caller->parameters == callee->parameters &&
           caller->declared_line == callee->declared_line &&
           callee->line == callee->declared_line && call->is_at_declared_column;
}

static struct bt_level level_of(const struct described_call *call)
{
    struct bt_level level = call->level;
    level.file = "";
    level.line = 0;
    return level;
}

bool bt_inlined_calls_find(struct bt_inlined_calls *tree, struct bt_declarations *declarations,
                           uint64_t address, struct bt_resolved *resolved)
{
    struct copied_call *call = tree->calls.items;
    resolved->count = 1;
    resolved->levels[0] = level_of(describe(call, declarations));
    while ((call = find_within(tree, call, address))) {
        const struct described_call *described = describe(call, declarations);
        struct bt_level *caller = &resolved->levels[resolved->count - 1];
        caller->file = described->level.file;
        caller->line = described->level.line;
        if (resolved->count == BT_MOST_LEVELS || !*described->level.function)
            return false;
        if (is_inlined_piece(caller, described)) {
            *caller = level_of(described);
            caller->is_piece = true;
        } else {
            resolved->levels[resolved->count++] = level_of(described);
        }
    }
    return true;
}
