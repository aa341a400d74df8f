#include "common/symbols/elf/arm_effect.h"

#define SP BT_ARM_SP
#define PC BT_ARM_PC

static uint32_t bits(uint32_t word, unsigned lowest, unsigned count)
{
    return word >> lowest & ((1U << count) - 1);
}

static uint32_t extend_sign(uint32_t value, unsigned count)
{
    return (value ^ 1U << (count - 1)) - (1U << (count - 1));
}

static uint32_t rotate_right(uint32_t value, unsigned count)
{
    return value >> count % 32 | value << (32 - count) % 32;
}

static int32_t with_sign(bool is_up, uint32_t amount)
{
    return (int32_t)(is_up ? amount : 0 - amount);
}

static struct bt_arm_effect just(enum bt_arm_action action)
{
    return (struct bt_arm_effect){action, .condition = BT_ARM_ALWAYS};
}

static struct bt_arm_effect add(uint32_t to, uint32_t from, int32_t amount)
{
    return (struct bt_arm_effect){BT_ARM_ADD,      0, BT_ARM_ALWAYS, (uint8_t)to, (uint8_t)from,
                                  .amount = amount};
}

static struct bt_arm_effect spoil(uint32_t to)
{
    return (struct bt_arm_effect){BT_ARM_SPOIL, 0, BT_ARM_ALWAYS, .to = (uint8_t)to};
}

static struct bt_arm_effect branch(enum bt_arm_action action, uint32_t condition, uint32_t target)
{
    return (struct bt_arm_effect){action, .condition = (uint8_t)condition, .target = target};
}

/* ---- What both sets write alike, once Thumb's halves are in order ---- */

static struct bt_arm_effect transfer(bool is_load, uint32_t base, uint32_t list, int32_t offset,
                                     int32_t amount)
{
    return (struct bt_arm_effect){is_load ? BT_ARM_LOAD : BT_ARM_STORE,
                                  .condition = BT_ARM_ALWAYS,
                                  .from = (uint8_t)base,
                                  .list = (uint16_t)list,
                                  .offset = offset,
                                  .amount = amount};
}

/* `mode` has three bits: whether the distance counts for the access, whether it is upwards, and
 * whether the base moves. */
static struct bt_arm_effect indexed(bool is_load, uint32_t word, uint32_t list, uint32_t mode,
                                    uint32_t distance)
{
    int32_t step = with_sign(mode & 2, distance);
    return transfer(is_load, bits(word, 16, 4), list, mode & 4 ? step : 0,
                    mode & 1 || !(mode & 4) ? step : 0);
}

static uint32_t index_mode(uint32_t word)
{
    return bits(word, 23, 2) << 1 | bits(word, 21, 1);
}

static struct bt_arm_effect multiple(uint32_t word)
{
    bool is_before = bits(word, 24, 1), is_up = bits(word, 23, 1);
    int32_t size = 4 * __builtin_popcount(word & 0xffff);
    return transfer(bits(word, 20, 1), bits(word, 16, 4), word & 0xffff,
                    (is_up ? 0 : -size) + (is_before == is_up ? 4 : 0),
                    bits(word, 21, 1) ? with_sign(is_up, (uint32_t)size) : 0);
}

/* vpush, vpop and their like. */
static struct bt_arm_effect coprocessor(uint32_t word)
{
    uint32_t base = bits(word, 16, 4);
    return bits(word, 21, 1) ? add(base, base, with_sign(bits(word, 23, 1), 4 * (word & 0xff)))
                             : just(BT_ARM_NOTHING);
}

static struct bt_arm_effect vector_transfer(uint32_t word)
{
    return (word & 15) == PC ? just(BT_ARM_NOTHING) : spoil(bits(word, 16, 4));
}

/* ---- ARM ---- */

static struct bt_arm_effect arm_arithmetic(uint32_t word)
{
    uint32_t operation = bits(word, 21, 4), to = bits(word, 12, 4);
    if (operation >> 2 == 2) /* comparisons, and what shares their numbers */
        return just(BT_ARM_NOTHING);
    if ((word & 0x0fef0ff0) == 0x01a00000) /* mov */
        return add(to, word & 15, 0);
    if (!bits(word, 25, 1) || (operation != 2 && operation != 4))
        return spoil(to);
    return add(to, bits(word, 16, 4),
               with_sign(operation == 4, rotate_right(word & 0xff, 2 * bits(word, 8, 4))));
}

static struct bt_arm_effect arm_conditional(uint32_t word, uint32_t address)
{
    bool is_load = bits(word, 20, 1);
    uint32_t first = bits(word, 12, 4);
    switch (bits(word, 25, 3)) {
    case 0:
        if ((word & 0x0fffffd0) == 0x012fff10) /* bx, blx */
            return word & 0x20 ? just(BT_ARM_CALL) : add(PC, word & 15, 0);
        if ((word & 0x0ffff010) == 0x008ff000) /* add pc, pc: its first case */
            return branch(BT_ARM_JUMP, BT_ARM_ALWAYS, address + 8);
        if ((word & 0x005000d0) == 0x004000d0) /* ldrd, strd */
            return indexed(!(word & 0x20), word, 3U << first, index_mode(word),
                           bits(word, 8, 4) << 4 | (word & 15));
        return (word & 0x90) == 0x90 ? just(BT_ARM_NOTHING) : arm_arithmetic(word);
    case 1:
        return arm_arithmetic(word);
    case 2:
        return indexed(is_load, word, bits(word, 22, 1) ? 0 : 1U << first, index_mode(word),
                       word & 0xfff);
    case 3:
        if ((word & 0x0ff000f0) == 0x07f000f0) /* udf */
            return just(BT_ARM_TRAP);
        return is_load && !(word & 0x10) ? spoil(first) : just(BT_ARM_NOTHING);
    case 4:
        return multiple(word);
    case 5:
        return branch(bits(word, 24, 1) ? BT_ARM_CALL : BT_ARM_JUMP, BT_ARM_ALWAYS,
                      address + 8 + 4 * extend_sign(word & 0xffffff, 24));
    case 6:
        return coprocessor(word);
    default:
        return just(BT_ARM_NOTHING);
    }
}

static struct bt_arm_effect arm(uint32_t word, uint32_t address)
{
    if (word >> 25 == 0x7d) /* blx */
        return branch(BT_ARM_CALL, BT_ARM_ALWAYS,
                      address + 9 + 4 * extend_sign(word & 0xffffff, 24) + 2 * bits(word, 24, 1));
    if (word >> 28 == 15)
        return (word & 0xff100000) == 0xf4000000 ? vector_transfer(word) : just(BT_ARM_NOTHING);
    struct bt_arm_effect effect = arm_conditional(word, address);
    effect.condition = (uint8_t)(word >> 28);
    return effect;
}

/* ---- Thumb ---- */

static struct bt_arm_effect narrow_branch(uint32_t half, uint32_t address)
{
    uint32_t condition = bits(half, 8, 4);
    if (half >> 12 == 0xe)
        return branch(BT_ARM_JUMP, BT_ARM_ALWAYS, address + 4 + 2 * extend_sign(half & 0x7ff, 11));
    if (condition >= BT_ARM_ALWAYS) /* udf, svc */
        return just(condition == BT_ARM_ALWAYS ? BT_ARM_TRAP : BT_ARM_NOTHING);
    return branch(BT_ARM_JUMP, condition, address + 4 + 2 * extend_sign(half & 0xff, 8));
}

static struct bt_arm_effect narrow(uint32_t half, uint32_t address)
{
    uint32_t any = bits(half, 7, 1) << 3 | (half & 7), low = bits(half, 8, 3);
    int32_t size = 4 * __builtin_popcount(half & 0x1ff);
    if (half >> 12 >= 0xd)
        return narrow_branch(half, address);
    if ((half & 0xf500) == 0xb100)
        return branch(BT_ARM_JUMP, BT_ARM_BY_REGISTER,
                      address + 4 + 64 * bits(half, 9, 1) + 2 * bits(half, 3, 5));
    if (half >> 9 == 0x5a) /* push */
        return transfer(false, SP, (half & 0xff) | bits(half, 8, 1) << BT_ARM_LR, -size, -size);
    if (half >> 9 == 0x5e) /* pop */
        return transfer(true, SP, (half & 0xff) | bits(half, 8, 1) << PC, 0, size);
    if (half >> 8 == 0xb0)
        return add(SP, SP, with_sign(!(half & 0x80), 4 * (half & 0x7f)));
    if (half >> 11 == 0x15)
        return add(low, SP, (int32_t)(4 * (half & 0xff)));
    if (half >> 12 == 3)
        return add(low, low, with_sign(!(half & 0x800), half & 0xff));
    if (half >> 10 == 7)
        return add(half & 7, bits(half, 3, 3), with_sign(!(half & 0x200), bits(half, 6, 3)));
    if (half >> 8 == 0x44)
        return spoil(any);
    if (half >> 8 == 0x46)
        return add(any, bits(half, 3, 4), 0);
    if (half == 0x4778) /* bx pc */
        return branch(BT_ARM_JUMP, BT_ARM_ALWAYS, (address + 4) & ~3U);
    if ((half & 0xff07) == 0x4700)
        return half & 0x80 ? just(BT_ARM_CALL) : add(PC, bits(half, 3, 4), 0);
    if (half >> 8 == 0xbf && half & 15)
        return (struct bt_arm_effect){BT_ARM_IF_THEN, 0, BT_ARM_ALWAYS,
                                      .amount = (int32_t)(half & 0xff)};
    return just(BT_ARM_NOTHING);
}

static struct bt_arm_effect wide_branch(uint32_t word, uint32_t address)
{
    uint32_t sign = bits(word, 26, 1), j1 = bits(word, 13, 1), j2 = bits(word, 11, 1);
    uint32_t low = 2 * (word & 0x7ff), next = address + 4;
    if (!(word & 0x5000) && bits(word, 22, 4) >= BT_ARM_ALWAYS)
        return just((word & 0xfff0f000) == 0xf7f0a000 ? BT_ARM_TRAP : BT_ARM_NOTHING);
    if (!(word & 0x5000))
        return branch(
            BT_ARM_JUMP, bits(word, 22, 4),
            next +
                extend_sign(sign << 20 | j2 << 19 | j1 << 18 | bits(word, 16, 6) << 12 | low, 21));
    uint32_t distance = extend_sign(sign << 24 | (j1 ^ sign ^ 1) << 23 | (j2 ^ sign ^ 1) << 22 |
                                        bits(word, 16, 10) << 12 | low,
                                    25);
    return branch(word & 0x4000 ? BT_ARM_CALL : BT_ARM_JUMP, BT_ARM_ALWAYS,
                  (word & 0x1000 ? next : next & ~3U) + distance);
}

static struct bt_arm_effect wide_immediate(uint32_t word)
{
    uint32_t to = bits(word, 8, 4), from = bits(word, 16, 4), operation = bits(word, 21, 5);
    uint32_t value = bits(word, 26, 1) << 11 | bits(word, 12, 3) << 8 | (word & 0xff);
    if (to == PC) /* a comparison */
        return just(BT_ARM_NOTHING);
    if (operation == 0x10 || operation == 0x15) /* addw, subw */
        return add(to, from, with_sign(operation == 0x10, value));
    /* Between these two are the patterns that repeat a byte. */
    if ((operation != 8 && operation != 13) || (value >= 0x100 && value < 0x400))
        return spoil(to);
    value = value < 0x100 ? value : rotate_right(0x80 | (value & 0x7f), value >> 7);
    return add(to, from, with_sign(operation == 8, value));
}

static struct bt_arm_effect wide(uint32_t word, uint32_t address)
{
    bool is_load = bits(word, 20, 1);
    uint32_t first = bits(word, 12, 4), second = bits(word, 8, 4);
    if (word >> 27 == 0x1e)
        return word & 0x8000 ? wide_branch(word, address) : wide_immediate(word);
    if ((word & 0xfe400000) == 0xe8000000)
        return multiple(word);
    if ((word & 0xffffffe0) == 0xe8dff000) /* tbb, tbh */
        return (struct bt_arm_effect){BT_ARM_TABLE_JUMP, 0, BT_ARM_ALWAYS,
                                      .amount = word & 0x10 ? 2 : 1};
    if ((word & 0xfe400000) == 0xe8400000 && word & 0x01200000) /* ldrd, strd */
        return indexed(is_load, word, first < second ? 1U << first | 1U << second : 0,
                       index_mode(word), 4 * (word & 0xff));
    if ((word & 0xffef70f0) == 0xea4f0000) /* mov */
        return add(second, word & 15, 0);
    if (word >> 25 == 0x75)
        return second == PC ? just(BT_ARM_NOTHING) : spoil(second);
    if (word >> 25 == 0x76)
        return coprocessor(word);
    if (word >> 21 == 0x7c6) /* ldr, str */
        return indexed(is_load, word, 1U << first, 6, word & 0xfff);
    if (word >> 21 == 0x7c2 && word & 0x800 && bits(word, 16, 4) != PC)
        return indexed(is_load, word, 1U << first, bits(word, 8, 3), word & 0xff);
    if (word >> 20 == 0xf85)
        return spoil(first);
    return (word & 0xff100000) == 0xf9000000 ? vector_transfer(word) : just(BT_ARM_NOTHING);
}

struct bt_arm_effect bt_arm_effect_of(uint32_t word, uint32_t address)
{
    bool is_narrow = address & 1 && (word & 0xffff) < 0xe800;
    struct bt_arm_effect effect = is_narrow     ? narrow(word & 0xffff, address)
                                  : address & 1 ? wide(rotate_right(word, 16), address)
                                                : arm(word, address);
    effect.size = is_narrow ? 2 : 4;
    return effect;
}
