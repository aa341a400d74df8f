/* Copying, trimming, symbolizing and XML keep every event, whatever its kind and its fields.
 *
 * Captures are compared as text in which each id is spelled out, since ids may change. */
#include "analyzer/formats/details.h"
#include "analyzer/formats/subset.h"
#include "common/capture/scan.h"
#include "common/symbolize/symbolize.h"
#include "tests/unit/formats/generated.h"
#include "tests/unit/symbols/own_file.h"

#include <inttypes.h>

#define SEEDS 25
#define OWN_FILE "/proc/self/exe"

static struct bt_error error;

static void spell_row(bt_buffer *text, const struct bt_capture *capture, enum bt_table_id table,
                      uint32_t id)
{
    bt_buffer_add_format(text, "(%s", table == BT_TABLE_STRINGS ? bt_string_at(capture, id) : "");
    for (const struct bt_column *column = bt_schemas[table].columns; id && column->name; column++) {
        int64_t value = bt_column_get(column, bt_row_at(capture, table, id));
        if (column->refers_to)
            spell_row(text, capture, column->refers_to, (uint32_t)value);
        else
            bt_buffer_add_format(text, "%" PRId64 " ", value);
    }
    bt_buffer_add_text(text, ")");
}

static void spell_event(bt_buffer *text, const struct bt_capture *capture, uint32_t track,
                        struct bt_event event)
{
    bool is_mark = bt_track_at(capture, track)->kind == BT_TRACK_MARKS;
    spell_row(text, capture, BT_TABLE_TRACKS, track);
    bt_buffer_add_format(text, "%" PRId64 "+%" PRId64 " %a %u %" PRIx64, event.time, event.duration,
                         event.value, event.tag, event.flow);
    spell_row(text, capture, is_mark ? BT_TABLE_STRINGS : BT_TABLE_STACKS, event.reference);
    spell_row(text, capture, BT_TABLE_THREADS, event.peer);
    spell_row(text, capture, BT_TABLE_ARGUMENTS, event.arguments);
    bt_buffer_add_text(text, "\n");
}

/* What trimming should make of an event, written without the table that the copier goes by. */
static struct bt_event cut(struct bt_event event, uint32_t kind, struct bt_range range)
{
    bool has_flags = kind == BT_TRACK_ZONES || kind == BT_TRACK_FRAMES || kind == BT_TRACK_SPANS;
    int64_t end = bt_event_end(&event);
    if (event.time < range.from && has_flags)
        event.flags |= BT_SPAN_BEGAN_EARLIER;
    if (end > range.to)
        event.tag |= has_flags ? BT_SPAN_UNFINISHED : BT_STATE_UNFINISHED;
    event.time = BT_MAX(event.time, range.from);
    event.duration = BT_MAX(BT_MIN(end, range.to) - event.time, 0);
    return event;
}

static char *spell_events(const struct bt_capture *capture, struct bt_range range)
{
    bt_buffer text = {0};
    for (uint32_t track = 1; track < bt_row_count(capture, BT_TABLE_TRACKS); track++) {
        uint32_t kind = bt_track_at(capture, track)->kind;
        size_t start = text.count;
        BT_AUTO_SCAN scan = bt_scan_track(capture, track, BT_ALL_TIME);
        for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
            bool is_held = kind == BT_TRACK_COUNTER && event->time <= range.from;
            if (is_held)
                text.count = start;
            if (is_held || bt_event_in_range(event, range))
                spell_event(&text, capture, track, cut(*event, kind, range));
        }
    }
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_ARCS); id++)
        spell_row(&text, capture, BT_TABLE_ARCS, id);
    return bt_buffer_take_text(&text);
}

static void assert_same_events(const struct bt_capture *copy, const struct bt_capture *capture,
                               struct bt_range range)
{
    assert_non_null(copy);
    BT_AUTO_FREE char *expected = spell_events(capture, range);
    BT_AUTO_FREE char *found = spell_events(copy, BT_ALL_TIME);
    size_t same = 0;
    while (expected[same] && expected[same] == found[same])
        same++;
    if (!same || expected[same] != found[same])
        fail_msg("expected %.200s\nand found %.200s", expected + same, found + same);
}

static void assert_same_code(const struct bt_capture *copy, const struct bt_capture *capture)
{
    BT_AUTO_BUFFER expected = {0};
    BT_AUTO_BUFFER found = {0};
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_CODE); id++)
        spell_row(&expected, capture, BT_TABLE_CODE, id);
    for (uint32_t id = 1; id < bt_row_count(copy, BT_TABLE_CODE); id++)
        spell_row(&found, copy, BT_TABLE_CODE, id);
    assert_true(expected.count);
    assert_string_equal(bt_buffer_text(&found), bt_buffer_text(&expected));
}

UNIT_TEST(the_generator_makes_every_kind_with_arguments_and_flows)
{
    BT_AUTO_CAPTURE *capture = generate_capture(0);
    bool has_both[BT_TRACK_KIND_END] = {0};
    for (uint32_t track = 1; track < bt_row_count(capture, BT_TABLE_TRACKS); track++) {
        BT_AUTO_SCAN scan = bt_scan_track(capture, track, BT_ALL_TIME);
        for (const struct bt_event *event; (event = bt_scan_next(&scan));)
            has_both[bt_track_at(capture, track)->kind] |= event->arguments && event->flow >> 53;
    }
    for (uint32_t kind = BT_TRACK_SAMPLES; kind < BT_TRACK_KIND_END; kind++)
        assert_true(has_both[kind]);
}

UNIT_TEST(a_copy_and_a_trimmed_copy_keep_every_event)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        BT_AUTO_CAPTURE *capture = generate_capture(seed);
        BT_AUTO_CAPTURE *copy = bt_subset_copy(&(struct bt_subset){0}, capture, NULL, &error);
        assert_same_events(copy, capture, BT_ALL_TIME);

        uint64_t random = seed;
        struct bt_selection part = {.range.from = capture->info.start};
        part.range.from += (int64_t)random_below(&random, 60000);
        part.range.to = part.range.from + 1 + (int64_t)random_below(&random, 30000);
        BT_AUTO_CAPTURE *trimmed =
            bt_subset_copy(&(struct bt_subset){.selection = &part}, capture, NULL, &error);
        assert_same_events(trimmed, capture, part.range);
    }
}

UNIT_TEST(code_goes_with_its_function_unless_it_is_left_out)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t track = bt_add_track(capture, (struct bt_track){.kind = BT_TRACK_SAMPLES});
    for (uint32_t i = 1; i <= 2; i++) {
        uint32_t binary = bt_add_binary(capture, (struct bt_binary){.flags = 2});
        uint32_t function =
            bt_add_function(capture, (struct bt_function){.binary = binary, .line = i});
        uint32_t run =
            bt_add_code_run(capture, (struct bt_code_run){i, binary, bt_add_string(capture, "c3"),
                                                          .function = function});
        bt_add_code_note(capture, (struct bt_code_note){run, .line = i});
        uint32_t location = bt_add_location(capture, (struct bt_location){.function = function});
        struct bt_event sample = {i,
                                  .stack = bt_add_stack(capture, (struct bt_stack){0, location})};
        assert_true(bt_add_event(capture, track, &sample, &error));
    }
    bt_capture_finish(capture);
    BT_AUTO_CAPTURE *copy = bt_subset_copy(&(struct bt_subset){0}, capture, NULL, &error);
    assert_same_code(copy, capture);
    struct bt_selection later = {.range = {2, 3}};
    BT_AUTO_CAPTURE *trimmed =
        bt_subset_copy(&(struct bt_subset){.selection = &later}, capture, NULL, &error);
    assert_int_equal(bt_row_count(trimmed, BT_TABLE_CODE), 2);
    assert_int_equal(bt_code_run_at(trimmed, 1)->offset, 2);
    assert_int_equal(bt_binary_at(trimmed, bt_code_run_at(trimmed, 1)->binary)->flags, 2);
    assert_int_equal(bt_row_count(trimmed, BT_TABLE_CODE_NOTES), 2);
    assert_int_equal(bt_code_note_at(trimmed, 1)->run, 1);
    assert_int_equal(bt_code_note_at(trimmed, 1)->line, 2);
    BT_AUTO_CAPTURE *bare =
        bt_subset_copy(&(struct bt_subset){.leave_out = BT_DETAIL_CODE}, capture, NULL, &error);
    assert_int_equal(bt_row_count(bare, BT_TABLE_CODE), 1);
    assert_int_equal(bt_row_count(bare, BT_TABLE_CODE_NOTES), 1);
    assert_false(bt_has_string(bare, "c3"));
}

UNIT_TEST(a_file_and_xml_keep_every_event)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        BT_AUTO_CAPTURE *capture = generate_capture(seed);
        export_capture(seed % 2 ? "xml" : "trail", capture, NULL, "exported");
        BT_AUTO_CAPTURE *opened = open_capture("exported");
        assert_same_events(opened, capture, BT_ALL_TIME);
        assert_same_code(opened, capture);
    }
}

/* Adds this program as a binary, and returns a stack in it that has no name. */
static uint32_t add_own_address(struct bt_capture *capture)
{
    BT_AUTO_IMAGE *image = bt_image_open(OWN_FILE, &error);
    struct bt_binary binary = {.path = bt_add_string(capture, "/opt/game")};
    binary.build_id = bt_add_string(capture, image->build_id);
    struct bt_function function = {.binary = bt_add_binary(capture, binary),
                                   .flags = BT_FUNCTION_UNNAMED};
    struct bt_location location = {own_offset(image, (uintptr_t)generate_capture),
                                   .function = bt_add_function(capture, function)};
    return bt_add_stack(capture, (struct bt_stack){0, bt_add_location(capture, location)});
}

static struct bt_capture *symbolize(const struct bt_capture *capture)
{
    BT_CLEANUP(bt_texts_deinit) bt_texts places = {0};
    bt_texts_add(&places, OWN_FILE);
    BT_CLEANUP(bt_symbolized_deinit) struct bt_symbolized outcome = {0};
    struct bt_capture *named = bt_symbolize(capture, &places, false, &outcome, NULL, &error);
    if (!named)
        fail_msg("%s", error.message);
    return named;
}

UNIT_TEST(symbolizing_keeps_every_event)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        BT_AUTO_CAPTURE *capture = generate_capture(seed);
        add_own_address(capture);
        BT_AUTO_CAPTURE *named = symbolize(capture);
        assert_true(bt_has_string(named, "generate_capture"));
        assert_same_events(named, capture, BT_ALL_TIME);
        assert_same_code(named, capture);
    }
}

UNIT_TEST(symbolizing_ends_only_the_warnings_that_it_answers)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    add_own_address(capture);
    bt_add_binary(capture, (struct bt_binary){.path = bt_add_string(capture, "/lib/libz.so")});
    struct bt_info *info = &capture->info;
    bt_info_warn_of(info, BT_CODE_MISSING_NAMES, "game", "answered");
    bt_info_warn_of(info, BT_CODE_MISSING_NAMES, "game\nlibz.so", "half answered");
    bt_info_warn(info, "the names of /opt/game are missing; `backtrail symbolize` can add them");
    bt_info_warn_of(info, BT_CODE_DROPPED, "game", "of something else");
    bt_info_warn(info, "the names of /lib/libz.so are missing; `backtrail symbolize` can add them");
    bt_capture_finish(capture);

    BT_AUTO_CAPTURE *named = symbolize(capture);
    assert_int_equal(named->info.warnings.count, 3);
    assert_string_equal(bt_info_warning(&named->info, 0).subject, "game\nlibz.so");
    assert_string_equal(bt_info_warning(&named->info, 1).code, BT_CODE_DROPPED);
    assert_contains(bt_info_warning(&named->info, 2).text, "libz.so");
}

/* As in a large file, whose blocks are checked only when they are read. */
static struct bt_capture *generate_with_bad_block(void)
{
    struct bt_capture *capture = generate_capture(1);
    add_own_address(capture);
    capture->events.items[1].blocks.items[0].size /= 2;
    return capture;
}

static void assert_tells_of_damage(const char *format, const struct bt_capture *capture)
{
    export_capture(format, capture, NULL, "exported");
    BT_AUTO_CAPTURE *opened = open_capture("exported");
    struct bt_warning last = bt_info_warning(&opened->info, opened->info.warnings.count - 1);
    assert_string_equal(last.text, BT_WARNING_BAD_BLOCK);
    assert_string_equal(last.code, BT_CODE_DAMAGED);
}

UNIT_TEST(no_copy_without_a_bad_block_looks_whole)
{
    BT_AUTO_CAPTURE *to_name = generate_with_bad_block();
    BT_AUTO_CAPTURE *named = symbolize(to_name);
    assert_tells_of_damage("trail", named);
    BT_AUTO_CAPTURE *to_copy = generate_with_bad_block();
    BT_AUTO_CAPTURE *copy = bt_subset_copy(&(struct bt_subset){0}, to_copy, NULL, &error);
    assert_tells_of_damage("trail", copy);
    BT_AUTO_CAPTURE *to_export = generate_with_bad_block();
    assert_tells_of_damage("xml", to_export);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_generator_makes_every_kind_with_arguments_and_flows),
        cmocka_unit_test(a_copy_and_a_trimmed_copy_keep_every_event),
        cmocka_unit_test(code_goes_with_its_function_unless_it_is_left_out),
        cmocka_unit_test(a_file_and_xml_keep_every_event),
        cmocka_unit_test(symbolizing_keeps_every_event),
        cmocka_unit_test(symbolizing_ends_only_the_warnings_that_it_answers),
        cmocka_unit_test(no_copy_without_a_bad_block_looks_whole),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
