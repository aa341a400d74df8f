/* The table that backtrail.h looks up, and the marks that are neither zones nor frames. */
#include "daemon/agent/frames.h"
#include "daemon/agent/marker.h"
#include "daemon/agent/zones.h"

static void write_now(enum bt_wire_type type, const struct bt_given_name *name, const void *payload,
                      uint32_t size)
{
    struct bt_marker *marker = bt_marker_acquire(BT_CALLER_SP, BT_RING_FOR_MARKS);
    if (!marker)
        return;
    bt_marker_write(marker, type, bt_fast_clock_read(&marker->clock), name, payload, size);
    bt_marker_release(marker);
}

static void counter(struct backtrail_site_1 *site, const char *name, int is_literal, double value)
{
    write_now(BT_WIRE_COUNTER, &(struct bt_given_name){site, name ? name : "", is_literal}, &value,
              sizeof value);
}

static void mark(const char *text)
{
    write_now(BT_WIRE_MARK, NULL, text, text ? bt_kept_length(text) : 0);
}

static void trigger(void)
{
    /* A handler that has interrupted a mark, such as a crash handler, may still ask. */
    struct bt_marker *marker = bt_own_marker;
    if (!marker || !marker->ring) {
        marker = bt_marker_acquire(BT_CALLER_SP, BT_RING_FOR_MARKS);
        if (!marker)
            return;
        bt_marker_release(marker);
    }
    marker->ring->header->triggers++;
}

BT_EXPORT const struct backtrail_api_1 backtrail_agent_1 = {
    bt_zone_begin, bt_zone_end, bt_frame_mark, counter, mark, trigger,
};
