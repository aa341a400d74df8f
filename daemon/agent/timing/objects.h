/* The loaded programs and libraries, as timing knows them. One thread at a time uses them. */
#pragma once

#include "daemon/agent/imports.h"
#include "daemon/agent/timing/exchange.h"

struct bt_timed_object {
    struct dl_phdr_info info; /* a NULL dlpi_phdr for a free place */
    uintptr_t low, high;
    uint64_t fingerprint;

    void *stubs;
    size_t stubs_size;
    /* One thing that was changed in it. A copy that was loaded at the same place since lacks that.
     */
    const uint8_t *patched_byte;
    const uintptr_t *changed_slot;
    uint8_t original_byte;

    bool is_present; /* in the latest listing */
    bool is_first;   /* it came with the program */
    bool may_be_running;
};

static inline bool bt_object_holds(const struct bt_timed_object *object, uintptr_t address)
{
    return address - object->low < object->high - object->low;
}

/* Those that are new since the last call, in the order of loading. `fresh` has room for
 * BT_MOST_TIMED_OBJECTS. The agent, the dynamic linker and the vDSO are left out. `is_alone` says
 * that the process has no other thread. */
size_t bt_objects_find_new(bool is_alone, struct bt_timed_object **fresh);

/* NULL when the address is in none that has been found. */
const struct bt_timed_object *bt_object_at(uintptr_t address);

/* The agent's own image, once bt_objects_find_new has run. */
const struct bt_timed_object *bt_agent_object(void);
