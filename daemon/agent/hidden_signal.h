/* A signal that the program cannot see.
 *
 * glibc keeps signal 32 for cancelling threads, and refuses to let a program block it, wait for it
 * or set its action. So it reaches threads that block everything, and survives a program that
 * resets every handler, with none of those calls wrapped. glibc's own uses are passed on to its
 * handler.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

#define BT_HIDDEN_SIGNAL 32

/* `on_timer` gets the context of each such signal that a timer sends with this value. All other
 * signals are blocked while it runs. */
#define BT_HIDDEN_SIGNAL_VALUE 0x62747261
bool bt_hidden_signal_take(void (*on_timer)(const ucontext_t *context));

/* For a new thread, which may have inherited a mask that was set by a bare system call. */
void bt_hidden_signal_unblock(void);
