#include "daemon/agent/libraries/exports.h"

#include "daemon/agent/imports.h"
#include "daemon/agent/lookup.h"
#include "daemon/agent/system/lines.h"

#include <dlfcn.h>
#include <stddef.h>

static struct bt_export *const *const tables[] = {bt_sdl_exports, bt_x11_exports, bt_uring_exports};

struct bt_export *bt_export_named(const char *name)
{
    for (size_t i = 0; name && i < sizeof tables / sizeof *tables; i++) {
        for (struct bt_export *const *hook = tables[i]; *hook; hook++) {
            if (bt_is_same_text(name, (*hook)->name))
                return *hook;
        }
    }
    return NULL;
}

/* ---- What is behind a hook ---- */

/* NULL for the main program, whose scope is everybody's. */
static const char *library_at(const void *address)
{
    Dl_info found;
    struct link_map *object;
    bool is_known = dladdr1(address, &found, (void **)&object, RTLD_DL_LINKMAP);
    return is_known && *object->l_name ? object->l_name : NULL;
}

/* In that library and those that it was linked with. */
static void *find_from(const struct bt_export *hook, const char *library)
{
    void *handle = library && *library ? dlopen(library, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = handle ? bt_find_by_handle(handle, hook->name) : NULL;
    if (handle)
        ((__typeof__(dlclose) *)bt_next(BT_NEXT_DLCLOSE))(handle);
    return found == hook->exported ? NULL : found;
}

struct nth_object {
    size_t index;
    const char *name;
};

static int take_nth(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct nth_object *wanted = context;
    wanted->name = object->dlpi_name;
    return wanted->index-- == 0;
}

/* For a call that came by a jump, whose return address is in some other library. */
static void *find_anywhere(const struct bt_export *hook)
{
    void *found = NULL;
    for (size_t index = 0; !found; index++) {
        struct nth_object wanted = {.index = index};
        if (!dl_iterate_phdr(take_nth, &wanted))
            break;
        found = find_from(hook, wanted.name);
    }
    return found;
}

static void *keep_loaded(void *function)
{
    const char *library = function ? library_at(function) : NULL;
    if (library)
        dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    return function;
}

void *bt_export_real(struct bt_export *hook, const void *caller)
{
    size_t place = 0;
    for (; place < BT_REMEMBERED_CALLERS && hook->callers[place].address; place++) {
        if (hook->callers[place].address == caller && hook->callers[place].real)
            return hook->callers[place].real;
    }
    void *found = hook->global;
    if (found)
        return found;
    BT_KEEP_ERRNO;
    found = keep_loaded(bt_find_next(hook->name));
    if (found) {
        hook->global = found;
        return found;
    }
    found = find_from(hook, library_at(caller));
    found = keep_loaded(found ? found : find_anywhere(hook));
    const void *none = NULL;
    if (found && place < BT_REMEMBERED_CALLERS &&
        atomic_compare_exchange_strong(&hook->callers[place].address, &none, caller))
        hook->callers[place].real = found;
    return found;
}

/* ---- Lookups ---- */

/* With none left, the program gets the real function and its calls go unseen. */
static void *stand_in_for(struct bt_export *hook, void *real)
{
    for (size_t i = 0; i < BT_STAND_INS; i++) {
        void *held = NULL;
        if (real == hook->stand_ins[i] ||
            atomic_compare_exchange_strong(&hook->reals[i], &held, real) || held == real)
            return hook->stand_ins[i];
    }
    return real;
}

/* RTLD_NEXT leads to the agent only from the main program, and from a library that was preloaded
 * ahead of it in order to wrap a function that is there. */
bool bt_export_answers(struct bt_export *hook, void *handle, const void *caller)
{
    return handle != RTLD_NEXT || (!library_at(caller) && !bt_find_next(hook->name));
}

void *bt_export_look_up(struct bt_export *hook, void *handle, const void *caller)
{
    void *found = bt_find_by_handle(handle, hook->name);
    if (found == hook->exported && !bt_find_next(hook->name)) {
        found = handle == RTLD_DEFAULT ? find_from(hook, library_at(caller)) : NULL;
        /* A lookup that fails leaves dlerror as the program expects it. */
        if (!found)
            return bt_find_next(hook->name);
    }
    return found && found != hook->exported ? stand_in_for(hook, found) : found;
}

/* ---- Weak references, which the dynamic linker has bound to the agent for want of another ---- */

static void clear_if_weak(void *context, const struct dl_phdr_info *object,
                          const struct bt_import *import)
{
    if (import->is_call_slot || ELF32_ST_BIND(import->symbol->st_info) != STB_WEAK)
        return;
    const struct bt_export *hook = bt_export_named(import->name);
    if (!hook || *(void *const *)import->slot != hook->exported || bt_find_next(hook->name) ||
        find_from(hook, library_at(context)))
        return;
    dlerror();
    bt_agent_start();
    bt_object_write(object, import->slot, 0);
}

void bt_exports_note_load(const void *address)
{
    BT_KEEP_ERRNO;
    struct dl_phdr_info object;
    if (bt_object_find(address, &object))
        bt_imports_visit(&object, clear_if_weak, (void *)address);
}
