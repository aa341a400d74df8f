/* Adds a capture that was opened from any format to a folder, as a .trail file. */
#pragma once

#include "analyzer/formats/open.h"

/* Saves it as PROGRAM-DATE-TIME[-N].trail in `folder` (NULL for this machine's captures), which is
 * created when it is missing. No file is ever replaced. Returns the path, which is the caller's, or
 * NULL. */
char *bt_import_capture(const struct bt_capture *capture, const char *folder,
                        struct bt_error *error);
