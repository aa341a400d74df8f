#include "common/capture/digest.h"
#include "common/capture/section.h"

/* The least bytes of a row, in either kind of part. */
#define LEAST_ROW_SIZE 4

static struct bt_cursor digest_of(const struct bt_block *block)
{
    return bt_cursor_over(block->digest_size ? block->bytes + block->size + BT_SECTION_HEADER_SIZE
                                             : NULL,
                          block->digest_size);
}

static bool next_part(struct bt_cursor *digest, enum bt_digest_part wanted, struct bt_cursor *part)
{
    while (bt_cursor_remaining(digest)) {
        uint64_t type = bt_cursor_varint(digest), size = bt_cursor_varint(digest);
        const uint8_t *bytes = bt_cursor_bytes(digest, size);
        if (bytes && type == wanted) {
            *part = bt_cursor_over(bytes, (size_t)size);
            return true;
        }
    }
    return false;
}

bool bt_read_sums(const struct bt_capture *capture, uint32_t track, const struct bt_block *block,
                  bt_sums *sums)
{
    struct bt_cursor digest = digest_of(block), part;
    if (!next_part(&digest, BT_DIGEST_SUMS, &part))
        return false;
    bool is_weight = bt_track_at(capture, track)->kind == BT_TRACK_SAMPLES;
    uint64_t amount_left =
        (uint64_t)(is_weight ? INT64_MAX : block->summary.end - block->summary.start);
    uint64_t events_left = block->summary.count, stacks = bt_row_count(capture, BT_TABLE_STACKS);
    uint64_t least = bt_cursor_varint(&part), stack = 0;
    bt_array_reserve(sums, part.size / LEAST_ROW_SIZE);
    struct bt_sum *next = sums->items;
    while (events_left) {
        stack += bt_cursor_varint(&part);
        uint64_t tag = bt_cursor_varint(&part), events = bt_cursor_varint(&part);
        uint64_t amount = events * least + bt_cursor_varint(&part);
        if (part.failed || stack >= stacks || tag > UINT32_MAX || !events || events > events_left ||
            amount > amount_left)
            return false;
        events_left -= events;
        amount_left -= amount;
        *next++ =
            (struct bt_sum){(uint32_t)stack, (uint32_t)tag, (uint32_t)events, (int64_t)amount};
    }
    sums->count = (size_t)(next - sums->items);
    return true;
}

static bool read_stretches(const struct bt_capture *capture, const struct bt_summary *summary,
                           struct bt_cursor part, bt_outline *outline)
{
    uint64_t events_left = summary->count, stacks = bt_row_count(capture, BT_TABLE_STACKS);
    int64_t end = summary->start;
    bt_array_reserve(outline, part.size / LEAST_ROW_SIZE);
    struct bt_stretch *next = outline->items;
    while (events_left) {
        uint64_t gap = bt_cursor_varint(&part), length = bt_cursor_varint(&part);
        uint64_t count = bt_cursor_varint(&part);
        uint64_t longest = count > 1 ? bt_cursor_varint(&part) : length;
        uint64_t stack = bt_cursor_varint(&part), flags = bt_cursor_varint(&part);
        uint64_t time_left = (uint64_t)(summary->end - end);
        if (part.failed || gap > time_left || length > time_left - gap || longest > length ||
            !count || count > events_left || stack >= stacks || flags > UINT32_MAX)
            return false;
        events_left -= count;
        int64_t start = end + (int64_t)gap;
        end = start + (int64_t)length;
        *next++ = (struct bt_stretch){
            start, end, (int64_t)longest, (uint32_t)stack, (uint32_t)flags, (uint32_t)count,
        };
    }
    outline->count = (size_t)(next - outline->items);
    return true;
}

bool bt_read_outline(const struct bt_capture *capture, const struct bt_block *block, int64_t grain,
                     bt_outline *outline)
{
    struct bt_cursor digest = digest_of(block), part;
    while (next_part(&digest, BT_DIGEST_OUTLINE, &part)) {
        if (bt_cursor_varint(&part) <= (uint64_t)grain)
            return read_stretches(capture, &block->summary, part, outline);
    }
    return false;
}
