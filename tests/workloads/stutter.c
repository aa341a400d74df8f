/* A game that runs until it is ended, with one long frame for each SIGUSR1. With an argument, it
 * ignores SIGTERM. */
#include "daemon/agent/backtrail.h"
#include "tests/workloads/spin.h"

#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t is_asked;

static void on_signal(int number)
{
    is_asked = number;
}

SEPARATE static void rebuild_navmesh(void)
{
    SPIN_MICROSECONDS(500000);
}

int main(int argc, char **argv)
{
    (void)argv;
    signal(SIGUSR1, on_signal);
    if (argc > 1)
        signal(SIGTERM, SIG_IGN);
    for (;;) {
        BACKTRAIL_FRAME();
        SPIN_MICROSECONDS(1000);
        usleep(9000);
        if (is_asked) {
            is_asked = 0;
            rebuild_navmesh();
        }
    }
}
