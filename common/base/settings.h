/* The user's settings file, which backtrail-settings(5) describes. */
#pragma once

#include "common/base/recording_options.h"

/* A value that only the monitor can judge, with where it stands, for the message. */
struct bt_setting {
    char *text; /* NULL when it is not set */
    char *place;
};

struct bt_settings {
    struct bt_setting hotkey;
    struct bt_setting listen;
    char *captures; /* absolute; NULL for the usual folder */
    uint64_t quota;
    bool sound;
    bool notification;
    struct bt_recording_options recording;
};

/* Without a file, the defaults. A mistake fails, naming its line. Deinit after a failure too. */
bool bt_settings_init(struct bt_settings *settings, struct bt_error *error);
void bt_settings_deinit(struct bt_settings *settings);
#define BT_AUTO_SETTINGS BT_CLEANUP(bt_settings_deinit) struct bt_settings
