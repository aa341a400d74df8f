#include "daemon/agent/waits/loops.h"

#include "daemon/agent/sampling/sample_ring.h"
#include "daemon/agent/waits/waits.h"

#include <pthread.h>

#define KNOWN_PLACES 4
/* Bytes of stack by which one place may move, as under an array of descriptors that grows. */
#define SAME_DEPTH 64
/* A place that was passed once gives way to a deeper one after this many waits there. */
#define MOST_DOUBTED_WAITS 16
/* A program may do its start-up as the first tasks of its loop, which meanwhile does not block. One
 * that goes round this often without blocking never will. */
#define MOST_STARTING_TURNS 100
/* Looking up a host or logging in to a database takes a few waits for one descriptor. */
#define MOST_DOUBTED_TURNS 8
#define MOST_QUEUE_DESCRIPTORS 1024

struct loop {
    struct bt_call_place place; /* of its latest wait; all zeros before the first */
    struct bt_call_place known[KNOWN_PLACES];
    enum bt_wait_breadth breadth;
    bool has_come_round; /* to that place, so it is more than a wait during the start-up */
    uint32_t places;     /* how many have been put in `known` */
    uint32_t nested_waits;
    uint32_t starting_turns;
    uint32_t turns; /* at this place, up to MOST_DOUBTED_TURNS */
    uint32_t left_out;
    uint32_t slot; /* in the ring's header, plus one */
    int64_t busy_since;
    int64_t paid_until;
    _Atomic(struct loop *) *queue; /* its epoll's element of `last_waiters` */
    bool is_taking_turns;
    int64_t parked_at;
};

static BT_PER_THREAD struct loop own_loop;
static pthread_key_t at_thread_exit;
static atomic_bool has_started;
static _Atomic(struct loop *) last_waiters[MOST_QUEUE_DESCRIPTORS];
static atomic_bool has_shared_queue;

/* ---- What is in progress, for a capture that is taken meanwhile ---- */

/* NULL when the thread has none in this process's ring. */
static struct bt_wire_loop *own_slot(void)
{
    const struct bt_ring *ring = bt_ring_of_waits();
    struct bt_wire_loop *slot =
        ring && own_loop.slot ? &bt_wire_loops(ring->header)[own_loop.slot - 1] : NULL;
    return slot && slot->tid == (uint32_t)bt_known_tid ? slot : NULL;
}

static void claim_slot(const struct bt_ring *ring)
{
    for (uint32_t i = 0; i < BT_WIRE_MOST_LOOPS; i++) {
        _Atomic uint32_t *owner = &bt_wire_loops(ring->header)[i].tid;
        uint32_t none = 0;
        if (!*owner && atomic_compare_exchange_strong(owner, &none, (uint32_t)bt_known_tid)) {
            own_loop.slot = i + 1;
            pthread_setspecific(at_thread_exit, &own_loop);
            return;
        }
    }
}

static void show_progress(int64_t busy_since)
{
    struct bt_wire_loop *slot = own_slot();
    if (slot)
        atomic_store_explicit(&slot->busy_since, busy_since, memory_order_relaxed);
}

static void end_thread(void *unused)
{
    (void)unused;
    struct bt_wire_loop *slot = own_slot();
    if (slot) {
        slot->busy_since = 0;
        slot->tid = 0;
    }
    own_loop = (struct loop){0};
}

void bt_loops_start(void)
{
    has_started = pthread_key_create(&at_thread_exit, end_thread) == 0;
}

void bt_loops_forget(void)
{
    own_loop = (struct loop){0};
}

/* ---- Telling of a stretch ---- */

static bool is_doubtful(void)
{
    return own_loop.breadth <= BT_FOR_ONE_DESCRIPTOR && own_loop.turns < MOST_DOUBTED_TURNS;
}

/* A loop that spins must not crowd the waits out of the ring, nor the switches out of a capture. */
static bool has_room_for_brief(const struct bt_ring *ring, int64_t now)
{
    if (own_loop.paid_until >= now || ring->header->head - ring->header->tail > ring->mask / 4)
        return false;
    if (own_loop.paid_until < now - BT_SECOND)
        own_loop.paid_until = now - BT_SECOND;
    own_loop.paid_until += BT_WIRE_BRIEF_STRETCH;
    return true;
}

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static void end_stretch(int64_t now)
{
    if (!bt_ring_of_waits() && !bt_is_borrowing_memory())
        bt_waits_start();
    struct bt_ring *ring = bt_open_ring_of_waits(), pen;
    if (!ring || !bt_waits_are_timed() || !bt_own_tid())
        return;
    if (!own_loop.slot)
        claim_slot(ring);
    struct bt_wire_stretch told = {own_loop.busy_since, now, (uint32_t)bt_known_tid,
                                   own_loop.left_out, is_doubtful()};
    if (now - told.start < BT_WIRE_BRIEF_STRETCH && !has_room_for_brief(ring, now)) {
        own_loop.left_out++;
        return;
    }
    /* The monitor believes no time that is later than its record's. */
    told.end = earlier(now, bt_clock_ask_kernel());
    told.start = earlier(told.start, told.end);
    if (bt_sample_ring_begin(ring, BT_WIRE_STRETCH, sizeof told, &pen)) {
        bt_ring_put_bytes(&pen, &told, sizeof told);
        bt_sample_ring_commit(ring);
        own_loop.left_out = 0;
    } else {
        bt_ring_count_loss(ring);
    }
}

/* ---- Which waits are the loop's ---- */

static bool is_deeper(struct bt_call_place place, struct bt_call_place than)
{
    return place.sp + SAME_DEPTH < than.sp;
}

static bool is_same_place(struct bt_call_place a, struct bt_call_place b)
{
    return a.pc == b.pc && !is_deeper(a, b) && !is_deeper(b, a);
}

static bool is_part_of_request(struct bt_call_place place, enum bt_wait_breadth breadth)
{
    if (!own_loop.place.pc || breadth > own_loop.breadth)
        return false;
    bool is_nested = breadth < own_loop.breadth
                         ? !is_deeper(own_loop.place, place)
                         : breadth <= BT_FOR_ONE_DESCRIPTOR && is_deeper(place, own_loop.place);
    return is_nested && (own_loop.has_come_round || own_loop.nested_waits++ < MOST_DOUBTED_WAITS);
}

/* Remembers it, and says whether that had been done before. */
static bool is_known(struct bt_call_place place)
{
    for (size_t i = 0; i < KNOWN_PLACES; i++) {
        if (is_same_place(own_loop.known[i], place))
            return true;
    }
    own_loop.known[own_loop.places++ % KNOWN_PLACES] = place;
    return false;
}

bool bt_loop_pause(struct bt_call_place place, enum bt_wait_breadth breadth, bool may_block)
{
    if (!has_started || !bt_rings_are_wanted(BT_WIRE_WAITS) || !bt_wait_clock_is_allowed())
        return false;
    if (is_same_place(place, own_loop.place)) {
        own_loop.has_come_round = true;
        own_loop.turns += own_loop.turns < MOST_DOUBTED_TURNS;
    } else if (!may_block && breadth != BT_FOR_A_QUEUE) {
        /* Games and encoders look for input in this way, and have no loop that waits. A loop may
         * have such a call beside its wait, for when it has work left. */
        if (!own_loop.has_come_round || breadth < own_loop.breadth ||
            is_deeper(place, own_loop.place))
            return false;
        place = own_loop.place;
    } else if (is_part_of_request(place, breadth)) {
        return false;
    } else {
        own_loop.has_come_round = is_known(place);
        own_loop.nested_waits = own_loop.turns = 0;
    }
    own_loop.place = place;
    own_loop.breadth = breadth;
    show_progress(0);
    if (own_loop.has_come_round && own_loop.busy_since) {
        BT_KEEP_ERRNO;
        end_stretch(bt_wait_clock_read());
    }
    own_loop.busy_since = 0;
    if (may_block)
        own_loop.starting_turns = MOST_STARTING_TURNS;
    if (own_loop.starting_turns == MOST_STARTING_TURNS)
        return true;
    own_loop.starting_turns++;
    return false;
}

void bt_loop_resume(void)
{
    if (!bt_wait_clock_is_allowed())
        return;
    own_loop.busy_since = bt_wait_clock_read();
    if (own_loop.has_come_round && !is_doubtful())
        show_progress(own_loop.busy_since);
}

/* ---- Threads that take turns ---- */

static bool is_taking_turns(void)
{
    return own_loop.is_taking_turns |= own_loop.queue && *own_loop.queue != &own_loop;
}

void bt_loop_note_queue(int epoll)
{
    _Atomic(struct loop *) *queue =
        (unsigned)epoll < MOST_QUEUE_DESCRIPTORS ? &last_waiters[epoll] : NULL;
    own_loop.is_taking_turns = queue == own_loop.queue && is_taking_turns();
    own_loop.queue = queue;
    if (queue && *queue != &own_loop && atomic_exchange(queue, &own_loop))
        has_shared_queue = true;
}

bool bt_loops_may_take_turns(void)
{
    return has_shared_queue;
}

static void end_turn(void)
{
    BT_KEEP_ERRNO;
    show_progress(0);
    if (own_loop.has_come_round && own_loop.busy_since && own_loop.busy_since <= own_loop.parked_at)
        end_stretch(own_loop.parked_at);
    own_loop.busy_since = 0;
}

bool bt_loop_park(void)
{
    if (!own_loop.queue || !own_loop.busy_since || !bt_wait_clock_is_allowed())
        return false;
    own_loop.parked_at = bt_wait_clock_read();
    if (is_taking_turns())
        end_turn();
    return true;
}

/* The next thread may have reached the epoll only after this one had begun to wait. */
void bt_loop_unpark(void)
{
    if (is_taking_turns()) {
        end_turn();
        bt_loop_resume();
    }
}
