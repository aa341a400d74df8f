/* What the loop, the drain and the writers ask of each other. None of them waits for another: a job
 * goes into the other's queue, and is that thread's from then on. */
#pragma once

#include "daemon/recorder/recorder.h"
#include "daemon/recorder/ring/ring.h"

#include <pthread.h>

/* Somebody who waits for several jobs. Each holds a share, and the last to reach the loop answers.
 */
struct bt_batch {
    bt_saves_done *done;
    void *context;
    atomic_size_t shares;
    BT_ARRAY(struct bt_job *) saves; /* the loop's */
};

/* Takes one more share, for a caller that has one. NULL is ignored. */
struct bt_batch *bt_batch_share(struct bt_batch *batch);

/* All but BT_JOB_NAME and BT_JOB_SPOOL go on to the loop when they are done. */
enum bt_job_kind {
    /* For the drain: the functions of recorder.h. */
    BT_JOB_START,
    BT_JOB_TRIGGER,
    BT_JOB_MOMENT,
    BT_JOB_WATCH,
    BT_JOB_ENDED,
    BT_JOB_STOP,
    BT_JOB_CANCEL,
    BT_JOB_SCREEN,
    BT_JOB_CATCH_UP,
    BT_JOB_CLOSE,
    /* For a recording's writer. */
    BT_JOB_OPEN,   /* make the spool; then the job becomes a BT_JOB_START */
    BT_JOB_NAME,   /* look up the names in `chunks` */
    BT_JOB_SPOOL,  /* append `chunks` to the spool */
    BT_JOB_SAVE,   /* make a capture of `chunks`, or complete the spool with them */
    BT_JOB_FINISH, /* the last */
    /* For the loop. */
    BT_JOB_ANSWER, /* only a share in a batch */
    BT_JOB_REPORT, /* tell the viewers what `tap` has */
};

struct bt_job {
    enum bt_job_kind kind;
    struct bt_job *next;
    struct bt_saver *saver;
    struct bt_batch *batch;
    struct bt_error *error; /* NULL unless it has failed */

    pid_t pid;
    int wait_status;
    bool is_screen_locked;
    bool is_watched;
    struct bt_tap *tap;
    const struct bt_recording_request *request;
    bt_start_done *started;
    void *context;
    struct bt_recording_status status; /* after a start, and for the finish */

    const char *trigger;
    int64_t trigger_time;
    int64_t recording_start;
    bt_chunks chunks;
    int64_t whole_from[BT_QUEUE_COUNT];
    struct bt_info info; /* the capture's; afterwards, with all its warnings */
    char *name;          /* of what was saved */
};

/* BT_NEW_JOB(BT_JOB_STOP, .pid = pid) */
#define BT_NEW_JOB(...)                                                                            \
    ((struct bt_job *)bt_copy_bytes(&(struct bt_job){.kind = __VA_ARGS__}, sizeof(struct bt_job)))

void bt_job_fail(struct bt_job *job, const struct bt_error *error);
void bt_job_release_chunks(struct bt_job *job);
void bt_job_destroy(struct bt_job *job);

/* Any thread may add to a queue. Start with the first three fields. */
struct bt_job_queue {
    void (*wake)(void *context); /* for each job, on the thread that adds it */
    void *context;
    pthread_mutex_t lock;
    struct bt_job *first, *last;
};

void bt_job_queue_add(struct bt_job_queue *queue, struct bt_job *job);
/* The oldest job, or NULL. */
struct bt_job *bt_job_queue_take(struct bt_job_queue *queue);
