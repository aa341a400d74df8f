/* machine.h for x86-64.
 *
 * Nothing of a caller's lives below the stack pointer, and a signal leaves 128 bytes there alone,
 * so those serve in place of a scratch register. The function is called from its thunk, and every
 * `ret` is thus predicted.
 */
#include "daemon/agent/timing/machine.h"

#ifdef __x86_64__

// clang-format off
__asm__(
    /* Keeps what C code may change, but for rax, and the flags. rbx then points at its own copy. */
    ".macro save_registers\n"
    "    push %rbx; .cfi_adjust_cfa_offset 8; .cfi_rel_offset %rbx, 0\n"
    "    mov %rsp, %rbx; .cfi_def_cfa_register %rbx\n"
    "    push %rcx; push %rdx; push %rsi; push %rdi; push %r8; push %r9; push %r10; push %r11\n"
    "    mov %rax, %rdi\n"
    "    lahf; seto %al\n"
    "    push %rax; push %rdi\n"
    "    and $-16, %rsp\n"
    ".endm\n"

    ".macro restore_flags\n"
    "    mov -72(%rbx), %rax; add $127, %al; sahf\n"
    ".endm\n"

    ".macro restore_registers\n"
    "    lea -64(%rbx), %rsp\n"
    "    pop %r11; pop %r10; pop %r9; pop %r8; pop %rdi; pop %rsi; pop %rdx; pop %rcx\n"
    "    .cfi_def_cfa_register %rsp\n"
    "    pop %rbx; .cfi_adjust_cfa_offset -8; .cfi_restore %rbx\n"
    ".endm\n"

    BT_BEGIN_AND_FINISH(4)

    ".pushsection .text\n"

    /* rax holds the struct bt_timed, and its own value is just below the return address. */
    "begin bt_timed_entry\n"
    "    lea -16(%rsp), %rsp; .cfi_adjust_cfa_offset 16\n"
    "    save_registers\n"
    "    lea 24(%rbx), %rdx\n"
    "    mov (%rdx), %rsi\n"
    "    call bt_timed_enter\n"
    "    lea .Luntimed(%rip), %rcx\n"
    "    test %rax, %rax; cmovz %rcx, %rax\n"
    "    mov %rax, 8(%rbx)\n"                            /* where to go from here */
    "    mov 16(%rbx), %rsi\n"
    "    mov -80(%rbx), %rdi; mov (%rdi), %rdi\n"
    "    mov %rdi, 16(%rbx)\n"                           /* and from there */
    "    restore_flags\n"
    /* The return address and rax change places, so that a sample here still finds the caller. */
    "    mov 24(%rbx), %rax; .cfi_register %rip, %rax\n"
    "    mov %rsi, 24(%rbx)\n"
    "    restore_registers\n"
    "    lea 16(%rsp), %rsp; .cfi_adjust_cfa_offset -16\n"
    "    jmp *-16(%rsp)\n"
    ".Luntimed:\n"
    "    xchg %rax, (%rsp); .cfi_restore %rip\n"
    "    jmp *-8(%rsp)\n"
    "finish bt_timed_entry\n"

    /* A thunk has pushed the true return address. */
    ".macro exit_routine name, kind\n"
    "begin \\name\n"
    "    push %rax; .cfi_adjust_cfa_offset 8\n"
    "    save_registers\n"
    "    lea 16(%rbx), %rdi\n"
    "    mov $\\kind, %esi\n"
    "    call bt_timed_leave\n"
    "    restore_flags\n"
    "    restore_registers\n"
    "    pop %rax; .cfi_adjust_cfa_offset -8\n"
    "    ret\n"
    "finish \\name\n"
    ".endm\n"

    "exit_routine bt_timed_exit, 0\n"
    "exit_routine bt_timed_landing_exit, 1\n"
    "exit_routine bt_timed_frame_exit, 2\n"

    ".macro thunks count, exit\n"
    ".rept \\count\n"
    "    pop %rax\n"
    "    call *-16(%rsp)\n"
    "    push bt_true_returns + 8 * .Lindex(%rip)\n"
    "    .byte 0xe9; .long \\exit - . - 4\n"             /* a jump, never the short one */
    "    .set .Lindex, .Lindex + 1\n"
    ".endr\n"
    ".endm\n"

    /* rsp + (BT_THUNK_HAS_PUSHED >> rip % 16 & 1) * 8, in 15 bytes. */
    ".macro callers_sp\n"
    "    .cfi_escape 0x0a, 0x01, 0x08, 0x80, 0, 0x3f, 0x1a, 0x25, 0x31, 0x1a, 0x33, 0x24, 0x77, 0\n"
    "    .cfi_escape 0x22\n"
    ".endm\n"

    /* libgcc tells frames apart by their CFA. A thunk has no frame, so it claims a CFA that no
     * other has, and gives the stack pointer by a rule of its own. It has no personality routine,
     * since LLVM's unwinder goes by the stack pointer, and would take it for the caller's. */
    "begin bt_timed_return\n"
    "    .cfi_escape 0x0f, 17; callers_sp; .cfi_escape 0x23, 4\n"
    "    .cfi_escape 0x16, 7, 15; callers_sp\n"
    /* rip = the word that the thunk's `push` names, by the 32 bits at (rip & -16) + 7. */
    "    .cfi_escape 0x16, 16, 14, 0x80, 0, 0x09, 0xf0, 0x1a, 0x23, 7, 0x12, 0x94, 4, 0x22\n"
    "    .cfi_escape 0x23, 4, 0x06\n"
    BT_ALL_THUNKS
    "finish bt_timed_return\n"

    ".p2align 5\n"
    "begin bt_slot_stubs\n"
    "    .set .Lindex, 0\n"
    ".rept " BT_NUMBER(BT_SLOT_STUB_COUNT) "\n"
    "    endbr64\n"
    "    mov %rax, -8(%rsp)\n"
    "    lea bt_slot_functions + 32 * .Lindex(%rip), %rax\n"
    "    .byte 0xe9; .long bt_timed_entry - . - 4\n"
    "    .fill 11, 1, 0xcc\n"
    "    .set .Lindex, .Lindex + 1\n"
    ".endr\n"
    "finish bt_slot_stubs\n"

    ".popsection\n");
// clang-format on

extern const uint8_t bt_timed_entry[] BT_HIDDEN;

void bt_machine_write_entry(uint8_t *code, const struct bt_timed *timed)
{
    struct __attribute__((packed)) {
        uint8_t keep_rax[5], load_timed[3];
        int32_t distance;
        uint8_t jump[6];
        const void *routine;
    } entry = {
        {0x48, 0x89, 0x44, 0x24, 0xf8}, /* mov %rax, -8(%rsp) */
        {0x48, 0x8d, 0x05},             /* lea distance(%rip), %rax */
        (int32_t)((const uint8_t *)timed - (code + 12)),
        {0xff, 0x25}, /* jmp *0(%rip) */
        bt_timed_entry,
    };
    __builtin_memcpy(code, &entry, sizeof entry);
}

#endif
