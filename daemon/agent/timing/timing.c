#include "daemon/agent/timing/timing.h"

#include "common/launch/agent_variables.h"
#include "daemon/agent/monitor.h"
#include "daemon/agent/system/memory.h"
#include "daemon/agent/system/sandbox.h"
#include "daemon/agent/timing/calls.h"
#include "daemon/agent/timing/patches.h"
#include "daemon/agent/timing/slots.h"
#include "daemon/agent/timing/unwinders.h"

#include <stdlib.h>

#define DETOUR_WORDS (1u << 17)
/* Only the pages that are written count. */
#define MOST_EXCHANGE_WORDS (sizeof(void *) == 8 ? BT_WIRE_MOST_WORDS : BT_WIRE_MOST_WORDS / 8)
#define FEWEST_EXCHANGE_WORDS (1u << 13)

#define LONGEST_SILENCE (2 * BT_SECOND)
#define LONGEST_WAIT (60 * BT_SECOND)
#define SHORTEST_PAUSE (100 * BT_MICROSECOND)
#define LONGEST_PAUSE (5 * BT_MILLISECOND)

_Static_assert(sizeof(struct bt_detour_table) <= DETOUR_WORDS * sizeof(uint64_t), "");

static enum bt_timing_obstacle obstacle;
static bool has_given_up;
static atomic_bool is_at_work;

bool bt_timing_is_wanted(void)
{
    return getenv(BT_VARIABLE_TIMING);
}

bool bt_timing_has_started(void)
{
    return bt_detours;
}

/* ---- Asking the monitor ---- */

static uintptr_t address_in_code(const struct dl_phdr_info *info)
{
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        if (info->dlpi_phdr[i].p_type == PT_LOAD && info->dlpi_phdr[i].p_flags & PF_X)
            return info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
    }
    return 0;
}

struct load_question {
    struct bt_timed_object *const *objects;
    size_t count;
};

static void write_question(void *words, void *context)
{
    const struct load_question *question = context;
    struct bt_exchange *exchange = words;
    exchange->obstacle = obstacle;
    exchange->can_patch = BT_HAS_PATCHES;
    exchange->is_later = !question->objects[0]->is_first;
    exchange->object_count = (uint32_t)question->count;
    for (size_t i = 0; i < question->count; i++) {
        const struct dl_phdr_info *info = &question->objects[i]->info;
        exchange->objects[i].code = address_in_code(info);
        exchange->objects[i].bias = info->dlpi_addr;
    }
}

/* The time is counted in pauses, so that a stop of the program itself does not use it up. */
static bool wait_for_answer(const struct bt_wire_header *header, struct bt_exchange *exchange)
{
    int64_t waited = 0, silence = 0;
    for (uint32_t heard = 0; exchange->stage == BT_EXCHANGE_ASKED && !header->is_closed &&
                             silence < LONGEST_SILENCE && waited < LONGEST_WAIT;) {
        int64_t pause = waited / 8 < LONGEST_PAUSE ? SHORTEST_PAUSE + waited / 8 : LONGEST_PAUSE;
        long result = bt_call(BT_CALL_SLEEP, (long)(long[]){0, (long)pause});
        if (result != 0 && result != -EINTR)
            break;
        waited += pause;
        silence = exchange->heartbeat == heard ? silence + pause : 0;
        heard = exchange->heartbeat;
    }
    uint32_t stage = BT_EXCHANGE_ASKED;
    has_given_up = atomic_compare_exchange_strong(&exchange->stage, &stage, BT_EXCHANGE_GIVEN_UP);
    return stage == BT_EXCHANGE_ANSWERED;
}

/* ---- Doing as it says ---- */

static void apply(const struct load_question *question, struct bt_exchange *exchange, size_t room)
{
    struct bt_answered_function *next = exchange->functions;
    const struct bt_answered_function *end =
        next + (exchange->function_count < room ? exchange->function_count : room);
    for (size_t i = 0; i < question->count; i++) {
        struct bt_answered_function *first = next;
        while (next < end && next->object == i)
            next++;
        bt_patches_apply(question->objects[i], first, (size_t)(next - first));
        for (; first < next; first++) {
            if (first->outcome != BT_PATCH_DONE && first->symbol)
                bt_slots_want(question->objects[i], first);
        }
    }
    for (size_t i = 0; i < question->count; i++)
        bt_slots_divert(question->objects[i], &exchange->objects[i]);
}

static void ask_and_apply(struct load_question *question)
{
    bt_sandbox_look();
    uint32_t words = bt_ring_words_that_fit(MOST_EXCHANGE_WORDS, FEWEST_EXCHANGE_WORDS);
    struct bt_wire_header *header =
        has_given_up ? NULL : bt_ring_share(BT_WIRE_EXCHANGE, words, write_question, question);
    if (!header) {
        bt_detours->unasked_binaries += (uint32_t)question->count;
        return;
    }
    struct bt_exchange *exchange = (void *)((char *)header + BT_WIRE_HEADER_SIZE);
    if (!obstacle && wait_for_answer(header, exchange)) {
        apply(question, exchange, bt_exchange_room(words));
        exchange->stage = BT_EXCHANGE_APPLIED;
    }
    bt_unmap_memory(header, BT_WIRE_HEADER_SIZE + words * sizeof(uint64_t));
}

static void time_new_objects(bool is_alone)
{
    static struct bt_timed_object *fresh[BT_MOST_TIMED_OBJECTS];
    if (atomic_exchange(&is_at_work, true))
        return;
    BT_KEEP_ERRNO;
    bt_agent_catch_up();
    struct load_question question = {fresh, bt_objects_find_new(is_alone, fresh)};
    bool has_told = obstacle && question.count && !fresh[0]->is_first;
    if (!obstacle)
        obstacle = bt_obstacle_to_unwinding(fresh, question.count);
    bt_timing_is_stopped = obstacle != BT_TIMING_POSSIBLE;
    for (size_t i = 0; i < question.count; i++)
        bt_correct_cfa_queries(fresh[i]);
    if (question.count && !has_told)
        ask_and_apply(&question);
    is_at_work = false;
}

static void describe_thunks(void *words, void *unused)
{
    (void)unused;
    struct bt_detour_table *table = words;
    table->has_pushed = BT_THUNK_HAS_PUSHED;
#if BT_HAS_THUNKS
    table->first_thunk = (uintptr_t)bt_thunks;
    if (!bt_machine_start())
#endif
        obstacle = BT_TIMING_UNKNOWN_MACHINE;
}

void bt_timing_start(const struct bt_surroundings *surroundings)
{
    if (!bt_timing_is_wanted())
        return;
    struct bt_wire_header *header =
        bt_ring_share(BT_WIRE_DETOURS, DETOUR_WORDS, describe_thunks, NULL);
    if (!header) {
        bt_monitor_hand_over(&(struct bt_wire_hello){BT_WIRE_VERSION, .kind = BT_WIRE_DETOURS}, -1);
        return;
    }
    if (surroundings->has_shadow_stack)
        obstacle = BT_TIMING_SHADOW_STACK;
    bt_detours = (void *)((char *)header + BT_WIRE_HEADER_SIZE);
    bt_timed_calls_start();
    time_new_objects(bt_is_single_threaded() || surroundings->threads == 1);
}

/* Within a dlopen, its lock keeps other threads from loading and unloading. The objects that came
 * with the program are started without that lock, and have been seen to. */
void bt_timing_note_load(const void *caller)
{
    const struct bt_timed_object *object = bt_object_at((uintptr_t)caller);
    if (!bt_detours || (object && object->is_first))
        return;
    /* It stays at work for good in a child that was forked meanwhile. */
    if (is_at_work)
        bt_detours->unasked_binaries++;
    time_new_objects(bt_is_single_threaded());
}

/* A library that was linked without the usual start-up code is noticed here, if nothing can run or
 * unload it meanwhile. */
void *bt_timing_note_lookup(const char *name, void *found)
{
    if (bt_is_single_threaded())
        time_new_objects(true);
    return bt_slots_substitute(name, found);
}
