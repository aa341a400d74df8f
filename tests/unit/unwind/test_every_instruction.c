/* Single-steps this process, keeps the true stack by watching calls and returns, and unwinds at
 * every instruction. */
#include "common/unwind/unwinder.h"
#include "tests/unit/unit.h"
#include "tests/unit/unwind/awkward_code.h"
#include "tests/workloads/spin.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define TRAP_FLAG 0x100

struct tally {
    size_t steps;
    size_t wrong;
    size_t incomplete;
    size_t inferred;
};

static struct {
    struct bt_image_cache *cache;
    struct bt_address_space space;
    struct bt_unwinder *unwinder;
    uintptr_t stack_end;

    bool has_only_sp_and_pc;
    bool is_over;
    uintptr_t last_sp, last_pc;
    uintptr_t slots[64]; /* of the return addresses, since stepping began */
    size_t depth;
    struct tally tally;
} trace;

static void follow_calls(uintptr_t sp, uintptr_t pc)
{
    uintptr_t top = *(const uintptr_t *)sp;
    while (trace.depth > 0 && trace.slots[trace.depth - 1] < sp)
        trace.depth--;
    if (sp == trace.last_sp - sizeof top && top - trace.last_pc - 2 < 7 && pc != top)
        trace.slots[trace.depth++] = sp;
    trace.last_sp = sp;
    trace.last_pc = pc;
}

static bool has_true_callers(struct bt_unwound unwound)
{
    for (size_t i = 1; i <= trace.depth; i++) {
        uintptr_t address = *(const uintptr_t *)trace.slots[trace.depth - i];
        struct bt_frame truth = bt_frame_at(&trace.space, address, true);
        if (i >= unwound.count || unwound.frames[i].image != truth.image ||
            unwound.frames[i].offset != truth.offset)
            return false;
    }
    return true;
}

static void on_step(int number, siginfo_t *details, void *context)
{
    (void)number, (void)details;
    struct bt_registers registers;
    uintptr_t sp = bt_registers_from_context(&registers, context);
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    *flags = trace.is_over ? *flags & ~TRAP_FLAG : *flags | TRAP_FLAG;
    follow_calls(sp, registers.pc);
    if (trace.depth == 0)
        return;

    if (trace.has_only_sp_and_pc)
        bt_registers_from_sp_and_pc(&registers, BT_ARCHITECTURE_NATIVE, sp, registers.pc);
    struct bt_unwound unwound =
        bt_unwind(trace.unwinder, &trace.space, &registers, (const void *)sp, trace.stack_end - sp);
    bool is_inferred = false;
    for (size_t i = 0; i < unwound.count; i++)
        is_inferred |= unwound.frames[i].is_inferred;
    trace.tally.steps++;
    trace.tally.inferred += is_inferred;
    if (unwound.end == BT_UNWIND_COMPLETE && has_true_callers(unwound))
        return;
    (*(unwound.end == BT_UNWIND_COMPLETE ? &trace.tally.wrong : &trace.tally.incomplete))++;
    printf("%s at %s+%#lx\n", unwound.end == BT_UNWIND_COMPLETE ? "wrong" : "incomplete",
           unwound.frames[0].image->path, unwound.frames[0].offset);
}

SEPARATE static struct tally step_through(void (*run)(void), bool has_only_sp_and_pc)
{
    trace.tally = (struct tally){0};
    trace.has_only_sp_and_pc = has_only_sp_and_pc;
    trace.is_over = false;
    __asm__ volatile("int3" : : : "memory");
    run();
    trace.is_over = true;
    __asm__ volatile("nop" : : : "memory");
    printf("%zu steps, %zu inferred\n", trace.tally.steps, trace.tally.inferred);
    return trace.tally;
}

static void assert_all_right(struct tally tally)
{
    assert_true(tally.steps > 50);
    assert_int_equal(tally.wrong, 0);
    assert_int_equal(tally.incomplete, 0);
}

UNIT_TEST(prologues_epilogues_and_realigned_frames)
{
    struct tally tally = step_through(run_compiled_code, false);
    assert_all_right(tally);
    assert_int_equal(tally.inferred, 0);
}

UNIT_TEST(plt_loader_callbacks_and_vdso)
{
    assert_all_right(step_through(run_library_calls, false));
}

UNIT_TEST(assembly_without_tables)
{
    struct tally tally = step_through(run_assembly, false);
    assert_all_right(tally);
    assert_true(tally.inferred > 50);
}

UNIT_TEST(generated_code)
{
    /* At its first and last instruction the code has no record, and when a runtime without tables
     * has jumped to it, nothing vouches for the word at sp: that caller is left out. */
    struct tally tally = step_through(run_generated_code, false);
    assert_true(tally.steps > 100);
    assert_int_equal(tally.wrong, 2);
    assert_int_equal(tally.incomplete, 0);
}

UNIT_TEST(frame_pointer_is_recovered_from_sp_and_pc)
{
    struct tally tally = step_through(run_compiled_code, true);
    assert_all_right(tally);
    assert_true(tally.inferred > 0);
}

int main(int argc, char **argv)
{
    /* On a stack of its own, the handler leaves the litter below sp as it is. */
    static char handler_stack[1 << 20];
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    sigaction(SIGTRAP,
              &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO | SA_ONSTACK},
              NULL);
    write_generated_code(
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

    struct bt_error error;
    trace.cache = bt_image_cache_create();
    trace.unwinder = bt_unwinder_create();
    trace.stack_end = (uintptr_t)(argv + argc);
    if (!bt_address_space_read(&trace.space, trace.cache, getpid(), &error))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prologues_epilogues_and_realigned_frames),
        cmocka_unit_test(plt_loader_callbacks_and_vdso),
        cmocka_unit_test(assembly_without_tables),
        cmocka_unit_test(generated_code),
        cmocka_unit_test(frame_pointer_is_recovered_from_sp_and_pc),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    bt_unwinder_destroy(trace.unwinder);
    bt_address_space_clear(&trace.space);
    bt_image_cache_destroy(trace.cache);
    return failures;
}
