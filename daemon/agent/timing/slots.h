/* Timing a function that has no patch, by the GOT slots and the lookups that lead to it. That needs
 * no executable memory and no decoder, and is safe while other threads run. */
#pragma once

#include "daemon/agent/timing/objects.h"

/* From now on, calls of this function from other objects are to be timed. */
void bt_slots_want(const struct bt_timed_object *object,
                   const struct bt_answered_function *function);
/* The object has been unloaded. */
void bt_slots_forget(const struct bt_timed_object *object);

/* Changes a new object's slots for the wanted functions, and notes what it could not in `asked`. */
void bt_slots_divert(struct bt_timed_object *object, struct bt_asked_object *asked);

/* A stub in place of a wanted function that dlsym has found; else that itself. Any thread. */
void *bt_slots_substitute(const char *name, void *found);

bool bt_is_slot_stub(uintptr_t address);
