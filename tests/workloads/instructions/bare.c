/* Spends its time in assembly without unwind tables, as a codec does, and then in a function that
 * is larger than a capture keeps. For x86-64. */
#include "tests/workloads/spin.h"

__asm__(".text\n"
        ".p2align 4\n"
        ".type bare_loop, @function\n"
        "bare_loop: mov $1000000, %ecx\n"
        "1: pxor %xmm1, %xmm0\n"
        "dec %ecx\n"
        "jnz 1b\n"
        "ret\n"
        ".size bare_loop, . - bare_loop\n"
        ".ascii \"a table of constants\"\n"
        ".p2align 4\n");
void bare_loop(void);

SEPARATE static void huge(void)
{
    __asm__ volatile("jmp 1f\n.fill 150000, 1, 0x90\n1:");
    SPIN_MICROSECONDS(100000);
}

int main(void)
{
    for (int64_t end = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) + 100000000;
         nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)
        bare_loop();
    huge();
    return 0;
}
