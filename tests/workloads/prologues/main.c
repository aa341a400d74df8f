/* Calls each function of the assembly that can be patched, with 0, 1 and 2, and prints the results.
 */
#include <stdio.h>

extern long (*const first[])(long) __asm__("__start_listed");
extern long (*const end[])(long) __asm__("__stop_listed");

int main(void)
{
    for (long (*const *function)(long) = first; function < end; function++)
        for (long argument = 0; argument < 3; argument++)
            printf("%ld%c", (*function)(argument), argument == 2 ? '\n' : ' ');
    return 0;
}
