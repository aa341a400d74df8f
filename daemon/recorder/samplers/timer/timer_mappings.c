#include "daemon/recorder/samplers/timer/timer_mappings.h"

#include "common/symbols/process_maps.h"
#include "daemon/sources/scheduling.h"

#define CHECKING_INTERVAL (5 * BT_MILLISECOND)
/* For what the size of the libraries does not show, such as generated code. */
#define READING_INTERVAL BT_SECOND
#define READING_INTERVAL_WHEN_LOST (50 * BT_MILLISECOND)

/* NULL once the process is forgotten. */
static struct bt_address_space *space_of(const struct bt_timer_mappings *mappings)
{
    struct bt_live_process *process = bt_find_process(mappings->recording, mappings->pid);
    return process ? &process->space : NULL;
}

void bt_timer_mappings_reset(struct bt_timer_mappings *mappings, struct bt_agent_ring *ring)
{
    bt_buffer_deinit(&mappings->first);
    bt_proc_file_deinit(&mappings->status);
    *mappings =
        (struct bt_timer_mappings){mappings->recording, mappings->pid, mappings->tid, .ring = ring};
}

/* Between two unloads mappings only come, so a snapshot of any moment adds to what is known. */
static void add_snapshot(const struct bt_timer_mappings *mappings, const void *text, size_t size,
                         int64_t time)
{
    struct bt_address_space *space = space_of(mappings);
    BT_AUTO_PROCESS_MAPS maps = {0};
    bt_buffer_add(&maps.text, text, size);
    bt_process_maps_parse(mappings->pid, &maps);
    for (size_t i = 0; space && i < maps.maps.count; i++) {
        maps.maps.items[i].mapping.time = time;
        bt_address_space_add(space, mappings->recording->images, &maps.maps.items[i].mapping);
    }
}

static bool is_present(const struct bt_timer_mappings *mappings)
{
    const struct bt_agent_ring *ring = mappings->ring;
    return !ring || (!ring->header->unloading && ring->header->unloads == mappings->unloads &&
                     !bt_agent_ring_is_abandoned(ring));
}

static bool read_proc(struct bt_timer_mappings *mappings)
{
    struct bt_address_space *space = space_of(mappings), fresh = {0};
    bool is_read = space && is_present(mappings) &&
                   bt_system->read_mappings(&fresh, mappings->recording->images, mappings->tid,
                                            &(struct bt_error){0}) &&
                   fresh.regions.count && is_present(mappings);
    if (is_read)
        bt_address_space_copy(space, &fresh);
    bt_address_space_clear(&fresh);
    return is_read;
}

static void refresh(struct bt_timer_mappings *mappings)
{
    mappings->read_at = bt_system_now();
    if (read_proc(mappings) || !mappings->ring)
        return;
    BT_AUTO_BUFFER text = {0};
    int64_t time;
    if (bt_agent_ring_find_mappings(mappings->ring, mappings->unloads, &text, &time))
        add_snapshot(mappings, text.items, text.count, time);
    else if (space_of(mappings) && !space_of(mappings)->regions.count)
        add_snapshot(mappings, mappings->first.items, mappings->first.count, mappings->first_time);
}

static void follow_unloads(struct bt_timer_mappings *mappings, uint32_t unloads)
{
    struct bt_address_space *space = space_of(mappings);
    if (unloads == mappings->unloads || !space)
        return;
    mappings->unloads = unloads;
    bt_address_space_clear(space);
    refresh(mappings);
}

void bt_timer_mappings_note_size(struct bt_timer_mappings *mappings, uint64_t library_size)
{
    if (library_size != mappings->library_size)
        refresh(mappings);
    mappings->library_size = library_size;
    /* A thread that waits has no sample to tell the count. */
    if (mappings->ring && !bt_agent_ring_backlog(mappings->ring))
        follow_unloads(mappings, mappings->ring->header->unloads);
}

void bt_timer_mappings_check(struct bt_timer_mappings *mappings, int64_t now)
{
    uint32_t snapshots = mappings->ring ? mappings->ring->header->snapshots : 0;
    if (snapshots != mappings->snapshots || now - mappings->read_at >= READING_INTERVAL) {
        mappings->snapshots = snapshots;
        refresh(mappings);
    }
    struct bt_task_status status;
    if (now - mappings->checked_at < CHECKING_INTERVAL)
        return;
    mappings->checked_at = now;
    if (mappings->status_of != mappings->tid)
        bt_proc_file_deinit(&mappings->status);
    mappings->status_of = mappings->tid;
    if (bt_task_status_poll(&mappings->status, mappings->pid, mappings->tid, &status))
        bt_timer_mappings_note_size(mappings, status.library_size);
}

void bt_timer_mappings_take(struct bt_timer_mappings *mappings,
                            const struct bt_agent_record *snapshot)
{
    if (!snapshot->mappings.heading.are_first) {
        follow_unloads(mappings, snapshot->mappings.heading.unloads);
        add_snapshot(mappings, snapshot->mappings.text, snapshot->mappings.size, snapshot->time);
        return;
    }
    mappings->first.count = 0;
    mappings->first_time = snapshot->time;
    bt_buffer_add(&mappings->first, snapshot->mappings.text, snapshot->mappings.size);
    /* It ended before /proc could be read. Its calls need these too, and it may have no sample. */
    const struct bt_address_space *space = space_of(mappings);
    if (space && !space->regions.count)
        refresh(mappings);
}

/* Without a dlclose that the agent saw: by a library loaded with RTLD_DEEPBIND, or by mmap. */
static bool was_replaced(struct bt_timer_mappings *mappings, const struct bt_region *region)
{
    int64_t now = bt_system_now();
    if (region->image->kind != BT_IMAGE_ELF || region->image->path[0] != '/' ||
        now - mappings->verified_at < CHECKING_INTERVAL)
        return false;
    mappings->verified_at = now;
    return bt_proc_maps_other_file(mappings->pid, region->start, region->end, region->image->path);
}

void bt_timer_mappings_prepare(struct bt_timer_mappings *mappings,
                               const struct bt_wire_sample *sample)
{
    follow_unloads(mappings, sample->unloads);
    const struct bt_address_space *space = space_of(mappings);
    const struct bt_region *region =
        space ? bt_address_space_find(space, sample->registers.pc) : NULL;
    if (region && was_replaced(mappings, region))
        refresh(mappings);
    if (!space || region || bt_system_now() - mappings->missed_at < READING_INTERVAL_WHEN_LOST)
        return;
    refresh(mappings);
    if (!bt_address_space_find(space, sample->registers.pc))
        mappings->missed_at = mappings->read_at;
}
