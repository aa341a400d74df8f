#include "common/capture/coding/block.h"

#include "common/capture/coding/columns.h"

#include <math.h>

#define LONGEST_BLOCK_OF_FLOOD (BT_BLOCK_EVENTS * INT64_C(50)) /* ns */

/* The file's order: add at the end only. */
enum {
    GAP, /* from the end of the event before, which is 0 between states and between frames */
    DURATION,
    WHOLE_VALUE,
    VALUE_BITS, /* when not 0, the value as a double, in place of the whole one */
    REFERENCE,
    TAG,
    PEER,
    NARROW_COLUMN_COUNT,
    ARGUMENTS = NARROW_COLUMN_COUNT,
    FLOW,
    WIDE_COLUMN_COUNT,
};

struct bt_summary bt_summarize(const bt_events *events)
{
    const struct bt_event *first = &events->items[0];
    struct bt_summary summary = {
        (uint32_t)events->count, first->time, first->time, 0, first->value, first->value,
    };
    bt_array_for_each(event, events) {
        summary.end = BT_MAX(summary.end, bt_event_end(event));
        summary.longest = BT_MAX(summary.longest, event->duration);
        summary.minimum = BT_MIN(summary.minimum, event->value);
        summary.maximum = BT_MAX(summary.maximum, event->value);
    }
    return summary;
}

static void widen(struct bt_columns *columns, const bt_events *events)
{
    columns->count = WIDE_COLUMN_COUNT;
    columns->values =
        bt_reallocate(columns->values, columns->count * columns->rows, sizeof(int64_t));
    for (size_t i = 0; i < events->count; i++) {
        bt_columns_at(columns, ARGUMENTS)[i] = events->items[i].arguments;
        bt_columns_at(columns, FLOW)[i] = (int64_t)events->items[i].flow;
    }
}

static inline uint64_t further_bits(const struct bt_event *event)
{
    return (uint64_t)bt_double_to_bits(event->value) | event->tag | event->peer | event->arguments |
           event->flow;
}

/* Zones, by far the most common events, have nothing but times and a reference. This codes them
 * in a third of the time. False when an event has more. */
static bool encode_bare(const bt_events *events, struct bt_block *block)
{
    size_t count = events->count;
    if (further_bits(&events->items[0]) || further_bits(&events->items[count / 2]))
        return false;
    BT_AUTO_FREE int64_t *gaps = bt_reallocate(NULL, 3 * count, sizeof *gaps);
    int64_t *durations = gaps + count, *references = durations + count;
    int64_t end = 0, latest = events->items[0].time, longest = 0;
    const struct bt_event *event = events->items;
    for (size_t i = 0; i < count; i++, event++) {
        int64_t time = event->time, duration = event->duration;
        if (further_bits(event))
            return false;
        references[i] = event->reference;
        gaps[i] = time - end;
        durations[i] = duration;
        end = time + duration;
        latest = BT_MAX(latest, end);
        longest = BT_MAX(longest, duration);
    }
    const int64_t *columns[NARROW_COLUMN_COUNT] = {
        [GAP] = gaps, [DURATION] = durations, [REFERENCE] = references};
    BT_AUTO_BUFFER encoded = {0};
    /* The recorder could not otherwise pack these as fast as they come. */
    bool is_flood =
        count == BT_BLOCK_EVENTS && latest - events->items[0].time < LONGEST_BLOCK_OF_FLOOD;
    bt_columns_encode_sparse(columns, NARROW_COLUMN_COUNT, count, is_flood, &encoded);
    *block = (struct bt_block){
        .summary = {(uint32_t)count, events->items[0].time, latest, .longest = longest},
        .bytes = bt_copy_bytes(encoded.items, encoded.count),
        .size = (uint32_t)encoded.count,
        .owns_bytes = true,
    };
    return true;
}

static struct bt_block encode_with(const bt_events *events, __typeof__(bt_columns_encode) *encode)
{
    BT_AUTO_COLUMNS columns;
    bt_columns_init(&columns, NARROW_COLUMN_COUNT, events->count);
    int64_t *gaps = bt_columns_at(&columns, GAP), *durations = bt_columns_at(&columns, DURATION);
    int64_t *references = bt_columns_at(&columns, REFERENCE);
    int64_t previous_end = 0;
    uint64_t wide_bits = 0;
    for (size_t i = 0, count = events->count; i < count; i++) {
        struct bt_event event = events->items[i];
        gaps[i] = event.time - previous_end;
        durations[i] = event.duration;
        references[i] = event.reference;
        previous_end = bt_event_end(&event);
        wide_bits |= event.arguments | event.flow;
        /* Zones, by far the most common events, have nothing else. */
        if (!bt_double_to_bits(event.value) && !event.tag && !event.peer)
            continue;
        if (fabs(event.value) < 0x1p62 && (double)(int64_t)event.value == event.value)
            bt_columns_at(&columns, WHOLE_VALUE)[i] = (int64_t)event.value;
        else
            bt_columns_at(&columns, VALUE_BITS)[i] = bt_double_to_bits(event.value);
        bt_columns_at(&columns, TAG)[i] = event.tag;
        bt_columns_at(&columns, PEER)[i] = event.peer;
    }
    if (wide_bits)
        widen(&columns, events);
    BT_AUTO_BUFFER encoded = {0};
    encode(&columns, &encoded);
    return (struct bt_block){
        .summary = bt_summarize(events),
        .bytes = bt_copy_bytes(encoded.items, encoded.count),
        .size = (uint32_t)encoded.count,
        .owns_bytes = true,
        .is_wide = wide_bits != 0,
    };
}

struct bt_block bt_block_encode(const bt_events *events)
{
    struct bt_block bare;
    return encode_bare(events, &bare) ? bare : encode_with(events, bt_columns_encode_quickly);
}

struct bt_block bt_block_encode_tightly(const bt_events *events)
{
    return encode_with(events, bt_columns_encode_tightly);
}

bool bt_block_decode(const struct bt_block *block, const uint8_t *bytes, bt_events *events)
{
    BT_AUTO_COLUMNS columns;
    bt_columns_init(&columns, block->is_wide ? WIDE_COLUMN_COUNT : NARROW_COLUMN_COUNT,
                    block->summary.count);
    events->count = 0;
    if (!bt_columns_decode(bytes, block->size, &columns))
        return false;
    bt_array_reserve(events, columns.rows);
    uint64_t previous_end = 0, all_ids = 0;
    const struct bt_columns read = columns; /* which the compiler can keep in registers */
    /* Field by field: wide loads of a struct that was just written in parts would stall. */
    for (size_t i = 0; i < read.rows; i++) {
        int64_t bits = bt_columns_at(&read, VALUE_BITS)[i];
        int64_t reference = bt_columns_at(&read, REFERENCE)[i];
        int64_t tag = bt_columns_at(&read, TAG)[i], peer = bt_columns_at(&read, PEER)[i];
        uint64_t time = previous_end + (uint64_t)bt_columns_at(&read, GAP)[i];
        int64_t duration = bt_columns_at(&read, DURATION)[i];
        struct bt_event *event = &events->items[i];
        event->time = (int64_t)time;
        event->duration = duration;
        event->value =
            bits ? bt_double_from_bits(bits) : (double)bt_columns_at(&read, WHOLE_VALUE)[i];
        event->reference = (uint32_t)reference;
        event->tag = (uint32_t)tag;
        event->peer = (uint32_t)peer;
        event->flow = event->arguments = 0;
        all_ids |= (uint64_t)(reference | tag | peer);
        previous_end = time + (uint64_t)duration;
    }
    events->count = read.rows;
    for (size_t i = 0; block->is_wide && i < columns.rows; i++) {
        int64_t arguments = bt_columns_at(&columns, ARGUMENTS)[i];
        events->items[i].arguments = (uint32_t)arguments;
        events->items[i].flow = (uint64_t)bt_columns_at(&columns, FLOW)[i];
        all_ids |= (uint64_t)arguments;
    }
    return all_ids <= UINT32_MAX;
}
