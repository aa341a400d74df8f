/* Roles: what a metric, a track or a warning means to the queries, apart from its wording.
 *
 * Other formats, and files of the first release, have only names. This is the one place that knows
 * what the usual ones stand for.
 */
#pragma once

#include "common/capture/capture.h"

/* Gives what has no role the one that its name implies, if any. bt_capture_finish calls it. */
void bt_assign_roles(struct bt_capture *capture);

/* The first metric with that role; 0 when there is none. */
uint32_t bt_metric_with_role(const struct bt_capture *capture, enum bt_metric_role role);

/* Whether it is the counter of the program's page faults in each second. */
bool bt_track_counts_faults(const struct bt_capture *capture, const struct bt_track *track);

/* The counter of a process that is 100 while a signal or a debugger has stopped it. */
#define BT_STOPPED_COUNTER "Stopped"
bool bt_track_shows_stops(const struct bt_capture *capture, const struct bt_track *track);

/* A warning, with the code and the subject that its words imply when it has none. The result may
 * point into `subject`. */
struct bt_warning bt_classify_warning(const struct bt_capture *capture, size_t index,
                                      bt_buffer *subject);
