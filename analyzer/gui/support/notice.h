/* A message in place: a coloured bar that is hidden while there is nothing to say. */
#pragma once

#include "common/base/array.h"

#include <gtk/gtk.h>

enum bt_notice_kind {
    BT_NOTICE_SUCCESS,
    BT_NOTICE_WARNING,
    BT_NOTICE_ERROR,
};

GtkWidget *bt_notice_new(void);

/* Replaces what it said. The text may hold any bytes. */
void bt_notice_show(GtkWidget *notice, enum bt_notice_kind kind, const char *format, ...)
    BT_PRINTF(3, 4);
void bt_notice_show_error(GtkWidget *notice, const struct bt_error *error);
/* Tells of a success, which becomes a warning when there are notes. */
void bt_notice_show_outcome(GtkWidget *notice, const bt_texts *notes, const char *format, ...)
    BT_PRINTF(3, 4);
void bt_notice_hide(GtkWidget *notice);

/* Puts a button beside the present message, which activates the action and hides the notice. */
void bt_notice_offer(GtkWidget *notice, const char *label, const char *action, GVariant *argument);
void bt_notice_withdraw_offer(GtkWidget *notice);
