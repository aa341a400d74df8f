/* Gives long waits their stacks, without privilege: while a thread is asleep, /proc tells its sp
 * and pc, and its stack holds still. */
#include "daemon/recorder/feed.h"
#include "daemon/recorder/samples.h"
#include "daemon/recorder/states.h"
#include "daemon/sources/procfs.h"

#include <errno.h>

#define SHORTEST_WAIT (4 * BT_MILLISECOND)

/* A read takes up to 50 µs, and a pool of threads can start thousands of waits a second. So reads
 * are rationed, and the oldest waits come first. */
#define TIME_PER_READ (5 * BT_MILLISECOND)
#define MOST_SAVED_UP (512 * TIME_PER_READ)

enum {
    FIRST_READ = 16 << 10,
    LARGEST_READ = 1 << 20,
};

struct waits {
    struct bt_recording *recording;
    int64_t paid_until;
    BT_ARRAY(struct bt_live_thread *) waiting;
};

static void *start(void *shared, struct bt_recording *recording)
{
    (void)shared;
    struct waits *waits = bt_new(struct waits);
    waits->recording = recording;
    return waits;
}

static void stop(void *shared, void *state)
{
    (void)shared;
    struct waits *waits = state;
    bt_array_deinit(&waits->waiting);
    free(waits);
}

static void read_stack(struct bt_recording *recording, struct bt_live_thread *thread)
{
    const struct bt_address_space *space = &thread->process->space;
    uint64_t sp, pc;
    thread->wait_read_at = bt_now();
    errno = 0;
    if (!bt_proc_read_blocked(thread->identity.pid, thread->identity.tid, &sp, &pc)) {
        if (errno == EPERM)
            bt_info_warn(&recording->info,
                         "Some waits have no stack, since kernel.yama.ptrace_scope "
                         "or a sandbox keeps the monitor from reading them.");
        return;
    }
    struct bt_registers registers;
    bt_registers_from_sp_and_pc(&registers, bt_address_space_architecture(space), sp, pc);
    for (size_t size = FIRST_READ;; size *= 8) {
        BT_AUTO_FREE void *stack = bt_reallocate(NULL, size, 1);
        size_t got = bt_proc_read_memory(thread->identity.tid, sp, stack, size);
        int64_t read_at = bt_now();
        struct bt_unwound unwound = bt_unwind(recording->unwinder, space, &registers, stack, got);
        if (unwound.end != BT_UNWIND_COPY_ENDED || got < size || size >= LARGEST_READ) {
            bt_set_wait_stack(thread, &unwound, read_at);
            return;
        }
    }
}

static int by_age(const void *left, const void *right)
{
    struct bt_live_thread *const *a = left, *const *b = right;
    return BT_COMPARE((*a)->since, (*b)->since);
}

static void advance(void *shared, void *state, int64_t now)
{
    (void)shared;
    struct waits *waits = state;
    waits->waiting.count = 0;
    size_t position = 0;
    for (struct bt_live_thread *thread; (thread = bt_next_thread(waits->recording, &position));) {
        if (thread->state == BT_STATE_BLOCKED && !thread->wait_read_at &&
            now - thread->since >= SHORTEST_WAIT)
            bt_array_push(&waits->waiting, thread);
    }
    bt_array_sort(&waits->waiting, by_age);
    waits->paid_until = BT_MAX(waits->paid_until, now - MOST_SAVED_UP);
    for (size_t i = 0; i < waits->waiting.count && waits->paid_until < now; i++) {
        waits->paid_until += TIME_PER_READ;
        read_stack(waits->recording, waits->waiting.items[i]);
    }
}

const struct bt_feed bt_waits_feed = {.start = start, .stop = stop, .advance = advance};
