/* What the commands that read files share: opening FILE, and the options that narrow it. */
#pragma once

#include "analyzer/cli/command.h"
#include "analyzer/formats/open.h"
#include "analyzer/model/selection.h"

/* --binary, --sum, --capture */
extern const struct bt_option bt_file_options[];
/* --from, --to, --thread, --metric, --hide-inlined, --own */
extern const struct bt_option bt_selection_options[];
/* --collapse, which goes with those for a command that sums stacks */
extern const struct bt_option bt_collapse_options[];

/* Starts as `{0}`. */
struct bt_input {
    const char *path;
    struct bt_capture *capture;
    struct bt_selection selection;
    bool knew_of_bad_block;
    bool
        checks_whole_file; /* set before opening; else a huge one is checked as far as it is used */
};

/* Warns of damage that the queries came across. */
void bt_input_deinit(struct bt_input *input);
#define BT_AUTO_INPUT BT_CLEANUP(bt_input_deinit) struct bt_input

/* Opens a file of any format, with progress, prints its warnings, and selects in it. */
bool bt_input_open(struct bt_input *input, const struct bt_call *call, const char *path,
                   struct bt_error *error);

/* Appends `path`; or, for a folder, its captures in order of name, or all of its files when it has
 * none. */
bool bt_input_list(const char *path, bt_texts *paths, struct bt_error *error);

/* Appends every capture of a file, or those that --capture chose, and prints their warnings. */
bool bt_input_open_all(const struct bt_call *call, const char *path, bt_captures *captures,
                       struct bt_error *error);

/* Applies bt_selection_options to a capture that is already open. The selection must be
 * deinitialised, after a failure too. */
bool bt_input_select(const struct bt_call *call, const struct bt_capture *capture,
                     struct bt_selection *selection, struct bt_error *error);

/* Narrows the input to hitch `number`, by --zone and --busy, in wall time unless --metric is given.
 */
bool bt_input_select_hitch(struct bt_input *input, const struct bt_call *call, int64_t number,
                           struct bt_error *error);

/* Says on standard error how to get the names of a binary of the input, unless that is 0. */
void bt_input_advise_on_names(const struct bt_input *input, uint32_t binary);
