/* A short run with every kind of event in it: samples, waits, zones, frames, counters and marks. */
#include "daemon/agent/backtrail.h"
#include "tests/workloads/spin.h"

#include <unistd.h>

SEPARATE static void crunch(void)
{
    BACKTRAIL_ZONE("compute");
    SPIN_MICROSECONDS(8000);
}

int main(void)
{
    for (int i = 0; i < 8; i++) {
        {
            BACKTRAIL_ZONE("step");
            crunch();
            usleep(12000);
        }
        BACKTRAIL_COUNTER("items", i);
        if (i == 4)
            BACKTRAIL_MARK("halfway");
        BACKTRAIL_FRAME();
    }
    return 0;
}
