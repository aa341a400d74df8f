#include "daemon/recorder/agent/agent_triggers.h"

#define PAUSE_AFTER_HITCH (5 * BT_SECOND)
#define PAUSE_AFTER_REQUEST (BT_SECOND / 2)
#define LONGEST_PAUSE (120 * BT_SECOND)

bool bt_pause_admit(struct bt_pause *pause, int64_t shortest, int64_t time)
{
    if (time < pause->until)
        return false;
    bool was_quiet = time - pause->until >= pause->length;
    pause->length = was_quiet ? shortest : BT_MIN(2 * pause->length, LONGEST_PAUSE);
    pause->until = time + pause->length;
    return true;
}

void bt_auto_trigger_by_hitch(struct bt_auto_triggers *triggers, struct bt_recording *recording,
                              const char *trigger, int64_t time)
{
    if (bt_pause_admit(&triggers->after_hitch, PAUSE_AFTER_HITCH, time))
        bt_recording_trigger(recording, trigger, time);
}

void bt_auto_trigger_by_program(struct bt_auto_triggers *triggers, struct bt_recording *recording,
                                int64_t time)
{
    if (bt_pause_admit(&triggers->after_request, PAUSE_AFTER_REQUEST, time))
        bt_recording_trigger(recording, "program", time);
}
