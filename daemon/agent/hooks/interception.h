/* The system calls by which a program could make the agent harmful. The agent stands in front of
 * them, whether they come through their own function in libc or through syscall(). */
#pragma once

#include <stdbool.h>

/* Makes the program's call with whatever must go around it, and returns as libc does. It also
 * serves for any call that comes before the agent has started, when dlsym may not be called:
 * allocators and sanitizers make such calls while they set themselves up. */
long bt_intercept(long number, long a, long b, long c, long d, long e, long f);

/* Whether that option of prctl needs it. */
bool bt_is_confining(long option);
