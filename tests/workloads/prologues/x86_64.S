/* Functions that begin in every way that matters to a patch. tests/unit/code/test_plan.c has the
 * verdict on each. */
#include "macros.h"

.macro push_register name
    push \name; .cfi_adjust_cfa_offset 8
.endm
.macro pop_register name
    pop \name; .cfi_adjust_cfa_offset -8
.endm

    .data
value: .quad 41
pointer: .quad helper
    .quad pointed_into + 3

begin helper
    lea 1000(%rdi), %rax
    ret
end helper

safe safe_plain
    push_register %rbx
    lea 7(%rdi), %rbx
    mov %rbx, %rax
    pop_register %rbx
    ret
end safe_plain

safe safe_marked
    endbr64
    lea 300(%rdi), %rax
    ret
end safe_marked

safe safe_load
    mov value(%rip), %rax
    add %rdi, %rax
    ret
end safe_load

safe safe_compare /* an immediate follows the distance */
    cmpq $41, value(%rip)
    sete %al
    movzbl %al, %eax
    ret
end safe_compare

safe safe_branch
    test %edi, %edi
    jz 1f
    js 1f
    mov $5, %eax
    ret
1:  mov $6, %eax
    ret
end safe_branch

safe safe_call
    push_register %rbx
    call helper
    inc %rax
    pop_register %rbx
    ret
end safe_call

safe safe_indirect_call
    push_register %rbx
    call *pointer(%rip)
    dec %rax
    pop_register %rbx
    ret
end safe_indirect_call

safe safe_tail_call
    jmp helper
end safe_tail_call

safe safe_padded
    xor %eax, %eax
    ret
end safe_padded

safe safe_fence
    lock orq $0, (%rsp)
    mov %rdi, %rax
    ret
end safe_fence

safe safe_with_cold
    lea 200(%rdi), %rax
    test %edi, %edi
    jz safe_with_cold.cold
1:  ret
end safe_with_cold

begin safe_with_cold.cold
    add $100000, %rax
    jmp 1b
end safe_with_cold.cold

list safe_aligning
bare safe_aligning /* as a codec's assembly does */
    mov %rsp, %rax
    and $-32, %rsp
    sub $64, %rsp
    mov %rax, 32(%rsp)
    mov %rdi, (%rsp)
    mov (%rsp), %rax
    mov 32(%rsp), %rsp
    ret
end_bare safe_aligning

/* Its caller relies on every register that it leaves alone, and on the flags. */
begin leaves_registers
    lea 200(%rdi), %rdi
    ret
end leaves_registers

safe safe_keeping_registers
    .irp name, rax, rcx, rdx, rsi, r8, r9, r10, r11
    lea 3(%rdi), %\name
    .endr
    movq %rax, %xmm15
    cmp $1, %rdi
    call leaves_registers
    .irp name, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    adc %\name, %rax
    .endr
    movq %xmm15, %rcx
    add %rcx, %rax
    ret
end safe_keeping_registers

begin too_short
    ret
end too_short
    mov $1, %eax

begin loops_back
1:  shr $1, %rdi
    test %rdi, %rdi
    jnz 1b
    ret
end loops_back

begin branched_into
    xor %eax, %eax
1:  inc %eax
    dec %rdi
    jnz 1b
    ret
end branched_into

begin entered_by_another
    xor %eax, %eax
.Lshared:
    add $1000, %eax
    ret
end entered_by_another

begin entered_from_cold
    xor %eax, %eax
.Lagain:
    add $1000, %eax
    js entered_from_cold.cold
    ret
end entered_from_cold

begin entered_by_table
    xor %eax, %eax
1:  inc %eax
    lea 3f(%rip), %rdx
    movslq (%rdx, %rax, 4), %rcx
    add %rdx, %rcx
    jmp *%rcx
2:  ret
end entered_by_table
    .section .rodata
3:  .long 2b - 3b, 1b - 3b, 2b - 3b

begin pointed_into
    mov %rdi, %rax
    add $1000, %eax
    ret
end pointed_into

begin landed_into
    .cfi_personality 0x1b, helper
    .cfi_lsda 0x1b, 1f
    mov %rdi, %rax
    add $1000, %eax
    ret
end landed_into
    .section .gcc_except_table, "a"
1:  .byte 0xff, 0xff, 1, 4, 0, 3, 3, 0

begin two_entries
    xor %edi, %edi
    .globl second_entry
second_entry:
    lea 1000(%rdi), %rax
    ret
end two_entries

begin short_call
    push_register %rbx
    call *%rdi
    pop_register %rbx
    ret
end short_call

begin reads_return_address
    sub $24, %rsp; .cfi_adjust_cfa_offset 24
    mov 24(%rsp), %rax
    add $24, %rsp; .cfi_adjust_cfa_offset -24
    ret
end reads_return_address

    .globl reads_without_tables
bare reads_without_tables
    push %rbp
    mov %rsp, %rbp
    mov 8(%rbp), %rax
    leave
    ret
end_bare reads_without_tables

begin jumps_to_reader
    mov $1, %edi
    jmp reads_return_address
end jumps_to_reader

begin jumps_to_dlsym
    mov $-1, %rdi
    jmp dlsym@plt
end jumps_to_dlsym

begin switches_stacks
    mov %rsp, (%rdi)
    mov (%rsi), %rsp
    ret
end switches_stacks

begin starts_thread
    mov $56, %eax
    syscall
    ret
end starts_thread

begin holds_data
    mov $1, %eax
    ret
    .byte 6
end holds_data

    .fill 300, 1, 0xcc
begin enters_another
    mov $1, %eax
    jmp .Lshared
end enters_another

begin entered_from_cold.cold
    mov $1, %eax
    jmp .Lagain
end entered_from_cold.cold
