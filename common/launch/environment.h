/* Environments, as lists of NAME=VALUE. */
#pragma once

#include "common/base/array.h"

#include <sys/types.h>

/* Appends this process's variables. */
void bt_environment_add_own(bt_texts *environment);
/* Appends those that a process was started with. False when they cannot be read. */
bool bt_environment_add_process(bt_texts *environment, pid_t pid);

/* The value, in place, or NULL. */
const char *bt_environment_get(const bt_texts *environment, const char *name);
/* Adds or replaces. A NULL value removes the variable. */
void bt_environment_set(bt_texts *environment, const char *name, const char *value);
