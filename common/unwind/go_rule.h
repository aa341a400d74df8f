/* Rules for Go's code, from its runtime's table. */
#pragma once

#include "common/symbols/go/table.h"
#include "common/unwind/machine.h"

/* Of no kind when the table, which may be NULL, leaves the address out. */
struct bt_rule bt_go_rule(const struct bt_machine *machine, const struct bt_go_table *table,
                          uint64_t address);
