/* Every system call that the agent makes of its own accord, as a table.
 *
 * A seccomp filter may kill the process for any call. So each row fixes the arguments that it can,
 * a filter is judged against the rows as it is installed (sandbox.h), and a row that it would not
 * allow is never made again. Nothing here uses libc, errno or the thread pointer.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* A set of these is handed on through an exec, in BT_VARIABLE_FORBIDDEN. */
enum bt_call {
    BT_CALL_ADVISE_DONT_DUMP,
    BT_CALL_ADVISE_DONT_FORK,
    BT_CALL_ADVISE_DONT_NEED,
    BT_CALL_ADVISE_WIPE_ON_FORK,
    BT_CALL_ALLOW_TRACER,
    BT_CALL_CLOSE,
    BT_CALL_CONNECT,
    BT_CALL_CREATE_MEMFD,
    BT_CALL_CREATE_SOCKET,
    BT_CALL_CREATE_TIMER,
    BT_CALL_DELETE_TIMER,
    BT_CALL_GET_CPU_SET,
    BT_CALL_GET_FILTER_MODE,
    BT_CALL_GET_LIMIT,
    BT_CALL_GET_NAME,
    BT_CALL_GET_PEER,
    BT_CALL_GET_PID,
    BT_CALL_GET_TID,
    BT_CALL_GET_USER,
    BT_CALL_GROW_MAPPING,
    BT_CALL_LOCK_FILE,
    BT_CALL_LOCK_MEMORY,
    BT_CALL_MAP_AT,
    BT_CALL_MAP_PRIVATE,
    BT_CALL_MAP_SHARED,
    BT_CALL_OPEN,
    BT_CALL_PROTECT,
    BT_CALL_PROTECT_GUARD,
    BT_CALL_RAISE,
    BT_CALL_READ,
    BT_CALL_READ_CLOCK,
    BT_CALL_READ_CPU_TIME,
    BT_CALL_READ_MEMORY,
    BT_CALL_READ_THREAD_CLOCK,
    BT_CALL_SEAL_FILE,
    BT_CALL_SEND,
    BT_CALL_SET_SIZE,
    BT_CALL_SET_TIMER,
    BT_CALL_SIGNAL_ACTION,
    BT_CALL_SIGNAL_MASK,
    BT_CALL_SIGNAL_STACK,
    BT_CALL_SLEEP,
    BT_CALL_UNLOCK_MEMORY,
    BT_CALL_UNMAP,
    /* These are only ever asked about. */
    BT_CALL_ADD_FILTER,
    BT_CALL_ADD_FILTER_BY_PRCTL,
    BT_CALL_RETURN_FROM_SIGNAL,
    BT_CALL_COUNT,
};

#define BT_CALL_BIT(call) (UINT64_C(1) << (call))
#define BT_EVERY_CALL (BT_CALL_BIT(BT_CALL_COUNT) - 1)

#define BT_ANY_ARGUMENT LONG_MIN

struct bt_call_row {
    long number;
    long arguments[6];
};

extern const struct bt_call_row bt_call_rows[BT_CALL_COUNT];

/* The arguments fill the row's BT_ANY_ARGUMENT, in order. Returns what the kernel does, so an error
 * is a small negative number; -EPERM when the call is forbidden. */
#define bt_call(call, ...) bt_call_with(call, (long[5]){__VA_ARGS__})
long bt_call_with(enum bt_call call, const long *given);

static inline bool bt_call_failed(long result)
{
    return (unsigned long)result > -4096UL;
}

/* Whatever is forbidden: for a call that the program asked for. */
long bt_call_unchecked(long number, const long arguments[6]);

void bt_calls_forbid(uint64_t calls);

extern __attribute__((visibility("hidden"))) _Alignas(8) _Atomic uint64_t bt_forbidden_calls;

static inline uint64_t bt_calls_forbidden(void)
{
    return bt_forbidden_calls;
}

/* The same for a filter that is not yet in force: waits briefly for calls that are under way. */
void bt_calls_forbid_and_wait(uint64_t calls);

/* In a forked child, which has no other threads. */
void bt_calls_forget(void);
