#include "analyzer/model/timeline/parallel.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define MOST_HELPERS 7

struct jobs {
    size_t count;
    void (*job)(void *context, size_t index);
    void *context;
    atomic_size_t next;
};

static void *work(void *argument)
{
    struct jobs *jobs = argument;
    for (size_t index; (index = atomic_fetch_add(&jobs->next, 1)) < jobs->count;)
        jobs->job(jobs->context, index);
    return NULL;
}

void bt_run_in_parallel(size_t count, void (*job)(void *context, size_t index), void *context)
{
    struct jobs jobs = {count, job, context, 0};
    pthread_t helpers[MOST_HELPERS];
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    size_t started = 0;
    while (started < MOST_HELPERS && started + 1 < count && (long)started + 1 < cpus &&
           pthread_create(&helpers[started], NULL, work, &jobs) == 0)
        started++;
    work(&jobs);
    while (started)
        pthread_join(helpers[--started], NULL);
}
