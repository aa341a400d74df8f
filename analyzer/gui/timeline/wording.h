/* The words for what a timeline shows, shared by its drawing and its hover card. */
#pragma once

#include "analyzer/gui/widgets/palette.h"
#include "analyzer/model/timeline/lanes.h"
#include "common/base/units.h"

struct bt_meaning {
    const char *name;
    enum bt_colour colour;
};

/* `state` is an event's, flags and all. */
struct bt_meaning bt_state_meaning(uint32_t state);
/* For a mark that `notices` holds. */
struct bt_meaning bt_notice_meaning(uint32_t mark);

/* A reading of a counter lane, with its unit. */
struct bt_shown bt_show_reading(const struct bt_lanes *lanes, const struct bt_lane *lane,
                                double value);
