/* How to divert one function, as the planner proved it safe. It has no pointers and needs no
 * library, so that it can be copied to the agent, which has no decoder.
 *
 * The agent makes a stub near the function: its own entry code, then the moved code, which ends by
 * jumping back. Then it writes a jump to the stub over the function's first bytes. The stub is
 * reached with all registers and the stack as they were at the call. It must keep every register:
 * a compiler that sees both sides of a call relies on those that the function leaves alone.
 *
 * Addresses are the binary's own. `bias` is what the loader added to them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define BT_MOST_OVERWRITTEN_BYTES 20
#define BT_MOST_MOVED_BYTES 48
#define BT_MOST_FIXUPS 4

enum bt_fixup_kind {
    BT_FIXUP_RELATIVE_32, /* x86-64: four bytes, the distance from their own end; within 2 GiB */
    BT_FIXUP_BRANCH_26,   /* aarch64: a whole `b` instruction; within 128 MiB */
    BT_FIXUP_ABSOLUTE_64, /* eight bytes, the address */
};

struct bt_fixup {
    uint64_t target;
    uint32_t kind;
    uint32_t offset;
};

struct bt_patch {
    uint64_t address;     /* of the overwritten bytes; after an endbr64 or a bti, which stays */
    struct bt_fixup jump; /* in `replacement`; its target is the stub */
    struct bt_fixup fixups[BT_MOST_FIXUPS];
    uint8_t original[BT_MOST_OVERWRITTEN_BYTES]; /* patch nothing unless memory holds these */
    uint8_t replacement[BT_MOST_OVERWRITTEN_BYTES];
    uint8_t moved[BT_MOST_MOVED_BYTES];
    uint8_t size; /* of `original` and of `replacement` */
    uint8_t moved_size;
    uint8_t fixup_count;
    uint8_t unused[5];
};

/* In `size` bytes of `code`, which will run at `place`. False when `target` is out of reach. */
static inline bool bt_fixup_apply(const struct bt_fixup *fixup, uint64_t target, uint8_t *code,
                                  size_t size, uint64_t place)
{
    size_t width = fixup->kind == BT_FIXUP_ABSOLUTE_64 ? 8 : 4;
    uint64_t distance = target - (place + fixup->offset), value = target;
    bool reaches = fixup->kind == BT_FIXUP_ABSOLUTE_64;
    if (fixup->kind == BT_FIXUP_RELATIVE_32) {
        value = distance - 4;
        reaches = value + (UINT64_C(1) << 31) < UINT64_C(1) << 32;
    } else if (fixup->kind == BT_FIXUP_BRANCH_26) {
        value = 0x14000000 | (distance >> 2 & 0x3ffffff);
        reaches = distance + (UINT64_C(1) << 27) < UINT64_C(1) << 28;
    }
    if (!reaches || size < width || fixup->offset > size - width)
        return false;
    for (size_t i = 0; i < width; i++)
        code[fixup->offset + i] = (uint8_t)(value >> 8 * i);
    return true;
}

/* Writes the `moved_size` bytes that will run at `place`. */
static inline bool bt_patch_write_moved(const struct bt_patch *patch, uint64_t bias, uint64_t place,
                                        uint8_t *code)
{
    if (patch->moved_size > BT_MOST_MOVED_BYTES || patch->fixup_count > BT_MOST_FIXUPS)
        return false;
    memcpy(code, patch->moved, patch->moved_size);
    for (const struct bt_fixup *fixup = patch->fixups; fixup < patch->fixups + patch->fixup_count;
         fixup++)
        if (!bt_fixup_apply(fixup, fixup->target + bias, code, patch->moved_size, place))
            return false;
    return true;
}

/* Writes the `size` bytes that are to replace the original ones. */
static inline bool bt_patch_write_jump(const struct bt_patch *patch, uint64_t bias, uint64_t stub,
                                       uint8_t *code)
{
    if (patch->size > BT_MOST_OVERWRITTEN_BYTES)
        return false;
    memcpy(code, patch->replacement, patch->size);
    return bt_fixup_apply(&patch->jump, stub, code, patch->size, patch->address + bias);
}
