/* The ways from a capture's tab to a comparison. */
#pragma once

#include "analyzer/gui/compare/side.h"
#include "analyzer/gui/workspace.h"
#include "analyzer/model/hitches.h"

/* Opens a tab for the two sides, which it copies. */
void bt_compare_open(struct bt_workspace *workspace, const struct bt_compare_side *sides);

/* Two actions on the selection of the capture in front. The first keeps it for the second. */
void bt_compare_use_as_before(struct bt_workspace *workspace);
void bt_compare_with_before(struct bt_workspace *workspace);
bool bt_compare_has_before(const struct bt_workspace *workspace);
/* A menu of those, for a tab's bar. */
GtkWidget *bt_compare_menu_new(void);

/* Opens, a moment later, a comparison of the ordinary frames around some hitches with those.
 * `widget` is in their capture's tab, and `source` is what found them. Copies what it needs. */
void bt_compare_with_typical(GtkWidget *widget, struct bt_open_capture *open,
                             const struct bt_hitch_options *source,
                             const struct bt_hitch *const *hitches, size_t count);
