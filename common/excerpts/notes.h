/* For cutting.c: what the symbols say of an excerpt's instructions. */
#pragma once

#include "common/code/instruction.h"
#include "common/excerpts/excerpt.h"
#include "common/symbols/symbols.h"

/* Notes the lines, and the names of the targets that lie outside `bounds`. Those need a decoder,
 * which may be NULL. */
void bt_excerpt_add_notes(struct bt_excerpt *excerpt, struct bt_symbols *symbols,
                          struct bt_decoder *decoder, struct bt_bounds bounds);
