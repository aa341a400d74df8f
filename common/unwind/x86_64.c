#include "common/base/memory.h"
#include "common/unwind/x86_code.h"

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    RIP
};

/* The flags and six segment registers come after the pc. */
static const uint8_t perf_registers[] = {
    RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP, [9 ... 15] = BT_NO_REGISTER,
    R8,  R9,  R10, R11, R12, R13, R14, R15,
};

/* sp points at a ucontext, whose registers begin at 40. */
static bool rule_for_signal_return(struct bt_cursor code, struct bt_rule *rule)
{
    if (!BT_CODE_SKIP(&code, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05")) /* mov $15, %rax; syscall */
        return false;
    *rule = (struct bt_rule){
        .kind = BT_RULE_SIGNAL,
        .cfa = bt_value_sum(RSP, 40),
        .pc = bt_value_loaded(BT_BASE_CFA, 16 * 8),
        .sp = bt_value_loaded(BT_BASE_CFA, 15 * 8),
        .kept = {bt_value_loaded(BT_BASE_CFA, 10 * 8), bt_value_loaded(BT_BASE_CFA, 11 * 8),
                 bt_value_loaded(BT_BASE_CFA, 4 * 8)},
    };
    return true;
}

const struct bt_machine bt_machine_x86_64 = {
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .sp = RSP,
    .pc = RIP,
    .link = BT_NO_REGISTER,
    .kept = {RBP, RBX, R12}, /* the dynamic loader's resolver bases its frame on rbx */
    .kept_count = 3,
    .perf_registers = perf_registers,
    .perf_register_count = BT_COUNT_OF(perf_registers),
    .rule_for_signal_return = rule_for_signal_return,
    .ends_in_direct_call = bt_x86_ends_in_direct_call,
    .ends_in_indirect_call = bt_x86_ends_in_indirect_call,
    .ends_in_direct_jump = bt_x86_ends_in_direct_jump,
    .is_stub = bt_x86_is_stub,
    .guess_frame_size = bt_x86_guess_frame_size,
};
