/* Generated code that `record` has written out without a name. Its compiler may tell the name as
 * late as its exit, and then the file is written again. Start with zeros. For the writer thread. */
#pragma once

#include "daemon/names/names.h"

struct bt_late_names {
    BT_ARRAY(struct bt_code_address) addresses; /* with references to their images */
    BT_ARRAY(uint32_t) locations;               /* in step */
    struct bt_map known;                        /* by location and image */
    struct bt_map images;
};

void bt_late_names_deinit(struct bt_late_names *late);

/* Notes that a location stands for this address. Past a limit it stays unnamed. */
void bt_late_names_add(struct bt_late_names *late, uint32_t location,
                       struct bt_code_address address);

/* Whether any of the addresses has a name by now. */
bool bt_late_names_have_come(const struct bt_late_names *late, struct bt_names *names);

/* Changes the locations' functions, in a capture with the same ids. */
void bt_late_names_apply(const struct bt_late_names *late, struct bt_names *names,
                         struct bt_capture *capture);
