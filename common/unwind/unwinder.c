#include "common/symbols/by_address.h"
#include "common/unwind/walk.h"

#define EFFORT 20000
/* A frame's slots end within this of the copy's end, or the rule was fed nonsense. */
#define LARGEST_FRAME (8 << 20)
/* How far a guess's callers are checked for being the real caller. */
#define LINKS_CHECKED 8

struct bt_unwinder *bt_unwinder_create(void)
{
    return bt_new(struct bt_unwinder);
}

void bt_unwinder_destroy(struct bt_unwinder *unwinder)
{
    if (!unwinder)
        return;
    bt_sites_deinit(&unwinder->sites);
    bt_array_deinit(&unwinder->memory);
    bt_array_deinit(&unwinder->known_detours);
    free(unwinder);
}

struct bt_frame bt_frame_at(const struct bt_address_space *space, uint64_t address,
                            bool is_return_address)
{
    address -= is_return_address;
    const struct bt_region *region = bt_address_space_find(space, address);
    if (!region)
        return (struct bt_frame){.offset = address};
    struct bt_image *image = bt_image_at_present(region->image);
    /* A return address in Thumb code has its low bit set. */
    bool is_thumb = is_return_address && address % 2 == 0 && image && image->machine == EM_ARM;
    return (struct bt_frame){image, address - is_thumb - region->start + region->offset,
                             .is_thumb = is_thumb};
}

static enum bt_step evaluate(const struct bt_unwinder *unwinder, const struct bt_stack_walk *walk,
                             struct bt_value value, uint64_t cfa, uint64_t *result)
{
    if (!value.kind || (value.base != BT_BASE_CFA && !bt_walk_knows(walk, value.base)))
        return BT_STEP_FAILED;
    uint64_t base = value.base == BT_BASE_CFA ? cfa : walk->registers.values[value.base];
    uint64_t place = *result = base + (uint64_t)value.offset;
    if (value.kind == BT_VALUE_SUM)
        return BT_STEP_DONE;
    if (!bt_walk_load(unwinder, place, result))
        return place - unwinder->stack.address < unwinder->stack.size + LARGEST_FRAME
                   ? BT_STEP_PAST_COPY
                   : BT_STEP_FAILED;
    *result += (uint64_t)value.addend;
    return BT_STEP_DONE;
}

static enum bt_step find_cfa(const struct bt_unwinder *unwinder, const struct bt_stack_walk *walk,
                             const struct bt_rule *rule, uint64_t *cfa)
{
    const struct bt_machine *machine = unwinder->machine;
    if (!walk->is_sp_vague || rule->cfa.base != machine->sp)
        return evaluate(unwinder, walk, rule->cfa, 0, cfa);
    /* If this frame has a record too, the frame pointer points at it. */
    struct bt_value saved = rule->kept[0];
    if (saved.kind != BT_VALUE_LOADED || saved.base != BT_BASE_CFA ||
        rule->pc.offset - (int64_t)saved.offset != machine->word_size ||
        !bt_walk_knows(walk, machine->kept[0]))
        return BT_STEP_FAILED;
    *cfa = walk->registers.values[machine->kept[0]] - (uint64_t)saved.offset;
    return BT_STEP_DONE;
}

/* An epilogue has popped a register, but GCC's tables go on naming its slot, now below sp. */
static bool is_popped(const struct bt_unwinder *unwinder, const struct bt_stack_walk *walk,
                      struct bt_value value, uint64_t cfa)
{
    if (walk->is_caller || value.kind != BT_VALUE_LOADED)
        return false;
    /* With a realigned stack the slot is based on the frame pointer, which has been popped too. */
    if (value.base == unwinder->machine->kept[0])
        return walk->registers.values[value.base] >= cfa ||
               walk->registers.values[value.base] < unwinder->stack.address;
    return value.base == BT_BASE_CFA && cfa + (uint64_t)value.offset < unwinder->stack.address;
}

static void restore_kept(const struct bt_unwinder *unwinder, struct bt_stack_walk *walk,
                         const struct bt_rule *rule, uint64_t cfa)
{
    const struct bt_machine *machine = unwinder->machine;
    uint64_t values[BT_MOST_KEPT] = {0};
    bool is_known[BT_MOST_KEPT] = {0};
    for (size_t i = 0; i < machine->kept_count; i++) {
        unsigned number = machine->kept[i];
        if (number == machine->link && rule->kind != BT_RULE_SIGNAL)
            continue; /* the call overwrote it */
        if (is_popped(unwinder, walk, rule->kept[i], cfa)) {
            values[i] = walk->registers.values[number];
            is_known[i] = walk->registers.known >> number & 1;
            continue;
        }
        is_known[i] = evaluate(unwinder, walk, rule->kept[i], cfa, &values[i]) == BT_STEP_DONE;
        if (i == 0 && rule->kept[i].kind == BT_VALUE_LOADED)
            walk->is_fp_suspect = false;
    }
    walk->registers.known &=
        machine->spare_link && !walk->is_caller ? 1U << machine->spare_link : 0;
    for (size_t i = 0; i < machine->kept_count; i++)
        if (is_known[i])
            bt_walk_set(walk, machine->kept[i], values[i]);
}

enum bt_step bt_walk_step(struct bt_unwinder *unwinder, struct bt_stack_walk *walk,
                          const struct bt_rule *rule)
{
    const struct bt_machine *machine = unwinder->machine;
    uint64_t cfa = 0, pc = 0, sp = 0;
    enum bt_step step = find_cfa(unwinder, walk, rule, &cfa);
    if (step == BT_STEP_DONE)
        step = evaluate(unwinder, walk, rule->pc, cfa, &pc);
    if (step == BT_STEP_DONE)
        step = evaluate(unwinder, walk, rule->sp, cfa, &sp);
    if (step != BT_STEP_DONE)
        return step;
    pc = rule->kind == BT_RULE_CALL ? bt_walk_return_address(unwinder, pc)
                                    : pc & unwinder->address_mask;
    /* Coroutine libraries end a stack with 0, or with a word like 0xdeaddeaddeaddead. Rules are
     * seldom wrong at a call, but in a leaf of assembly such a word may be data. */
    bool is_trusted = walk->is_caller && (rule->cfa.base == machine->sp || rule->keeps_record);
    if (rule->kind == BT_RULE_CALL &&
        (pc == 0 || (is_trusted && (pc < BT_LOWEST_ADDRESS || pc > BT_HIGHEST_ADDRESS))))
        return BT_STEP_NO_CALLER;

    /* A signal's handler may have a stack of its own, and a leaf need not have moved sp. */
    bool is_call = rule->kind == BT_RULE_CALL;
    bool has_frame =
        walk->is_caller && !(machine->spare_link && rule->pc.base == machine->spare_link);
    uint64_t least_sp = walk->registers.values[machine->sp] + has_frame;
    struct bt_frame frame = bt_frame_at(unwinder->space, pc, is_call);
    if ((is_call && (!frame.image || sp < least_sp)) || unwinder->count == BT_MOST_FRAMES)
        return BT_STEP_FAILED;

    unwinder->frame_ends[unwinder->count % BT_PREFETCHED_FRAMES] = sp;
    unwinder->frames[unwinder->count++] = frame;
    restore_kept(unwinder, walk, rule, cfa);
    bt_walk_set(walk, machine->sp, sp);
    walk->registers.pc = pc;
    walk->is_caller = is_call;
    walk->is_sp_vague = walk->came_by_record = false;
    return BT_STEP_DONE;
}

static bool may_be_returned_to(struct bt_unwinder *unwinder, const struct bt_frame *frame)
{
    if (bt_sites_fit(&unwinder->sites, unwinder->machine, frame, frame - 1) != BT_FIT_NO_CALL)
        return true;
    struct bt_rule rule = bt_sites_rule(&unwinder->sites, unwinder->machine, frame, true);
    return rule.kind == BT_RULE_SIGNAL || rule.basis == BT_BASIS_CHECKED;
}

enum bt_step bt_walk_checked_step(struct bt_unwinder *unwinder, struct bt_stack_walk *walk,
                                  const struct bt_rule *rule)
{
    struct bt_stack_walk next = *walk;
    enum bt_step step = bt_walk_step(unwinder, &next, rule);
    if (step != BT_STEP_DONE)
        return step == BT_STEP_NO_CALLER ? BT_STEP_FAILED : step;
    if (!may_be_returned_to(unwinder, &unwinder->frames[unwinder->count - 1])) {
        unwinder->count--;
        return BT_STEP_FAILED;
    }
    *walk = next;
    return BT_STEP_DONE;
}

/* Whether the last frame, reached by a rule from a guess, shows the guess to be wrong. A frame that
 * an earlier call left on the stack leads to the entry point too, by way of the real return
 * address: that is why a call of the function that we started from, and not of the frame below,
 * counts. */
static bool refutes_guess(struct bt_unwinder *unwinder, const struct bt_stack_walk *walk)
{
    const struct bt_frame *last = &unwinder->frames[unwinder->count - 1];
    if (!walk->guesses || !walk->is_caller || walk->came_by_record ||
        unwinder->count - walk->guessed_at > LINKS_CHECKED)
        return false;
    enum bt_fit fit = bt_sites_fit(&unwinder->sites, unwinder->machine, last, last - 1);
    const struct bt_frame *origin = &unwinder->frames[walk->guessed_at];
    return fit == BT_FIT_NO_CALL ||
           (fit == BT_FIT_ELSEWHERE &&
            bt_sites_fit(&unwinder->sites, unwinder->machine, last, origin) >= BT_FIT_MATCH);
}

/* Any pointer to a function looks like a coroutine's first return address, so a guess cannot end on
 * one. A stack that was only read late can, once a caller there has been found to fit. */
static bool may_end_coroutine(const struct bt_unwinder *unwinder, const struct bt_stack_walk *walk)
{
    return !walk->came_by_record && (!walk->guesses || (walk->guesses == 1 && walk->is_read_later &&
                                                        unwinder->count > walk->guessed_at + 2));
}

enum bt_unwind_end bt_walk_to_end(struct bt_unwinder *unwinder, struct bt_stack_walk *walk)
{
    const struct bt_machine *machine = unwinder->machine;
    while (unwinder->count < BT_MOST_FRAMES && (!walk->guesses || unwinder->effort_left-- > 0)) {
        if (unwinder->detours && !walk->is_caller)
            bt_walk_leave_detour(unwinder, walk);
        bt_walk_plain_steps(unwinder, walk);
        struct bt_frame *frame = &unwinder->frames[unwinder->count - 1];
        struct bt_rule rule = bt_sites_rule(&unwinder->sites, machine, frame, walk->is_caller);
        if (unwinder->sites.slow)
            break;
        if (walk->is_caller)
            bt_note_plain_rule(unwinder, frame, &rule);
        if (rule.kind == BT_RULE_FIRST && rule.basis != BT_BASIS_CHECKED &&
            !may_end_coroutine(unwinder, walk))
            rule.kind = BT_RULE_NONE;
        if (rule.kind == BT_RULE_SIGNAL) /* nothing called the handler: this is where it returns */
            frame->offset += walk->is_caller;
        else if (rule.kind != BT_RULE_FIRST && refutes_guess(unwinder, walk))
            break;
        frame->offset += rule.kind == BT_RULE_FIRST;
        unwinder->has_met_switch = rule.kind == BT_RULE_SWITCH && rule.keeps_record;
        if (rule.kind == BT_RULE_ENTRY || rule.kind == BT_RULE_FIRST || rule.kind == BT_RULE_SWITCH)
            return BT_UNWIND_COMPLETE;

        bool rests_on_fp = rule.cfa.base == machine->kept[0];
        bool is_usable =
            rule.kind && rule.basis != BT_BASIS_GUESS && !(rests_on_fp && walk->is_fp_suspect);
        enum bt_step step = !is_usable ? BT_STEP_FAILED
                            : rule.basis == BT_BASIS_CHECKED
                                ? bt_walk_checked_step(unwinder, walk, &rule)
                                : bt_walk_step(unwinder, walk, &rule);
        if (step == BT_STEP_PAST_COPY)
            return BT_UNWIND_COPY_ENDED;
        if (step == BT_STEP_NO_CALLER)
            return walk->guesses ? BT_UNWIND_LOST : BT_UNWIND_COMPLETE;
        if (step == BT_STEP_DONE)
            continue;
        /* Within a guess, a rule that had all it needs and leads nowhere tells against the guess.
         */
        if (walk->guesses && is_usable && bt_walk_knows(walk, rule.cfa.base) && !walk->is_sp_vague)
            break;
        enum bt_unwind_end end;
        if (bt_search(unwinder, walk, &rule, &end))
            return end;
    }
    return BT_UNWIND_LOST;
}

/* A kernel has addresses of 39 to 52 bits, and a signature begins right above them. Whatever the
 * width is, it is no less than that of the highest code. */
static uint64_t address_mask_of(const struct bt_machine *machine,
                                const struct bt_address_space *space)
{
    if (!machine->signs_return_addresses)
        return machine->word_size == 8 ? UINT64_MAX : UINT32_MAX;
    size_t count = bt_count_up_to(&space->regions, BT_HIGHEST_ADDRESS);
    return count ? UINT64_MAX >> __builtin_clzll((space->regions.items[count - 1].end - 1) | 1) : 0;
}

/* The copy is in another CPU's cache, and each frame tells only where the next one is. But the
 * outer frames are mostly where they were in the sample before. */
static void prefetch_frames(const struct bt_unwinder *unwinder)
{
    for (size_t i = 0; i < BT_MIN(unwinder->count, BT_PREFETCHED_FRAMES); i++) {
        uint64_t offset = unwinder->frame_ends[i] - 1 - unwinder->stack.address;
        if (offset < unwinder->stack.size)
            __builtin_prefetch(unwinder->stack.bytes + offset);
    }
}

struct bt_unwound bt_unwind_with(struct bt_unwinder *unwinder, const struct bt_address_space *space,
                                 const struct bt_registers *registers, const void *stack,
                                 size_t size, const struct bt_stack_sources *sources)
{
    struct bt_stack_walk walk = {.registers = *registers};
    bt_sites_trim(&unwinder->sites);
    unwinder->sites.slow = NULL;
    unwinder->machine = bt_machine_of(walk.registers.architecture);
    unwinder->space = space;
    unwinder->detours = bt_detours_of(unwinder, space);
    unwinder->sources = sources;
    unwinder->stack = (struct bt_stack_piece){bt_registers_sp(&walk.registers), stack, size};
    prefetch_frames(unwinder);
    unwinder->has_met_end_of_copy = unwinder->has_met_switch = unwinder->has_read_memory = false;
    unwinder->effort_left = EFFORT;
    unwinder->frames[0] = bt_frame_at(space, walk.registers.pc, false);
    unwinder->count = 1;

    struct bt_unwound unwound = {unwinder->frames, 1, BT_UNWIND_LOST, .slow = NULL};
    if (!unwinder->machine || !unwinder->stack.address)
        return unwound;
    unwinder->address_mask = address_mask_of(unwinder->machine, space);
    unwinder->first_record = walk.registers.values[unwinder->machine->kept[0]];
    unwound.end = bt_walk_to_end(unwinder, &walk);
    if (unwound.end == BT_UNWIND_LOST && unwinder->has_met_end_of_copy)
        unwound.end = BT_UNWIND_COPY_ENDED;
    bool has_switched = unwound.end == BT_UNWIND_COMPLETE && unwinder->has_met_switch;
    unwound.wants_chain = has_switched && !sources->chain;
    unwound.wants_longer_copy =
        unwound.end == BT_UNWIND_COPY_ENDED && bt_walk_is_in_copy(unwinder, &walk);
    if ((unwound.end != BT_UNWIND_COMPLETE || has_switched) && !unwinder->sites.slow)
        unwound.end = bt_walk_past_copy(unwinder, &walk, unwound.end);
    unwound.count = unwinder->count;
    unwound.was_read_later = unwinder->has_read_memory;
    unwound.slow = unwinder->sites.slow;
    return unwound;
}

struct bt_unwound bt_unwind(struct bt_unwinder *unwinder, const struct bt_address_space *space,
                            const struct bt_registers *registers, const void *stack, size_t size)
{
    static const struct bt_stack_sources none;
    return bt_unwind_with(unwinder, space, registers, stack, size, &none);
}
