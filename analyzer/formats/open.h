/* Opens a file of any supported format, known by its content, gzipped or not.
 *
 * `path` may be a pipe, or "-" for standard input. Messages name the file, the cause and the
 * place. These calls share nothing, so they may run on any thread.
 */
#pragma once

#include "common/base/progress.h"
#include "common/capture/capture.h"

/* The error code of a gmon.out that was opened without its binary, or with one that does not match
 * it: ask the user for `binary`, and open the file again. */
#define BT_NEEDS_BINARY ENOEXEC

/* All zeros, or a NULL pointer, are the defaults. */
struct bt_open_options {
    const char *binary;            /* the program that wrote a gmon.out */
    const char *const *more_paths; /* further gmon.out files of that program, to be summed */
    size_t more_count;
    const size_t *chosen; /* which captures of an XML file, from 0; none means all */
    size_t chosen_count;
    /* For a query, which may need little of a huge .trail: see bt_capture_parse_by_index. */
    bool defers_checks;
    const struct bt_progress *progress; /* in bytes of the file; cancelling gives ECANCELED */
};

/* An array of captures that it owns. */
typedef BT_ARRAY(struct bt_capture *) bt_captures;
void bt_captures_deinit(bt_captures *captures);
#define BT_AUTO_CAPTURES BT_CLEANUP(bt_captures_deinit) bt_captures

/* Gives a finished capture, or NULL. Of a file that holds several, it is the first that is chosen;
 * when none is, it is the first, with a warning that there are more. */
struct bt_capture *bt_open_capture(const char *path, const struct bt_open_options *options,
                                   struct bt_error *error);

/* Appends the chosen captures, at least one, in the file's order. Appends none on failure. */
bool bt_open_captures(const char *path, const struct bt_open_options *options,
                      bt_captures *captures, struct bt_error *error);

/* What each capture in a file says about itself. Freed by bt_contents_deinit. */
typedef BT_ARRAY(struct bt_info) bt_contents;
void bt_contents_deinit(bt_contents *contents);

/* Lists the captures of a format that can hold several (XML), without keeping their events. For
 * any other format it reads no further, and succeeds with an empty list. */
bool bt_list_contents(const char *path, const struct bt_progress *progress, bt_contents *contents,
                      struct bt_error *error);

/* Appends the paths of programs beside a gmon.out that could have written it, likeliest first. */
void bt_suggest_binaries(const char *gmon_path, bt_texts *paths);
