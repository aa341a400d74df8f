/* The commands of this folder, for the group in commands.c. */
#pragma once

#include "analyzer/cli/command.h"

extern const struct bt_command bt_export_command, bt_import_command, bt_symbolize_command;
