/* Putting a recording's last minutes together from its live reports. */
#include "analyzer/client/live_history.h"
#include "tests/unit/unit.h"

#define MS BT_MILLISECOND
#define AUTO_HISTORY BT_CLEANUP(bt_live_history_deinit) bt_live_history

/* Filled with frames of one length. Times are in ms. */
static struct bt_watch_report steady(int64_t since, int64_t until, int64_t frame)
{
    struct bt_watch_report report = {.pid = 7,
                                     .program = bt_copy_text("game"),
                                     .since = since * MS,
                                     .until = until * MS,
                                     .median = frame * MS,
                                     .worst = frame * MS};
    for (int64_t end = since + frame; end <= until; end += frame)
        bt_array_push(&report.frames, (struct bt_live_frame){end * MS, frame * MS, 0});
    report.count = report.frames.count;
    return report;
}

static struct bt_watch_report with_hitch(struct bt_watch_report report, int64_t end,
                                         int64_t duration)
{
    bt_array_push(&report.hitches, (struct bt_live_frame){end * MS, duration * MS, 10 * MS});
    return report;
}

static struct bt_live_recording *add_at(bt_live_history *history, struct bt_watch_report report,
                                        int64_t now)
{
    BT_CLEANUP(bt_watch_reports_deinit) bt_watch_reports reports = {0};
    bt_array_push(&reports, report);
    bt_live_history_add(history, &reports, now * MS);
    return bt_live_history_find(history, report.pid, report.started);
}

static struct bt_live_recording *add(bt_live_history *history, struct bt_watch_report report)
{
    return add_at(history, report, report.until / MS);
}

static struct bt_live_figures all_of(const struct bt_live_recording *recording)
{
    return bt_live_figures_of(recording, -1, BT_FOR_EVER);
}

UNIT_TEST(the_rate_counts_frames_that_came_too_fast_and_not_those_of_a_gap)
{
    AUTO_HISTORY history = {0};
    struct bt_watch_report flood = steady(100, 200, 10), late = steady(5000, 5100, 10);
    flood.missed_frames = 270;
    late.missed_frames = 480;
    add(&history, steady(0, 100, 10));
    add(&history, flood);
    struct bt_live_figures figures = all_of(add(&history, late));
    assert_int_equal((int)figures.rate, 1000);
    assert_true(figures.is_estimated);
}

UNIT_TEST(a_second_recording_of_a_process_ends_the_first)
{
    AUTO_HISTORY history = {0};
    struct bt_watch_report again = steady(900, 1000, 10);
    again.started = again.since;
    add(&history, steady(0, 100, 10));
    assert_false(add(&history, again)->is_over);
    assert_true(history.items[0].is_over);
}

UNIT_TEST(figures_weigh_frames_and_time_and_leave_gaps_out)
{
    AUTO_HISTORY history = {0};
    struct bt_watch_report slow = steady(0, 300, 100), fast = steady(1000, 1100, 10);
    slow.has_load = fast.has_load = true;
    slow.load = 100;
    fast.load = 20;
    fast.missed_frames = 5;
    add(&history, slow);
    add(&history, with_hitch(steady(300, 400, 50), 300, 100));
    struct bt_live_recording *recording = add(&history, fast);
    struct bt_live_figures figures = all_of(recording);
    assert_int_equal(figures.span, 500 * MS);
    assert_int_equal(figures.frames, 15);
    assert_int_equal(figures.median, 10 * MS);
    assert_int_equal(figures.worst, 100 * MS);
    assert_int_equal(figures.hitches, 1);
    assert_int_equal(figures.missed_frames, 5);
    assert_int_equal((int)figures.load, 80);
    assert_false(figures.is_estimated);
    assert_int_equal(bt_live_figures_of(recording, 300 * MS, 900 * MS).frames, 2);

    bt_live_recording_empty(recording);
    figures = all_of(recording);
    assert_true(!figures.span && !figures.frames && !figures.hitches && !figures.has_load);
    assert_int_equal(all_of(add(&history, steady(1100, 1200, 20))).frames, 5);
}

UNIT_TEST(the_longest_of_many_frames_do_not_make_the_median)
{
    AUTO_HISTORY history = {0};
    struct bt_watch_report thinned = steady(0, 100, 5);
    thinned.count = 10000;
    thinned.median = 9000;
    add(&history, thinned);
    struct bt_live_figures figures = all_of(add(&history, steady(100, 200, 1)));
    assert_int_equal(figures.frames, 10100);
    assert_int_equal(figures.median, 9000);
    assert_true(figures.is_estimated);
}

UNIT_TEST(busy_stretches_are_not_counted_as_frames)
{
    AUTO_HISTORY history = {0};
    struct bt_watch_report loading = with_hitch(steady(0, 100, 50), 100, 50);
    loading.is_busy = true;
    assert_true(all_of(add(&history, loading)).is_busy);
    struct bt_live_figures figures = all_of(add(&history, steady(100, 200, 10)));
    assert_false(figures.is_busy);
    assert_int_equal(figures.frames, 10);
    assert_int_equal(figures.worst, 10 * MS);
    assert_int_equal(bt_live_longest(history.items, 0, 200 * MS).duration, 10 * MS);
}

UNIT_TEST(what_comes_again_after_a_reconnection_counts_once)
{
    AUTO_HISTORY history = {0};
    add(&history, steady(0, 100, 10));
    add(&history, with_hitch(steady(100, 200, 10), 90, 40));
    add(&history, with_hitch(with_hitch(steady(50, 150, 10), 90, 40), 30, 25));
    struct bt_live_recording *recording = add(&history, steady(150, 250, 10));
    assert_int_equal(all_of(recording).frames, 25);
    assert_int_equal(all_of(recording).span, 250 * MS);
    assert_int_equal(recording->hitches.count, 2);
    assert_int_equal(recording->hitches.items[0].end, 30 * MS);
}

UNIT_TEST(a_long_frame_is_found_anywhere_along_it)
{
    AUTO_HISTORY history = {0};
    add(&history, steady(0, 100, 10));
    add(&history, steady(100, 200, 500));
    struct bt_watch_report ending = steady(200, 300, 500);
    bt_array_push(&ending.frames, (struct bt_live_frame){250 * MS, 150 * MS, 0});
    struct bt_live_recording *recording = add(&history, ending);
    assert_int_equal(bt_live_longest(recording, 40 * MS, 60 * MS).duration, 10 * MS);
    assert_int_equal(bt_live_longest(recording, 120 * MS, 130 * MS).end, 250 * MS);
    assert_int_equal(bt_live_longest(recording, 120 * MS, 130 * MS).typical, 0);
    assert_int_equal(bt_live_longest(recording, 260 * MS, 300 * MS).duration, 0);
    add(&history, with_hitch(steady(300, 400, 10), 250, 150));
    assert_int_equal(bt_live_longest(recording, 120 * MS, 130 * MS).typical, 10 * MS);
}

UNIT_TEST(the_targets_time_runs_on_without_reports_until_the_end)
{
    AUTO_HISTORY history = {0};
    add_at(&history, steady(0, 100, 10), 5100);
    struct bt_live_recording *recording = add_at(&history, steady(100, 200, 10), 5260);
    assert_int_equal(bt_live_time(recording, 9000 * MS), 4000 * MS);
    /* The target was suspended for a minute, and its clock with it. */
    add_at(&history, steady(200, 300, 10), 65300);
    assert_int_equal(bt_live_time(recording, 65400 * MS), 400 * MS);
    struct bt_watch_report last = steady(300, 400, 10);
    last.is_last = true;
    assert_int_equal(bt_live_time(add_at(&history, last, 65400), 99000 * MS), 400 * MS);
}

UNIT_TEST(a_pid_that_is_used_again_is_another_recording_and_old_reports_go)
{
    AUTO_HISTORY history = {0};
    add(&history, with_hitch(steady(0, 100, 10), 50, 30));
    struct bt_live_recording *recording = add(&history, steady(400000, 400100, 10));
    assert_true(recording->reports.count == 1 && recording->hitches.count == 0);
    struct bt_watch_report other = steady(400100, 400200, 10);
    other.started = 1;
    add(&history, other);
    assert_int_equal(history.count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rate_counts_frames_that_came_too_fast_and_not_those_of_a_gap),
        cmocka_unit_test(a_second_recording_of_a_process_ends_the_first),
        cmocka_unit_test(figures_weigh_frames_and_time_and_leave_gaps_out),
        cmocka_unit_test(the_longest_of_many_frames_do_not_make_the_median),
        cmocka_unit_test(busy_stretches_are_not_counted_as_frames),
        cmocka_unit_test(what_comes_again_after_a_reconnection_counts_once),
        cmocka_unit_test(a_long_frame_is_found_anywhere_along_it),
        cmocka_unit_test(the_targets_time_runs_on_without_reports_until_the_end),
        cmocka_unit_test(a_pid_that_is_used_again_is_another_recording_and_old_reports_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
