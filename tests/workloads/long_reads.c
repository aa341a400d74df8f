/* Computes, and reads from a device that gives up as soon as a signal is pending. Each takes about
 * as many milliseconds of CPU time as the argument says. Fails if a read comes back short. */
#include "tests/workloads/scenario.h"

#include <fcntl.h>

static long cpu_milliseconds(void)
{
    return clock() / (CLOCKS_PER_SEC / 1000);
}

__attribute__((noinline)) static void compute(void)
{
    for (volatile long step = 0; step < 1000000; step++) {
    }
}

int main(int argc, char **argv)
{
    static char bytes[1 << 20];
    int device = open("/dev/urandom", O_RDONLY);
    REQUIRE(argc == 2 && device >= 0);
    long each = strtol(argv[1], NULL, 10);
    while (cpu_milliseconds() < each)
        REQUIRE(read(device, bytes, sizeof bytes) == sizeof bytes);
    while (cpu_milliseconds() < 2 * each)
        compute();
    puts("every read was whole");
    return 0;
}
