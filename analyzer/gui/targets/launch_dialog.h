/* Has the target start a program under the flight recorder, with the tracing options. */
#pragma once

#include "analyzer/gui/targets/target.h"

/* What the target says of the new recording goes to `notice`, which is in `parent`. */
void bt_launch_dialog_show(GtkWindow *parent, GtkWidget *notice, BtTarget *target);

/* Has the dialog add this to the functions to time, until a program has been launched. */
void bt_launch_dialog_time_next(const char *function);
