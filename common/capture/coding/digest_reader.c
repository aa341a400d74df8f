#include "common/capture/coding/digest.h"

#include "common/capture/section.h"

/* The least bytes of a row, in either kind of part. */
#define LEAST_ROW_SIZE 4

struct bt_cursor bt_digest_of(const struct bt_capture *capture, const struct bt_block *block,
                              bt_buffer *room)
{
    if (!block->digest_size)
        return bt_cursor_over(NULL, 0);
    if (!capture->leaves_digests_in_file)
        return bt_cursor_over(capture->loaded.items + block->digest_offset, block->digest_size);
    struct bt_cursor digest;
    if (bt_section_read_known(capture->fd, block->digest_offset, BT_SECTION_DIGEST,
                              block->digest_size, room, &digest))
        return digest;
    atomic_store(&((struct bt_capture *)capture)->found_bad_digest, true);
    return bt_cursor_over(NULL, 0);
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

struct sum_row {
    uint64_t step; /* from the stack before */
    uint64_t tag;
    uint64_t events;
    uint64_t excess;
};

/* Samples make rows by the million, nearly all of them a step of one or two bytes and three single
 * bytes. Those are read without a branch on their length. */
static inline struct sum_row read_sum_row(struct bt_cursor *part)
{
    if (bt_cursor_remaining(part) > LEAST_ROW_SIZE) {
        const uint8_t *step = part->bytes + part->position;
        unsigned is_long = step[0] >> 7, high = step[1] * is_long;
        const uint8_t *rest = step + 1 + is_long;
        if ((high | rest[0] | rest[1] | rest[2]) < 0x80) {
            part->position += LEAST_ROW_SIZE + is_long;
            return (struct sum_row){(step[0] & 0x7fU) | high << 7, rest[0], rest[1], rest[2]};
        }
    }
    struct sum_row row = {.step = bt_cursor_varint(part)};
    row.tag = bt_cursor_varint(part);
    row.events = bt_cursor_varint(part);
    row.excess = bt_cursor_varint(part);
    return row;
}

bool bt_read_sums(const struct bt_capture *capture, uint32_t track, const struct bt_block *block,
                  bt_sums *sums)
{
    BT_AUTO_BUFFER room = {0};
    struct bt_cursor digest = bt_digest_of(capture, block, &room), part;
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
        struct sum_row row = read_sum_row(&part);
        uint64_t amount = row.events * least + row.excess;
        stack += row.step;
        if (part.failed || stack >= stacks || row.tag > UINT32_MAX || !row.events ||
            row.events > events_left || amount > amount_left)
            return false;
        events_left -= row.events;
        amount_left -= amount;
        *next++ = (struct bt_sum){(uint32_t)stack, (uint32_t)row.tag, (uint32_t)row.events,
                                  (int64_t)amount};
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

bool bt_read_outline(const struct bt_capture *capture, const struct bt_block *block, int64_t *grain,
                     bt_outline *outline)
{
    BT_AUTO_BUFFER room = {0};
    struct bt_cursor digest = bt_digest_of(capture, block, &room), part;
    while (next_part(&digest, BT_DIGEST_OUTLINE, &part)) {
        uint64_t finest = bt_cursor_varint(&part);
        if (finest <= (uint64_t)*grain) {
            *grain = (int64_t)finest;
            return read_stretches(capture, &block->summary, part, outline);
        }
    }
    return false;
}
