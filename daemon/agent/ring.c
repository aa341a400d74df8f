#include "daemon/agent/ring.h"

#include "daemon/agent/clock.h"
#include "daemon/agent/monitor.h"
#include "daemon/agent/segments.h"
#include "daemon/agent/system/calls.h"
#include "daemon/agent/system/memory.h"
#include "daemon/agent/system/sandbox.h"

#include <sys/resource.h>

/* Pages count only once they are written, but a 32-bit program is short of addresses too. */
#define WORDS_IN(megabytes) ((megabytes) * (sizeof(void *) == 8 ? 1u << 17 : 1u << 15))
#define MOST_LARGE_RINGS 8 /* for each use */
#define FEWEST_SEGMENTS_MOVED 8
#define WORDS_MAPPED_AT_ONCE (1u << 13)
#define SAMPLE_WORDS_A_CPU (1u << 17)
/* A ring shrinks to fit the process's limits, down to room for the longest record. */
#define FEWEST_USEFUL_WORDS (1u << 15)
/* After a failure. It doubles with each one that follows. */
#define FIRST_RETRY (50 * BT_MILLISECOND)
#define MOST_DOUBLINGS 8

enum {
    UNMADE,
    TAKEN,
    FREE
};

static const struct {
    enum bt_wire_ring_kind kind;
    uint32_t words;
    uint32_t large_words; /* for the first few threads */
} uses[] = {
    [BT_RING_FOR_MARKS] = {BT_WIRE_MARKS, WORDS_IN(4), WORDS_IN(sizeof(void *) == 8 ? 32 : 4)},
    [BT_RING_FOR_CALLS] = {BT_WIRE_MARKS, WORDS_IN(4), WORDS_IN(32)},
    [BT_RING_FOR_SAMPLES] = {BT_WIRE_SAMPLES, .words = WORDS_IN(32)},
    [BT_RING_FOR_WAITS] = {BT_WIRE_WAITS, .words = WORDS_IN(1)},
};

/* A child finds it zeroed. */
static struct pool {
    _Alignas(8) _Atomic int64_t identity;
    _Alignas(8) _Atomic int64_t retry_after[BT_WIRE_WAITS + 1];
    _Atomic uint32_t failures[BT_WIRE_WAITS + 1];
    atomic_bool is_claimed;
    _Atomic(struct bt_ring *) samples, waits;
    _Atomic uint32_t large_rings[BT_RING_FOR_CALLS + 1];
    _Atomic uint32_t count; /* no ring from here on was ever made */
    struct bt_ring rings[BT_WIRE_MOST_RINGS];
} * pool;

static struct bt_wire_header *tally;
static uint32_t lineage;
static atomic_bool has_told_of_no_ring;
static atomic_bool is_wanted[BT_WIRE_WAITS + 1];

static size_t file_size(uint32_t words)
{
    return BT_WIRE_HEADER_SIZE + words * sizeof(uint64_t);
}

/* Growing a file past the process's limit would raise SIGXFSZ. */
static uint64_t largest_file(void)
{
    return bt_limit_of(RLIMIT_FSIZE, 0);
}

uint32_t bt_ring_words_that_fit(uint32_t words, uint32_t fewest)
{
    uint64_t file_room = largest_file(), memory_room = bt_memory_room() / 2;
    while (words > fewest && (file_size(words) > file_room || file_size(words) > memory_room))
        words /= 2;
    return words;
}

struct bt_wire_header *bt_ring_share(enum bt_wire_ring_kind kind, uint32_t words,
                                     void (*fill)(void *words, void *context), void *context)
{
    bool is_inherited = kind == BT_WIRE_TALLY || kind == BT_WIRE_DETOURS;
    size_t size = file_size(words);
    long fd = size <= largest_file() ? bt_call(BT_CALL_CREATE_MEMFD, (long)"backtrail-ring") : -1;
    if (fd < 0)
        return NULL;
    void *memory = NULL;
    if (bt_call(BT_CALL_SET_SIZE, fd, (long)size) == 0 && bt_call(BT_CALL_SEAL_FILE, fd) == 0 &&
        bt_call(BT_CALL_LOCK_FILE, fd) == 0)
        memory = bt_map_memory(size, fd, is_inherited ? BT_CHILD_KEEPS : BT_CHILD_HAS_NONE);
    if (memory && fill)
        fill((char *)memory + BT_WIRE_HEADER_SIZE, context);
    int64_t none = 0;
    atomic_compare_exchange_strong(&pool->identity, &none, bt_clock_ask_kernel());
    if (kind == BT_WIRE_TALLY)
        lineage = (uint32_t)pool->identity;
    if (memory)
        ((struct bt_wire_header *)memory)->lineage = lineage;
    struct bt_wire_hello hello = {BT_WIRE_VERSION, kind, .identity = pool->identity};
    if (memory && !bt_monitor_hand_over(&hello, (int)fd)) {
        bt_unmap_memory(memory, size);
        memory = NULL;
    }
    bt_call(BT_CALL_CLOSE, fd);
    return memory;
}

/* The monitor would come too late for a process that lives a few milliseconds. */
static void tell_command(void *memory, void *words)
{
    struct bt_wire_command *command = memory;
    size_t room = *(uint32_t *)words * sizeof(uint64_t) - sizeof *command, size = 0;
    long fd = bt_call(BT_CALL_OPEN, (long)"/proc/self/cmdline"), got = 0;
    if (fd < 0)
        return;
    while (size < room && (got = bt_call(BT_CALL_READ, fd, (long)(command->bytes + size),
                                         (long)(room - size))) > 0)
        size += (size_t)got;
    bt_call(BT_CALL_CLOSE, fd);
    command->size = got < 0 ? 0 : size;
}

bool bt_rings_init(void)
{
    pool = bt_map_memory(sizeof *pool, -1, BT_CHILD_FINDS_ZEROS);
    if (!pool)
        return false;
    bt_memory_claim(&pool->is_claimed);
    uint32_t words = bt_ring_words_that_fit(BT_WIRE_COMMAND_WORDS, BT_WIRE_FEWEST_WORDS);
    tally = bt_ring_share(BT_WIRE_TALLY, words, tell_command, &words);
    bool has_monitor = !bt_monitor_is_out_of_reach();
    for (size_t kind = BT_WIRE_MARKS; kind <= BT_WIRE_WAITS; kind++)
        is_wanted[kind] = has_monitor;
    return has_monitor;
}

bool bt_rings_are_inherited(void)
{
    return pool && !pool->is_claimed;
}

void bt_rings_claim(void)
{
    /* Emulators accept the advice to wipe it, and ignore it. */
    if (pool->is_claimed)
        bt_call(BT_CALL_ADVISE_DONT_NEED, (long)pool, sizeof *pool);
    bt_memory_claim(&pool->is_claimed);
}

struct bt_ring *bt_ring_of_samples(void)
{
    return pool ? pool->samples : NULL;
}

struct bt_ring *bt_ring_of_waits(void)
{
    return pool ? pool->waits : NULL;
}

struct bt_ring *bt_ring_at(size_t index)
{
    return pool && index < pool->count ? &pool->rings[index] : NULL;
}

void bt_rings_announce_exit(void)
{
    struct bt_ring *ring;
    for (size_t i = 0; (ring = bt_ring_at(i)); i++)
        if (ring->header)
            ring->header->has_exited = 1;
}

bool bt_rings_are_wanted(enum bt_wire_ring_kind kind)
{
    return atomic_load_explicit(&is_wanted[kind], memory_order_relaxed);
}

/* As many threads as there are CPUs may write to the ring of samples at once. */
static uint32_t words_for_samples(void)
{
    unsigned long set[1024 / 8 / sizeof(long)];
    long size = bt_call(BT_CALL_GET_CPU_SET, sizeof set, (long)set);
    uint32_t cpus = size > 0 ? 0 : 8, words = 2 * SAMPLE_WORDS_A_CPU;
    for (long i = 0; i < size / (long)sizeof *set; i++)
        cpus += (uint32_t)__builtin_popcountl(set[i]); // NOLINT: the kernel has written it
    while (words < cpus * SAMPLE_WORDS_A_CPU && words < uses[BT_RING_FOR_SAMPLES].words)
        words *= 2;
    return words;
}

static uint32_t words_for(enum bt_ring_use use)
{
    if (use == BT_RING_FOR_SAMPLES)
        return words_for_samples();
    uint32_t large = uses[use].large_words;
    /* Under a limit on memory, zones leave the room to the rings of further threads. */
    if (use == BT_RING_FOR_MARKS && bt_memory_room() / (2 * MOST_LARGE_RINGS) < file_size(large))
        return uses[use].words;
    return large && pool->large_rings[use]++ < MOST_LARGE_RINGS ? large : uses[use].words;
}

static bool make(struct bt_ring *ring, enum bt_ring_use use)
{
    uint32_t words = bt_ring_words_that_fit(words_for(use), FEWEST_USEFUL_WORDS);
    ring->header = bt_ring_share(uses[use].kind, words, NULL, NULL);
    if (!ring->header)
        return false;
    ring->words = (uint64_t *)((char *)ring->header + BT_WIRE_HEADER_SIZE);
    ring->mask = words - 1;
    ring->use = use;
    if (use == BT_RING_FOR_SAMPLES)
        pool->samples = ring;
    if (use == BT_RING_FOR_WAITS)
        pool->waits = ring;
    return true;
}

static bool claim(struct bt_ring *ring, int state)
{
    return ring->state == state && atomic_compare_exchange_strong(&ring->state, &state, TAKEN);
}

static struct bt_ring *take_new(enum bt_ring_use use)
{
    for (uint32_t i = 0; i < BT_WIRE_MOST_RINGS; i++) {
        struct bt_ring *ring = &pool->rings[i];
        if (!claim(ring, UNMADE))
            continue;
        uint32_t count = pool->count;
        while (count <= i && !atomic_compare_exchange_weak(&pool->count, &count, i + 1)) {
        }
        if (make(ring, use))
            return ring;
        ring->state = UNMADE;
        break;
    }
    return NULL;
}

struct bt_ring *bt_ring_take(enum bt_ring_use use)
{
    enum bt_wire_ring_kind kind = uses[use].kind;
    struct bt_ring *ring;
    for (size_t i = 0; (ring = bt_ring_at(i)); i++)
        if (ring->state == FREE && ring->use == use && claim(ring, FREE))
            return ring;
    if (!bt_ring_may_be_had(use))
        return NULL;
    ring = take_new(use);
    uint32_t failures = pool->failures[kind];
    pool->failures[kind] = ring ? 0 : failures + (failures < MOST_DOUBLINGS);
    if (!ring)
        pool->retry_after[kind] = bt_clock_ask_kernel() + (FIRST_RETRY << failures);
    return ring;
}

bool bt_ring_may_be_had(enum bt_ring_use use)
{
    enum bt_wire_ring_kind kind = uses[use].kind;
    return bt_rings_are_wanted(kind) && bt_clock_ask_kernel() >= pool->retry_after[kind];
}

void bt_ring_give_back(struct bt_ring *ring)
{
    ring->state = FREE;
}

struct bt_wire_header *bt_ring_counts(const struct bt_ring *ring)
{
    return ring ? ring->header : tally;
}

void bt_ring_count_loss(const struct bt_ring *ring)
{
    struct bt_wire_header *counts = bt_ring_counts(ring);
    if (counts)
        atomic_fetch_add_explicit(&counts->lost, 1, memory_order_relaxed);
    else if (bt_rings_are_wanted(BT_WIRE_MARKS) && !atomic_exchange(&has_told_of_no_ring, true))
        bt_monitor_hand_over(&(struct bt_wire_hello){BT_WIRE_VERSION, .kind = BT_WIRE_NO_RING}, -1);
}

/* The monitor looks at its own pace, so a burst has to wake it. Until it has read as far as the
 * last bell, it is known to be awake. */
static void wake_monitor_if_needed(struct bt_ring *ring, uint32_t backlog)
{
    if (backlog < bt_wire_bell_backlog(ring->mask + 1) || ring->head - ring->last_bell < backlog)
        return;
    ring->last_bell = ring->head;
    bt_sandbox_look();
    bt_monitor_ring_doorbell();
}

/* Runs once in every few thousand words, and for every record while the ring is full. */
bool bt_ring_look_for_room(struct bt_ring *ring, uint32_t words)
{
    if (atomic_load_explicit(&ring->header->is_closed, memory_order_relaxed))
        is_wanted[uses[ring->use].kind] = false;
    uint32_t capacity = ring->mask + 1;
    uint32_t tail = atomic_load_explicit(&ring->header->tail, memory_order_acquire);
    wake_monitor_if_needed(ring, ring->head - tail);
    /* A segment's place is free only once all of it has been read, which a small ring cannot
     * afford to wait for. */
    bool moves_segments = capacity >= FEWEST_SEGMENTS_MOVED * BT_WIRE_SEGMENT_WORDS;
    uint32_t used = ring->head - (moves_segments ? bt_segment_start(tail) : tail);
    uint32_t room = used < capacity ? capacity - used : 0;
    if (room < words)
        return false;
    uint32_t step = bt_lesser(capacity / 8, WORDS_MAPPED_AT_ONCE);
    uint32_t limit = ring->head + bt_lesser(room, words + step);
    for (; moves_segments && (int32_t)(limit - ring->placed) > 0;
         ring->placed += BT_WIRE_SEGMENT_WORDS)
        bt_segment_place(ring->header, ring->mask, tail, ring->placed);
    ring->limit = limit;
    /* The monitor prepares pages ahead of their first use. A read maps 16 of them in one fault,
     * where a write would map one. */
    (void)((volatile uint64_t *)ring->words)[bt_wire_index(ring->header, ring->mask, limit - 1)];
    return true;
}

/* Not memcpy: AddressSanitizer's would object to the red zones of a stack that is being copied. */
void bt_ring_put_bytes(struct bt_ring *ring, const void *bytes, size_t size)
{
    const uint8_t *next = bytes;
    uint64_t *words = ring->words, word;
    const struct bt_wire_header *header = ring->header;
    uint32_t head = ring->head, mask = ring->mask;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        __builtin_memcpy(&word, next, sizeof word);
        words[bt_wire_index(header, mask, head++)] = word;
    }
    if (size) {
        for (word = 0; size > 0; size--)
            word = word << 8 | next[size - 1];
        words[bt_wire_index(header, mask, head++)] = word;
    }
    ring->head = head;
}
