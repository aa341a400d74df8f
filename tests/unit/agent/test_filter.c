/* The agent's judgement of seccomp filters, against the kernel's. */
#include "tests/unit/unit.h"

#include "common/base/memory.h"
#include "daemon/agent/system/filter.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define ARGUMENT(number) (uint32_t)(offsetof(struct seccomp_data, args) + 8 * (number))
#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EDOM)

enum {
    STEPS = 24
};

static struct sock_filter random_step(uint64_t *seed, uint8_t steps_behind)
{
    static const uint16_t sums[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_AND, BPF_OR, BPF_XOR};
    static const uint16_t tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    uint16_t source = random_below(seed, 2) ? BPF_X : BPF_K;
    uint32_t k = (uint32_t)random_below(seed, 8);
    uint8_t yes = (uint8_t)random_below(seed, steps_behind);
    uint8_t no = (uint8_t)random_below(seed, steps_behind);
    const struct sock_filter choices[] = {
        LOAD(ARGUMENT(0) + 4 * k),
        LOAD(4 * (k % 2)),
        BPF_STMT(BPF_ALU | sums[random_below(seed, BT_COUNT_OF(sums))] | source, k),
        BPF_STMT(BPF_ALU | (k % 2 ? BPF_LSH : BPF_RSH), k),
        BPF_STMT(k % 2 ? BPF_ALU | BPF_DIV : BPF_ALU | BPF_NEG, k),
        BPF_STMT(BPF_MISC | (k % 2 ? BPF_TAX : BPF_TXA), 0),
        BPF_STMT(k % 2 ? BPF_ST : BPF_LD | BPF_MEM, 0),
        BPF_JUMP(BPF_JMP | tests[random_below(seed, BT_COUNT_OF(tests))] | source, k, yes, no),
    };
    return choices[random_below(seed, BT_COUNT_OF(choices))];
}

static bool kernel_allows(struct sock_filter *steps, const struct bt_call_row *row)
{
    pid_t child = fork();
    if (child == 0) {
        bool is_in_force =
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){STEPS, steps}) == 0;
        _exit(!is_in_force ? 2 : bt_call_unchecked(row->number, row->arguments) == -EDOM);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) < 2);
    return WEXITSTATUS(status) == 0;
}

UNIT_TEST(random_filters_are_judged_as_the_kernel_does)
{
    int allowed = 0, trials = 200;
    for (uint64_t trial = 0; trial < (uint64_t)trials; trial++) {
        uint64_t seed = trial << 32;
        struct sock_filter steps[STEPS] = {
            LOAD(0),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, STEPS - 3),
            BPF_STMT(BPF_ST, 0),
            [STEPS - 3] = BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 1, 0, 1),
            REFUSE,
            ALLOW,
        };
        for (int i = 3; i < STEPS - 3; i++)
            steps[i] = random_step(&seed, (uint8_t)BT_MIN(STEPS - 3 - i, 4));
        struct bt_call_row row = {.number = SYS_getppid};
        for (size_t i = 0; i < 6; i++)
            row.arguments[i] = (long)random_below(&seed, 16) - 4;
        bool is_allowed = kernel_allows(steps, &row);
        assert_int_equal(bt_filter_allows(steps, STEPS, &row, 0), is_allowed);
        allowed += is_allowed;
    }
    assert_in_range(allowed, trials / 10, trials - trials / 10);
}

UNIT_TEST(an_open_argument_counts_only_when_it_is_tested)
{
    struct sock_filter steps[] = {LOAD(ARGUMENT(1)), LOAD(ARGUMENT(0)),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 7, 1, 0), ALLOW, REFUSE};
    const struct bt_call_row fixed = {SYS_getppid, {1, BT_ANY_ARGUMENT}};
    const struct bt_call_row open = {SYS_getppid, {BT_ANY_ARGUMENT, 1}};
    assert_true(bt_filter_allows(steps, BT_COUNT_OF(steps), &fixed, 0));
    assert_false(bt_filter_allows(steps, BT_COUNT_OF(steps), &open, 0));
    assert_false(bt_filter_allows(steps, 3, &fixed, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_filters_are_judged_as_the_kernel_does),
        cmocka_unit_test(an_open_argument_counts_only_when_it_is_tested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
