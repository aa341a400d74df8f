/* libc's functions that confine a process, trace it, end it or replace its program. */
#include "daemon/agent/hooks/interception.h"
#include "daemon/agent/lookup.h"
#include "daemon/agent/sampling/sampler.h"
#include "daemon/agent/sampling/signals.h"

#include <alloca.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NEXT(function, which) ((__typeof__(function) *)bt_next(which))
#define TRACE_ME 0

/* libc's two take any number of arguments, and read as many as the kernel might. */
BT_EXPORT int bt_prctl(int option, long b, long c, long d, long e) __asm__("prctl");
BT_EXPORT long bt_ptrace(int request, long b, long c, long d) __asm__("ptrace");

int bt_prctl(int option, long b, long c, long d, long e)
{
    int (*next)(int, ...) = bt_next_functions[BT_NEXT_PRCTL];
    if (next && !bt_is_confining(option))
        return next(option, b, c, d, e);
    return (int)bt_intercept(SYS_prctl, option, b, c, d, e, 0);
}

long bt_ptrace(int request, long b, long c, long d)
{
    if (request == TRACE_ME)
        return bt_intercept(SYS_ptrace, request, b, c, d, 0, 0);
    return ((long (*)(int, ...))bt_next(BT_NEXT_PTRACE))(request, b, c, d);
}

BT_EXPORT int sigaltstack(const stack_t *restrict wanted, stack_t *restrict old)
{
    __typeof__(sigaltstack) *next = bt_next_functions[BT_NEXT_SIGALTSTACK];
    if (next && !bt_signals_are_taken())
        return next(wanted, old);
    return (int)bt_intercept(SYS_sigaltstack, (long)wanted, (long)old, 0, 0, 0, 0);
}

BT_EXPORT void _exit(int status)
{
    bt_sampler_note_exit();
    NEXT(_exit, BT_NEXT_EXIT)(status);
    __builtin_unreachable();
}

/* ---- Those that take an environment, which may be a copy from before a filter ---- */

BT_EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    bt_sandbox_hand_on(environment);
    return NEXT(execve, BT_NEXT_EXECVE)(path, arguments, environment);
}

BT_EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    bt_sandbox_hand_on(environment);
    return NEXT(execvpe, BT_NEXT_EXECVPE)(file, arguments, environment);
}

BT_EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
    bt_sandbox_hand_on(environment);
    return NEXT(fexecve, BT_NEXT_FEXECVE)(fd, arguments, environment);
}

BT_EXPORT int execle(const char *path, const char *first, ...)
{
    va_list list;
    size_t count = 1;
    va_start(list, first);
    for (const char *next = first; next; count++)
        next = va_arg(list, const char *);
    va_end(list);
    char **arguments = alloca(count * sizeof *arguments);
    va_start(list, first);
    for (size_t i = 0; i < count; i++)
        arguments[i] = i ? va_arg(list, char *) : (char *)first;
    char *const *environment = va_arg(list, char *const *);
    va_end(list);
    return execve(path, arguments, environment);
}

#define DEFINE_SPAWN(name, which)                                                                  \
    BT_EXPORT int name(pid_t *restrict pid, const char *restrict path,                             \
                       const posix_spawn_file_actions_t *restrict actions,                         \
                       const posix_spawnattr_t *restrict attributes,                               \
                       char *const arguments[restrict], char *const environment[restrict])         \
    {                                                                                              \
        bt_sandbox_hand_on(environment);                                                           \
        return NEXT(name, which)(pid, path, actions, attributes, arguments, environment);          \
    }
DEFINE_SPAWN(posix_spawn, BT_NEXT_POSIX_SPAWN)
DEFINE_SPAWN(posix_spawnp, BT_NEXT_POSIX_SPAWNP)
