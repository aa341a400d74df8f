/* The monitor that the window is connected to, and what it last said. All waiting is done by jobs,
 * so no call here blocks. UI thread only.
 *
 * Signals: "changed" (the state or the status) and "saved" (a `const struct bt_save *`).
 */
#pragma once

#include "analyzer/client/recordings.h"
#include "analyzer/gui/listing/capture_list.h"
#include "analyzer/gui/support/job.h"

#define BT_THIS_MACHINE "<This Machine>"

enum bt_target_state {
    BT_TARGET_IDLE, /* nobody has asked to connect yet */
    BT_TARGET_CONNECTING,
    BT_TARGET_CONNECTED,
    BT_TARGET_NEEDS_CODE, /* `problem` has the code BT_CLIENT_NOT_PAIRED, or says why one failed */
    BT_TARGET_FAILED,     /* see `problem` */
    BT_TARGET_LOST,       /* it keeps trying; the captures are the last that were listed */
};

#define BT_TYPE_TARGET (bt_target_get_type())
G_DECLARE_FINAL_TYPE(BtTarget, bt_target, BT, TARGET, GObject)

/* To be read, not written. */
struct _BtTarget {
    GObject parent;
    char *address; /* NULL for this machine */
    enum bt_target_state state;
    struct bt_error problem;
    bool may_control;
    BtCaptureList *captures;
    struct bt_monitor_status status; /* zeroed unless connected */

    struct bt_gui_job *watch;
    guint retry_timer;
};

BtTarget *bt_target_new(void);

/* Drops the connection that there was. `address` is NULL for this machine; `code` is NULL unless
 * the two are to be paired. */
void bt_target_connect(BtTarget *target, const char *address, const char *code);

/* Connects to the target that was used last, unless somebody has asked to connect before. */
void bt_target_connect_to_last(BtTarget *target);

/* The latest launch with that pid, or NULL. It lasts until the next "changed". */
const struct bt_listed_launch *bt_target_find_launch(const BtTarget *target, int pid);

/* For a button that needs the control grant: makes it sensitive or not, and tells a viewer why. */
void bt_target_guard_control(const BtTarget *target, GtkWidget *button);

/* The address, or BT_THIS_MACHINE. */
const char *bt_target_name(const BtTarget *target);

/* Why the connection is gone and what happens now, while the state is BT_TARGET_LOST. */
char *bt_target_describe_loss(const BtTarget *target);
