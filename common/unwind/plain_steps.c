/* Nearly every frame of nearly every sample has been seen before, and has the plainest of rules.
 * This takes those steps as bt_walk_step would, in far fewer instructions, and leaves any step
 * that is the least unusual to that. */
#include "common/unwind/walk.h"

#include <endian.h>

enum {
    WORD = sizeof(uint64_t),
    /* No slot lies at the CFA, which is in the caller's frame. */
    UNCHANGED = 0,
    CACHE_LINE = 64,
    LOOKAHEAD = 2048,
};

static struct bt_plain_rule *place_of(struct bt_unwinder *unwinder, const struct bt_frame *frame)
{
    uint64_t mixed = (frame->offset + (frame->image->serial << 32)) * UINT64_C(0x9e3779b97f4a7c15);
    return &unwinder->plain_rules[mixed >> (64 - BT_PLAIN_RULE_BITS)];
}

static bool find_slot(struct bt_value value, int16_t *slot)
{
    *slot = (int16_t)value.offset;
    return value.kind == BT_VALUE_LOADED && value.base == BT_BASE_CFA && !value.addend &&
           value.offset <= -(int)WORD && *slot == value.offset;
}

static bool is_just(struct bt_value value, unsigned base)
{
    return value.kind == BT_VALUE_SUM && value.base == base && !value.offset;
}

void bt_note_plain_rule(struct bt_unwinder *unwinder, const struct bt_frame *frame,
                        const struct bt_rule *rule)
{
    const struct bt_machine *machine = unwinder->machine;
    if (machine->word_size != WORD || rule->kind != BT_RULE_CALL || rule->basis != BT_BASIS_TABLE)
        return;
    struct bt_plain_rule plain = {frame->image->serial, frame->offset, rule->cfa.offset,
                                  .cfa_base = rule->cfa.base};
    if (rule->cfa.kind != BT_VALUE_SUM ||
        (rule->cfa.base != machine->sp && rule->cfa.base != machine->kept[0]) ||
        !is_just(rule->sp, BT_BASE_CFA) || !find_slot(rule->pc, &plain.pc))
        return;
    for (size_t i = 0; i < machine->kept_count; i++) {
        if (machine->kept[i] != machine->link && !is_just(rule->kept[i], machine->kept[i]) &&
            !find_slot(rule->kept[i], &plain.kept[i]))
            return;
    }
    *place_of(unwinder, frame) = plain;
}

static uint64_t load(const uint8_t *cfa, int16_t slot)
{
    uint64_t word;
    memcpy(&word, cfa + slot, sizeof word);
    return le64toh(word);
}

/* Where the CFA is in the copy; NULL unless all the rule's slots are there. */
static const uint8_t *find_in_copy(struct bt_stack_piece stack, const struct bt_plain_rule *rule,
                                   uint64_t cfa)
{
    int lowest = rule->pc;
    for (size_t i = 0; i < BT_MOST_KEPT; i++)
        lowest = BT_MIN(lowest, rule->kept[i]);
    uint64_t offset = cfa - stack.address;
    bool fits = offset <= stack.size && offset >= (uint64_t)-lowest;
    return fits ? (const uint8_t *)stack.bytes + offset : NULL;
}

/* Asks for the lines above `slots`, and gives the offset reached. On a large machine the sample
 * before was another thread's, and says little about where the frames are. */
static size_t prefetch_above(struct bt_stack_piece stack, const uint8_t *slots, size_t reached)
{
    size_t offset = (size_t)(slots - (const uint8_t *)stack.bytes);
    size_t end = BT_MIN(offset + LOOKAHEAD, stack.size);
    for (reached = BT_MAX(reached, offset); reached < end; reached += CACHE_LINE)
        __builtin_prefetch((const uint8_t *)stack.bytes + reached);
    return reached;
}

void bt_walk_plain_steps(struct bt_unwinder *unwinder, struct bt_stack_walk *walk)
{
    const struct bt_machine *machine = unwinder->machine;
    if (!walk->is_caller || walk->guesses || walk->is_sp_vague || walk->is_fp_suspect ||
        unwinder->sites.slow)
        return;
    uint32_t followed = 0;
    for (size_t i = 0; i < machine->kept_count; i++)
        followed |= machine->kept[i] == machine->link ? 0 : 1U << machine->kept[i];
    const struct bt_stack_piece stack = unwinder->stack;
    uint64_t *values = walk->registers.values;
    struct bt_region region = {0};
    struct bt_frame frame = unwinder->frames[unwinder->count - 1];
    if (!frame.image || frame.image->machine != machine->elf_machine)
        return;

    size_t prefetched = 0;
    /* The last frame that there is room for is left to the caller's loop, which ends there. */
    while (unwinder->count < BT_MOST_FRAMES - 1) {
        const struct bt_plain_rule *rule = place_of(unwinder, &frame);
        if (rule->image != frame.image->serial || rule->offset != frame.offset ||
            !bt_walk_knows(walk, rule->cfa_base))
            return;
        uint64_t cfa = values[rule->cfa_base] + (uint64_t)rule->cfa_offset;
        const uint8_t *slots = find_in_copy(stack, rule, cfa);
        if (!slots || cfa <= values[machine->sp])
            return;
        prefetched = prefetch_above(stack, slots, prefetched);
        uint64_t pc = bt_walk_return_address(unwinder, load(slots, rule->pc));
        if (pc < BT_LOWEST_ADDRESS || pc > BT_HIGHEST_ADDRESS)
            return;
        if (pc - 1 - region.start >= region.end - region.start) {
            const struct bt_region *found = bt_address_space_find(unwinder->space, pc - 1);
            frame.image = found ? bt_image_at_present(found->image) : NULL;
            if (!frame.image || frame.image->machine != machine->elf_machine)
                return;
            region = *found;
        }
        frame = (struct bt_frame){frame.image, .offset = pc - 1 - region.start + region.offset};

        unwinder->frame_ends[unwinder->count % BT_PREFETCHED_FRAMES] = cfa;
        unwinder->frames[unwinder->count++] = frame;
        unwinder->has_met_switch = walk->came_by_record = false;
        walk->registers.known &= followed;
        for (size_t i = 0; i < BT_MOST_KEPT; i++) {
            if (rule->kept[i] != UNCHANGED)
                bt_walk_set(walk, machine->kept[i], load(slots, rule->kept[i]));
        }
        bt_walk_set(walk, machine->sp, cfa);
        walk->registers.pc = pc;
    }
}
