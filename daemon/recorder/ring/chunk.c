#include "daemon/recorder/ring/chunk.h"

#include "daemon/recorder/ring/map_sizes.h"

#include <stdio.h>

/* What malloc adds to each allocation, about. */
enum {
    ALLOCATION_OVERHEAD = 16
};

struct bt_chunk *bt_chunk_create(int64_t now)
{
    static atomic_uint_fast64_t serials;
    struct bt_chunk *chunk = bt_new(struct bt_chunk);
    chunk->references = 1;
    chunk->serial = ++serials;
    chunk->opened = now;
    chunk->capture = bt_capture_create();
    bt_array_resize(&chunk->images, 1);
    bt_array_resize(&chunk->threads, 1);
    return chunk;
}

struct bt_chunk *bt_chunk_retain(struct bt_chunk *chunk)
{
    chunk->references++;
    return chunk;
}

static void drop_maps(struct bt_chunk *chunk)
{
    bt_map_deinit(&chunk->functions_by_image);
    bt_map_deinit(&chunk->threads_by_serial);
    bt_map_deinit(&chunk->stacks_by_address);
    bt_array_deinit(&chunk->recent);
}

void bt_chunk_release(struct bt_chunk *chunk)
{
    if (!chunk || --chunk->references)
        return;
    for (size_t binary = 1; binary < chunk->images.count; binary++)
        bt_image_release(chunk->images.items[binary]);
    bt_array_deinit(&chunk->images);
    bt_array_deinit(&chunk->threads);
    bt_array_deinit(&chunk->ended_counters);
    bt_array_deinit(&chunk->map_sizes);
    drop_maps(chunk);
    bt_capture_destroy(chunk->capture);
    free(chunk);
}

uint32_t bt_chunk_thread(struct bt_chunk *chunk, const struct bt_identity *thread)
{
    if (!thread || !thread->serial)
        return 0;
    uint32_t id = (uint32_t)bt_map_get(&chunk->threads_by_serial, thread->serial);
    if (id && chunk->threads.items[id].revision >= thread->revision)
        return id;
    if (!id) {
        id = bt_add_thread(chunk->capture, (struct bt_thread){0});
        bt_array_resize(&chunk->threads, id + 1);
        bt_map_put(&chunk->threads_by_serial, thread->serial, id);
    }
    chunk->threads.items[id] = (struct bt_chunk_thread){thread->serial, thread->revision};
    *(struct bt_thread *)bt_row_at(chunk->capture, BT_TABLE_THREADS, id) = (struct bt_thread){
        .pid = thread->pid,
        .tid = thread->tid,
        .start = thread->start,
        .end = thread->end,
        .name = bt_add_string(chunk->capture, *thread->label ? thread->label : thread->name),
        .process = bt_add_string(chunk->capture, thread->process),
        .flags = thread->flags,
        .kind = thread->kind,
    };
    return id;
}

struct bt_identity bt_chunk_identity(const struct bt_chunk *chunk, uint32_t id)
{
    const struct bt_thread *row = bt_thread_at(chunk->capture, id);
    struct bt_identity thread = {
        .serial = chunk->threads.items[id].serial,
        .revision = chunk->threads.items[id].revision,
        .flags = row->flags,
        .pid = (pid_t)row->pid,
        .tid = (pid_t)row->tid,
        .start = row->start,
        .end = row->end,
        .kind = row->kind,
    };
    snprintf(thread.label, sizeof thread.label, "%s", bt_string_at(chunk->capture, row->name));
    snprintf(thread.name, sizeof thread.name, "%s", bt_string_at(chunk->capture, row->name));
    snprintf(thread.process, sizeof thread.process, "%s",
             bt_string_at(chunk->capture, row->process));
    return thread;
}

uint32_t bt_chunk_track(struct bt_chunk *chunk, const struct bt_identity *thread,
                        const struct bt_series *series)
{
    struct bt_capture *capture = chunk->capture;
    uint32_t unit = bt_add_string(capture, series->unit);
    struct bt_metric metric = {series->period, bt_add_string(capture, series->metric), .unit = unit,
                               .flags = series->metric_flags};
    return bt_add_track(capture, (struct bt_track){
                                     .kind = series->kind,
                                     .thread = bt_chunk_thread(chunk, thread),
                                     .metric = series->metric ? bt_add_metric(capture, metric) : 0,
                                     .name = bt_add_string(capture, series->name),
                                     .unit = series->metric ? 0 : unit,
                                     .depth = series->depth,
                                     .flags = series->flags,
                                 });
}

uint32_t bt_chunk_track_again(struct bt_chunk *chunk, const struct bt_identity *thread,
                              const struct bt_series *series, struct bt_track_memo *memo)
{
    if (memo->chunk_serial != chunk->serial || memo->revision != thread->revision ||
        memo->metric != series->metric)
        *memo = (struct bt_track_memo){chunk->serial, thread->revision,
                                       bt_chunk_track(chunk, thread, series), series->metric};
    return memo->track;
}

static uint32_t function_of(struct bt_chunk *chunk, struct bt_image *image)
{
    uint32_t function = (uint32_t)bt_map_get(&chunk->functions_by_image, (uintptr_t)image);
    if (function)
        return function;
    uint32_t binary = bt_append_row(chunk->capture, BT_TABLE_BINARIES, &(struct bt_binary){0});
    bt_array_push(&chunk->images, bt_image_retain(image));
    if (image->kind == BT_IMAGE_ANONYMOUS)
        bt_map_sizes_begin(chunk, image);
    function = bt_add_function(chunk->capture, (struct bt_function){.binary = binary});
    bt_map_put(&chunk->functions_by_image, (uintptr_t)image, function);
    return function;
}

struct address {
    const struct bt_chunk *chunk;
    uint32_t parent;
    uint32_t flags;
    const struct bt_image *image;
    uint64_t offset;
};

static bool is_address(uint64_t stack_id, const void *context)
{
    const struct address *address = context;
    const struct bt_capture *capture = address->chunk->capture;
    const struct bt_stack *stack = bt_stack_at(capture, (uint32_t)stack_id);
    const struct bt_location *location = bt_location_at(capture, stack->location);
    uint32_t binary = bt_function_at(capture, location->function)->binary;
    return stack->parent == address->parent && location->offset == address->offset &&
           location->flags == address->flags &&
           address->chunk->images.items[binary] == address->image;
}

static uint32_t find_stack(struct bt_chunk *chunk, uint32_t parent, struct bt_image *image,
                           uint64_t offset, uint32_t location_flags)
{
    if (!image)
        return bt_add_named_frame(chunk->capture, parent, BT_NAME_UNKNOWN, BT_FUNCTION_PLACEHOLDER);
    /* This runs for every frame of every sample, so it is one lookup and not one for each table. */
    struct address address = {chunk, parent, location_flags, image, offset};
    uint64_t key =
        bt_hash_combine(bt_map_pair(parent, location_flags) ^ (uintptr_t)image << 16, offset);
    uint32_t stack = (uint32_t)bt_map_find(&chunk->stacks_by_address, &key, is_address, &address);
    if (stack)
        return stack;
    struct bt_location location = {
        .offset = offset,
        .function = function_of(chunk, image),
        .flags = location_flags,
    };
    struct bt_stack row = {parent, bt_add_location(chunk->capture, location)};
    stack = bt_append_row(chunk->capture, BT_TABLE_STACKS, &row);
    bt_map_put(&chunk->stacks_by_address, key, stack);
    return stack;
}

/* One stack mostly begins as the last one did. The tables are out of the CPU's cache after each
 * sleep of the drain, and this short array is read in order. */
uint32_t bt_chunk_push(struct bt_chunk *chunk, uint32_t parent, size_t depth,
                       struct bt_image *image, uint64_t offset, uint32_t location_flags)
{
    if (depth >= chunk->recent.count)
        bt_array_resize(&chunk->recent, depth + 1);
    struct bt_chunk_level *level = &chunk->recent.items[depth];
    if (!level->stack || level->parent != parent || level->image != image ||
        level->offset != offset || level->flags != location_flags)
        *level = (struct bt_chunk_level){image, offset, parent, location_flags,
                                         find_stack(chunk, parent, image, offset, location_flags)};
    return level->stack;
}

static size_t map_size(const struct bt_map *map)
{
    return map->capacity * sizeof *map->slots;
}

#define ARRAY_SIZE(array) ((array).capacity * sizeof *(array).items + ALLOCATION_OVERHEAD)

size_t bt_chunk_size(const struct bt_chunk *chunk)
{
    if (chunk->sealed_size)
        return chunk->sealed_size;
    const struct bt_capture *capture = chunk->capture;
    size_t size = sizeof *chunk + sizeof *capture + ARRAY_SIZE(chunk->images) +
                  ARRAY_SIZE(chunk->threads) + ARRAY_SIZE(chunk->ended_counters) +
                  chunk->map_sizes.capacity * sizeof *chunk->map_sizes.items +
                  map_size(&chunk->functions_by_image) + map_size(&chunk->threads_by_serial) +
                  map_size(&chunk->stacks_by_address) + ARRAY_SIZE(chunk->recent);
    for (enum bt_table_id table = BT_TABLE_STRINGS; table < BT_TABLE_END; table++)
        size += bt_table_memory(capture, table);
    bt_array_for_each(events, &capture->events) {
        size += ARRAY_SIZE(events->unsealed) + ARRAY_SIZE(events->blocks);
        bt_array_for_each(block, &events->blocks)
            size += block->size + ALLOCATION_OVERHEAD;
    }
    return size;
}

void bt_chunk_seal(struct bt_chunk *chunk)
{
    bt_capture_finish(chunk->capture);
    drop_maps(chunk);
    chunk->sealed_size = bt_chunk_size(chunk);
}
