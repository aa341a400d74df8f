/* Each viewer reads the live reports at its own pace, and is told what it has missed. */
#include "daemon/server/journal.h"
#include "tests/unit/unit.h"

static struct bt_journal journal;

/* A second of a recording, with ten frames and a hitch. */
static void add(pid_t pid, int64_t second, bool is_last)
{
    struct bt_live_report *report = bt_new(struct bt_live_report);
    *report = (struct bt_live_report){.pid = pid,
                                      .since = (second - 1) * BT_SECOND,
                                      .until = second * BT_SECOND,
                                      .is_last = is_last,
                                      .frames = 10};
    bt_array_push(&report->hitches, (struct bt_live_hitch){.end = report->until});
    bt_journal_add(&journal, report);
}

struct reading {
    uint64_t reports, past, last;
    uint64_t frames, missed_frames, missed_hitches;
};

static struct reading read_all(struct bt_viewer *viewer)
{
    struct reading reading = {0};
    struct bt_live_report report;
    for (bool is_past; bt_journal_next(&journal, viewer, &report, &is_past); reading.reports++) {
        reading.past += is_past;
        reading.last += report.is_last;
        reading.frames += report.frames;
        reading.missed_frames += report.missed_frames;
        reading.missed_hitches += report.missed_hitches;
    }
    return reading;
}

UNIT_TEST(a_slow_viewer_is_told_what_it_missed_and_what_has_ended)
{
    struct bt_viewer *quick = bt_journal_join(&journal, 0, 0);
    struct bt_viewer *slow = bt_journal_join(&journal, 0, 0);
    for (int64_t second = 1; second <= 1000; second++) {
        add(1, second, false);
        if (second <= 5)
            add(2, second, second == 5);
        struct reading reading = read_all(quick);
        assert_int_equal(reading.reports, second <= 5 ? 2 : 1);
        assert_int_equal(reading.missed_frames, 0);
    }
    assert_int_equal(journal.entries.count, 62);
    struct reading reading = read_all(slow);
    assert_int_equal(reading.last, 1);
    assert_int_equal(reading.frames + reading.missed_frames, 10050);
    assert_int_equal(reading.reports + reading.missed_hitches, 1005);

    add(1, 1001, false);
    assert_int_equal(read_all(slow).missed_frames, 0);
    assert_int_equal(journal.entries.count, 61);
    bt_journal_leave(&journal, quick);
    bt_journal_leave(&journal, slow);
    add(1, 1002, false);
    assert_null(journal.entries.items);
}

UNIT_TEST(a_later_viewer_gets_the_history_that_it_asks_for_of_what_still_runs)
{
    struct bt_viewer *first = bt_journal_join(&journal, 0, 0);
    for (int64_t second = 1; second <= 100; second++) {
        add(1, second, false);
        add(2, second, second == 100);
    }
    const int64_t cases[][2] = {{INT64_MIN, 0}, {0, 0}, {7 * BT_SECOND, 7}, {INT64_MAX, 60}};
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        struct bt_viewer *viewer = bt_journal_join(&journal, 100 * BT_SECOND, cases[i][0]);
        struct reading reading = read_all(viewer);
        assert_int_equal(reading.reports, cases[i][1]);
        assert_int_equal(reading.past, cases[i][1]);
        assert_int_equal(reading.missed_frames, 0);
        bt_journal_leave(&journal, viewer);
    }
    bt_journal_leave(&journal, first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_viewer_is_told_what_it_missed_and_what_has_ended),
        cmocka_unit_test(a_later_viewer_gets_the_history_that_it_asks_for_of_what_still_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
