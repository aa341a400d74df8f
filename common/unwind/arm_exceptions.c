/* The unwinding instructions of ARM's exception-handling ABI: bytes that undo a prologue. */
#include "common/unwind/arm_code.h"

#define CANNOT_UNWIND 1
#define IS_INLINE 0x80000000
#define MOST_WORDS 16
#define LARGEST_FRAME (1 << 24)
#define FINISH 0xb0

struct undoing {
    struct bt_cursor bytes;
    bt_arm_values values;
};

/* Both tables point with 31 bits, from the word's own place. */
static uint32_t target_of(uint32_t word, uint32_t place)
{
    return place + ((word & 0x7fffffff) ^ 0x40000000) - 0x40000000;
}

/* Each word holds its first byte at the top. Returns how many bytes there are. */
static size_t gather(struct bt_code_site *site, uint32_t word, uint32_t place, uint8_t *bytes)
{
    bool has_routine = !(word & IS_INLINE);
    if (has_routine) /* GCC's and LLVM's personality routines have the instructions come next */
        word = bt_arm_word_at(site, place += 4);
    unsigned model = word >> 24 & 0x7f;
    unsigned header = has_routine || model == 0 ? 1 : 2;
    uint32_t more = has_routine ? word >> 24 : model ? word >> 16 & 0xff : 0;
    if (more >= MOST_WORDS || (!has_routine && model > 2))
        return 0;
    size_t count = 0;
    for (uint32_t i = header; i < 4 * (more + 1); i++) {
        if (i % 4 == 0)
            word = bt_arm_word_at(site, place + i);
        bytes[count++] = (uint8_t)(word >> (24 - 8 * (i % 4)));
    }
    return count;
}

static bool release(struct undoing *undoing, int64_t size)
{
    size += undoing->values[BT_ARM_SP].offset;
    undoing->values[BT_ARM_SP].offset = (int32_t)size;
    return llabs(size) < LARGEST_FRAME;
}

static bool pop(struct undoing *undoing, unsigned list)
{
    struct bt_value *sp = &undoing->values[BT_ARM_SP];
    if (!list || list >> BT_ARM_SP & 1)
        return false;
    for (unsigned number = 0; number < BT_ARM_REGISTERS; number++) {
        if (list >> number & 1) {
            undoing->values[number] = bt_value_loaded(sp->base, sp->offset);
            sp->offset += 4;
        }
    }
    return true;
}

static bool release_many(struct undoing *undoing)
{
    int64_t words = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80; shift += 7) {
        byte = bt_cursor_u8(&undoing->bytes);
        if (shift > 21)
            return false;
        words |= (int64_t)(byte & 0x7f) << shift;
    }
    return release(undoing, 0x204 + 4 * words);
}

static bool undo(struct undoing *undoing, uint8_t code)
{
    if (code < 0x80)
        return release(undoing, (code & 0x40 ? -4 : 4) * ((code & 0x3f) + 1));
    if (code < 0x90)
        return pop(undoing, (code & 15U) << 12 | (unsigned)bt_cursor_u8(&undoing->bytes) << 4);
    if (code < 0xa0) {
        undoing->values[BT_ARM_SP] = undoing->values[code & 15];
        return undoing->values[BT_ARM_SP].kind == BT_VALUE_SUM;
    }
    if (code < 0xb0)
        return pop(undoing, ((2U << (code & 7)) - 1) << 4 | (code & 8 ? 1U << BT_ARM_LR : 0));
    if (code == 0xb1)
        return pop(undoing, bt_cursor_u8(&undoing->bytes) & 15);
    if (code == 0xb2)
        return release_many(undoing);
    /* Floating-point registers, which an older instruction saved with one more word. */
    int padding = code < 0xc0 ? 4 : 0;
    if (code == 0xb3 || code == 0xc8 || code == 0xc9)
        return release(undoing, 8 * ((bt_cursor_u8(&undoing->bytes) & 15) + 1) + padding);
    return (code >> 3 == 0x17 || code >> 3 == 0x1a) &&
           release(undoing, 8 * ((code & 7) + 1) + padding);
}

/* The index has two words for each run of functions: where it begins, and how it is unwound. */
static uint32_t find_entry(struct bt_code_site *site)
{
    uint32_t first = (uint32_t)site->exception_index.start, low = 0;
    uint32_t high = (uint32_t)(site->exception_index.end - first) / 8;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2, entry = first + 8 * middle;
        if ((target_of(bt_arm_word_at(site, entry), entry) & ~1U) <= site->address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? first + 8 * (low - 1) : 0;
}

struct bt_rule bt_arm_rule_by_index(struct bt_code_site *site, enum bt_rule_basis basis)
{
    uint32_t entry = find_entry(site), place = entry + 4;
    uint32_t word = entry ? bt_arm_word_at(site, place) : CANNOT_UNWIND;
    if (word == CANNOT_UNWIND)
        return (struct bt_rule){0};
    if (!(word & IS_INLINE)) {
        place = target_of(word, place);
        word = bt_arm_word_at(site, place);
    }
    uint8_t bytes[4 * MOST_WORDS];
    struct undoing undoing = {bt_cursor_over(bytes, gather(site, word, place, bytes)), {{0}}};
    for (unsigned number = 0; number < BT_ARM_PC; number++)
        undoing.values[number] = bt_value_sum(number, 0);
    while (bt_cursor_remaining(&undoing.bytes)) {
        uint8_t code = bt_cursor_u8(&undoing.bytes);
        if (code == FINISH)
            break;
        if (!undo(&undoing, code))
            return (struct bt_rule){0};
    }
    if (!undoing.values[BT_ARM_PC].kind)
        undoing.values[BT_ARM_PC] = undoing.values[BT_ARM_LR];
    bool is_usable = undoing.bytes.size && !undoing.bytes.failed &&
                     (!site->is_caller || undoing.values[BT_ARM_PC].kind == BT_VALUE_LOADED);
    return is_usable ? bt_arm_rule_of(undoing.values, basis) : (struct bt_rule){0};
}
