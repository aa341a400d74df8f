#include "common/base/memory.h"
#include "common/unwind/machine.h"

enum {
    FP = 29,
    LR,
    SP,
    PC
};

static const uint8_t perf_registers[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                         11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                         22, 23, 24, 25, 26, 27, 28, FP, LR, SP, PC};

/* sp points at a siginfo, then a ucontext whose registers begin at 184. */
static bool rule_for_signal_return(struct bt_cursor code, struct bt_rule *rule)
{
    if (!BT_CODE_SKIP(&code, "\x68\x11\x80\xd2\x01\0\0\xd4")) /* mov x8, #139; svc #0 */
        return false;
    *rule = (struct bt_rule){
        .kind = BT_RULE_SIGNAL,
        .cfa = bt_value_sum(SP, 128 + 184),
        .pc = bt_value_loaded(BT_BASE_CFA, PC * 8),
        .sp = bt_value_loaded(BT_BASE_CFA, SP * 8),
        .kept = {bt_value_loaded(BT_BASE_CFA, FP * 8), bt_value_loaded(BT_BASE_CFA, LR * 8)},
    };
    return true;
}

static uint32_t instruction_at(const uint8_t *code)
{
    struct bt_cursor cursor = bt_cursor_over(code, 4);
    return bt_cursor_u32(&cursor);
}

static bool ends_in_direct_call(const uint8_t *code, uint64_t end, uint64_t *target)
{
    uint32_t call = instruction_at(code + BT_CALL_BYTES - 4);
    *target = end - 4 + ((uint64_t)((call & 0x3ffffff) ^ 0x2000000) - 0x2000000) * 4;
    return call >> 26 == 0x25; /* bl */
}

static bool ends_in_indirect_call(const uint8_t *code, uint64_t end)
{
    (void)end;
    uint32_t call = instruction_at(code + BT_CALL_BYTES - 4);
    return (call & 0xfffffc1f) == 0xd63f0000 || (call & 0xfefff800) == 0xd63f0800; /* blr, blraa */
}

static bool ends_in_direct_jump(const uint8_t *code, uint64_t end, uint64_t *target)
{
    return !ends_in_direct_call(code, end, target) &&
           instruction_at(code + BT_CALL_BYTES - 4) >> 26 == 0x05; /* b */
}

static bool is_stub(const uint8_t *code)
{
    bool has_landing_pad = instruction_at(code) == 0xd503245f; /* bti c */
    return (instruction_at(code + (has_landing_pad ? 4 : 0)) & 0x9f00001f) ==
           0x90000010; /* adrp x16 */
}

const struct bt_machine bt_machine_aarch64 = {
    .elf_machine = EM_AARCH64,
    .word_size = 8,
    .signs_return_addresses = true,
    .stub_frame_size = 16,
    .sp = SP,
    .pc = PC,
    .link = LR,
    .kept = {FP, LR},
    .kept_count = 2,
    .perf_registers = perf_registers,
    .perf_register_count = BT_COUNT_OF(perf_registers),
    .rule_for_signal_return = rule_for_signal_return,
    .ends_in_direct_call = ends_in_direct_call,
    .ends_in_indirect_call = ends_in_indirect_call,
    .ends_in_direct_jump = ends_in_direct_jump,
    .is_stub = is_stub,
};
