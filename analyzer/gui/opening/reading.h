/* One attempt to read a file, on a worker thread. It ends with captures, or with a question whose
 * answer goes into the next attempt. */
#pragma once

#include "analyzer/formats/open.h"

#include <glib.h>

struct bt_file_order {
    char *path;
    char *binary;            /* of a gmon.out; NULL until it is known */
    bt_texts more_paths;     /* further runs of that program, to be summed */
    BT_ARRAY(size_t) chosen; /* of a file with several captures; empty until they are known */
    bool imports;
};

/* `to` is not yet initialised. */
void bt_file_order_copy(struct bt_file_order *to, const struct bt_file_order *from);
void bt_file_order_deinit(struct bt_file_order *order);

struct bt_file_outcome {
    GPtrArray *opened;  /* of BtCaptureItem, all open */
    GPtrArray *choices; /* of BtCaptureItem, in the file's order, when the user has to choose */
    bt_texts binaries;  /* likely ones, after a failure with the code BT_NEEDS_BINARY */
};

/* After success, one of `opened` and `choices` has items. Deinitialise the outcome either way. */
bool bt_file_order_read(const struct bt_file_order *order, const struct bt_progress *progress,
                        struct bt_file_outcome *outcome, struct bt_error *error);
/* A zeroed outcome is accepted. */
void bt_file_outcome_deinit(struct bt_file_outcome *outcome);
