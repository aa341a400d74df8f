/* What the commands that read files share: opening FILE, and the options that narrow it. */
#pragma once

#include "analyzer/cli/command.h"
#include "analyzer/model/selection.h"

/* --binary */
extern const struct bt_option bt_file_options[];
/* --from, --to, --thread, --metric */
extern const struct bt_option bt_selection_options[];

/* Starts as `{0}`. */
struct bt_input {
    const char *path;
    struct bt_capture *capture;
    struct bt_selection selection;
};

void bt_input_deinit(struct bt_input *input);
#define BT_AUTO_INPUT BT_CLEANUP(bt_input_deinit) struct bt_input

/* Opens a file of any format, with progress, prints its warnings, and selects in it. */
bool bt_input_open(struct bt_input *input, const struct bt_call *call, const char *path,
                   struct bt_error *error);

/* Applies bt_selection_options to a capture that is already open. The selection must be
 * deinitialised, after a failure too. */
bool bt_input_select(const struct bt_call *call, const struct bt_capture *capture,
                     struct bt_selection *selection, struct bt_error *error);
