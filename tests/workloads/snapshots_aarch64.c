/* Samples itself at known places, for a machine that can only emulate aarch64. It writes
 * /proc/self/maps to standard error, and to standard output for each sample: x0 to x30, sp, pc, the
 * size of the stack (all u64), and the stack. */
#include "tests/workloads/spin.h"

#include <alloca.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __aarch64__

#define HAS_RESTORER 0x04000000
#define SAMPLE_HERE() __asm__ volatile("brk #0" : : : "memory")

static char *stack_end;

static void take_sample(int number, siginfo_t *details, void *context)
{
    (void)number, (void)details;
    mcontext_t *saved = &((ucontext_t *)context)->uc_mcontext;
    uint64_t size = (uintptr_t)stack_end - saved->sp;
    uint64_t rest[] = {saved->sp, saved->pc, size};
    if (write(1, saved->regs, sizeof saved->regs) < 0 || write(1, rest, sizeof rest) < 0 ||
        write(1, (void *)saved->sp, size) < 0)
        _exit(1);
    saved->pc += 4;
}

SEPARATE static void leaf(void)
{
    SAMPLE_HERE();
}

SEPARATE static void with_alloca(size_t size)
{
    char *room = alloca(size);
    leaf();
    __asm__ volatile("" : : "r"(room));
}

static int compare(const void *a, const void *b)
{
    SAMPLE_HERE();
    return a < b;
}

SEPARATE static void handler(int number)
{
    leaf();
    __asm__ volatile("" : : "r"(number));
}

void assembly_leaf(void), assembly_with_record(void (*)(void)), signal_return(void);

__asm__(".text\n"
        ".type assembly_leaf, %function\n"
        "assembly_leaf: .fill 8, 4, 0xd503201f\n brk #0\n ret\n"
        ".type assembly_with_record, %function\n"
        "assembly_with_record: stp x29, x30, [sp, -64]!\n mov x29, sp\n blr x0\n"
        "ldp x29, x30, [sp], 64\n ret\n"
        /* The same as in the kernel's vDSO, which the emulator does not have. */
        ".type signal_return, %function\n nop\n"
        "signal_return: mov x8, 139\n svc 0\n");

SEPARATE static void run(size_t size)
{
    int numbers[2] = {0};
    with_alloca(size);
    qsort(numbers, 2, sizeof *numbers, compare);
    raise(SIGUSR1);
    assembly_leaf();
    assembly_with_record(leaf);
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    stack_end = (char *)argv;
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO},
              NULL);
    uintptr_t action[] = {(uintptr_t)handler, HAS_RESTORER, (uintptr_t)signal_return, 0};
    syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, 8);
    run(100 * (size_t)argc);

    char text[8192];
    ssize_t size = read(open("/proc/self/maps", O_RDONLY), text, sizeof text);
    return size <= 0 || write(2, text, (size_t)size) < 0;
}

#endif
