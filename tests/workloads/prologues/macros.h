/* For the assembly beside it. Each function takes a long and returns one. */
// clang-format off
.macro bare name
    .text; .p2align 4; .type \name, %function
\name:
.endm

.macro end_bare name
    .size \name, . - \name
.endm

.macro begin name
    bare \name
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    end_bare \name
.endm

/* Lists a function that can be patched, for main.c to call. */
.macro list name
    .pushsection listed, "aw"; .p2align 3; .quad \name; .popsection
.endm

.macro safe name
    list \name
    begin \name
.endm

.section .note.GNU-stack, "", %progbits
