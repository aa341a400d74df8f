#include "daemon/agent/timing/general_registers.h"

#include "daemon/agent/timing/calls.h"
#include "daemon/agent/timing/exchange.h"

#define MOST_PROBES 128

_Static_assert(BT_ZONE_THUNKS + BT_LANDING_THUNKS + BT_FRAME_THUNKS == BT_THUNK_COUNT, "");

uintptr_t bt_true_returns[BT_THUNK_COUNT];
struct bt_detour_table *bt_detours;
atomic_bool bt_timing_is_stopped;

#if BT_HAS_THUNKS

/* ---- A thunk for each return address ---- */

static const struct {
    uint32_t first, count;
} runs[] = {
    [BT_RETURN_ZONE] = {0, BT_ZONE_THUNKS},
    [BT_RETURN_LANDING] = {BT_ZONE_THUNKS, BT_LANDING_THUNKS},
    [BT_RETURN_FRAME] = {BT_ZONE_THUNKS + BT_LANDING_THUNKS, BT_FRAME_THUNKS},
};

static bool claim(uintptr_t *word, uintptr_t address)
{
    uintptr_t held = __sync_val_compare_and_swap(word, 0, address);
    return !held || held == address;
}

static inline uint32_t first_probe(uintptr_t address, uint32_t count)
{
    return (uint32_t)((uint64_t)((uint32_t)address * 2654435769u) * count >> 32);
}

/* The shared table is asked first, so that a thunk means the same in all processes that have it. A
 * 32-bit program uses the low half of its words. */
static inline uint32_t find_thunk(uintptr_t address, enum bt_return_kind kind)
{
    uint32_t first = runs[kind].first, count = runs[kind].count;
    uint32_t index = first_probe(address, count);
    for (int probe = 0; probe < MOST_PROBES; probe++, index = index + 1 < count ? index + 1 : 0) {
        uintptr_t *own = &bt_true_returns[first + index];
        uintptr_t held = __atomic_load_n(own, __ATOMIC_RELAXED);
        if (held == address ||
            (!held && claim((uintptr_t *)&bt_detours->returns[first + index], address) &&
             claim(own, address)))
            return first + index;
    }
    return BT_THUNK_COUNT;
}

/* ---- Zones ---- */

/* Whether all open zones go on. A loop of tail calls would otherwise nest without end. */
static inline bool is_within_open_zones(const struct bt_marker *marker,
                                        const struct bt_timed_call *call)
{
    for (uint32_t i = marker->depth; i > 0 && marker->zones[i - 1].sp <= call->sp; i--) {
        const struct bt_open_zone *zone = &marker->zones[i - 1];
        if (!call->is_tail_call || zone->sp < call->sp || zone->function == call->function)
            return false;
    }
    return true;
}

__attribute__((always_inline)) static inline bool open_zone(struct bt_marker *marker,
                                                            const struct bt_timed_call *call)
{
    if (BT_UNLIKELY(!bt_marker_has_clear_way(marker) || !is_within_open_zones(marker, call)))
        return false;
    bt_describe_timed_zone(&marker->zones[marker->depth], call);
    return BT_LIKELY(call->function < BT_WIRE_SLOTS)
               ? bt_marker_write_quickly(marker, BT_WIRE_SHORT_CALL, (uint32_t)call->function, 0)
               : bt_marker_write_quickly(marker, BT_WIRE_CALL, 0, call->function);
}

static inline bool close_zones(struct bt_marker *marker, uintptr_t sp)
{
    struct bt_ring *ring = marker->ring;
    uint32_t depth = marker->depth;
    for (; depth && marker->zones[depth - 1].sp <= sp; depth--) {
        if (marker->zones[depth - 1].sp < sp || marker->zones[depth - 1].origin != BT_TIMED_ORIGIN)
            return false;
    }
    int64_t time;
    if (depth == marker->depth)
        return true;
    if (marker->unwritten || !marker->clock.reach || !bt_fast_clock_bridge(&marker->clock, &time))
        return false;
    for (uint32_t i = depth; i < marker->depth; i++)
        bt_ring_put(ring, bt_wire_opening(BT_WIRE_LEAVE, 0, time));
    marker->depth = depth;
    bt_ring_publish(ring);
    return true;
}

__attribute__((always_inline)) static inline bool
open_zone_quickly(const struct bt_timed_call *call)
{
    struct bt_marker *marker = bt_marker_acquire_quickly(call->sp);
    if (BT_UNLIKELY(!marker))
        return false;
    bool is_open = open_zone(marker, call);
    bt_marker_release(marker);
    return is_open;
}

static void count_call_without_thunk(void *unused)
{
    (void)unused;
    bt_detours->has_run_out_of_thunks = true;
    bt_ring_count_loss(NULL);
}

__attribute__((noinline)) static uintptr_t enter_in_any_way(const struct bt_timed *timed,
                                                            uintptr_t return_address, uintptr_t sp)
{
    enum bt_return_kind kind = timed->roles & BT_TIMED_FRAME     ? BT_RETURN_FRAME
                               : timed->roles & BT_TIMED_LANDING ? BT_RETURN_LANDING
                                                                 : BT_RETURN_ZONE;
    uintptr_t earlier = (return_address - (uintptr_t)bt_thunks) / BT_THUNK_SIZE;
    bool is_tail_call = earlier < BT_THUNK_COUNT;
    if (is_tail_call) {
        return_address = bt_true_returns[earlier];
        kind = earlier >= runs[BT_RETURN_FRAME].first ? BT_RETURN_FRAME : kind;
    }
    /* The first function of a coroutine or a thread may have nowhere to return to. */
    if (BT_UNLIKELY(!return_address))
        return 0;
    uint32_t index = find_thunk(return_address, kind);
    if (BT_UNLIKELY(index == BT_THUNK_COUNT)) {
        if (timed->roles != BT_TIMED_LANDING)
            bt_keeping_vectors(count_call_without_thunk, NULL);
        return 0;
    }
    uintptr_t thunk = (uintptr_t)bt_thunks + (uintptr_t)index * BT_THUNK_SIZE;
    const struct bt_timed_call call = {sp, timed->function, thunk + BT_THUNK_RETURN, is_tail_call,
                                       kind};
    if (timed->roles & BT_TIMED_ZONE && BT_UNLIKELY(!open_zone_quickly(&call))) {
        struct bt_timed_call copy = call; /* so that the other stays in registers */
        bt_keeping_vectors(bt_enter_unusual_call, &copy);
    }
    return thunk;
}

__attribute__((noinline)) static void leave_in_any_way(uintptr_t sp, enum bt_return_kind kind)
{
    struct bt_marker *marker = bt_marker_acquire_if_open(sp);
    bool is_closed = !marker || close_zones(marker, sp);
    if (marker)
        bt_marker_release(marker);
    if (BT_UNLIKELY(!is_closed || kind == BT_RETURN_FRAME))
        bt_keeping_vectors(bt_leave_unusual_call, &(struct bt_timed_call){sp, .kind = kind});
}

/* ---- The same for a plain call from a known place, in about half the instructions ---- */

uintptr_t bt_timed_enter(const struct bt_timed *timed, uintptr_t return_address, uintptr_t sp)
{
    if (BT_UNLIKELY(atomic_load_explicit(&bt_timing_is_stopped, memory_order_relaxed)))
        return 0;
    uint32_t index = first_probe(return_address, BT_ZONE_THUNKS);
    uintptr_t thunk = (uintptr_t)bt_thunks + (uintptr_t)index * BT_THUNK_SIZE;
    const struct bt_timed_call call = {sp, timed->function, thunk + BT_THUNK_RETURN,
                                       .is_tail_call = false};
    if (BT_UNLIKELY(timed->roles != BT_TIMED_ZONE || !return_address ||
                    bt_true_returns[index] != return_address || !open_zone_quickly(&call)))
        return enter_in_any_way(timed, return_address, sp);
    return thunk;
}

static inline bool close_one_zone(struct bt_marker *marker, uintptr_t sp)
{
    uint32_t depth = marker->depth;
    const struct bt_open_zone *zone = &marker->zones[depth - 1];
    if (BT_UNLIKELY(zone->sp != sp || zone->origin != BT_TIMED_ORIGIN ||
                    (depth > 1 && zone[-1].sp <= sp) || !bt_marker_has_clear_way(marker)))
        return false;
    return bt_marker_write_quickly(marker, BT_WIRE_LEAVE, 0, 0);
}

void bt_timed_leave(uintptr_t sp, enum bt_return_kind kind)
{
    struct bt_marker *marker = kind == BT_RETURN_ZONE ? bt_marker_acquire_if_open(sp) : NULL;
    bool is_closed = marker && close_one_zone(marker, sp);
    if (marker)
        bt_marker_release(marker);
    if (BT_UNLIKELY(!is_closed))
        leave_in_any_way(sp, kind);
}

#endif

BT_END_GENERAL_REGISTERS
