/* For hosts.c, which links or loads it. */
#include "tests/workloads/spin.h"

struct triple {
    long a, b, c;
};

static volatile int calls;

SEPARATE static int timed_inner(int value)
{
    calls++;
    return value * 3 + calls % 1;
}

int timed_export(int value);
int timed_export(int value)
{
    return timed_inner(value) + 1;
}

/* On i386 the first comes back on the x87's stack, and the second pops its hidden argument. */
long double timed_halve(long double value);
long double timed_halve(long double value)
{
    calls++;
    return value / 2;
}

struct triple timed_triple(long a);
struct triple timed_triple(long a)
{
    calls++;
    return (struct triple){a, a + 1, a + 2};
}

void timed_call_back(void (*function)(void));
void timed_call_back(void (*function)(void))
{
    function();
    calls++;
}

__attribute__((constructor)) static void start(void)
{
    timed_inner(0);
}
