#include "daemon/recorder/saving/saver.h"

#include "common/base/units.h"
#include "daemon/recorder/saving/assembly.h"
#include "daemon/recorder/saving/spool.h"
#include "daemon/recorder/worker.h"
#include "daemon/store/store.h"

#include <errno.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    WRITER_NICENESS = 5
};

static bool is_awaited(const struct bt_job *job)
{
    return job->kind != BT_JOB_NAME && job->kind != BT_JOB_SPOOL;
}

static char *save_ring(struct bt_saver *saver, struct bt_job *job, struct bt_error *error)
{
    BT_CLEANUP(bt_assembly_deinit) struct bt_assembly assembly;
    bt_assembly_init(&assembly, saver->names, &saver->cpu);
    BT_CLEANUP(bt_hot_code_deinit) struct bt_hot_code code = {0};
    assembly.addresses.hot_code = &code;
    bt_assembly_add_window(&assembly, &job->chunks, job->whole_from, &job->info);
    int64_t time = BT_MAX(BT_MIN(job->trigger_time, job->info.end - 1), job->info.start);
    bt_assembly_mark(&assembly, BT_MARK_TRIGGER, (struct bt_range){time, time}, job->trigger);
    bt_assembly_finish(&assembly, &job->info);
    bt_heat_add(&code.heat, assembly.capture);
    bt_hot_code_keep(&code, saver->names, &saver->snapshots, assembly.capture, BT_CODE_OF_TRIGGER);
    bt_info_copy(&job->info, &assembly.capture->info);

    struct bt_stored stored;
    return bt_store_save(saver->store, assembly.capture, &stored, error) ? bt_copy_text(stored.name)
                                                                         : NULL;
}

static void spool(struct bt_saver *saver, const struct bt_job *job)
{
    bt_array_for_each(chunk, &job->chunks)
        bt_spool_add(saver->spool, saver->names, &saver->cpu, *chunk);
}

static void save(struct bt_saver *saver, struct bt_job *job)
{
    struct bt_error error;
    if (saver->spool) {
        spool(saver, job);
        job->name = bt_spool_finish(saver->spool, &job->info, &error);
    } else {
        job->name = save_ring(saver, job, &error);
    }
    if (!job->name)
        bt_job_fail(job, &error);
    /* The file has the figure, from which a reader warns; this is for whoever waits for the save.
     */
    if (job->info.lost_samples)
        bt_info_warn(&job->info,
                     "%s samples were lost, since the monitor fell behind; a lower --rate helps.",
                     bt_show_count((uint64_t)job->info.lost_samples).text);
    saver->captures += job->name != NULL;
    saver->last_save_failed = !job->name;
    bt_job_release_chunks(job);
}

static void do_job(struct bt_saver *saver, struct bt_job *job)
{
    struct bt_error error;
    switch (job->kind) {
    case BT_JOB_OPEN:
        if (!(saver->spool = bt_spool_create(job->request->output_path, &error)))
            bt_job_fail(job, &error);
        break;
    case BT_JOB_NAME:
        /* A save that waits behind this has the chunk too, and after the finish nobody asks. */
        if (bt_names_are_awaited(saver->names))
            break;
        bt_prepare_names(saver->names, job->chunks.items[0]);
        bt_snapshots_take(&saver->snapshots, saver->names, job->chunks.items[0]);
        break;
    case BT_JOB_SPOOL:
        spool(saver, job);
        break;
    case BT_JOB_SAVE:
        save(saver, job);
        break;
    default:
        bt_spool_destroy(saver->spool);
        bt_snapshots_deinit(&saver->snapshots);
        bt_names_rest(saver->names);
        malloc_trim(0);
        break;
    }
}

static void *run(void *argument)
{
    struct bt_saver *saver = argument;
    /* This thread alone, and the helper that it starts. Both can wait; the program and the drain
     * cannot. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + WRITER_NICENESS);
    for (bool is_last = false; !is_last;) {
        TEMP_FAILURE_RETRY(sem_wait(&saver->jobs));
        struct bt_job *job = bt_job_queue_take(&saver->waiting);
        do_job(saver, job);
        bool is_save = job->kind == BT_JOB_SAVE;
        is_last = job->kind == BT_JOB_FINISH;
        if (is_awaited(job)) {
            bt_names_remove_waiter(saver->names);
            bt_job_queue_add(saver->done, job);
        } else {
            saver->backlog -= bt_chunk_size(job->chunks.items[0]);
            bt_job_destroy(job);
        }
        /* Or the memory of the largest capture ever saved would stay with the monitor. */
        if (is_save)
            malloc_trim(0);
    }
    return NULL;
}

static void count_job(void *jobs)
{
    sem_post(jobs);
}

static void free_saver(struct bt_saver *saver)
{
    bt_names_destroy(saver->names);
    sem_destroy(&saver->jobs);
    free(saver);
}

struct bt_saver *bt_saver_create(struct bt_store *store, struct bt_job_queue *done,
                                 struct bt_error *error)
{
    struct bt_saver *saver = bt_new(struct bt_saver);
    saver->store = store;
    saver->names = bt_names_create();
    saver->waiting =
        (struct bt_job_queue){count_job, &saver->jobs, .lock = PTHREAD_MUTEX_INITIALIZER};
    saver->done = done;
    sem_init(&saver->jobs, 0, 0);
    if (bt_worker_start(&saver->thread, "writer", run, saver, error))
        return saver;
    free_saver(saver);
    return NULL;
}

void bt_saver_destroy(struct bt_saver *saver)
{
    pthread_join(saver->thread, NULL);
    free_saver(saver);
}

void bt_saver_submit(struct bt_saver *saver, struct bt_job *job)
{
    job->saver = saver;
    saver->saves_under_way += job->kind == BT_JOB_SAVE;
    if (is_awaited(job))
        bt_names_add_waiter(saver->names);
    else
        saver->backlog += bt_chunk_size(job->chunks.items[0]);
    bt_job_queue_add(&saver->waiting, job);
}
