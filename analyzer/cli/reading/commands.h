/* The commands that read a file and print what is in it. Each has a file of its own. */
#pragma once

#include "analyzer/cli/command.h"

extern const struct bt_command bt_info_command, bt_report_command, bt_annotate_command,
    bt_hitches_command, bt_frames_command, bt_zones_command, bt_flows_command, bt_diff_command;
