/* Hardware events, on PMUs that have their own demands and too few counters. */
#include "daemon/names/names.h"
#include "tests/unit/replay/fake_perf.h"
#include "tests/unit/replay/replay.h"

static const struct bt_capture *record(const char *events, int64_t length)
{
    assert_true(bt_recording_options_set(&replay.options, "event", events, &(struct bt_error){0}));
    pid_t game = replay_run("game", NULL);
    replay_until(length);
    return replay_trigger(game);
}

/* Of the track of that metric, which must be there. */
static double weight_of(const struct bt_capture *capture, const char *name, uint32_t flags)
{
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        const struct bt_metric *metric = bt_metric_at(capture, bt_track_at(capture, id)->metric);
        if (strcmp(bt_string_at(capture, metric->name), name) != 0)
            continue;
        assert_int_equal(metric->flags, flags);
        double sum = 0;
        BT_AUTO_SCAN scan = bt_scan_track(capture, id, BT_ALL_TIME);
        for (const struct bt_event *sample; (sample = bt_scan_next(&scan));)
            sum += sample->value;
        return sum;
    }
    fail_msg("there is no metric %s", name);
    return 0;
}

UNIT_TEST(a_pmu_that_demands_it_has_guests_left_out_and_is_precise)
{
    fake_pmu = (struct fake_pmu){.most_precision = 2, .demands_no_guests = true};
    const struct bt_capture *capture = record("cycles:ppp,instructions:p", 100);
    assert_true(weight_of(capture, "cycles:ppp", BT_METRIC_PRECISE) > 0);
    assert_true(weight_of(capture, "instructions:p", 0) > 0);
    assert_false(has_warning(capture, "cycles"));
}

UNIT_TEST(one_without_precise_events_still_samples_and_the_kernel_needs_permission)
{
    const struct bt_capture *capture = record("cycles,r1c4:k", 100);
    assert_true(weight_of(capture, "cycles", 0) > 0);
    assert_true(has_warning(capture, "r1c4:k is not recorded: it needs the kernel's permission"));
}

UNIT_TEST(an_event_that_shares_its_counter_is_scaled_to_its_true_total)
{
    fake_pmu.instructions_turns = 3;
    const struct bt_capture *capture = record("cycles,instructions", 1000);
    assert_near(weight_of(capture, "cycles", 0), 1000 * FAKE_EVENTS_A_MS, 2 * FAKE_EVENTS_A_MS);
    assert_near(weight_of(capture, "instructions", 0), 1000 * FAKE_EVENTS_A_MS,
                30 * FAKE_EVENTS_A_MS);
    assert_true(has_warning(capture, "instructions had to share"));
    assert_false(has_warning(capture, "cycles"));
}

int main(int argc, char **argv)
{
    bt_names_run_helper_if_asked(argc, argv);
    const struct CMUnitTest tests[] = {
        REPLAY_TEST(a_pmu_that_demands_it_has_guests_left_out_and_is_precise, perf),
        REPLAY_TEST(one_without_precise_events_still_samples_and_the_kernel_needs_permission, perf),
        REPLAY_TEST(an_event_that_shares_its_counter_is_scaled_to_its_true_total, perf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
