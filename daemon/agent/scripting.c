/* The marks as plain functions, for languages that can call C but cannot include backtrail.h. A
 * script looks for them in its own process, where they are only while it is recorded. Their names
 * and types are promised in docs/marking.md. */
#include "daemon/agent/tasks.h"
#include "daemon/agent/zones.h"

#define FOR_SCRIPTS(declaration)                                                                   \
    BT_EXPORT declaration;                                                                         \
    declaration

FOR_SCRIPTS(uint64_t backtrail_zone_begin(const char *name))
{
    struct bt_marker *marker = bt_marker_acquire(BT_CALLER_SP, BT_RING_FOR_MARKS);
    if (!marker)
        return 0;
    uint64_t zone = bt_zone_begin_explicit(marker, name, NULL);
    bt_marker_release(marker);
    return zone;
}

FOR_SCRIPTS(void backtrail_zone_end(uint64_t zone))
{
    bt_zone_end(zone);
}

FOR_SCRIPTS(void backtrail_zone_number(const char *key, double number))
{
    backtrail_agent_2.zone_number(key, number);
}

FOR_SCRIPTS(void backtrail_zone_text(const char *key, const char *text))
{
    backtrail_agent_2.zone_text(key, text);
}

FOR_SCRIPTS(void backtrail_async_begin(const char *name, uint64_t id))
{
    backtrail_agent_2.async_begin(&bt_no_site, name, false, id);
}

FOR_SCRIPTS(void backtrail_async_number(uint64_t id, const char *key, double number))
{
    backtrail_agent_2.async_number(id, key, number);
}

FOR_SCRIPTS(void backtrail_async_text(uint64_t id, const char *key, const char *text))
{
    backtrail_agent_2.async_text(id, key, text);
}

FOR_SCRIPTS(void backtrail_async_end(uint64_t id))
{
    backtrail_agent_2.async_end(id);
}

FOR_SCRIPTS(void backtrail_flow_begin(uint64_t id))
{
    backtrail_agent_2.flow_begin(id);
}

FOR_SCRIPTS(void backtrail_flow_step(uint64_t id))
{
    backtrail_agent_2.flow_step(id);
}

FOR_SCRIPTS(void backtrail_flow_end(uint64_t id))
{
    backtrail_agent_2.flow_end(id);
}

FOR_SCRIPTS(void backtrail_frame(void))
{
    backtrail_agent_1.frame();
}

FOR_SCRIPTS(void backtrail_counter(const char *name, double value))
{
    backtrail_agent_1.counter(&bt_no_site, name, false, value);
}

FOR_SCRIPTS(void backtrail_mark(const char *text))
{
    backtrail_agent_1.mark(text);
}

FOR_SCRIPTS(void backtrail_trigger(void))
{
    backtrail_agent_1.trigger();
}
