/* How launched programs ended, kept beyond the life of their monitor.
 *
 * A monitor that was started on demand exits with its last program, which is just when the user
 * asks what became of that. So it leaves a Status with nothing but `launched` in its folder.
 */
#pragma once

#include "common/link/wire.h"

/* Replaces what an earlier monitor left. */
bool bt_last_launches_save(const Bt__Wire__Status *status, struct bt_error *error);

/* NULL when none were left within the last day. Free with bt__wire__status__free_unpacked. */
Bt__Wire__Status *bt_last_launches_load(void);
