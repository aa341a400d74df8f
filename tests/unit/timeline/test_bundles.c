/* Bundles lose nothing, at any scale, and their number goes by the pixel. */
#include "analyzer/model/timeline/bundles.h"
#include "common/capture/scan.h"
#include "tests/unit/model/builder.h"

#define HOUR (3600 * BT_SECOND)

static struct bt_error error;

/* Bursts and long silences, from before the clock's zero. */
static uint32_t add_random_track(struct bt_capture *capture, uint32_t kind, uint64_t *seed)
{
    uint32_t track = bt_add_track(capture, (struct bt_track){.kind = kind});
    bool has_spans = kind != BT_TRACK_SAMPLES && kind != BT_TRACK_COUNTER;
    int64_t time = -500000;
    for (size_t i = 0; i < 3 * BT_BLOCK_EVENTS + 100; i++) {
        uint64_t limit = random_below(seed, 500) ? 40 : 400000;
        struct bt_event event = {
            .time = time + (int64_t)random_below(seed, limit),
            .duration = has_spans ? (int64_t)random_below(seed, limit) : 0,
            .value = (double)random_below(seed, 100000) - 500,
            .state = 1 + (uint32_t)random_below(seed, 3),
        };
        assert_true(bt_add_event(capture, track, &event, &error));
        time = bt_event_end(&event);
    }
    return track;
}

static bt_events all_events(const struct bt_capture *capture, uint32_t track)
{
    bt_events events = {0};
    bt_array_reserve(&events, 1);
    BT_AUTO_SCAN scan = bt_scan_track(capture, track, BT_ALL_TIME);
    for (const struct bt_event *event; (event = bt_scan_next(&scan));)
        bt_array_push(&events, *event);
    return events;
}

/* Returns the index after the bundle's events, which begin at `first`. */
static size_t check_bundle(const struct bt_bundle *bundle, uint32_t kind, const bt_events *events,
                           size_t first)
{
    bt_events part = {events->items + first, (size_t)bundle->count, 0};
    assert_in_range(first + part.count, first + 1, events->count);
    struct bt_summary truth = bt_summarize(&part);
    assert_int_equal(bundle->start, truth.start);
    assert_int_equal(bundle->end, truth.end);
    assert_int_equal(bundle->chief.duration, truth.longest);
    if (kind == BT_TRACK_ZONES)
        return first + part.count;
    assert_in_range(bundle->chief_index, first, first + part.count - 1);
    assert_int_equal(bundle->chief.time, part.items[bundle->chief_index - first].time);
    if (kind != BT_TRACK_STATES) {
        assert_true(bundle->minimum == truth.minimum && bundle->maximum == truth.maximum);
        assert_true(bundle->last == bt_array_last(&part).value);
        return first + part.count;
    }
    int64_t blocked = 0;
    bt_array_for_each(event, &part)
        blocked += event->state == BT_STATE_BLOCKED ? event->duration : 0;
    assert_int_equal(bt_bundle_time_in(bundle, BT_STATE_BLOCKED), blocked);
    return first + part.count;
}

UNIT_TEST(bundles_summarize_exactly_the_events_in_them)
{
    uint64_t seed = 1;
    for (uint32_t kind = BT_TRACK_SAMPLES; kind <= BT_TRACK_COUNTER; kind++) {
        BT_AUTO_CAPTURE *capture = bt_capture_create();
        uint32_t track = add_random_track(capture, kind, &seed);
        bt_capture_finish(capture);
        bt_events events = all_events(capture, track);
        struct bt_bundler *bundler = bt_bundler_create(capture);
        for (int64_t grain = 1; grain < BT_SECOND; grain *= 7) {
            bt_bundles bundles = {0};
            bt_bundle_track(bundler, track, BT_ALL_TIME, grain, &bundles);
            size_t next = 0;
            bt_array_for_each(bundle, &bundles) {
                next = check_bundle(bundle, kind, &events, next);
                assert_true(bundle->count == 1 || bundle->end - bundle->start < 2 * grain);
                assert_true(bundle->count == 1 || bundle->chief.duration < grain);
            }
            assert_int_equal(next, events.count);
            assert_in_range(bundles.count, 1,
                            2 * ((capture->info.end - capture->info.start) / grain + 2));
            bt_array_deinit(&bundles);
        }
        bt_bundler_destroy(bundler);
        bt_array_deinit(&events);
    }
}

UNIT_TEST(a_range_gets_every_event_that_touches_it)
{
    uint64_t seed = 2;
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t track = add_random_track(capture, BT_TRACK_STATES, &seed);
    bt_capture_finish(capture);
    struct bt_bundler *bundler = bt_bundler_create(capture);
    uint64_t length = (uint64_t)(capture->info.end - capture->info.start);
    size_t found = 0;
    for (int round = 0; round < 200; round++) {
        int64_t from = capture->info.start + (int64_t)random_below(&seed, length);
        struct bt_range range = {from,
                                 from + 1 + (int64_t)random_below(&seed, length >> round % 20)};
        bt_bundles bundles = {0};
        bt_bundle_track(bundler, track, range, (range.to - range.from) / 100, &bundles);
        assert_in_range(bundles.count, 0, 404);
        size_t index = 0;
        BT_AUTO_SCAN scan = bt_scan_track(capture, track, range);
        for (const struct bt_event *event; (event = bt_scan_next(&scan)); found++) {
            while (index < bundles.count && bundles.items[index].end < bt_event_end(event))
                index++;
            assert_true(index < bundles.count && bundles.items[index].start <= event->time);
        }
        bt_array_deinit(&bundles);
    }
    assert_true(found > 200);
    bt_bundler_destroy(bundler);
}

UNIT_TEST(a_spike_of_a_microsecond_shows_in_an_hour)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t track = bt_add_track(capture, (struct bt_track){.kind = BT_TRACK_COUNTER});
    for (int64_t time = 0; time < HOUR; time += 50 * BT_MILLISECOND) {
        struct bt_event reading = {time, .value = time == HOUR / 3 ? 99 : 1};
        assert_true(bt_add_event(capture, track, &reading, &error));
        reading = (struct bt_event){time + BT_MICROSECOND, .value = 1};
        assert_true(bt_add_event(capture, track, &reading, &error));
    }
    bt_capture_finish(capture);
    struct bt_bundler *bundler = bt_bundler_create(capture);
    bt_bundles bundles = {0};
    bt_bundle_track(bundler, track, BT_ALL_TIME, HOUR / 1000, &bundles);
    size_t spikes = 0;
    bt_array_for_each(bundle, &bundles)
        spikes += bundle->maximum == 99 && bundle->start <= HOUR / 3 && HOUR / 3 <= bundle->end;
    assert_int_equal(spikes, 1);
    assert_in_range(bundles.count, 900, 1000);
    assert_int_equal(bt_bundler_previous_time(bundler, track, HOUR / 3 + 999), HOUR / 3);
    assert_int_equal(bt_bundler_previous_time(bundler, track, -1), -1);
    bt_array_deinit(&bundles);
    bt_bundler_destroy(bundler);
}

UNIT_TEST(the_sample_that_stands_for_a_pixel_is_drawn_evenly)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "game");
    for (int frame = 0; frame < 2000; frame++) {
        add_samples(capture, thread, frame * 20, 1, "main;poll_input");
        add_samples(capture, thread, frame * 20 + 1, 9, "main;render");
    }
    uint32_t input = stack_of(capture, "main;poll_input");
    bt_capture_finish(capture);
    struct bt_bundler *bundler = bt_bundler_create(capture);
    bt_bundles bundles = {0};
    bt_bundle_track(bundler, 1, BT_ALL_TIME, 20 * BT_MILLISECOND, &bundles);
    size_t inputs = 0;
    bt_array_for_each(bundle, &bundles)
        inputs += bundle->chief.stack == input;
    assert_int_equal(bundles.count, 2000);
    assert_in_range(inputs, 150, 250);
    bt_array_deinit(&bundles);
    bt_bundler_destroy(bundler);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bundles_summarize_exactly_the_events_in_them),
        cmocka_unit_test(a_range_gets_every_event_that_touches_it),
        cmocka_unit_test(a_spike_of_a_microsecond_shows_in_an_hour),
        cmocka_unit_test(the_sample_that_stands_for_a_pixel_is_drawn_evenly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
