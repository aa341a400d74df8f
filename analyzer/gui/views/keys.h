/* The keys of a capture's tab. keys.c also lists them, as bt_capture_view_shortcuts. */
#pragma once

#include "analyzer/gui/hitches/panel.h"
#include "analyzer/gui/timeline/timeline.h"

/* What the keys act on. */
struct bt_key_targets {
    BtScope *scope;
    BtTimeline *timeline;    /* may be NULL */
    BtHitchesPanel *hitches; /* may be NULL */
    GtkNotebook *notebook;
    GtkWidget *filter;
};

/* The keys work wherever the focus is while `view` is in sight, unless a text entry takes them.
 * `targets` must last as long as the view. */
void bt_keys_attach(GtkWidget *view, const struct bt_key_targets *targets);

/* Also gives the page the keyboard. */
void bt_keys_turn_to_page(const struct bt_key_targets *targets, int page);
