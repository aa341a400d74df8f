/* The limits of `record`: what comes past one is dropped and counted, and the file opens. */
#include "common/base/file.h"
#include "common/base/units.h"
#include "common/capture/reader.h"
#include "daemon/recorder/saving/spool.h"
#include "tests/unit/saving/events.h"

#include <unistd.h>

#define STEPS 20000
#define NAME_BYTES (1 << 20)

static struct bt_error error;

struct run {
    struct bt_spool *spool;
    struct bt_names *names;
};

/* The writer is taken to be too slow for switches. */
static bool spool_chunk(void *context, struct bt_chunk *chunk)
{
    struct run *run = context;
    if (chunk->queue == BT_QUEUE_STATES)
        bt_spool_count_missed(run->spool, chunk);
    else
        bt_spool_add(run->spool, run->names, &cpu_series, chunk);
    bt_chunk_release(chunk);
    return false;
}

/* Records a step each millisecond, and opens the file. */
static struct bt_capture *record(struct bt_spool_limits limits,
                                 void (*add_events)(struct bt_chunk_ring *ring, uint64_t step))
{
    char path[] = "/tmp/backtrail-spool-XXXXXX";
    close(mkstemp(path));
    BT_CLEANUP(bt_info_deinit) struct bt_info info;
    bt_info_init(&info);
    info.start = info.end = START;
    struct run run = {bt_spool_create(path, &error), bt_names_create()};
    bt_spool_describe(run.spool, &info);
    bt_spool_set_limits(run.spool, limits);
    struct bt_chunk_ring ring = {
        .memory = 1 << 20, .now = START, .on_sealed = spool_chunk, .context = &run};
    for (uint64_t step = 0; step < STEPS; step++) {
        add_events(&ring, step);
        bt_ring_advance(&ring, ring.now + BT_MILLISECOND);
    }
    bt_ring_seal(&ring);
    info.end = ring.now;
    BT_AUTO_FREE char *saved = bt_spool_finish(run.spool, &info, &error);
    assert_non_null(saved);
    bt_spool_destroy(run.spool);
    bt_names_destroy(run.names);
    bt_ring_deinit(&ring);

    bt_buffer file = {0};
    assert_true(bt_file_read(path, UINT32_MAX, &file, &error));
    unlink(path);
    struct bt_capture *capture = bt_capture_parse(&file, NULL, &error);
    assert_non_null(capture);
    assert_int_equal(capture->info.warnings.count, 1);
    assert_int_equal(info.warnings.count, 1);
    return capture;
}

static void assert_counted(const struct bt_capture *capture, const char *subject, uint64_t dropped)
{
    const char *warning = warning_about(capture, subject);
    BT_AUTO_FREE char *figure = bt_format("%.*s", (int)strcspn(warning, " "), warning);
    assert_true(dropped > 0);
    assert_string_equal(figure, bt_show_count(dropped).text);
}

static void add_marks_and_counters(struct bt_chunk_ring *ring, uint64_t step)
{
    add_sample(ring, step);
    add_zone(ring, step % 2 ? step / 10 : 0, 9);
    add_mark(ring, step, 1000);
    set_counter(ring, &game, step, 900, 1);
    set_counter(ring, &game, 0, 0, 1);
}

UNIT_TEST(marks_and_counters_with_ever_new_texts_are_bounded)
{
    BT_AUTO_CAPTURE *capture =
        record((struct bt_spool_limits){NAME_BYTES, SIZE_MAX, UINT64_MAX}, add_marks_and_counters);
    assert_in_range(capture->text_bytes, NAME_BYTES / 2, NAME_BYTES * 5 / 4);
    assert_int_equal(count_events(capture, BT_TRACK_SAMPLES), STEPS);
    assert_int_equal(count_events(capture, BT_TRACK_ZONES), STEPS);
    uint64_t readings = count_events(capture, BT_TRACK_COUNTER);
    assert_true(readings > STEPS); /* the counter whose name was known goes on */
    assert_counted(capture, "marks", 3 * STEPS - readings - count_events(capture, BT_TRACK_MARKS));
}

static void add_zones(struct bt_chunk_ring *ring, uint64_t step)
{
    add_zone(ring, step % 2 ? step : 0, 1000);
}

UNIT_TEST(zones_with_ever_new_names_lose_only_their_names)
{
    BT_AUTO_CAPTURE *capture =
        record((struct bt_spool_limits){NAME_BYTES, SIZE_MAX, UINT64_MAX}, add_zones);
    assert_in_range(capture->text_bytes, NAME_BYTES / 2, NAME_BYTES * 5 / 4);
    assert_int_equal(count_events(capture, BT_TRACK_ZONES), STEPS);
    uint32_t unknown = bt_add_named_frame(capture, 0, BT_NAME_UNKNOWN, BT_FUNCTION_PLACEHOLDER);
    uint64_t unnamed = 0;
    BT_AUTO_SCAN scan = bt_scan_track(capture, 1, BT_ALL_TIME);
    for (const struct bt_event *zone; (zone = bt_scan_next(&scan));)
        unnamed += zone->stack == unknown;
    assert_true(unnamed < STEPS / 2);
    assert_counted(capture, "zone names", unnamed);
}

/* Every other text is new. The first comes late, when the file has been begun as version 1. */
static void add_zones_with_values(struct bt_chunk_ring *ring, uint64_t step)
{
    struct bt_chunk *chunk = bt_ring_chunk(ring, BT_QUEUE_ZONES);
    BT_AUTO_FREE char *name = bt_format("zone %d", (int)step / 1000);
    BT_AUTO_FREE char *text = bt_format("%0200d", step % 2 ? (int)step : 0);
    struct bt_event zone = {ring->now, .stack = bt_add_named_frame(chunk->capture, 0, name, 0)};
    if (step >= STEPS / 4)
        zone.arguments = bt_add_argument(
            chunk->capture, (struct bt_argument){.type = BT_ARGUMENT_TEXT,
                                                 .text = bt_add_string(chunk->capture, text)});
    struct bt_series series = {BT_TRACK_ZONES, "zones", .unit = "ns"};
    bt_chunk_add(chunk, bt_chunk_track(chunk, &game, &series), &zone);
}

UNIT_TEST(ever_new_values_cost_neither_names_nor_known_values)
{
    BT_AUTO_CAPTURE *capture =
        record((struct bt_spool_limits){NAME_BYTES, SIZE_MAX, UINT64_MAX}, add_zones_with_values);
    assert_in_range(capture->text_bytes, NAME_BYTES / 2, NAME_BYTES);
    assert_true(bt_has_string(capture, "zone 19"));
    assert_contains(warning_about(capture, "values"), "[dropped]");
    uint64_t step = 0, dropped = 0;
    BT_AUTO_SCAN scan = bt_scan_track(capture, 1, BT_ALL_TIME);
    for (const struct bt_event *zone; (zone = bt_scan_next(&scan)); step++) {
        const char *text = bt_string_at(capture, bt_argument_at(capture, zone->arguments)->text);
        if (step % 2 && strcmp(text, "[dropped]") == 0)
            dropped++;
        else
            assert_int_equal(strtoull(text, NULL, 10), step % 2 && step >= STEPS / 4 ? step : 0);
    }
    assert_int_equal(step, STEPS);
    assert_in_range(dropped, 1, STEPS / 4);
}

UNIT_TEST(full_tables_or_a_full_file_end_the_events)
{
    const struct bt_spool_limits limits[] = {{SIZE_MAX, 1 << 20, UINT64_MAX},
                                             {SIZE_MAX, SIZE_MAX, 1000}};
    for (size_t i = 0; i < BT_COUNT_OF(limits); i++) {
        BT_AUTO_CAPTURE *capture = record(limits[i], add_sample);
        uint64_t samples = count_events(capture, BT_TRACK_SAMPLES);
        assert_in_range(samples, 1000, STEPS / 2);
        assert_counted(capture, "events", STEPS - samples);
        assert_contains(warning_about(capture, "events"), i ? "the file" : "the stacks");
    }
}

static void add_switches(struct bt_chunk_ring *ring, uint64_t step)
{
    add_sample(ring, step % 10);
    struct bt_chunk *chunk = bt_ring_chunk(ring, BT_QUEUE_STATES);
    bt_chunk_add(chunk, bt_chunk_track(chunk, &game, &(struct bt_series){.kind = BT_TRACK_STATES}),
                 &(struct bt_event){ring->now, .state = BT_STATE_RUNNING});
}

UNIT_TEST(events_that_the_writer_had_no_time_for_are_counted)
{
    BT_AUTO_CAPTURE *capture =
        record((struct bt_spool_limits){SIZE_MAX, SIZE_MAX, UINT64_MAX}, add_switches);
    assert_int_equal(count_events(capture, BT_TRACK_SAMPLES), STEPS);
    assert_counted(capture, "events", STEPS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(marks_and_counters_with_ever_new_texts_are_bounded),
        cmocka_unit_test(zones_with_ever_new_names_lose_only_their_names),
        cmocka_unit_test(ever_new_values_cost_neither_names_nor_known_values),
        cmocka_unit_test(full_tables_or_a_full_file_end_the_events),
        cmocka_unit_test(events_that_the_writer_had_no_time_for_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
