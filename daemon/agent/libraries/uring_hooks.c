/* liburing's waits, which go to the kernel without libc. None takes more than five words.
 *
 * Its io_uring_wait_cqe is inline, and calls the library only when no completion is ready. A
 * stretch of such a loop therefore lasts until it has caught up. */
#include "daemon/agent/libraries/exports.h"
#include "daemon/agent/waits/loops.h"

#include <stddef.h>

#define WORDS uintptr_t ring, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d

/* The place is that of the hook, into which this is inlined. */
BT_WRAPPER int wait_for(unsigned completions, int (*real)(WORDS), WORDS)
{
    bool is_loops = completions && bt_loop_pause(BT_THIS_PLACE, BT_FOR_A_QUEUE, true);
    int result = real(ring, a, b, c, d);
    if (is_loops)
        bt_loop_resume();
    return result;
}

/* `completions` is the argument that says how many to wait for. */
#define WAIT(name, completions)                                                                    \
    BT_WRAPPER int wrap_##name(void *real, WORDS)                                                  \
    {                                                                                              \
        return wait_for((unsigned)(completions), real, ring, a, b, c, d);                          \
    }                                                                                              \
    BT_DEFINE_EXPORT(int, name, wrap_##name, (WORDS), (ring, a, b, c, d))

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
WAIT(__io_uring_get_cqe, c)
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
WAIT(io_uring_submit_and_wait, a)
WAIT(io_uring_submit_and_wait_timeout, b)
WAIT(io_uring_wait_cqe_timeout, 1)
WAIT(io_uring_wait_cqes, b)

struct bt_export *const bt_uring_exports[] = {
    &__io_uring_get_cqe_export,
    &io_uring_submit_and_wait_export,
    &io_uring_submit_and_wait_timeout_export,
    &io_uring_wait_cqe_timeout_export,
    &io_uring_wait_cqes_export,
    NULL,
};
