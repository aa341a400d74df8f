/* What viewers are told of a recording as it goes on, and saving a past moment. */
#include "analyzer/model/hitches.h"
#include "daemon/names/names.h"
#include "tests/unit/replay/fake_agent.h"
#include "tests/unit/replay/replay.h"

static int64_t now(void)
{
    return (fake.now - FAKE_START) / MS;
}

static void present(pid_t pid, int count, int64_t milliseconds)
{
    while (count--) {
        replay_until(now() + milliseconds);
        fake_frame(pid);
    }
}

static void serve(pid_t pid, int64_t wait, int64_t work)
{
    replay_until(now() + wait);
    fake_loop_resume(pid);
    replay_until(now() + work);
    fake_loop_pause(pid);
}

/* So that the loop has all that the drain has handed over. */
static void catch_up(void)
{
    struct replay_answer answer = {0};
    bt_recorder_catch_up(replay.recorder, replay_note_saves, &answer);
    REPLAY_AWAIT(answer.is_given);
}

static void watch(bool is_watched)
{
    bt_recorder_watch(replay.recorder, is_watched);
    catch_up();
}

static void stop(pid_t pid)
{
    bt_recorder_stop(replay.recorder, pid, NULL, NULL);
    REPLAY_AWAIT(replay.finished);
}

struct totals {
    uint64_t frames;
    size_t hitch_count;
    struct bt_live_hitch hitches[32];
};

/* Also checks that each report follows on the one before. */
static struct totals add_up(void)
{
    struct totals totals = {0};
    for (size_t i = 0; i < replay.reports.count; i++) {
        const struct bt_live_report *report = replay.reports.items[i];
        assert_int_equal(report->since, i ? replay.reports.items[i - 1]->until : report->since);
        assert_in_range(report->until - report->since, 0, 220 * MS);
        assert_int_equal(report->missed_frames + report->missed_hitches, 0);
        totals.frames += report->frames;
        bt_array_for_each(hitch, &report->hitches)
            totals.hitches[totals.hitch_count++] = *hitch;
    }
    return totals;
}

static void assert_same_hitches(const struct totals *live, const struct bt_capture *capture,
                                bool is_busy)
{
    struct bt_error error;
    BT_CLEANUP(bt_hitches_deinit) struct bt_hitches hitches;
    assert_true(bt_hitches_init(&hitches, capture, &(struct bt_selection){.range = BT_ALL_TIME},
                                &(struct bt_hitch_options){.busy = is_busy}, NULL, &error));
    assert_int_equal(live->hitch_count, hitches.found.count);
    for (size_t i = 0; i < live->hitch_count; i++) {
        const struct bt_hitch *hitch = &hitches.found.items[i];
        assert_int_equal(live->hitches[i].end, hitch->start + hitch->duration);
        assert_int_equal(live->hitches[i].duration, hitch->duration);
        assert_int_equal(live->hitches[i].typical, hitch->typical);
    }
}

UNIT_TEST(live_hitches_are_those_of_the_capture_before_and_after_the_watch_begins)
{
    pid_t game = replay_run("game", NULL);
    present(game, 41, 10);
    present(game, 1, 17); /* just too short */
    present(game, 10, 10);
    present(game, 1, 18);
    present(game, 5, 10);
    catch_up();
    assert_int_equal(replay.reports.count, 0);
    watch(true);
    assert_int_equal(add_up().frames, 57);
    present(game, 2, 90);
    present(game, 40, 10);
    present(game, 40, 25); /* a change of pace */
    present(game, 1, 300);
    present(game, 3, 25);
    const struct bt_capture *capture = replay_trigger(game);
    stop(game);

    struct totals totals = add_up();
    assert_int_equal(totals.frames, 143);
    assert_int_equal(totals.hitch_count, 4);
    assert_same_hitches(&totals, capture, false);
    const struct bt_live_report *report = replay.reports.items[1];
    assert_string_equal(report->program, "game");
    assert_int_equal(replay.reports.items[0]->since, report->started);
    assert_int_equal(report->median, 10 * MS);
    assert_true(report->has_load && !report->is_busy && !report->is_last);
    assert_int_equal(report->load, 100);
    assert_true(bt_array_last(&replay.reports)->is_last);
}

UNIT_TEST(at_twelve_frames_a_second_a_hitch_still_waits_for_all_its_neighbours)
{
    watch(true);
    pid_t game = replay_run("game", NULL);
    present(game, 28, 70);
    present(game, 1, 300);
    present(game, 31, 90);
    const struct bt_capture *capture = replay_trigger(game);
    catch_up();
    struct totals totals = add_up();
    assert_int_equal(totals.hitch_count, 1);
    assert_int_equal(totals.hitches[0].typical, 90 * MS);
    assert_same_hitches(&totals, capture, false);
}

UNIT_TEST(a_server_shows_its_busy_stretches_and_the_one_in_progress)
{
    pid_t server = replay_run("server", NULL);
    for (int i = 0; i < 50; i++) {
        if (i == 20)
            watch(true);
        serve(server, i == 30 ? 500 : 9, i % 25 == 10 ? 40 : 1);
    }
    const struct bt_capture *capture = replay_trigger(server);
    replay_until(now() + 10);
    int64_t hung = fake.now;
    fake_loop_resume(server);
    replay_until(now() + 2200);
    catch_up();

    struct totals totals = add_up();
    assert_int_equal(totals.frames, 50);
    assert_int_equal(totals.hitch_count, 2);
    assert_same_hitches(&totals, capture, true);
    assert_true(bt_array_last(&replay.reports)->is_busy);
    assert_int_equal(bt_array_last(&replay.reports)->open_since, hung);
}

UNIT_TEST(an_event_loop_with_nothing_to_draw_has_no_hitch)
{
    watch(true);
    pid_t editor = replay_run("editor", NULL);
    for (int i = 0; i < 60; i++) {
        serve(editor, i == 20 ? 700 : 14, i == 40 ? 80 : 2);
        fake_frame(editor);
    }
    stop(editor);
    struct totals totals = add_up();
    assert_int_equal(totals.frames, 59);
    assert_int_equal(totals.hitch_count, 1);
    assert_int_equal(totals.hitches[0].duration, 94 * MS);
}

UNIT_TEST(a_flood_is_listed_by_its_longest_frames_and_counted_whole)
{
    watch(true);
    pid_t game = replay_run("game", NULL);
    present(game, 1, 10);
    present(game, 1, 30);
    for (int i = 0; i < 300; i++)
        fake_frame(game);
    replay_until(110);
    catch_up();
    const struct bt_live_report *report = replay.reports.items[0];
    assert_int_equal(report->frames, 301);
    assert_int_equal(report->durations.count, 151);
    assert_int_equal(report->durations.items[0], 30 * MS);
    assert_int_equal(report->worst, 30 * MS);
    assert_int_equal(report->open_since, AT(40));
}

UNIT_TEST(a_whole_run_is_watched_without_a_past_and_only_while_somebody_does)
{
    BT_AUTO_FREE char *path = bt_format("%s/run.trail", replay.folder);
    pid_t game = replay_run("game", path);
    present(game, 20, 10);
    watch(true);
    present(game, 30, 10);
    catch_up();
    watch(false);
    size_t count = replay.reports.count;
    present(game, 30, 10);
    stop(game);
    assert_int_equal(replay.reports.count, count);
    assert_int_equal(replay.reports.items[0]->since, AT(200));
    assert_int_equal(replay.reports.items[0]->held_from, 0);
    assert_in_range(add_up().frames, 20, 30);
}

UNIT_TEST(a_watch_that_starts_over_gives_the_past_once)
{
    pid_t game = replay_run("game", NULL);
    present(game, 50, 10);
    for (int i = 0; i <= 100; i++)
        bt_recorder_watch(replay.recorder, i % 2 == 0);
    REPLAY_AWAIT(replay.reports.count);
    present(game, 20, 10);
    stop(game);
    assert_int_equal(add_up().frames, 69);
}

static size_t save_moment(pid_t pid, int64_t time)
{
    struct replay_answer answer = {0};
    bt_recorder_save_moment(replay.recorder, pid, time, replay_note_saves, &answer);
    catch_up();
    replay_until(BT_MAX(now(), (time - FAKE_START) / MS + 1000));
    REPLAY_AWAIT(answer.is_given);
    return answer.saves;
}

UNIT_TEST(a_moment_is_saved_with_what_the_ring_has_around_it)
{
    replay.options.window = 2 * BT_SECOND;
    pid_t game = replay_run("game", NULL);
    replay_until(5000);
    watch(true);
    int64_t held_from = bt_array_last(&replay.reports)->held_from;
    assert_int_equal(held_from, AT(2500));
    assert_int_equal(replay.reports.items[0]->since, held_from);
    assert_int_equal(save_moment(game, held_from), 0);

    assert_int_equal(save_moment(game, AT(3000)), 1);
    const struct replay_save *save = &replay.saves[0];
    assert_string_equal(save->capture->info.trigger, "live");
    assert_int_equal(save->capture->info.start, held_from);
    assert_int_equal(save->capture->info.end, AT(5000));
    assert_int_equal(save->moment, 500 * MS);
    assert_false(has_warning(save->capture, "--memory"));
    AUTO_EVENTS marks = marks_of(save->capture, BT_MARK_TRIGGER);
    assert_int_equal(marks.items[0].time, AT(3000));

    assert_int_equal(save_moment(game, AT(4900)), 1);
    save++;
    assert_int_equal(save->capture->info.end, AT(5900));
    assert_int_equal(save->capture->info.start + save->moment, AT(4900));
    assert_int_equal(save_moment(game, AT(5901)), 0);
}

int main(int argc, char **argv)
{
    bt_names_run_helper_if_asked(argc, argv);
    const struct CMUnitTest tests[] = {
        REPLAY_TESTS(live_hitches_are_those_of_the_capture_before_and_after_the_watch_begins),
        REPLAY_TEST(at_twelve_frames_a_second_a_hitch_still_waits_for_all_its_neighbours, perf),
        REPLAY_TESTS(a_server_shows_its_busy_stretches_and_the_one_in_progress),
        REPLAY_TESTS(an_event_loop_with_nothing_to_draw_has_no_hitch),
        REPLAY_TESTS(a_flood_is_listed_by_its_longest_frames_and_counted_whole),
        REPLAY_TESTS(a_whole_run_is_watched_without_a_past_and_only_while_somebody_does),
        REPLAY_TEST(a_watch_that_starts_over_gives_the_past_once, perf),
        REPLAY_TESTS(a_moment_is_saved_with_what_the_ring_has_around_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
