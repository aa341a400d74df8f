#include "daemon/sources/agent_ring.h"

#include "common/base/memory.h"
#include "daemon/sources/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define WORDS_A_PAGE 512
#define MOST_WORDS_PREPARED (2 * BT_WIRE_SEGMENT_WORDS)

static size_t file_size(uint64_t words)
{
    return (size_t)(BT_WIRE_HEADER_SIZE + words * sizeof(uint64_t));
}

bool bt_agent_ring_init(struct bt_agent_ring *ring, int memfd, bool watches_process,
                        struct bt_error *error)
{
    /* A file that shrinks, or huge pages that run out, would raise SIGBUS here. */
    int seals = fcntl(memfd, F_GET_SEALS);
    struct statfs system;
    struct stat file;
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstatfs(memfd, &system) != 0 ||
        system.f_type != TMPFS_MAGIC || fstat(memfd, &file) != 0)
        return bt_fail(error, "the agent's ring is not a sealed memfd");
    uint32_t words = BT_WIRE_FEWEST_WORDS;
    while (words < BT_WIRE_MOST_WORDS && (off_t)file_size(words) != file.st_size)
        words *= 2;
    if ((off_t)file_size(words) != file.st_size)
        return bt_fail(error, "the agent's ring has a size that this version does not use");
    /* The agent's flock lasts as long as its open file, so that must not be the one mapped here. */
    BT_AUTO_FREE char *path = bt_format("/proc/self/fd/%d", memfd);
    BT_AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    void *memory = fd < 0 ? MAP_FAILED
                          : mmap(NULL, file_size(words), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return bt_fail_errno(error, errno, "cannot map the agent's ring");
    madvise(memory, file_size(words), MADV_DONTFORK);
    *ring = (struct bt_agent_ring){.header = memory, .fd = -1, .capacity = words};
    if (watches_process && bt_descriptor_can_be_spared(fd)) {
        ring->fd = fd;
        fd = -1;
    }
    return true;
}

void bt_agent_ring_deinit(struct bt_agent_ring *ring)
{
    ring->header->is_closed = 1;
    munmap(ring->header, file_size(ring->capacity));
    bt_close_pointer(&ring->fd);
}

uint32_t bt_agent_ring_backlog(struct bt_agent_ring *ring)
{
    uint32_t backlog = atomic_load_explicit(&ring->header->head, memory_order_acquire) - ring->tail;
    ring->is_damaged |= backlog > ring->capacity || ring->header->tail != ring->tail;
    return ring->is_damaged ? 0 : backlog;
}

bool bt_agent_ring_read_command(const struct bt_agent_ring *ring, bt_buffer *bytes)
{
    const struct bt_wire_command *command =
        (const void *)((const char *)ring->header + BT_WIRE_HEADER_SIZE);
    size_t room =
        BT_MIN(ring->capacity, BT_WIRE_COMMAND_WORDS) * sizeof(uint64_t) - sizeof *command;
    uint64_t size = *(const volatile uint64_t *)&command->size;
    bt_buffer_add(bytes, command->bytes, (size_t)BT_MIN(size, room));
    return size >= room;
}

static void copy_out(struct bt_agent_ring *ring, uint32_t position, uint64_t *to, size_t count)
{
    const uint64_t *words = (const void *)((const char *)ring->header + BT_WIRE_HEADER_SIZE);
    uint32_t segment = BT_MIN(ring->capacity, BT_WIRE_SEGMENT_WORDS);
    for (uint32_t part; count; count -= part, position += part, to += part) {
        uint32_t start = bt_wire_index(ring->header, ring->capacity - 1, position);
        part = (uint32_t)BT_MIN(count, segment - start % segment);
        memcpy(to, words + start, part * sizeof *words);
        ring->reached = BT_MAX(ring->reached, start + part);
    }
}

static void to_own_clock(const struct bt_agent_ring *ring, struct bt_agent_record *record)
{
    record->time = BT_MAX(record->time - ring->clock_offset, 1);
    if ((record->type == BT_WIRE_THREAD || record->type == BT_WIRE_THREAD_END) &&
        record->thread.started)
        record->thread.started = BT_MAX(record->thread.started - ring->clock_offset, 1);
    if (record->type == BT_WIRE_HOLD) {
        record->hold.since -= ring->clock_offset;
        record->hold.until -= ring->clock_offset;
    } else if (record->type == BT_WIRE_STRETCH) {
        record->stretch.start -= ring->clock_offset;
        record->stretch.end -= ring->clock_offset;
    } else if (record->type == BT_WIRE_WAIT) {
        record->wait.told.start -= ring->clock_offset;
        record->wait.told.end -= ring->clock_offset;
        record->wait.told.woken -= ring->clock_offset;
        record->wait.told.held_since -= ring->clock_offset;
    }
}

void bt_agent_ring_prepare_pages(struct bt_agent_ring *ring)
{
    if (ring->reached < BT_WIRE_SEGMENT_WORDS)
        return;
    uint32_t ahead = BT_MIN(ring->reached, MOST_WORDS_PREPARED);
    uint32_t wanted = BT_MIN(ring->reached + ahead, ring->capacity);
    const volatile uint64_t *words = (void *)((char *)ring->header + BT_WIRE_HEADER_SIZE);
    for (ring->prepared = BT_MAX(ring->prepared, ring->reached); ring->prepared < wanted;
         ring->prepared += WORDS_A_PAGE)
        (void)words[ring->prepared];
}

size_t bt_agent_ring_read(struct bt_agent_ring *ring, struct bt_agent_batch *batch,
                          const struct bt_agent_taker *taker)
{
    size_t backlog = bt_agent_ring_backlog(ring), done = 0;
    size_t count = BT_MIN(backlog, BT_COUNT_OF(batch->words));
    if (!count)
        return 0;
    copy_out(ring, ring->tail, batch->words, count);
    int64_t now = bt_system_now() + ring->clock_offset;
    struct bt_zone_run run = {.end = batch->words + count,
                              .now = now,
                              .clock_offset = ring->clock_offset,
                              .until = now - ring->clock_offset + BT_SECOND};
    while (done < count) {
        run.next = batch->words + done;
        if (taker->take_zones && (done += taker->take_zones(taker->context, run)) == count)
            break;
        struct bt_agent_record record;
        size_t size = bt_agent_record_parse(batch->words + done, count - done, now, &record);
        /* The agent publishes only whole records, so only the end of a batch can cut one. */
        ring->is_damaged = size == BT_AGENT_RECORD_DAMAGED || record.time > now + BT_SECOND ||
                           (size == BT_AGENT_RECORD_CUT && count == backlog);
        if (ring->is_damaged || size == BT_AGENT_RECORD_CUT)
            break;
        if (ring->clock_offset)
            to_own_clock(ring, &record);
        if (!taker->take(taker->context, &record))
            break;
        done += size;
    }
    ring->tail += (uint32_t)done;
    atomic_store_explicit(&ring->header->tail, ring->tail, memory_order_release);
    return done;
}

bool bt_agent_ring_find_mappings(struct bt_agent_ring *ring, uint32_t unloads, bt_buffer *text,
                                 int64_t *time)
{
    struct {
        uint64_t opening, size;
        struct bt_wire_mappings heading;
    } start;
    const uint32_t start_words = sizeof start / sizeof(uint64_t);
    uint32_t backlog = bt_agent_ring_backlog(ring), found_at = 0, found_size = 0;
    for (uint32_t done = 0, words; done + start_words <= backlog; done += words) {
        copy_out(ring, ring->tail + done, (uint64_t *)(void *)&start, start_words);
        words = bt_wire_words((uint32_t)start.size);
        if (start.size > BT_AGENT_LONGEST_RECORD * sizeof(uint64_t) || words > backlog - done)
            break;
        if (bt_wire_type_of(start.opening) != BT_WIRE_MAPPINGS ||
            start.size <= sizeof start.heading || start.heading.are_first ||
            start.heading.unloads != unloads)
            continue;
        found_at = done + start_words;
        found_size = (uint32_t)(start.size - sizeof start.heading);
        *time = bt_wire_time_of(start.opening, bt_system_now() + ring->clock_offset) -
                ring->clock_offset;
    }
    if (!found_size)
        return false;
    size_t words = (found_size + 7) / 8;
    bt_array_resize(text, words * sizeof(uint64_t));
    copy_out(ring, ring->tail + found_at, (uint64_t *)(void *)text->items, words);
    text->count = found_size;
    return true;
}

static uint32_t increase(struct bt_agent_ring *ring, uint32_t *seen, uint32_t count)
{
    uint32_t more = count - *seen;
    *seen = count;
    bt_agent_ring_backlog(ring);
    return ring->is_damaged ? 0 : more;
}

uint32_t bt_agent_ring_new_losses(struct bt_agent_ring *ring)
{
    return increase(ring, &ring->lost, ring->header->lost);
}

uint32_t bt_agent_ring_new_triggers(struct bt_agent_ring *ring)
{
    return increase(ring, &ring->triggers, ring->header->triggers);
}

bool bt_agent_ring_is_abandoned(const struct bt_agent_ring *ring)
{
    return ring->fd < 0 ? bt_proc_cpu_time(ring->pid) < 0 : flock(ring->fd, LOCK_SH | LOCK_NB) == 0;
}
