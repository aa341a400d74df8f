/* A list model that is only a length. Its items are blank and made on demand: a row finds its
 * contents by its position, so that 100,000 functions are not 100,000 objects. */
#pragma once

#include <gio/gio.h>

#define BT_TYPE_POSITIONS (bt_positions_get_type())
G_DECLARE_FINAL_TYPE(BtPositions, bt_positions, BT, POSITIONS, GObject)

/* Adds or removes at the end only, so the rows that stay keep their widgets. */
void bt_positions_set_count(BtPositions *positions, guint count);
