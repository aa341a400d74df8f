#include "analyzer/model/hitches/blame.h"

#define CROWD_OF_WAITS 8
#define LEAST_SHARE_OF_WAITS 0.25

static uint32_t parent_of(const struct bt_capture *capture, uint32_t stack)
{
    return bt_stack_at(capture, stack)->parent;
}

static uint32_t function_of(const struct bt_capture *capture, uint32_t stack)
{
    return bt_location_function(capture, bt_stack_at(capture, stack)->location);
}

static bool is_inlined(const struct bt_capture *capture, uint32_t stack)
{
    return bt_location_at(capture, bt_stack_at(capture, stack)->location)->flags &
           BT_LOCATION_INLINED;
}

static bool is_folded(const struct bt_witnesses *witnesses, uint32_t stack)
{
    return witnesses->folds_inlined && is_inlined(witnesses->capture, stack);
}

static uint32_t depth_of(const struct bt_capture *capture, uint32_t stack)
{
    uint32_t depth = 0;
    for (; stack; stack = parent_of(capture, stack))
        depth++;
    return depth;
}

static void add_entry(struct bt_ledger *ledger, uint32_t id, const struct bt_ledger_entry *more)
{
    struct bt_ledger_entry *sum = bt_ledger_at(ledger, id);
    sum->time.in_hitch += more->time.in_hitch;
    sum->time.usual += more->time.usual;
    sum->count.in_hitch += more->count.in_hitch;
    sum->count.usual += more->count.usual;
}

/* Totals for the program's own functions. `depths` gets, as its time, each one's depth weighted by
 * its time in the hitch. */
static void sum_functions(const struct bt_witnesses *witnesses, const struct bt_ledger *stacks,
                          struct bt_ledger *functions, struct bt_ledger *depths)
{
    const struct bt_capture *capture = witnesses->capture;
    struct bt_map counted_for = {0}; /* from a function to a stack, so recursion counts once */
    bt_array_for_each(entry, &stacks->entries) {
        uint32_t depth = depth_of(capture, entry->id);
        for (uint32_t stack = entry->id; stack; stack = parent_of(capture, stack), depth--) {
            uint32_t function = function_of(capture, stack);
            if (!witnesses->is_own[function] || is_folded(witnesses, stack) ||
                bt_map_get(&counted_for, function) == entry->id)
                continue;
            bt_map_put(&counted_for, function, entry->id);
            add_entry(functions, function, entry);
            bt_ledger_at(depths, function)->time.in_hitch += depth * entry->time.in_hitch;
        }
    }
    bt_map_deinit(&counted_for);
}

/* The library function that `function` called on this stack, or 0. Wrappers that were inlined from
 * a header are passed over where a real call follows. */
static uint32_t call_under(const struct bt_witnesses *witnesses, uint32_t stack, uint32_t function)
{
    const struct bt_capture *capture = witnesses->capture;
    uint32_t call = 0;
    bool is_real = false;
    for (; stack; stack = parent_of(capture, stack)) {
        uint32_t frame = function_of(capture, stack);
        if (is_folded(witnesses, stack))
            continue;
        if (witnesses->is_own[frame])
            return frame == function ? call : 0;
        if (bt_function_row(capture, frame)->flags & BT_FUNCTION_PLACEHOLDER ||
            (is_real && is_inlined(capture, stack)))
            continue;
        call = frame;
        is_real = !is_inlined(capture, stack);
    }
    return function ? 0 : call;
}

struct bt_blame bt_blame_find(const struct bt_witnesses *witnesses, const struct bt_ledger *stacks,
                              double excess)
{
    BT_AUTO_LEDGER functions = {0};
    BT_AUTO_LEDGER depths = {0};
    sum_functions(witnesses, stacks, &functions, &depths);
    /* A function can hold more than the excess, when the frame's usual wait was skipped. */
    const struct bt_ledger_entry *greatest = bt_ledger_greatest(&functions);
    double most = BT_MAX(excess, greatest ? bt_excess(greatest->time) : 0) / 2;

    struct bt_blame blame = {0};
    double deepest = 0, next_deepest = 0;
    bt_array_for_each(entry, &functions.entries) {
        if (bt_excess(entry->time) <= most || entry->time.in_hitch <= 0)
            continue;
        double depth = bt_ledger_at(&depths, entry->id)->time.in_hitch / entry->time.in_hitch;
        if (depth > deepest) {
            blame = (struct bt_blame){{blame.path.function, .function = entry->id}, entry->count};
            next_deepest = deepest;
            deepest = depth;
        } else if (depth > next_deepest) {
            blame.path.caller = entry->id;
            next_deepest = depth;
        }
    }

    BT_AUTO_LEDGER calls = {0};
    bt_array_for_each(entry, &stacks->entries)
        add_entry(&calls, call_under(witnesses, entry->id, blame.path.function), entry);
    const struct bt_ledger_entry *call = bt_ledger_greatest(&calls);
    if (call && bt_excess(call->time) > most)
        blame.path.library_call = call->id;
    return blame;
}

/* The outer part of `a` that has the same functions as that of `b`. */
static uint32_t shared_stack(const struct bt_capture *capture, uint32_t a, uint32_t b)
{
    uint32_t a_depth = depth_of(capture, a), b_depth = depth_of(capture, b);
    for (; a_depth > b_depth; a_depth--)
        a = parent_of(capture, a);
    for (; b_depth > a_depth; b_depth--)
        b = parent_of(capture, b);
    uint32_t shared = a;
    for (; a != b; a = parent_of(capture, a), b = parent_of(capture, b)) {
        if (function_of(capture, a) != function_of(capture, b))
            shared = parent_of(capture, a);
    }
    return shared;
}

/* Blames only a function that the ordinary frames were never seen in. */
static struct bt_blame blame_newcomer(const struct bt_witnesses *witnesses,
                                      const struct bt_evidence *evidence, struct bt_ledger *stacks,
                                      double excess)
{
    const struct bt_ledger *seen[] = {&evidence->samples, &evidence->waits};
    for (size_t i = 0; i < BT_COUNT_OF(seen); i++) {
        bt_array_for_each(entry, &seen[i]->entries)
            bt_ledger_at(stacks, entry->id)->count.usual += entry->count.usual;
    }
    struct bt_blame blame = bt_blame_find(witnesses, stacks, excess);
    return blame.path.function && blame.count.usual == 0 ? blame : (struct bt_blame){0};
}

/* File I/O is the kernel's work between waits, and only the waits can have stacks. A poll catches
 * one in proportion to its length, so those that were caught are a fair sample of a crowd. */
static struct bt_blame infer_from_waits(const struct bt_witnesses *witnesses,
                                        const struct bt_evidence *evidence, double excess)
{
    BT_AUTO_LEDGER stacks = {0};
    double caught = 0, represented = 0;
    bt_array_for_each(wait, &evidence->waits.entries) {
        if (!wait->id && bt_excess(wait->count) >= CROWD_OF_WAITS) {
            represented += bt_excess(wait->time);
        } else if (wait->id && wait->count.usual == 0) {
            bt_ledger_at(&stacks, wait->id)->time.in_hitch = wait->count.in_hitch;
            caught += wait->count.in_hitch;
            represented += wait->time.in_hitch;
        }
    }
    if (represented < LEAST_SHARE_OF_WAITS * excess)
        return (struct bt_blame){0};
    return blame_newcomer(witnesses, evidence, &stacks, caught);
}

struct bt_blame bt_blame_infer(const struct bt_witnesses *witnesses,
                               const struct bt_evidence *evidence, double excess)
{
    struct bt_blame blame = infer_from_waits(witnesses, evidence, excess);
    if (blame.path.function)
        return blame;
    BT_AUTO_LEDGER stacks = {0};
    for (size_t i = 0; i < evidence->sightings.count; i++) {
        const struct bt_stack_sighting *now = &evidence->sightings.items[i];
        bt_ledger_at(&stacks, now->stack)->time.in_hitch +=
            (double)(now->range.to - now->range.from);
        if (i > 0 && now->range.from > now[-1].range.to)
            bt_ledger_at(&stacks, shared_stack(witnesses->capture, now[-1].stack, now->stack))
                ->time.in_hitch += (double)(now->range.from - now[-1].range.to);
    }
    return blame_newcomer(witnesses, evidence, &stacks, excess);
}
