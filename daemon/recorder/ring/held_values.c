#include "daemon/recorder/ring/held_values.h"

#include "common/base/units.h"
#include "common/capture/scan.h"

void bt_held_values_deinit(struct bt_held_values *held)
{
    bt_array_for_each(value, &held->values)
        free(value->name);
    bt_array_deinit(&held->values);
    *held = (struct bt_held_values){0};
}

static size_t size_with_name(const char *name)
{
    return sizeof(struct bt_held_value) + strlen(name) + 1;
}

/* NULL when it is new and there is no room. */
static struct bt_held_value *find_or_add(struct bt_held_values *held, uint64_t serial,
                                         const char *name, size_t most_bytes)
{
    uint64_t hash = bt_hash_combine(bt_hash_bytes(name, strlen(name)), serial);
    bt_array_for_each(value, &held->values) {
        if (value->hash == hash && value->thread.serial == serial && strcmp(value->name, name) == 0)
            return value;
    }
    if (held->values.count == BT_MOST_HELD_VALUES || held->size + size_with_name(name) > most_bytes)
        return NULL;
    held->size += size_with_name(name);
    bt_array_push(&held->values, (struct bt_held_value){.name = bt_copy_text(name), .hash = hash});
    return &bt_array_last(&held->values);
}

static void forget_thread(struct bt_held_values *held, uint64_t serial)
{
    for (size_t i = held->values.count; i-- > 0;) {
        struct bt_held_value value = held->values.items[i];
        if (value.thread.serial != serial)
            continue;
        bt_array_remove(&held->values, i, 1);
        held->size -= size_with_name(value.name);
        free(value.name);
    }
}

void bt_held_values_take(struct bt_held_values *held, const struct bt_chunk *chunk,
                         size_t most_bytes)
{
    const struct bt_capture *capture = chunk->capture;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        if (!bt_kind_of(track->kind)->holds_value)
            continue;
        struct bt_held_value *value = find_or_add(held, chunk->threads.items[track->thread].serial,
                                                  bt_string_at(capture, track->name), most_bytes);
        held->dropped += !value;
        if (!value)
            continue;
        struct bt_event last = {value->time, .value = value->value};
        bt_last_event_until(capture, id, BT_TIME_LIMIT, &last);
        value->thread = bt_chunk_identity(chunk, track->thread);
        value->time = last.time;
        value->value = last.value;
    }
    bt_array_for_each(serial, &chunk->ended_counters)
        forget_thread(held, *serial);
}

struct bt_chunk *bt_held_values_chunk(const struct bt_held_values *held)
{
    struct bt_chunk *chunk = bt_chunk_create(0);
    chunk->queue = BT_QUEUE_MARKS;
    bt_array_for_each(value, &held->values) {
        struct bt_series series = {.kind = BT_TRACK_COUNTER, .name = value->name};
        bt_chunk_add(chunk, bt_chunk_track(chunk, &value->thread, &series),
                     &(struct bt_event){value->time, .value = value->value});
    }
    if (held->dropped)
        bt_info_warn_of(&chunk->capture->info, BT_CODE_DROPPED, "counters",
                        "Counters that were last set before the window may be missing: there were "
                        "too many to remember, and %s values were dropped.",
                        bt_show_count(held->dropped).text);
    bt_chunk_seal(chunk);
    return chunk;
}
