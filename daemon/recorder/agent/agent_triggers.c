#include "daemon/recorder/agent/agent_triggers.h"

#define PAUSE_AFTER_HITCH (5 * BT_SECOND)
#define PAUSE_AFTER_REQUEST (BT_SECOND / 2)
#define LONGEST_PAUSE (120 * BT_SECOND)

/* Start-up is over after this much calm; or for a program that is always slow, this much work. */
#define CALM_TIME (BT_SECOND / 4)
#define CALM_FRAMES 10
#define RESTLESS_TIME (5 * BT_SECOND)
#define RESTLESS_FRAMES 30
#define LONGEST_STARTUP (15 * BT_SECOND)

bool bt_startup_is_overdue(const struct bt_startup *startup, int64_t now)
{
    return now - startup->began >= LONGEST_STARTUP;
}

bool bt_startup_count_frame(struct bt_startup *startup, int64_t end, bool is_slow)
{
    if (startup->is_over)
        return true;
    bool is_first = !startup->frames++;
    if (is_first)
        startup->began = end;
    if (is_first || is_slow) {
        startup->calm_since = end;
        startup->calm_frames = 0;
    } else {
        startup->calm_frames++;
    }
    startup->is_over =
        (startup->calm_frames >= CALM_FRAMES && end - startup->calm_since >= CALM_TIME) ||
        (startup->frames > RESTLESS_FRAMES && end - startup->began >= RESTLESS_TIME) ||
        bt_startup_is_overdue(startup, end);
    return startup->is_over;
}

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
