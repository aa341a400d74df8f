/* Where Backtrail keeps things, and where it is installed. Returned strings are the caller's. */
#pragma once

#include "common/base/error.h"

enum bt_folder {
    BT_FOLDER_DATA,   /* $XDG_DATA_HOME/backtrail: captures and their catalog */
    BT_FOLDER_CONFIG, /* $XDG_CONFIG_HOME/backtrail: settings, keys and trust */
    BT_FOLDER_CACHE,  /* $XDG_CACHE_HOME/backtrail: partial downloads */
    BT_FOLDER_STATE,  /* $XDG_STATE_HOME/backtrail: logs and recent choices */
};

/* $HOME, or the password file's entry when that is unset. */
char *bt_path_home(struct bt_error *error);

/* The path of `name` in one of the user's folders, which is created, private, when it is missing.
 * NULL on failure. */
char *bt_path_in(enum bt_folder folder, const char *name, struct bt_error *error);

/* The same without creating anything. */
char *bt_path_of(enum bt_folder folder, const char *name, struct bt_error *error);

/* The folder of this machine's captures, as the settings have it, created when it is missing. NULL
 * on failure. */
char *bt_path_captures(struct bt_error *error);

/* `path` itself, unless it is the bare name of one of this machine's captures and of no file in the
 * current folder: then that capture's path. */
char *bt_path_or_capture(const char *path);

/* Like `mkdir -p`, with mode 0700. */
bool bt_path_make_folders(const char *path, struct bt_error *error);

/* The same for a folder that Backtrail keeps its own files in. Fails under a `sudo` that has kept
 * the user's HOME, since the user could not use what root leaves there. */
bool bt_path_make_own_folders(const char *path, struct bt_error *error);

/* An installed file, by its path from the folder of the running program, so that any prefix works:
 * `backtrail-monitor`, or BT_PRIVATE_LIBRARY_FOLDER "/libbacktrail-agent.so". NULL if absent. */
char *bt_path_installed(const char *relative_path);

/* The part after the last slash, in place. */
const char *bt_path_name(const char *path);
/* The part before it: "." when there is none. */
char *bt_path_folder(const char *path);
/* `path` from the root, with links left as they are. */
char *bt_path_absolute(const char *path);

/* The absolute path to rename a new file to, so that it takes the place of `path`: a link stays,
 * and the file behind it is replaced. NULL when something is there that is, or leads to, no regular
 * file. */
char *bt_path_to_replace(const char *path, struct bt_error *error);
