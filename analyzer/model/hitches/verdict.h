/* Weighs the evidence on one hitch, and decides its cause and its finding. */
#pragma once

#include "analyzer/model/hitches/evidence.h"

/* Completes a hitch of which the first fields, up to `typical`, are set, but for its sentence.
 * `noun` is "frame" or the zone's name. `least_excess` is what it takes to make a hitch here. */
void bt_verdict_give(struct bt_hitch *hitch, const struct bt_witnesses *witnesses,
                     const struct bt_evidence *evidence, const char *noun, int64_t least_excess);
