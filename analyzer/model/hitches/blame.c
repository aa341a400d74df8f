#include "analyzer/model/hitches/blame.h"

#include "analyzer/model/hitches/traces.h"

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

static uint32_t depth_of(const struct bt_capture *capture, uint32_t stack)
{
    uint32_t depth = 0;
    for (; stack; stack = parent_of(capture, stack))
        depth++;
    return depth;
}

struct bt_blame bt_blame_find(const struct bt_witnesses *witnesses, const struct bt_ledger *stacks,
                              double excess)
{
    BT_AUTO_TRACES traces;
    bt_traces_init(&traces, witnesses, stacks);
    double most = bt_traces_most_of(&traces, excess);
    uint32_t own = bt_traces_deepest_own(&traces, most);
    return bt_traces_blame(&traces, own, bt_traces_library_call(&traces, own, most));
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
static void blame_newcomer(struct bt_site *site, const struct bt_witnesses *witnesses,
                           const struct bt_evidence *evidence, struct bt_ledger *stacks,
                           double excess)
{
    const struct bt_ledger *seen[] = {&evidence->samples, &evidence->waits};
    for (size_t i = 0; i < BT_COUNT_OF(seen); i++) {
        bt_array_for_each(entry, &seen[i]->entries)
            bt_ledger_at(stacks, entry->id)->count.usual += entry->count.usual;
    }
    bt_site_find(site, witnesses, evidence,
                 &(struct bt_site_query){stacks, excess, .is_wait = true, .is_guess = true});
    if (!site->blame.path.function || site->blame.count.usual > 0)
        bt_site_deinit(site);
}

/* File I/O is the kernel's work between waits, and only the waits can have stacks. A poll catches
 * one in proportion to its length, so those that were caught are a fair sample of a crowd. */
static void infer_from_waits(struct bt_site *site, const struct bt_witnesses *witnesses,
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
    if (represented >= LEAST_SHARE_OF_WAITS * excess)
        blame_newcomer(site, witnesses, evidence, &stacks, caught);
}

void bt_site_infer(struct bt_site *site, const struct bt_witnesses *witnesses,
                   const struct bt_evidence *evidence, double excess)
{
    infer_from_waits(site, witnesses, evidence, excess);
    if (site->blame.path.function)
        return;
    BT_AUTO_LEDGER stacks = {0};
    for (size_t i = 0; i < evidence->sightings.count; i++) {
        const struct bt_stack_sighting *now = &evidence->sightings.items[i];
        bt_ledger_at(&stacks, now->stack)->time.in_hitch +=
            (double)(now->range.to - now->range.from);
        if (i > 0 && now->range.from > now[-1].range.to)
            bt_ledger_at(&stacks, shared_stack(witnesses->capture, now[-1].stack, now->stack))
                ->time.in_hitch += (double)(now->range.from - now[-1].range.to);
    }
    blame_newcomer(site, witnesses, evidence, &stacks, excess);
}
