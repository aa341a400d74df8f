/* Whether a binary is the one that wrote a gmon.out, which holds neither a name nor a build id. */
#pragma once

#include "analyzer/formats/gmon/records.h"
#include "common/symbols/symbols.h"

/* Parses the loaded file as this program would have written it, and moves its addresses to those of
 * the program's symbols. A plain mismatch fails with the code BT_NEEDS_BINARY; `*doubt` is set to
 * the reason for a suspected one, or to NULL. Without `symbols` the check is quicker, and doubts
 * files that `gprof -s` wrote. */
bool bt_gmon_fit(struct bt_gmon *gmon, const struct bt_image *image, struct bt_symbols *symbols,
                 const char **doubt, struct bt_error *error);
