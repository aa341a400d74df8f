/* What a capture gives away about its machine and its user, and how to leave that out. */
#pragma once

#include "common/excerpts/excerpt.h"

enum bt_detail {
    BT_DETAIL_HOST = 1,      /* `info.host` */
    BT_DETAIL_PATHS = 2,     /* the folders of binaries and sources; the files' own names stay */
    BT_DETAIL_ARGUMENTS = 4, /* `info.arguments` after the program, and all command lines */
    BT_DETAIL_CODE = 8,      /* machine code, with its lines and the names of what it calls */
    BT_DETAIL_VALUES = 16,   /* the texts among the values of zones; keys and numbers stay */
};

/* The set of details that the capture carries. Unless `folders` is NULL, the folders that it names
 * are appended to it, sorted and once each. */
unsigned bt_capture_details(const struct bt_capture *capture, bt_texts *folders);

/* Appends the first `most` different texts among the capture's values, and counts all. */
size_t bt_capture_value_texts(const struct bt_capture *capture, size_t most, bt_texts *texts);

/* The same for the command lines of its processes. */
size_t bt_capture_command_lines(const struct bt_capture *capture, size_t most, bt_texts *texts);

/* A command line as a new string, with each word cut down as the program's arguments are. */
char *bt_command_line_without_folders(const char *line);

/* Removes a set of details from what a capture says about itself. */
void bt_info_leave_out(struct bt_info *info, unsigned details);

/* Free text as a new string, with each path in it cut down to the file's name. A path begins with
 * `/`, `~/`, `./`, `../` or a drive, so that `net/http.Serve` and `bytes/s` stay as they are. */
char *bt_text_without_folders(const char *text);

/* Whether a table's column holds the path of a file, as opposed to free text. */
bool bt_column_is_path(const struct bt_column *column);
