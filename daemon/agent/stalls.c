#include "daemon/agent/stalls.h"

#include "daemon/agent/marker.h"
#include "daemon/agent/zones.h"

#define SHORTEST_KEPT BT_MILLISECOND

static struct backtrail_site_1 site = {.file = ""};

/* Its address is a height on the stack, so one that an exception has left hides no later call that
 * is as high. */
static BT_PER_THREAD const struct bt_stall *outermost;

/* As when the ring is full, the zone is not written until something else has to be. */
static uint64_t open_unwritten(struct bt_marker *marker, const struct bt_stall *stall)
{
    if (marker->depth == BT_WIRE_MOST_DEPTH)
        return 0;
    marker->zones[marker->depth] = (struct bt_open_zone){
        .time = stall->start,
        .sp = (uintptr_t)stall,
        .origin = (uintptr_t)stall->name,
        .token = ++marker->last_token,
        .name = {&site, stall->name, .is_literal = true},
    };
    bt_marker_open_unwritten(marker);
    return marker->last_token;
}

void bt_stall_begin(struct bt_stall *stall, const char *name)
{
    *stall = (struct bt_stall){0};
    struct bt_marker *marker = bt_own_marker;
    bool has_marker = marker && marker->ring;
    if ((uintptr_t)stall < (uintptr_t)outermost ||
        (has_marker ? marker->busy_at : !bt_rings_are_wanted(BT_WIRE_MARKS)))
        return;
    outermost = stall;
    stall->name = name;
    /* A thread gets no ring for the sake of calls that may all be short. */
    if (!has_marker) {
        stall->start = bt_now();
        return;
    }
    bt_marker_acquire(BT_CALLER_SP, BT_RING_FOR_MARKS);
    stall->start = bt_fast_clock_read(&marker->clock);
    stall->token = open_unwritten(marker, stall);
    bt_marker_release(marker);
}

static bool drop_if_short(const struct bt_stall *stall, uintptr_t sp)
{
    struct bt_marker *marker = bt_marker_acquire_if_open(sp);
    if (!marker)
        return false;
    bool is_dropped = marker->unwritten && marker->zones[marker->depth - 1].token == stall->token &&
                      bt_fast_clock_read(&marker->clock) - stall->start < SHORTEST_KEPT;
    marker->depth -= is_dropped;
    marker->unwritten -= is_dropped;
    bt_marker_release(marker);
    return is_dropped;
}

static void write_afterwards(const struct bt_stall *stall, uintptr_t sp)
{
    struct bt_marker *marker = bt_marker_acquire(sp, BT_RING_FOR_MARKS);
    if (!marker)
        return;
    if (open_unwritten(marker, stall))
        bt_marker_close_zones(marker, marker->depth - 1);
    else
        bt_ring_count_loss(marker->ring);
    bt_marker_release(marker);
}

void bt_stall_end(const struct bt_stall *stall)
{
    if (!stall->name)
        return;
    outermost = NULL;
    if (!stall->token) {
        if (bt_now() - stall->start >= SHORTEST_KEPT)
            write_afterwards(stall, BT_CALLER_SP);
    } else if (!drop_if_short(stall, BT_CALLER_SP)) {
        bt_zone_end(stall->token);
    }
}
