/* Edits the note of a target's capture. */
#pragma once

#include "analyzer/gui/targets/target.h"

void bt_note_dialog_show(GtkWindow *parent, BtTarget *target, const BtCaptureItem *item);
