/* The menu that every view has for a function. */
#pragma once

#include "analyzer/gui/scope/scope.h"

#include <gio/gio.h>

/* Each item activates `action` with a request of scope.h. */
void bt_function_menu_add(GMenu *menu, const BtScope *scope, uint32_t function, const char *action);

/* `Collapse libz.so.1`, with no mnemonic but the verb's. Free with g_free. */
char *bt_binary_menu_label(const BtScope *scope, const char *verb, uint32_t binary);
