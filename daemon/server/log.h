/* The monitor's log: dated, printable lines on standard error. For the loop's thread only. */
#pragma once

#include "common/base/error.h"

void bt_log(const char *format, ...) BT_PRINTF(1, 2);

/* For what anybody on the network can cause. Past a number of lines a minute they are only counted,
 * so that a flood can neither fill the disk nor push the rest out of the log. */
void bt_log_refusal(const char *format, ...) BT_PRINTF(1, 2);

/* Makes standard error that file. When it grows large it becomes PATH.old, and a new one begins. */
bool bt_log_to_file(const char *path, struct bt_error *error);
