/* What the unwinder knows of each architecture. Adding one is a file like x86_64.c and a row in
 * registers.c. All are little-endian, and most keep a frame record: the caller's frame pointer,
 * then the return address. */
#pragma once

#include "common/base/cursor.h"
#include "common/unwind/code_site.h"
#include "common/unwind/registers.h"
#include "common/unwind/rule.h"

#define BT_NO_REGISTER 254
/* How much code is shown to the functions below. */
#define BT_CALL_BYTES 8
#define BT_STUB_BYTES 16

enum bt_call_kind {
    BT_CALL_NONE = 1, /* no call ends here, so this is no return address */
    BT_CALL_DIRECT,
    BT_CALL_INDIRECT,
    BT_CALL_THROUGH_STUB, /* direct, to a PLT entry */
};

struct bt_machine {
    uint16_t elf_machine;
    uint8_t word_size;
    bool signs_return_addresses; /* in the bits above the widest address */
    bool has_no_records;         /* a frame pointer may point anywhere in its frame */
    /* How far a timed function's stub has lowered the stack pointer after its first instruction. */
    uint8_t stub_frame_size;

    /* DWARF's numbers. */
    uint8_t sp;
    uint8_t pc;
    uint8_t link;       /* holds the return address, where calls do not push it */
    uint8_t spare_link; /* where assembly keeps that while it calls a leaf of its own; or 0 */
    /* The registers that are followed from frame to frame, since a caller's rule may be based on
     * them. The first is the frame pointer. */
    uint8_t kept[BT_MOST_KEPT];
    size_t kept_count;

    /* For each of perf's registers, DWARF's number, `pc` or BT_NO_REGISTER. */
    const uint8_t *perf_registers;
    size_t perf_register_count;

    /* The rule for the code that a signal handler returns to; false when this is other code. */
    bool (*rule_for_signal_return)(struct bt_cursor code, struct bt_rule *rule);
    /* From the BT_CALL_BYTES before a return address. Both may be true, as code cannot be decoded
     * backwards. `end` is that address, with Thumb's bit. */
    bool (*ends_in_direct_call)(const uint8_t *code, uint64_t end, uint64_t *target);
    bool (*ends_in_indirect_call)(const uint8_t *code, uint64_t end);
    bool (*ends_in_direct_jump)(const uint8_t *code, uint64_t end, uint64_t *target);
    /* Whether BT_STUB_BYTES of code do nothing but jump through a table. */
    bool (*is_stub)(const uint8_t *code);
    /* See bt_rule.likely_frame_size. May be NULL. */
    uint32_t (*guess_frame_size)(struct bt_cursor code, unsigned word_size);
    /* Where DWARF's tables are the exception: a rule from whatever else there is. May be NULL. */
    struct bt_rule (*derive_rule)(struct bt_code_site *site);
};

extern const struct bt_machine bt_machine_x86_64, bt_machine_i386, bt_machine_aarch64,
    bt_machine_arm;

/* NULL for one that is not supported. */
const struct bt_machine *bt_machine_of(uint32_t architecture);

/* Steps past the bytes if they come next. */
static inline bool bt_code_skip(struct bt_cursor *code, const char *bytes, size_t size)
{
    return bt_cursor_remaining(code) >= size &&
           memcmp(code->bytes + code->position, bytes, size) == 0 && bt_cursor_bytes(code, size);
}

#define BT_CODE_SKIP(code, literal) bt_code_skip(code, literal, sizeof(literal) - 1)
