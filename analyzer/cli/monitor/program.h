/* Standing in for a child process, so that a shell or a script cannot tell the two apart: signals
 * go on to the child, and this process stops and ends as it does. For one child at a time. */
#pragma once

#include "analyzer/client/client.h"

#include <sys/types.h>

/* Call after the fork, so that the child keeps the signal settings that this process was given.
 * Until bt_program_has_ended, `client` is woken whenever the child may have changed. */
void bt_program_adopt(pid_t child, struct bt_client *client);

/* Reaps the child if it has ended; with `block`, waits for that. */
bool bt_program_has_ended(bool block, int *wait_status);

/* For a child that somebody else has reaped. */
void bt_program_forget(void);

/* Gives the exit status for a wait status, or dies by the same signal. */
int bt_program_end_alike(int wait_status);
