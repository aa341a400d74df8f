#include "daemon/agent/sampling/signal_stack.h"

#include "daemon/agent/lookup.h"
#include "daemon/agent/sampling/sampler.h"

#include <setjmp.h>
#include <sys/syscall.h>

/* The kernel's, which libc's headers do not have or give otherwise. */
#define AUTO_DISARM (1U << 31)
#ifdef __aarch64__
#define SMALLEST_STACK 5120
#else
#define SMALLEST_STACK 2048
#endif

#define OWN_SP ((uintptr_t)__builtin_frame_address(0))

/* A signal that comes in between finds none. */
static void remember(struct bt_sampled_thread *thread, const stack_t *stack)
{
    thread->program_stack.ss_size = 0;
    if (stack->ss_flags & SS_DISABLE)
        return;
    thread->program_stack.ss_sp = stack->ss_sp;
    thread->program_stack.ss_size = stack->ss_size;
}

static stack_t as_program_sees_it(const struct bt_sampled_thread *thread)
{
    const volatile stack_t *stack = &thread->program_stack;
    if (!stack->ss_size)
        return (stack_t){.ss_flags = SS_DISABLE};
    return (stack_t){.ss_sp = stack->ss_sp,
                     .ss_flags = bt_stack_holds(stack, OWN_SP) ? SS_ONSTACK : 0,
                     .ss_size = stack->ss_size};
}

bool bt_signal_stack_take(struct bt_sampled_thread *thread)
{
    stack_t ours = bt_thread_signal_stack(thread), old = {0};
    if (bt_call(BT_CALL_SIGNAL_STACK, (long)&ours, (long)&old) != 0)
        return false;
    remember(thread, &old);
    if (!((unsigned)old.ss_flags & AUTO_DISARM))
        return true;
    bt_call(BT_CALL_SIGNAL_STACK, (long)&old);
    return false;
}

bool bt_signal_stack_release(struct bt_sampled_thread *thread)
{
    stack_t present = {0}, theirs = as_program_sees_it(thread);
    if (bt_call(BT_CALL_SIGNAL_STACK, 0, (long)&present) != 0)
        return false;
    return bt_thread_by_stack(&present) != thread ||
           bt_call(BT_CALL_SIGNAL_STACK, (long)&theirs) == 0;
}

struct bt_sampled_thread *bt_signal_stack_owner(void)
{
    stack_t present = {0};
    bt_call(BT_CALL_SIGNAL_STACK, 0, (long)&present);
    return bt_thread_by_stack(&present);
}

/* Only the kernel can disarm a stack on the way into a handler, and arm it on the way out. */
static long hand_back(struct bt_sampled_thread *thread, const stack_t *wanted)
{
    bt_sampler_give_up(thread, BT_OBSTACLE_SIGNAL_STACK);
    thread->program_stack.ss_size = 0;
    return bt_pass_on(SYS_sigaltstack, (long[6]){(long)wanted});
}

static long change(struct bt_sampled_thread *thread, const stack_t *wanted)
{
    unsigned mode = (unsigned)wanted->ss_flags & ~AUTO_DISARM;
    if (bt_stack_holds(&thread->program_stack, OWN_SP))
        return -EPERM;
    if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE)
        return -EINVAL;
    if (mode != SS_DISABLE && wanted->ss_size < SMALLEST_STACK)
        return -ENOMEM;
    if (mode != SS_DISABLE && (unsigned)wanted->ss_flags & AUTO_DISARM)
        return hand_back(thread, wanted);
    remember(thread, wanted);
    return 0;
}

long bt_signal_stack_set(const stack_t *wanted, stack_t *old)
{
    stack_t present = {0};
    long result = bt_pass_on(SYS_sigaltstack, (long[6]){0, (long)&present});
    struct bt_sampled_thread *thread = result == 0 ? bt_thread_by_stack(&present) : NULL;
    if (!thread)
        return bt_pass_on(SYS_sigaltstack, (long[6]){(long)wanted, (long)old});
    present = as_program_sees_it(thread);
    if (wanted && bt_is_borrowing_memory())
        result = bt_pass_on(SYS_sigaltstack, (long[6]){(long)wanted});
    else if (wanted)
        result = change(thread, wanted);
    if (old && result == 0)
        *old = present;
    return result;
}

static bool is_on_program_stack(void)
{
    const struct bt_sampled_thread *thread = bt_own_sampled_thread();
    return thread && bt_stack_holds(&thread->program_stack, OWN_SP);
}

bool bt_is_on_signal_stack(void)
{
    stack_t stack = {0};
    return is_on_program_stack() ||
           (bt_call(BT_CALL_SIGNAL_STACK, 0, (long)&stack) == 0 && stack.ss_flags & SS_ONSTACK);
}

/* libc's aborts on a jump to a lower address, unless the kernel says that it leaves a signal stack.
 */
BT_EXPORT void __longjmp_chk(sigjmp_buf place, int value);

void __longjmp_chk(sigjmp_buf place, int value)
{
    if (is_on_program_stack())
        siglongjmp(place, value);
    ((__typeof__(__longjmp_chk) *)bt_next(BT_NEXT_LONGJMP_CHK))(place, value);
}
