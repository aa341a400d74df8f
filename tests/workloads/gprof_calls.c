/* A call graph with known counts, recursion and a cycle, to be built with -pg.
 *
 * usage: gprof_calls MICROSECONDS   (the CPU time of one `light`; with 0 nothing is sampled)
 */
#include "tests/workloads/spin.h"

#include <stdlib.h>

static long unit;
static volatile long tally;

#ifdef OTHER_BUILD
/* Moves every function that follows. */
SEPARATE static void added_later(void)
{
    for (long i = 0; i < unit; i++)
        tally += tally * i % (unit + 3);
}
#endif

SEPARATE static void light(void)
{
    SPIN_MICROSECONDS(unit);
}

SEPARATE static void heavy(void)
{
    SPIN_MICROSECONDS(3 * unit);
    light();
    tally++;
}

SEPARATE static void countdown(int left)
{
    if (left)
        countdown(left - 1);
    tally++;
}

static void odd(int number);

SEPARATE static void even(int number)
{
    if (number)
        odd(number - 1);
    tally++;
}

SEPARATE static void odd(int number)
{
    even(number - 1);
    tally++;
}

int main(int count, char **arguments)
{
    unit = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
#ifdef OTHER_BUILD
    added_later();
#endif
    for (volatile int i = 0; i < 7; i++) {
        heavy();
        light();
        countdown(5);
        even(4);
    }
    return 0;
}
