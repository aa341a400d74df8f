#include "daemon/agent/system/sandbox.h"

#include "common/launch/agent_variables.h"
#include "daemon/agent/sampling/sampler.h"
#include "daemon/agent/sampling/signals.h"
#include "daemon/agent/system/filter.h"
#include "daemon/agent/system/lines.h"

#include <unistd.h>

static _Alignas(8) _Atomic uint64_t forbidden_by_filters;
static atomic_uint known_filters;
static atomic_bool expects_filter, has_unseen_filter;

static void take_status(void *context, const char *line)
{
    struct bt_surroundings *found = context;
    const char *rest;
    /* Before Linux 5.9 there is only the mode, which is 2 for any number of filters. */
    if ((rest = bt_text_after(line, "Seccomp:")))
        found->filters = bt_take_number(&rest, 10) != 0;
    else if ((rest = bt_text_after(line, "Seccomp_filters:")))
        found->filters = (uint32_t)bt_take_number(&rest, 10);
    else if ((rest = bt_text_after(line, "Threads:")))
        found->threads = (uint32_t)bt_take_number(&rest, 10);
    else if ((rest = bt_text_after(line, "SigCgt:")))
        found->caught_signals = bt_take_number(&rest, 16);
    else if ((rest = bt_text_after(line, "SigBlk:")))
        found->blocked_signals = bt_take_number(&rest, 16);
    else if ((rest = bt_text_after(line, "TracerPid:")))
        found->has_tracer = bt_take_number(&rest, 10) != 0;
    else if (bt_text_after(line, "x86_Thread_features:\tshstk"))
        found->has_shadow_stack = true;
}

static void read_status(struct bt_surroundings *found)
{
    char room[512];
    bt_read_lines("/proc/thread-self/status", room, sizeof room, take_status, found);
}

/* Timers that could not be stopped again must not run if a stricter filter may follow. */
static enum bt_wire_obstacle obstacle_to_timers(uint64_t calls)
{
    const uint64_t adding =
        BT_CALL_BIT(BT_CALL_ADD_FILTER) | BT_CALL_BIT(BT_CALL_ADD_FILTER_BY_PRCTL);
    if (calls & BT_CALLS_OF_A_SAMPLE || (calls & BT_CALL_BIT(BT_CALL_SET_TIMER) && ~calls & adding))
        return expects_filter ? BT_OBSTACLE_EXPECTED_FILTER : BT_OBSTACLE_FILTER;
    return BT_OBSTACLE_NONE;
}

/* Timers are stopped or started under the filters that are in force, before a new one is. */
static void apply(uint64_t in_force)
{
    if (has_unseen_filter)
        return;
    uint64_t calls = expects_filter ? BT_EVERY_CALL : forbidden_by_filters;
    bt_calls_forbid(in_force);
    bt_sampler_set_obstacle(obstacle_to_timers(calls));
    if (forbidden_by_filters & BT_CALLS_OF_A_DELIVERY)
        bt_signals_give_back();
    bt_calls_forbid_and_wait(calls);
}

/* The digits of BT_VARIABLE_FORBIDDEN, or NULL. */
static char *find_calls(char *const *environment)
{
    for (; environment && *environment; environment++) {
        const char *digits = bt_text_after(*environment, BT_VARIABLE_FORBIDDEN "=");
        if (digits)
            return (char *)digits;
    }
    return NULL;
}

static uint64_t read_calls(char *const *environment)
{
    const char *digits = find_calls(environment);
    return digits ? bt_take_number(&digits, 16) : 0;
}

/* In place, so that the program's next exec hands it on. */
static void write_calls(char *const *environment, uint64_t calls)
{
    char *digits = find_calls(environment);
    size_t length = 0;
    while (digits && digits[length])
        length++;
    for (; length > 0; calls >>= 4)
        digits[--length] = "0123456789abcdef"[calls & 15];
}

/* Once, since a vfork's child may later write there what holds for it alone. */
void bt_sandbox_inherit(void)
{
    static atomic_bool has_inherited;
    if (has_inherited)
        return;
    uint64_t calls = read_calls(environ);
    forbidden_by_filters |= calls;
    bt_calls_forbid(bt_calls_forbidden() | calls);
    has_inherited = true;
}

void bt_sandbox_start(struct bt_surroundings *found)
{
    bt_sandbox_inherit();
    apply(forbidden_by_filters);
    read_status(found);
    if (found->filters > known_filters)
        known_filters = found->filters;
}

static void note_unseen_filter(void)
{
    has_unseen_filter = true;
    bt_calls_forbid(BT_EVERY_CALL);
}

void bt_sandbox_look(void)
{
    struct bt_surroundings found = {0};
    read_status(&found);
    if (found.filters > known_filters)
        note_unseen_filter();
}

void bt_sandbox_glance(void)
{
    if (!known_filters && bt_call(BT_CALL_GET_FILTER_MODE, 0) > 0)
        note_unseen_filter();
}

bool bt_sandbox_forbids(enum bt_call call)
{
    return forbidden_by_filters & BT_CALL_BIT(call);
}

uint32_t bt_sandbox_known_filters(void)
{
    return known_filters;
}

enum bt_wire_obstacle bt_sandbox_obstacle(void)
{
    if (expects_filter && !has_unseen_filter)
        return BT_OBSTACLE_EXPECTED_FILTER;
    return bt_calls_forbidden() ? BT_OBSTACLE_FILTER : BT_OBSTACLE_NONE;
}

void bt_sandbox_expect_filter(void)
{
    bt_sandbox_look();
    expects_filter = true;
    apply(forbidden_by_filters);
}

void bt_sandbox_expect_nothing(void)
{
    if (atomic_exchange(&expects_filter, false))
        apply(forbidden_by_filters);
}

uint64_t bt_sandbox_judge(const struct sock_fprog *filter)
{
    uint64_t calls = 0;
    for (enum bt_call call = 0; call < BT_CALL_COUNT; call++) {
        if (!bt_filter_allows(filter->filter, filter->len, &bt_call_rows[call],
                              (uintptr_t)bt_call_unchecked))
            calls |= BT_CALL_BIT(call);
    }
    /* Nothing is opened that could not be closed. */
    if (calls & BT_CALL_BIT(BT_CALL_CLOSE))
        calls |= BT_CALL_BIT(BT_CALL_OPEN) | BT_CALL_BIT(BT_CALL_CREATE_MEMFD) |
                 BT_CALL_BIT(BT_CALL_CREATE_SOCKET);
    return calls;
}

uint64_t bt_sandbox_forbid(uint64_t calls)
{
    uint64_t before = atomic_fetch_or(&forbidden_by_filters, calls);
    known_filters++;
    expects_filter = false;
    apply(before);
    write_calls(environ, before | calls);
    return before;
}

void bt_sandbox_undo(uint64_t before)
{
    forbidden_by_filters = before;
    known_filters--;
    apply(forbidden_by_filters);
    write_calls(environ, before);
}

void bt_sandbox_forbid_after_exec(uint64_t calls)
{
    write_calls(environ, read_calls(environ) | calls);
}

void bt_sandbox_hand_on(char *const *environment)
{
    uint64_t calls = read_calls(environ) | forbidden_by_filters;
    if (calls & ~read_calls(environment))
        write_calls(environment, calls);
}
