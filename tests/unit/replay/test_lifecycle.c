/* How recordings begin and end, and what is saved then. */
#include "daemon/names/names.h"
#include "tests/unit/replay/replay.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define PARENT_IS_GONE (-1)

static pid_t run_and_exit(const char *output_path)
{
    pid_t game = replay_run("game", output_path);
    replay_until(400);
    fake_exit(game);
    return game;
}

static void assert_saved(const char *trigger, pid_t pid, int64_t work_time)
{
    const struct replay_save *save = &replay.saves[replay.save_count - 1];
    assert_string_equal(save->trigger, trigger);
    assert_non_null(save->capture);
    assert_string_equal(save->capture->info.trigger, trigger);
    assert_near(time_in(save->capture, pid, "work"), work_time, 4);
}

UNIT_TEST(an_ordinary_exit_saves_nothing_and_waits_for_its_report)
{
    pid_t game = run_and_exit(NULL);
    replay_until(3000);
    assert_near(replay_status(game).held, 400 * MS, 30 * MS);
    assert_false(bt_recorder_records(replay.recorder, game));
    assert_int_equal(replay_report_ending(game, 0), 0);
    assert_int_equal(replay_status(game).pid, 0);
    assert_int_equal(replay.finished, 1);
    assert_int_equal(replay.save_count, 0);
    assert_true(bt_recorder_is_idle(replay.recorder));
}

UNIT_TEST(a_crash_is_saved_without_waiting_for_after)
{
    replay.options.after = 10 * BT_SECOND;
    pid_t game = run_and_exit(NULL);
    assert_int_equal(replay_report_ending(game, SIGSEGV), 1);
    assert_saved("crash", game, 400);
    assert_contains(replay.saves[0].capture->info.ending, "SEGV");
    replay_until(500);
    REPLAY_AWAIT(replay.finished);
}

UNIT_TEST(the_report_is_answered_behind_the_captures_that_were_asked_for)
{
    replay.options.after = 10 * BT_SECOND;
    pid_t game = replay_run("game", NULL);
    replay_until(300);
    bt_recorder_trigger(replay.recorder, game, "hotkey", NULL, NULL);
    replay_until(400);
    fake_exit(game);
    assert_int_equal(replay_report_ending(game, 0), 0);
    assert_int_equal(replay.save_count, 1);
    assert_saved("hotkey", game, 400);
}

UNIT_TEST(a_program_whose_parent_has_gone_is_saved_at_its_own_end)
{
    replay.options.save_on_exit = true;
    pid_t game = replay_run("game", NULL);
    replay_until(100);
    assert_int_equal(replay_report_ending(game, PARENT_IS_GONE), 0);
    replay_until(400);
    fake_exit(game);
    replay_until(500);
    REPLAY_AWAIT(replay.finished);
    assert_int_equal(replay.save_count, 1);
    assert_saved("exit", game, 400);
}

UNIT_TEST(a_recording_lasts_as_long_as_its_last_process)
{
    pid_t launcher = replay_run("launcher", NULL);
    replay_until(50);
    pid_t game = fake_fork(launcher);
    replay_until(51);
    fake_exec(game, "game");
    replay_until(100);
    fake_exit(launcher);
    assert_int_equal(replay_report_ending(launcher, 0), 0);
    replay_until(500);
    assert_true(bt_recorder_records(replay.recorder, game));
    assert_false(bt_recorder_records(replay.recorder, launcher));
    const struct bt_capture *capture = replay_trigger(launcher);
    assert_string_equal(bt_string_at(capture, thread_of(capture, game)->process), "game");
    assert_saved("rpc", game, 450);
    assert_int_equal(replay_status(launcher).captures, 1);

    fake_exit(game);
    replay_until(600);
    REPLAY_AWAIT(replay.finished);
    assert_int_equal(replay.save_count, 1);
}

UNIT_TEST(when_the_last_save_fails_the_ring_waits_for_another_try)
{
    BT_AUTO_FREE char *captures = bt_format("%s/captures", replay.folder);
    assert_int_equal(rmdir(captures), 0);
    fclose(fopen(captures, "w"));
    pid_t game = run_and_exit(NULL);
    assert_int_equal(replay_report_ending(game, SIGSEGV), 1);
    assert_contains(replay.saves[0].error.message, captures);
    replay_until(60000);
    assert_null(replay_trigger(game));

    assert_int_equal(unlink(captures), 0);
    replay_trigger(game);
    assert_saved("rpc", game, 400);
    REPLAY_AWAIT(replay.finished);
}

UNIT_TEST(a_spool_has_the_whole_run_and_takes_no_trigger)
{
    replay.options.window = 100 * MS;
    BT_AUTO_FREE char *path = bt_format("%s/out.trail", replay.folder);
    pid_t game = replay_run("game", path);
    replay_until(100);
    pid_t survivor = fake_fork(game);
    replay_until(101);
    fake_exec(survivor, "survivor");
    replay_until(200);
    fake_leave(survivor, BT_STATE_BLOCKED);
    struct replay_answer answer = {0};
    bt_recorder_trigger(replay.recorder, 0, "rpc", replay_note_saves, &answer);
    REPLAY_AWAIT(answer.is_given);
    assert_int_equal(answer.saves, 0);
    replay_until(2500);
    fake_exit(game);

    assert_int_equal(replay_report_ending(game, 0), 1);
    assert_saved("exit", game, 2500);
    assert_string_equal(replay.saves[0].path, path);
    assert_true(has_warning(replay.saves[0].capture, "survivor (pid"));
    assert_int_equal(replay.finished, 1);
}

UNIT_TEST(stopping_completes_a_spool_and_cancelling_leaves_no_file)
{
    BT_AUTO_FREE char *stopped = bt_format("%s/stopped.trail", replay.folder);
    BT_AUTO_FREE char *cancelled = bt_format("%s/cancelled.trail", replay.folder);
    pid_t first = replay_run("game", stopped), second = replay_run("game", cancelled);
    replay_until(300);
    struct replay_answer answer = {0};
    bt_recorder_cancel(replay.recorder, second, NULL, NULL);
    bt_recorder_stop(replay.recorder, first, replay_note_saves, &answer);
    REPLAY_AWAIT(answer.is_given);
    assert_int_equal(replay_status(first).pid, 0);
    REPLAY_AWAIT(replay.finished == 2);
    assert_int_equal(replay.save_count, 1);
    assert_saved("exit", first, 300);
    assert_true(has_warning(replay.saves[0].capture, "stopped before the program ended"));
    assert_int_not_equal(access(cancelled, F_OK), 0);
}

UNIT_TEST(a_start_that_fails_leaves_nothing_behind)
{
    struct bt_recording_request request = {FAKE_PID + 99, .is_held = true};
    assert_contains(replay_start(request).error.message, "no such process");
    request.pid = fake_spawn("game");
    request.output_path = replay.folder;
    assert_contains(replay_start(request).error.message, "not a regular file");
    REPLAY_AWAIT(bt_recorder_is_idle(replay.recorder));
    assert_int_equal(replay.finished, 0);

    request.output_path = NULL;
    assert_string_equal(replay_start(request).error.message, "");
    assert_contains(replay_start(request).error.message, "already being recorded");
}

UNIT_TEST(one_trigger_saves_every_ring_and_tells_of_a_locked_screen)
{
    replay.options.window = 200 * MS;
    pid_t first = replay_run("first", NULL), second = replay_run("second", NULL);
    bt_recorder_note_screen(replay.recorder, true);
    replay_until(100);
    bt_recorder_note_screen(replay.recorder, false);
    replay_until(250);
    struct replay_answer answer = {0};
    bt_recorder_trigger(replay.recorder, 0, "rpc", replay_note_saves, &answer);
    REPLAY_AWAIT(answer.is_given);
    assert_int_equal(answer.saves, 2);
    assert_int_equal(replay.saves[0].pid + replay.saves[1].pid, first + second);
    for (const struct replay_save *save = replay.saves; save < replay.saves + 2; save++) {
        assert_near(time_in(save->capture, save->pid, "work"), 200, 4);
        assert_int_equal(time_in(save->capture, first + second - save->pid, "work"), 0);
        assert_true(has_warning(save->capture, "screen was locked"));
    }
    replay_until(350);
    assert_false(has_warning(replay_trigger(first), "screen was locked"));
}

int main(int argc, char **argv)
{
    bt_names_run_helper_if_asked(argc, argv);
    const struct CMUnitTest tests[] = {
        REPLAY_TESTS(an_ordinary_exit_saves_nothing_and_waits_for_its_report),
        REPLAY_TESTS(a_crash_is_saved_without_waiting_for_after),
        REPLAY_TESTS(the_report_is_answered_behind_the_captures_that_were_asked_for),
        REPLAY_TESTS(a_program_whose_parent_has_gone_is_saved_at_its_own_end),
        REPLAY_TESTS(a_recording_lasts_as_long_as_its_last_process),
        REPLAY_TESTS(when_the_last_save_fails_the_ring_waits_for_another_try),
        REPLAY_TESTS(a_spool_has_the_whole_run_and_takes_no_trigger),
        REPLAY_TESTS(stopping_completes_a_spool_and_cancelling_leaves_no_file),
        REPLAY_TESTS(a_start_that_fails_leaves_nothing_behind),
        REPLAY_TESTS(one_trigger_saves_every_ring_and_tells_of_a_locked_screen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
