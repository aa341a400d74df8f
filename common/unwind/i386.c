#include "common/base/memory.h"
#include "common/unwind/x86_code.h"

enum {
    EAX,
    ECX,
    EDX,
    EBX,
    ESP,
    EBP,
    ESI,
    EDI,
    EIP
};

static const uint8_t perf_registers[] = {EAX, EBX, ECX, EDX, ESI, EDI, EBP, ESP, EIP};

/* sp points at the handler's arguments. A sigcontext follows the one of the old kind, or ends the
 * start of a ucontext after the three of the new kind and a siginfo. */
static bool rule_for_signal_return(struct bt_cursor code, struct bt_rule *rule)
{
    int32_t context;
    if (BT_CODE_SKIP(&code, "\x58\xb8\x77\0\0\0\xcd\x80")) /* pop %eax; mov $119, %eax; int $0x80 */
        context = 4;
    else if (BT_CODE_SKIP(&code, "\xb8\xad\0\0\0\xcd\x80")) /* mov $173, %eax; int $0x80 */
        context = 12 + 128 + 20;
    else
        return false;
    *rule = (struct bt_rule){
        .kind = BT_RULE_SIGNAL,
        .cfa = bt_value_sum(ESP, context),
        .pc = bt_value_loaded(BT_BASE_CFA, 14 * 4),
        .sp = bt_value_loaded(BT_BASE_CFA, 7 * 4),
        .kept = {bt_value_loaded(BT_BASE_CFA, 6 * 4), bt_value_loaded(BT_BASE_CFA, 8 * 4),
                 bt_value_loaded(BT_BASE_CFA, 4 * 4)},
    };
    return true;
}

const struct bt_machine bt_machine_i386 = {
    .elf_machine = EM_386,
    .word_size = 4,
    .sp = ESP,
    .pc = EIP,
    .link = BT_NO_REGISTER,
    .kept = {EBP, EBX, EDI}, /* GCC realigns the stack through edi when ecx is taken */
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
