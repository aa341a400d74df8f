/* The mirror of x86_64.S. */
#include "macros.h"

.macro enter
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8
.endm
.macro leave
    ldp x29, x30, [sp], 16
    .cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30
.endm

    .data
value: .quad 41

begin helper
    add x0, x0, 1000
    ret
end helper

safe safe_plain
    enter
    mov x29, sp
    bl helper
    leave
    ret
end safe_plain

safe safe_marked
    hint 34 /* bti c */
    add x0, x0, 300
    ret
end safe_marked

safe safe_signed
    hint 25; .cfi_negate_ra_state /* paciasp */
    enter
    bl helper
    leave
    hint 29; .cfi_negate_ra_state /* autiasp */
    ret
end safe_signed

safe safe_load
    adrp x1, value
    ldr x1, [x1, :lo12:value]
    add x0, x0, x1
    ret
end safe_load

safe safe_branch
    cbz x0, 1f
    mov x0, 5
    ret
1:  mov x0, 6
    ret
end safe_branch

safe safe_bit_test
    tbnz x0, 1, 1f
    mov x0, 7
1:  ret
end safe_bit_test

safe safe_tail_call
    b helper
end safe_tail_call

safe safe_scratch_link /* once it is saved, x30 is a register like another */
    enter
    add x30, x0, 1
    add x0, x30, x30
    leave
    ret
end safe_scratch_link

safe safe_with_cold
    add x1, x0, 200
    cbz x0, safe_with_cold.cold
1:  mov x0, x1
    ret
end safe_with_cold

begin safe_with_cold.cold
    add x1, x1, 1000
    b 1b
end safe_with_cold.cold

/* Its caller relies on every register that it leaves alone, and on the flags. */
begin leaves_registers
    add x0, x0, 200
    ret
end leaves_registers

safe safe_keeping_registers
    enter
    .irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18
    add x\n, x0, \n
    .endr
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    dup v\n\().2d, x1
    .endr
    cmp x0, 1
    bl leaves_registers
    .irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18
    adc x0, x0, x\n
    .endr
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    mov x1, v\n\().d[1]
    add x0, x0, x1
    .endr
    leave
    ret
end safe_keeping_registers

begin too_short
    hint 34
end too_short
    ret

begin loops_back
1:  lsr x0, x0, 1
    cbnz x0, 1b
    ret
end loops_back

begin branched_into
    hint 25
1:  lsr x0, x0, 1
    cbnz x0, 1b
    hint 29
    ret
end branched_into

begin entered_by_another
    hint 34
.Lshared:
    add x0, x0, 1
    ret
end entered_by_another

begin enters_another
    mov x0, 1
    b .Lshared
end enters_another

begin loads_literal
    ldr d0, 1f
    ret
end loads_literal
1:  .quad 0

begin reads_return_address
    enter
    mov x0, x30
    leave
    ret
end reads_return_address

    .globl reads_without_tables
bare reads_without_tables
    stp x29, x30, [sp, -32]!
    mov x29, sp
    bl helper
    ldr x0, [x29, 8]
    ldp x29, x30, [sp], 32
    ret
end_bare reads_without_tables

begin jumps_to_reader
    mov x0, 1
    b reads_return_address
end jumps_to_reader

begin jumps_to_dlsym
    mov x0, -1
    b dlsym
end jumps_to_dlsym

begin switches_stacks
    ldr x2, [x1]
    mov sp, x2
    ret
end switches_stacks

begin starts_thread
    mov x8, 220
    svc 0
    ret
end starts_thread
