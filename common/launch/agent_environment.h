/* Prepares the environment of a program that is about to be recorded, so that it loads the agent.
 */
#pragma once

#include "common/base/recording_options.h"

#include <sys/types.h>

/* Edits `environment`, a list of NAME=VALUE: preloads the agent before the user's own libraries,
 * adds the Vulkan layer, and names the agent socket of the monitor with that pid. Call it once for
 * each recording, before the exec; the recording need not have begun.
 *
 * With --no-agent, or when the agent cannot be loaded, it only removes what would tie the program
 * to another recording. In the second case it appends the reason to `notes`, which may be NULL. */
void bt_agent_environment_apply(bt_texts *environment, pid_t monitor,
                                const struct bt_recording_options *options, bt_texts *notes);

/* The value of BT_VARIABLE_SOCKET_PATH, for the caller to free; NULL when there is none. */
char *bt_agent_socket_path(void);
