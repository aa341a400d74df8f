/* Stands in front of libc's locks, conditions, semaphores and sleeps. Each hook makes exactly the
 * call that the program asked for, once. It only looks at the lock first, so every type of mutex
 * behaves as before; and one that need not wait ends in a jump. */
#include "daemon/agent/waits/loops.h"
#include "daemon/agent/waits/next.h"
#include "daemon/agent/waits/waits.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>
#include <unistd.h>

#define PEEK(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

/* glibc's layouts, which its static initialisers have fixed. A wrong guess only misses a wait. */
BT_WAITS_INLINE bool is_held_by_another(const void *lock)
{
    const pthread_mutex_t *mutex = lock;
    return PEEK(mutex->__data.__lock) &&
           !(bt_known_tid && PEEK(mutex->__data.__owner) == bt_known_tid);
}

#define HAS_WRITER(lock) (PEEK((lock)->__data.__readers) & 2)
#define HAS_READER_OR_WRITER(lock) (PEEK((lock)->__data.__readers) & ~1U)
#define MAY_BLOCK(semaphore) ((int)PEEK((semaphore)->__align) <= 0)

/* These keep the time of an older ABI, with another layout. A hook that has only the newer version,
 * and not as a default, is passed over by a program that asks for any other. */
#if defined __x86_64__ || defined __i386__
#define HOOK_NEWER_ONLY(name) HOOK_LAST_VERSION(name, "GLIBC_2.3.2")
#define OLDER_VERSION (sizeof(long) == 8 ? "GLIBC_2.2.5" : "GLIBC_2.0")

/* Before glibc 2.36, RTLD_NEXT finds the older. */
static void *find_newer(const char *name)
{
    BT_KEEP_ERRNO;
    void *found = bt_find_next(name);
    return found == dlvsym(RTLD_NEXT, name, OLDER_VERSION) ? dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2")
                                                           : found;
}
#else
#define HOOK_NEWER_ONLY(name)
#define find_newer bt_find_next
#endif

#define HOOK_CLOCKED(name) HOOK_VERSION(name, "GLIBC_2.30") HOOK_LAST_VERSION(name, "GLIBC_2.34")

/* `before` is a statement; the rest initialise a struct bt_timed_wait. */
#define WAIT_BY(find, name, parameters, arguments, before, may_block, ...)                         \
    NEXT_BY(find, name)                                                                            \
    BT_EXPORT int name parameters                                                                  \
    {                                                                                              \
        __typeof__(name) *next = NEXT(name);                                                       \
        before;                                                                                    \
        if (!BT_UNLIKELY(may_block) || !bt_waits_are_timed())                                      \
            return next arguments;                                                                 \
        struct bt_timed_wait wait = {.kind = __VA_ARGS__};                                         \
        bt_wait_begin(&wait);                                                                      \
        int result = next arguments;                                                               \
        bt_wait_end(&wait, result == 0);                                                           \
        return result;                                                                             \
    }

#define WAKE_BY(find, name, type, note)                                                            \
    NEXT_BY(find, name)                                                                            \
    BT_EXPORT int name(type *object) /* NOLINT(bugprone-macro-parentheses): a type */              \
    {                                                                                              \
        note(object);                                                                              \
        return NEXT(name)(object);                                                                 \
    }

#define WAKE(...) WAKE_BY(bt_find_next, __VA_ARGS__)
#define WAIT(...) WAIT_BY(bt_find_next, __VA_ARGS__)

/* ---- Locks ---- */

#define LOCK(name, parameters, arguments, is_taken)                                                \
    WAIT(name, parameters, arguments, , is_taken(lock), BT_WIRE_FOR_LOCK, .object = lock)

typedef const struct timespec *moment;

// clang-format off
LOCK(pthread_mutex_lock, (pthread_mutex_t *lock), (lock), is_held_by_another)
LOCK(pthread_mutex_timedlock, (pthread_mutex_t *lock, moment until), (lock, until),
     is_held_by_another)
LOCK(pthread_mutex_clocklock, (pthread_mutex_t *lock, clockid_t clock, moment until),
     (lock, clock, until), is_held_by_another)
HOOK_CLOCKED(pthread_mutex_clocklock)
LOCK(mtx_lock, (mtx_t *lock), (lock), is_held_by_another)
LOCK(pthread_rwlock_rdlock, (pthread_rwlock_t *lock), (lock), HAS_WRITER)
LOCK(pthread_rwlock_wrlock, (pthread_rwlock_t *lock), (lock), HAS_READER_OR_WRITER)
WAKE(pthread_mutex_unlock, pthread_mutex_t, bt_note_release)
WAKE(mtx_unlock, mtx_t, bt_note_release)
WAKE(pthread_rwlock_unlock, pthread_rwlock_t, bt_note_release)

/* ---- Conditions, semaphores, barriers and joins ---- */

#define CONDITION(find, name, parameters, arguments)                                               \
    NEXT_BY(find, name)                                                                            \
    BT_EXPORT int name parameters                                                                  \
    {                                                                                              \
        __typeof__(name) *next = NEXT(name);                                                       \
        bt_note_release(lock);                                                                     \
        bool is_parked = bt_loop_park(), is_timed = bt_waits_are_timed();                          \
        if (!is_parked && !is_timed)                                                               \
            return next arguments;                                                                 \
        struct bt_timed_wait wait = {.kind = BT_WIRE_FOR_SIGNAL, .object = condition};             \
        if (is_timed)                                                                              \
            bt_wait_begin(&wait);                                                                  \
        int result = next arguments;                                                               \
        if (is_timed)                                                                              \
            bt_wait_end(&wait, result == 0);                                                       \
        if (is_parked)                                                                             \
            bt_loop_unpark();                                                                      \
        return result;                                                                             \
    }

CONDITION(find_newer, pthread_cond_wait, (pthread_cond_t *condition, pthread_mutex_t *lock),
          (condition, lock))
CONDITION(find_newer, pthread_cond_timedwait,
          (pthread_cond_t *condition, pthread_mutex_t *lock, moment until),
          (condition, lock, until))
CONDITION(bt_find_next, pthread_cond_clockwait,
          (pthread_cond_t *condition, pthread_mutex_t *lock, clockid_t clock, moment until),
          (condition, lock, clock, until))
HOOK_CLOCKED(pthread_cond_clockwait)
CONDITION(bt_find_next, cnd_wait, (cnd_t *condition, mtx_t *lock), (condition, lock))
CONDITION(bt_find_next, cnd_timedwait, (cnd_t *condition, mtx_t *lock, moment until),
          (condition, lock, until))
WAKE_BY(find_newer, pthread_cond_signal, pthread_cond_t, bt_note_signal)
WAKE_BY(find_newer, pthread_cond_broadcast, pthread_cond_t, bt_note_signal)
WAKE(cnd_signal, cnd_t, bt_note_signal)
WAKE(cnd_broadcast, cnd_t, bt_note_signal)
HOOK_NEWER_ONLY(pthread_cond_wait)
HOOK_NEWER_ONLY(pthread_cond_timedwait)
HOOK_NEWER_ONLY(pthread_cond_signal)
HOOK_NEWER_ONLY(pthread_cond_broadcast)

/* i386 has three versions of these, with two layouts. */
#ifndef __i386__
#define SEMAPHORE(name, parameters, arguments)                                                     \
    WAIT(name, parameters, arguments, , MAY_BLOCK(semaphore), BT_WIRE_FOR_SIGNAL,                  \
         .object = semaphore)

SEMAPHORE(sem_wait, (sem_t *semaphore), (semaphore))
SEMAPHORE(sem_timedwait, (sem_t *semaphore, moment until), (semaphore, until))
SEMAPHORE(sem_clockwait, (sem_t *semaphore, clockid_t clock, moment until),
          (semaphore, clock, until))
HOOK_CLOCKED(sem_clockwait)
WAKE(sem_post, sem_t, bt_note_signal)
#endif

/* To arrive is to signal, and the last to arrive ends the wait of the others. */
WAIT(pthread_barrier_wait, (pthread_barrier_t *barrier), (barrier), bt_note_signal(barrier), true,
     BT_WIRE_FOR_SIGNAL, .object = barrier)
WAIT(pthread_join, (pthread_t thread, void **value), (thread, value), , true, BT_WIRE_FOR_THREAD,
     .peer = bt_tid_of(thread))

/* ---- What paces a frame. Only the stack is wanted. ---- */

#define SLEEP(name, parameters, arguments)                                                         \
    WAIT(name, parameters, arguments, , true, BT_WIRE_FOR_TIME)

SLEEP(usleep, (useconds_t length), (length))
SLEEP(nanosleep, (moment length, struct timespec *rest), (length, rest))
SLEEP(clock_nanosleep, (clockid_t clock, int flags, moment length, struct timespec *rest),
      (clock, flags, length, rest))
// clang-format on
