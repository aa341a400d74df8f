/* Stands in front of the calls that start threads, so that each gets its timer and its entry. */
#include "daemon/agent/agent.h"
#include "daemon/agent/lookup.h"
#include "daemon/agent/sampling/sampler.h"
#include "daemon/agent/waits/waits.h"

#include <pthread.h>
#include <threads.h>

/* Ends in a jump, and so leaves no frame of the agent's in the thread's stacks. */
static void *run_thread(void *entry)
{
    struct bt_sampled_thread *thread = entry;
    void *(*function)(void *) = thread->function;
    void *argument = thread->argument;
    bt_sampler_start_thread(thread);
    BT_BY_JUMP return function(argument);
}

/* NULL when the thread is to start as the program asked. */
static struct bt_sampled_thread *describe_start(const pthread_attr_t *attributes, void *function,
                                                void *argument)
{
    bt_agent_start();
    bt_waits_start();
    struct bt_sampled_thread *start = bt_sampler_prepare_thread();
    if (!start)
        return NULL;
    start->function = function;
    start->argument = argument;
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
    struct bt_sampled_thread *start = describe_start(attributes, function, argument);
    if (!start)
        return next(thread, attributes, function, argument);
    int result = next(thread, attributes, run_thread, start);
    if (result != 0)
        bt_thread_give_back(start);
    return result;
}

/* libc's own goes to pthread_create directly. The function's int comes back in the same register as
 * a pointer would. */
BT_EXPORT int thrd_create(thrd_t *thread, thrd_start_t function, void *argument)
{
    static _Atomic(__typeof__(thrd_create) *) next;
    if (!next)
        next = bt_find_next("thrd_create");
    struct bt_sampled_thread *start = describe_start(NULL, function, argument);
    if (!start)
        return next(thread, function, argument);
    int result = next(thread, (thrd_start_t)(void *)run_thread, start);
    if (result != thrd_success)
        bt_thread_give_back(start);
    return result;
}
