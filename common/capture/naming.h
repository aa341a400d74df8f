/* The names of the files in the captures folder. */
#pragma once

#include "common/capture/info.h"

#define BT_CAPTURE_SUFFIX ".trail"

/* PROGRAM-DATE-TIME, in local time. Whatever the program is called, the result is one short word
 * that needs no quoting in a shell, and is neither hidden nor an option. */
char *bt_name_stem(const struct bt_info *info);

/* Whether a file of that name would be listed. Such a name cannot lead out of the folder. */
bool bt_name_is_capture(const char *name);
