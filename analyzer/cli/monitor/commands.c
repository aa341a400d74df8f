#include "analyzer/cli/command.h"

static const struct bt_command *const commands[] = {NULL};

const struct bt_command_group bt_monitor_commands = {"Recording", commands};
