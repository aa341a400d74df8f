/* libc's functions that can take memory away from under the agent. Nearly always each ends in a
 * jump to libc's own. */
#include "daemon/agent/hooks/interception.h"
#include "daemon/agent/lookup.h"
#include "daemon/agent/sampling/thread_table.h"
#include "daemon/agent/system/memory.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#define INSTALL_GUARD 102 /* madvise's, since Linux 6.13 */

/* Every sanitizer has it. */
extern void __sanitizer_set_report_path(const char *path) __attribute__((weak));

BT_EXPORT int munmap(void *start, size_t size)
{
    __typeof__(munmap) *next = bt_next_functions[BT_NEXT_MUNMAP];
    if (!next || bt_touches_own_memory((uintptr_t)start, size))
        return (int)bt_intercept(SYS_munmap, (long)start, (long)size, 0, 0, 0, 0);
    bt_threads_avoid((uintptr_t)start, size);
    return next(start, size);
}

BT_EXPORT int mprotect(void *start, size_t size, int access)
{
    __typeof__(mprotect) *next = bt_next_functions[BT_NEXT_MPROTECT];
    if (!next || bt_touches_own_memory((uintptr_t)start, size))
        return (int)bt_intercept(SYS_mprotect, (long)start, (long)size, access, 0, 0, 0);
    if (!(access & PROT_READ))
        bt_threads_avoid((uintptr_t)start, size);
    return next(start, size, access);
}

BT_EXPORT int pkey_mprotect(void *start, size_t size, int access, int key)
{
    if (key == -1)
        return mprotect(start, size, access);
    return (int)bt_intercept(SYS_pkey_mprotect, (long)start, (long)size, access, key, 0, 0);
}

BT_EXPORT int madvise(void *start, size_t size, int advice)
{
    __typeof__(madvise) *next = bt_next_functions[BT_NEXT_MADVISE];
    if (advice == INSTALL_GUARD)
        bt_threads_avoid((uintptr_t)start, size);
    if (!next)
        return (int)bt_intercept(SYS_madvise, (long)start, (long)size, advice, 0, 0, 0);
    return next(start, size, advice);
}

/* A 32-bit libc has two, and the kernel's takes other units. */
#if UINTPTR_MAX > UINT32_MAX
BT_EXPORT __typeof__(mmap) bt_mmap __asm__("mmap");
BT_EXPORT __typeof__(mmap) bt_mmap64 __asm__("mmap64") __attribute__((alias("mmap")));

void *bt_mmap(void *start, size_t size, int access, int flags, int fd, off_t offset)
{
    __typeof__(mmap) *next = bt_next_functions[BT_NEXT_MMAP];
    if (flags & MAP_FIXED && !(access & PROT_READ))
        bt_threads_avoid((uintptr_t)start, size);
    if (!next)
        return (void *)bt_intercept(SYS_mmap, (long)start, (long)size, access, flags, fd, offset);
    return next(start, size, access, flags, fd, offset);
}
#endif

/* The sanitizers make this one do nothing, since they map terabytes. */
BT_EXPORT int mlockall(int flags)
{
    if (&__sanitizer_set_report_path)
        return ((__typeof__(mlockall) *)bt_find_next("mlockall"))(flags);
    return (int)bt_intercept(SYS_mlockall, flags, 0, 0, 0, 0, 0);
}
