/* A capture that is written compactly says the same in fewer bytes. */
#include "common/base/file.h"
#include "common/capture/compact.h"
#include "common/capture/reader.h"
#include "common/capture/scan.h"
#include "common/capture/writer.h"
#include "tests/unit/unit.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

static struct bt_error error;

static uint32_t add_place(struct bt_capture *capture, uint64_t *seed)
{
    uint64_t offset = random_below(seed, 3000) * 7;
    BT_AUTO_FREE char *name = bt_format("f%" PRIu64, offset / 200);
    struct bt_function function = {bt_add_string(capture, name), .binary = 1 + (offset & 1)};
    return bt_add_location(capture, (struct bt_location){offset, bt_add_function(capture, function),
                                                         .line = (uint32_t)offset / 9});
}

/* Its blocks are sealed half full, as those of a spooled file are. */
static struct bt_capture *generate(uint64_t seed, size_t count)
{
    struct bt_capture *capture = bt_capture_create();
    bt_add_binary(capture, (struct bt_binary){.path = bt_add_string(capture, "/bin/game")});
    bt_add_binary(capture, (struct bt_binary){.path = bt_add_string(capture, "/lib/engine.so")});
    bt_add_thread(capture, (struct bt_thread){.tid = 7, .name = bt_add_string(capture, "idle")});
    bt_add_thread(capture, (struct bt_thread){.tid = 8, .name = bt_add_string(capture, "main")});
    uint32_t callee = add_place(capture, &seed);
    bt_add_arc(capture, (struct bt_arc){3, BT_ARC_CALL, .callee = callee});
    struct bt_code_run run = {64, 2, bt_add_string(capture, "90c3"), .function = 1};
    bt_add_code_note(capture, (struct bt_code_note){bt_add_code_run(capture, run),
                                                    .name = bt_add_string(capture, "target")});
    for (uint32_t kind = BT_TRACK_SAMPLES; kind < BT_TRACK_KIND_END; kind++) {
        uint32_t track = bt_add_track(capture, (struct bt_track){.kind = kind, .thread = 2});
        for (size_t i = 0; i < count; i++) {
            uint32_t parent =
                (uint32_t)random_below(&seed, BT_MIN(bt_row_count(capture, BT_TABLE_STACKS), 40));
            uint32_t stack =
                bt_add_stack(capture, (struct bt_stack){parent, add_place(capture, &seed)});
            struct bt_event event = {(int64_t)(i * 1000 + random_below(&seed, 500)),
                                     (int64_t)random_below(&seed, 500), (double)i / 2,
                                     .stack = stack, .peer = (uint32_t)(i % 3)};
            if (kind == BT_TRACK_MARKS)
                event.text = bt_add_string(capture, i % 2 ? "odd" : "even");
            if (kind == BT_TRACK_SPANS)
                event.flow = event.arguments =
                    bt_add_argument(capture, (struct bt_argument){.integer = (int64_t)(i % 5)});
            assert_true(bt_add_event(capture, track, &event, &error));
            if (i % 1500 == 0)
                bt_seal_track(capture, track);
        }
    }
    bt_capture_finish(capture);
    return capture;
}

/* A row with all that it refers to, and without any id. */
static void describe(const struct bt_capture *capture, enum bt_table_id table, uint32_t id,
                     uint64_t *hash)
{
    if (table == BT_TABLE_STRINGS) {
        const char *text = bt_string_at(capture, id);
        *hash = bt_hash_combine(*hash, bt_hash_bytes(text, strlen(text)));
    }
    for (const struct bt_column *column = bt_schemas[table].columns; id && column->name; column++) {
        int64_t value = bt_column_get(column, bt_row_at(capture, table, id));
        if (column->refers_to)
            describe(capture, column->refers_to, (uint32_t)value, hash);
        else
            *hash = bt_hash_combine(*hash, (uint64_t)value);
    }
}

static uint64_t meaning_of(const struct bt_capture *capture, enum bt_table_id table, uint32_t id)
{
    uint64_t hash = 1;
    describe(capture, table, id, &hash);
    return hash;
}

static void assert_alike(const struct bt_capture *a, const struct bt_capture *b)
{
    assert_int_equal(b->info.warnings.count, 0);
    assert_int_equal(a->info.end, b->info.end);
    for (enum bt_table_id table = BT_TABLE_STRINGS; table < BT_TABLE_END; table++) {
        assert_int_equal(bt_row_count(a, table), bt_row_count(b, table));
        uint64_t difference = 0;
        for (uint32_t id = 1; id < bt_row_count(a, table); id++)
            difference += meaning_of(a, table, id) - meaning_of(b, table, id);
        assert_int_equal(difference, 0);
    }
    for (uint32_t track = 1; track < bt_row_count(a, BT_TABLE_TRACKS); track++) {
        enum bt_table_id table = bt_track_kind(a, track)->reference;
        BT_AUTO_SCAN left = bt_scan_track(a, track, BT_ALL_TIME);
        BT_AUTO_SCAN right = bt_scan_track(b, track, BT_ALL_TIME);
        for (const struct bt_event *event; (event = bt_scan_next(&left));) {
            struct bt_event other = *bt_scan_next(&right);
            assert_int_equal(meaning_of(a, table, event->reference),
                             meaning_of(b, table, other.reference));
            other.reference = event->reference;
            assert_memory_equal(event, &other, sizeof other);
        }
        assert_null(bt_scan_next(&right));
    }
}

static bt_buffer file_by(__typeof__(bt_capture_write) *write_capture,
                         const struct bt_capture *capture)
{
    BT_AUTO_CLOSE int fd = memfd_create("capture", 0);
    assert_true(write_capture(capture, fd, &error));
    bt_buffer bytes = {0};
    lseek(fd, 0, SEEK_SET);
    assert_true(bt_file_read_from(fd, "memory", UINT64_MAX, &bytes, &error));
    return bytes;
}

UNIT_TEST(every_row_and_event_is_kept)
{
    const size_t counts[] = {0, 1, BT_BLOCK_EVENTS, BT_BLOCK_EVENTS + 1};
    for (size_t i = 0; i < BT_COUNT_OF(counts); i++) {
        BT_AUTO_CAPTURE *capture = generate(i, counts[i]);
        bt_buffer file = file_by(bt_capture_write_compactly, capture);
        BT_AUTO_CAPTURE *loaded = bt_capture_parse(&file, NULL, &error);
        assert_non_null(loaded);
        assert_alike(capture, loaded);
        assert_int_equal(bt_track_events_at(loaded, 1)->blocks.count,
                         (counts[i] + BT_BLOCK_EVENTS - 1) / BT_BLOCK_EVENTS);
    }
}

UNIT_TEST(the_file_is_smaller)
{
    BT_AUTO_CAPTURE *capture = generate(1, 3000);
    BT_AUTO_BUFFER plain = file_by(bt_capture_write, capture);
    BT_AUTO_BUFFER compact = file_by(bt_capture_write_compactly, capture);
    assert_true(compact.count < plain.count / 10 * 9);
}

UNIT_TEST(a_stack_may_be_of_any_depth)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t stack = 0;
    for (int depth = 0; depth < 200000; depth++)
        stack = bt_add_named_frame(capture, stack, "again", 0);
    bt_buffer file = file_by(bt_capture_write_compactly, capture);
    BT_AUTO_CAPTURE *loaded = bt_capture_parse(&file, NULL, &error);
    assert_int_equal(bt_stack_at(loaded, stack)->parent, stack - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_and_event_is_kept),
        cmocka_unit_test(the_file_is_smaller),
        cmocka_unit_test(a_stack_may_be_of_any_depth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
