/* The frames, the instances of a zone or the busy stretches, among which hitches are looked for. */
#pragma once

#include "analyzer/model/hitches.h"

/* Those of the selection's threads, by thread and then by time. It takes all time, since the
 * neighbours of a selected frame may lie outside the range. `left_out` is as in struct bt_hitches.
 */
bool bt_instances_list(const struct bt_capture *capture, const struct bt_selection *selection,
                       const struct bt_hitch_options *options, bt_instances *instances,
                       uint64_t *left_out, const struct bt_progress *progress,
                       struct bt_error *error);

/* The longest that holds that time, on any thread; `{0}` when none does. */
bool bt_instance_find(const struct bt_capture *capture, const struct bt_hitch_options *options,
                      int64_t time, struct bt_instance *found, const struct bt_progress *progress,
                      struct bt_error *error);
