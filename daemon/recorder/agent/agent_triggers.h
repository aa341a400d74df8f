/* The captures that a program brings about: by a slow frame, a slow zone or BACKTRAIL_TRIGGER.
 *
 * A pause follows each, in which more of the kind are ignored. It doubles while the trouble goes
 * on, so that a bad hour makes dozens of files and not thousands.
 */
#pragma once

#include "daemon/recorder/tracking/recording.h"

/* How much longer than its limit a frame or zone must stay open to be saved before its end. A
 * capture at the limit itself would hold only the start of the hitch. */
#define BT_HANG_PATIENCE BT_SECOND

struct bt_pause {
    int64_t until;
    int64_t length;
};

/* All zeros is ready. */
struct bt_auto_triggers {
    struct bt_pause after_hitch;
    struct bt_pause after_request;
};

/* A process's loading frames, on which --trigger-frame does not fire. docs/marking.md has the rule.
 * All zeros is ready. */
struct bt_startup {
    int64_t began; /* with its first frame */
    int64_t calm_since;
    unsigned frames, calm_frames;
    bool is_over;
};

/* Takes each frame as it ends. Returns whether start-up is over, this frame included. */
bool bt_startup_count_frame(struct bt_startup *startup, int64_t end, bool is_slow);
/* Whether it has been going for so long that a frame which does not end is a hang. */
bool bt_startup_is_overdue(const struct bt_startup *startup, int64_t now);

/* `trigger` is "frame", "zone" or "busy". */
void bt_auto_trigger_by_hitch(struct bt_auto_triggers *triggers, struct bt_recording *recording,
                              const char *trigger, int64_t time);
void bt_auto_trigger_by_program(struct bt_auto_triggers *triggers, struct bt_recording *recording,
                                int64_t time);

/* False during the pause. Else begins the next one, which lasts `shortest` after a quiet time. */
bool bt_pause_admit(struct bt_pause *pause, int64_t shortest, int64_t time);
