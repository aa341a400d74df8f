/* Whether a profile is so much addresses that its reader needs names first. */
#pragma once

#include "analyzer/model/hitches.h"

/* The binary whose names would help most, or 0 when the profile reads well enough: when unnamed
 * code has under a third of its weight, and is at most half of its functions. Generated code and
 * the kernel, which no debug file names, do not count. */
uint32_t bt_most_unnamed_binary(const struct bt_profile *profile);

/* The same for the longest of the hitches that is explained by an address; 0 when there is none. */
uint32_t bt_hitches_unnamed_binary(const struct bt_hitches *hitches,
                                   const struct bt_capture *capture);
