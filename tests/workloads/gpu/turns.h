/* Two runs of a program differ by more than the benchmark is to measure. So several run side by
 * side and take turns, a frame each, which gives them the same noise. Each waits for a byte from
 * the FIFO $TURN, and hands it on to $NEXT_TURN. Without those, a program does not wait.
 */
#pragma once

#include "tests/workloads/scenario.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>

static void wait_for_next_turn(void)
{
    static int turn = -1, next_turn = -1;
    const char *own = getenv("TURN"), *next = getenv("NEXT_TURN");
    if (!own || !next)
        return;
    if (turn < 0)
        REQUIRE((turn = open(own, O_RDWR)) >= 0 && (next_turn = open(next, O_RDWR)) >= 0);
    else
        REQUIRE(write(next_turn, "", 1) == 1);
    /* Not through libc, where the agent would take it for a wait of the program's. */
    while (syscall(SYS_read, turn, &(char){0}, 1) != 1)
        REQUIRE(errno == EINTR);
}
