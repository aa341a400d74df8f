#include "analyzer/cli/shell/commands.h"

static const struct bt_command *const commands[] = {&bt_complete_command, &bt_manual_command, NULL};

const struct bt_command_group bt_shell_commands = {NULL, commands};
