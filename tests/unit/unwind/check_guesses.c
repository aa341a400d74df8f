/* check_guesses COUNT PROGRAM ARGUMENTS...: are the callers that the unwinder infers the real ones?
 *
 * Stops the program's first thread now and then. Where the caller has to be inferred, it
 * single-steps until the function returns, and so learns the truth. Prints "RIGHT WRONG". For
 * x86-64.
 */
#include "common/unwind/unwinder.h"

#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_STEPS 3000

static pid_t child;

static bool wait_for_stop(struct user_regs_struct *saved)
{
    int status;
    return waitpid(child, &status, 0) == child && WIFSTOPPED(status) &&
           ptrace(PTRACE_GETREGS, child, NULL, saved) == 0;
}

/* The address that the function returns to; 0 when that takes too long. */
static uint64_t step_until_return(struct user_regs_struct saved)
{
    uint64_t first_sp = saved.rsp;
    for (int step = 0; step < MOST_STEPS; step++) {
        long code = ptrace(PTRACE_PEEKTEXT, child, saved.rip, NULL);
        bool returns =
            ((code & 0xff) == 0xc3 || (code & 0xffff) == 0xc3f3) && saved.rsp >= first_sp;
        if (ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) != 0 || !wait_for_stop(&saved))
            return 0;
        if (returns)
            return saved.rip;
    }
    return 0;
}

static struct bt_unwound unwind(struct bt_unwinder *unwinder, const struct bt_address_space *space,
                                const struct user_regs_struct *saved)
{
    static uint8_t stack[1 << 16];
    ssize_t size = process_vm_readv(child, &(struct iovec){stack, sizeof stack}, 1,
                                    &(struct iovec){(void *)saved->rsp, sizeof stack}, 1, 0);
    struct bt_registers registers = {
        BT_ARCHITECTURE_X86_64,
        0xffff,
        saved->rip,
        {saved->rax, saved->rdx, saved->rcx, saved->rbx, saved->rsi, saved->rdi, saved->rbp,
         saved->rsp, saved->r8, saved->r9, saved->r10, saved->r11, saved->r12, saved->r13,
         saved->r14, saved->r15},
    };
    return bt_unwind(unwinder, space, &registers, stack, (size_t)BT_MAX(size, 0));
}

int main(int argc, char **argv)
{
    if (argc < 3 || (child = fork()) < 0)
        return 2;
    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execvp(argv[2], argv + 2);
        _exit(127);
    }
    struct bt_image_cache *cache = bt_image_cache_create();
    struct bt_unwinder *unwinder = bt_unwinder_create();
    struct bt_address_space space = {0};
    struct user_regs_struct saved;
    struct bt_error error;
    long wanted = strtol(argv[1], NULL, 10), right = 0, wrong = 0;
    bool is_alive = wait_for_stop(&saved);
    while (is_alive && right + wrong < wanted) {
        ptrace(PTRACE_CONT, child, NULL, NULL);
        usleep(500);
        tgkill(child, child, SIGURG);
        is_alive = wait_for_stop(&saved) && bt_address_space_read(&space, cache, child, &error);
        struct bt_unwound unwound = unwind(unwinder, &space, &saved);
        bool is_guess = is_alive && unwound.count > 1 && unwound.frames[1].is_inferred;
        uint64_t address = is_guess ? step_until_return(saved) : 0;
        if (!address)
            continue;
        struct bt_frame truth = bt_frame_at(&space, address, true);
        const struct bt_frame *guess = &unwound.frames[1];
        if (truth.image == guess->image && truth.offset == guess->offset) {
            right++;
            continue;
        }
        wrong++;
        fprintf(stderr, "%s+%#lx returned to %#lx, not %#lx\n", unwound.frames[0].image->path,
                unwound.frames[0].offset, truth.offset, guess->offset);
    }
    if (is_alive)
        kill(child, SIGKILL);
    printf("%ld %ld\n", right, wrong);
    bt_address_space_clear(&space);
    bt_unwinder_destroy(unwinder);
    bt_image_cache_destroy(cache);
    return 0;
}
