/* other_stacks MILLISECONDS: spends that long in each place where the callers are not in a copy of
 * the stack, or where there are none. For x86-64, with frame pointers. */
#include "tests/workloads/spin.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <ucontext.h>

#define NO_TAIL_CALL() __asm__ volatile("")
#define STACK_SIZE (1 << 18)

static int milliseconds;
static volatile sig_atomic_t was_handled;
static ucontext_t main_context;

SEPARATE static void work(void)
{
    SPIN_MICROSECONDS(1000 * milliseconds);
}

SEPARATE static void large_frame(void)
{
    char buffer[100000];
    work();
    __asm__ volatile("" : : "r"(buffer) : "memory");
}

SEPARATE static void huge_frame(void)
{
    char buffer[1000000];
    large_frame();
    __asm__ volatile("" : : "r"(buffer) : "memory");
}

SEPARATE static void load_level(void)
{
    huge_frame();
    NO_TAIL_CALL();
}

SEPARATE static void handler(int number)
{
    work();
    was_handled = number;
}

SEPARATE static void interrupted(void)
{
    sigaltstack(&(stack_t){.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE}, NULL);
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 5000}, NULL);
    while (!was_handled)
        continue;
}

SEPARATE static void raised_handler(int number)
{
    work();
    was_handled = number;
}

/* glibc's raise reaches the system call by a tail call. */
SEPARATE static void raising(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = raised_handler, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
    NO_TAIL_CALL();
}

SEPARATE static void coroutine_frame(void)
{
    char buffer[100000];
    work();
    __asm__ volatile("" : : "r"(buffer) : "memory");
}

SEPARATE static void deep_coroutine(void)
{
    coroutine_frame();
    NO_TAIL_CALL();
}

SEPARATE static void coroutine(void)
{
    work();
    NO_TAIL_CALL();
}

SEPARATE static void bare_coroutine(void)
{
    work();
    setcontext(&main_context);
    abort();
}

/* As small coroutine libraries do it, with a word in place of the return address. */
static void run_coroutine(void (*function)(void), uint64_t filler)
{
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE};
    context.uc_link = &main_context;
    makecontext(&context, function, 0);
    if (filler)
        *(uint64_t *)context.uc_mcontext.gregs[REG_RSP] = filler;
    swapcontext(&main_context, &context);
}

int main(int argc, char **argv)
{
    milliseconds = atoi(argv[argc - 1]);
    interrupted();
    raising();
    run_coroutine(coroutine, 0);
    run_coroutine(deep_coroutine, 0);
    run_coroutine(bare_coroutine, 0xdeaddeaddeaddead);
    load_level();
    return 0;
}
