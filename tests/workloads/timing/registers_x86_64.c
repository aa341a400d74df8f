/* Calls a function with noise in every register, and checks that it arrives and comes back. The
 * pauses let the agent take its slow ways too. */
#include "tests/workloads/scenario.h"

#include <stdint.h>

#define PARTS 0xe7 /* x87, SSE, AVX and AVX-512 */

struct state {
    _Alignas(64) uint8_t vectors[4096];
    uint64_t general[16]; /* the last is the flags */
};

struct state noise, before, within, after, original;

void call_with_noise(void);

__asm__(".macro each_register action, state\n"
        "    .set offset, 4096\n"
        "    .irp name, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"
        "        \\action %\\name, \\state + offset(%rip)\n"
        "        .set offset, offset + 8\n"
        "    .endr\n"
        ".endm\n"
        ".macro load register, place:vararg; mov \\place, \\register; .endm\n"
        ".macro vectors action, state\n"
        "    push %rax; .cfi_adjust_cfa_offset 8; push %rdx; .cfi_adjust_cfa_offset 8\n"
        "    mov $0xe7, %eax; mov $0, %edx\n"
        "    \\action \\state(%rip)\n"
        "    pop %rdx; .cfi_adjust_cfa_offset -8; pop %rax; .cfi_adjust_cfa_offset -8\n"
        ".endm\n"
        ".macro note state\n"
        "    each_register mov, \\state\n"
        "    lahf; seto %al; mov %ax, \\state + 4096 + 120(%rip); mov \\state + 4096(%rip), %rax\n"
        "    vectors xsave, \\state\n"
        ".endm\n"

        ".text; .p2align 4; .type timed_probe, @function\n"
        "timed_probe: .cfi_startproc; note within; ret; .cfi_endproc\n"
        ".size timed_probe, . - timed_probe\n"

        /* The stack is not aligned at the call. */
        ".p2align 4; .globl call_with_noise; .type call_with_noise, @function\n"
        "call_with_noise: .cfi_startproc; note original\n"
        "    vectors xrstor, noise\n"
        "    fld1; fldpi\n"
        "    push noise + 4096 + 120(%rip); popf\n"
        "    each_register load, noise\n"
        "    note before\n"
        "    call timed_probe\n"
        "    note after\n"
        "    vectors xrstor, original\n"
        "    each_register load, original\n"
        "    ret; .cfi_endproc\n"
        ".size call_with_noise, . - call_with_noise\n");

static void require_same(const struct state *state)
{
    /* Around the address of the last x87 instruction, and the header. */
    REQUIRE(!memcmp(state->vectors, before.vectors, 6));
    REQUIRE(!memcmp(state->vectors + 24, before.vectors + 24, 512 - 24));
    REQUIRE(!memcmp(state->vectors + 576, before.vectors + 576, sizeof before.vectors - 576));
    REQUIRE(!memcmp(state->general, before.general, sizeof before.general));
}

int main(void)
{
    for (int round = 0; round < 300; round++) {
        uint64_t parts, unused;
        __asm__("xgetbv" : "=a"(parts), "=d"(unused) : "c"(0));
        parts &= PARTS;
        __asm__ volatile("xsave %0" : "+m"(noise) : "a"(PARTS), "d"(0));
        memcpy(noise.vectors + 512, &parts, sizeof parts);
        for (size_t i = 160; i < sizeof noise; i++) {
            if (i < 416 || i >= 576)
                ((uint8_t *)&noise)[i] = (uint8_t)random();
        }
        noise.general[15] &= 0x8d5; /* the flags of arithmetic */
        call_with_noise();
        require_same(&within);
        require_same(&after);
        if (round % 10 == 0)
            sleep_milliseconds(1);
    }
    puts("done");
}
