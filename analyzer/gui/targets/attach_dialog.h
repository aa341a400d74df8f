/* Lists the target's processes, and starts recording the one that is chosen. */
#pragma once

#include "analyzer/gui/targets/target.h"

/* What the target says of the new recording goes to `notice`, which is in `parent`. */
void bt_attach_dialog_show(GtkWindow *parent, GtkWidget *notice, BtTarget *target);
