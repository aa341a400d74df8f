/* machine.h for 32-bit x86, where only GOT slots are diverted. Its code cannot name data by a
 * distance, so stubs and thunks begin with a call, whose return address tells which one it is. */
#include "daemon/agent/timing/machine.h"

#ifdef __i386__

// clang-format off
__asm__(
    /* Keeps what C code may change, and the flags. Above ebx is then what the last call pushed. */
    ".macro save_registers\n"
    "    push %ebx; .cfi_adjust_cfa_offset 4; .cfi_rel_offset %ebx, 0\n"
    "    mov %esp, %ebx; .cfi_def_cfa_register %ebx\n"
    "    push %eax; push %ecx; push %edx\n"
    "    lahf; seto %al; push %eax\n"
    "    sub $16, %esp; and $-16, %esp\n"
    ".endm\n"

    ".macro restore_registers\n"
    "    lea -16(%ebx), %esp\n"
    "    pop %eax; add $127, %al; sahf\n"
    "    pop %edx; pop %ecx; pop %eax; .cfi_def_cfa_register %esp\n"
    "    pop %ebx; .cfi_adjust_cfa_offset -4; .cfi_restore %ebx\n"
    ".endm\n"

    BT_BEGIN_AND_FINISH(5)

    ".pushsection .text\n"

    "begin bt_timed_entry\n"
    "    .cfi_adjust_cfa_offset 4\n"
    "    save_registers\n"
    "    mov 4(%ebx), %eax; add (%eax), %eax; mov %eax, (%esp)\n"
    "    mov (%eax), %eax; mov %eax, 4(%ebx)\n"          /* where the `ret` goes */
    "    lea 8(%ebx), %eax; mov %eax, 8(%esp)\n"
    "    mov (%eax), %eax; mov %eax, 4(%esp)\n"
    "    call bt_timed_enter\n"
    "    test %eax, %eax; jz 1f\n"
    "    add $5, %eax; mov %eax, 8(%ebx)\n"
    "1:  restore_registers\n"
    "    ret\n"
    "finish bt_timed_entry\n"

    /* Until it is replaced, the return address is one in the thunk, which unwinds as well. */
    ".macro exit_routine name, kind\n"
    "begin \\name\n"
    "    save_registers\n"
    "    mov 4(%ebx), %eax; add (%eax), %eax; mov (%eax), %eax; mov %eax, 4(%ebx)\n"
    "    lea 4(%ebx), %eax; mov %eax, (%esp)\n"
    "    movl $\\kind, 4(%esp)\n"
    "    call bt_timed_leave\n"
    "    restore_registers\n"
    "    ret\n"
    "finish \\name\n"
    ".endm\n"

    "exit_routine bt_timed_exit, 0\n"
    "exit_routine bt_timed_landing_exit, 1\n"
    "exit_routine bt_timed_frame_exit, 2\n"

    ".macro thunks count, exit\n"
    ".rept \\count\n"
    "    .byte 0xe8, 0, 0, 0, 0\n"                       /* never run: a return follows a call */
    "    call \\exit\n"
    "    .long bt_true_returns + 4 * .Lindex - .\n"
    "    .fill 2, 1, 0xcc\n"
    "    .set .Lindex, .Lindex + 1\n"
    ".endr\n"
    ".endm\n"

    /* As on x86-64: CFA = esp + 2, esp stays, and eip = the word named at (eip & -16) + 10. */
    "begin bt_timed_return\n"
    "    .cfi_def_cfa %esp, 2\n"
    "    .cfi_escape 0x16, 4, 2, 0x74, 0\n"
    "    .cfi_escape 0x16, 8, 11, 0x78, 0, 0x09, 0xf0, 0x1a, 0x23, 10, 0x12, 0x06, 0x22, 0x06\n"
    BT_ALL_THUNKS
    "finish bt_timed_return\n"

    "begin bt_slot_stubs\n"
    "    .set .Lindex, 0\n"
    ".rept " BT_NUMBER(BT_SLOT_STUB_COUNT) "\n"
    "    call bt_timed_entry\n"
    "    .long bt_slot_functions + 16 * .Lindex - .\n"
    "    .fill 23, 1, 0xcc\n"
    "    .set .Lindex, .Lindex + 1\n"
    ".endr\n"
    "finish bt_slot_stubs\n"

    ".popsection\n");
// clang-format on

#endif
