#include "daemon/recorder/timing/exchanges.h"

#include "daemon/agent/timing/exchange.h"
#include "daemon/sources/agent_ring.h"
#include "daemon/sources/system.h"

struct asked_binary {
    struct bt_image *image; /* a reference; NULL when nothing is mapped there */
    const struct bt_image_plan *planned;
};

struct bt_open_exchange {
    struct bt_recording *recording;
    struct bt_agent_ring ring;
    struct bt_exchange *shared;
    char program[sizeof((struct bt_wire_hello){0}).name];
    BT_ARRAY(struct asked_binary) binaries;
    bool can_patch;
    bool is_answered;
};

static const char *const obstacles[BT_TIMING_OBSTACLE_END] = {
    [BT_TIMING_SHADOW_STACK] = "it runs with a shadow stack, which guards return addresses",
    [BT_TIMING_UNKNOWN_MACHINE] = "only x86 and aarch64 code can be timed, on processors whose "
                                  "registers the agent knows",
    [BT_TIMING_OTHER_UNWINDER] = "libunwind.so.8 throws its exceptions, and cannot pass a timed "
                                 "call; run it with LD_PRELOAD=libgcc_s.so.1",
    [BT_TIMING_OWN_UNWINDER] = "its LuaJIT has an unwinder of its own, with which an error cannot "
                               "pass a timed call; link it without -static-libgcc",
};

static const char *const outcomes[BT_PATCH_OUTCOME_END] = {
    [BT_PATCH_NOT_TRIED] = "the agent patches no code on this architecture",
    [BT_PATCH_CODE_DIFFERS] = "its code in memory is not that of the file, as under a debugger",
    [BT_PATCH_MAY_BE_RUNNING] = "other threads might have been in it when the agent saw its binary",
    [BT_PATCH_NO_ROOM] = "there is no free memory within a jump of it",
    [BT_PATCH_FORBIDDEN] = "the process is not allowed to change its code",
};

#define WARN(open, ...) bt_info_warn_of(&(open)->recording->info, BT_CODE_UNTIMED, "", __VA_ARGS__)

/* The process waits, so /proc shows just what it asks about. */
static bool find_binaries(struct bt_open_exchange *open, pid_t pid, struct bt_error *error)
{
    const struct bt_live_process *process = bt_find_process(open->recording, pid);
    struct bt_address_space space = {0};
    if (!bt_system->read_mappings(&space, open->recording->images,
                                  process ? bt_proc_id_of(open->recording, process) : pid, error))
        return false;
    uint32_t count = *(volatile uint32_t *)&open->shared->object_count;
    for (size_t i = 0; i < BT_MIN(count, BT_MOST_TIMED_OBJECTS); i++) {
        const struct bt_region *region =
            bt_address_space_find(&space, open->shared->objects[i].code);
        bt_array_push(&open->binaries,
                      (struct asked_binary){bt_image_retain(region ? region->image : NULL), NULL});
    }
    bt_address_space_clear(&space);
    return true;
}

static bool take_question(struct bt_open_exchange *open, pid_t pid, struct bt_error *error)
{
    if (!bt_exchange_room(open->ring.capacity))
        return bt_fail(error, "the agent is of another release");
    uint32_t obstacle = *(volatile uint32_t *)&open->shared->obstacle;
    if (obstacle)
        return bt_fail(error, "%s", obstacles[BT_MIN(obstacle, BT_TIMING_OBSTACLE_END - 1)]);
    open->can_patch = open->shared->can_patch;
    return open->shared->stage != BT_EXCHANGE_ASKED || find_binaries(open, pid, error);
}

struct bt_open_exchange *bt_exchange_open(struct bt_recording *recording,
                                          const struct bt_agent_offer *offer)
{
    struct bt_open_exchange *open = bt_new(struct bt_open_exchange);
    struct bt_error error;
    open->recording = recording;
    memcpy(open->program, offer->hello.name, sizeof open->program);
    if (bt_agent_ring_init(&open->ring, offer->memfd, true, &error)) {
        open->ring.pid = offer->pid;
        open->shared = (void *)((char *)open->ring.header + BT_WIRE_HEADER_SIZE);
        if (take_question(open, offer->pid, &error))
            return open;
    }
    bool has_stopped = open->shared && bt_exchange_room(open->ring.capacity) &&
                       open->shared->obstacle >= BT_TIMING_OTHER_UNWINDER && open->shared->is_later;
    WARN(open, "Functions of %s are not timed%s: %s.", open->program,
         has_stopped ? " since it loaded a library" : "", error.message);
    bt_exchange_close(open);
    return NULL;
}

void bt_exchange_close(struct bt_open_exchange *open)
{
    bt_array_for_each(binary, &open->binaries)
        bt_image_release(binary->image);
    bt_array_deinit(&open->binaries);
    if (open->shared)
        bt_agent_ring_deinit(&open->ring);
    free(open);
}

/* ---- The answer ---- */

static bool has_slots(const struct bt_planned_function *function)
{
    return *function->symbol && !function->is_untimeable;
}

static bool is_sent(const struct bt_planned_function *function)
{
    return function->has_patch || has_slots(function);
}

static bool gather_plans(struct bt_open_exchange *open, struct bt_planner *planner)
{
    bool has_all = true;
    bt_array_for_each(binary, &open->binaries) {
        if (binary->image && !binary->planned)
            has_all &= (binary->planned = bt_planner_plan(planner, binary->image)) != NULL;
    }
    return has_all;
}

static void answer(struct bt_open_exchange *open, struct bt_function_numbers *numbers,
                   size_t timed_count)
{
    uint64_t timed = timed_count < 64 ? (UINT64_C(1) << timed_count) - 1 : UINT64_MAX;
    size_t count = 0, room = bt_exchange_room(open->ring.capacity);
    bt_array_for_each(binary, &open->binaries) {
        if (!binary->planned)
            continue;
        bt_array_for_each(function, &binary->planned->plan.functions) {
            if (!is_sent(function) || count == room)
                continue;
            uint32_t number = bt_numbers_assign(numbers, binary->image, function->address);
            open->shared->functions[count++] = (struct bt_answered_function){
                .address = function->address,
                .symbol = has_slots(function) ? bt_symbol_hash(function->symbol) : 0,
                .number = number ? number : BT_MOST_TIMED_FUNCTIONS + 1, /* shown as unknown */
                .object = (uint32_t)(binary - open->binaries.items),
                .roles = (function->requests & timed ? BT_TIMED_ZONE : 0) |
                         (function->requests & ~timed ? BT_TIMED_FRAME : 0),
                .has_patch = function->has_patch && open->can_patch,
                .patch = function->patch,
            };
        }
    }
    open->shared->function_count = (uint32_t)count;
    uint32_t stage = BT_EXCHANGE_ASKED;
    open->is_answered =
        atomic_compare_exchange_strong(&open->shared->stage, &stage, BT_EXCHANGE_ANSWERED);
}

/* ---- How it went ---- */

/* `index` counts the functions that were sent. */
static void take_function(const struct bt_open_exchange *open, const char *binary,
                          const struct bt_planned_function *function, size_t *index,
                          struct bt_timing_findings *findings)
{
    enum bt_coverage coverage = has_slots(function) ? BT_COVERS_IMPORTS : BT_COVERS_NOTHING;
    const char *reason = function->refusal;
    if (is_sent(function) && *index == bt_exchange_room(open->ring.capacity)) {
        coverage = BT_COVERS_NOTHING;
        reason = "too many functions are asked for at once";
    } else if (is_sent(function)) {
        uint8_t outcome = *(volatile uint8_t *)&open->shared->functions[(*index)++].outcome;
        if (function->has_patch && outcome == BT_PATCH_DONE) {
            coverage = *function->caveat ? BT_COVERS_MOST : BT_COVERS_ALL;
            reason = function->caveat;
        } else if (function->has_patch) {
            reason = outcomes[outcome < BT_PATCH_OUTCOME_END ? outcome : BT_PATCH_NOT_TRIED];
        }
    }
    bt_findings_add_function(findings, binary, function, coverage, reason);
}

static void take_outcomes(struct bt_open_exchange *open, struct bt_timing_findings *findings)
{
    size_t index = 0;
    findings->has_searched = true;
    bt_array_for_each(binary, &open->binaries) {
        const struct bt_asked_object *asked = &open->shared->objects[binary - open->binaries.items];
        const struct bt_image_plan *planned = binary->planned;
        if (!planned)
            continue;
        bt_array_for_each(function, &planned->plan.functions)
            take_function(open, planned->binary, function, &index, findings);
        bt_array_for_each(miss, &planned->plan.misses)
            bt_findings_add_miss(findings, miss);
        if (planned->failure)
            WARN(open, "The functions of %s could not be searched for those to time: %s.",
                 planned->binary, planned->failure);
        if (asked->has_unseen_calls)
            bt_findings_add_unseen_caller(findings, planned->binary);
    }
}

bool bt_exchange_advance(struct bt_open_exchange *open, struct bt_planner *planner,
                         struct bt_function_numbers *numbers, struct bt_timing_findings *findings)
{
    bool is_abandoned = bt_agent_ring_is_abandoned(&open->ring);
    uint32_t stage = open->shared->stage;
    if (stage == BT_EXCHANGE_APPLIED && open->is_answered) {
        take_outcomes(open, findings);
        return false;
    }
    if (stage == BT_EXCHANGE_GIVEN_UP)
        WARN(open, "%s went on with functions untimed, since the monitor did not answer in time.",
             open->program);
    if (is_abandoned || stage != (open->is_answered ? BT_EXCHANGE_ANSWERED : BT_EXCHANGE_ASKED))
        return false;
    open->shared->heartbeat++;
    if (!open->is_answered && gather_plans(open, planner))
        answer(open, numbers, findings->timed_count);
    return true;
}
