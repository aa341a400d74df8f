#include "daemon/agent/ring.h"

#include "daemon/agent/clock.h"
#include "daemon/agent/monitor.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Pages count only once they are written, but a 32-bit program is short of addresses too. */
#define WORDS_IN(megabytes) ((megabytes) * (sizeof(void *) == 8 ? 1u << 17 : 1u << 15))
#define MOST_LARGE_RINGS 8
#define RETRY_MILLISECONDS 100

#ifndef SYS_mmap2
#define SYS_mmap2 SYS_mmap
#endif

enum {
    UNMADE,
    TAKEN,
    FREE
};

static const struct {
    enum bt_wire_ring_kind kind;
    uint32_t words;
} uses[] = {
    [BT_RING_FOR_MARKS] = {BT_WIRE_MARKS, WORDS_IN(4)},
    [BT_RING_FOR_CALLS] = {BT_WIRE_MARKS, WORDS_IN(32)},
    [BT_RING_FOR_SAMPLES] = {BT_WIRE_SAMPLES, 1u << 17},
};

static struct pool {
    _Alignas(8) _Atomic int64_t identity;
    _Atomic int64_t retry_after;
    _Atomic uint32_t large_rings;
    _Atomic uint32_t count; /* no ring from here on was ever made */
    struct bt_ring rings[BT_WIRE_MOST_RINGS];
} * pool;

static atomic_bool is_wanted[BT_WIRE_SAMPLES + 1];

static void *map(size_t size, long flags, long fd)
{
    long address = syscall(SYS_mmap2, NULL, size, (long)(PROT_READ | PROT_WRITE), flags, fd, 0L);
    return address == -1 ? NULL : (void *)address;
}

void *bt_private_memory(size_t size)
{
    BT_KEEP_ERRNO;
    void *memory = map(size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (memory)
        syscall(SYS_madvise, memory, size, MADV_WIPEONFORK);
    return memory;
}

bool bt_rings_init(void)
{
    pool = bt_private_memory(sizeof *pool);
    is_wanted[BT_WIRE_MARKS] = is_wanted[BT_WIRE_SAMPLES] = pool != NULL;
    return pool;
}

/* The kernel has wiped the pool already, but emulators accept that advice and ignore it. */
void bt_rings_forget_all(void)
{
    syscall(SYS_madvise, pool, sizeof *pool, MADV_DONTNEED);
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

static bool is_answered(enum bt_call_result result)
{
    if (result == BT_CALL_REFUSED)
        is_wanted[BT_WIRE_MARKS] = is_wanted[BT_WIRE_SAMPLES] = false;
    return result == BT_CALL_MADE;
}

/* Growing a file past the process's limit would raise SIGXFSZ. */
static bool may_have_file_of(size_t size)
{
    struct rlimit64 limit;
    return syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit) == 0 && size <= limit.rlim_cur;
}

static struct bt_wire_header *share(long fd, size_t size, enum bt_wire_ring_kind kind)
{
    if (!may_have_file_of(size) || syscall(SYS_ftruncate, fd, size) != 0 ||
        syscall(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0 ||
        syscall(SYS_flock, fd, LOCK_EX | LOCK_NB) != 0)
        return NULL;
    void *memory = map(size, MAP_SHARED, fd);
    if (!memory)
        return NULL;
    syscall(SYS_madvise, memory, size, MADV_DONTFORK);
    syscall(SYS_madvise, memory, size, MADV_DONTDUMP);
    int64_t none = 0;
    atomic_compare_exchange_strong(&pool->identity, &none, bt_clock_ask_kernel(CLOCK_MONOTONIC));
    struct bt_wire_hello hello = {BT_WIRE_VERSION, kind, .identity = pool->identity};
    if (is_answered(bt_monitor_hand_over(hello, (int)fd)))
        return memory;
    syscall(SYS_munmap, memory, size);
    return NULL;
}

static bool make(struct bt_ring *ring, enum bt_ring_use use)
{
    uint32_t words = uses[use].words;
    if (use == BT_RING_FOR_CALLS && pool->large_rings++ >= MOST_LARGE_RINGS)
        words = uses[BT_RING_FOR_MARKS].words;
    long fd = syscall(SYS_memfd_create, "backtrail-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return false;
    ring->header = share(fd, BT_WIRE_HEADER_SIZE + words * sizeof(uint64_t), uses[use].kind);
    syscall(SYS_close, fd);
    if (!ring->header)
        return false;
    ring->words = (uint64_t *)((char *)ring->header + BT_WIRE_HEADER_SIZE);
    ring->mask = words - 1;
    ring->use = use;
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
    if (!bt_rings_are_wanted(uses[use].kind))
        return NULL;
    struct bt_ring *ring;
    for (size_t i = 0; (ring = bt_ring_at(i)); i++)
        if (ring->state == FREE && ring->use == use && claim(ring, FREE))
            return ring;

    BT_KEEP_ERRNO;
    int64_t now = bt_clock_ask_kernel(CLOCK_MONOTONIC);
    if (now < pool->retry_after)
        return NULL;
    ring = take_new(use);
    if (!ring)
        pool->retry_after = now + RETRY_MILLISECONDS * BT_MILLISECOND;
    return ring;
}

void bt_ring_give_back(struct bt_ring *ring)
{
    ring->state = FREE;
}

void bt_ring_count_loss(struct bt_ring *ring, enum bt_wire_ring_kind kind)
{
    for (size_t i = 0; !ring && bt_rings_are_wanted(kind) && i < pool->count; i++)
        if (pool->rings[i].header && uses[pool->rings[i].use].kind == kind)
            ring = &pool->rings[i];
    if (ring)
        atomic_fetch_add_explicit(&ring->header->lost, 1, memory_order_relaxed);
}

/* Runs every eighth of a ring, and for every record while the ring is full. The monitor looks at
 * its own pace, so a burst has to wake it; that is also how its death is noticed. */
bool bt_ring_look_for_room(struct bt_ring *ring, uint32_t words)
{
    if (atomic_load_explicit(&ring->header->is_closed, memory_order_relaxed))
        is_wanted[uses[ring->use].kind] = false;
    uint32_t capacity = ring->mask + 1, step = capacity / 8;
    uint32_t used = ring->head - atomic_load_explicit(&ring->header->tail, memory_order_acquire);
    if (used >= step / 2 && ring->head - ring->last_bell >= step / 2) {
        BT_KEEP_ERRNO;
        ring->last_bell = ring->head;
        is_answered(bt_monitor_ring_doorbell());
    }
    uint32_t room = used < capacity ? capacity - used : 0;
    ring->limit = ring->head + (room < step + ring->promised ? room : step + ring->promised);
    return room >= ring->promised + words;
}

/* Not memcpy: AddressSanitizer's would object to the red zones of a stack that is being copied. */
void bt_ring_put_bytes(struct bt_ring *ring, const void *bytes, size_t size)
{
    const uint8_t *next = bytes;
    uint64_t *words = ring->words, word;
    uint32_t head = ring->head, mask = ring->mask;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        __builtin_memcpy(&word, next, sizeof word);
        words[head++ & mask] = word;
    }
    if (size) {
        for (word = 0; size > 0; size--)
            word = word << 8 | next[size - 1];
        words[head++ & mask] = word;
    }
    ring->head = head;
}

bool bt_ring_write(struct bt_ring *ring, uint64_t opening, const void *payload, uint32_t size)
{
    if (!bt_ring_has_room(ring, bt_wire_words(size)))
        return false;
    bt_ring_put(ring, opening);
    bt_ring_put(ring, size);
    bt_ring_put_bytes(ring, payload, size);
    bt_ring_publish(ring);
    return true;
}

bool bt_ring_introduce_thread(struct bt_ring *ring, int64_t time, int64_t started)
{
    if (!bt_ring_has_room(ring, bt_wire_words(sizeof(struct bt_wire_thread))))
        return false;
    BT_KEEP_ERRNO;
    struct bt_wire_thread thread = {.tid = syscall(SYS_gettid), .started = started};
    syscall(SYS_prctl, PR_GET_NAME, thread.name, 0L, 0L, 0L);
    return bt_ring_write(ring, bt_wire_opening(BT_WIRE_THREAD, 0, time), &thread, sizeof thread);
}
