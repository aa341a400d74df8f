/* Spends 60, 30 and 10 percent of its CPU time in three functions.
 * usage: split [MILLISECONDS]    without a length, it runs until it is killed */
#include "tests/workloads/spin.h"

#include <stdlib.h>

SEPARATE static void sixty(void)
{
    SPIN_MICROSECONDS(30000);
}

SEPARATE static void thirty(void)
{
    SPIN_MICROSECONDS(15000);
}

SEPARATE static void ten(void)
{
    SPIN_MICROSECONDS(5000);
}

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) / 50 : -1;
    for (long round = 0; round != rounds; round++) {
        sixty();
        thirty();
        ten();
    }
    return 0;
}
