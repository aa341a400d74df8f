/* Downloads a source file from debuginfod, at once, and closes when it has come. */
#pragma once

#include "analyzer/gui/scope/scope.h"

#include <gtk/gtk.h>

/* `path` is as the capture has it. */
void bt_source_dialog_show(GtkWindow *parent, BtScope *scope, const char *build_id,
                           const char *path);
