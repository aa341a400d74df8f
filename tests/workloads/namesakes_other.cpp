/* The other half of namesakes.cpp. */
#include "tests/workloads/spin.h"

static __attribute__((noinline)) void helper(int units)
{
    SPIN_MICROSECONDS(units * 20000);
}

void call_other_helper(int units)
{
    helper(units);
}
