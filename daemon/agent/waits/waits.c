#include "daemon/agent/waits/waits.h"

#include "daemon/agent/marker.h"
#include "daemon/agent/sampling/sample_ring.h"
#include "daemon/agent/sampling/sampler.h"

#define LONGEST_STACK (64 * 1024)

#define GET(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define SET(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)

struct bt_wait_slot bt_lock_slots[1 << BT_WAIT_SLOT_BITS], bt_signal_slots[1 << BT_WAIT_SLOT_BITS];
BT_PER_THREAD pid_t bt_known_tid;
atomic_bool bt_waits_have_ring;

/* A thread pool must not flood the ring, nor crowd out the waits of a thread that draws frames. */
enum ration {
    RECORDS,
    STACKS_OF_LOCKS,
    STACKS_OF_MARKING_THREADS,
    STACKS_OF_SIGNALS,
    STACKS_OF_SLEEPS,
    RATION_COUNT,
};

static const int64_t time_for_one[RATION_COUNT] = {
    [RECORDS] = 100 * BT_MICROSECOND,
    [STACKS_OF_LOCKS] = BT_MILLISECOND,
    [STACKS_OF_MARKING_THREADS] = BT_MILLISECOND / 2,
    [STACKS_OF_SIGNALS] = BT_MILLISECOND,
    [STACKS_OF_SLEEPS] = 10 * BT_MILLISECOND,
};

static bool draw_from(enum ration ration, int64_t now)
{
    static struct {
        _Alignas(8) _Atomic int64_t paid_until;
    } rations[RATION_COUNT];
    int64_t paid_until = GET(rations[ration].paid_until);
    if (paid_until >= now)
        return false;
    paid_until = paid_until > now - BT_SECOND ? paid_until : now - BT_SECOND;
    SET(rations[ration].paid_until, paid_until + time_for_one[ration]);
    return true;
}

static atomic_bool has_started;

void bt_waits_start(void)
{
    if (GET(has_started) || !bt_rings_are_wanted(BT_WIRE_WAITS) || bt_rings_are_inherited() ||
        atomic_exchange(&has_started, true))
        return;
    bt_sandbox_look();
    if (!bt_ring_take(BT_RING_FOR_WAITS))
        return;
    bt_wait_clock_start();
    bt_waits_have_ring = true;
    bt_sampler_follow_stacks();
}

struct bt_ring *bt_open_ring_of_waits(void)
{
    struct bt_ring *ring = bt_ring_of_waits();
    if (ring && !GET(ring->header->is_closed))
        return ring;
    if (ring)
        SET(bt_waits_have_ring, false);
    return NULL;
}

void bt_waits_forget(void)
{
    /* The child may be in another time namespace. */
    if (bt_own_wait_clock.latest)
        bt_own_wait_clock = (struct bt_wait_clock){0};
    if (!atomic_exchange(&has_started, false))
        return;
    bt_waits_have_ring = false;
    bt_known_tid = 0;
    for (size_t i = 0; i < 1 << BT_WAIT_SLOT_BITS; i++) {
        if (bt_lock_slots[i].waiters || bt_signal_slots[i].waiters)
            bt_lock_slots[i].waiters = bt_signal_slots[i].waiters = 0;
    }
}

pid_t bt_tid_of(unsigned long thread)
{
    clockid_t clock;
    return thread && pthread_getcpuclockid(thread, &clock) == 0 ? ~(clock >> 3) : 0;
}

/* ---- Writing ---- */

static bool write_record(enum bt_wire_type type, const void *payload, uint32_t size, uintptr_t sp,
                         uint32_t stack_size)
{
    struct bt_ring *ring = bt_open_ring_of_waits(), pen;
    if (!ring || !bt_sample_ring_begin(ring, type, size + stack_size, &pen))
        return false;
    bt_ring_put_bytes(&pen, payload, size);
    ring->header->at_work++;
    bt_ring_put_bytes(&pen, (const void *)sp, stack_size);
    ring->header->at_work--;
    bt_sample_ring_commit(ring);
    return true;
}

/* How much of the stack from `sp` up is to be sent. The end of a coroutine's is not known. */
static uint32_t stack_to_send(const struct bt_ring *ring, enum bt_wire_wait_kind kind, uintptr_t sp,
                              int64_t now)
{
    const struct bt_sampled_thread *thread = bt_own_sampled_thread();
    enum ration ration = kind == BT_WIRE_FOR_LOCK   ? STACKS_OF_LOCKS
                         : bt_own_marker            ? STACKS_OF_MARKING_THREADS
                         : kind == BT_WIRE_FOR_TIME ? STACKS_OF_SLEEPS
                                                    : STACKS_OF_SIGNALS;
    uint32_t used = GET(ring->header->head) - GET(ring->header->tail);
    if (!thread || sp < thread->stack_low || sp >= thread->stack_high ||
        used > ring->mask / 4 * (ration <= STACKS_OF_MARKING_THREADS ? 3 : 2) ||
        !draw_from(ration, now))
        return 0;
    uintptr_t size = thread->stack_high - sp;
    return size < LONGEST_STACK ? (uint32_t)size : LONGEST_STACK;
}

/* ---- Waiting ---- */

static void find_peer(const struct bt_timed_wait *wait, int64_t end, struct bt_wire_wait *told)
{
    const struct bt_wait_slot *slot = wait->slot;
    int64_t time = slot ? GET(slot->time) : end;
    if (time < wait->start || time > end || (slot && GET(slot->object) != wait->object))
        return;
    told->peer = (uint32_t)(slot ? GET(slot->tid) : wait->peer);
    told->woken = time;
    told->held_since = slot ? GET(slot->since) : 0;
}

__attribute__((noinline)) void bt_wait_tell(const struct bt_timed_wait *wait, bool has_succeeded)
{
    struct bt_ring *ring = bt_open_ring_of_waits();
    if (!ring)
        return;
    int64_t end = bt_clock_ask_kernel();
    uintptr_t sp = BT_CALLER_SP;
    struct bt_wire_wait told = {
        .object = (uintptr_t)wait->object,
        .start = wait->start,
        .end = end,
        .tid = (uint32_t)bt_own_tid(),
        .kind = wait->kind,
        .pc = (uintptr_t)__builtin_return_address(0) - 1,
        .sp = sp,
        .frame_pointer = *(const uintptr_t *)__builtin_frame_address(0),
    };
    if (has_succeeded)
        find_peer(wait, end, &told);
    uint32_t stack_size = stack_to_send(ring, wait->kind, sp, end);
    if (!stack_size && !told.object && !told.peer)
        return;
    if (!told.tid || !(stack_size || bt_own_marker || draw_from(RECORDS, end)) ||
        !write_record(BT_WIRE_WAIT, &told, sizeof told, sp, stack_size))
        bt_ring_count_loss(ring);
}

/* ---- Ending another thread's wait ---- */

/* A waiter finds the last holder in the slot. Those before it are told of as they are replaced. */
void bt_note_release_slowly(struct bt_wait_slot *slot, const void *lock)
{
    if (GET(slot->object) != lock || !bt_waits_are_timed())
        return;
    pid_t tid = bt_own_tid();
    int64_t now = bt_wait_clock_read();
    struct bt_wire_hold hold = {(uintptr_t)lock, GET(slot->since), GET(slot->time), GET(slot->tid)};
    SET(slot->time, now);
    if (hold.tid == tid)
        return;
    SET(slot->since, hold.until);
    SET(slot->tid, tid);
    if (hold.tid && hold.until - hold.since >= BT_SHORTEST_WAIT / 2 && draw_from(RECORDS, now))
        write_record(BT_WIRE_HOLD, &hold, sizeof hold, 0, 0);
}
