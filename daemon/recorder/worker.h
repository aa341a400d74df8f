/* Starts one of the recorder's threads. */
#pragma once

#include "common/base/error.h"

#include <pthread.h>
#include <signal.h>

/* Signals are left to the loop's thread. That also turns SIGXFSZ into a failed write. */
static inline bool bt_worker_start(pthread_t *thread, const char *name, void *(*run)(void *),
                                   void *argument, struct bt_error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code)
        return bt_fail_errno(error, code, "cannot start the %s thread", name);
    pthread_setname_np(*thread, name);
    return true;
}
