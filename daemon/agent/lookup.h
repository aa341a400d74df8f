/* Finding what the agent stands in front of. lookup.c also replaces dlsym, through which SDL and
 * many engines reach the call that presents, and scripting languages reach libc. */
#pragma once

/* Functions of libc that may be called where dlsym may not: in a signal handler, or inside malloc.
 */
enum bt_next_function {
    BT_NEXT_BSD_SIGNAL,
    BT_NEXT_DLCLOSE,
    BT_NEXT_DLMOPEN,
    BT_NEXT_DLOPEN,
    BT_NEXT_EXECVE,
    BT_NEXT_EXECVPE,
    BT_NEXT_EXIT,
    BT_NEXT_FEXECVE,
    BT_NEXT_LONGJMP_CHK,
    BT_NEXT_MADVISE,
    BT_NEXT_MMAP,
    BT_NEXT_MPROTECT,
    BT_NEXT_MUNMAP,
    BT_NEXT_POSIX_SPAWN,
    BT_NEXT_POSIX_SPAWNP,
    BT_NEXT_PRCTL,
    BT_NEXT_PTRACE,
    BT_NEXT_SIGACTION,
    BT_NEXT_SIGALTSTACK,
    BT_NEXT_SIGNAL,
    BT_NEXT_SIGSET,
    BT_NEXT_SYSCALL,
    BT_NEXT_SYSV_SIGNAL,
    BT_NEXT_WAIT,
    BT_NEXT_WAIT3,
    BT_NEXT_WAIT4,
    BT_NEXT_WAITID,
    BT_NEXT_WAITPID,
    BT_NEXT_COUNT,
};

/* Each is NULL until bt_find_next_functions or bt_next has found it. */
extern _Atomic(void *) bt_next_functions[BT_NEXT_COUNT];
void bt_find_next_functions(void);
void *bt_next(enum bt_next_function function);

/* Makes a system call that the program asked for, as it would have been made without the agent. The
 * result is the kernel's, and only a failure touches errno or the thread pointer. */
long bt_pass_on(long number, const long arguments[6]);

/* The definition that the program would get without the agent, or NULL. Keeps errno. */
void *bt_find_next(const char *name);

/* dlsym, without the agent's stand-ins. */
void *bt_find_by_handle(void *handle, const char *name);

/* The definition that the program gets, which may be ahead of the agent. Keeps errno. */
void *bt_find_first(const char *name);

/* The definition in a library that is loaded, or in those that it links to. It stays loaded for
 * good. Keeps errno. */
void *bt_find_in(const char *library, const char *name);

/* As bt_find_next, or else the one in this library if the program has loaded it privately. What
 * holds the definition stays loaded for good. */
void *bt_find_and_keep(const char *name, const char *library);
