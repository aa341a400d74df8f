/* The top of the Open dialog: which target, Connect, the pairing code, and what went wrong. */
#pragma once

#include "analyzer/gui/targets/target.h"

GtkWidget *bt_target_bar_new(BtTarget *target);
