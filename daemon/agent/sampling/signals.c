#include "daemon/agent/sampling/signals.h"

#include "daemon/agent/deaths.h"
#include "daemon/agent/lookup.h"
#include "daemon/agent/sampling/go_runtime.h"
#include "daemon/agent/sampling/sample.h"
#include "daemon/agent/sampling/sampler.h"
#include "daemon/agent/sampling/signal_frame.h"
#include "daemon/agent/sampling/signal_stack.h"

#include <pthread.h>
#include <sys/syscall.h>

#define LAST_SIGNAL 64
#define UNBLOCKABLE (BT_SIGNAL_BIT(SIGKILL) | BT_SIGNAL_BIT(SIGSTOP))
#define HAS_RESTORER 0x04000000

typedef void signal_handler(int number, siginfo_t *info, void *context);

/* The kernel's struct sigaction. */
struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask __attribute__((packed, aligned(sizeof(long))));
};

#ifdef __x86_64__
/* Here alone the kernel has no return path of its own. Unwinders know these very bytes as a signal
 * frame, provided that no unwind table covers the byte before them. */
#define RESTORER_FLAG HAS_RESTORER
void bt_return_from_signal(void) __attribute__((visibility("hidden")));
__asm__(".pushsection .text\n"
        "nop\n"
        "bt_return_from_signal:\n"
        "movq $15, %rax\n"
        "syscall\n"
        ".popsection");
#elif defined __ARMEL__
/* The kernel's has no unwind table, and a cancellation has to unwind through it. The table puts all
 * the registers 160 bytes up, and also covers the instruction before. */
#define RESTORER_FLAG HAS_RESTORER
void bt_return_from_signal(void) __attribute__((visibility("hidden")));
__asm__(".pushsection .text.bt_return_from_signal, \"ax\"\n"
        ".p2align 2; .fnstart; .save {r0-r15}; .pad #160\n"
        "nop\n"
        ".type bt_return_from_signal, %function\n"
        "bt_return_from_signal:\n"
        "mov r7, #173\n"
        "svc 0\n"
        ".fnend; .popsection");
#else
#define RESTORER_FLAG 0
#define bt_return_from_signal NULL
#endif

/* An entry counts only while the kernel has `deliver` for its signal. */
static struct kernel_action actions[LAST_SIGNAL + 1];
static atomic_bool is_taken, is_given_back;

static bool is_function(signal_handler *handler)
{
    return (uintptr_t)handler > (uintptr_t)SIG_IGN;
}

/* ---- Delivery ---- */

/* Where the kernel would have ended the frame; 0 when it is there already. */
static uintptr_t place_for(const struct bt_signal_frame *frame,
                           const struct bt_sampled_thread *thread, unsigned long flags)
{
    uintptr_t sp = bt_interrupted_sp(frame->context), end = sp - BT_RED_ZONE;
    if (bt_stack_holds(&frame->context->uc_stack, sp))
        return 0;
    const volatile stack_t *stack = &thread->program_stack;
    if (flags & SA_ONSTACK && stack->ss_size && !bt_stack_holds(stack, sp))
        end = (uintptr_t)stack->ss_sp + stack->ss_size;
    else if (!bt_stack_holds(stack, sp))
        return end & ~(uintptr_t)63;
    end &= ~(uintptr_t)63;
    /* A frame that does not fit is fatal. So is this place. */
    return bt_stack_holds(stack, end - bt_signal_frame_size(frame) + 1) ? end : 64;
}

/* Returns the handler if it is to be called on this stack, or NULL when all is arranged. */
__attribute__((noinline)) static signal_handler *prepare(int number, siginfo_t *info,
                                                         ucontext_t *context, uintptr_t restorer)
{
    struct kernel_action action = actions[number];
    if (!is_function(action.handler)) {
        if (!action.handler && bt_call(BT_CALL_SIGNAL_ACTION, number, (long)&action) == 0)
            bt_call(BT_CALL_RAISE, bt_call(BT_CALL_GET_PID, 0), number);
        return NULL;
    }
    uint64_t mask;
    __builtin_memcpy(&mask, &context->uc_sigmask, sizeof mask);
    mask |= action.mask | (action.flags & SA_NODEFER ? 0 : BT_SIGNAL_BIT(number));
    struct bt_sampled_thread *thread = bt_thread_by_stack(&context->uc_stack);
    struct bt_signal_frame frame = {number, info, context, restorer, (uintptr_t)thread};
    uintptr_t end = thread ? place_for(&frame, thread, action.flags) : 0;
    if (end && !bt_stack_holds(&thread->program_stack, bt_interrupted_sp(context)))
        thread->interrupted_sp = bt_interrupted_sp(context);
    if (end)
        bt_signal_frame_move(&frame, end, (uintptr_t)action.handler, mask);
    else if (!bt_sandbox_forbids(BT_CALL_SIGNAL_MASK)) /* mere caution is no reason to do without */
        bt_call_unchecked(SYS_rt_sigprocmask, (long[6]){SIG_SETMASK, (long)&mask, 0, sizeof mask});
    return end ? NULL : action.handler;
}

/* Every signal is blocked while it runs, so that none lands on the agent's stack in turn. That also
 * matters to -pg, whose SIGPROF comes on the same tick and must find the program interrupted. */
static void deliver(int number, siginfo_t *info, void *context)
{
    signal_handler *handler = actions[number].handler;
    if (number == BT_TIMER_SIGNAL && bt_take_sample(info, context))
        return;
    if (bt_signal_frame_is_direct(info, context, (uintptr_t)__builtin_dwarf_cfa()))
        handler = prepare(number, info, context, (uintptr_t)__builtin_return_address(0));
    if (is_function(handler))
        handler(number, info, context);
}

/* ---- Actions ---- */

/* Turns the program's action into the one to give the kernel. False when they are the same. */
static bool wrap(int number, struct kernel_action *action)
{
    if (!is_function(action->handler) || action->handler == deliver ||
        !(action->flags & SA_ONSTACK) || is_given_back || bt_is_borrowing_memory() ||
        bt_is_go_handler((uintptr_t)action->handler, action->flags, action->mask))
        return false;
#if defined __i386__ || defined __ARMEL__
    /* That restorer expects the old kind of frame. */
    if (action->flags & HAS_RESTORER && !(action->flags & SA_SIGINFO))
        return false;
#endif
    actions[number] = *action;
    action->handler = deliver;
    action->flags |= SA_SIGINFO;
    action->mask = UINT64_MAX;
    return true;
}

/* The reverse, given the entry from before the call. SA_RESETHAND changes only the handler. */
static void unwrap(const struct kernel_action *entry, struct kernel_action *action)
{
    bool was_reset = !action->handler && action->flags & entry->flags & SA_RESETHAND &&
                     (action->mask | UNBLOCKABLE) == UINT64_MAX;
    if (action->handler != deliver && !was_reset)
        return;
    action->handler = was_reset ? NULL : entry->handler;
    action->flags &= entry->flags | ~(unsigned long)SA_SIGINFO;
    action->mask = entry->mask & ~UNBLOCKABLE;
}

static bool take_timer_signal(void)
{
    struct kernel_action old = {0};
    struct kernel_action action = {deliver, SA_SIGINFO | SA_RESTART | SA_ONSTACK | RESTORER_FLAG,
                                   bt_return_from_signal, UINT64_MAX};
    if (bt_call(BT_CALL_SIGNAL_ACTION, BT_TIMER_SIGNAL, 0, (long)&old) != 0)
        return false;
    if (old.handler == deliver)
        return true;
    actions[BT_TIMER_SIGNAL] = old;
    return bt_call(BT_CALL_SIGNAL_ACTION, BT_TIMER_SIGNAL, (long)&action) == 0;
}

/* Every emulator catches its program's faults. */
bool bt_signals_are_emulated(uint64_t caught)
{
    struct kernel_action action = {0};
    return caught & BT_SIGNAL_BIT(SIGSEGV) &&
           bt_call(BT_CALL_SIGNAL_ACTION, SIGSEGV, 0, (long)&action) == 0 &&
           !is_function(action.handler);
}

bool bt_signals_take(void)
{
    if (!take_timer_signal())
        return false;
    is_taken = true;
    /* Other libraries' constructors have run already. */
    for (int number = 1; number <= LAST_SIGNAL; number++) {
        struct kernel_action action = {0};
        if (bt_call(BT_CALL_SIGNAL_ACTION, number, 0, (long)&action) == 0 && wrap(number, &action))
            bt_call(BT_CALL_SIGNAL_ACTION, number, (long)&action);
    }
    return true;
}

void bt_signals_give_back(void)
{
    if (!is_taken || atomic_exchange(&is_given_back, true))
        return;
    bt_sampler_stop(BT_OBSTACLE_FILTER);
    for (int number = 1; number <= LAST_SIGNAL; number++) {
        struct kernel_action action = {0};
        if (number == BT_TIMER_SIGNAL ||
            bt_call(BT_CALL_SIGNAL_ACTION, number, 0, (long)&action) != 0 ||
            action.handler != deliver)
            continue;
        unwrap(&actions[number], &action);
#if defined __i386__ || defined __ARMEL__
        action.flags |= SA_SIGINFO; /* which its restorer expects */
#endif
        bt_call(BT_CALL_SIGNAL_ACTION, number, (long)&action);
    }
    struct bt_sampled_thread *thread = bt_signal_stack_owner();
    if (thread && !thread->is_armed)
        bt_signal_stack_release(thread);
}

bool bt_signals_are_taken(void)
{
    return atomic_load_explicit(&is_taken, memory_order_relaxed);
}

static bool is_ours_to_keep(long number)
{
    return bt_signals_are_taken() && number > 0 && number <= LAST_SIGNAL;
}

long bt_signals_set_action(const long arguments[6])
{
    int number = (int)arguments[0];
    const struct kernel_action *wanted = (const void *)arguments[1];
    struct kernel_action *old = (void *)arguments[2];
    if (!is_ours_to_keep(number) || arguments[3] != sizeof wanted->mask)
        return bt_pass_on(SYS_rt_sigaction, arguments);
    struct kernel_action entry = actions[number], given = wanted ? *wanted : entry;
    if (number == BT_TIMER_SIGNAL && !bt_is_borrowing_memory()) {
        actions[number] = given;
        if (old)
            *old = entry;
        return 0;
    }
    if (wanted && wrap(number, &given))
        wanted = &given;
    long result =
        bt_pass_on(SYS_rt_sigaction, (long[6]){number, (long)wanted, (long)old, arguments[3]});
    if (result == 0 && old)
        unwrap(&entry, old);
    return result;
}

/* ---- libc's functions ---- */

static struct kernel_action from_libc(const struct sigaction *action)
{
    struct kernel_action converted = {action->sa_sigaction, .flags = (unsigned)action->sa_flags &
                                                                     ~(unsigned)HAS_RESTORER};
    __builtin_memcpy(&converted.mask, &action->sa_mask, sizeof converted.mask);
    return converted;
}

static void to_libc(const struct kernel_action *converted, struct sigaction *action)
{
    action->sa_sigaction = converted->handler;
    action->sa_flags = (int)converted->flags | (action->sa_flags & HAS_RESTORER);
    __builtin_memcpy(&action->sa_mask, &converted->mask, sizeof converted->mask);
}

__attribute__((noinline)) static int change_action(__typeof__(sigaction) *next, int number,
                                                   const struct sigaction *wanted,
                                                   struct sigaction *old)
{
    struct kernel_action entry = actions[number], converted;
    struct sigaction given;
    if (wanted) {
        given = *wanted;
        converted = from_libc(wanted);
        if (wrap(number, &converted))
            to_libc(&converted, &given);
    }
    int result = next(number, wanted ? &given : NULL, old);
    if (result == 0 && old) {
        converted = from_libc(old);
        unwrap(&entry, &converted);
        to_libc(&converted, old);
    }
    return result;
}

__attribute__((noinline)) static int change_fatal_action(__typeof__(sigaction) *next, int number,
                                                         const struct sigaction *wanted,
                                                         struct sigaction *old)
{
    bool wants_default = wanted && wanted->sa_handler == SIG_DFL;
    sighandler_t one_shot = bt_deaths_one_shot(number);
    struct sigaction given;
    if (wanted && (unsigned)wanted->sa_flags & SA_RESETHAND) {
        given = *wanted;
        given.sa_handler = bt_deaths_wrap_one_shot(number, given.sa_handler);
        wanted = &given;
    }
    int result = is_ours_to_keep(number) ? change_action(next, number, wanted, old)
                                         : next(number, wanted, old);
    if (result == 0 && wants_default)
        bt_deaths_stand_in(number);
    if (result != 0 || !old || !old->sa_handler)
        return result;
    old->sa_handler = bt_deaths_unwrap(old->sa_handler, one_shot);
    if (old->sa_handler == SIG_DFL)
        *old = (struct sigaction){.sa_handler = SIG_DFL};
    return 0;
}

BT_EXPORT int sigaction(int number, const struct sigaction *restrict wanted,
                        struct sigaction *restrict old)
{
    __typeof__(sigaction) *next = bt_next(BT_NEXT_SIGACTION);
    if (bt_deaths_catch(number))
        return change_fatal_action(next, number, wanted, old);
    if (!is_ours_to_keep(number) || number == BT_TIMER_SIGNAL)
        return next(number, wanted, old);
    return change_action(next, number, wanted, old);
}

/* None of these can ask for a signal stack, but each returns the handler from before. */
static sighandler_t replace_handler(enum bt_next_function function, int number,
                                    sighandler_t handler)
{
    sighandler_t old = ((__typeof__(signal) *)bt_next(function))(number, handler);
    if (handler == SIG_DFL && bt_deaths_catch(number))
        bt_deaths_stand_in(number);
    if ((void *)old == (void *)deliver)
        old = (sighandler_t)(void *)actions[number].handler;
    return bt_deaths_unwrap(old, bt_deaths_one_shot(number));
}

#define DEFINE_REPLACER(name, function)                                                            \
    BT_EXPORT sighandler_t bt_##name(int number, sighandler_t handler) __asm__(#name);             \
    sighandler_t bt_##name(int number, sighandler_t handler)                                       \
    {                                                                                              \
        return replace_handler(function, number, handler);                                         \
    }
DEFINE_REPLACER(signal, BT_NEXT_SIGNAL)
DEFINE_REPLACER(bsd_signal, BT_NEXT_BSD_SIGNAL)
DEFINE_REPLACER(sysv_signal, BT_NEXT_SYSV_SIGNAL)
DEFINE_REPLACER(__sysv_signal, BT_NEXT_SYSV_SIGNAL)
DEFINE_REPLACER(sigset, BT_NEXT_SIGSET)

/* At the first cancellation glibc installs its own handler for the timer's signal, which would run
 * on whatever stack it interrupts. A thread that cancels itself must get to the end. */
BT_EXPORT int pthread_cancel(pthread_t thread)
{
    static _Atomic(int (*)(pthread_t)) next;
    static atomic_bool has_cancelled;
    if (!next)
        next = bt_find_next("pthread_cancel");
    if (!bt_signals_are_taken() || has_cancelled)
        return next(thread);
    int type;
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
    bt_sampler_hold(true);
    int result = next(thread);
    if (take_timer_signal())
        bt_sampler_hold(false);
    has_cancelled = is_function(actions[BT_TIMER_SIGNAL].handler);
    pthread_setcanceltype(type, NULL);
    return result;
}
