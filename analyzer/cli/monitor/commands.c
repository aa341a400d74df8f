#include "analyzer/cli/monitor/commands.h"

static const struct bt_command *const commands[] = {
    &bt_run_command,
    &bt_record_command,
    &bt_launch_command,
    &bt_restart_command,
    &bt_end_command,
    &bt_processes_command,
    &bt_attach_command,
    &bt_detach_command,
    &bt_watch_command,
    &bt_trigger_command,
    &bt_status_command,
    &bt_list_command,
    &bt_fetch_command,
    &bt_note_command,
    &bt_keep_command,
    &bt_delete_command,
    &bt_listen_command,
    &bt_invite_command,
    &bt_pair_command,
    &bt_peers_command,
    &bt_revoke_command,
    &bt_shutdown_command,
    NULL,
};

const struct bt_command_group bt_monitor_commands = {"Recording", commands};
