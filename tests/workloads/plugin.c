/* A library for stack_shapes.c and loader.c. -DWORK=NAME names the function that does its work. */
#include "tests/workloads/spin.h"

#ifndef WORK
#define WORK plugin_work
#endif

SEPARATE static void WORK(int milliseconds)
{
    SPIN_MICROSECONDS(1000 * milliseconds);
}

void plugin_run(int milliseconds)
{
    WORK(milliseconds);
    __asm__ volatile("");
}
