#include "daemon/agent/sampling/mappings.h"

#include "daemon/agent/lookup.h"
#include "daemon/agent/sampling/sample_ring.h"
#include "daemon/agent/system/lines.h"
#include "daemon/agent/system/sandbox.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>

/* Enough for some 600 libraries. */
#define TEXT_ROOM (64 * 1024)

struct snapshot {
    uint32_t size;
    char text[TEXT_ROOM];
};

/* How many objects the dynamic linker has loaded and unloaded. */
struct load_counts {
    unsigned long long loads, unloads;
};

static struct snapshot first, latest;
static char line_room[PATH_MAX + 128];
static atomic_bool is_reading, has_new_addresses;
static struct load_counts last_sent;
static bool is_in_child;

static int take_counts(struct dl_phdr_info *object, size_t size, void *counts)
{
    (void)size;
    *(struct load_counts *)counts = (struct load_counts){object->dlpi_adds, object->dlpi_subs};
    return 1;
}

static struct load_counts count_loads(void)
{
    struct load_counts counts = {0};
    dl_iterate_phdr(take_counts, &counts);
    return counts;
}

static void take_line(void *context, const char *line)
{
    struct snapshot *snapshot = context;
    const char *access = line;
    while (*access && *access++ != ' ') {
    }
    if (!access[0] || !access[1] || access[2] != 'x')
        return;
    uint32_t end = snapshot->size;
    while (*line && end < TEXT_ROOM - 1)
        snapshot->text[end++] = *line++;
    if (*line)
        return;
    snapshot->text[end] = '\n';
    snapshot->size = end + 1;
}

static bool read_snapshot(struct snapshot *snapshot)
{
    snapshot->size = 0;
    return bt_read_lines("/proc/thread-self/maps", line_room, sizeof line_room, take_line,
                         snapshot);
}

static bool send(struct bt_ring *ring, const struct snapshot *snapshot, uint32_t unloads)
{
    struct bt_wire_mappings heading = {unloads, snapshot == &first};
    struct bt_ring pen;
    if (!bt_sample_ring_begin(ring, BT_WIRE_MAPPINGS, (uint32_t)sizeof heading + snapshot->size,
                              &pen))
        return false;
    bt_ring_put_bytes(&pen, &heading, sizeof heading);
    bt_ring_put_bytes(&pen, snapshot->text, snapshot->size);
    bt_sample_ring_commit(ring);
    ring->header->snapshots++;
    return true;
}

void bt_mappings_start(void)
{
    last_sent = count_loads();
    read_snapshot(&first);
}

void bt_mappings_send_first(struct bt_ring *ring)
{
    send(ring, &first, 0);
}

void bt_mappings_forget(void)
{
    is_reading = has_new_addresses = false;
    is_in_child = true;
    last_sent = (struct load_counts){0};
}

void bt_mappings_note_addresses(void)
{
    if (!atomic_load_explicit(&has_new_addresses, memory_order_relaxed))
        has_new_addresses = true;
}

static bool records_calls(void)
{
    const struct bt_ring *ring;
    for (size_t i = 0; (ring = bt_ring_at(i)); i++) {
        if (ring->use == BT_RING_FOR_CALLS)
            return true;
    }
    return false;
}

/* A library may be loaded and unloaded thousands of times a second, so this happens at most once
 * for each sample. What another thread's dlclose overlaps is not sent. */
static void send_if_new(struct bt_ring *ring, struct load_counts counts)
{
    if (atomic_exchange(&is_reading, true))
        return;
    uint32_t unloads = ring->header->unloads;
    if (counts.loads != last_sent.loads || counts.unloads != last_sent.unloads) {
        has_new_addresses = false;
        bt_sandbox_look();
        if (read_snapshot(&latest) && !ring->header->unloading &&
            ring->header->unloads == unloads && send(ring, &latest, unloads))
            last_sent = counts;
    }
    is_reading = false;
}

void bt_mappings_send(void)
{
    struct bt_ring *ring = bt_ring_of_samples();
    /* A child cannot ask the dynamic linker, whose lock another thread may have held at the fork.
     */
    if (ring && (has_new_addresses || records_calls()))
        send_if_new(ring,
                    is_in_child ? (struct load_counts){last_sent.loads + 1, 0} : count_loads());
}

__attribute__((noinline)) static int unload(struct bt_ring *ring, void *handle)
{
    struct load_counts before = count_loads();
    if (has_new_addresses)
        send_if_new(ring, before);
    ring->header->unloading++;
    int result = ((__typeof__(dlclose) *)bt_next(BT_NEXT_DLCLOSE))(handle);
    /* A destructor may have forked. */
    if (bt_ring_of_samples() != ring || !ring->header->unloading)
        return result;
    if (count_loads().unloads != before.unloads)
        ring->header->unloads++;
    ring->header->unloading--;
    return result;
}

BT_EXPORT int dlclose(void *handle)
{
    struct bt_ring *ring = bt_ring_of_samples();
    return ring ? unload(ring, handle) : ((__typeof__(dlclose) *)bt_next(BT_NEXT_DLCLOSE))(handle);
}
