/* The program's side of turns.py. Its standard input is a socket: a byte there starts a turn, and
 * the answer is the nanoseconds that the turn took. The program ends when that is closed. */
#pragma once

#include "common/base/clock.h"

#include <unistd.h>

/* The first call only says that the program is ready. */
static void await_turn(void)
{
    static int64_t start;
    int64_t spent = bt_now() - start;
    if (write(STDIN_FILENO, &spent, sizeof spent) != sizeof spent ||
        read(STDIN_FILENO, &(char){0}, 1) != 1)
        _exit(0);
    start = bt_now();
}
