/* File access for a thread that a stalled disk must not hold up.
 *
 * Such a thread has each call made on a thread of its own, and waits for it: at most 100 ms, and
 * over many calls a fifth of its time. Time that the other thread spends waiting for a CPU does not
 * count, so a busy machine changes no result. Any other thread makes its calls itself.
 */
#pragma once

#include <stdbool.h>

/* Makes the calling thread one of those, for the rest of its life. */
void bt_limit_disk_calls(void);

/* Calls `work`, and returns true when that has ended. False means that it was too slow, and goes on
 * alone, or that too many others are; `argument` then belongs to `abandon`, which is called on any
 * thread once `work` is out of the way. */
bool bt_disk_call(void (*work)(void *), void (*abandon)(void *), void *argument);
