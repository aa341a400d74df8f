/* Restart and End, for a program that the target's monitor launched. */
#pragma once

#include "analyzer/gui/targets/target.h"

/* It follows the target, and is hidden while it has nothing to offer. `notice` gets the outcome,
 * and must last as long. */
GtkWidget *bt_launch_controls_new(BtTarget *target, GtkWidget *notice);

/* 0 for none. */
void bt_launch_controls_set_pid(GtkWidget *controls, int pid);
