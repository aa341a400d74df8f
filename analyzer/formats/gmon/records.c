#include "analyzer/formats/gmon/records.h"

#include "analyzer/formats/open.h"

#include <inttypes.h>

#define LARGEST_FILE (UINT64_C(1) << 30)
#define SHARED_OBJECT_VERSION 0x1ffff
#define BSD44_VERSION 0x51879
#define WIDEST_BSD_BIN 256

enum tag {
    TAG_HISTOGRAM,
    TAG_ARC,
    TAG_BLOCKS,
};

struct layout {
    size_t word_size;
    bool big_endian;
};

static const struct layout layouts[] = {{8, false}, {4, false}, {8, true}, {4, true}};

static struct bt_cursor cursor_in(struct layout layout, const uint8_t *bytes, size_t size)
{
    struct bt_cursor cursor = bt_cursor_over(bytes, size);
    cursor.big_endian = layout.big_endian;
    return cursor;
}

void bt_gmon_deinit(struct bt_gmon *gmon)
{
    bt_buffer_deinit(&gmon->file);
    bt_array_deinit(&gmon->histograms);
    bt_array_deinit(&gmon->arcs);
    bt_array_deinit(&gmon->blocks);
}

bool bt_gmon_has_magic(const uint8_t *head, size_t size)
{
    /* Its version has a zero byte at one end, which a folded stack of `gmonitor` has not. */
    return size >= 4 && memcmp(head, "gmon", 4) == 0 && (size < 8 || !head[4] || !head[7]);
}

static struct bt_gmon_count read_arc(struct bt_cursor *cursor, size_t word_size, size_t count_size)
{
    struct bt_gmon_count arc = {.from = bt_cursor_integer(cursor, word_size)};
    arc.to = bt_cursor_integer(cursor, word_size);
    arc.count = bt_cursor_integer(cursor, count_size);
    return arc;
}

/* Leaves the cursor at the bins. False when these bytes cannot be such a header. */
static bool read_bsd_header(struct bt_cursor *cursor, size_t word_size,
                            struct bt_gmon_histogram *histogram)
{
    *histogram = (struct bt_gmon_histogram){.dimension = "seconds"};
    histogram->low = bt_cursor_integer(cursor, word_size);
    histogram->high = bt_cursor_integer(cursor, word_size);
    uint32_t size_with_header = bt_cursor_u32(cursor);
    struct bt_cursor longer = *cursor;
    bool is_bsd44 = bt_cursor_u32(&longer) == BSD44_VERSION;
    if (is_bsd44) {
        histogram->rate = bt_cursor_u32(&longer);
        bt_cursor_bytes(&longer, 12);
        *cursor = longer;
    }
    if (cursor->failed || size_with_header < cursor->position || histogram->low > histogram->high)
        return false;
    histogram->bin_count = (uint32_t)(size_with_header - cursor->position) / 2;
    uint64_t width = (histogram->high - histogram->low) / BT_MAX(histogram->bin_count, 1);
    return is_bsd44 || (histogram->bin_count && size_with_header % 2 == 0 && width >= 1 &&
                        width <= WIDEST_BSD_BIN && size_with_header <= LARGEST_FILE);
}

bool bt_gmon_looks_like_bsd(const uint8_t *head, size_t size)
{
    for (size_t i = 0; i < BT_COUNT_OF(layouts); i++) {
        struct bt_cursor cursor = cursor_in(layouts[i], head, size);
        struct bt_gmon_histogram histogram;
        if (!read_bsd_header(&cursor, layouts[i].word_size, &histogram))
            continue;
        /* Most code is never hit, so most of a histogram is zeros. */
        size_t seen = BT_MIN(bt_cursor_remaining(&cursor) / 2, histogram.bin_count), empty = 0;
        for (size_t bin = 0; bin < seen; bin++)
            empty += !bt_cursor_u16(&cursor);
        if (histogram.rate || empty > seen / 2)
            return true;
    }
    return false;
}

static bool fail_cut(const char *part, size_t position, struct bt_error *error)
{
    return bt_fail(error, "the gmon.out is cut short in the %s at byte %zu; run the program again",
                   part, position);
}

static bool parse_bsd(struct bt_gmon *gmon, struct bt_cursor *cursor, size_t word_size,
                      struct bt_error *error)
{
    struct bt_gmon_histogram histogram;
    if (!read_bsd_header(cursor, word_size, &histogram))
        return bt_fail(error, "the gmon.out's header at byte 0 is damaged");
    size_t position = cursor->position;
    histogram.bins = bt_cursor_slice(cursor, (uint64_t)histogram.bin_count * 2);
    if (cursor->failed)
        return fail_cut("histogram", position, error);
    bt_array_push(&gmon->histograms, histogram);
    while (bt_cursor_remaining(cursor)) {
        position = cursor->position;
        bt_array_push(&gmon->arcs, read_arc(cursor, word_size, word_size));
    }
    return !cursor->failed || fail_cut("call arc", position, error);
}

static bool read_histogram(struct bt_gmon *gmon, struct bt_cursor *cursor, size_t word_size)
{
    struct bt_gmon_histogram histogram = {.low = bt_cursor_integer(cursor, word_size)};
    histogram.high = bt_cursor_integer(cursor, word_size);
    histogram.bin_count = bt_cursor_u32(cursor);
    histogram.rate = bt_cursor_u32(cursor);
    const uint8_t *dimension = bt_cursor_bytes(cursor, 16); /* the last is its abbreviation */
    if (dimension)
        memcpy(histogram.dimension, dimension, 15);
    histogram.bins = bt_cursor_slice(cursor, (uint64_t)histogram.bin_count * 2);
    bt_array_push(&gmon->histograms, histogram);
    return histogram.low < histogram.high || !histogram.bin_count;
}

static void read_blocks(struct bt_gmon *gmon, struct bt_cursor *cursor, size_t word_size)
{
    for (uint32_t left = bt_cursor_u32(cursor); left && !cursor->failed; left--) {
        struct bt_gmon_count block = {.to = bt_cursor_integer(cursor, word_size)};
        block.count = bt_cursor_integer(cursor, word_size);
        bt_array_push(&gmon->blocks, block);
    }
}

static bool parse_gnu(struct bt_gmon *gmon, struct bt_cursor *cursor, size_t word_size,
                      struct bt_error *error)
{
    static const char *const parts[] = {"histogram", "call arc", "block counts"};
    bt_cursor_bytes(cursor, 4);
    uint32_t version = bt_cursor_u32(cursor);
    bt_cursor_bytes(cursor, 12);
    if (cursor->failed)
        return fail_cut("header", 0, error);
    if (version == SHARED_OBJECT_VERSION)
        return bt_fail(error,
                       "it is the profile of a shared library (LD_PROFILE); sprof reads those");
    if (version > 1)
        return bt_fail(error, "the gmon.out has version %" PRIu32 " at byte 4; only 1 is known",
                       version);

    while (bt_cursor_remaining(cursor)) {
        size_t position = cursor->position;
        uint8_t tag = bt_cursor_u8(cursor);
        bool is_valid = true;
        if (tag == TAG_HISTOGRAM)
            is_valid = read_histogram(gmon, cursor, word_size);
        else if (tag == TAG_ARC)
            bt_array_push(&gmon->arcs, read_arc(cursor, word_size, 4));
        else if (tag == TAG_BLOCKS && version == 1) /* version 0 laid them out otherwise */
            read_blocks(gmon, cursor, word_size);
        else
            is_valid = false;
        if (cursor->failed)
            return fail_cut(parts[tag], position, error);
        if (!is_valid)
            return bt_fail(error,
                           "the gmon.out is damaged: the record at byte %zu, with tag %u, "
                           "makes no sense",
                           position, tag);
    }
    return gmon->histograms.count || gmon->arcs.count || gmon->blocks.count ||
           fail_cut("first record", cursor->position, error);
}

static bool parse_as(struct bt_gmon *gmon, struct layout layout, struct bt_error *error)
{
    gmon->histograms.count = gmon->arcs.count = gmon->blocks.count = 0;
    struct bt_cursor cursor = cursor_in(layout, gmon->file.items, gmon->file.count);
    return bt_gmon_has_magic(cursor.bytes, cursor.size)
               ? parse_gnu(gmon, &cursor, layout.word_size, error)
               : parse_bsd(gmon, &cursor, layout.word_size, error);
}

bool bt_gmon_parse(struct bt_gmon *gmon, size_t word_size, bool big_endian, struct bt_error *error)
{
    if (parse_as(gmon, (struct layout){word_size, big_endian}, error))
        return true;
    for (const struct layout *other = layouts; other < layouts + BT_COUNT_OF(layouts); other++) {
        if (!parse_as(gmon, *other, &(struct bt_error){0}))
            continue;
        bt_error_set(error, "it was written by a %zu-bit %s-endian program", other->word_size * 8,
                     other->big_endian ? "big" : "little");
        error->code = BT_NEEDS_BINARY;
        break;
    }
    return false;
}

bool bt_gmon_load(struct bt_gmon *gmon, struct bt_source *source, struct bt_error *error)
{
    const bt_buffer *head = &source->piece;
    if (!bt_gmon_has_magic(head->items, head->count) &&
        !bt_gmon_looks_like_bsd(head->items, head->count))
        return bt_fail(error, "it is not a gmon.out");
    return bt_source_read_all(source, LARGEST_FILE, &gmon->file, error);
}
