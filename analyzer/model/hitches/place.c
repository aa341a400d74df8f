#include "analyzer/model/hitches/place.h"

#include "analyzer/model/hitches/evidence.h"

/* What a stack has of the explanation's names. */
struct stack_match {
    uint32_t function_stack;
    uint32_t hottest_stack;
    uint64_t function_path; /* the same for stacks of the same functions, as is the next */
    uint64_t hottest_path;
};

struct wanted_names {
    uint32_t function; /* if it is known, which tells it from its namesakes */
    const char *blamed;
    const char *hottest;
};

static uint32_t function_of(const struct bt_capture *capture, uint32_t stack)
{
    return bt_location_function(capture, bt_stack_at(capture, stack)->location);
}

static uint64_t hash_path(const struct bt_capture *capture, uint32_t stack)
{
    uint64_t hash = 0;
    for (; stack; stack = bt_stack_at(capture, stack)->parent)
        hash = bt_hash_combine(hash, function_of(capture, stack));
    return hash;
}

/* Of a recursion it takes the outermost call, which holds all the others. */
static struct stack_match match(const struct bt_capture *capture, const struct wanted_names *wanted,
                                uint32_t leaf)
{
    struct stack_match found = {0};
    uint32_t hottest = 0;
    for (uint32_t stack = leaf; stack; stack = bt_stack_at(capture, stack)->parent) {
        uint32_t function = function_of(capture, stack);
        const char *name = bt_function_plain_name(capture, function);
        if (wanted->hottest && strcmp(name, wanted->hottest) == 0)
            hottest = stack;
        if (wanted->function ? function == wanted->function : strcmp(name, wanted->blamed) == 0)
            found = (struct stack_match){stack, hottest ? hottest : stack, 0, 0};
    }
    found.function_path = hash_path(capture, found.function_stack);
    found.hottest_path = hash_path(capture, found.hottest_stack);
    return found;
}

/* A stack that goes on to the hottest function beats any that does not. */
static struct stack_match find_heaviest(const struct bt_capture *capture,
                                        const struct wanted_names *wanted,
                                        const struct bt_ledger *stacks)
{
    BT_CLEANUP(bt_map_deinit) struct bt_map times = {0}; /* by path */
    struct stack_match best = {0};
    uint64_t most = 0;
    bt_array_for_each(entry, &stacks->entries) {
        struct stack_match found = match(capture, wanted, entry->id);
        if (!found.function_stack)
            continue;
        uint64_t time = bt_map_get(&times, found.hottest_path) +
                        (uint64_t)fmin(fmax(entry->time.in_hitch, 1), (double)BT_TIME_LIMIT);
        bt_map_put(&times, found.hottest_path, BT_MAX(time, 1));
        int order = BT_COMPARE(found.hottest_stack != found.function_stack,
                               best.hottest_stack != best.function_stack);
        if (order > 0 || (!order && time > most)) {
            best = found;
            most = time;
        }
    }
    return best;
}

static struct bt_range find_longest_stay(const struct bt_capture *capture,
                                         const struct wanted_names *wanted,
                                         const struct bt_evidence *evidence, uint64_t path)
{
    BT_CLEANUP(bt_map_deinit) struct bt_map known = {0}; /* by stack: 1, plus whether it is there */
    struct bt_range longest = {0}, stay = {0};
    bool was_there = false;
    bt_array_for_each(sighting, &evidence->sightings) {
        if (!bt_map_get(&known, sighting->stack))
            bt_map_put(&known, sighting->stack,
                       1 + (match(capture, wanted, sighting->stack).function_path == path));
        bool is_there = bt_map_get(&known, sighting->stack) > 1;
        stay.from = was_there ? stay.from : sighting->range.from;
        stay.to = BT_MAX(sighting->range.to, stay.from + 1);
        if (is_there && stay.to - stay.from > longest.to - longest.from)
            longest = stay;
        was_there = is_there;
    }
    return longest;
}

struct bt_hitch_place bt_hitch_find_place(const struct bt_hitch *hitch,
                                          const struct bt_witnesses *witnesses)
{
    const struct bt_capture *capture = witnesses->capture;
    const struct bt_explanation *explanation = &hitch->explanation;
    const bt_texts *path = &explanation->path;
    struct bt_hitch_place place = {hitch->thread, hitch->function, .range = bt_hitch_range(hitch),
                                   .is_blamed = hitch->function || explanation->library_call,
                                   .is_on_gpu = explanation->gpu_time != 0};
    struct wanted_names wanted = {
        hitch->function,
        explanation->library_call ? explanation->library_call
        : path->count             ? path->items[0]
                                  : NULL,
        path->count ? bt_array_last(path) : NULL,
    };
    /* Where the thread merely was when it lost the CPU is no code to point at. */
    if (place.is_on_gpu || (!wanted.function && !wanted.blamed))
        return place;

    struct bt_instance instance = {hitch->start, hitch->duration, .thread = hitch->thread};
    struct bt_evidence evidence;
    bt_evidence_init(&evidence, witnesses, hitch->thread, &(bt_instances){&instance, 1, 1}, 0);
    bool is_wait = hitch->cause == BT_CAUSE_BLOCKED;
    struct stack_match found =
        find_heaviest(capture, &wanted, is_wait ? &evidence.waits : &evidence.samples);
    if (!found.function_stack)
        found = find_heaviest(capture, &wanted, is_wait ? &evidence.samples : &evidence.waits);
    if (found.function_stack)
        place = (struct bt_hitch_place){
            hitch->thread,
            function_of(capture, found.function_stack),
            found.function_stack,
            found.hottest_stack,
            find_longest_stay(capture, &wanted, &evidence, found.function_path),
            .is_blamed = place.is_blamed};
    bt_evidence_deinit(&evidence);
    return place;
}
