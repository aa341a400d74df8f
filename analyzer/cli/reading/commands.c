#include "analyzer/cli/command.h"

static const struct bt_command *const commands[] = {NULL};

const struct bt_command_group bt_reading_commands = {"Reading captures", commands};
