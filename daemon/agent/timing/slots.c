#include "daemon/agent/timing/slots.h"

#include "daemon/agent/system/lines.h"
#include "daemon/agent/timing/machine.h"

#define WANTED_PLACES 16384

struct wanted {
    uint64_t symbol;
    const struct bt_timed_object *object; /* NULL once that has been unloaded */
    uintptr_t function;
    uint8_t roles;
};

static struct wanted wanted[WANTED_PLACES];
static size_t wanted_count;
static bool has_overflowed;

struct bt_timed bt_slot_functions[BT_SLOT_STUB_COUNT];
static atomic_size_t stubs_used;

/* ---- The wanted functions ---- */

static struct wanted *place_for(uint64_t symbol)
{
    size_t index = symbol % WANTED_PLACES;
    while (wanted[index].symbol && wanted[index].symbol != symbol)
        index = (index + 1) % WANTED_PLACES;
    return &wanted[index];
}

void bt_slots_want(const struct bt_timed_object *object,
                   const struct bt_answered_function *function)
{
    struct wanted *place = place_for(function->symbol);
    if (!place->symbol && wanted_count == WANTED_PLACES / 4 * 3) {
        has_overflowed = true;
    } else if (!place->object) { /* else the dynamic linker finds the other one first */
        wanted_count += !place->symbol;
        *place = (struct wanted){function->symbol, object, function->number, function->roles};
    }
}

void bt_slots_forget(const struct bt_timed_object *object)
{
    for (size_t i = 0; wanted_count && i < WANTED_PLACES; i++) {
        if (wanted[i].object == object)
            wanted[i].object = NULL;
    }
}

/* NULL when `target` is another library's function of that name. The agent's own wrappers and the
 * vDSO's functions are in no known object, and stand for the wanted one. */
static const struct wanted *find_wanted(const char *name, uintptr_t target)
{
    const struct wanted *found = wanted_count ? place_for(bt_symbol_hash(name)) : NULL;
    if (!found || !found->object)
        return NULL;
    const struct bt_timed_object *holder = target ? bt_object_at(target) : NULL;
    return !holder || holder == found->object ? found : NULL;
}

/* ---- Stubs ---- */

#if BT_HAS_THUNKS
#define FIRST_STUB ((uintptr_t)bt_slot_stubs)
#else
#define FIRST_STUB ((uintptr_t)0)
#endif

bool bt_is_slot_stub(uintptr_t address)
{
    return (address - FIRST_STUB) / BT_SLOT_STUB_SIZE < BT_SLOT_STUB_COUNT;
}

static uintptr_t stub_of(const struct bt_timed *timed)
{
    return FIRST_STUB + (uintptr_t)(timed - bt_slot_functions) * BT_SLOT_STUB_SIZE;
}

/* Somebody may have kept a stub's address, so none is ever used for something else. NULL when all
 * are taken. */
static struct bt_timed *find_or_add(struct bt_timed sought)
{
    size_t used = stubs_used < BT_SLOT_STUB_COUNT ? stubs_used : BT_SLOT_STUB_COUNT;
    struct bt_timed *timed = bt_slot_functions;
    while (timed < bt_slot_functions + used &&
           (timed->function != sought.function || timed->roles != sought.roles ||
            timed->slot != sought.slot || (!sought.slot && timed->resume != sought.resume)))
        timed++;
    if (timed == bt_slot_functions + used) {
        size_t index = used < BT_SLOT_STUB_COUNT ? stubs_used++ : used;
        if (index >= BT_SLOT_STUB_COUNT)
            return NULL;
        timed = &bt_slot_functions[index];
    }
    *timed = sought;
    return timed;
}

void *bt_slots_substitute(const char *name, void *found)
{
    const struct wanted *function = find_wanted(name, (uintptr_t)found);
    const struct bt_timed *timed =
        function ? find_or_add(
                       (struct bt_timed){(uintptr_t)found, function->function, function->roles, 0})
                 : NULL;
    return timed ? (void *)stub_of(timed) : found;
}

/* ---- Slots ---- */

/* A return from one of these shows which calls a longjmp or an exception has just left. */
static bool is_landing(const char *name)
{
    return bt_is_same_text(name, "__cxa_begin_catch") || bt_is_same_text(name, "_setjmp") ||
           bt_is_same_text(name, "__sigsetjmp") || bt_is_same_text(name, "setjmp");
}

struct diverting {
    struct bt_timed_object *object;
    struct bt_asked_object *asked;
};

/* Only the dynamic linker knows what a lazy slot will be bound to. It stores that where the
 * relocation says, so the relocation is made to name the stub's own word. */
static bool divert(struct bt_timed_object *object, const struct bt_import *import,
                   struct bt_timed sought)
{
    const struct dl_phdr_info *info = &object->info;
    const struct bt_timed *timed = find_or_add(sought);
    if (!timed || !bt_object_write(info, import->slot, stub_of(timed)))
        return false;
    object->changed_slot = (const uintptr_t *)import->slot;
    return !sought.slot || bt_object_write(info, (uintptr_t)&import->relocation->r_offset,
                                           (uintptr_t)&timed->resume - info->dlpi_addr);
}

static void divert_if_wanted(void *context, const struct dl_phdr_info *info,
                             const struct bt_import *import)
{
    (void)info;
    const struct diverting *diverting = context;
    struct bt_timed_object *object = diverting->object;
    uintptr_t target = *(const uintptr_t *)import->slot;
    if (!target || !bt_object_holds(object, import->slot))
        return;
    bool may_be_lazy = bt_object_holds(object, target);
    const struct wanted *function = find_wanted(import->name, may_be_lazy ? 0 : target);
    struct bt_timed sought = {target, 0, BT_TIMED_LANDING, may_be_lazy ? import->slot : 0};
    if (function && !import->is_call_slot) {
        diverting->asked->has_unseen_calls |= object != function->object;
    } else if (function) {
        sought.function = function->function;
        sought.roles = function->roles;
        diverting->asked->has_unseen_calls |= !divert(object, import, sought);
    } else if (import->is_call_slot && is_landing(import->name)) {
        divert(object, import, sought);
    }
}

void bt_slots_divert(struct bt_timed_object *object, struct bt_asked_object *asked)
{
    asked->has_unseen_calls = has_overflowed;
    bt_imports_visit(&object->info, divert_if_wanted, &(struct diverting){object, asked});
}
