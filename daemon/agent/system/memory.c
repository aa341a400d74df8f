#include "daemon/agent/system/memory.h"

#include "daemon/agent/lookup.h"
#include "daemon/agent/system/calls.h"
#include "daemon/agent/system/lines.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

/* A signal stack for each sampled thread, and a ring and a marker for each that marks. */
#define MOST_MAPPINGS 8192
/* Under `ulimit -v` or `-d`, the agent takes no more than one part in so many. */
#define SHARE_OF_A_LIMIT 32

struct own_mapping {
    _Atomic uintptr_t start; /* 0 when the place is free */
    _Atomic size_t size;
    enum bt_inheritance inheritance;
};

static struct own_mapping mappings[MOST_MAPPINGS];
static atomic_uint places_used;
static _Atomic size_t total_size;
static size_t page_size;
static const atomic_bool *is_claimed;

/* The linker's names for the ends of the agent's own image. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _end[] __attribute__((visibility("hidden")));

void bt_memory_start(void)
{
    page_size = getauxval(AT_PAGESZ);
}

/* Imports are changed as each library is loaded, which may be before the agent has started. */
size_t bt_page_size(void)
{
    return page_size ? page_size : getauxval(AT_PAGESZ);
}

static size_t whole_pages(size_t size)
{
    return (size + page_size - 1) & ~(page_size - 1);
}

uint64_t bt_limit_of(long resource, uint64_t otherwise)
{
    struct rlimit64 limit = {otherwise, otherwise};
    bt_call(BT_CALL_GET_LIMIT, resource, (long)&limit);
    return limit.rlim_cur;
}

size_t bt_memory_room(void)
{
    uint64_t addresses = bt_limit_of(RLIMIT_AS, RLIM64_INFINITY),
             data = bt_limit_of(RLIMIT_DATA, RLIM64_INFINITY);
    uint64_t share = (addresses < data ? addresses : data) / SHARE_OF_A_LIMIT;
    size_t most = share < SIZE_MAX ? (size_t)share : SIZE_MAX, taken = total_size;
    return most > taken ? most - taken : 0;
}

static bool remember(uintptr_t start, size_t size, enum bt_inheritance inheritance)
{
    for (unsigned i = 0; i < MOST_MAPPINGS; i++) {
        uintptr_t none = 0;
        if (mappings[i].start || !atomic_compare_exchange_strong(&mappings[i].start, &none, start))
            continue;
        mappings[i].inheritance = inheritance;
        mappings[i].size = size;
        total_size += size;
        for (unsigned used = places_used;
             used <= i && !atomic_compare_exchange_weak(&places_used, &used, i + 1);) {
        }
        return true;
    }
    return false;
}

static void forget(struct own_mapping *mapping)
{
    total_size -= atomic_exchange(&mapping->size, 0);
    mapping->start = 0;
}

/* After mlockall(MCL_FUTURE) a new mapping is filled, and counts against the program's limit. So it
 * begins as one page, and grows once that is unlocked. */
static long map_unlocked(long size, long fd)
{
    const uint64_t needed = BT_CALL_BIT(BT_CALL_UNLOCK_MEMORY) | BT_CALL_BIT(BT_CALL_GROW_MAPPING);
    long first = bt_calls_forbidden() & needed ? size : (long)page_size;
    long start =
        fd < 0 ? bt_call(BT_CALL_MAP_PRIVATE, first) : bt_call(BT_CALL_MAP_SHARED, first, fd);
    if (bt_call_failed(start))
        return start;
    bt_call(BT_CALL_UNLOCK_MEMORY, start, first);
    long grown = first == size ? start : bt_call(BT_CALL_GROW_MAPPING, start, first, size);
    if (bt_call_failed(grown))
        bt_call(BT_CALL_UNMAP, start, first);
    return grown;
}

void *bt_map_memory(size_t size, long fd, enum bt_inheritance inheritance)
{
    size = whole_pages(size);
    long start = size <= bt_memory_room() ? map_unlocked((long)size, fd) : -ENOMEM;
    if (bt_call_failed(start))
        return NULL;
    enum bt_call advice =
        inheritance == BT_CHILD_HAS_NONE ? BT_CALL_ADVISE_DONT_FORK : BT_CALL_ADVISE_WIPE_ON_FORK;
    if ((inheritance != BT_CHILD_KEEPS && bt_call(advice, start, (long)size) == -EPERM) ||
        !remember((uintptr_t)start, size, inheritance)) {
        bt_call(BT_CALL_UNMAP, start, (long)size);
        return NULL;
    }
    if (fd >= 0)
        bt_call(BT_CALL_ADVISE_DONT_DUMP, start, (long)size);
    return (void *)start;
}

void *bt_map_memory_at(uintptr_t address, size_t size)
{
    size = whole_pages(size);
    long start =
        size <= bt_memory_room() ? bt_call(BT_CALL_MAP_AT, (long)address, (long)size) : -ENOMEM;
    if (bt_call_failed(start))
        return NULL;
    /* Emulators take the address for a hint. */
    if ((uintptr_t)start == address && remember(address, size, BT_CHILD_KEEPS))
        return (void *)start;
    bt_call(BT_CALL_UNMAP, start, (long)size);
    return NULL;
}

void bt_unmap_memory(void *memory, size_t size)
{
    for (unsigned i = 0; i < places_used; i++) {
        if (mappings[i].start == (uintptr_t)memory)
            forget(&mappings[i]);
    }
    bt_call(BT_CALL_UNMAP, (long)memory, (long)size);
}

void bt_memory_claim(atomic_bool *is_own)
{
    for (unsigned i = 0; i < places_used; i++) {
        if (mappings[i].size && mappings[i].inheritance == BT_CHILD_HAS_NONE)
            forget(&mappings[i]);
    }
    *is_own = true;
    is_claimed = is_own;
}

static size_t size_here(const struct own_mapping *mapping)
{
    return mapping->inheritance == BT_CHILD_HAS_NONE && !*is_claimed ? 0 : mapping->size;
}

/* ---- Keeping out of the way ---- */

struct address_span {
    uintptr_t start, end;
};

static void keep_if_lower(struct address_span *lowest, struct address_span range,
                          struct address_span own)
{
    if (own.start < own.end && own.start < lowest->start && own.end > range.start)
        *lowest = own;
}

/* The lowest of the agent's mappings that reaches into the range; else an empty one at its end. */
static struct address_span first_own(struct address_span range)
{
    struct address_span lowest = {range.end, range.end};
    keep_if_lower(&lowest, range,
                  (struct address_span){(uintptr_t)__ehdr_start, whole_pages((size_t)_end)});
    for (unsigned i = 0; i < places_used; i++) {
        uintptr_t start = mappings[i].start;
        keep_if_lower(&lowest, range,
                      (struct address_span){start, start + size_here(&mappings[i])});
    }
    return lowest;
}

bool bt_touches_own_memory(uintptr_t start, size_t size)
{
    return places_used && start % page_size == 0 && start + size > start &&
           first_own((struct address_span){start, start + size}).start < start + size;
}

long bt_around_own_memory(uintptr_t start, size_t size, bt_range_action *act, void *context)
{
    long result = 0;
    for (struct address_span range = {start, start + size}; !result && range.start < range.end;) {
        struct address_span own = first_own(range);
        if (own.start > range.start)
            result = act(range.start, own.start - range.start, context);
        range.start = own.end;
    }
    return result;
}

struct locking {
    bt_range_action *act;
    long flags;
    uint64_t size;
};

static long count_range(uintptr_t start, size_t size, void *locking)
{
    (void)start;
    ((struct locking *)locking)->size += size;
    return 0;
}

/* As with mlockall, what cannot be filled or locked is passed over. */
static long lock_range(uintptr_t start, size_t size, void *locking)
{
    bool on_fault = ((struct locking *)locking)->flags & MCL_ONFAULT;
    bt_call(BT_CALL_LOCK_MEMORY, (long)start, (long)size, on_fault ? MLOCK_ONFAULT : 0);
    return 0;
}

static void take_mapping(void *locking, const char *line)
{
    uintptr_t start = (uintptr_t)bt_take_number(&line, 16);
    line++;
    bt_around_own_memory(start, (size_t)bt_take_number(&line, 16) - start,
                         ((struct locking *)locking)->act, locking);
}

static bool visit_program_memory(struct locking *locking)
{
    char room[1024];
    return bt_read_lines("/proc/self/maps", room, sizeof room, take_mapping, locking);
}

/* The kernel holds all that is mapped against the limit, locked or not. */
static long lock_piecemeal(long flags)
{
    struct locking locking = {count_range, flags, 0};
    if (bt_calls_forbidden() & BT_CALL_BIT(BT_CALL_LOCK_MEMORY) ||
        !visit_program_memory(&locking) ||
        locking.size > bt_limit_of(RLIMIT_MEMLOCK, RLIM64_INFINITY))
        return -ENOMEM;
    locking.act = lock_range;
    visit_program_memory(&locking);
    return flags & MCL_FUTURE ? bt_pass_on(SYS_mlockall, (long[6]){flags & ~MCL_CURRENT}) : 0;
}

long bt_lock_program_memory(long flags)
{
    long result = bt_pass_on(SYS_mlockall, (long[6]){flags});
    if (!(flags & MCL_CURRENT) || !places_used)
        return result;
    if (result != 0)
        return result == -ENOMEM ? lock_piecemeal(flags) : result;
    bt_call(BT_CALL_UNLOCK_MEMORY, (long)__ehdr_start, _end - __ehdr_start);
    for (unsigned i = 0; i < places_used; i++)
        bt_call(BT_CALL_UNLOCK_MEMORY, (long)mappings[i].start, (long)size_here(&mappings[i]));
    return 0;
}
