/* The table that backtrail.h looks up, and the marks that are neither zones nor frames. */
#include "daemon/agent/frames.h"
#include "daemon/agent/marker.h"
#include "daemon/agent/zones.h"

static void counter(struct backtrail_site_1 *site, const char *name, int is_literal, double value)
{
    struct bt_marker *marker = bt_marker_acquire(BT_CALLER_SP, BT_RING_FOR_MARKS);
    if (!marker)
        return;
    bt_marker_write(marker, BT_WIRE_COUNTER, bt_fast_clock_read(&marker->clock),
                    &(struct bt_given_name){site, name ? name : "", is_literal}, &value,
                    sizeof value);
    bt_marker_release(marker);
}

static void mark(const char *text)
{
    struct bt_marker *marker = bt_marker_acquire(BT_CALLER_SP, BT_RING_FOR_MARKS);
    if (!marker)
        return;
    bt_marker_write(marker, BT_WIRE_MARK, bt_fast_clock_read(&marker->clock), NULL, text,
                    text ? bt_kept_length(marker, text) : 0);
    bt_marker_release(marker);
}

/* It needs no marker, so a crash handler that has interrupted a mark may still ask. */
static void trigger(void)
{
    bt_agent_start();
    const struct bt_marker *marker = bt_own_marker;
    struct bt_wire_header *counts = bt_ring_counts(marker ? marker->ring : NULL);
    if (counts)
        counts->triggers++;
}

BT_EXPORT const struct backtrail_api_1 backtrail_agent_1 = {
    bt_zone_begin, bt_zone_end, bt_frame_mark, counter, mark, trigger,
};
