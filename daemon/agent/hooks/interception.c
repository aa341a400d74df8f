#include "daemon/agent/hooks/interception.h"

#include "daemon/agent/lookup.h"
#include "daemon/agent/marker.h"
#include "daemon/agent/sampling/sampler.h"
#include "daemon/agent/sampling/signal_stack.h"
#include "daemon/agent/sampling/signals.h"
#include "daemon/agent/system/calls.h"
#include "daemon/agent/system/memory.h"
#include "daemon/agent/system/sandbox.h"
#include "daemon/agent/waits/loops.h"

#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/* The same on every architecture, but newer than some headers. */
#define LANDLOCK_RESTRICT_SELF 446
#define IO_URING_ENTER 426
#define SET_SYSCALL_USER_DISPATCH 59

struct program_call {
    long number;
    long arguments[6];
};

/* ---- Sandboxes ---- */

static long confine(const struct program_call *request, uint64_t forbidden)
{
    if (bt_is_borrowing_memory()) {
        bt_sandbox_forbid_after_exec(forbidden);
        return bt_pass_on(request->number, request->arguments);
    }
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

bool bt_is_confining(long option)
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
    if (option == PR_SET_NO_NEW_PRIVS && value == 1 && !bt_is_borrowing_memory())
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

/* A tracer hears of every signal, and may not expect the timer's. */
static long trace(const struct program_call *request)
{
    if (request->arguments[0] == PTRACE_TRACEME && !bt_is_borrowing_memory())
        bt_sampler_stop(BT_OBSTACLE_TRACER);
    return bt_pass_on(request->number, request->arguments);
}

static long execute(const struct program_call *request)
{
    bt_sandbox_hand_on((char *const *)request->arguments[request->number == SYS_execve ? 2 : 3]);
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

/* Any protection key may make memory unreadable, since a handler runs with the default one. */
static long take_away(const struct program_call *request)
{
    if (request->number != SYS_mprotect || !(request->arguments[2] & PROT_READ))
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

/* ---- Event loops ---- */

/* libc has no function for it. It waits when it is asked for at least one completion. */
static long enter_uring(const struct program_call *request)
{
    struct bt_call_place place = {(uintptr_t)enter_uring, (uintptr_t)request};
    bool is_loops = (unsigned)request->arguments[2] && bt_loop_pause(place, BT_FOR_A_QUEUE, true);
    long result = bt_pass_on(request->number, request->arguments);
    if (is_loops)
        bt_loop_resume();
    return result;
}

/* Rust's conditions are made of this call. */
static long use_futex(const struct program_call *request)
{
    long operation = request->arguments[1] & FUTEX_CMD_MASK;
    bool is_parked = (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) && bt_loop_park();
    long result = bt_pass_on(request->number, request->arguments);
    if (is_parked)
        bt_loop_unpark();
    return result;
}

/* ---- The table ---- */

static const struct interception {
    long number;
    long (*perform)(const struct program_call *request);
} interceptions[] = {
    {SYS_prctl, control_process},
    {SYS_seccomp, control_seccomp},
    {LANDLOCK_RESTRICT_SELF, restrict_files},
    {SYS_ptrace, trace},
    {SYS_execve, execute},
    {SYS_execveat, execute},
    {SYS_munmap, take_away},
    {SYS_mprotect, take_away},
    {SYS_pkey_mprotect, take_away},
    {SYS_mlockall, lock_all},
    {SYS_rt_sigaction, set_action},
    {SYS_rt_sigprocmask, set_mask},
    {SYS_sigaltstack, set_stack},
    {IO_URING_ENTER, enter_uring},
    {SYS_futex, use_futex},
};

static const struct interception *interception_of(long number)
{
    if (number == SYS_futex && !bt_loops_may_take_turns())
        return NULL;
    for (size_t i = 0; i < sizeof interceptions / sizeof *interceptions; i++) {
        if (interceptions[i].number == number)
            return &interceptions[i];
    }
    return NULL;
}

__attribute__((noinline)) long bt_intercept(long number, long a, long b, long c, long d, long e,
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

#if defined __x86_64__ || defined __i386__ || defined __aarch64__ || defined __ARMEL__
/* libc's takes any number of arguments, and reads as many as the kernel might. Any other call ends
 * in a jump, with the thread pointer and the stack untouched. */
BT_EXPORT long bt_syscall(long number, long a, long b, long c, long d, long e,
                          long f) __asm__("syscall");

long bt_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    __typeof__(bt_syscall) *next = bt_next_functions[BT_NEXT_SYSCALL];
    return (next && !interception_of(number) ? next : bt_intercept)(number, a, b, c, d, e, f);
}
#endif
