#include "daemon/recorder/jobs.h"

#include "daemon/recorder/live/tap.h"

struct bt_batch *bt_batch_share(struct bt_batch *batch)
{
    if (batch)
        batch->shares++;
    return batch;
}

void bt_job_fail(struct bt_job *job, const struct bt_error *error)
{
    free(job->error);
    job->error = bt_copy_bytes(error, sizeof *error);
}

void bt_job_release_chunks(struct bt_job *job)
{
    bt_array_for_each(chunk, &job->chunks)
        bt_chunk_release(*chunk);
    bt_array_deinit(&job->chunks);
}

void bt_job_destroy(struct bt_job *job)
{
    bt_job_release_chunks(job);
    bt_info_deinit(&job->info);
    bt_tap_destroy(job->tap);
    free(job->name);
    free(job->error);
    free(job);
}

void bt_job_queue_add(struct bt_job_queue *queue, struct bt_job *job)
{
    job->next = NULL;
    pthread_mutex_lock(&queue->lock);
    *(queue->first ? &queue->last->next : &queue->first) = job;
    queue->last = job;
    /* Under the lock, since the queue may be freed once its last job has been taken. */
    queue->wake(queue->context);
    pthread_mutex_unlock(&queue->lock);
}

struct bt_job *bt_job_queue_take(struct bt_job_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    struct bt_job *job = queue->first;
    if (job)
        queue->first = job->next;
    pthread_mutex_unlock(&queue->lock);
    return job;
}
