/* Stands in front of the calls that start threads, so that the timer sampler gets each one. */
#include "daemon/agent/agent.h"
#include "daemon/agent/clock.h"
#include "daemon/agent/lookup.h"
#include "daemon/agent/sampler.h"

#include <pthread.h>
#include <stdlib.h>
#include <threads.h>

struct start {
    void *(*function)(void *argument);
    void *argument;
    size_t stack_size;
    int64_t time;
};

/* Ends in a jump, and so leaves no frame of the agent's in the thread's stacks. */
static void *run_thread(void *allocated)
{
    struct start start = *(struct start *)allocated;
    free(allocated);
    bt_sampler_start_thread(start.time, start.stack_size);
    return start.function(start.argument);
}

/* NULL when the thread is to start as the program asked. */
static struct start *describe_start(const pthread_attr_t *attributes, void *function,
                                    void *argument)
{
    bt_agent_start();
    BT_KEEP_ERRNO;
    struct start *start = bt_sampler_is_on() ? malloc(sizeof *start) : NULL;
    if (!start)
        return NULL;
    *start = (struct start){function, argument, .time = bt_clock_ask_kernel(CLOCK_MONOTONIC)};
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(attributes ? attributes : &defaults, &start->stack_size);
    pthread_attr_destroy(&defaults);
    return start;
}

BT_EXPORT int pthread_create(pthread_t *restrict thread, const pthread_attr_t *restrict attributes,
                             void *(*function)(void *), void *restrict argument)
{
    static _Atomic(__typeof__(pthread_create) *) next;
    if (!next)
        next = bt_find_next("pthread_create");
    struct start *start = describe_start(attributes, function, argument);
    if (!start)
        return next(thread, attributes, function, argument);
    int result = next(thread, attributes, run_thread, start);
    if (result != 0)
        free(start);
    return result;
}

/* libc's own goes to pthread_create directly. The function's int comes back in the same register as
 * a pointer would. */
BT_EXPORT int thrd_create(thrd_t *thread, thrd_start_t function, void *argument)
{
    static _Atomic(__typeof__(thrd_create) *) next;
    if (!next)
        next = bt_find_next("thrd_create");
    struct start *start = describe_start(NULL, function, argument);
    if (!start)
        return next(thread, function, argument);
    int result = next(thread, (thrd_start_t)(void *)run_thread, start);
    if (result != thrd_success)
        free(start);
    return result;
}
