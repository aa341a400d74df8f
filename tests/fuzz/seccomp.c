/* A seccomp filter, which the agent runs before the kernel has checked it. */
#include "daemon/agent/system/filter.h"
#include "tests/fuzz/target.h"

#include <linux/seccomp.h>

static void prepare(fuzz_seeds *seeds)
{
    static const struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_STMT(BPF_ST, 3),
        BPF_STMT(BPF_LDX | BPF_MEM, 3),
        BPF_STMT(BPF_ALU | BPF_ADD | BPF_X, 0),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, 200, 0, 2),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 4, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_A, 0),
    };
    bt_buffer seed = {0};
    bt_buffer_add(&seed, steps, sizeof steps);
    bt_array_push(seeds, seed);
}

static bool run(const uint8_t *bytes, size_t size)
{
    size_t count = size / sizeof(struct sock_filter);
    if (!count)
        return false;
    BT_AUTO_FREE struct sock_filter *steps = bt_copy_bytes(bytes, count * sizeof *steps);
    bool allows_any = false;
    for (size_t call = 0; call < BT_CALL_COUNT; call++)
        allows_any |= bt_filter_allows(steps, count, &bt_call_rows[call], 0x1000);
    return allows_any;
}

const struct fuzz_target fuzz_target = {prepare, run};
