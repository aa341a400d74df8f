/* Stands in front of libc's waits for descriptors. Each hook makes the program's call once,
 * unchanged. It may be an event loop's (loops.h), and a long one has its stack sent (waits.h). */
#include "daemon/agent/sampling/sampler.h"
#include "daemon/agent/waits/loops.h"
#include "daemon/agent/waits/next.h"
#include "daemon/agent/waits/waits.h"

#include <poll.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/select.h>

#define SMALLEST_PAGE 4096
/* The kernel keeps other mappings this far from the first thread's stack. */
#define STACK_GAP (256 * SMALLEST_PAGE)

/* What `poll` and `ppoll` become under _FORTIFY_SOURCE. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
int __poll_chk(struct pollfd *files, nfds_t count, int timeout, size_t room);
int __ppoll_chk(struct pollfd *files, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t room);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* A bad pointer must give EFAULT, and asking the kernel would take a call that a filter may forbid.
 * So only what lies in the callers' frames is read. */
static bool is_on_stack(const void *bytes, size_t size)
{
    uintptr_t low = (uintptr_t)__builtin_frame_address(0), high = (low | (SMALLEST_PAGE - 1)) + 1;
    const struct bt_sampled_thread *thread = bt_own_sampled_thread();
    if (thread && low >= thread->stack_low && low < thread->stack_high)
        high = thread->stack_high;
    else if (getauxval(AT_RANDOM) - low < STACK_GAP) /* those bytes are on the first stack */
        high = getauxval(AT_RANDOM);
    return (uintptr_t)bytes >= low && (uintptr_t)bytes < high && size <= high - (uintptr_t)bytes;
}

static enum bt_wait_breadth breadth_of(nfds_t count)
{
    return count > 1 ? BT_FOR_SEVERAL_DESCRIPTORS
           : count   ? BT_FOR_ONE_DESCRIPTOR
                     : BT_FOR_NO_DESCRIPTOR;
}

/* The kernel reads no further than its table of descriptors goes, so a set may be shorter than
 * `count` says. */
static enum bt_wait_breadth breadth_of_sets(int count, const fd_set *in, const fd_set *out)
{
    if (count <= 0)
        return BT_FOR_NO_DESCRIPTOR;
    size_t size = ((size_t)count + NFDBITS - 1) / NFDBITS * sizeof(fd_mask);
    if (count > FD_SETSIZE || (in && !is_on_stack(in, size)) || (out && !is_on_stack(out, size)))
        return BT_FOR_SEVERAL_DESCRIPTORS;
    nfds_t found = 0;
    for (int first = 0; first < count && found < 2; first += NFDBITS) {
        unsigned long word = (unsigned long)((in ? in->fds_bits[first / NFDBITS] : 0) |
                                             (out ? out->fds_bits[first / NFDBITS] : 0));
        found += (nfds_t)(word != 0) + ((word & (word - 1)) != 0);
    }
    return breadth_of(found);
}

static enum bt_wait_breadth breadth_of_queue(int epoll)
{
    bt_loop_note_queue(epoll);
    return BT_FOR_A_QUEUE;
}

/* The first is for a timeout that libc reads too, the second for one that it may leave to the
 * kernel.
 */
#define LASTS(timeout, fraction) (!(timeout) || (timeout)->tv_sec || (timeout)->fraction)
#define MAY_LAST(timeout, fraction)                                                                \
    (!is_on_stack(timeout, sizeof *(timeout)) || LASTS(timeout, fraction))

#define POLL(name, parameters, arguments, breadth, lasts)                                          \
    NEXT_BY(bt_find_next, name)                                                                    \
    BT_EXPORT int name parameters                                                                  \
    {                                                                                              \
        __typeof__(name) *next = NEXT(name);                                                       \
        bool may_block = (lasts), is_loops = bt_loop_pause(BT_THIS_PLACE, breadth, may_block);     \
        bool is_timed = may_block && bt_waits_are_timed();                                         \
        if (!is_loops && !is_timed)                                                                \
            return next arguments;                                                                 \
        struct bt_timed_wait wait = {.kind = BT_WIRE_FOR_TIME};                                    \
        if (is_timed)                                                                              \
            bt_wait_begin(&wait);                                                                  \
        int result = next arguments;                                                               \
        if (is_timed)                                                                              \
            bt_wait_end(&wait, result == 0);                                                       \
        if (is_loops)                                                                              \
            bt_loop_resume();                                                                      \
        return result;                                                                             \
    }

typedef const struct timespec *moment;

// clang-format off
POLL(poll, (struct pollfd *files, nfds_t count, int timeout), (files, count, timeout),
     breadth_of(count), timeout)
POLL(__poll_chk, (struct pollfd *files, nfds_t count, int timeout, size_t room),
     (files, count, timeout, room), breadth_of(count), timeout)
POLL(ppoll, (struct pollfd *files, nfds_t count, moment timeout, const sigset_t *mask),
     (files, count, timeout, mask), breadth_of(count), LASTS(timeout, tv_nsec))
POLL(__ppoll_chk,
     (struct pollfd *files, nfds_t count, moment timeout, const sigset_t *mask, size_t room),
     (files, count, timeout, mask, room), breadth_of(count), LASTS(timeout, tv_nsec))
POLL(select, (int count, fd_set *in, fd_set *out, fd_set *failed, struct timeval *timeout),
     (count, in, out, failed, timeout), breadth_of_sets(count, in, out),
     MAY_LAST(timeout, tv_usec))
POLL(pselect,
     (int count, fd_set *in, fd_set *out, fd_set *failed, moment timeout, const sigset_t *mask),
     (count, in, out, failed, timeout, mask), breadth_of_sets(count, in, out),
     LASTS(timeout, tv_nsec))
POLL(epoll_wait, (int epoll, struct epoll_event *events, int count, int timeout),
     (epoll, events, count, timeout), breadth_of_queue(epoll), timeout)
POLL(epoll_pwait,
     (int epoll, struct epoll_event *events, int count, int timeout, const sigset_t *mask),
     (epoll, events, count, timeout, mask), breadth_of_queue(epoll), timeout)
#if __GLIBC_PREREQ(2, 35)
POLL(epoll_pwait2,
     (int epoll, struct epoll_event *events, int count, moment timeout, const sigset_t *mask),
     (epoll, events, count, timeout, mask), breadth_of_queue(epoll), MAY_LAST(timeout, tv_nsec))
HOOK_LAST_VERSION(epoll_pwait2, "GLIBC_2.35")
#endif
// clang-format on
