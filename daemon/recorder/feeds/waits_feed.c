/* Gives long waits their stacks, without privilege: while a thread is asleep, /proc tells its sp
 * and pc, and its stack holds still. awaited.h says what it waits for. */
#include "daemon/recorder/feed.h"
#include "daemon/recorder/feeds/awaited.h"
#include "daemon/recorder/tracking/samples.h"
#include "daemon/recorder/tracking/states.h"
#include "daemon/sources/procfs.h"

/* Of younger waits one is read in each pass, which finds code that waits briefly again and again.
 */
#define YOUNG_WAIT (4 * BT_MILLISECOND)
#define SHORTEST_INTERVAL (BT_PASS_INTERVAL / 3)
/* A thread that was woken this recently may well be asleep again. */
#define JUST_WOKEN (200 * BT_MICROSECOND)
/* For this long, a wait is checked on, to tell a thread that sleeps from one that gets no CPU. */
#define WATCHED_WAIT BT_SECOND
/* Threads are read one after the other, so a circle of younger waits may never have been one. */
#define DEADLOCKED_WAIT (50 * BT_MILLISECOND)

/* A read takes up to 50 µs, and a pool of threads can start thousands of waits a second. So reads
 * are rationed, and the oldest waits come first. */
#define TIME_PER_READ (5 * BT_MILLISECOND)
#define MOST_SAVED_UP (512 * TIME_PER_READ)

enum {
    FIRST_READ = 16 << 10,
    LARGEST_READ = 1 << 20,
    CHECKS_PER_PASS = 2,
    ATTEMPTS_IN_PASSING = 4,
    LONGEST_CIRCLE = 16,
};

struct waits {
    struct bt_recording *recording;
    int64_t polled_at;
    int64_t paid_until;
    BT_ARRAY(struct bt_live_thread *) unread, watched;
};

static void *create(struct bt_feed_context *context)
{
    return context;
}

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
    bt_array_deinit(&waits->unread);
    bt_array_deinit(&waits->watched);
    free(waits);
}

static bool is_asleep(struct bt_recording *recording, struct bt_live_thread *thread,
                      struct bt_proc_call *call)
{
    enum bt_proc_sleep sleep = bt_proc_read_sleep(thread->identity.pid, thread->identity.tid, call);
    *(sleep == BT_PROC_AWAKE ? &thread->seen_awake_at : &thread->seen_asleep_at) = bt_system_now();
    if (sleep == BT_PROC_FORBIDDEN)
        bt_info_warn(&recording->info, "Some waits have no stack, since kernel.yama.ptrace_scope "
                                       "or a sandbox keeps the monitor from reading them.");
    if (sleep == BT_PROC_PRIVATE)
        bt_info_warn(&recording->info,
                     "The waits of %s have no stacks, and its I/O is not counted: it is not "
                     "dumpable (PR_SET_DUMPABLE), or has changed its user. Root can read both.",
                     thread->process->name);
    return sleep == BT_PROC_ASLEEP;
}

static void read_stack(struct bt_recording *recording, struct bt_live_thread *thread)
{
    const struct bt_address_space *space = &thread->process->space;
    struct bt_proc_call call;
    thread->wait_read_at = bt_system_now();
    if (!is_asleep(recording, thread, &call))
        return;
    struct bt_registers registers;
    bt_registers_from_sp_and_pc(&registers, bt_address_space_architecture(space), call.sp, call.pc);
    for (size_t size = FIRST_READ;; size *= 8) {
        BT_AUTO_FREE void *stack = bt_reallocate(NULL, size, 1);
        size_t got = bt_system->read_memory(thread->identity.tid, call.sp, stack, size);
        int64_t read_at = bt_system_now();
        struct bt_unwound unwound = bt_unwind(recording->unwinder, space, &registers, stack, got);
        if (unwound.end != BT_UNWIND_COPY_ENDED || got < size || size >= LARGEST_READ) {
            bt_set_wait_stack(thread, &unwound, read_at);
            bt_find_awaited(recording, thread, &call);
            return;
        }
    }
}

/* A wait on a fast disk is over within tens of µs, so by now the thread is in another one, or in
 * none. The copy is good when the thread is found asleep at the same place before and after it. */
static bool read_stack_in_passing(struct bt_recording *recording, struct bt_live_thread *thread)
{
    const struct bt_address_space *space = &thread->process->space;
    BT_AUTO_FREE void *stack = bt_reallocate(NULL, FIRST_READ, 1);
    for (int attempt = 0; attempt < ATTEMPTS_IN_PASSING; attempt++) {
        /* The thread may be waiting for this very CPU. */
        if (attempt)
            nanosleep(&(struct timespec){.tv_nsec = 20 * BT_MICROSECOND}, NULL);
        struct bt_proc_call call, later;
        int64_t read_at = bt_system_now();
        if (!is_asleep(recording, thread, &call))
            continue;
        size_t got = bt_system->read_memory(thread->identity.tid, call.sp, stack, FIRST_READ);
        if (!is_asleep(recording, thread, &later) || later.sp != call.sp || later.pc != call.pc)
            continue;
        struct bt_registers registers;
        bt_registers_from_sp_and_pc(&registers, bt_address_space_architecture(space), call.sp,
                                    call.pc);
        struct bt_unwound unwound = bt_unwind(recording->unwinder, space, &registers, stack, got);
        if (unwound.end == BT_UNWIND_COPY_ENDED && got == FIRST_READ) {
            if (thread->state == BT_STATE_BLOCKED)
                read_stack(recording, thread);
            return true;
        }
        bt_set_wait_stack(thread, &unwound, read_at);
        bt_find_awaited(recording, thread, &later);
        thread->wait_is_confirmed = !(recording->state_flags & BT_TRACK_ESTIMATED);
        return true;
    }
    return false;
}

static int by_age(const void *left, const void *right)
{
    struct bt_live_thread *const *a = left, *const *b = right;
    return BT_COMPARE((*a)->since, (*b)->since);
}

static int by_last_check(const void *left, const void *right)
{
    struct bt_live_thread *const *a = left, *const *b = right;
    return BT_COMPARE((*a)->seen_asleep_at, (*b)->seen_asleep_at);
}

static void find_waits(struct waits *waits, int64_t now)
{
    /* Estimated states come from polling, which already tells asleep from runnable. */
    bool has_switches = !(waits->recording->state_flags & BT_TRACK_ESTIMATED);
    waits->unread.count = waits->watched.count = 0;
    size_t position = 0;
    for (struct bt_live_thread *thread; (thread = bt_next_thread(waits->recording, &position));) {
        if (!has_switches)
            thread->seen_awake_at = 0;
        bt_confirm_waking(waits->recording, thread, now);
        bool is_blocked = thread->state == BT_STATE_BLOCKED;
        /* The monitor's own waking may have switched a thread, which says nothing of its waits. */
        bool was_just_woken =
            now - thread->since < JUST_WOKEN && now - thread->woken_at < YOUNG_WAIT;
        bool may_be_blocked = is_blocked || (has_switches && was_just_woken);
        if (may_be_blocked && !thread->wait_read_at)
            bt_array_push(&waits->unread, thread);
        else if (is_blocked && has_switches && now - thread->since < WATCHED_WAIT)
            bt_array_push(&waits->watched, thread);
    }
    bt_array_sort(&waits->unread, by_age);
    bt_array_sort(&waits->watched, by_last_check);
}

static void advance(void *shared, void *state, int64_t now)
{
    struct bt_feed_context *context = shared;
    struct waits *waits = state;
    if (waits->recording->is_asleep && !waits->unread.count)
        return;
    /* Passes come far more often than this under a high rate. */
    if (now - waits->polled_at < SHORTEST_INTERVAL) {
        bt_feed_pass_within(context, waits->polled_at + BT_PASS_INTERVAL - now);
        return;
    }
    waits->polled_at = now;
    find_waits(waits, now);
    if (waits->unread.count || waits->watched.count)
        bt_feed_pass_within(context, BT_PASS_INTERVAL);
    waits->paid_until = BT_MAX(waits->paid_until, now - MOST_SAVED_UP);
    for (size_t i = 0; i < waits->unread.count && waits->paid_until < now; i++) {
        bool is_young = now - waits->unread.items[i]->since < YOUNG_WAIT;
        /* The agent has just told of one of its waits, and will most likely tell of this one. */
        if (is_young && now - waits->unread.items[i]->last_told_at < BT_PASS_INTERVAL)
            continue;
        waits->paid_until += TIME_PER_READ;
        if (is_young) {
            if (!read_stack_in_passing(waits->recording, waits->unread.items[i]))
                bt_feed_pass_within(context, SHORTEST_INTERVAL);
            break;
        }
        read_stack(waits->recording, waits->unread.items[i]);
    }
    for (size_t i = 0; i < BT_MIN(waits->watched.count, CHECKS_PER_PASS); i++)
        is_asleep(waits->recording, waits->watched.items[i], &(struct bt_proc_call){0});
}

/* The thread without which this one cannot go on, or NULL. */
static struct bt_live_thread *blocker_of(const struct bt_recording *recording,
                                         const struct bt_live_thread *thread, int64_t now)
{
    bool is_stuck = thread->state == BT_STATE_BLOCKED && now - thread->since >= DEADLOCKED_WAIT &&
                    thread->awaited.peer.serial && !thread->awaited.has_timeout;
    return is_stuck ? bt_find_thread(recording, thread->awaited.peer.tid) : NULL;
}

/* A circle is told of once, from its lowest thread id. */
static void warn_of_deadlock(const struct bt_recording *recording,
                             const struct bt_live_thread *first, struct bt_chunk *tail, int64_t now)
{
    BT_AUTO_BUFFER text = {0};
    const struct bt_live_thread *thread = first;
    for (int i = 0; i < LONGEST_CIRCLE && (thread = blocker_of(recording, thread, now)) &&
                    thread->identity.tid >= first->identity.tid;
         i++) {
        bt_buffer_add_format(&text, "%s %s (tid %d)", i ? ", which waits for" : "waits for",
                             thread->identity.name, thread->identity.tid);
        if (thread != first)
            continue;
        BT_AUTO_FREE char *circle = bt_buffer_take_text(&text);
        bt_info_warn(&tail->capture->info, "A deadlock: %s (tid %d) %s.", first->identity.name,
                     first->identity.tid, circle);
        return;
    }
}

/* A lock may have changed hands since a wait for it was read. */
static void complete(void *shared, void *state, struct bt_chunk *tail, int64_t now)
{
    (void)shared;
    struct bt_recording *recording = ((struct waits *)state)->recording;
    struct bt_proc_call call;
    struct bt_live_thread *thread;
    for (size_t position = 0; (thread = bt_next_thread(recording, &position));) {
        if (thread->state == BT_STATE_BLOCKED && thread->awaited.peer.serial &&
            is_asleep(recording, thread, &call))
            bt_find_awaited(recording, thread, &call);
    }
    for (size_t position = 0; (thread = bt_next_thread(recording, &position));)
        warn_of_deadlock(recording, thread, tail, now);
}

const struct bt_feed bt_waits_feed = {
    .create = create, .start = start, .stop = stop, .advance = advance, .complete = complete};
