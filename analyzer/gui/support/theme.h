/* The style sheets, and light or dark: as the desktop says, unless the user has chosen. */
#pragma once

#include <gtk/gtk.h>
#include <stdbool.h>

/* Also adds the action `app.theme`, whose state is "system", "light" or "dark". */
void bt_theme_init(GtkApplication *application);

/* For widgets that draw themselves. Ask at each draw: every widget is redrawn on a change. */
bool bt_theme_is_dark(void);
