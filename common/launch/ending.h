/* How a program ended, from its wait status. */
#pragma once

#include "common/base/units.h"

/* To follow the program's name: `exited normally`, `exited with status 3`, `crashed with SIGSEGV`,
 * `was ended by SIGTERM`; for -1, which stands for an unknown status, `ended`. */
struct bt_shown bt_show_ending(int wait_status);

/* Whether a fault or an abort ended it, and not a request to stop. */
bool bt_ending_is_crash(int wait_status);
