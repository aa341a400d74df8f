/* The writer thread: it names addresses ahead of time, and turns chunks into files.
 *
 * The drain thread submits jobs. They are done in order, and those that the loop must hear of come
 * back to it in the same order.
 */
#pragma once

#include "daemon/recorder/recorder.h"
#include "daemon/recorder/ring/ring.h"

/* Where one recording's captures go. It lives until the recording's BT_JOB_FINISH has come back. */
struct bt_destination {
    struct bt_series cpu;
    struct bt_spool *spool; /* NULL when the recording keeps a ring */
    atomic_uint_fast64_t captures;
    atomic_uint saves_under_way;
    atomic_bool last_save_failed;
};

/* Somebody who waits for the results of several saves. */
struct bt_batch {
    bt_saves_done *done;
    void *context;
    size_t not_yet_taken;           /* the drain's */
    BT_ARRAY(struct bt_job *) jobs; /* the loop's */
};

enum bt_job_kind {
    BT_JOB_NAME,   /* look up the names in `chunks` */
    BT_JOB_SPOOL,  /* append `chunks` to the destination's spool */
    BT_JOB_SAVE,   /* make a capture of `chunks`, or complete the spool with them; comes back */
    BT_JOB_ANSWER, /* every save of `batch` is done; comes back */
    BT_JOB_FINISH, /* the recording is over; comes back */
    BT_JOB_REST,   /* nothing is recorded */
};

struct bt_job {
    enum bt_job_kind kind;
    struct bt_job *next;
    struct bt_destination *destination;
    struct bt_batch *batch;
    bt_chunks chunks;

    struct bt_info info; /* the capture's; afterwards, with all its warnings */
    const char *trigger;
    int64_t trigger_time;
    int64_t whole_from[BT_QUEUE_COUNT];
    struct bt_recording_status status;

    char *name; /* of what was saved; NULL after a failure */
    struct bt_error *error;
};

struct bt_job *bt_job_create(enum bt_job_kind kind,
                             struct bt_destination *destination) BT_RETURNS_NONNULL;
void bt_job_destroy(struct bt_job *job);

struct bt_saver;

/* `came_back` is called on the writer thread whenever there is something to collect. */
struct bt_saver *bt_saver_create(struct bt_store *store, void (*came_back)(void *context),
                                 void *context, struct bt_error *error);
/* Does the jobs that are left first. What came back must have been collected. */
void bt_saver_destroy(struct bt_saver *saver);

void bt_saver_submit(struct bt_saver *saver, struct bt_job *job);

/* Counts one of a batch's saves as submitted; after the last, its answer is. NULL is ignored. */
void bt_saver_leave_batch(struct bt_saver *saver, struct bt_batch *batch);

/* The next job that came back, which is now the caller's; or NULL. */
struct bt_job *bt_saver_collect(struct bt_saver *saver);

/* Whether a job that comes back has yet to be collected. */
bool bt_saver_is_busy(struct bt_saver *saver);

/* Bytes of the chunks that wait to be named or spooled. */
uint64_t bt_saver_backlog(struct bt_saver *saver);
