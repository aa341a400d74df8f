/* What a triggered capture holds, after the ring has dropped its older chunks. */
#include "daemon/recorder/saving/assembly.h"
#include "tests/unit/saving/events.h"

#include <inttypes.h>

#define WINDOW (5 * BT_SECOND)
#define RING BT_CLEANUP(bt_ring_deinit) struct bt_chunk_ring

static bool keep_chunk(void *context, struct bt_chunk *chunk)
{
    (void)context, (void)chunk;
    return true;
}

static struct bt_chunk_ring make_ring(uint64_t memory)
{
    return (struct bt_chunk_ring){.memory = memory,
                                  .retention = WINDOW + BT_SECOND / 2,
                                  .now = START,
                                  .on_sealed = keep_chunk};
}

static void wait_until(struct bt_chunk_ring *ring, int64_t milliseconds)
{
    while (ring->now < START + milliseconds * BT_MILLISECOND)
        bt_ring_advance(ring, ring->now + BT_MILLISECOND);
}

static struct bt_capture *take_capture(struct bt_chunk_ring *ring)
{
    bt_chunks chunks = {0};
    bt_ring_seal(ring);
    bt_ring_pin(ring, &chunks);
    int64_t whole_from[BT_QUEUE_COUNT];
    for (size_t queue = 0; queue < BT_QUEUE_COUNT; queue++)
        whole_from[queue] = ring->queues[queue].whole_from;
    BT_CLEANUP(bt_info_deinit) struct bt_info info;
    bt_info_init(&info);
    info.start = ring->now - WINDOW;
    info.end = ring->now;

    struct bt_names *names = bt_names_create();
    BT_CLEANUP(bt_assembly_deinit) struct bt_assembly assembly;
    bt_assembly_init(&assembly, names, &cpu_series);
    bt_assembly_add_window(&assembly, &chunks, whole_from, &info);
    bt_assembly_finish(&assembly, &info);
    bt_names_destroy(names);
    bt_array_for_each(chunk, &chunks)
        bt_chunk_release(*chunk);
    bt_array_deinit(&chunks);
    struct bt_capture *capture = assembly.capture;
    assembly.capture = NULL;
    return capture;
}

/* `expected` has each reading as VALUE@MILLISECONDS. */
static void assert_readings(const struct bt_capture *capture, const char *name,
                            const char *expected)
{
    BT_AUTO_BUFFER found = {0};
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        if (strcmp(bt_string_at(capture, bt_track_at(capture, id)->name), name) != 0)
            continue;
        assert_int_equal(bt_thread_at(capture, bt_track_at(capture, id)->thread)->pid, game.pid);
        BT_AUTO_SCAN scan = bt_scan_track(capture, id, BT_ALL_TIME);
        for (const struct bt_event *event; (event = bt_scan_next(&scan));)
            bt_buffer_add_format(&found, "%s%g@%" PRId64, found.count ? " " : "", event->value,
                                 (event->time - START) / BT_MILLISECOND);
    }
    assert_string_equal(bt_buffer_text(&found), expected);
}

UNIT_TEST(a_counter_begins_with_the_value_that_it_had)
{
    RING ring = make_ring(1 << 20);
    const struct bt_identity child = {.serial = 2, .pid = 8, .tid = 8};
    for (uint64_t name = 1; name <= 3; name++)
        set_counter(&ring, &game, name, 0, 10);
    set_counter(&ring, &child, 4, 0, 10);
    wait_until(&ring, 2000);
    set_counter(&ring, &game, 1, 0, 11);
    bt_ring_end_counters(&ring, &child);
    wait_until(&ring, 14900); /* before the window, and still in the ring */
    set_counter(&ring, &game, 2, 0, 12);
    wait_until(&ring, 17000);
    set_counter(&ring, &game, 3, 0, 13);
    wait_until(&ring, 20000);

    BT_AUTO_CAPTURE *capture = take_capture(&ring);
    assert_readings(capture, "1", "11@15000");
    assert_readings(capture, "2", "12@15000");
    assert_readings(capture, "3", "10@15000 13@17000");
    assert_readings(capture, "4", "");
    assert_int_equal(capture->info.start, START + 15 * BT_SECOND);
    assert_int_equal(capture->info.warnings.count, 0);
}

UNIT_TEST(counters_past_the_limit_are_counted)
{
    for (uint64_t excess = 0; excess <= 3; excess += 3) {
        RING ring = make_ring(32 << 20);
        for (uint64_t name = 0; name < BT_MOST_HELD_VALUES + excess; name++)
            set_counter(&ring, &game, name, 0, 1);
        wait_until(&ring, 20000);
        BT_AUTO_CAPTURE *capture = take_capture(&ring);
        assert_int_equal(count_events(capture, BT_TRACK_COUNTER), BT_MOST_HELD_VALUES);
        assert_int_equal(capture->info.warnings.count, excess > 0);
        if (excess)
            assert_contains(warning_about(capture, "counters"), " 3 values");
    }
}

UNIT_TEST(a_flood_of_marks_or_counters_evicts_no_sample)
{
    for (int is_counters = 0; is_counters <= 1; is_counters++) {
        RING ring = make_ring(1 << 20);
        set_counter(&ring, &game, 0, 0, 42);
        for (uint64_t step = 0; step < WINDOW / BT_MILLISECOND; step++) {
            add_sample(&ring, step % 10);
            if (is_counters)
                set_counter(&ring, &game, step, 1000, 1);
            else
                add_mark(&ring, step, 1000);
            wait_until(&ring, (int64_t)step + 1);
            assert_true(bt_ring_size(&ring) <= ring.memory);
        }
        BT_AUTO_CAPTURE *capture = take_capture(&ring);
        assert_int_equal(capture->info.start, START);
        assert_int_equal(count_events(capture, BT_TRACK_SAMPLES), 5000);
        assert_in_range(count_events(capture, is_counters ? BT_TRACK_COUNTER : BT_TRACK_MARKS), 300,
                        1000);
        assert_true(bt_has_string(capture, "marks and counters"));
        assert_readings(capture, "0", "42@0");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_counter_begins_with_the_value_that_it_had),
        cmocka_unit_test(counters_past_the_limit_are_counted),
        cmocka_unit_test(a_flood_of_marks_or_counters_evicts_no_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
