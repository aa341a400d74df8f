/* Functions that GCC splits into a cheap head, which it inlines, and a `.part.0`. */
#include "tests/workloads/spin.h"

#include <stdio.h>

volatile int is_on = 1;

#define MUCH_CODE                                                                                  \
    for (int i = 0; i < 3; i++)                                                                    \
    fprintf(stderr, "%.0s%.0s%.0s%.0s", "a", "b", "c", "d"), fflush(stderr), fflush(stdout),       \
        fflush(NULL), clearerr(stdin), clearerr(stdout), clearerr(stderr)

void frame(void)
{
    if (__builtin_expect(!is_on, 1))
        return;
    SPIN_MICROSECONDS(20000);
    MUCH_CODE;
}

/* This one truly calls itself. */
void descend(int levels)
{
    if (__builtin_expect(levels == 0, 1))
        return;
    descend(levels - is_on);
    if (levels == 1)
        SPIN_MICROSECONDS(20000);
    MUCH_CODE;
}

int main(void)
{
    frame();
    frame();
    descend(3 * is_on);
    descend(3 * is_on);
    return 0;
}
