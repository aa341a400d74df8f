/* Seeing through the thunks and stubs of timed functions. The program may write anything to their
 * table, which at worst gives a wrong address. */
#include "common/unwind/walk.h"

uint64_t bt_unwinder_add_detours(struct bt_unwinder *unwinder, const struct bt_detour_table *table)
{
    uint64_t serial = ++unwinder->detour_serials;
    bt_array_push(&unwinder->known_detours, (struct bt_known_detours){table, serial});
    return serial;
}

void bt_unwinder_remove_detours(struct bt_unwinder *unwinder, uint64_t serial)
{
    for (size_t i = unwinder->known_detours.count; i-- > 0;) {
        if (unwinder->known_detours.items[i].serial == serial)
            bt_array_remove(&unwinder->known_detours, i, 1);
    }
}

/* A space lacks the serial when its fork was not seen. Then the place of the agent tells, since
 * each exec picks another. */
const struct bt_detour_table *bt_detours_of(const struct bt_unwinder *unwinder,
                                            const struct bt_address_space *space)
{
    const struct bt_detour_table *newest = NULL;
    bt_array_for_each(known, &unwinder->known_detours) {
        if (known->serial == space->detours_serial)
            return known->table;
    }
    bt_array_for_each(known, &unwinder->known_detours) {
        if (bt_address_space_find(space, known->table->first_thunk))
            newest = known->table;
    }
    return newest;
}

/* The place in its function that a stub's code stands for; else the address itself. What the stub
 * has pushed is taken off `sp`. */
static uint64_t place_of_moved_code(const struct bt_unwinder *unwinder, uint64_t address,
                                    uint64_t *sp)
{
    const struct bt_detour_table *table = unwinder->detours;
    const struct bt_region *region = bt_address_space_find(unwinder->space, address);
    if (region && region->image->kind != BT_IMAGE_ANONYMOUS)
        return address;
    uint32_t count = table->block_count;
    for (uint32_t i = 1; i <= BT_MIN(count, BT_MOST_STUB_BLOCKS); i++) {
        const struct bt_stub_block *block = &table->blocks[(count - i) % BT_MOST_STUB_BLOCKS];
        uint64_t offset = address - block->start;
        if (offset / BT_STUB_SIZE >= block->count)
            continue;
        uint64_t patched = table->patched[(block->first + offset / BT_STUB_SIZE) % BT_MOST_STUBS];
        if (offset % BT_STUB_SIZE && offset % BT_STUB_SIZE < BT_STUB_MOVED_CODE)
            *sp += unwinder->machine->stub_frame_size;
        uint64_t done = BT_MAX(offset % BT_STUB_SIZE, BT_STUB_MOVED_CODE) - BT_STUB_MOVED_CODE;
        return (patched & ((UINT64_C(1) << BT_PATCHED_SIZE_SHIFT) - 1)) +
               BT_MIN(done, patched >> BT_PATCHED_SIZE_SHIFT);
    }
    return address;
}

void bt_walk_leave_detour(struct bt_unwinder *unwinder, struct bt_stack_walk *walk)
{
    const struct bt_machine *machine = unwinder->machine;
    uint64_t pc = walk->registers.pc, caller = bt_walk_return_address(unwinder, pc);
    struct bt_frame frame = bt_frame_at(unwinder->space, caller, true);
    if (caller == pc) {
        walk->registers.pc =
            place_of_moved_code(unwinder, pc, &walk->registers.values[machine->sp]);
        if (walk->registers.pc != pc)
            unwinder->frames[unwinder->count - 1] =
                bt_frame_at(unwinder->space, walk->registers.pc, false);
    } else if (frame.image && unwinder->count < BT_MOST_FRAMES) {
        if (unwinder->detours->has_pushed >> pc % BT_THUNK_SIZE & 1)
            walk->registers.values[machine->sp] += machine->word_size;
        unwinder->frames[unwinder->count++] = frame;
        walk->registers.pc = caller;
        walk->is_caller = true;
    }
}
