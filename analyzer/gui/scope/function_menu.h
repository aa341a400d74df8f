/* The menu that every view has for a function. */
#pragma once

#include "analyzer/gui/scope/scope.h"

#include <gio/gio.h>

/* Each item activates `action` with a request of scope.h. */
void bt_function_menu_add(GMenu *menu, const BtScope *scope, const char *action);
