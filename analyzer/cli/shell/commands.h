/* Commands that the shell and the build run. Both answer from the tables of commands, so neither
 * completions nor the manual page can drift from them. */
#pragma once

#include "analyzer/cli/command.h"

extern const struct bt_command bt_complete_command, bt_manual_command;
