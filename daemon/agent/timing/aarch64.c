/* machine.h for aarch64.
 *
 * A jump needs a register, and a signal spares nothing below the stack pointer. So a stub pushes
 * x16 and x17, and the entry routine goes on to an instruction that pops them, just before the
 * moved code. A thunk is only returned to, and x30 then tells which one it is.
 */
#include "daemon/agent/timing/general_registers.h"

#include "daemon/agent/timing/machine.h"

#ifdef __aarch64__

#include <sys/auxv.h>

// clang-format off
__asm__(
    /* Keeps what C code may change, but for x16 and x17, and the flags. x29 then points at a frame
     * record, above which is what had been pushed. */
    ".macro save_registers\n"
    "    stp x29, x30, [sp, -16]!; .cfi_adjust_cfa_offset 16\n"
    "    .cfi_rel_offset x29, 0; .cfi_rel_offset x30, 8\n"
    "    mov x29, sp; .cfi_def_cfa_register x29\n"
    "    sub sp, sp, 160\n"
    "    stp x0, x1, [sp]; stp x2, x3, [sp, 16]; stp x4, x5, [sp, 32]; stp x6, x7, [sp, 48]\n"
    "    stp x8, x9, [sp, 64]; stp x10, x11, [sp, 80]; stp x12, x13, [sp, 96]\n"
    "    stp x14, x15, [sp, 112]\n"
    "    mrs x0, nzcv; stp x18, x0, [sp, 128]\n"
    ".endm\n"

    ".macro restore_registers\n"
    "    ldp x18, x0, [sp, 128]; msr nzcv, x0\n"
    "    ldp x0, x1, [sp]; ldp x2, x3, [sp, 16]; ldp x4, x5, [sp, 32]; ldp x6, x7, [sp, 48]\n"
    "    ldp x8, x9, [sp, 64]; ldp x10, x11, [sp, 80]; ldp x12, x13, [sp, 96]\n"
    "    ldp x14, x15, [sp, 112]\n"
    "    mov sp, x29; .cfi_def_cfa_register sp\n"
    "    ldp x29, x30, [sp], 16; .cfi_adjust_cfa_offset -16; .cfi_restore x29; .cfi_restore x30\n"
    ".endm\n"

    BT_BEGIN_AND_FINISH(5)

    ".macro bti_c; hint 34; .endm\n"
    ".macro bti_j; hint 36; .endm\n"

    ".pushsection .text\n"

    /* x17 holds the struct bt_timed. A PLT entry has changed it already, and has left in x16 what
     * the dynamic linker needs to bind the slot. */
    "begin bt_slot_entry\n"
    "    stp x16, x17, [sp, -16]!; .cfi_adjust_cfa_offset 16\n"
    "    ldr x16, [x17]; str x16, [sp, 8]\n"
    "    adr x16, 1f\n"
    "    b .Lenter\n"
    "1:  bti_c\n"
    "    ldp x16, x17, [sp], 16; .cfi_adjust_cfa_offset -16\n"
    "    br x17\n"
    "finish bt_slot_entry\n"

    /* x17 holds the struct bt_timed, and the stub has pushed its own value and that of x16. */
    "begin bt_timed_entry\n"
    "    .cfi_adjust_cfa_offset 16\n"
    "    bti_c\n"
    "    ldr x16, [x17]; sub x16, x16, 4\n"
    ".Lenter:\n"                                         /* x16 is where the two are popped */
    "    save_registers\n"
    "    str x16, [sp, 144]\n"
    "    mov x0, x17; mov x1, x30; add x2, x29, 24\n"
    "    bl bt_timed_enter\n"
    "    ldr x16, [sp, 144]\n"
    "    cbz x0, 1f\n"
    "    add x0, x0, " BT_NUMBER(BT_THUNK_RETURN) "; str x0, [x29, 8]\n"
    /* The processor expects a return for each call. With this one, only the function's own return
     * is mispredicted, and not those of all its callers. */
    "    bl 1f; nop\n"
    "1:  restore_registers\n"
    "    br x16\n"
    "finish bt_timed_entry\n"

    /* Until it is replaced, the return address is the one in the thunk, which unwinds as well. */
    ".macro exit_routine name, kind\n"
    "begin \\name\n"
    "    stp x16, x17, [sp, -16]!; .cfi_adjust_cfa_offset 16\n"
    "    ldr w16, [x30, 8]; ldr x30, [x30, x16]\n"
    "    save_registers\n"
    "    add x0, x29, 24; mov w1, \\kind\n"
    "    bl bt_timed_leave\n"
    "    restore_registers\n"
    "    ldp x16, x17, [sp], 16; .cfi_adjust_cfa_offset -16\n"
    "    ret\n"
    "finish \\name\n"
    ".endm\n"

    "exit_routine bt_timed_exit, 0\n"
    "exit_routine bt_timed_landing_exit, 1\n"
    "exit_routine bt_timed_frame_exit, 2\n"

    ".macro thunks count, exit\n"
    ".rept \\count\n"
    "    blr x16\n"                                      /* never run: a return follows a call */
    "    bti_j\n"                                        /* longjmp comes by a jump */
    "    b \\exit\n"
    "    .long bt_true_returns + 8 * .Lindex - (. - 8)\n"
    "    .set .Lindex, .Lindex + 1\n"
    ".endr\n"
    ".endm\n"

    /* As on x86-64: CFA = sp + 8, and sp stays. The return address is the word that is named 8
     * bytes after x30, once that has lost the signature that the function may have given it. */
    "begin bt_timed_return\n"
    "    .cfi_def_cfa sp, 8\n"
    "    .cfi_escape 0x16, 31, 2, 0x8f, 0\n"
    "    .cfi_escape 0x16, 30, 13, 0x8e, 0, 0x40, 0x24, 0x40, 0x25\n"
    "    .cfi_escape 0x12, 0x23, 8, 0x94, 4, 0x22, 0x06\n"
    BT_ALL_THUNKS
    "finish bt_timed_return\n"

    "begin bt_slot_stubs\n"
    "    .set .Lindex, 0\n"
    ".rept " BT_NUMBER(BT_SLOT_STUB_COUNT) "\n"
    "    bti_c\n"
    "    adrp x17, bt_slot_functions + 32 * .Lindex\n"
    "    add x17, x17, :lo12:bt_slot_functions + 32 * .Lindex\n"
    "    b bt_slot_entry\n"
    "    .fill 4, 4, 0\n"
    "    .set .Lindex, .Lindex + 1\n"
    ".endr\n"
    "finish bt_slot_stubs\n"

    ".macro each_vector action, kind\n"
    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
    "    .ifc \\kind, q; \\action q\\n, [sp, 16 * \\n]; .else; \\action z\\n, [sp, \\n, mul vl]; .endif\n"
    ".endr\n"
    ".endm\n"

    ".macro each_predicate action\n"
    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
    "    \\action p\\n, [sp, \\n, mul vl]\n"
    ".endr\n"
    ".endm\n"

    /* Calls x0 with x1. Writing to a NEON register clears the rest of SVE's, so x2 says whether
     * those are there. */
    ".arch_extension fp; .arch_extension simd; .arch_extension sve\n"
    "begin bt_call_keeping_vectors\n"
    "    stp x29, x30, [sp, -32]!; .cfi_adjust_cfa_offset 32\n"
    "    .cfi_rel_offset x29, 0; .cfi_rel_offset x30, 8\n"
    "    mov x29, sp; .cfi_def_cfa_register x29\n"
    "    mrs x3, fpsr; str x3, [x29, 16]\n"
    "    mov x3, x0; mov x0, x1\n"
    "    cbnz w2, 1f\n"
    "    sub sp, sp, 512; each_vector str, q\n"
    "    blr x3\n"
    "    each_vector ldr, q\n"
    "    b 2f\n"
    "1:  addvl sp, sp, -32; each_vector str, z\n"
    "    addvl sp, sp, -2; each_predicate str\n"
    "    blr x3\n"
    "    each_predicate ldr\n"
    "    addvl sp, sp, 2; each_vector ldr, z\n"
    "2:  ldr x3, [x29, 16]; msr fpsr, x3\n"
    "    mov sp, x29; .cfi_def_cfa_register sp\n"
    "    ldp x29, x30, [sp], 32; .cfi_adjust_cfa_offset -32; .cfi_restore x29; .cfi_restore x30\n"
    "    ret\n"
    "finish bt_call_keeping_vectors\n"

    ".popsection\n");
// clang-format on

extern const uint8_t bt_timed_entry[] BT_HIDDEN;
void bt_call_keeping_vectors(void (*work)(void *), void *context, unsigned has_sve) BT_HIDDEN;

static bool has_sve;

/* A guarded control stack checks every return, and the thunks' unwind tables take a signature to
 * lie above an address's 48 bits. Both instructions are no-ops on a processor without the feature.
 */
bool bt_machine_start(void)
{
    const uintptr_t widest = (UINT64_C(1) << 48) - 1;
    register uintptr_t is_unguarded __asm__("x16") = 1, stripped __asm__("x30") = widest;
    __asm__ volatile("hint 40; hint 7" : "+r"(is_unguarded), "+r"(stripped)); /* chkfeat; xpaclri */
    bool can_return = is_unguarded && stripped == widest;
    has_sve = getauxval(AT_HWCAP) & HWCAP_SVE;
    return can_return;
}

void bt_keeping_vectors(void (*work)(void *context), void *context)
{
    bt_call_keeping_vectors(work, context, has_sve);
}

void bt_machine_write_entry(uint8_t *code, const struct bt_timed *timed)
{
    uint32_t distance = (uint32_t)((const uint8_t *)timed - (code + 4));
    struct {
        uint32_t push, load_timed, load_routine, jump;
        const void *routine;
        uint32_t unused, pop;
    } entry = {
        0xa9bf47f0,                 /* stp x16, x17, [sp, -16]! */
        0x10000011 | distance << 3, /* adr x17, timed */
        0x58000050,                 /* ldr x16, routine */
        0xd61f0200,                 /* br x16 */
        bt_timed_entry,
        .pop = 0xa8c147f0, /* ldp x16, x17, [sp], 16 */
    };
    _Static_assert(sizeof entry == BT_STUB_MOVED_CODE, "it runs on into the moved code");
    __builtin_memcpy(code, &entry, sizeof entry);
}

#endif

BT_END_GENERAL_REGISTERS
