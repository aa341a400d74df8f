/* Tells the monitor what code is mapped where, whenever /proc may no longer do so by the time that
 * it looks: at the start, before a library is unloaded, and at exit. So the program never has to
 * wait for the monitor. mappings.c also stands in front of dlclose. */
#pragma once

#include "daemon/agent/ring.h"

/* Reads the mappings of a new program. */
void bt_mappings_start(void);
/* Sends those, in that process or in a child. Async-signal-safe. */
void bt_mappings_send_first(struct bt_ring *ring);

/* In a forked child. */
void bt_mappings_forget(void);

/* Says that addresses have been written, which will need names. Async-signal-safe. */
void bt_mappings_note_addresses(void);

/* Sends the present mappings, if they are new and addresses may need them. */
void bt_mappings_send(void);
