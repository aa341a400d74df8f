#include "daemon/agent/lookup.h"

#include "daemon/agent/agent.h"
#include "daemon/agent/gl/hooks.h"
#include "daemon/agent/imports.h"
#include "daemon/agent/libraries/exports.h"
#include "daemon/agent/system/calls.h"
#include "daemon/agent/system/lines.h"
#include "daemon/agent/timing/timing.h"

#include <dlfcn.h>
#include <stddef.h>

typedef void *lookup(void *handle, const char *name);

/* A sanitizer calls dlsym before any constructor has run, and while its own malloc and string
 * functions do not work yet. So this needs no start-up, and calls none of them. */
static lookup *libc_dlsym(void)
{
    /* Since glibc 2.34, then before it on x86-64, aarch64, i386 and ARM. */
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17", "GLIBC_2.0",
                                           "GLIBC_2.4"};
    static _Atomic(lookup *) found;
    for (size_t i = 0; !found && i < sizeof versions / sizeof versions[0]; i++)
        found = dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    return found;
}

/* An overlay that is preloaded too may have its own. */
__attribute__((noinline)) static lookup *next_dlsym(void)
{
    static _Atomic(lookup *) found;
    if (!found)
        found = libc_dlsym()(RTLD_NEXT, "dlsym");
    return found;
}

void *bt_find_next(const char *name)
{
    BT_KEEP_ERRNO;
    return libc_dlsym()(RTLD_NEXT, name);
}

void *bt_find_by_handle(void *handle, const char *name)
{
    return handle == RTLD_NEXT ? bt_find_next(name) : next_dlsym()(handle, name);
}

void *bt_find_first(const char *name)
{
    BT_KEEP_ERRNO;
    return libc_dlsym()(RTLD_DEFAULT, name);
}

_Atomic(void *) bt_next_functions[BT_NEXT_COUNT];

void *bt_next(enum bt_next_function function)
{
    static const char *const names[BT_NEXT_COUNT] = {
        [BT_NEXT_BSD_SIGNAL] = "bsd_signal",
        [BT_NEXT_DLCLOSE] = "dlclose",
        [BT_NEXT_DLMOPEN] = "dlmopen",
        [BT_NEXT_DLOPEN] = "dlopen",
        [BT_NEXT_EXECVE] = "execve",
        [BT_NEXT_EXECVPE] = "execvpe",
        [BT_NEXT_EXIT] = "_exit",
        [BT_NEXT_FEXECVE] = "fexecve",
        [BT_NEXT_LONGJMP_CHK] = "__longjmp_chk",
        [BT_NEXT_MADVISE] = "madvise",
        [BT_NEXT_MMAP] = "mmap",
        [BT_NEXT_MPROTECT] = "mprotect",
        [BT_NEXT_MUNMAP] = "munmap",
        [BT_NEXT_POSIX_SPAWN] = "posix_spawn",
        [BT_NEXT_POSIX_SPAWNP] = "posix_spawnp",
        [BT_NEXT_PRCTL] = "prctl",
        [BT_NEXT_PTRACE] = "ptrace",
        [BT_NEXT_SIGACTION] = "sigaction",
        [BT_NEXT_SIGALTSTACK] = "sigaltstack",
        [BT_NEXT_SIGNAL] = "signal",
        [BT_NEXT_SIGSET] = "sigset",
        [BT_NEXT_SYSCALL] = "syscall",
        [BT_NEXT_SYSV_SIGNAL] = "__sysv_signal",
        [BT_NEXT_WAIT] = "wait",
        [BT_NEXT_WAIT3] = "wait3",
        [BT_NEXT_WAIT4] = "wait4",
        [BT_NEXT_WAITID] = "waitid",
        [BT_NEXT_WAITPID] = "waitpid",
    };
    if (!bt_next_functions[function])
        bt_next_functions[function] = bt_find_next(names[function]);
    return bt_next_functions[function];
}

void bt_find_next_functions(void)
{
    for (enum bt_next_function function = 0; function < BT_NEXT_COUNT; function++)
        bt_next(function);
}

long bt_pass_on(long number, const long arguments[6])
{
    long (*next)(long, ...) = bt_next_functions[BT_NEXT_SYSCALL];
    if (!next)
        return bt_call_unchecked(number, arguments);
    const long *a = arguments;
    long result = next(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    return result == -1 ? -errno : result;
}

void *bt_find_in(const char *library, const char *name)
{
    BT_KEEP_ERRNO;
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    return handle ? libc_dlsym()(handle, name) : NULL;
}

void *bt_find_and_keep(const char *name, const char *library)
{
    BT_KEEP_ERRNO;
    void *found = bt_find_next(name);
    Dl_info holder;
    if (found && dladdr(found, &holder))
        library = holder.dli_fname;
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    return found || !handle ? found : libc_dlsym()(handle, name);
}

__attribute__((noinline)) static void *look_up_hooked(const struct bt_gl_hook *hook, void *handle,
                                                      const char *name)
{
    void *found = next_dlsym()(handle, name);
    /* GL's loaders have variables of these names. */
    void *given = bt_is_code(found) ? bt_gl_substitute(hook, found) : found;
    /* Only the agent has it. A lookup that fails leaves dlerror as the program expects it. */
    return found && !given ? bt_find_next(name) : given;
}

/* A lookup by libc's own handle, as Python's ctypes makes, would get round these. */
#define FOR_EACH_GUARD(X)                                                                          \
    X(dlclose) X(mlockall) X(mprotect) X(prctl) X(ptrace) X(sigaction) X(sigaltstack) X(syscall)
#define DECLARE_GUARD(name) void own_##name(void) __asm__(#name);
#define GUARD_ROW(name) {#name, own_##name},
FOR_EACH_GUARD(DECLARE_GUARD)

static const struct guard {
    const char *name;
    void (*function)(void);
} guards[] = {FOR_EACH_GUARD(GUARD_ROW)};

static const struct guard *guard_named(const char *name)
{
    for (size_t i = 0; name && i < sizeof guards / sizeof *guards; i++) {
        if (bt_is_same_text(name, guards[i].name))
            return &guards[i];
    }
    return NULL;
}

/* A library behind the agent that wraps the function gets libc's, and so does not call itself. */
__attribute__((noinline)) static void *look_up_guarded(const struct guard *guard, void *handle)
{
    void *next = bt_find_next(guard->name), *found = next_dlsym()(handle, guard->name);
    return found && found == next ? (void *)guard->function : found;
}

__attribute__((noinline)) static void *look_up_timed(void *handle, const char *name)
{
    void *found = next_dlsym()(handle, name);
    return found ? bt_timing_note_lookup(name, found) : NULL;
}

/* libc takes the scope of RTLD_NEXT and RTLD_DEFAULT from the return address, so the last call must
 * be a jump. The build makes sure of that optimisation, and a test checks it. */
BT_EXPORT void *dlsym(void *restrict handle, const char *restrict name)
{
    const struct bt_gl_hook *hook = handle == RTLD_NEXT ? NULL : bt_gl_hook_named(name);
    if (hook && (handle != RTLD_DEFAULT || bt_gl_is_exported(hook)))
        return look_up_hooked(hook, handle, name);
    struct bt_export *exported = bt_export_named(name);
    if (exported && bt_export_answers(exported, handle, __builtin_return_address(0)))
        return bt_export_look_up(exported, handle, __builtin_return_address(0));
    const struct guard *guard = handle == RTLD_NEXT || !handle ? NULL : guard_named(name);
    if (guard)
        return look_up_guarded(guard, handle);
    if (handle && handle != RTLD_NEXT && bt_timing_has_started())
        return look_up_timed(handle, name);
    BT_BY_JUMP return next_dlsym()(handle, name);
}
