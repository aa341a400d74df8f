#include "common/code/planner/safety.h"

#include "common/code/planner/arrivals.h"
#include "common/code/planner/body.h"
#include "common/code/planner/untimeable.h"
#include "common/symbols/by_address.h"
#include "common/symbols/demangle.h"
#include "common/symbols/go/table.h"

#include <inttypes.h>

#define BRANCHED_INTO "a branch leads into the bytes that a patch overwrites"

static const struct bt_planner_machine *const machines[] = {
#ifdef BT_HAS_ZYDIS
    &bt_planner_x86_64,
#endif
    &bt_planner_aarch64,
};

struct proof {
    const struct bt_binary_code *binary;
    struct bt_bodies bodies;
    struct bt_arrivals arrivals;
};

char *bt_name_of_address(const struct bt_binary_code *binary, uint64_t address)
{
    size_t count;
    const struct bt_symbol_candidate *names = bt_names_at(binary, address, &count);
    return names ? bt_demangle(names->symbol.name)
                 : bt_format("%s+0x%" PRIx64, bt_image_name(binary->image), address);
}

static const char *why_untimeable_by_name(const struct bt_binary_code *binary, uint64_t address)
{
    size_t count;
    const struct bt_symbol_candidate *names = bt_names_at(binary, address, &count);
    const char *reason = NULL;
    for (size_t i = 0; i < count && !reason; i++)
        reason = bt_why_untimeable(names[i].symbol.name);
    if (bt_go_function_at(bt_frame_tables_go(binary->frames), address, &(struct bt_go_function){0}))
        return "Go walks and moves its own stacks";
    return address == binary->image->entry ? "the program starts there" : reason;
}

/* A function that is jumped to in place of a call finds the same return address. */
static char *why_untimeable_by_code(struct proof *proof, uint64_t entry)
{
    struct bt_map seen = {0};
    BT_ARRAY(uint64_t) left = {0};
    bt_array_push(&left, entry);
    bt_map_put(&seen, entry, true);
    char *refusal = NULL;
    while (left.count && !refusal) {
        uint64_t address = left.items[--left.count];
        const struct bt_body *body = bt_body_at(&proof->bodies, address);
        const char *reason = why_untimeable_by_name(proof->binary, address);
        const char *import = reason || body->problem ? NULL : body->untimeable_import;
        reason = reason ? reason : import ? bt_why_untimeable(import) : body->problem;
        if (reason && address == entry && !import) {
            refusal = bt_copy_text(reason);
        } else if (reason) {
            BT_AUTO_FREE char *name =
                import ? bt_demangle(import) : bt_name_of_address(proof->binary, address);
            refusal =
                bt_format("it ends by jumping to %s, which cannot be timed: %s", name, reason);
        }
        bt_array_for_each(callee, &body->tail_calls) {
            if (!bt_map_get(&seen, *callee))
                bt_array_push(&left, *callee);
            bt_map_put(&seen, *callee, true);
        }
    }
    bt_map_deinit(&seen);
    bt_array_deinit(&left);
    return refusal;
}

static const char *make_patch(struct proof *proof, uint64_t address, struct bt_patch *patch)
{
    const struct bt_binary_code *binary = proof->binary;
    size_t size;
    const uint8_t *code = bt_code_at(binary, address, &size);
    struct bt_extent around;
    const struct bt_routine *routine = bt_routine_at(binary, address, &around);
    const char *refusal = proof->bodies.machine->move(
        code, size, (size_t)BT_MIN(size, around.end - address), address, patch);
    if (refusal)
        return refusal;
    uint64_t last = patch->address + patch->size - 1;
    if (bt_count_up_to(&binary->names, last) != bt_count_up_to(&binary->names, address) ||
        bt_count_up_to(&binary->routines, last) != bt_count_up_to(&binary->routines, address))
        return routine && routine->end <= last
                   ? "it is shorter than a jump"
                   : "another entry point lies in the bytes that a patch overwrites";
    const struct bt_body *body = bt_body_at(&proof->bodies, address);
    uint32_t start = (uint32_t)(patch->address - address);
    if (body->arrivals & ((2U << start) - 1))
        return "it loops back to its first instruction";
    if (body->arrivals & ((1U << (start + patch->size)) - 1))
        return BRANCHED_INTO;
    struct bt_instruction first;
    bool overwrites_one =
        proof->bodies.machine->decode(code + start, size - start, patch->address, &first) &&
        first.size == patch->size;
    if (body->has_indirect_jump && !overwrites_one &&
        bt_entry_kind_at(&proof->bodies, address) == BT_ENTRY_UNDESCRIBED)
        return "it has no unwind tables, and jumps to places that it works out";
    return NULL;
}

static bool is_cold_by_name(const struct bt_binary_code *binary, uint64_t address)
{
    size_t count;
    const struct bt_symbol_candidate *names = bt_names_at(binary, address, &count);
    return names && bt_symbol_is_cold(names->symbol.name);
}

static void refuse(struct bt_planned_function *function, const char *reason)
{
    bt_replace_text(&function->refusal, reason);
    function->has_patch = false;
    function->patch = (struct bt_patch){0};
}

static void examine_function(struct proof *proof, struct bt_planned_function *function)
{
    const struct bt_binary_code *binary = proof->binary;
    uint64_t address = function->address;
    size_t size;
    if (!bt_code_at(binary, address, &size)) {
        refuse(function, "there is no code there");
    } else if (bt_map_get(&binary->resolvers, address)) {
        refuse(function, "it is an IFUNC, whose code is chosen when the program is loaded");
    } else if (is_cold_by_name(binary, address) ||
               bt_entry_kind_at(&proof->bodies, address) == BT_ENTRY_OTHER) {
        refuse(function, BT_NOT_A_FUNCTION);
        function->is_untimeable = true;
    } else {
        BT_AUTO_FREE char *untimeable = why_untimeable_by_code(proof, address);
        const char *refusal =
            untimeable ? untimeable : make_patch(proof, address, &function->patch);
        function->is_untimeable = untimeable;
        function->has_patch = true;
        if (refusal)
            refuse(function, refusal);
    }
}

/* Stripped of its name, the cold part of a function without a frame looks like a function in the
 * unwind tables. How it is reached and left tells them apart. Values that the first part left below
 * the stack pointer would not outlast the stub. */
static bool is_nameless_part(struct proof *proof, uint64_t address, unsigned at_entry)
{
    const struct bt_image *image = proof->binary->image;
    size_t count;
    if (at_entry & BT_CALLED || bt_names_at(proof->binary, address, &count) ||
        bt_map_get(&proof->binary->exported, address) ||
        bt_entry_kind_at(&proof->bodies, address) != BT_ENTRY_AS_CALLED)
        return false;
    const struct bt_body *body = bt_body_at(&proof->bodies, address);
    bool is_function_pointer = at_entry & BT_POINTED_TO && image->is_position_independent;
    return at_entry & BT_BRANCHED_TO || body->jumps_within_another ||
           (!body->has_return && !body->has_indirect_jump && !(at_entry & BT_POINTED_TO)) ||
           (body->uses_red_zone && !is_function_pointer) ||
           (!at_entry && proof->bodies.machine->sees_all_references);
}

/* Once the whole binary has been searched. */
static const char *judge_arrivals(struct proof *proof, const struct bt_planned_function *function,
                                  unsigned at_entry)
{
    uint64_t address = function->address;
    if (bt_arrivals_in(&proof->arrivals, address + 1,
                       function->patch.address + function->patch.size))
        return BRANCHED_INTO;
    if (at_entry & BT_CALLED || bt_map_get(&proof->binary->exported, address) ||
        bt_entry_kind_at(&proof->bodies, address) != BT_ENTRY_UNDESCRIBED)
        return NULL;
    size_t count;
    bool is_named = bt_names_at(proof->binary, address, &count);
    return bt_body_at(&proof->bodies, address)->has_return &&
                   (at_entry & BT_POINTED_TO || (is_named && !at_entry))
               ? NULL
               : "it has no unwind tables, and nothing shows that it is called";
}

static const char *why_nothing_is_patched(struct proof *proof)
{
    const struct bt_image *image = proof->binary->image;
    for (size_t i = 0; i < BT_COUNT_OF(machines); i++)
        if (machines[i]->elf_machine == image->machine && image->word_size == 8 &&
            !image->is_big_endian)
            proof->bodies.machine = machines[i];
    if (!proof->bodies.machine)
        return image->machine == EM_X86_64 && image->word_size == 8
                   ? "this Backtrail was built without Zydis, which it needs to patch code"
                   : "only x86-64 and aarch64 code can be patched";
    if (!proof->binary->has_sections)
        return "its binary has no section headers, so its code cannot be told from its data";
    if (bt_elf_dynamic_value(proof->binary->elf, DT_FLAGS) & DF_TEXTREL)
        return "the loader changes its binary's code";
    if (!bt_arrivals_init(&proof->arrivals, proof->binary, proof->bodies.machine))
        return "its binary has no code, or over 1 GiB";
    return NULL;
}

void bt_prove_patches(const struct bt_binary_code *binary, struct bt_planned_function *functions,
                      size_t count, unsigned *arrivals)
{
    struct proof proof = {.binary = binary, .bodies.binary = binary};
    const char *untimeable = bt_why_binary_is_untimeable(binary);
    const char *unpatchable = untimeable ? untimeable : why_nothing_is_patched(&proof);
    for (struct bt_planned_function *function = functions; function < functions + count;
         function++) {
        const char *reason = why_untimeable_by_name(binary, function->address);
        function->is_untimeable = reason || untimeable;
        if (reason || unpatchable)
            refuse(function, reason ? reason : unpatchable);
        else
            examine_function(&proof, function);
        bt_arrivals_watch(
            &proof.arrivals, function->address,
            BT_MAX(function->address + 1, function->patch.address + function->patch.size));
    }
    bt_arrivals_search(&proof.arrivals);

    uint64_t patched_to = 0;
    for (size_t i = 0; i < count; i++) {
        struct bt_planned_function *function = &functions[i];
        arrivals[i] =
            unpatchable ? BT_ARRIVALS_UNKNOWN
                        : bt_arrivals_in(&proof.arrivals, function->address, function->address + 1);
        function->is_called_directly = arrivals[i];
        if (!unpatchable && function->address != binary->image->entry &&
            is_nameless_part(&proof, function->address, arrivals[i]))
            refuse(function, BT_NOT_A_FUNCTION);
        if (!function->has_patch)
            continue;
        const char *refusal = function->address < patched_to
                                  ? "it lies in the bytes that another patch overwrites"
                                  : judge_arrivals(&proof, function, arrivals[i]);
        if (refusal)
            refuse(function, refusal);
        else
            patched_to = function->patch.address + function->patch.size;
    }
    bt_arrivals_deinit(&proof.arrivals);
    bt_bodies_deinit(&proof.bodies);
}
