/* What the planner needs of each architecture. x86_64.c and aarch64.c mirror each other. */
#pragma once

#include "common/code/instruction.h"
#include "common/code/patch.h"
#include "common/code/planner/binary.h"

#define BT_UNKNOWN_OFFSET INT64_MIN

/* What is known before an instruction. Offsets are from the stack pointer at the function's entry.
 */
struct bt_frame_state {
    int64_t sp;
    int64_t fp;
    int64_t saved_link; /* aarch64: where x30 was stored */
    uint32_t copies;    /* the registers that were given an address on the stack, as bits */
    uint32_t number;    /* the last constant put in the register that selects a system call */
    bool uses_red_zone; /* x86-64: something below the stack pointer was used */
    bool has_link;      /* aarch64: x30 holds the return address */
    bool is_framed;     /* the unwind tables do not go by the stack pointer here, so it may vary */
};

static inline int64_t bt_offset_plus(int64_t offset, int64_t addend)
{
    return offset == BT_UNKNOWN_OFFSET ? offset : offset + addend;
}

/* Refusals that both give. */
#define BT_READS_RETURN_ADDRESS "it reads or moves its return address"
#define BT_SWITCHES_STACKS "it switches stacks"
#define BT_RETURNS_TWICE "it starts a thread or a process, and so returns twice"
#define BT_UNDECODABLE "some of its bytes are no instructions"

/* Says that the bytes at `position` could be part of an instruction that names `target`. */
typedef void bt_suspect(void *context, uint64_t position, uint64_t target);

struct bt_planner_machine {
    unsigned elf_machine;
    uint8_t dwarf_sp, dwarf_fp, dwarf_link; /* the last is 0 when calls push the return address */
    uint8_t cfa_at_entry;
    uint8_t alignment;
    bool sees_all_references; /* `scan` finds all code that takes a function's address */

    /* As bt_decode. An immediate operand that is as wide as an address counts as a reference. */
    bool (*decode)(const uint8_t *code, size_t size, uint64_t address,
                   struct bt_instruction *instruction);
    /* Decodes, and moves `state` past the instruction. Returns why a function that has it must keep
     * its return address, or NULL. */
    const char *(*follow)(const uint8_t *code, size_t size, uint64_t address,
                          struct bt_frame_state *state, struct bt_instruction *instruction);
    /* Finds every instruction of the range that names an address in `wanted`, and some false ones,
     * much faster than decoding would. */
    void (*scan)(const struct bt_placed_bytes *range, struct bt_extent wanted,
                 bool has_fixed_address, bt_suspect *suspect, void *context);
    /* Fills a cleared patch for the function at `address`. Of the `size` bytes, the first `own` are
     * the function's, and the rest may be padding. Returns why it cannot, or NULL. */
    const char *(*move)(const uint8_t *code, size_t size, size_t own, uint64_t address,
                        struct bt_patch *patch);
};

extern const struct bt_planner_machine bt_planner_x86_64, bt_planner_aarch64;

static inline void bt_patch_add_bytes(struct bt_patch *patch, const void *bytes, size_t size)
{
    memcpy(patch->moved + patch->moved_size, bytes, size);
    patch->moved_size += (uint8_t)size;
}

static inline void bt_patch_add_fixup(struct bt_patch *patch, enum bt_fixup_kind kind,
                                      uint64_t target)
{
    patch->fixups[patch->fixup_count++] = (struct bt_fixup){target, kind, patch->moved_size};
    patch->moved_size = (uint8_t)(patch->moved_size + (kind == BT_FIXUP_ABSOLUTE_64 ? 8 : 4));
}
