/* The machine's processors, by the kernel's numbers. */
#pragma once

#include "common/base/array.h"

typedef BT_ARRAY(int) bt_cpus;

/* Appends those of a list such as `0-3,8`. */
void bt_cpus_parse(const char *list, bt_cpus *cpus);
bool bt_cpus_contain(const bt_cpus *cpus, int cpu);

/* Appends those that are online. A virtual machine may list many more as possible. */
void bt_cpus_list_online(bt_cpus *cpus);
