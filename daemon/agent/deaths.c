#include "daemon/agent/deaths.h"

#include "common/launch/agent_variables.h"
#include "daemon/agent/agent.h"
#include "daemon/agent/lookup.h"
#include "daemon/agent/ring.h"
#include "daemon/agent/system/calls.h"

#include <stdlib.h>
#include <sys/wait.h>

#define NEXT(function, which) ((__typeof__(function) *)bt_next(which))

/* These come again when the instruction is repeated. */
#define FAULTS                                                                                     \
    (BT_SIGNAL_BIT(SIGSEGV) | BT_SIGNAL_BIT(SIGBUS) | BT_SIGNAL_BIT(SIGILL) | BT_SIGNAL_BIT(SIGFPE))
#define CAUGHT (FAULTS | BT_SIGNAL_BIT(SIGABRT) | BT_SIGNAL_BIT(SIGTRAP))
#define CRASHES (CAUGHT | BT_SIGNAL_BIT(SIGSYS))

static bool catches_signals;
static _Atomic(sighandler_t) one_shots[SIGSYS + 1];

static bool may_set_actions(void)
{
    return !(bt_calls_forbidden() & BT_CALL_BIT(BT_CALL_SIGNAL_ACTION));
}

static bool is_among(int number, uint64_t signals)
{
    return number > 0 && number <= SIGSYS && BT_SIGNAL_BIT(number) & signals;
}

static void tell(long pid, int number)
{
    struct bt_wire_header *tally = bt_ring_counts(NULL);
    uint32_t death = (uint32_t)pid << BT_WIRE_SIGNAL_BITS | (uint32_t)number;
    if (tally && pid > 0 && is_among(number, CRASHES))
        tally->last_crash = death;
    else if (tally && pid > 0 && number == SIGKILL)
        tally->last_kill = death;
}

/* ---- The process's own ---- */

/* The signal strikes again as this returns, so a core dump shows the program's own state. */
static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    tell(bt_call(BT_CALL_GET_PID, 0), number);
    /* The kernel has done this, unless a handler that found this one by a system call passes on. */
    const uint64_t default_action[4] = {0};
    bt_call(BT_CALL_SIGNAL_ACTION, number, (long)default_action);
    bool repeats = is_among(number, FAULTS) && info->si_code > 0 && info->si_code != SI_KERNEL &&
                   !(number == SIGBUS && info->si_code == BUS_MCEERR_AO);
    if (!repeats)
        raise(number);
}

bool bt_deaths_catch(int number)
{
    return catches_signals && is_among(number, CAUGHT);
}

void bt_deaths_stand_in(int number)
{
    /* A stack that has overflowed has no room for the handler. */
    struct sigaction action = {
        .sa_sigaction = on_fatal_signal,
        .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND | (number == SIGSEGV ? SA_ONSTACK : 0))};
    sigfillset(&action.sa_mask);
    NEXT(sigaction, BT_NEXT_SIGACTION)(number, &action, NULL);
}

static void on_one_shot(int number, siginfo_t *info, void *context)
{
    void (*handler)(int, siginfo_t *, void *) = (void *)one_shots[number];
    if (may_set_actions())
        bt_deaths_stand_in(number);
    handler(number, info, context);
}

sighandler_t bt_deaths_wrap_one_shot(int number, sighandler_t handler)
{
    if (handler == SIG_DFL || handler == SIG_IGN || (void *)handler == (void *)on_one_shot ||
        bt_is_borrowing_memory())
        return handler;
    one_shots[number] = handler;
    return (sighandler_t)(void *)on_one_shot;
}

sighandler_t bt_deaths_one_shot(int number)
{
    return bt_deaths_catch(number) ? one_shots[number] : NULL;
}

sighandler_t bt_deaths_unwrap(sighandler_t handler, sighandler_t one_shot)
{
    if ((void *)handler == (void *)on_fatal_signal)
        return SIG_DFL;
    return (void *)handler == (void *)on_one_shot ? one_shot : handler;
}

void bt_deaths_start(void)
{
    catches_signals = getenv(BT_VARIABLE_SERVICE) && may_set_actions();
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction action;
        if (bt_deaths_catch(number) &&
            NEXT(sigaction, BT_NEXT_SIGACTION)(number, NULL, &action) == 0 &&
            action.sa_handler == SIG_DFL)
            bt_deaths_stand_in(number);
    }
}

/* ---- Its children's ---- */

static pid_t reaped(pid_t pid, const int *status)
{
    if (pid > 0 && WIFSIGNALED(*status))
        tell(pid, WTERMSIG(*status));
    return pid;
}

BT_EXPORT pid_t wait(int *status)
{
    status = status ? status : &(int){0};
    return reaped(NEXT(wait, BT_NEXT_WAIT)(status), status);
}

BT_EXPORT pid_t waitpid(pid_t pid, int *status, int options)
{
    status = status ? status : &(int){0};
    return reaped(NEXT(waitpid, BT_NEXT_WAITPID)(pid, status, options), status);
}

BT_EXPORT pid_t wait3(int *status, int options, struct rusage *usage)
{
    status = status ? status : &(int){0};
    return reaped(NEXT(wait3, BT_NEXT_WAIT3)(status, options, usage), status);
}

BT_EXPORT pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
    status = status ? status : &(int){0};
    return reaped(NEXT(wait4, BT_NEXT_WAIT4)(pid, status, options, usage), status);
}

BT_EXPORT int waitid(idtype_t kind, id_t id, siginfo_t *info, int options)
{
    int result = NEXT(waitid, BT_NEXT_WAITID)(kind, id, info, options);
    if (result == 0 && info && (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED))
        tell(info->si_pid, info->si_status);
    return result;
}
