/* Adds the captures of any file to a folder, as .trail files. */
#pragma once

#include "analyzer/formats/open.h"

/* Saves each chosen capture in `folder` (NULL for this machine's captures), which is created when
 * it is missing, as PROGRAM-DATE-TIME[-N].trail. No file is ever replaced. Appends the path of each
 * to `saved`, also when a later one fails. Nothing is saved unless the whole file could be read. */
bool bt_import_file(const char *path, const struct bt_open_options *options, const char *folder,
                    bt_texts *saved, struct bt_error *error);

/* The same for one capture that is open. Returns its path, which is the caller's, or NULL. */
char *bt_import_capture(const struct bt_capture *capture, const char *folder,
                        struct bt_error *error);
