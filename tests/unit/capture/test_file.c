/* A capture survives the file unchanged, and damage never passes unnoticed. */
#include "common/base/file.h"
#include "common/capture/coding/columns.h"
#include "common/capture/reader.h"
#include "common/capture/scan.h"
#include "common/capture/section.h"
#include "common/capture/writer.h"
#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <unistd.h>

static struct bt_error error;

static void add_events(struct bt_capture *capture, uint64_t *seed, size_t count)
{
    for (uint32_t kind = BT_TRACK_SAMPLES; kind < BT_TRACK_KIND_END; kind++) {
        uint32_t track = bt_add_track(capture, (struct bt_track){.kind = kind, .thread = 1});
        int64_t time = BT_MAX(bt_track_events_at(capture, track)->earliest_next, -5000);
        uint32_t stack = 0;
        for (size_t i = 0; i < count; i++) {
            BT_AUTO_FREE char *name = bt_format("f\xff%d", (int)random_below(seed, 30));
            stack = bt_add_named_frame(capture, random_below(seed, 4) ? stack : 0, name, 0);
            struct bt_event event = {
                .time = time + (int64_t)random_below(seed, 1000),
                .duration = (int64_t)random_below(seed, 3) * 500,
                .value = (double)random_below(seed, 100) / 4 - 10,
                .reference = kind == BT_TRACK_MARKS ? bt_add_string(capture, name) : stack,
                .tag = (uint32_t)random_below(seed, 2) * UINT32_MAX,
                .peer = (uint32_t)random_below(seed, 2),
            };
            if (kind == BT_TRACK_SPANS) {
                struct bt_argument argument = {.integer = -(int64_t)random_below(seed, 9)};
                event.arguments = bt_add_argument(capture, argument);
                event.flow = random_below(seed, 2) * random_below(seed, UINT64_MAX);
            }
            assert_true(bt_add_event(capture, track, &event, &error));
            time = bt_event_end(&event);
        }
    }
}

static struct bt_capture *generate(uint64_t seed, size_t count)
{
    struct bt_capture *capture = bt_capture_create();
    bt_replace_text(&capture->info.program, "game\xfe");
    bt_texts_add(&capture->info.arguments, "");
    bt_texts_add(&capture->info.arguments, "--level 2");
    bt_add_thread(capture, (struct bt_thread){.pid = -1, .tid = INT64_MAX});
    bt_add_arc(capture, (struct bt_arc){.count = UINT64_MAX, .kind = BT_ARC_CALL});
    add_events(capture, &seed, count);
    return capture;
}

static bt_buffer contents_of(int fd)
{
    bt_buffer bytes = {0};
    lseek(fd, 0, SEEK_SET);
    assert_true(bt_file_read_from(fd, "memory", UINT64_MAX, &bytes, &error));
    return bytes;
}

static bt_buffer file_of(struct bt_capture *capture)
{
    BT_AUTO_CLOSE int fd = memfd_create("capture", 0);
    bt_capture_finish(capture);
    assert_true(bt_capture_write(capture, fd, &error));
    return contents_of(fd);
}

static struct bt_capture *parse_in_place(const uint8_t *bytes, size_t size)
{
    int fd = memfd_create("capture", 0);
    assert_true(bt_file_write_all(fd, bytes, size));
    return bt_capture_parse_in_place(fd, size, NULL, &error);
}

/* Checks on the way that a file which is left in place gives the same verdict. */
static struct bt_capture *parse_copy(const uint8_t *bytes, size_t size)
{
    BT_AUTO_CAPTURE *in_place = parse_in_place(bytes, size);
    bt_buffer copy = {bt_copy_bytes(bytes, size), size, size};
    struct bt_capture *capture = bt_capture_parse(&copy, NULL, &error);
    assert_int_equal(!capture, !in_place);
    if (!capture || !in_place)
        return capture;
    assert_int_equal(in_place->info.warnings.count, capture->info.warnings.count);
    for (size_t i = 0; i < capture->info.warnings.count; i++)
        assert_string_equal(in_place->info.warnings.items[i], capture->info.warnings.items[i]);
    assert_int_equal(in_place->events.count, capture->events.count);
    for (size_t track = 1; track < capture->events.count; track++)
        assert_int_equal(in_place->events.items[track].count, capture->events.items[track].count);
    return capture;
}

static void assert_same(const struct bt_capture *a, const struct bt_capture *b)
{
    assert_non_null(b);
    assert_int_equal(b->info.warnings.count, 0);
    assert_string_equal(a->info.program, b->info.program);
    assert_string_equal(b->info.arguments.items[1], "--level 2");
    for (enum bt_table_id table = BT_TABLE_STRINGS; table < BT_TABLE_END; table++) {
        assert_int_equal(bt_row_count(a, table), bt_row_count(b, table));
        if (table != BT_TABLE_STRINGS)
            assert_memory_equal(a->tables[table].rows, b->tables[table].rows,
                                bt_row_count(a, table) * bt_schemas[table].row_size);
    }
    for (uint32_t id = 0; id < bt_row_count(a, BT_TABLE_STRINGS); id++)
        assert_string_equal(bt_string_at(a, id), bt_string_at(b, id));
    for (uint32_t track = 1; track < bt_row_count(a, BT_TABLE_TRACKS); track++) {
        BT_AUTO_SCAN left = bt_scan_track(a, track, BT_ALL_TIME);
        BT_AUTO_SCAN right = bt_scan_track(b, track, BT_ALL_TIME);
        for (const struct bt_event *event; (event = bt_scan_next(&left));)
            assert_memory_equal(event, bt_scan_next(&right), sizeof *event);
        assert_null(bt_scan_next(&right));
    }
}

UNIT_TEST(captures_come_back_the_same)
{
    const size_t counts[] = {0, 1, BT_BLOCK_EVENTS, BT_BLOCK_EVENTS + 1, 30000};
    for (size_t i = 0; i < BT_COUNT_OF(counts); i++) {
        BT_AUTO_CAPTURE *capture = generate(i, counts[i]);
        bt_buffer file = file_of(capture);
        BT_AUTO_CAPTURE *in_place = parse_in_place(file.items, file.count);
        assert_same(capture, in_place);
        BT_AUTO_BUFFER again = file_of(in_place);
        assert_int_equal(again.count, file.count);
        assert_memory_equal(again.items, file.items, file.count);
        BT_AUTO_CAPTURE *loaded = bt_capture_parse(&file, NULL, &error);
        assert_same(capture, loaded);
        assert_int_equal(loaded->info.start, capture->info.start);
        assert_int_equal(loaded->info.end, capture->info.end);
    }
}

UNIT_TEST(a_spooled_file_equals_a_whole_one)
{
    BT_AUTO_CAPTURE *whole = generate(1, 100);
    BT_AUTO_CAPTURE *spooled = generate(1, 100);
    BT_AUTO_CLOSE int fd = memfd_create("spool", 0);
    struct bt_writer *writer = bt_writer_create(fd);
    assert_true(bt_writer_spool(writer, spooled, &error));

    bt_buffer early = contents_of(fd);
    BT_AUTO_CAPTURE *salvaged = bt_capture_parse(&early, NULL, &error);
    assert_int_equal(bt_track_events_at(salvaged, 1)->count, 100);
    assert_contains(salvaged->info.warnings.items[0], "cut short");

    for (struct bt_capture **each = (struct bt_capture *[]){whole, spooled, NULL}; *each; each++) {
        add_events(*each, &(uint64_t){7}, 50);
        ((struct bt_thread *)bt_row_at(*each, BT_TABLE_THREADS, 1))->end = 99;
        bt_replace_text(&(*each)->info.program, "renamed");
        bt_capture_finish(*each);
    }
    assert_true(bt_writer_finish(writer, spooled, &error));
    bt_writer_destroy(writer);
    bt_buffer file = contents_of(fd);
    BT_AUTO_CAPTURE *loaded = bt_capture_parse(&file, NULL, &error);
    assert_same(whole, loaded);

    BT_CLEANUP(bt_info_deinit) struct bt_info info;
    struct bt_file_heading heading;
    bt_info_init(&info);
    assert_true(bt_capture_peek(fd, &heading, &info, &error));
    assert_true(heading.has_end);
    assert_string_equal(info.program, "renamed");
}

UNIT_TEST(no_flipped_or_missing_byte_goes_unnoticed)
{
    BT_AUTO_CAPTURE *capture = generate(2, 10);
    BT_AUTO_BUFFER file = file_of(capture);
    size_t salvaged = 0, salvaged_cuts = 0;
    for (size_t i = 0; i < file.count; i++) {
        BT_AUTO_CAPTURE *cut = parse_copy(file.items, i);
        assert_true(!cut || cut->info.warnings.count == 1);
        file.items[i] ^= 0x10;
        BT_AUTO_CAPTURE *flipped = parse_copy(file.items, file.count);
        file.items[i] ^= 0x10;
        assert_true(!flipped || flipped->info.warnings.count == 1);
        salvaged += flipped != NULL;
        salvaged_cuts += cut != NULL;
    }
    assert_in_range(salvaged_cuts, 1, file.count - BT_FILE_HEADER_SIZE);
    assert_in_range(salvaged, file.count / 2, file.count - BT_FILE_HEADER_SIZE);
}

UNIT_TEST(unknown_sections_are_skipped_and_newer_versions_named)
{
    BT_AUTO_CAPTURE *capture = generate(3, 10);
    BT_AUTO_BUFFER file = file_of(capture);
    BT_AUTO_BUFFER payload = {0};
    file.count -= BT_SECTION_HEADER_SIZE + BT_END_PAYLOAD_SIZE;
    bt_section_add(&file, (enum bt_section_type)77, &payload);
    bt_buffer_add_integer(&payload, file.count, 8);
    bt_array_resize(&payload, BT_END_PAYLOAD_SIZE);
    bt_section_add(&file, BT_SECTION_END, &payload);
    BT_AUTO_CAPTURE *loaded = parse_copy(file.items, file.count);
    assert_same(capture, loaded);

    file.items[BT_FILE_MAGIC_SIZE] = 9;
    assert_null(parse_copy(file.items, file.count));
    assert_int_equal(error.code, ENOTSUP);
    assert_contains(error.message, "version 9");
}

static uint32_t version_of(const bt_buffer *file)
{
    return file->items[BT_FILE_MAGIC_SIZE];
}

/* One mark, and with `novelty` from 1, one of the things that the first release would misjudge. */
static void add_novelty(struct bt_capture *capture, int novelty)
{
    struct bt_track track = {.kind = novelty == 1 ? BT_TRACK_SPANS : BT_TRACK_MARKS};
    struct bt_event event = {.flow = novelty == 2 ? UINT64_C(1) << 63 : 0};
    if (novelty == 3)
        event.arguments = bt_add_argument(capture, (struct bt_argument){.integer = 1});
    if (novelty == 4)
        bt_add_thread(capture, (struct bt_thread){.kind = BT_OWNER_TASK});
    assert_true(bt_add_event(capture, bt_add_track(capture, track), &event, &error));
}

UNIT_TEST(a_file_has_the_lowest_version_that_holds_it)
{
    for (int novelty = 0; novelty <= 4; novelty++) {
        BT_AUTO_CAPTURE *capture = bt_capture_create();
        bt_add_code_run(capture, (struct bt_code_run){.bytes = bt_add_string(capture, "c3")});
        bt_add_metric(capture, (struct bt_metric){.role = BT_METRIC_CPU});
        add_novelty(capture, 0);
        BT_AUTO_CLOSE int fd = memfd_create("spool", 0);
        struct bt_writer *writer = bt_writer_create(fd);
        assert_true(bt_writer_spool(writer, capture, &error));
        BT_AUTO_BUFFER early = contents_of(fd);
        assert_int_equal(version_of(&early), 1);

        add_novelty(capture, novelty);
        BT_AUTO_BUFFER whole = file_of(capture);
        assert_true(bt_writer_finish(writer, capture, &error));
        bt_writer_destroy(writer);
        BT_AUTO_BUFFER spooled = contents_of(fd);
        assert_int_equal(version_of(&whole), novelty ? 2 : 1);
        assert_int_equal(version_of(&spooled), version_of(&whole));
        BT_AUTO_CAPTURE *loaded = parse_copy(spooled.items, spooled.count);
        assert_int_equal(loaded->info.warnings.count, 0);
    }
}

UNIT_TEST(a_track_of_an_unknown_kind_is_left_out_and_is_no_damage)
{
    const uint32_t kinds[] = {0, BT_TRACK_SPANS, BT_TRACK_KIND_END, UINT32_MAX};
    for (size_t i = 0; i < BT_COUNT_OF(kinds); i++) {
        BT_AUTO_CAPTURE *capture = bt_capture_create();
        uint32_t track = bt_add_track(capture, (struct bt_track){BT_TRACK_MARKS, .depth = 1});
        struct bt_event event = {.text = bt_add_string(capture, "not a stack")};
        assert_true(bt_add_event(capture, track, &event, &error));
        add_novelty(capture, 0);
        ((struct bt_track *)bt_row_at(capture, BT_TABLE_TRACKS, track))->kind = kinds[i];
        BT_AUTO_BUFFER file = file_of(capture);
        file.items[BT_FILE_MAGIC_SIZE] = 1; /* which has no spans */

        BT_AUTO_CAPTURE *loaded = parse_copy(file.items, file.count);
        assert_int_equal(loaded->info.warnings.count, 1);
        assert_string_equal(loaded->info.warnings.items[0], BT_WARNING_UNKNOWN_TRACKS);
        assert_int_equal(bt_track_events_at(loaded, track)->count, 0);
        assert_int_equal(bt_track_events_at(loaded, track + 1)->count, 1);
    }
}

UNIT_TEST(tables_that_compress_too_well_are_padded_until_they_open)
{
    const size_t length = 1 << 20, count = BT_TABLE_ALLOWANCE / length + 20;
    BT_AUTO_FREE char *text = memset(bt_allocate(length + 1, 1), 'x', length);
    struct bt_capture *capture = bt_capture_create();
    for (size_t i = 0; i < count; i++)
        bt_append_row(capture, BT_TABLE_STRINGS, &text);
    bt_buffer file = file_of(capture);
    bt_capture_destroy(capture);
    assert_in_range(file.count, 20 * length / BT_TABLE_GROWTH, 21 * length / BT_TABLE_GROWTH);

    BT_AUTO_CAPTURE *loaded = bt_capture_parse(&file, NULL, &error);
    assert_non_null(loaded);
    assert_int_equal(bt_row_count(loaded, BT_TABLE_STRINGS), count + 1);
    assert_int_equal(loaded->info.warnings.count, 0);
}

UNIT_TEST(a_scan_gives_exactly_the_events_in_its_range)
{
    uint64_t seed = 4;
    BT_AUTO_CAPTURE *capture = generate(seed, 3 * BT_BLOCK_EVENTS);
    bt_capture_finish(capture);
    size_t found = 0;
    for (int round = 0; round < 50; round++) {
        int64_t from = (int64_t)random_below(&seed, (uint64_t)capture->info.end);
        struct bt_range range = {from, from + (int64_t)random_below(&seed, 1U << round % 24)};
        BT_AUTO_SCAN all = bt_scan_track(capture, BT_TRACK_ZONES, BT_ALL_TIME);
        BT_AUTO_SCAN part = bt_scan_track(capture, BT_TRACK_ZONES, range);
        for (const struct bt_event *event; (event = bt_scan_next(&all));) {
            int64_t last = event->time + BT_MAX(event->duration - 1, 0);
            if (event->time < range.to && last >= range.from) {
                assert_int_equal(bt_scan_next(&part)->time, event->time);
                found++;
            }
        }
        assert_null(bt_scan_next(&part));
    }
    assert_true(found > BT_BLOCK_EVENTS);
}

UNIT_TEST(a_large_file_is_read_from_its_summaries)
{
    BT_AUTO_CAPTURE *capture = generate(5, 0);
    for (int64_t i = 0; i < 2100000; i++) {
        struct bt_event event = {.time = i * 10, .duration = i == 1234567 ? 9 : 1};
        assert_true(bt_add_event(capture, BT_TRACK_ZONES, &event, &error));
    }
    bt_buffer file = file_of(capture);
    BT_AUTO_CAPTURE *loaded = bt_capture_parse(&file, NULL, &error);
    assert_same(capture, loaded);
    const struct bt_block *blocks = bt_track_events_at(loaded, BT_TRACK_ZONES)->blocks.items;
    assert_int_equal(blocks[1234567 / BT_BLOCK_EVENTS].summary.longest, 9);
    assert_false(loaded->found_bad_block);
}

/* The index gives a block's latest end, which for marks may lie far into the next block. */
UNIT_TEST(a_large_file_whose_blocks_overlap_gives_its_events_in_order)
{
    const int64_t count = 2100000, second = BT_BLOCK_EVENTS;
    for (int64_t overlap = 0; overlap <= 1; overlap++) {
        BT_AUTO_CAPTURE *capture = generate(5, 0);
        for (int64_t i = 0; i < count; i++) {
            struct bt_event event = {.time = i == second ? i - 1 - overlap : i, .duration = 50};
            capture->events.items[BT_TRACK_MARKS].earliest_next = 0;
            assert_true(bt_add_event(capture, BT_TRACK_MARKS, &event, &error));
        }
        bt_buffer file = file_of(capture);
        BT_AUTO_CAPTURE *loaded = bt_capture_parse(&file, NULL, &error);
        BT_AUTO_SCAN scan = bt_scan_track(loaded, BT_TRACK_MARKS, BT_ALL_TIME);
        int64_t seen = 0, previous = 0;
        for (const struct bt_event *event; (event = bt_scan_next(&scan)); seen++) {
            assert_true(event->time >= previous);
            previous = event->time;
        }
        assert_int_equal(seen, count - overlap * BT_BLOCK_EVENTS);
        assert_int_equal(loaded->found_bad_block, overlap);
    }
}

UNIT_TEST(a_file_that_changes_while_it_is_open_gives_no_wrong_events)
{
    BT_AUTO_CAPTURE *capture = generate(1, 100);
    BT_AUTO_BUFFER file = file_of(capture);
    for (int is_cut = 0; is_cut <= 1; is_cut++) {
        BT_AUTO_CAPTURE *open = parse_in_place(file.items, file.count);
        size_t middle = bt_track_events_at(open, 1)->blocks.items->offset + 100;
        uint8_t flipped = file.items[middle] ^ 1;
        assert_true(is_cut ? ftruncate(open->fd, (off_t)middle) == 0
                           : pwrite(open->fd, &flipped, 1, (off_t)middle) == 1);
        BT_AUTO_SCAN scan = bt_scan_track(open, 1, BT_ALL_TIME);
        assert_null(bt_scan_next(&scan));
        assert_true(open->found_bad_block);
        BT_AUTO_CLOSE int copy = memfd_create("copy", 0);
        assert_false(bt_capture_write(open, copy, &error));
    }
}

UNIT_TEST(the_next_section_is_found_after_any_length_of_noise)
{
    BT_AUTO_CAPTURE *capture = generate(1, 3);
    BT_AUTO_BUFFER file = file_of(capture);
    /* Around the end of what is read at a time. */
    for (size_t noise = (256 << 10) - 24; noise < (256 << 10) + 8; noise++) {
        BT_AUTO_BUFFER noisy = {0};
        bt_buffer_add(&noisy, file.items, BT_FILE_HEADER_SIZE);
        bt_array_resize(&noisy, noisy.count + noise);
        bt_buffer_add(&noisy, file.items + BT_FILE_HEADER_SIZE, file.count - BT_FILE_HEADER_SIZE);
        BT_AUTO_CAPTURE *salvaged = parse_in_place(noisy.items, noisy.count);
        assert_string_equal(salvaged->info.program, capture->info.program);
    }
}

UNIT_TEST(columns_keep_values_of_every_length)
{
    uint64_t seed = 1;
    for (unsigned most_bits = 1; most_bits <= 64; most_bits++) {
        BT_AUTO_COLUMNS written;
        BT_AUTO_COLUMNS read;
        bt_columns_init(&written, 2, 300 + most_bits);
        bt_columns_init(&read, written.count, written.rows);
        for (size_t i = 0; i < written.count * written.rows; i++)
            written.values[i] = bt_unzigzag(random_below(&seed, UINT64_MAX) >>
                                            (63 - random_below(&seed, most_bits)));
        BT_AUTO_BUFFER bytes = {0};
        bt_columns_encode(&written, &bytes);
        assert_true(bt_columns_decode(bytes.items, bytes.count, &read));
        assert_memory_equal(read.values, written.values, written.count * written.rows * 8);
    }
}

UNIT_TEST(events_that_break_the_rules_are_refused)
{
    BT_AUTO_CAPTURE *capture = generate(6, 0);
    assert_true(bt_add_event(capture, BT_TRACK_ZONES, &(struct bt_event){.time = 10, .duration = 5},
                             &error));
    const struct bt_event bad[] = {
        {.time = 14},
        {.time = 20, .duration = -1},
        {.time = 20, .duration = INT64_MAX},
        {.time = 20, .stack = 1},
        {.time = 20, .peer = 2},
        {.time = 20, .arguments = 1},
        {.time = 20, .value = __builtin_nan("")},
    };
    for (size_t i = 0; i < BT_COUNT_OF(bad); i++)
        assert_false(bt_add_event(capture, BT_TRACK_ZONES, &bad[i], &error));
    assert_true(bt_add_event(capture, BT_TRACK_ZONES, &(struct bt_event){.time = 15}, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(captures_come_back_the_same),
        cmocka_unit_test(a_spooled_file_equals_a_whole_one),
        cmocka_unit_test(no_flipped_or_missing_byte_goes_unnoticed),
        cmocka_unit_test(unknown_sections_are_skipped_and_newer_versions_named),
        cmocka_unit_test(a_file_has_the_lowest_version_that_holds_it),
        cmocka_unit_test(a_track_of_an_unknown_kind_is_left_out_and_is_no_damage),
        cmocka_unit_test(tables_that_compress_too_well_are_padded_until_they_open),
        cmocka_unit_test(a_scan_gives_exactly_the_events_in_its_range),
        cmocka_unit_test(a_large_file_is_read_from_its_summaries),
        cmocka_unit_test(a_large_file_whose_blocks_overlap_gives_its_events_in_order),
        cmocka_unit_test(a_file_that_changes_while_it_is_open_gives_no_wrong_events),
        cmocka_unit_test(the_next_section_is_found_after_any_length_of_noise),
        cmocka_unit_test(columns_keep_values_of_every_length),
        cmocka_unit_test(events_that_break_the_rules_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
