#include "daemon/agent/hidden_signal.h"

#include "daemon/agent/agent.h"
#include "daemon/agent/lookup.h"

#include <pthread.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef void signal_handler(int number, siginfo_t *info, void *context);

/* The kernel's struct sigaction, since libc's call refuses this signal. */
struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

#ifdef __x86_64__
/* Here alone the kernel has no return path of its own. Unwinders know these very bytes as a signal
 * frame, provided that no unwind table covers the byte before them. */
#define RESTORER_FLAG 0x04000000
void bt_return_from_signal(void) __attribute__((visibility("hidden")));
__asm__(".pushsection .text\n"
        "nop\n"
        "bt_return_from_signal:\n"
        "movq $15, %rax\n"
        "syscall\n"
        ".popsection");
#else
#define RESTORER_FLAG 0
#define bt_return_from_signal NULL
#endif

static void (*timer_handler)(const ucontext_t *context);
static _Atomic(signal_handler *) libc_handler;

static void change_mask(int how, uint64_t mask)
{
    syscall(SYS_rt_sigprocmask, how, &mask, NULL, sizeof mask);
}

static void handle(int number, siginfo_t *info, void *context)
{
    if (info->si_code == SI_TIMER && info->si_value.sival_int == BT_HIDDEN_SIGNAL_VALUE) {
        BT_KEEP_ERRNO;
        timer_handler(context);
    } else if (libc_handler) {
        /* It may never return, and the thread's cleanup handlers expect their own mask. */
        uint64_t mask;
        __builtin_memcpy(&mask, &((ucontext_t *)context)->uc_sigmask, sizeof mask);
        change_mask(SIG_SETMASK, mask | UINT64_C(1) << (BT_HIDDEN_SIGNAL - 1));
        libc_handler(number, info, context);
    }
}

/* The full mask matters to -pg: its SIGPROF comes on the same tick, and must find the program's
 * address interrupted, not this handler's. Go's small stacks need SA_ONSTACK. */
static bool install(void)
{
    struct kernel_action action = {handle, SA_SIGINFO | SA_RESTART | SA_ONSTACK | RESTORER_FLAG,
                                   bt_return_from_signal, UINT64_MAX};
    struct kernel_action old = {0};
    if (syscall(SYS_rt_sigaction, BT_HIDDEN_SIGNAL, NULL, &old, sizeof old.mask) != 0)
        return false;
    if (old.handler == handle)
        return true;
    if ((uintptr_t)old.handler > (uintptr_t)SIG_IGN)
        libc_handler = old.handler;
    return syscall(SYS_rt_sigaction, BT_HIDDEN_SIGNAL, &action, NULL, sizeof action.mask) == 0;
}

bool bt_hidden_signal_take(void (*on_timer)(const ucontext_t *context))
{
    timer_handler = on_timer;
    return install();
}

void bt_hidden_signal_unblock(void)
{
    change_mask(SIG_UNBLOCK, UINT64_C(1) << (BT_HIDDEN_SIGNAL - 1));
}

/* glibc installs its handler at the first cancellation. That one ignores timers, so all that is
 * lost until it is replaced again is a sample. */
BT_EXPORT int pthread_cancel(pthread_t thread)
{
    static _Atomic(int (*)(pthread_t)) next;
    if (!next)
        next = bt_find_next("pthread_cancel");
    int result = next(thread);
    BT_KEEP_ERRNO;
    if (timer_handler)
        install();
    return result;
}
