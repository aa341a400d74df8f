#include "common/code/planner/body.h"

#include "common/base/cursor.h"
#include "common/code/planner/untimeable.h"
#include "common/symbols/demangle.h"

#include <dwarf.h>

#define MOST_INSTRUCTIONS (1 << 20)
#define MOST_LABELS 16

/* A row of the unwind tables. They know better than the instructions before, which may end in a
 * call that does not return. */
struct row {
    struct bt_extent extent;
    bool is_described;
    bool has_caller;
    int cfa_register; /* -1 for an expression */
    int64_t cfa_offset;
    int64_t saved_link; /* from the CFA */
};

struct code_path {
    uint64_t address;
    struct bt_frame_state state;
};

struct body_walk {
    struct bt_bodies *bodies;
    uint64_t entry;
    struct bt_body *body;
    struct row row;
    struct bt_map sizes; /* of the instructions so far, by address */
    BT_ARRAY(struct code_path) paths;
    BT_ARRAY(struct bt_extent) parts; /* what is left of each to look through for other paths */
    struct bt_map has_part;
    BT_ARRAY(uint64_t) references;
    uint32_t copies; /* on any path */
};

bool bt_symbol_is_cold(const char *symbol)
{
    return strstr(symbol + bt_symbol_stem_length(symbol), ".cold");
}

static struct row row_at(const struct bt_bodies *bodies, uint64_t address)
{
    struct row row = {.cfa_register = -1, .saved_link = BT_UNKNOWN_OFFSET};
    BT_AUTO_FREE Dwarf_Frame *frame = bt_frame_tables_row(bodies->binary->frames, address);
    if (!frame) {
        if (bt_frame_tables_extent(bodies->binary->frames, address, &row.extent))
            row.extent = (struct bt_extent){address, address + 1};
        return row;
    }
    bool is_signal = false;
    int link = dwarf_frame_info(frame, NULL, &row.extent.end, &is_signal);
    /* libdw gives a row that was restored the start of the one that was remembered. */
    row.extent.start = address;
    Dwarf_Op own[3], *rule;
    size_t count;
    row.is_described = true;
    if (dwarf_frame_cfa(frame, &rule, &count) == 0 && count == 1 && rule->atom == DW_OP_bregx) {
        row.cfa_register = (int)(rule->number & 0xff);
        row.cfa_offset = (int32_t)rule->number2;
    }
    if (link < 0 || dwarf_frame_register(frame, link, own, &rule, &count) != 0)
        return row;
    row.has_caller = !is_signal && (count || !rule || bodies->machine->dwarf_link);
    if (count == 2 && rule[0].atom == DW_OP_call_frame_cfa && rule[1].atom == DW_OP_plus_uconst)
        row.saved_link = (int32_t)rule[1].number;
    return row;
}

enum bt_entry_kind bt_entry_kind_at(const struct bt_bodies *bodies, uint64_t address)
{
    const struct bt_planner_machine *machine = bodies->machine;
    struct row row = row_at(bodies, address);
    if (!row.is_described)
        return BT_ENTRY_UNDESCRIBED;
    return row.has_caller && row.cfa_register == machine->dwarf_sp &&
                   row.cfa_offset == machine->cfa_at_entry &&
                   row.saved_link == (machine->dwarf_link ? BT_UNKNOWN_OFFSET : -8)
               ? BT_ENTRY_AS_CALLED
               : BT_ENTRY_OTHER;
}

static void apply_row(struct body_walk *walk, struct code_path *path)
{
    const struct bt_planner_machine *machine = walk->bodies->machine;
    const struct row *row = &walk->row;
    if (path->address < row->extent.start || path->address >= row->extent.end)
        walk->row = row_at(walk->bodies, path->address);
    path->state.is_framed = row->is_described && row->cfa_register != machine->dwarf_sp;
    if (row->cfa_register == machine->dwarf_sp)
        path->state.sp = machine->cfa_at_entry - row->cfa_offset;
    else if (row->cfa_register == machine->dwarf_fp)
        path->state.fp = machine->cfa_at_entry - row->cfa_offset;
    if (row->saved_link != BT_UNKNOWN_OFFSET)
        path->state.saved_link = row->saved_link;
}

static void add_part(struct body_walk *walk, const struct bt_routine *routine)
{
    if (!routine || bt_map_get(&walk->has_part, routine->start))
        return;
    bt_map_put(&walk->has_part, routine->start, true);
    bt_array_push(&walk->parts, (struct bt_extent){routine->start, routine->end});
}

static void note_arrival(struct body_walk *walk, uint64_t address)
{
    if (address - walk->entry < 32)
        walk->body->arrivals |= 1U << (address - walk->entry);
}

static void leave_for_import(struct body_walk *walk, const char *name)
{
    if (name && bt_why_untimeable(name)) {
        bt_texts_add(&walk->bodies->texts, name);
        walk->body->untimeable_import = bt_array_last(&walk->bodies->texts);
    }
}

static bool is_function(const struct body_walk *walk, const struct bt_routine *routine)
{
    return !(routine->symbol && bt_symbol_is_cold(routine->symbol->name)) &&
           bt_entry_kind_at(walk->bodies, routine->start) != BT_ENTRY_OTHER;
}

/* For a jump, or for running on past the end of a routine. */
static void go_to(struct body_walk *walk, struct code_path path)
{
    const struct bt_binary_code *binary = walk->bodies->binary;
    note_arrival(walk, path.address);
    if (bt_map_get(&walk->sizes, path.address))
        return;
    const struct bt_routine *routine = bt_routine_at(binary, path.address, NULL);
    if (!routine || !bt_map_get(&walk->has_part, routine->start)) {
        BT_AUTO_FREE char *import = bt_plt_entry_at(binary, path.address);
        bool is_whole = routine && is_function(walk, routine);
        bool has_no_frame = path.state.sp == 0 || path.state.sp == BT_UNKNOWN_OFFSET;
        if (import || (is_whole && routine->start == path.address && has_no_frame)) {
            leave_for_import(walk, import);
            if (!import)
                bt_array_push(&walk->body->tail_calls, path.address);
            walk->body->has_return = true;
            return;
        }
        walk->body->jumps_within_another |= is_whole;
        add_part(walk, routine);
    }
    bt_array_push(&walk->paths, path);
}

/* Returns whether the path goes on to the next instruction. */
static bool take_flow(struct body_walk *walk, const struct bt_instruction *instruction,
                      const struct bt_frame_state *state)
{
    enum bt_flow flow = instruction->flow;
    if (flow == BT_FLOW_RETURN) {
        walk->body->has_return = true;
        if (state->sp != 0 && state->sp != BT_UNKNOWN_OFFSET)
            walk->body->problem = "it returns with another stack pointer than it was called with";
    } else if (instruction->has_target && flow != BT_FLOW_CALL) {
        go_to(walk, (struct code_path){instruction->target, *state});
    } else if (flow == BT_FLOW_JUMP && instruction->has_reference) {
        walk->body->has_return = true;
        leave_for_import(
            walk, bt_map_get_pointer(&walk->bodies->binary->slot_names, instruction->reference));
    } else if (flow == BT_FLOW_JUMP) {
        walk->body->has_indirect_jump = true;
    } else if (instruction->has_reference) {
        bt_array_push(&walk->references, instruction->reference);
    }
    return flow == BT_FLOW_NEXT || flow == BT_FLOW_BRANCH || flow == BT_FLOW_CALL;
}

/* `is_reached` is false for code that no known path leads to. */
static void follow_path(struct body_walk *walk, struct code_path path, bool is_reached)
{
    const struct bt_binary_code *binary = walk->bodies->binary;
    struct bt_extent around;
    bt_routine_at(binary, path.address, &around);
    while (!walk->body->problem && !bt_map_get(&walk->sizes, path.address)) {
        size_t size;
        const uint8_t *code = bt_code_at(binary, path.address, &size);
        struct bt_instruction instruction;
        apply_row(walk, &path);
        walk->body->problem = !code ? "it jumps out of its binary's code"
                              : walk->sizes.count == MOST_INSTRUCTIONS
                                  ? "it has over a million instructions"
                                  : walk->bodies->machine->follow(code, size, path.address,
                                                                  &path.state, &instruction);
        if (walk->body->problem)
            return;
        bt_map_put(&walk->sizes, path.address, instruction.size);
        walk->copies |= path.state.copies;
        walk->body->uses_red_zone |= path.state.uses_red_zone;
        if ((instruction.is_padding && !is_reached) || !take_flow(walk, &instruction, &path.state))
            return;
        /* A routine that ends in a call ends there. */
        is_reached = instruction.flow != BT_FLOW_CALL;
        path.address += instruction.size;
        if (path.address >= around.end) {
            if (is_reached)
                go_to(walk, path);
            return;
        }
    }
}

/* The cases of a switch, and landing pads, are found as what is left over. */
static void follow_all_paths(struct body_walk *walk)
{
    while (!walk->body->problem && (walk->paths.count || walk->parts.count)) {
        if (walk->paths.count) {
            follow_path(walk, walk->paths.items[--walk->paths.count], true);
            continue;
        }
        struct bt_extent *part = &bt_array_last(&walk->parts);
        for (uint64_t size;
             part->start < part->end && (size = bt_map_get(&walk->sizes, part->start));)
            part->start += size;
        if (part->start >= part->end) {
            walk->parts.count--;
            continue;
        }
        struct code_path path = {part->start,
                                 {.sp = BT_UNKNOWN_OFFSET,
                                  .fp = BT_UNKNOWN_OFFSET,
                                  .saved_link = BT_UNKNOWN_OFFSET,
                                  .copies = walk->copies}};
        apply_row(walk, &path);
        path.state.has_link = walk->row.is_described && walk->row.saved_link == BT_UNKNOWN_OFFSET;
        follow_path(walk, path, false);
    }
}

static void read_table(struct body_walk *walk, uint64_t table, uint64_t base)
{
    size_t size;
    const uint8_t *bytes = bt_data_at(walk->bodies->binary, table, &size);
    struct bt_cursor entries = bt_cursor_over(bytes, BT_MIN(size, 4 * MOST_INSTRUCTIONS));
    for (;;) {
        uint64_t target = base + (uint64_t)(int32_t)bt_cursor_u32(&entries);
        size_t code_size;
        /* A case that cannot happen may point just past the end. */
        if (entries.failed || !bt_code_at(walk->bodies->binary, target, &code_size))
            return;
        if (!bt_map_get(&walk->sizes, target)) {
            const struct bt_routine *before = bt_routine_at(walk->bodies->binary, target - 1, NULL);
            if (!before || before->end != target || !bt_map_get(&walk->has_part, before->start))
                return;
        }
        note_arrival(walk, target);
    }
}

/* A compiler's table holds distances from itself, or from a label. One of whole addresses is found
 * with the other pointers, by arrivals.c. */
static void read_tables(struct body_walk *walk)
{
    uint64_t labels[MOST_LABELS];
    size_t count = 0;
    bt_array_for_each(reference, &walk->references)
        if (count < MOST_LABELS && *reference != walk->entry &&
            bt_map_get(&walk->sizes, *reference))
            labels[count++] = *reference;
    bt_array_for_each(table, &walk->references) {
        read_table(walk, *table, *table);
        for (size_t i = 0; i < count; i++)
            read_table(walk, *table, labels[i]);
    }
}

const struct bt_body *bt_body_at(struct bt_bodies *bodies, uint64_t entry)
{
    struct bt_body *body = bt_map_get_pointer(&bodies->known, entry);
    if (body)
        return body;
    body = bt_new(struct bt_body);
    bt_map_put_pointer(&bodies->known, entry, body);
    struct body_walk walk = {.bodies = bodies, .entry = entry, .body = body};
    add_part(&walk, bt_routine_at(bodies->binary, entry, NULL));
    bt_array_push(
        &walk.paths,
        (struct code_path){
            entry, {.fp = BT_UNKNOWN_OFFSET, .saved_link = BT_UNKNOWN_OFFSET, .has_link = true}});
    follow_all_paths(&walk);
    if (body->has_indirect_jump && bodies->machine->alignment == 1)
        read_tables(&walk);
    bt_map_deinit(&walk.sizes);
    bt_map_deinit(&walk.has_part);
    bt_array_deinit(&walk.paths);
    bt_array_deinit(&walk.parts);
    bt_array_deinit(&walk.references);
    return body;
}

void bt_bodies_deinit(struct bt_bodies *bodies)
{
    size_t position = 0;
    for (const struct bt_map_entry *entry; (entry = bt_map_next(&bodies->known, &position));) {
        struct bt_body *body = (void *)(uintptr_t)entry->value;
        bt_array_deinit(&body->tail_calls);
        free(body);
    }
    bt_map_deinit(&bodies->known);
    bt_texts_deinit(&bodies->texts);
}
