#include "common/capture/capture.h"

#include "common/capture/namesakes.h"
#include "common/capture/pieces.h"
#include "common/capture/roles.h"

/* What malloc adds to each allocation, about. */
enum {
    ALLOCATION_OVERHEAD = 16
};

struct bt_capture *bt_capture_create(void)
{
    struct bt_capture *capture = bt_new(struct bt_capture);
    capture->fd = -1;
    bt_info_init(&capture->info);
    bt_replace_text(&capture->info.writer, "backtrail " BT_VERSION);
    union bt_row none;
    memset(&none, 0, sizeof none);
    for (enum bt_table_id table = BT_TABLE_STRINGS; table < BT_TABLE_END; table++)
        bt_append_row(capture, table, &none);
    return capture;
}

void bt_capture_destroy(struct bt_capture *capture)
{
    if (!capture)
        return;
    for (uint32_t track = 0; track < capture->events.count; track++) {
        bt_drop_blocks(capture, track);
        bt_array_deinit(&capture->events.items[track].unsealed);
    }
    bt_array_deinit(&capture->events);
    for (uint32_t id = 0; id < bt_row_count(capture, BT_TABLE_STRINGS); id++)
        bt_free_pointer(bt_row_at(capture, BT_TABLE_STRINGS, id));
    for (enum bt_table_id table = BT_TABLE_STRINGS; table < BT_TABLE_END; table++) {
        free(capture->tables[table].rows);
        bt_map_deinit(&capture->tables[table].by_content);
    }
    bt_drop_labels(capture);
    bt_buffer_deinit(&capture->loaded);
    bt_close_pointer(&capture->fd);
    bt_info_deinit(&capture->info);
    free(capture);
}

void bt_capture_destroy_pointer(struct bt_capture **capture)
{
    bt_capture_destroy(*capture);
}

uint32_t bt_append_row(struct bt_capture *capture, enum bt_table_id table, const void *row)
{
    struct bt_table *rows = &capture->tables[table];
    size_t row_size = bt_schemas[table].row_size;
    union bt_row copy; /* `row` may be in the table that is about to move */
    memcpy(&copy, row, row_size);
    if (table == BT_TABLE_STRINGS) {
        char *text = bt_copy_text(*(char *const *)row);
        capture->text_bytes += strlen(text) + 1;
        memcpy(&copy, &text, row_size);
    }
    if (table == BT_TABLE_TRACKS)
        bt_array_push(&capture->events, (struct bt_track_events){.earliest_next = -BT_TIME_LIMIT});

    rows->rows = bt_array_room(rows->rows, &rows->capacity, rows->count + 1, row_size);
    memcpy((char *)rows->rows + rows->count * row_size, &copy, row_size);
    return (uint32_t)rows->count++;
}

struct wanted_row {
    const struct bt_capture *capture;
    enum bt_table_id table;
    const void *row;
};

static bool is_wanted(uint64_t id_plus_one, const void *context)
{
    const struct wanted_row *wanted = context;
    const void *row = bt_row_at(wanted->capture, wanted->table, (uint32_t)(id_plus_one - 1));
    if (wanted->table == BT_TABLE_STRINGS)
        return strcmp(*(char *const *)row, *(char *const *)wanted->row) == 0;
    return memcmp(row, wanted->row, bt_schemas[wanted->table].row_size) == 0;
}

/* The id plus one of an equal row in the index; else 0, and the key under which it belongs. */
static uint64_t find_row(const struct bt_capture *capture, enum bt_table_id table, const void *row,
                         uint64_t *key)
{
    *key = table == BT_TABLE_STRINGS
               ? bt_hash_bytes(*(char *const *)row, strlen(*(char *const *)row))
               : bt_hash_bytes(row, bt_schemas[table].row_size);
    return bt_map_find(&capture->tables[table].by_content, key, is_wanted,
                       &(struct wanted_row){capture, table, row});
}

/* Appended rows are indexed only now, so that a capture that is just read never pays for it. */
static void index_rows(struct bt_capture *capture, enum bt_table_id table)
{
    struct bt_table *rows = &capture->tables[table];
    for (uint64_t key; rows->indexed < rows->count; rows->indexed++) {
        if (!find_row(capture, table, bt_row_at(capture, table, (uint32_t)rows->indexed), &key))
            bt_map_put(&rows->by_content, key, rows->indexed + 1);
    }
}

uint32_t bt_add_row(struct bt_capture *capture, enum bt_table_id table, const void *row)
{
    struct bt_table *rows = &capture->tables[table];
    index_rows(capture, table);
    uint64_t key, found = find_row(capture, table, row, &key);
    if (found)
        return (uint32_t)(found - 1);
    bt_map_put(&rows->by_content, key, ++rows->indexed);
    return bt_append_row(capture, table, row);
}

uint32_t bt_add_string(struct bt_capture *capture, const char *text)
{
    return text && *text ? bt_add_row(capture, BT_TABLE_STRINGS, &text) : 0;
}

bool bt_has_row(struct bt_capture *capture, enum bt_table_id table, const void *row)
{
    uint64_t key;
    index_rows(capture, table);
    return find_row(capture, table, row, &key);
}

bool bt_has_string(struct bt_capture *capture, const char *text)
{
    return bt_has_row(capture, BT_TABLE_STRINGS, &text);
}

size_t bt_table_memory(const struct bt_capture *capture, enum bt_table_id table)
{
    const struct bt_table *rows = &capture->tables[table];
    size_t size = rows->capacity * bt_schemas[table].row_size +
                  rows->by_content.capacity * sizeof *rows->by_content.slots;
    if (table == BT_TABLE_STRINGS)
        size += capture->text_bytes + rows->count * ALLOCATION_OVERHEAD;
    if (table == BT_TABLE_TRACKS)
        size += capture->events.capacity * sizeof *capture->events.items;
    return size;
}

bool bt_row_is_valid(const struct bt_capture *capture, enum bt_table_id table, uint32_t id,
                     const void *row)
{
    for (const struct bt_column *column = bt_schemas[table].columns; column->name; column++) {
        uint32_t limit = column->refers_to == table ? id : bt_row_count(capture, column->refers_to);
        if (column->refers_to && bt_column_get(column, row) >= limit)
            return false;
    }
    const struct bt_thread *thread = row;
    return table != BT_TABLE_THREADS || (bt_is_time(thread->start) && bt_is_time(thread->end));
}

uint32_t bt_add_named_frame(struct bt_capture *capture, uint32_t parent, const char *name,
                            uint32_t function_flags)
{
    struct bt_function function = {.name = bt_add_string(capture, name), .flags = function_flags};
    struct bt_location location = {.function = bt_add_function(capture, function)};
    return bt_add_stack(capture, (struct bt_stack){parent, bt_add_location(capture, location)});
}

void bt_add_block(struct bt_capture *capture, uint32_t track, struct bt_block block)
{
    struct bt_track_events *events = &capture->events.items[track];
    block.reach = block.summary.end;
    if (events->blocks.count)
        block.reach = BT_MAX(block.reach, bt_array_last(&events->blocks).reach);
    bt_array_push(&events->blocks, block);
    events->count += block.summary.count;
}

void bt_drop_blocks(struct bt_capture *capture, uint32_t track)
{
    struct bt_track_events *events = &capture->events.items[track];
    bt_array_for_each(block, &events->blocks) {
        if (block->owns_bytes)
            free((void *)block->bytes);
    }
    bt_array_deinit(&events->blocks);
    events->count = 0;
}

void bt_seal_track(struct bt_capture *capture, uint32_t track)
{
    bt_events *unsealed = &capture->events.items[track].unsealed;
    if (unsealed->count)
        bt_add_block(capture, track, bt_block_encode(unsealed));
    unsealed->count = 0;
}

void bt_capture_seal(struct bt_capture *capture)
{
    for (uint32_t track = 1; track < capture->events.count; track++) {
        bt_seal_track(capture, track);
        bt_array_deinit(&capture->events.items[track].unsealed);
    }
}

void bt_capture_finish(struct bt_capture *capture)
{
    bt_capture_seal(capture);
    struct bt_info *info = &capture->info;
    bool has_range = info->start || info->end;
    bt_array_for_each(events, &capture->events) {
        if (!events->blocks.count)
            continue;
        int64_t start = events->blocks.items[0].summary.start;
        int64_t end = bt_array_last(&events->blocks).reach;
        info->start = has_range ? BT_MIN(info->start, start) : start;
        info->end = has_range ? BT_MAX(info->end, end) : end;
        has_range = true;
    }
    bt_assign_roles(capture);
    bt_assign_labels(capture);
    bt_join_old_pieces(capture);
    for (enum bt_table_id table = BT_TABLE_STRINGS; table < BT_TABLE_END; table++) {
        bt_map_deinit(&capture->tables[table].by_content);
        capture->tables[table].indexed = 0;
    }
}
