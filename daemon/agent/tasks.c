#include "daemon/agent/tasks.h"

#include "daemon/agent/zones.h"

/* What several threads tell of one id is put in order by its time. Their fast clocks can differ by
 * more than a job takes to pass between them. */
static int64_t time_for(struct bt_marker *marker, enum bt_wire_task_action action)
{
    return action <= BT_TASK_MARK_VALUE ? bt_fast_clock_read(&marker->clock) : bt_now();
}

void bt_task_write(struct bt_marker *marker, enum bt_wire_task_action action, uint64_t id,
                   const char *name, struct bt_given_value value)
{
    if (value.type == BT_VALUE_TEXT)
        value.size = value.bytes ? bt_kept_length_within(marker, value.bytes, value.size) : 0;
    bt_marker_write_task(marker, time_for(marker, action),
                         name ? &(struct bt_given_name){&bt_no_site, name, false} : NULL,
                         (struct bt_wire_task){id, action, value.type}, value.bytes,
                         (uint32_t)value.size);
}

void bt_task_tell(enum bt_wire_task_action action, uint64_t id, const char *name,
                  struct bt_given_value value)
{
    struct bt_marker *marker = bt_marker_acquire(BT_CALLER_SP, BT_RING_FOR_MARKS);
    if (!marker)
        return;
    bt_task_write(marker, action, id, name, value);
    bt_marker_release(marker);
}

void bt_task_write_value(struct bt_marker *marker, uint32_t depth, const char *key,
                         struct bt_given_value value)
{
    if (depth < marker->depth)
        bt_task_write(marker, BT_TASK_ZONE_VALUE, marker->depth - 1 - depth, key ? key : "", value);
    else
        bt_task_write(marker, BT_TASK_MARK_VALUE, 0, key ? key : "", value);
}

static void give_to_zone(const char *key, struct bt_given_value value)
{
    struct bt_marker *marker = bt_marker_acquire(BT_CALLER_SP, BT_RING_FOR_MARKS);
    if (!marker)
        return;
    /* At the limit, the zone that it is meant for may be one that was not opened. */
    if (marker->depth == BT_WIRE_MOST_DEPTH)
        bt_ring_count_loss(marker->ring);
    else
        bt_task_write_value(marker, bt_zone_depth(marker, 0), key, value);
    bt_marker_release(marker);
}

static void zone_number(const char *key, double number)
{
    give_to_zone(key, (struct bt_given_value){BT_VALUE_REAL, &number, sizeof number});
}

static void zone_text(const char *key, const char *text)
{
    give_to_zone(key, BT_GIVEN_TEXT(text));
}

static void async_begin(struct backtrail_site_1 *site, const char *name, int is_literal,
                        uint64_t id)
{
    struct bt_marker *marker = bt_marker_acquire(BT_CALLER_SP, BT_RING_FOR_MARKS);
    if (!marker)
        return;
    bt_marker_write_task(marker, time_for(marker, BT_TASK_ASYNC_BEGIN),
                         &(struct bt_given_name){site, name ? name : "", is_literal},
                         (struct bt_wire_task){id, .action = BT_TASK_ASYNC_BEGIN}, NULL, 0);
    bt_marker_release(marker);
}

static void async_number(uint64_t id, const char *key, double number)
{
    bt_task_tell(BT_TASK_ASYNC_VALUE, id, key ? key : "",
                 (struct bt_given_value){BT_VALUE_REAL, &number, sizeof number});
}

static void async_text(uint64_t id, const char *key, const char *text)
{
    bt_task_tell(BT_TASK_ASYNC_VALUE, id, key ? key : "", BT_GIVEN_TEXT(text));
}

static void async_end(uint64_t id)
{
    bt_task_tell(BT_TASK_ASYNC_END, id, NULL, BT_NO_VALUE);
}

static void flow_begin(uint64_t id)
{
    bt_task_tell(BT_TASK_FLOW_BEGIN, id, NULL, BT_NO_VALUE);
}

static void flow_step(uint64_t id)
{
    bt_task_tell(BT_TASK_FLOW_STEP, id, NULL, BT_NO_VALUE);
}

static void flow_end(uint64_t id)
{
    bt_task_tell(BT_TASK_FLOW_END, id, NULL, BT_NO_VALUE);
}

const struct backtrail_api_2 backtrail_agent_2 = {
    zone_number, zone_text,  async_begin, async_number, async_text,
    async_end,   flow_begin, flow_step,   flow_end,
};
