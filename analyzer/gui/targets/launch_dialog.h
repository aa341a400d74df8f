/* Has the target start a program under the flight recorder, with the tracing options. */
#pragma once

#include "analyzer/gui/support/dialog.h"
#include "analyzer/gui/targets/target.h"

/* What the target says of the new recording goes to the notice of `parent`. */
void bt_launch_dialog_show(struct bt_dialog *parent, BtTarget *target);

/* Has the dialog add this to the functions to time, until a program has been launched. */
void bt_launch_dialog_time_next(const char *function);
