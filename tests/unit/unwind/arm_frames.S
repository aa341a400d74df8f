/* Functions for test_arm.c. Each is stopped at its label NAME_at, which follows a call. */
    .syntax unified
    .fpu neon
    .thumb

.macro function name
    .p2align 2; .globl \name; .type \name, %function
\name:
.endm

.macro stop name
    bl leaf
    .globl \name\()_at
\name\()_at:
.endm

/* Only their tables say what these have done: the code has neither prologue nor epilogue. */
.macro tabled name
    function \name
    .fnstart
.endm

.macro end_tabled name
    stop \name
    udf #0
    .fnend
.endm

function __aeabi_unwind_cpp_pr0
function __aeabi_unwind_cpp_pr1
function personality
    bx lr

function leaf
    bx lr

tabled inline_entry
    .save {r4-r7, lr}
    .pad #12
end_tabled inline_entry

tabled long_entry
    .save {r0-r3}
    .save {r4, r6, r11, lr}
    .vsave {d8-d10}
    .vsave {d16-d17}
    .pad #1600
end_tabled long_entry

tabled with_personality
    .personality personality
    .save {r4, lr}
    .vsave {d8}
    .pad #8
    .pad #300
end_tabled with_personality

tabled by_frame_pointer
    .save {r7, lr}
    .pad #16
    .setfp r7, sp, #8
end_tabled by_frame_pointer

/* From here on the index says that nothing can be unwound. */
tabled refused
    .cantunwind
end_tabled refused

function by_epilogue
    stop by_epilogue
    cbz r0, 1f
    bl leaf                 /* never returns, and a constant follows that reads as `pop {pc}` */
    .p2align 2
    .word 0x0000bd00
1:  cmp r0, #1
    itt eq
    addeq sp, #24
    popeq {r4, pc}
    b 1b

function by_tail_call
    stop by_tail_call
    tbb [pc, r0]
1:  .byte (2f - 1b) / 2, 0
2:  add.w sp, sp, #1024
    vpop {d8-d9}
    pop {r4, lr}
    add sp, #8
    bx r3

function by_prologue
    push {r2, r3}
    push {r4, lr}
    sub sp, #40
    stop by_prologue
    b by_prologue_at

    .arm
function in_arm
    stop in_arm
    ldrd r4, r5, [sp, #8]
    add sp, sp, #20
    ldr pc, [sp], #4

    .thumb
function outermost
    stop outermost
    mov.w r7, #1
    svc #0
