#include "common/capture/compact.h"

#include "common/capture/coding/columns.h"
#include "common/capture/copier.h"
#include "common/capture/scan.h"
#include "common/capture/writer.h"

/* Events and rows, which take about a tenth of a microsecond each. */
#define MOST_COMPACTED 500000

struct ordered_location {
    uint64_t offset;
    uint32_t binary;
    uint32_t id;
};

static int compare_locations(const void *first, const void *second)
{
    const struct ordered_location *a = first, *b = second;
    if (a->binary != b->binary)
        return BT_COMPARE(a->binary, b->binary);
    return a->offset != b->offset ? BT_COMPARE(a->offset, b->offset) : BT_COMPARE(a->id, b->id);
}

/* By address. Their functions, and the names of those, come along in the same order. */
static void copy_locations(struct bt_copier *copier)
{
    const struct bt_capture *from = copier->from;
    uint32_t count = bt_row_count(from, BT_TABLE_LOCATIONS);
    BT_AUTO_FREE struct ordered_location *order = bt_allocate(count, sizeof *order);
    for (uint32_t id = 0; id < count; id++) {
        const struct bt_location *location = bt_location_at(from, id);
        order[id] = (struct ordered_location){location->offset,
                                              bt_function_at(from, location->function)->binary, id};
    }
    qsort(order, count, sizeof *order, compare_locations);
    for (uint32_t i = 0; i < count; i++)
        bt_copy_row(copier, BT_TABLE_LOCATIONS, order[i].id);
}

/* Gives each stack a list of its children, in order of their new locations. */
static void link_children(struct bt_copier *copier, uint32_t *first_child, uint32_t *next)
{
    const struct bt_capture *from = copier->from;
    uint32_t locations = bt_row_count(from, BT_TABLE_LOCATIONS);
    BT_AUTO_FREE uint32_t *first_at = bt_allocate(locations, sizeof *first_at);
    for (uint32_t id = 1; id < bt_row_count(from, BT_TABLE_STACKS); id++) {
        uint32_t location =
            bt_copy_row(copier, BT_TABLE_LOCATIONS, bt_stack_at(from, id)->location);
        next[id] = first_at[location];
        first_at[location] = id;
    }
    while (locations--) {
        for (uint32_t id = first_at[locations], following; id; id = following) {
            uint32_t parent = bt_stack_at(from, id)->parent;
            following = next[id];
            next[id] = first_child[parent];
            first_child[parent] = id;
        }
    }
}

/* A stack's children together, and then those of each child. */
static void copy_stacks(struct bt_copier *copier)
{
    uint32_t count = bt_row_count(copier->from, BT_TABLE_STACKS);
    BT_AUTO_FREE uint32_t *first_child = bt_allocate(count, sizeof *first_child);
    BT_AUTO_FREE uint32_t *next = bt_allocate(count, sizeof *next);
    link_children(copier, first_child, next);
    uint32_t id = 0;
    do {
        for (uint32_t child = first_child[id]; child; child = next[child])
            bt_copy_row(copier, BT_TABLE_STACKS, child);
        if (first_child[id]) {
            id = first_child[id];
            continue;
        }
        while (id && !next[id])
            id = bt_stack_at(copier->from, id)->parent;
        id = next[id];
    } while (id);
}

/* Threads and arguments have kept their ids. Blocks that were spooled half full are joined. */
static void copy_track(struct bt_copier *copier, uint32_t track, bt_events *block)
{
    enum bt_table_id table = bt_track_kind(copier->from, track)->reference;
    uint64_t left = bt_track_events_at(copier->from, track)->count;
    BT_AUTO_SCAN scan = bt_scan_track(copier->from, track, BT_ALL_TIME);
    for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
        bt_array_push(block, *event);
        bt_array_last(block).reference = bt_copy_row(copier, table, event->reference);
        if (--left && block->count < BT_BLOCK_EVENTS)
            continue;
        bt_add_block(copier->to, track, bt_block_encode_tightly(block));
        block->count = 0;
    }
}

/* Its digits become the last strings, which the writer keeps apart from the names. */
static void copy_code(struct bt_copier *copier)
{
    for (uint32_t id = 1; id < bt_row_count(copier->from, BT_TABLE_CODE_NOTES); id++) {
        bt_copy_row(copier, BT_TABLE_STRINGS, bt_code_note_at(copier->from, id)->name);
        bt_copy_row(copier, BT_TABLE_STRINGS, bt_code_note_at(copier->from, id)->file);
    }
    bt_copy_table(copier, BT_TABLE_CODE);
    bt_copy_table(copier, BT_TABLE_CODE_NOTES);
}

static struct bt_capture *ordered_copy(const struct bt_capture *capture)
{
    struct bt_copier copier = {.to = bt_capture_create()};
    bt_info_copy(&copier.to->info, &capture->info);
    bt_copier_read_from(&copier, capture);
    bt_copy_table(&copier, BT_TABLE_BINARIES);
    copy_locations(&copier);
    copy_stacks(&copier);
    for (enum bt_table_id table = BT_TABLE_BINARIES; table < BT_TABLE_CODE; table++)
        bt_copy_table(&copier, table);
    bt_events block = {0};
    for (uint32_t track = 1; track < capture->events.count; track++)
        copy_track(&copier, track, &block);
    bt_array_deinit(&block);
    copy_code(&copier);
    bt_copier_deinit(&copier);
    return copier.to;
}

bool bt_is_worth_compacting(uint64_t events, const struct bt_capture *capture)
{
    for (enum bt_table_id table = BT_TABLE_STRINGS; table < BT_TABLE_END; table++)
        events += bt_row_count(capture, table);
    return events <= MOST_COMPACTED;
}

bool bt_capture_write_compactly(const struct bt_capture *capture, int fd, struct bt_error *error)
{
    uint64_t events = 0;
    bt_array_for_each(track, &capture->events)
        events += track->count;
    BT_AUTO_CAPTURE *copy = bt_is_worth_compacting(events, capture) ? ordered_copy(capture) : NULL;
    /* The copy would hide that some events could not be read. */
    if (!copy || atomic_load(&capture->found_bad_block))
        return bt_capture_write(capture, fd, error);
    struct bt_writer *writer = bt_writer_create(fd);
    bt_writer_pack_tightly(writer);
    bool is_written = bt_writer_finish(writer, copy, error);
    bt_writer_destroy(writer);
    bt_compression_rest();
    return is_written;
}
