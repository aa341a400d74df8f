/* The environment of a launched program; launcher.h has the contract. */
#include "common/base/text.h"
#include "common/launch/environment.h"
#include "daemon/launch/launcher.h"
#include "daemon/launch/session.h"

bool bt_launch_environment(const bt_texts *changes, bt_texts *environment, bt_texts *notes,
                           struct bt_error *error)
{
    bt_environment_add_own(environment);
    /* They would point a shell, or a service, at the monitor's folder and sockets. */
    static const char *const private[] = {"PWD", "OLDPWD", "NOTIFY_SOCKET", "JOURNAL_STREAM"};
    for (size_t i = 0; i < BT_COUNT_OF(private); i++)
        bt_environment_set(environment, private[i], NULL);
    if (!bt_session_join(environment, bt_environment_get(changes, "DISPLAY")) &&
        !bt_environment_get(changes, "WAYLAND_DISPLAY"))
        bt_texts_add(notes, "the user has no desktop session on the target, so the program has no "
                            "display; to name one, add --env DISPLAY=:0");

    bt_array_for_each(change, changes) {
        const char *equals = strchr(*change, '=');
        if (!equals || equals == *change) {
            BT_AUTO_FREE char *printable = bt_text_printable(*change);
            return bt_fail(error, "\"%.200s\" does not set a variable; write NAME=VALUE",
                           printable);
        }
        BT_AUTO_FREE char *name = bt_format("%.*s", (int)(equals - *change), *change);
        bt_environment_set(environment, name, equals + 1);
    }
    return true;
}
