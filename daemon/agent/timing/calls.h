/* A timed call's zone and frame. calls.c does the usual cases with the general registers alone, and
 * unusual_calls.c the rest, once the other registers have been saved. */
#pragma once

#include "daemon/agent/marker.h"
#include "daemon/agent/timing/machine.h"

/* The `origin` of a timed call's zone. */
#define BT_TIMED_ORIGIN 1

/* Set before any function is diverted. */
extern struct bt_detour_table *bt_detours BT_HIDDEN;

/* Once set, diverted functions run with their own return addresses, and make no zones. */
extern atomic_bool bt_timing_is_stopped BT_HIDDEN;

struct bt_timed_call {
    uintptr_t sp;
    uintptr_t function;
    uintptr_t call_site; /* in its thunk */
    bool is_tail_call;   /* of a timed function, with which it then ends */
    enum bt_return_kind kind;
};

static inline void bt_describe_timed_zone(struct bt_open_zone *zone,
                                          const struct bt_timed_call *call)
{
    zone->sp = call->sp;
    zone->origin = BT_TIMED_ORIGIN;
    zone->function = call->function;
    zone->call_site = call->call_site;
    zone->token = BT_NO_TOKEN;
}

void bt_timed_calls_start(void);

/* Each takes a struct bt_timed_call. */
void bt_enter_unusual_call(void *call);
void bt_leave_unusual_call(void *call);
