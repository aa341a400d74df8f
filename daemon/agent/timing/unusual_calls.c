#include "daemon/agent/frames.h"
#include "daemon/agent/sampling/signal_stack.h"
#include "daemon/agent/timing/calls.h"

#include <limits.h>
#include <pthread.h>

/* How far a function's stack pointer moves for the arguments that it pushes. */
#define PUSHED_ARGUMENTS 256

/* ---- The end of a thread ---- */

static pthread_key_t at_thread_exit;
static bool has_key;
static BT_PER_THREAD unsigned exit_rounds;

/* libc still calls free and the like after a thread's last destructor, and a ring taken then would
 * never be given back. Destructors are run in up to four rounds; this one counts them. */
static void note_exit_round(void *value)
{
    if (++exit_rounds < PTHREAD_DESTRUCTOR_ITERATIONS / 2)
        pthread_setspecific(at_thread_exit, value);
}

void bt_timed_calls_start(void)
{
    has_key = pthread_key_create(&at_thread_exit, note_exit_round) == 0;
}

static struct bt_marker *acquire_marker(uintptr_t sp)
{
    static BT_PER_THREAD bool is_watched;
    bool has_marker = bt_own_marker && bt_own_marker->ring;
    if (!has_marker && exit_rounds >= PTHREAD_DESTRUCTOR_ITERATIONS / 2)
        return NULL;
    /* A child that has run no fork handler, or that of a vfork, has no ring of its own to take. */
    if (!has_marker && (bt_rings_are_inherited() || bt_is_borrowing_memory())) {
        bt_ring_count_loss(NULL);
        return NULL;
    }
    struct bt_marker *marker = bt_marker_acquire(sp, BT_RING_FOR_CALLS);
    if (marker && has_key && !is_watched) {
        is_watched = true;
        pthread_setspecific(at_thread_exit, &is_watched);
    }
    return marker;
}

/* ---- Zones that were left without a return ---- */

static bool is_timed(const struct bt_open_zone *zone)
{
    return zone->origin == BT_TIMED_ORIGIN;
}

/* How many zones were opened further up the stack than `sp`. */
static uint32_t depth_above(const struct bt_marker *marker, uintptr_t sp)
{
    uint32_t depth = marker->depth;
    for (uint32_t i = depth; i > 0 && marker->zones[i - 1].sp <= sp; i--) {
        const struct bt_open_zone *zone = &marker->zones[i - 1];
        if (is_timed(zone) || zone->sp + PUSHED_ARGUMENTS < sp)
            depth = i - 1;
    }
    return depth;
}

/* The depth of the innermost timed call at `sp`, of that function unless it is 0; else the
 * marker's own. */
static uint32_t depth_of(const struct bt_marker *marker, uintptr_t sp, uintptr_t function)
{
    for (uint32_t i = marker->depth; i > 0 && marker->zones[i - 1].sp <= sp; i--) {
        const struct bt_open_zone *zone = &marker->zones[i - 1];
        if (is_timed(zone) && zone->sp == sp && (!function || zone->function == function))
            return i - 1;
    }
    return marker->depth;
}

void bt_enter_unusual_call(void *context)
{
    BT_KEEP_ERRNO;
    const struct bt_timed_call *call = context;
    struct bt_marker *marker = acquire_marker(call->sp);
    if (!marker)
        return;
    uint32_t living = depth_above(marker, call->sp - call->is_tail_call);
    if (living < marker->depth && !bt_is_on_signal_stack())
        bt_marker_abandon_zones(marker, living);
    uint32_t repeated = call->is_tail_call ? depth_of(marker, call->sp, call->function) : UINT_MAX;
    if (repeated < marker->depth)
        bt_marker_close_zones(marker, repeated);
    if (marker->depth < BT_WIRE_MOST_DEPTH) {
        bt_describe_timed_zone(&marker->zones[marker->depth], call);
        bt_marker_open_zone(marker);
    } else {
        bt_ring_count_loss(marker->ring);
    }
    bt_marker_release(marker);
}

static void close_zones(struct bt_marker *marker, const struct bt_timed_call *call)
{
    uintptr_t sp = call->sp;
#ifdef __i386__ /* where a function may pop its arguments */
    const struct bt_open_zone *top = &marker->zones[marker->depth - 1];
    if (is_timed(top) && sp - top->sp <= PUSHED_ARGUMENTS)
        sp = top->sp;
#endif
    uint32_t returning = depth_of(marker, sp, 0), living = depth_above(marker, sp);
    if (living == marker->depth || (returning == marker->depth && bt_is_on_signal_stack()))
        return;
    /* Where a longjmp or an exception arrives, the calls that it left have just ended. */
    if (call->kind == BT_RETURN_LANDING)
        returning = marker->depth - 1;
    bt_marker_abandon_zones(marker, returning < marker->depth ? returning + 1 : living);
    if (living < marker->depth)
        bt_marker_close_zones(marker, living);
}

void bt_leave_unusual_call(void *context)
{
    BT_KEEP_ERRNO;
    const struct bt_timed_call *call = context;
    struct bt_marker *marker = bt_marker_acquire_if_open(call->sp);
    if (marker) {
        close_zones(marker, call);
        bt_marker_release(marker);
    }
    if (call->kind == BT_RETURN_FRAME && (marker = acquire_marker(call->sp))) {
        bt_marker_release(marker);
        bt_frame_at_return();
    }
}
