#include "daemon/agent/gl/linked.h"

#include "daemon/agent/agent.h"
#include "daemon/agent/gl/hooks.h"
#include "daemon/agent/imports.h"
#include "daemon/agent/lookup.h"

#include <dlfcn.h>
#include <stddef.h>

static const char *const libraries[] = {"libGL.so.1", "libOpenGL.so.0", "libGLESv2.so.2",
                                        "libGLESv1_CM.so.1", NULL};

/* The first from `library` on that the object links to. */
static const char *const *next_needed(const struct dl_phdr_info *object, const char *const *library)
{
    while (*library && !bt_object_needs(object, *library))
        library++;
    return library;
}

/* What the dynamic linker would bind a lazy slot to. A library's scope may be its own, or come
 * before the program's; so where the two differ, the answer is NULL. */
static void *find_unbound(const struct dl_phdr_info *object, const char *name)
{
    void *global = bt_find_first(name), *own = NULL;
    if (*object->dlpi_name) {
        for (const char *const *library = next_needed(object, libraries); *library && !own;
             library = next_needed(object, library + 1))
            own = bt_find_in(*library, name);
    } else if (global && !bt_object_segment(object, PT_LOAD, (uintptr_t)global)) {
        /* Else it is the PLT's own entry, which a program that is not PIE gives as the address. */
        own = global;
    }
    if (!own)
        dlerror();
    return global && global != own ? NULL : own;
}

static void hook_import(void *unused, const struct dl_phdr_info *object,
                        const struct bt_import *import)
{
    (void)unused;
    const struct bt_gl_hook *hook = bt_gl_hook_named(import->name);
    if (!hook || bt_gl_is_exported(hook) || import->symbol->st_shndx != SHN_UNDEF ||
        (!import->is_call_slot && ELF32_ST_TYPE(import->symbol->st_info) != STT_FUNC))
        return;
    void *target = *(void **)import->slot;
    if (target && bt_object_segment(object, PT_LOAD, (uintptr_t)target))
        target = import->is_call_slot ? find_unbound(object, import->name) : NULL;
    void *stand_in = target && bt_is_code(target) ? bt_gl_substitute(hook, target) : target;
    if (stand_in != target)
        bt_object_write(object, import->slot, (uintptr_t)stand_in);
}

void bt_gl_hook_loaded(const void *address)
{
    BT_KEEP_ERRNO;
    struct dl_phdr_info object;
    if (bt_object_find(address, &object) && *next_needed(&object, libraries))
        bt_imports_visit(&object, hook_import, NULL);
}

void bt_gl_hook_program(void)
{
    BT_KEEP_ERRNO;
    struct dl_phdr_info program;
    if (bt_object_find(NULL, &program))
        bt_imports_visit(&program, hook_import, NULL);
}
