/* How a process ended, for somebody who is not its parent. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* A descriptor to get while the process is there, which the caller closes; or -1. */
int bt_exit_watch(pid_t pid);

/* The wait status of a process whose threads have all ended, or -1. /proc has it until the parent
 * has waited, and from Linux 6.15 on `watch` has it after that. */
int bt_exit_read_status(pid_t pid, int watch);
