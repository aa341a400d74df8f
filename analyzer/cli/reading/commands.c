#include "analyzer/cli/reading/commands.h"

static const struct bt_command *const commands[] = {
    &bt_info_command,    &bt_report_command, &bt_annotate_command,
    &bt_hitches_command, &bt_frames_command, &bt_zones_command,
    &bt_flows_command,   &bt_diff_command,   NULL,
};

const struct bt_command_group bt_reading_commands = {"Reading captures", commands};
