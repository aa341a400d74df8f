/* Going on where the copy of the stack cannot: past its end, and onto another stack.
 *
 * What the sampler took at the time is believed. The process's memory is read later, when the
 * thread may have moved on, so what comes from there is checked, and marked as inferred.
 */
#include "common/unwind/walk.h"

/* Of the process's memory, for one sample. */
#define MOST_READS 16
#define MOST_READ_BYTES (64 << 10)
#define RECORD_WINDOW (32 << 10)

static void use_piece(struct bt_unwinder *unwinder, struct bt_stack_piece piece)
{
    unwinder->stack = piece;
    unwinder->has_met_end_of_copy = false;
}

static bool read_piece(struct bt_unwinder *unwinder, uint64_t address, size_t size)
{
    const struct bt_stack_sources *sources = unwinder->sources;
    if (!sources->read_memory)
        return false;
    unwinder->has_read_memory = true;
    bt_array_reserve(&unwinder->memory, size);
    size = sources->read_memory(sources->tid, address, unwinder->memory.items, size);
    use_piece(unwinder, (struct bt_stack_piece){address, unwinder->memory.items, size});
    return size > 0;
}

static bool load_record(const struct bt_unwinder *unwinder, uint64_t record, uint64_t *next,
                        uint64_t *return_address)
{
    return bt_walk_load(unwinder, record, next) &&
           bt_walk_load(unwinder, record + unwinder->machine->word_size, return_address);
}

static bool is_in_chain(const struct bt_unwinder *unwinder, size_t index, uint64_t return_address)
{
    return index < unwinder->sources->chain_count &&
           !((unwinder->sources->chain[index] ^ return_address) & unwinder->address_mask);
}

/* The chain does not say where its records were. So it is followed again within the copy, until it
 * comes to the record that the walk's frame pointer points at. */
bool bt_find_in_chain(const struct bt_unwinder *unwinder, const struct bt_stack_walk *walk,
                      size_t *index)
{
    unsigned fp = unwinder->machine->kept[0];
    if (!bt_walk_knows(walk, fp) || walk->is_fp_suspect || unwinder->machine->has_no_records)
        return false;
    uint64_t record = unwinder->first_record, return_address;
    for (*index = 0; record != walk->registers.values[fp]; ++*index)
        if (!load_record(unwinder, record, &record, &return_address) ||
            !is_in_chain(unwinder, *index, return_address))
            return false;
    return *index < unwinder->sources->chain_count;
}

static struct bt_rule last_rule(struct bt_unwinder *unwinder, bool is_caller)
{
    return bt_sites_rule(&unwinder->sites, unwinder->machine,
                         &unwinder->frames[unwinder->count - 1], is_caller);
}

/* A function without a frame record is not in the chain's way, but its caller would be left out
 * unseen. So this stops at the first. Returns how many frames it added. */
static size_t follow_chain(struct bt_unwinder *unwinder, bool is_caller, size_t index)
{
    const struct bt_stack_sources *sources = unwinder->sources;
    size_t first = unwinder->count;
    for (; index < sources->chain_count && unwinder->count < BT_MOST_FRAMES; index++) {
        struct bt_rule rule = last_rule(unwinder, is_caller || unwinder->count > first);
        struct bt_frame caller = bt_frame_at(
            unwinder->space, bt_walk_return_address(unwinder, sources->chain[index]), true);
        if ((rule.kind && !rule.keeps_record) || rule.kind == BT_RULE_ENTRY || !caller.image)
            break;
        if (!rule.kind && bt_sites_fit(&unwinder->sites, unwinder->machine, &caller,
                                       &unwinder->frames[unwinder->count - 1]) == BT_FIT_NO_CALL)
            break;
        unwinder->frames[unwinder->count++] = caller;
    }
    return unwinder->count - first;
}

static bool may_be_caller(struct bt_unwinder *unwinder, const struct bt_frame *frame)
{
    struct bt_sites *sites = &unwinder->sites;
    return bt_sites_fit(sites, unwinder->machine, frame, frame - 1) != BT_FIT_ELSEWHERE ||
           bt_sites_is_tail_call(sites, unwinder->machine, frame, frame - 1);
}

/* Walks on in the process's memory from there up, and takes all back unless that leads to the
 * entry point, or to the start of a coroutine. */
static bool walk_in_memory(struct bt_unwinder *unwinder, struct bt_stack_walk walk, uint64_t from)
{
    size_t first = unwinder->count;
    walk.guesses = 1;
    walk.is_read_later = true;
    walk.guessed_at = first - 1;
    if (read_piece(unwinder, from, MOST_READ_BYTES) &&
        bt_walk_to_end(unwinder, &walk) == BT_UNWIND_COMPLETE && unwinder->count > first &&
        may_be_caller(unwinder, &unwinder->frames[first])) {
        unwinder->frames[first].is_inferred = true;
        return true;
    }
    unwinder->count = first;
    return false;
}

/* Moves the walk to the last frame that the chain gave, if the records are still as they were. */
static bool catch_up_in_memory(struct bt_unwinder *unwinder, struct bt_stack_walk *walk,
                               size_t index, size_t count)
{
    const struct bt_machine *machine = unwinder->machine;
    uint64_t record = 0, next = walk->registers.values[machine->kept[0]], return_address = 0;
    for (size_t i = 0, reads = 0; i < count; i++) {
        record = next;
        if (!load_record(unwinder, record, &next, &return_address) &&
            (++reads > MOST_READS || !read_piece(unwinder, record, RECORD_WINDOW) ||
             !load_record(unwinder, record, &next, &return_address)))
            return false;
        if (!is_in_chain(unwinder, index + i, return_address))
            return false;
    }
    *walk =
        (struct bt_stack_walk){.is_caller = true, .is_sp_vague = machine->link != BT_NO_REGISTER};
    bt_walk_set(walk, machine->sp, record + 2 * (uint64_t)machine->word_size);
    bt_walk_set(walk, machine->kept[0], next);
    return true;
}

static uint64_t return_address_of(const struct bt_address_space *space,
                                  const struct bt_frame *frame)
{
    bt_array_for_each(region, &space->regions)
        if (bt_image_at_present(region->image) == frame->image &&
            frame->offset - region->offset < region->end - region->start)
            return region->start + frame->offset - region->offset + 1 + frame->is_thumb;
    return 0;
}

/* The C library's start-up code seldom keeps frame pointers, so most chains stop in it. Its frames
 * last as long as the thread, and are read once. */
static bool add_outermost(struct bt_unwinder *unwinder, struct bt_stack_walk *walk, size_t index,
                          size_t count)
{
    struct bt_outermost_frames *known = unwinder->sources->outermost;
    uint64_t last = unwinder->sources->chain[index + count - 1];
    size_t first = unwinder->count;
    if (known && known->below == last && first + known->count <= BT_MOST_FRAMES) {
        for (size_t i = 0; i < known->count; i++)
            unwinder->frames[unwinder->count++] =
                bt_frame_at(unwinder->space, known->return_addresses[i], true);
        return true;
    }
    if (!catch_up_in_memory(unwinder, walk, index, count) ||
        !walk_in_memory(unwinder, *walk, walk->registers.values[unwinder->machine->sp]))
        return false;
    if (!known || unwinder->count - first > BT_COUNT_OF(known->return_addresses))
        return true;
    unwinder->frames[first].is_inferred = false;
    *known = (struct bt_outermost_frames){last, unwinder->count - first, {0}};
    for (size_t i = 0; i < known->count; i++)
        known->return_addresses[i] =
            return_address_of(unwinder->space, &unwinder->frames[first + i]);
    return true;
}

static bool is_whole_after_chain(struct bt_unwinder *unwinder, struct bt_stack_walk *walk,
                                 size_t index, size_t count)
{
    struct bt_rule rule = last_rule(unwinder, true);
    unwinder->frames[unwinder->count - 1].offset += rule.kind == BT_RULE_FIRST;
    if (rule.kind == BT_RULE_CALL)
        return !rule.keeps_record && add_outermost(unwinder, walk, index, count);
    return rule.kind != BT_RULE_NONE && rule.kind != BT_RULE_SIGNAL;
}

static bool is_whole_after_signal(struct bt_unwinder *unwinder, struct bt_stack_walk *walk)
{
    uint64_t sp = walk->registers.values[unwinder->machine->sp];
    struct bt_stack_piece interrupted = unwinder->sources->interrupted;
    if (!interrupted.size || interrupted.address != sp)
        return walk_in_memory(unwinder, *walk, sp);
    use_piece(unwinder, interrupted);
    return bt_walk_to_end(unwinder, walk) == BT_UNWIND_COMPLETE;
}

enum bt_unwind_end bt_walk_past_copy(struct bt_unwinder *unwinder, struct bt_stack_walk *walk,
                                     enum bt_unwind_end end)
{
    size_t index = 0;
    size_t count = bt_find_in_chain(unwinder, walk, &index)
                       ? follow_chain(unwinder, walk->is_caller, index)
                       : 0;
    if (count)
        return is_whole_after_chain(unwinder, walk, index, count) ? BT_UNWIND_COMPLETE
                                                                  : BT_UNWIND_LOST;
    if (end == BT_UNWIND_COMPLETE)
        return end;
    if (!bt_walk_is_in_copy(unwinder, walk))
        return is_whole_after_signal(unwinder, walk) ? BT_UNWIND_COMPLETE : BT_UNWIND_LOST;

    /* perf has no chain for the first few such samples, and the timer none on a coroutine. */
    unsigned fp = unwinder->machine->kept[0];
    bool is_found = end == BT_UNWIND_COPY_ENDED && !unwinder->sources->chain &&
                    bt_walk_knows(walk, fp) && last_rule(unwinder, walk->is_caller).keeps_record &&
                    walk_in_memory(unwinder, *walk, walk->registers.values[fp]);
    return is_found ? BT_UNWIND_COMPLETE : end;
}
