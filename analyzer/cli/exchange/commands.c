#include "analyzer/cli/exchange/exchange.h"

static const struct bt_command *const commands[] = {&bt_export_command, &bt_import_command,
                                                    &bt_symbolize_command, NULL};

const struct bt_command_group bt_exchange_commands = {"Sharing", commands};
