#include "daemon/agent/marker.h"

#include "daemon/agent/sampling/signal_stack.h"
#include "daemon/agent/system/calls.h"
#include "daemon/agent/system/memory.h"
#include "daemon/agent/system/sandbox.h"
#include "daemon/agent/waits/waits.h"

#include <pthread.h>

/* In a slot's key. Sites are numbered from 1, and stay far below it. */
#define IS_COPIED (1u << 31)
#define SHORTEST_CLEAR_WAY 256

BT_PER_THREAD struct bt_marker *bt_own_marker;

static pthread_key_t at_thread_exit;
static atomic_bool has_started;

/* Besides the room that is kept for the ends of the written zones. */
static inline bool has_room(struct bt_marker *marker, uint32_t words)
{
    words += marker->depth - marker->unwritten;
    if (BT_LIKELY(bt_ring_has_known_room(marker->ring, words)))
        return true;
    /* Positions wrap, so a way must not be kept for ever. */
    marker->way.length = 0;
    return bt_ring_look_for_room(marker->ring, words);
}

/* ---- Names ---- */

/* The ring has one writer, so this needs no atomic increment. */
static void set_at_work(const struct bt_marker *marker, bool is_at_work)
{
    atomic_signal_fence(memory_order_seq_cst);
    atomic_store_explicit(&marker->ring->header->at_work, is_at_work, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
}

uint32_t bt_kept_length_within(const struct bt_marker *marker, const char *text, size_t most)
{
    uint32_t length = 0;
    set_at_work(marker, true);
    while (length < most && length < BT_WIRE_LONGEST_TEXT && text[length])
        length++;
    set_at_work(marker, false);
    return length;
}

uint32_t bt_kept_length(const struct bt_marker *marker, const char *text)
{
    return bt_kept_length_within(marker, text, SIZE_MAX);
}

static uint32_t hash_text(const char *text, uint32_t length)
{
    uint32_t hash = 2166136261u; /* FNV-1a */
    for (uint32_t i = 0; i < length; i++)
        hash = (hash ^ (uint8_t)text[i]) * 16777619u;
    return hash;
}

/* A number and not the address, which a library loaded later may have too. */
static uint32_t site_id(struct backtrail_site_1 *site)
{
    static _Atomic uint32_t last_id;
    uint32_t id = __atomic_load_n(&site->id, __ATOMIC_RELAXED);
    if (BT_UNLIKELY(!id)) {
        id = ++last_id;
        __atomic_store_n(&site->id, id, __ATOMIC_RELAXED);
    }
    return id;
}

/* Terminated, and padded to a whole word. */
static void put_text(struct bt_ring *ring, const char *text, uint32_t length)
{
    bt_ring_put_bytes(ring, text, length);
    if (length % 8 == 0)
        bt_ring_put(ring, 0);
}

__attribute__((noinline)) static bool fill_slot(struct bt_marker *marker, uint32_t slot,
                                                const struct bt_given_name *name, int64_t time)
{
    struct bt_ring *ring = marker->ring;
    uint32_t length = bt_kept_length(marker, name->text);
    uint32_t file_length = bt_kept_length(marker, name->site->file);
    uint32_t size = (uint32_t)sizeof(struct bt_wire_name) + (length / 8 + file_length / 8 + 2) * 8;
    if (!has_room(marker, bt_wire_words(size)))
        return false;
    bt_ring_put(ring, bt_wire_opening(BT_WIRE_NAME, slot, time));
    bt_ring_put(ring, size);
    bt_ring_put(ring, name->site->line);
    put_text(ring, name->text, length);
    put_text(ring, name->site->file, file_length);
    return true;
}

static bool holds_text(const struct bt_marker *marker, uint64_t key, const char *text,
                       uint32_t length)
{
    const char *held = marker->texts + (key >> 32);
    for (uint32_t i = 0; i < length; i++) {
        if (held[i] != text[i])
            return false;
    }
    return !held[length];
}

/* Returns its place. When the room runs out, every name will be sent again. */
static uint64_t copy_text(struct bt_marker *marker, const char *text, uint32_t length)
{
    if (marker->texts_used + length >= sizeof marker->texts) {
        for (size_t i = 0; i < BT_WIRE_SLOTS; i++)
            marker->names[i] = 0;
        marker->texts_used = 0;
    }
    uint32_t place = marker->texts_used;
    for (uint32_t i = 0; i < length; i++)
        marker->texts[place + i] = text[i];
    marker->texts[place + length] = 0;
    marker->texts_used += length + 1;
    return place;
}

/* The hash only picks the slot, since two texts may have the same. */
__attribute__((noinline)) static bool find_slot_by_text(struct bt_marker *marker,
                                                        const struct bt_given_name *name,
                                                        int64_t time, uint32_t *slot)
{
    uint32_t id = site_id(name->site) | IS_COPIED, length = bt_kept_length(marker, name->text);
    *slot = (id + hash_text(name->text, length)) % BT_WIRE_SLOTS;
    uint64_t key = marker->names[*slot];
    if ((uint32_t)key == id && holds_text(marker, key, name->text, length))
        return true;
    if (!fill_slot(marker, *slot, name, time))
        return false;
    key = copy_text(marker, name->text, length) << 32 | id;
    marker->names[*slot] = key;
    return true;
}

static inline bool find_slot(struct bt_marker *marker, const struct bt_given_name *name,
                             int64_t time, uint32_t *slot)
{
    if (!name->is_literal)
        return find_slot_by_text(marker, name, time, slot);
    uint32_t id = site_id(name->site);
    uint64_t key = bt_literal_key(id, name->text);
    *slot = id % BT_WIRE_SLOTS;
    if (BT_UNLIKELY(marker->names[*slot] != key)) {
        if (!fill_slot(marker, *slot, name, time))
            return false;
        marker->names[*slot] = key;
    }
    return true;
}

/* ---- Writing ---- */

static bool write_record(struct bt_marker *marker, uint64_t opening, const void *payload,
                         uint32_t size)
{
    struct bt_ring *ring = marker->ring;
    if (!has_room(marker, bt_wire_words(size)))
        return false;
    bt_ring_put(ring, opening);
    bt_ring_put(ring, size);
    bt_ring_put_bytes(ring, payload, size);
    bt_ring_publish(ring);
    return true;
}

static inline bool write_zone(struct bt_marker *marker, const struct bt_open_zone *zone)
{
    struct bt_ring *ring = marker->ring;
    uint32_t slot = 0;
    if ((!zone->function && !find_slot(marker, &zone->name, zone->time, &slot)) ||
        !has_room(marker, 3))
        return false;
    bt_ring_put(ring,
                bt_wire_opening(zone->function ? BT_WIRE_CALL : BT_WIRE_ZONE, slot, zone->time));
    if (zone->function)
        bt_ring_put(ring, zone->function);
    bt_ring_publish(ring);
    return true;
}

__attribute__((noinline)) static bool introduce_thread(struct bt_marker *marker)
{
    struct bt_wire_thread thread = {.tid = marker->tid};
    if (!has_room(marker, bt_wire_words(sizeof thread)))
        return false;
    bt_call(BT_CALL_GET_NAME, (long)thread.name);
    uint64_t opening = bt_wire_opening(BT_WIRE_THREAD, 0, bt_fast_clock_read(&marker->clock));
    return marker->is_introduced = write_record(marker, opening, &thread, sizeof thread);
}

/* Writes what has had to wait for room. Nothing else may be written before it. */
static inline bool catch_up(struct bt_marker *marker)
{
    if (BT_UNLIKELY(!marker->is_introduced) && !introduce_thread(marker))
        return false;
    for (; marker->unwritten; marker->unwritten--)
        if (!write_zone(marker, &marker->zones[marker->depth - marker->unwritten]))
            return false;
    return true;
}

/* Each word on it may open a zone, which needs another for its end. A call's second word may lie
 * just beyond it. */
static void find_clear_way(struct bt_marker *marker)
{
    struct bt_ring *ring = marker->ring;
    if (!marker->clock.reach || !has_room(marker, 2 * SHORTEST_CLEAR_WAY))
        return;
    uint32_t in_room = (ring->limit - ring->head - marker->depth - 1) / 2;
    uint32_t in_segment = BT_WIRE_SEGMENT_WORDS - 1 - ring->head % BT_WIRE_SEGMENT_WORDS;
    uint32_t index = bt_wire_index(ring->header, ring->mask, ring->head);
    marker->way.words = ring->words + index;
    marker->way.start = ring->head;
    atomic_signal_fence(memory_order_seq_cst);
    marker->way.length = bt_lesser(bt_lesser(in_room, BT_WIRE_MOST_DEPTH - marker->depth),
                                   bt_lesser(in_segment, ring->mask - index));
}

void bt_marker_open_zone(struct bt_marker *marker)
{
    struct bt_open_zone *zone = &marker->zones[marker->depth];
    zone->time = bt_fast_clock_read(&marker->clock);
    bt_marker_open_unwritten(marker);
    if (catch_up(marker))
        find_clear_way(marker);
    /* A text that the program made may be gone by the time there is room. */
    else if (!zone->function && !zone->name.is_literal)
        zone->name.text = "[name lost]";
}

static inline void close_innermost(struct bt_marker *marker, bool is_unfinished, int64_t time)
{
    marker->depth--;
    if (BT_UNLIKELY(marker->unwritten)) {
        marker->unwritten--;
        bt_ring_count_loss(marker->ring);
        return;
    }
    bt_ring_put(marker->ring, bt_wire_opening(BT_WIRE_LEAVE, is_unfinished, time));
    bt_ring_publish(marker->ring);
}

/* Ends zones whose ends the program has skipped. */
__attribute__((noinline)) static void abandon_zones(struct bt_marker *marker, uint32_t depth,
                                                    int64_t time)
{
    if (marker->unwritten)
        catch_up(marker);
    while (marker->depth > depth)
        close_innermost(marker, !marker->zones[marker->depth - 1].origin, time);
}

void bt_marker_abandon_zones(struct bt_marker *marker, uint32_t depth)
{
    for (uint32_t i = depth; i < marker->depth; i++)
        marker->zones[i].origin = 0;
    abandon_zones(marker, depth, bt_fast_clock_read(&marker->clock));
}

void bt_marker_close_zones(struct bt_marker *marker, uint32_t depth)
{
    int64_t time = bt_fast_clock_read(&marker->clock);
    if (BT_UNLIKELY(marker->unwritten || marker->depth != depth + 1)) {
        abandon_zones(marker, depth + 1, time);
        if (marker->depth <= depth)
            return;
    }
    close_innermost(marker, false, time);
}

void bt_marker_write(struct bt_marker *marker, enum bt_wire_type type, int64_t time,
                     const struct bt_given_name *name, const void *payload, uint32_t size)
{
    uint32_t slot = 0;
    if (!catch_up(marker) || (name && !find_slot(marker, name, time, &slot)) ||
        !write_record(marker, bt_wire_opening(type, slot, time), payload, size))
        bt_ring_count_loss(marker->ring);
}

void bt_marker_write_task(struct bt_marker *marker, int64_t time, const struct bt_given_name *name,
                          struct bt_wire_task task, const void *value, uint32_t size)
{
    struct bt_ring *ring = marker->ring;
    uint32_t slot = 0, whole_size = (uint32_t)sizeof task + size;
    if (!catch_up(marker) || (name && !find_slot(marker, name, time, &slot)) ||
        !has_room(marker, bt_wire_words(whole_size))) {
        bt_ring_count_loss(ring);
        return;
    }
    bt_ring_put(ring, bt_wire_opening(BT_WIRE_TASK, slot, time));
    bt_ring_put(ring, whole_size);
    bt_ring_put_bytes(ring, &task, sizeof task);
    bt_ring_put_bytes(ring, value, size);
    bt_ring_publish(ring);
}

/* ---- A marker for each thread ---- */

static void end_thread(void *unused)
{
    (void)unused;
    struct bt_marker *marker = bt_own_marker;
    if (!marker || !marker->ring)
        return;
    marker->busy_at = UINTPTR_MAX;
    if (marker->depth)
        abandon_zones(marker, 0, bt_fast_clock_read(&marker->clock));
    /* Without room for this, the next thread's introduction says as much. */
    if (marker->is_introduced)
        write_record(marker, bt_wire_opening(BT_WIRE_THREAD_END, 0, bt_now()), NULL, 0);
    bt_own_marker = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    bt_ring_give_back(marker->ring);
}

void bt_marker_start(void)
{
    has_started = pthread_key_create(&at_thread_exit, end_thread) == 0;
}

void bt_marker_forget(void)
{
    bt_own_marker = NULL;
}

void bt_marker_stop(void)
{
    has_started = false;
    end_thread(NULL);
}

static struct bt_marker *take_marker(enum bt_ring_use use)
{
    if (!has_started || !bt_ring_may_be_had(use))
        return NULL;
    bt_sandbox_look();
    long tid = bt_call(BT_CALL_GET_TID, 0);
    struct bt_ring *ring = tid > 0 ? bt_ring_take(use) : NULL;
    if (!ring)
        return NULL;
    if (!ring->marker)
        ring->marker = bt_map_memory(sizeof *ring->marker, -1, BT_CHILD_FINDS_ZEROS);
    struct bt_marker *marker = ring->marker;
    if (!marker) {
        bt_ring_give_back(ring);
        return NULL;
    }
    marker->ring = ring;
    marker->tid = (pid_t)tid;
    marker->is_introduced = false;
    marker->way.length = 0;
    marker->itt.count = marker->itt.excess = 0;
    /* A coroutine can carry a token to another thread, where it must match nothing. */
    marker->last_token = (uint64_t)tid << 40;
    pthread_setspecific(at_thread_exit, marker);
    bt_waits_start();
    return marker;
}

struct bt_marker *bt_marker_acquire_slowly(uintptr_t sp, enum bt_ring_use use)
{
    static BT_PER_THREAD volatile bool is_taking;
    struct bt_marker *marker = bt_own_marker;
    if (marker && marker->ring) {
        /* A signal handler runs deeper than what it interrupted. So this caller's handler has left
         * by longjmp, and the record that was being written will never be finished. */
        if (sp >= marker->busy_at && !bt_is_on_signal_stack()) {
            marker->ring->head = marker->ring->header->head;
            marker->way.length = 0;
            marker->unwritten = bt_lesser(marker->unwritten, marker->depth);
            return marker;
        }
        bt_ring_count_loss(marker->ring);
        return NULL;
    }
    marker = NULL;
    if (!is_taking) {
        is_taking = true;
        bt_agent_start();
        bt_own_marker = marker = take_marker(use);
        is_taking = false;
    }
    if (!marker)
        bt_ring_count_loss(NULL);
    return marker;
}
