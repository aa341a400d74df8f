/* check_guesses COUNT PROGRAM ARGUMENTS...: are the callers that the unwinder infers the real ones?
 *
 * Stops the program's threads in turn. Where the caller has to be inferred, it single-steps until
 * the function returns, and so learns the truth. Prints "RIGHT WRONG". For x86-64.
 */
#include "common/unwind/unwinder.h"

#include <glob.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_STEPS 3000

static pid_t child, thread;
static struct bt_image_cache *cache;
static struct bt_unwinder *unwinder;
static struct bt_address_space space;
static long right, wrong;

static bool wait_for_stop(struct user_regs_struct *saved)
{
    int status;
    return waitpid(thread, &status, __WALL) == thread && WIFSTOPPED(status) &&
           ptrace(PTRACE_GETREGS, thread, NULL, saved) == 0;
}

/* The address that the function returns to; 0 when that takes too long. */
static uint64_t step_until_return(struct user_regs_struct saved)
{
    uint64_t first_sp = saved.rsp;
    for (int step = 0; step < MOST_STEPS; step++) {
        long code = ptrace(PTRACE_PEEKTEXT, thread, saved.rip, NULL);
        bool returns =
            ((code & 0xff) == 0xc3 || (code & 0xffff) == 0xc3f3) && saved.rsp >= first_sp;
        if (ptrace(PTRACE_SINGLESTEP, thread, NULL, NULL) != 0 || !wait_for_stop(&saved))
            return 0;
        if (returns)
            return saved.rip;
    }
    return 0;
}

static struct bt_unwound unwind(const struct user_regs_struct *saved)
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
    return bt_unwind(unwinder, &space, &registers, stack, (size_t)BT_MAX(size, 0));
}

static void check_stopped_thread(void)
{
    struct user_regs_struct saved;
    struct bt_error error;
    if (!wait_for_stop(&saved) || !bt_address_space_read(&space, cache, child, &error))
        return;
    struct bt_unwound unwound = unwind(&saved);
    bool is_guess = unwound.count > 1 && unwound.frames[1].is_inferred;
    uint64_t address = is_guess ? step_until_return(saved) : 0;
    if (!address)
        return;
    struct bt_frame truth = bt_frame_at(&space, address, true);
    const struct bt_frame *guess = &unwound.frames[1];
    if (truth.image == guess->image && truth.offset == guess->offset) {
        right++;
        return;
    }
    wrong++;
    fprintf(stderr, "%s+%#lx returned to %#lx, not %#lx\n", unwound.frames[0].image->path,
            unwound.frames[0].offset, truth.offset, guess->offset);
}

static void check_each_thread(void)
{
    BT_AUTO_FREE char *pattern = bt_format("/proc/%d/task/*", child);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        thread = (pid_t)strtol(strrchr(found.gl_pathv[i], '/') + 1, NULL, 10);
        if (ptrace(PTRACE_SEIZE, thread, NULL, NULL) != 0)
            continue;
        ptrace(PTRACE_INTERRUPT, thread, NULL, NULL);
        check_stopped_thread();
        ptrace(PTRACE_DETACH, thread, NULL, NULL);
    }
    globfree(&found);
}

int main(int argc, char **argv)
{
    if (argc < 3 || posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, environ) != 0)
        return 2;
    cache = bt_image_cache_create();
    unwinder = bt_unwinder_create();
    long wanted = strtol(argv[1], NULL, 10);
    while (waitpid(child, NULL, WNOHANG) == 0) {
        if (right + wrong < wanted)
            check_each_thread();
        else
            kill(child, SIGKILL);
        usleep(500);
    }
    printf("%ld %ld\n", right, wrong);
    bt_address_space_clear(&space);
    bt_unwinder_destroy(unwinder);
    bt_image_cache_destroy(cache);
    return 0;
}
