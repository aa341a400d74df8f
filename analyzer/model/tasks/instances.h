/* Single zones, where tables have only their sums. */
#pragma once

#include "analyzer/model/selection.h"

struct bt_listed_zone {
    struct bt_event event;
    uint32_t track;
};

struct bt_zone_list {
    BT_ARRAY(struct bt_listed_zone) zones; /* in order of time, outer ones first */
    uint64_t count;                        /* with those that the limit left out */
};

struct bt_zone_query {
    const char *name;    /* NULL for all */
    int64_t longer_than; /* 0 for all */
    size_t limit;        /* the longest are kept */
};

/* The zones, async zones and spans that touch the selection's range on its threads, whatever its
 * metric. Call bt_zone_list_deinit after a failure too. */
bool bt_zone_list_init(struct bt_zone_list *list, const struct bt_capture *capture,
                       const struct bt_selection *selection, struct bt_zone_query query,
                       const struct bt_progress *progress, struct bt_error *error);
void bt_zone_list_deinit(struct bt_zone_list *list);

/* The track's event with these edges. False when there is none. */
bool bt_zone_find(const struct bt_capture *capture, uint32_t track, struct bt_range edges,
                  struct bt_event *zone);
