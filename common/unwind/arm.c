/* 32-bit ARM, in both of its instruction sets. */
#include "common/base/memory.h"
#include "common/unwind/arm_code.h"

#include <limits.h>

/* LLVM's .debug_frame is wrong in an epilogue, so a return that is this near counts for more. */
#define EPILOGUE_STEPS 32

/* For telling the instruction sets apart. */
#define WORDS_WEIGHED 16
#define SURELY_ARM 250
#define SURELY_THUMB (-40)
#define TRIAL_STEPS 256

static const uint8_t perf_registers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

uint32_t bt_arm_word_at(struct bt_code_site *site, uint32_t address)
{
    struct bt_cursor code = bt_code_site_read(site, address);
    const uint8_t *bytes = code.bytes;
    if (code.size < 4)
        return bt_cursor_u16(&code);
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

/* mov r7, #number; svc 0 */
static bool is_system_call(struct bt_cursor code, uint8_t number)
{
    uint32_t first = bt_cursor_u32(&code);
    if (first == (0xe3a07000 | number))
        return bt_cursor_u32(&code) == 0xef000000;
    return first == (0x0700f04f | (uint32_t)number << 16) && bt_cursor_u16(&code) == 0xdf00;
}

/* sp points at a ucontext whose registers begin at 32, after a siginfo for the newer call. */
static bool rule_for_signal_return(struct bt_cursor code, struct bt_rule *rule)
{
    bool has_details = is_system_call(code, 173);
    if (!has_details && !is_system_call(code, 119))
        return false;
    *rule = (struct bt_rule){
        .kind = BT_RULE_SIGNAL,
        .cfa = bt_value_sum(BT_ARM_SP, has_details ? 128 + 32 : 32),
        .pc = bt_value_loaded(BT_BASE_CFA, BT_ARM_PC * 4),
        .sp = bt_value_loaded(BT_BASE_CFA, BT_ARM_SP * 4),
        .kept = {bt_value_loaded(BT_BASE_CFA, BT_ARM_R7 * 4),
                 bt_value_loaded(BT_BASE_CFA, BT_ARM_LR * 4),
                 bt_value_loaded(BT_BASE_CFA, BT_ARM_R11 * 4)},
    };
    return true;
}

/* The instruction of that size which ends the code; of no effect when there is none. */
static struct bt_arm_effect last_effect(const uint8_t *code, uint64_t end, uint8_t size)
{
    struct bt_cursor cursor = bt_cursor_over(code + BT_CALL_BYTES - size, size);
    struct bt_arm_effect effect =
        bt_arm_effect_of((uint32_t)bt_cursor_integer(&cursor, size), (uint32_t)end - size);
    return effect.size == size && end % 4 != 2 ? effect : (struct bt_arm_effect){0};
}

static bool ends_in_direct_call(const uint8_t *code, uint64_t end, uint64_t *target)
{
    struct bt_arm_effect effect = last_effect(code, end, 4);
    *target = effect.target & ~1U;
    return effect.action == BT_ARM_CALL && effect.target;
}

static bool ends_in_indirect_call(const uint8_t *code, uint64_t end)
{
    struct bt_arm_effect effect = last_effect(code, end, end & 1 ? 2 : 4);
    return effect.action == BT_ARM_CALL && !effect.target;
}

/* The set is not known here. A tail call in Thumb is a wide jump. */
static bool ends_in_direct_jump(const uint8_t *code, uint64_t end, uint64_t *target)
{
    struct bt_arm_effect effect = last_effect(code, end, 4);
    if (effect.action != BT_ARM_JUMP)
        effect = last_effect(code, end + 1, 4);
    *target = effect.target & ~1U;
    return end % 2 == 0 && effect.action == BT_ARM_JUMP;
}

static bool is_stub(const uint8_t *code)
{
    struct bt_cursor stub = bt_cursor_over(code, BT_STUB_BYTES);
    if (BT_CODE_SKIP(&stub, "\x78\x47")) /* bx pc */
        bt_cursor_u16(&stub);
    uint32_t first = bt_cursor_u32(&stub);
    return first >> 12 == 0xe28fc || first == 0xe59fc004; /* add ip, pc; or ldr ip, [pc, #4] */
}

/* Above 0 for what is typical of ARM code, where most instructions begin with the condition
 * "always". Loads of many registers, branches and arithmetic on floats look alike in both sets. */
static int weight_as_arm(uint32_t word, uint32_t before)
{
    uint32_t top = word >> 24;
    if (top >= 0xe0 && top <= 0xe5)
        return 4;
    if (top >= 0xf2 && top <= 0xf5) /* vector instructions, unless Thumb's own comes first */
        return (word & 0xf800) == 0xf800 || (word & 0xff00) == 0xef00 ? 0 : 2;
    if ((top >= 0xe6 && top <= 0xee) || (top & 15) == 10 || bt_arm_looks_like_data(word))
        return 0;
    return top >= 0xe0 ? -3 : top >> 4 == before >> 28 ? 0 : -1;
}

/* A sample does not tell its instruction set, so the code around it has to. */
static int likeness_to_arm(struct bt_code_site *site, uint32_t address)
{
    int score = 0;
    uint32_t before = 0;
    for (int i = -WORDS_WEIGHED; i <= WORDS_WEIGHED; i++) {
        uint32_t word = bt_arm_word_at(site, address + 4 * (uint32_t)i);
        score += (WORDS_WEIGHED + 1 - abs(i)) * weight_as_arm(word, before);
        before = word;
    }
    return score;
}

/* Adds Thumb's bit. Thumb code that is read as ARM seldom leads to a return, which settles doubts.
 */
static uint32_t with_instruction_set(struct bt_code_site *site)
{
    /* The agent gives a wait's place, too, as one less than a return address. */
    uint32_t address = ((uint32_t)site->address + 1) & ~1U;
    if (site->address % 2)
        return address | site->is_thumb;
    int score = address & 2 ? INT_MIN : likeness_to_arm(site, address);
    bool is_arm = score > SURELY_ARM || (score > SURELY_THUMB &&
                                         bt_arm_rule_by_epilogue(site, address, TRIAL_STEPS).kind);
    return address | !is_arm;
}

/* No table marks where glibc's threads and coroutines begin. */
static struct bt_rule rule_for_start(struct bt_code_site *site, uint32_t address)
{
    struct bt_cursor code = bt_code_site_read(site, address & ~1U);
    if (site->is_first &&
        (BT_CODE_SKIP(&code, "\x04\0\xb0\xe1") || BT_CODE_SKIP(&code, "\x20\0"))) /* movs r0, r4 */
        return (struct bt_rule){BT_RULE_FIRST, .basis = BT_BASIS_CHECKED};
    return (struct bt_rule){.kind = !site->is_first && is_system_call(code, 1) ? BT_RULE_ENTRY : 0};
}

static struct bt_rule derive_rule(struct bt_code_site *site)
{
    uint32_t address = with_instruction_set(site);
    if (site->has_row)
        return site->is_caller ? (struct bt_rule){0}
                               : bt_arm_rule_by_epilogue(site, address, EPILOGUE_STEPS);
    struct bt_rule rule = {0};
    if (site->is_caller)
        rule = rule_for_start(site, address);
    else /* at the second instruction of a signal's return */
        rule_for_signal_return(bt_code_site_read(site, (address & ~1U) - 4), &rule);
    if (rule.kind || site->is_first)
        return rule;
    if (site->is_caller)
        rule = bt_arm_rule_by_index(site, BT_BASIS_CHECKED);
    if (!rule.kind)
        rule = bt_arm_rule_by_epilogue(site, address, UINT32_MAX);
    if (!rule.kind)
        rule = bt_arm_rule_by_prologue(site, address);
    return rule.kind || site->is_caller ? rule : bt_arm_rule_by_index(site, BT_BASIS_GUESS);
}

const struct bt_machine bt_machine_arm = {
    .elf_machine = EM_ARM,
    .word_size = 4,
    .has_no_records = true,
    .sp = BT_ARM_SP,
    .pc = BT_ARM_PC,
    .link = BT_ARM_LR,
    .spare_link = BT_ARM_IP,
    .kept = {BT_ARM_R7, BT_ARM_LR, BT_ARM_R11},
    .kept_count = 3,
    .perf_registers = perf_registers,
    .perf_register_count = BT_COUNT_OF(perf_registers),
    .rule_for_signal_return = rule_for_signal_return,
    .ends_in_direct_call = ends_in_direct_call,
    .ends_in_indirect_call = ends_in_indirect_call,
    .ends_in_direct_jump = ends_in_direct_jump,
    .is_stub = is_stub,
    .derive_rule = derive_rule,
};
