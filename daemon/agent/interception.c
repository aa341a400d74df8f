/* Stands in front of the system calls by which a program could make the agent harmful, whether they
 * come through their own function in libc or through syscall(). All other calls end in a jump, with
 * the thread pointer and the stack untouched. */
#include "daemon/agent/lookup.h"
#include "daemon/agent/marker.h"
#include "daemon/agent/sampling/sampler.h"
#include "daemon/agent/sampling/signal_stack.h"
#include "daemon/agent/sampling/signals.h"
#include "daemon/agent/system/calls.h"
#include "daemon/agent/system/memory.h"
#include "daemon/agent/system/sandbox.h"

#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* The same on every architecture, but newer than some headers. */
#define LANDLOCK_RESTRICT_SELF 446
#define SET_SYSCALL_USER_DISPATCH 59

struct program_call {
    long number;
    long arguments[6];
};

/* ---- Sandboxes ---- */

static long confine(const struct program_call *request, uint64_t forbidden)
{
    uint64_t before = bt_sandbox_forbid(forbidden);
    long result = bt_pass_on(request->number, request->arguments);
    if (bt_call_failed(result))
        bt_sandbox_undo(before);
    return result;
}

/* Reading the CPU's counter will kill the thread, and the vDSO does that too. */
static long forbid_clock(const struct program_call *request)
{
    bt_marker_stop();
    return confine(request, BT_EVERY_CALL);
}

/* Programs ask with NULL to learn whether the kernel has filters. */
static long install_filter(const struct program_call *request)
{
    const struct sock_fprog *filter = (const void *)request->arguments[2];
    if (!filter || !filter->filter)
        return bt_pass_on(request->number, request->arguments);
    return confine(request, bt_sandbox_judge(filter));
}

static bool is_confining(long option)
{
    return option == PR_SET_NO_NEW_PRIVS || option == PR_SET_SECCOMP || option == PR_SET_TSC ||
           option == SET_SYSCALL_USER_DISPATCH;
}

static long control_process(const struct program_call *request)
{
    int option = (int)request->arguments[0], value = (int)request->arguments[1];
    if (option == PR_SET_SECCOMP && value == SECCOMP_MODE_FILTER)
        return install_filter(request);
    if ((option == PR_SET_SECCOMP && value == SECCOMP_MODE_STRICT) ||
        (option == PR_SET_TSC && value == PR_TSC_SIGSEGV))
        return forbid_clock(request);
    if (option == SET_SYSCALL_USER_DISPATCH && value)
        return confine(request, BT_EVERY_CALL);
    if (option == PR_SET_NO_NEW_PRIVS && value == 1)
        bt_sandbox_expect_filter();
    return bt_pass_on(request->number, request->arguments);
}

static long control_seccomp(const struct program_call *request)
{
    int operation = (int)request->arguments[0], flags = (int)request->arguments[1];
    if (operation == SECCOMP_SET_MODE_FILTER)
        return install_filter(request);
    /* libseccomp probes for the call with flags that make it fail. */
    if (operation == SECCOMP_SET_MODE_STRICT && !flags)
        return forbid_clock(request);
    return bt_pass_on(request->number, request->arguments);
}

static long restrict_files(const struct program_call *request)
{
    bt_sandbox_expect_nothing();
    return bt_pass_on(request->number, request->arguments);
}

/* ---- Memory ---- */

static long pass_on_range(uintptr_t start, size_t size, void *context)
{
    const struct program_call *request = context;
    return bt_pass_on(request->number, (long[6]){(long)start, (long)size, request->arguments[2],
                                                 request->arguments[3]});
}

static long spare_own_memory(const struct program_call *request)
{
    uintptr_t start = (uintptr_t)request->arguments[0];
    size_t size = (size_t)request->arguments[1];
    if (!bt_touches_own_memory(start, size))
        return bt_pass_on(request->number, request->arguments);
    return bt_around_own_memory(start, size, pass_on_range, (void *)request);
}

/* A signal handler runs with the default protection key alone. */
static long protect(const struct program_call *request)
{
    if (!(request->arguments[2] & PROT_READ) || request->number == SYS_pkey_mprotect)
        bt_threads_avoid((uintptr_t)request->arguments[0], (size_t)request->arguments[1]);
    return spare_own_memory(request);
}

static long lock_all(const struct program_call *request)
{
    return bt_lock_program_memory((int)request->arguments[0]);
}

/* ---- Signals ---- */

static long set_action(const struct program_call *request)
{
    return bt_signals_set_action(request->arguments);
}

static long set_mask(const struct program_call *request)
{
    long result = bt_pass_on(request->number, request->arguments);
    if (result == 0 && request->arguments[1])
        bt_sampler_follow_mask();
    return result;
}

static long set_stack(const struct program_call *request)
{
    return bt_signal_stack_set((const stack_t *)request->arguments[0],
                               (stack_t *)request->arguments[1]);
}

/* ---- The table, and libc's functions ---- */

static const struct interception {
    long number;
    long (*perform)(const struct program_call *request);
} interceptions[] = {
    {SYS_prctl, control_process}, {SYS_seccomp, control_seccomp},
    {SYS_mprotect, protect},      {LANDLOCK_RESTRICT_SELF, restrict_files},
    {SYS_pkey_mprotect, protect}, {SYS_munmap, spare_own_memory},
    {SYS_mlockall, lock_all},     {SYS_rt_sigaction, set_action},
    {SYS_sigaltstack, set_stack}, {SYS_rt_sigprocmask, set_mask},
};

static const struct interception *interception_of(long number)
{
    for (size_t i = 0; i < sizeof interceptions / sizeof *interceptions; i++) {
        if (interceptions[i].number == number)
            return &interceptions[i];
    }
    return NULL;
}

/* Returns as libc does. It also serves for any call that comes before the agent has started, when
 * dlsym may not be called: allocators and sanitizers make these calls while they set themselves up.
 */
__attribute__((noinline)) static long perform(long number, long a, long b, long c, long d, long e,
                                              long f)
{
    struct program_call request = {number, {a, b, c, d, e, f}};
    const struct interception *interception = interception_of(number);
    long result =
        interception ? interception->perform(&request) : bt_pass_on(number, request.arguments);
    if (!bt_call_failed(result))
        return result;
    errno = (int)-result;
    return -1;
}

/* libc's two take any number of arguments, and read as many as the kernel might. */
BT_EXPORT int bt_prctl(int option, long b, long c, long d, long e) __asm__("prctl");
#if defined __x86_64__ || defined __i386__ || defined __aarch64__
BT_EXPORT long bt_syscall(long number, long a, long b, long c, long d, long e,
                          long f) __asm__("syscall");

long bt_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    __typeof__(bt_syscall) *next = bt_next_functions[BT_NEXT_SYSCALL];
    return (next && !interception_of(number) ? next : perform)(number, a, b, c, d, e, f);
}
#endif

int bt_prctl(int option, long b, long c, long d, long e)
{
    int (*next)(int, ...) = bt_next_functions[BT_NEXT_PRCTL];
    if (next && !is_confining(option))
        return next(option, b, c, d, e);
    return (int)perform(SYS_prctl, option, b, c, d, e, 0);
}

BT_EXPORT int munmap(void *start, size_t size)
{
    __typeof__(munmap) *next = bt_next_functions[BT_NEXT_MUNMAP];
    if (next && !bt_touches_own_memory((uintptr_t)start, size))
        return next(start, size);
    return (int)perform(SYS_munmap, (long)start, (long)size, 0, 0, 0, 0);
}

BT_EXPORT int mprotect(void *start, size_t size, int access)
{
    __typeof__(mprotect) *next = bt_next_functions[BT_NEXT_MPROTECT];
    if (!next || bt_touches_own_memory((uintptr_t)start, size))
        return (int)perform(SYS_mprotect, (long)start, (long)size, access, 0, 0, 0);
    if (!(access & PROT_READ))
        bt_threads_avoid((uintptr_t)start, size);
    return next(start, size, access);
}

BT_EXPORT int pkey_mprotect(void *start, size_t size, int access, int key)
{
    if (key == -1)
        return mprotect(start, size, access);
    return (int)perform(SYS_pkey_mprotect, (long)start, (long)size, access, key, 0, 0);
}

/* The sanitizers make this one do nothing, since they map terabytes. */
BT_EXPORT int mlockall(int flags)
{
    if (bt_find_next("__sanitizer_set_report_path"))
        return ((__typeof__(mlockall) *)bt_find_next("mlockall"))(flags);
    return (int)perform(SYS_mlockall, flags, 0, 0, 0, 0, 0);
}

BT_EXPORT int sigaltstack(const stack_t *restrict wanted, stack_t *restrict old)
{
    __typeof__(sigaltstack) *next = bt_next_functions[BT_NEXT_SIGALTSTACK];
    if (next && !bt_signals_are_taken())
        return next(wanted, old);
    return (int)perform(SYS_sigaltstack, (long)wanted, (long)old, 0, 0, 0, 0);
}
