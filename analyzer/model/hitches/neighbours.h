/* Holds a frame, a zone's instance or a busy stretch against those around it. */
#pragma once

#include "analyzer/model/hitches.h"
#include "common/capture/hitch_rule.h"

/* An instance, and the run of its thread's instances around it. */
struct bt_neighbours {
    const struct bt_instance *first;
    const struct bt_instance *subject;
    const struct bt_instance *end;
};

/* However short and steady the neighbours are, a hitch exceeds them by this much. */
int64_t bt_least_excess(const struct bt_hitch_options *options);

/* A quick test that spares most instances the sorting: is it far above half of its neighbours? */
bool bt_stands_out(const struct bt_hitch_options *options, struct bt_neighbours window);

/* The neighbours' median, and how far above it a hitch begins. */
int64_t bt_neighbours_typical(const struct bt_hitch_options *options, struct bt_neighbours window,
                              int64_t *least_excess);

/* Lists the subject and its ordinary neighbours, and returns the subject's index. Those that lie
 * amid slow ones may be doing the same unusual thing, as under a loading screen. */
size_t bt_neighbours_list_compared(struct bt_neighbours window, int64_t too_long,
                                   bt_instances *compared);
