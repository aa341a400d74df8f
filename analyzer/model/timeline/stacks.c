#include "analyzer/model/timeline/stacks.h"

#include "common/base/text.h"

#define DEEPEST_START_UP_FRAME 4
#define SHORTCUT_LEVELS 8

/* A trunk is judged by this many stacks, of which so many may leave it. */
#define DRAWN_STACKS 30
#define STRAY_STACKS 3
#define SHORTEST_FOUND_TRUNK 3
/* Of a thread that always has the same stack, such as one that waits. */
#define LEAST_UNFOLDED 4
#define ROWS_BELOW_HOTTEST 2
/* From so many rows up, a second caller has room. */
#define AMPLE_ROWS 8

static bool is_start_up(const struct bt_capture *capture, const struct bt_stack *stack)
{
    static const char *const names[] = {"_start",  "clone",    "clone3",
                                        "__clone", "__clone3", "start_thread"};
    uint32_t function = bt_location_at(capture, stack->location)->function;
    const char *name = bt_string_at(capture, bt_function_at(capture, function)->name);
    for (size_t i = 0; i < BT_COUNT_OF(names); i++) {
        if (!strcmp(name, names[i]))
            return true;
    }
    return bt_text_starts_with(name, "__libc_start_");
}

struct bt_shown_stack *bt_show_stacks(const struct bt_folding *folding)
{
    const struct bt_capture *capture = folding->capture;
    uint32_t count = bt_row_count(capture, BT_TABLE_STACKS);
    struct bt_shown_stack *stacks = bt_allocate(count, sizeof *stacks);
    BT_AUTO_FREE uint32_t *depths = bt_allocate(count, sizeof *depths);
    for (uint32_t id = 1; id < count; id++) {
        const struct bt_stack *stack = bt_stack_at(capture, id);
        const struct bt_shown_stack *above = &stacks[stack->parent];
        depths[id] = depths[stack->parent] + 1;
        if (depths[id] <= DEEPEST_START_UP_FRAME && is_start_up(capture, stack))
            continue;
        if (above->level && bt_folding_hides(folding, id))
            stacks[id] = *above;
        else
            stacks[id] = (struct bt_shown_stack){
                bt_folding_function(folding, bt_location_function(capture, stack->location)),
                above->level + 1, stack->parent,
                above->level % SHORTCUT_LEVELS ? above->shortcut : stack->parent};
    }
    return stacks;
}

uint32_t bt_stack_cut(const struct bt_shown_stack *stacks, uint32_t stack, uint32_t levels)
{
    /* A lane mostly shows few of a stack's levels, and each step up may miss the cache. */
    while (stacks[stack].level > levels) {
        uint32_t shortcut_level = (stacks[stack].level - 1) / SHORTCUT_LEVELS * SHORTCUT_LEVELS;
        stack = shortcut_level >= levels ? stacks[stack].shortcut : stacks[stack].parent;
    }
    return stacks[stack].level ? stack : 0;
}

uint32_t bt_stacks_shared(const struct bt_shown_stack *stacks, uint32_t a, uint32_t b)
{
    uint32_t shared = BT_MIN(stacks[a].level, stacks[b].level);
    if (!shared)
        return 0;
    a = bt_stack_cut(stacks, a, shared);
    b = bt_stack_cut(stacks, b, shared);
    for (; a != b && stacks[a].level; a = stacks[a].parent, b = stacks[b].parent) {
        if (stacks[a].function != stacks[b].function)
            shared = stacks[a].level - 1;
    }
    return shared;
}

uint32_t bt_stack_row(const struct bt_shown_stack *stacks, uint32_t stack, uint32_t trunk)
{
    return BT_MAX(stacks[stack].level, 1) - BT_MAX(bt_stacks_shared(stacks, stack, trunk), 1);
}

struct weighed_stack {
    uint32_t stack;
    double total; /* the time of this one and of those before it */
};

typedef BT_ARRAY(struct weighed_stack) weighed_stacks;

static void weigh(weighed_stacks *weighed, const struct bt_shown_stack *stacks, uint32_t stack,
                  double time)
{
    double before = weighed->count ? bt_array_last(weighed).total : 0;
    if (stacks[stack].level && time > 0)
        bt_array_push(weighed, (struct weighed_stack){stack, before + time});
}

/* Evenly by time. False when there is none. */
static bool draw_stacks(const struct bt_shown_stack *stacks, const bt_bundles *samples,
                        int64_t interval, const bt_bundles *states, uint32_t drawn[DRAWN_STACKS])
{
    weighed_stacks weighed = {0};
    bt_array_for_each(bundle, samples)
        weigh(&weighed, stacks, bundle->chief.stack, bundle->count * (double)BT_MAX(interval, 1));
    bt_array_for_each(bundle, states)
        weigh(&weighed, stacks, bundle->chief.stack,
              (double)bt_bundle_time_in(bundle, BT_STATE_BLOCKED));
    bool has_any = weighed.count;
    for (size_t i = 0, at = 0; has_any && i < DRAWN_STACKS; i++) {
        double time = bt_array_last(&weighed).total * ((double)i + 0.5) / DRAWN_STACKS;
        while (weighed.items[at].total < time)
            at++;
        drawn[i] = weighed.items[at].stack;
    }
    bt_array_deinit(&weighed);
    return has_any;
}

static int compare_levels(const void *a, const void *b)
{
    return BT_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

uint32_t bt_find_trunk(const struct bt_shown_stack *stacks, const bt_bundles *samples,
                       int64_t interval, const bt_bundles *states)
{
    uint32_t drawn[DRAWN_STACKS], best = 0, longest = 0, deepest = 0;
    if (!draw_stacks(stacks, samples, interval, states, drawn))
        return 0;
    for (size_t i = 0; i < DRAWN_STACKS; i++) {
        uint32_t shared[DRAWN_STACKS];
        for (size_t other = 0; other < DRAWN_STACKS; other++)
            shared[other] = bt_stacks_shared(stacks, drawn[i], drawn[other]);
        qsort(shared, DRAWN_STACKS, sizeof *shared, compare_levels);
        if (shared[STRAY_STACKS] > longest) {
            longest = shared[STRAY_STACKS];
            best = drawn[i];
        }
        deepest = BT_MAX(deepest, stacks[drawn[i]].level);
    }
    int64_t levels = BT_MIN((int64_t)longest - 1, (int64_t)deepest - LEAST_UNFOLDED);
    return levels < SHORTEST_FOUND_TRUNK ? 0 : bt_stack_cut(stacks, best, (uint32_t)levels);
}

uint32_t bt_trunk_to_show(const struct bt_shown_stack *stacks, uint32_t wanted, uint32_t hottest,
                          uint32_t rows)
{
    int64_t most = (int64_t)stacks[wanted].level - (rows >= AMPLE_ROWS ? 3 : 2);
    int64_t needed = (int64_t)stacks[hottest].level + ROWS_BELOW_HOTTEST + 1 - rows;
    int64_t levels = BT_MIN(most, needed);
    return levels < 2 ? 0 : bt_stack_cut(stacks, wanted, (uint32_t)levels);
}
