#include "daemon/agent/timing/unwinders.h"

#include "daemon/agent/lookup.h"
#include "daemon/agent/system/lines.h"
#include "daemon/agent/timing/machine.h"

#include <dlfcn.h>
#include <string.h>

#define THROWER "_Unwind_RaiseException"
#define CFA_QUERY "_Unwind_GetCFA"

static bool may_libunwind_throw;

struct unwinding_imports {
    bool throws;       /* not with its own copy of libgcc */
    bool asks_for_cfa; /* likewise */
    bool finds_tables; /* as each copy of libgcc does */
};

static void note_import(void *context, const struct dl_phdr_info *object,
                        const struct bt_import *import)
{
    (void)object;
    struct unwinding_imports *imports = context;
    if (import->symbol->st_shndx != SHN_UNDEF)
        return;
    imports->throws |= bt_is_same_text(import->name, THROWER);
    imports->asks_for_cfa |= bt_is_same_text(import->name, CFA_QUERY);
    imports->finds_tables |= bt_is_same_text(import->name, "_dl_find_object") ||
                             bt_is_same_text(import->name, "dl_iterate_phdr");
}

/* With no unwinder in the global scope, any later plugin may have it first in its own. */
static bool is_libunwind_in_reach(const struct bt_timed_object *object)
{
    if (!strstr(object->info.dlpi_name, "/libunwind.so.8"))
        return false;
    void *global = bt_find_first(THROWER);
    dlerror();
    return !global || bt_object_holds(object, (uintptr_t)global);
}

/* By its version's text, since a program that embeds it need export nothing. */
static bool has_luajit(const struct dl_phdr_info *object)
{
    static const char text[] = "LuaJIT 2.";
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R &&
            memmem((const void *)(object->dlpi_addr + segment->p_vaddr), segment->p_filesz, text,
                   sizeof text - 1))
            return true;
    }
    return false;
}

enum bt_timing_obstacle bt_obstacle_to_unwinding(struct bt_timed_object *const *objects,
                                                 size_t count)
{
    for (size_t i = 0; i < count; i++)
        may_libunwind_throw |= is_libunwind_in_reach(objects[i]);
    for (size_t i = 0; i < count; i++) {
        struct unwinding_imports imports = {0};
        bt_imports_visit(&objects[i]->info, note_import, &imports);
        if (imports.throws && may_libunwind_throw)
            return BT_TIMING_OTHER_UNWINDER;
        if (imports.finds_tables && !imports.asks_for_cfa && has_luajit(&objects[i]->info))
            return BT_TIMING_OWN_UNWINDER;
    }
    return BT_TIMING_POSSIBLE;
}

/* ---- The stack pointer of a timed function's caller ---- */

static uintptr_t (*libgcc_cfa_of)(void *context);

static uintptr_t true_cfa_of(void *context)
{
    return libgcc_cfa_of(context) & ~(uintptr_t)BT_THUNK_CFA_BIT;
}

/* libgcc's own calls stay as they are, since they tell the thunk's frame from the caller's. */
static void correct_query(void *unused, const struct dl_phdr_info *object,
                          const struct bt_import *import)
{
    (void)unused;
    if (import->symbol->st_shndx != SHN_UNDEF || !bt_is_same_text(import->name, CFA_QUERY))
        return;
    if (!libgcc_cfa_of)
        libgcc_cfa_of = bt_find_in("libgcc_s.so.1", CFA_QUERY);
    /* The slot may not be bound yet. A plugin has libgcc in its own scope alone. */
    void *global = bt_find_first(CFA_QUERY);
    bool is_libgccs = global ? global == libgcc_cfa_of : bt_object_needs(object, "libgcc_s.so.1");
    dlerror();
    if (libgcc_cfa_of && is_libgccs)
        bt_object_write(object, import->slot, (uintptr_t)true_cfa_of);
}

void bt_correct_cfa_queries(const struct bt_timed_object *object)
{
    bt_imports_visit(&object->info, correct_query, NULL);
}
