/* Quotes the values of the zones that made a hitch slow, such as the asset that was loaded. */
#pragma once

#include "analyzer/model/hitches/witnesses.h"

/* For a hitch that has its explanation. `compared` are its instance and the ordinary ones around
 * it. A zone is quoted when it has a text, and holds half of the hitch's cost beyond what zones
 * with its path take in those: on the hitch's thread, or on one that was waited for. */
void bt_hitch_quote(struct bt_hitch *hitch, const struct bt_witnesses *witnesses,
                    const bt_instances *compared);
