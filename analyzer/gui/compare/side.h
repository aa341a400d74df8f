/* One side of a comparison: a capture, and what is selected in it. */
#pragma once

#include "analyzer/gui/scope/open_capture.h"
#include "analyzer/model/selection.h"

enum {
    BT_BEFORE,
    BT_AFTER,
    BT_SIDES,
};

struct bt_compare_side {
    struct bt_open_capture *open;
    struct bt_selection selection;
    size_t instances; /* as in struct bt_runs */
    char *what;       /* `1.25–3.00 s, on main 412`; "" for the whole. Any bytes. */
};

/* Takes a reference and a copy. `selection` may be NULL for the whole capture. */
void bt_compare_side_init(struct bt_compare_side *side, struct bt_open_capture *open,
                          const struct bt_selection *selection);
/* `to` is not yet initialised. */
void bt_compare_side_copy(struct bt_compare_side *to, const struct bt_compare_side *from);
/* Accepts `{0}`, and leaves that. */
void bt_compare_side_deinit(struct bt_compare_side *side);

/* Whether both are the same time and threads of one capture. */
bool bt_compare_sides_are_same(const struct bt_compare_side *sides);
/* The capture's name with `what`, for the caller to free. */
char *bt_compare_side_title(const struct bt_compare_side *side);
