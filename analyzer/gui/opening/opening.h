/* Opens files of any format. Each gets a tab at once, which shows the progress, asks what the file
 * leaves open, and then gives way to the captures, or says why there are none. */
#pragma once

#include "analyzer/gui/workspace.h"

struct bt_opening_options {
    const char *binary; /* the program of a gmon.out; NULL to ask */
    bool imports;       /* add what is opened to this machine's captures */
    int64_t frame_at;   /* a time on the events' clock, whose frame is chosen; or 0 */
};

/* A file that is open already, and has not changed since, is brought forward. `options` may be
 * NULL. */
void bt_open_file(struct bt_workspace *workspace, const char *path,
                  const struct bt_opening_options *options);

/* Gives a page from bt_capture_page_new a tab behind the others. False when its file has one. */
bool bt_open_behind(struct bt_workspace *workspace, GtkWidget *page);

/* Opens the files that the user chooses, over the window of `owner`. */
void bt_choose_files_to_open(struct bt_workspace *workspace, GtkWidget *owner);
void bt_choose_files_to_import(struct bt_workspace *workspace);
