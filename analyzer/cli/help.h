/* Help, made from the tables of command.h. */
#pragma once

#include "analyzer/cli/command.h"

#include <stdio.h>

void bt_help_print_overview(FILE *stream);
void bt_help_print_command(const struct bt_command *command);
