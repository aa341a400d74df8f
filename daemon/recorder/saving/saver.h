/* One recording's writer thread: it names addresses ahead of time, and turns chunks into files.
 *
 * Each recording has its own, with its own names helper, so that a stalled path or a slow debug
 * file holds up no other. Jobs are done in order, but a save does not wait for those that only
 * name.
 */
#pragma once

#include "daemon/recorder/jobs.h"
#include "daemon/recorder/saving/hot_code.h"

#include <semaphore.h>

struct bt_saver {
    /* Set before the first chunk is submitted. */
    struct bt_series cpu;
    struct bt_spool *spool; /* NULL when the recording keeps a ring */

    /* Any thread may read these. */
    atomic_uint_fast64_t backlog; /* bytes of the chunks that wait to be named or spooled */
    atomic_uint_fast64_t captures;
    atomic_uint saves_under_way; /* until the loop has reported them */
    atomic_bool last_save_failed;

    struct bt_store *store;
    struct bt_names *names;
    struct bt_snapshots snapshots; /* of a ring's generated code */
    struct bt_job_queue waiting, *done;
    sem_t jobs;
    pthread_t thread;
};

/* Jobs go to `done` afterwards. */
struct bt_saver *bt_saver_create(struct bt_store *store, struct bt_job_queue *done,
                                 struct bt_error *error);
/* Once its BT_JOB_FINISH is done. */
void bt_saver_destroy(struct bt_saver *saver);

void bt_saver_submit(struct bt_saver *saver, struct bt_job *job);
