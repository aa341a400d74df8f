/* Help > Keyboard Shortcuts. */
#pragma once

#include "analyzer/gui/views/capture_view.h"

/* `tables` ends with NULL. They are read before this returns. */
void bt_shortcuts_dialog_show(GtkWindow *parent, const struct bt_view_shortcut *const *tables);
