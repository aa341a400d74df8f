/* Finding the caller of a frame that the unwind tables do not lead out of: assembly, generated
 * code, or a function that rests on a frame pointer whose value was lost.
 *
 * A guess names the slot that holds the return address. It stands only if that address follows a
 * call and the walk from there reaches the entry point. The likeliest guesses are tried first.
 */
#include "common/unwind/walk.h"

#define MOST_NESTED_GUESSES 24
#define MOST_SCANNED_BYTES 49152
#define MOST_DOUBTFUL_SLOTS 4
/* A guess that leads this far before the copy ends is believed. */
#define CONVINCING_FRAMES 4

struct search {
    struct bt_unwinder *unwinder;
    const struct bt_machine *machine;
    struct bt_stack_walk *walk;
    const struct bt_rule *rule; /* NULL unless it lacks nothing but the register that it rests on */
    const struct bt_frame *callee;
    uint64_t sp;
    uint64_t record_slot; /* the return address by the frame pointer; 0 when there is none */
    enum bt_unwind_end end;
};

/* What is known of the word in a slot, taken as a return address. */
struct candidate {
    uint64_t slot;
    enum bt_fit fit;
    bool has_rule;
};

static struct candidate judge_address(const struct search *search, uint64_t slot, uint64_t address)
{
    struct bt_unwinder *unwinder = search->unwinder;
    struct candidate candidate = {.slot = slot};
    struct bt_frame caller =
        bt_frame_at(unwinder->space, bt_walk_return_address(unwinder, address), true);
    if (caller.image)
        candidate.fit = bt_sites_fit(&unwinder->sites, search->machine, &caller, search->callee);
    if (candidate.fit >= BT_FIT_ELSEWHERE)
        candidate.has_rule = bt_sites_rule(&unwinder->sites, search->machine, &caller, true).kind;
    return candidate;
}

static struct candidate judge(const struct search *search, uint64_t slot)
{
    uint64_t address;
    return slot && bt_walk_load(search->unwinder, slot, &address)
               ? judge_address(search, slot, address)
               : (struct candidate){0};
}

/* A caller without a rule of its own cannot refute the guess, so it must fit closely. */
static bool is_likely(struct candidate candidate)
{
    return candidate.fit >= (candidate.has_rule ? BT_FIT_POSSIBLE : BT_FIT_MATCH);
}

static bool is_conceivable(struct candidate candidate)
{
    return candidate.has_rule || is_likely(candidate);
}

/* A rule that changes nothing but sp and the pc. */
static struct bt_rule bare_rule(const struct bt_machine *machine, struct bt_value cfa,
                                struct bt_value pc)
{
    struct bt_rule rule = {BT_RULE_CALL, .cfa = cfa, .pc = pc, .sp = bt_value_sum(BT_BASE_CFA, 0)};
    rule.kept[0] = bt_value_sum(machine->kept[0], 0);
    return rule;
}

/* Steps through the frame record whose return address is in the slot. */
static bool step_by_record(const struct search *search, struct bt_stack_walk *walk, uint64_t slot)
{
    const struct bt_machine *machine = search->machine;
    int32_t word = machine->word_size;
    struct bt_rule record = bare_rule(machine, bt_value_sum(machine->kept[0], 2 * word),
                                      bt_value_loaded(BT_BASE_CFA, -word));
    record.kept[0] = bt_value_loaded(BT_BASE_CFA, -2 * word);
    struct bt_stack_walk next = *walk;
    bt_walk_set(&next, machine->kept[0], slot - machine->word_size);
    if (bt_walk_step(search->unwinder, &next, search->rule ? search->rule : &record) !=
        BT_STEP_DONE)
        return false;
    next.came_by_record = !search->rule;
    next.is_sp_vague = !search->rule && machine->link != BT_NO_REGISTER;
    *walk = next;
    return true;
}

/* Steps as `ret` would with sp at the slot. */
static bool step_by_return(const struct search *search, struct bt_stack_walk *walk, uint64_t slot)
{
    const struct bt_machine *machine = search->machine;
    int32_t word = machine->word_size;
    struct bt_rule rule =
        bare_rule(machine, bt_value_sum(machine->sp, (int32_t)(slot - search->sp) + word),
                  bt_value_loaded(BT_BASE_CFA, -word));
    walk->is_fp_suspect = true;
    return bt_walk_step(search->unwinder, walk, &rule) == BT_STEP_DONE;
}

/* Steps by a rule, with the register that it rests on put where the rule finds the slot. */
static bool step_by_placing_base(const struct search *search, struct bt_stack_walk *walk,
                                 uint64_t slot)
{
    const struct bt_rule *rule = search->rule;
    uint64_t base = slot - (uint64_t)rule->pc.offset - (uint64_t)rule->cfa.offset;
    bt_walk_set(walk, rule->cfa.base, base);
    walk->is_sp_vague = false;
    return base >= search->sp && bt_walk_step(search->unwinder, walk, rule) == BT_STEP_DONE;
}

/* Walks on from the frame that a guess has just added, and takes all back unless that succeeds. */
static bool try_out(struct search *search, struct bt_stack_walk *walk, bool is_inferred)
{
    struct bt_unwinder *unwinder = search->unwinder;
    size_t first = unwinder->count - 1;
    unwinder->frames[first].is_inferred = is_inferred;
    walk->guesses++;
    walk->guessed_at = first - 1;
    search->end = bt_walk_to_end(unwinder, walk);
    if (search->end == BT_UNWIND_COMPLETE ||
        (search->end == BT_UNWIND_COPY_ENDED && unwinder->count - first >= CONVINCING_FRAMES)) {
        *search->walk = *walk;
        return true;
    }
    unwinder->has_met_end_of_copy |= search->end == BT_UNWIND_COPY_ENDED;
    unwinder->count = first;
    return false;
}

static bool try_slot(struct search *search, struct candidate candidate)
{
    struct bt_stack_walk walk = *search->walk;
    if (search->rule &&
        (search->rule->cfa.base == search->machine->sp || search->machine->has_no_records))
        return step_by_placing_base(search, &walk, candidate.slot) && try_out(search, &walk, true);
    if (search->machine->has_no_records)
        return step_by_return(search, &walk, candidate.slot) && try_out(search, &walk, true);
    bool is_pointed_at = candidate.slot == search->record_slot;
    bool is_record = is_pointed_at || search->rule || search->machine->link != BT_NO_REGISTER;
    bool is_certain =
        (is_pointed_at && candidate.fit != BT_FIT_ELSEWHERE) ||
        (candidate.slot == search->sp && !walk.is_caller && candidate.fit == BT_FIT_ADJACENT);
    return (is_record ? step_by_record : step_by_return)(search, &walk, candidate.slot) &&
           try_out(search, &walk, !is_certain);
}

static bool try_slot_if(struct search *search, uint64_t slot, bool (*is_good)(struct candidate))
{
    struct candidate candidate = judge(search, slot);
    return is_good(candidate) && try_slot(search, candidate);
}

static bool follows_call(struct candidate candidate)
{
    return candidate.fit != BT_FIT_NO_CALL;
}

/* Between `push %rbp` and `mov %rsp, %rbp`. */
static bool try_half_made_record(struct search *search)
{
    const struct bt_machine *machine = search->machine;
    uint64_t top;
    return !search->walk->is_caller && bt_walk_knows(search->walk, machine->kept[0]) &&
           bt_walk_load(search->unwinder, search->sp, &top) &&
           top == search->walk->registers.values[machine->kept[0]] &&
           try_slot_if(search, search->sp + machine->word_size, follows_call);
}

static bool try_link(struct search *search)
{
    const struct bt_machine *machine = search->machine;
    struct bt_stack_walk walk = *search->walk;
    if (!bt_walk_knows(&walk, machine->link))
        return false;
    struct candidate link = judge_address(search, 0, walk.registers.values[machine->link]);
    struct bt_rule rule =
        bare_rule(machine, bt_value_sum(machine->sp, 0), bt_value_sum(machine->link, 0));
    for (size_t i = 1; i < machine->kept_count; i++)
        rule.kept[i] = bt_value_sum(machine->kept[i], 0);
    return is_conceivable(link) && bt_walk_step(search->unwinder, &walk, &rule) == BT_STEP_DONE &&
           try_out(search, &walk, link.fit != BT_FIT_ADJACENT);
}

/* A function that has no frame, or has not made it yet. */
static bool try_frameless(struct search *search)
{
    if (search->machine->link != BT_NO_REGISTER)
        return try_link(search);
    return try_slot_if(search, search->sp, is_likely) || try_half_made_record(search);
}

static bool try_scanning(struct search *search)
{
    struct bt_unwinder *unwinder = search->unwinder;
    struct candidate doubtful[MOST_DOUBTFUL_SLOTS];
    size_t doubtful_count = 0;
    for (uint64_t slot = search->sp;
         slot - search->sp < MOST_SCANNED_BYTES && unwinder->effort_left-- > 0;
         slot += search->machine->word_size) {
        uint64_t address;
        if (!bt_walk_load(unwinder, slot, &address)) {
            unwinder->has_met_end_of_copy = true;
            break;
        }
        struct candidate candidate = judge_address(search, slot, address);
        bool is_due = (slot == search->record_slot ? is_conceivable : is_likely)(candidate);
        if (is_due && try_slot(search, candidate))
            return true;
        if (!is_due && candidate.has_rule && doubtful_count < MOST_DOUBTFUL_SLOTS)
            doubtful[doubtful_count++] = candidate;
    }
    for (size_t i = 0; i < doubtful_count; i++)
        if (try_slot(search, doubtful[i]))
            return true;
    return false;
}

static bool try_guesses(struct search *search, const struct bt_rule *rule)
{
    if (search->rule || search->machine->link != BT_NO_REGISTER)
        return try_slot_if(search, search->record_slot, is_conceivable) || try_scanning(search);
    return (search->walk->is_caller && try_frameless(search)) ||
           (rule->likely_frame_size &&
            try_slot_if(search, search->sp + rule->likely_frame_size, is_conceivable)) ||
           try_slot_if(search, search->sp, is_conceivable) || try_scanning(search);
}

/* A frame pointer is of no use here, but for the rule that rests on it. */
static bool try_without_records(struct search *search, const struct bt_rule *rule)
{
    struct bt_stack_walk walk = *search->walk;
    bool has_base = bt_walk_knows(&walk, rule->cfa.base) &&
                    !(rule->cfa.base == search->machine->kept[0] && walk.is_fp_suspect);
    search->record_slot = 0;
    search->rule =
        rule->kind == BT_RULE_CALL && !has_base && rule->pc.base == BT_BASE_CFA ? rule : NULL;
    if (rule->basis == BT_BASIS_GUESS && has_base &&
        bt_walk_checked_step(search->unwinder, &walk, rule) == BT_STEP_DONE &&
        try_out(search, &walk, true))
        return true;
    return (!search->rule && try_link(search)) || try_scanning(search);
}

/* The frame pointer may be an outer function's, which would skip frames unseen. It is followed at
 * once only in code that gives reason to think that it keeps one. */
static bool keeps_frame_pointer(const struct search *search)
{
    struct candidate record = judge(search, search->record_slot);
    const struct bt_image *image = search->callee->image;
    /* Among code without rules, as in a JIT's runtime, calls often go by way of a jump. */
    if (search->rule || (record.fit == BT_FIT_ELSEWHERE && record.has_rule))
        return false;
    if (search->walk->came_by_record || !image || image->kind != BT_IMAGE_ELF)
        return true;
    return record.fit >= BT_FIT_MATCH || (record.fit != BT_FIT_NO_CALL && !record.has_rule);
}

bool bt_search(struct bt_unwinder *unwinder, struct bt_stack_walk *walk, const struct bt_rule *rule,
               enum bt_unwind_end *end)
{
    const struct bt_machine *machine = unwinder->machine;
    unsigned fp_number = machine->kept[0];
    bool knows_fp = bt_walk_knows(walk, fp_number);
    uint64_t fp = walk->registers.values[fp_number];
    bool lacks_fp = rule->kind == BT_RULE_CALL && rule->cfa.base == fp_number;
    bool lacks_sp =
        rule->kind == BT_RULE_CALL && rule->cfa.base == machine->sp && walk->is_sp_vague;
    struct search search = {
        .unwinder = unwinder,
        .machine = machine,
        .walk = walk,
        .rule = lacks_fp || lacks_sp ? rule : NULL,
        .callee = &unwinder->frames[unwinder->count - 1],
        .sp = walk->registers.values[machine->sp],
    };
    if (knows_fp && !lacks_sp && fp >= search.sp && fp % machine->word_size == 0)
        search.record_slot = fp + machine->word_size;

    /* The ABI ends a chain of records with 0. */
    *end = BT_UNWIND_COMPLETE;
    if (!rule->kind && walk->came_by_record && knows_fp && fp == 0)
        return true;

    size_t index;
    uint64_t unused;
    *end = BT_UNWIND_COPY_ENDED;
    if (!rule->kind && walk->came_by_record && !bt_walk_load(unwinder, fp, &unused) &&
        bt_find_in_chain(unwinder, walk, &index))
        return true;

    bool may_guess = walk->guesses < MOST_NESTED_GUESSES;
    /* An interpreter's loop may be on the stack more often than guesses can be nested. */
    if (!may_guess && rule->basis == BT_BASIS_GUESS &&
        bt_walk_checked_step(unwinder, walk, rule) == BT_STEP_DONE) {
        unwinder->frames[unwinder->count - 1].is_inferred = true;
        return false;
    }
    if (machine->has_no_records) {
        *end = may_guess && try_without_records(&search, rule) ? search.end : BT_UNWIND_LOST;
        return true;
    }
    bool is_found = may_guess && !search.rule && !walk->is_caller && try_frameless(&search);
    if (!is_found && search.record_slot && keeps_frame_pointer(&search) &&
        step_by_record(&search, walk, search.record_slot))
        return false;
    is_found = is_found || (may_guess && try_guesses(&search, rule));
    *end = is_found ? search.end : BT_UNWIND_LOST;
    return true;
}
