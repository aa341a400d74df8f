/* Has the helper show a notification and play a sound for a save. */
#pragma once

#include "daemon/triggers/triggers.h"

struct bt_announcer {
    uv_loop_t *loop;
    bool with_sound;
    bool with_notification;
    BT_ARRAY(uv_process_t *) running;
};

/* It is left out when too many are still running. Failures are silent: the log has the save. */
void bt_announce(struct bt_announcer *announcer, const bt_texts *environment,
                 const struct bt_saved *saved, bool may_sound);

/* Those that are running finish by themselves, so the capture of a crash is still announced by a
 * monitor that then has nothing left to do. */
void bt_announcer_deinit(struct bt_announcer *announcer);
