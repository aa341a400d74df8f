/* A program that a monitor starts: for `launch`, and for `record --target`. */
#pragma once

#include "analyzer/cli/monitor/options.h"

/* --cwd and --env. */
extern const struct bt_option bt_launch_options[];

struct bt_launching {
    const char *folder;
    bt_texts arguments, environment;
    struct bt_recording_options options;
    struct bt_client *client;
    struct bt_started started;
};

/* Reads the call, and connects. Call bt_launching_deinit after a failure too. */
bool bt_launching_init(struct bt_launching *launching, const struct bt_call *call,
                       struct bt_error *error);
void bt_launching_deinit(struct bt_launching *launching);

/* Starts the program, and says so. */
bool bt_launching_start(struct bt_launching *launching, bool is_whole_run, struct bt_error *error);

/* `record --target`, to the file `output` of this machine. Sets the call's exit status. */
bool bt_record_on_target(struct bt_call *call, const char *output, struct bt_error *error);
