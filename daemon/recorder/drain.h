/* The drain thread: it runs the feeds in passes, and owns every recording. These are for the loop,
 * and none waits for a pass. */
#pragma once

#include "daemon/recorder/jobs.h"

struct bt_drain;

/* Jobs go to `done` afterwards. */
struct bt_drain *bt_drain_create(struct bt_job_queue *done, struct bt_error *error);
/* Once its BT_JOB_CLOSE is done. */
void bt_drain_destroy(struct bt_drain *drain);

/* Asks for a pass. */
void bt_drain_wake(struct bt_drain *drain);

/* A job is done right after a pass, so that it finds all that happened before this call. */
void bt_drain_submit(struct bt_drain *drain, struct bt_job *job);

/* These tell what the drain last published. See recorder.h. */
void bt_drain_list(struct bt_drain *drain, bt_recording_statuses *statuses);
bool bt_drain_records(struct bt_drain *drain, pid_t pid);
