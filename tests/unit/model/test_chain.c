/* Chains of waits in built captures. The main thread is blocked from 100 to 200 ms. */
#include "analyzer/model/hitches/chain.h"
#include "analyzer/model/hitches/witnesses.h"
#include "tests/unit/model/builder.h"

#define ON_CONDITION "main;join_jobs;libc:pthread_cond_wait"
#define ON_FUTEX "main;use_assets;libc:syscall"

static struct bt_capture *capture;
static uint32_t game, worker, streamer;

static void begin(const char *frames)
{
    capture = bt_capture_create();
    game = add_thread(capture, 100, "game");
    worker = add_thread(capture, 101, "worker");
    streamer = add_thread(capture, 102, "streamer");
    add_state(capture, game, BT_STATE_BLOCKED, 100, 100, frames);
    add_state(capture, game, BT_STATE_RUNNING, 200, 50, "");
}

static void waits(uint32_t thread, enum bt_mark mark, uint32_t peer, double from, double to)
{
    add_event(capture, (struct bt_track){BT_TRACK_MARKS, .thread = thread}, from, to - from,
              (struct bt_event){.mark = mark, .peer = peer});
}

static void runs(uint32_t thread, int from, int to, const char *frames)
{
    add_state(capture, thread, BT_STATE_RUNNING, from, to - from, "");
    add_samples(capture, thread, from, to - from, frames);
}

static struct bt_chain expect(const char *words)
{
    struct bt_selection selection = select_all(capture, NULL);
    struct bt_witnesses witnesses;
    bt_witnesses_init(&witnesses, capture, &selection);
    struct bt_chain_query query = {game,
                                   {(int64_t)(90 * MS), (int64_t)(210 * MS)},
                                   .excess = (int64_t)(100 * MS),
                                   .typical = (int64_t)(10 * MS)};
    struct bt_chain chain = bt_chain_find(&witnesses, &query);
    bt_buffer text = {0};
    bt_chain_word(&chain, capture, NULL, &text);
    BT_AUTO_FREE char *said = bt_buffer_take_text(&text);
    assert_string_equal(said, words);
    bt_witnesses_deinit(&witnesses);
    bt_capture_destroy(capture);
    return chain;
}

UNIT_TEST(a_lock_behind_a_job)
{
    begin(ON_CONDITION);
    waits(game, BT_MARK_SIGNAL_WAIT, worker, 100, 200);
    add_state(capture, worker, BT_STATE_BLOCKED, 100, 95, "job;libc:pthread_mutex_lock");
    waits(worker, BT_MARK_LOCK_WAIT, streamer, 100, 195);
    runs(worker, 195, 200, "job");
    runs(streamer, 50, 250, "stream;unpack_archive");
    struct bt_chain chain = expect("waited 100 ms for worker, which waited for a lock that "
                                   "streamer held while running unpack_archive");
    assert_int_equal(chain.kind, BT_WAIT_WORKERS);
    assert_int_equal(chain.links[0].state, BT_STATE_BLOCKED);
    assert_near(chain.links[1].duration, 95 * MS);
}

UNIT_TEST(holders_that_did_different_things_are_not_lumped_together)
{
    begin("main;libc:pthread_mutex_lock");
    waits(game, BT_MARK_LOCK_WAIT, worker, 100, 130);
    waits(game, BT_MARK_LOCK_WAIT, streamer, 130, 200);
    runs(worker, 100, 130, "log");
    runs(streamer, 130, 200, "unpack");
    expect("waited 70.0 ms for a lock that streamer held while running unpack");
}

UNIT_TEST(a_thread_with_a_slight_part_in_the_wait_is_not_named_with_the_cause)
{
    for (int is_slight = 0; is_slight < 2; is_slight++) {
        int done = is_slight ? 104 : 140;
        begin(ON_CONDITION);
        waits(game, BT_MARK_SIGNAL_WAIT, worker, 100, done);
        waits(game, BT_MARK_SIGNAL_WAIT, streamer, done + 1, 200);
        runs(worker, 100, done, "job");
        add_state(capture, worker, BT_STATE_BLOCKED, done, 200 - done, "");
        runs(streamer, 100, 200, "job");
        expect(is_slight ? "waited 95.0 ms for streamer, which was running job"
                         : "waited 99.0 ms for streamer and worker, which were running job");
    }
}

UNIT_TEST(a_worker_that_was_woken_and_got_no_cpu_was_preempted)
{
    begin(ON_CONDITION);
    waits(game, BT_MARK_SIGNAL_WAIT, worker, 100, 200);
    add_state(capture, worker, BT_STATE_BLOCKED, 80, 115, "libc:sem_wait");
    add_event(capture, (struct bt_track){BT_TRACK_MARKS, .thread = worker}, 80, 19,
              (struct bt_event){.value = 97 * MS, .mark = BT_MARK_SIGNAL_WAIT, .peer = game});
    add_state(capture, worker, BT_STATE_PREEMPTED, 195, 4, "");
    runs(worker, 199, 200, "job");
    struct bt_chain chain = expect("waited 100 ms for worker, which was kept from a CPU (4.00 ms "
                                   "preempted, and 95.0 ms still blocked after being woken)");
    assert_int_equal(chain.links[0].state, BT_STATE_PREEMPTED);
    assert_near(chain.links[0].duration, 4 * MS);
}

UNIT_TEST(a_preempted_worker_is_blamed_only_for_more_work_than_usual)
{
    for (int is_usual = 0; is_usual < 2; is_usual++) {
        begin(ON_CONDITION);
        waits(game, BT_MARK_SIGNAL_WAIT, worker, 100, 200);
        if (is_usual)
            runs(worker, 10, 90, "job");
        add_state(capture, worker, BT_STATE_PREEMPTED, 100, 82, "");
        runs(worker, 182, 200, "job");
        expect(is_usual ? "waited 100 ms for worker, which was preempted"
                        : "waited 100 ms for worker, which was running job, and preempted for "
                          "82.0 ms of that");
    }
}

UNIT_TEST(a_circle_of_locks_is_a_deadlock_and_one_with_a_condition_is_not)
{
    for (int is_of_locks = 0; is_of_locks < 2; is_of_locks++) {
        begin(ON_CONDITION);
        waits(game, is_of_locks ? BT_MARK_LOCK_WAIT : BT_MARK_SIGNAL_WAIT, worker, 100, 200);
        add_state(capture, worker, BT_STATE_BLOCKED, 90, 110, "save;libc:pthread_mutex_lock");
        waits(worker, BT_MARK_LOCK_WAIT, game, 90, 200);
        expect(is_of_locks ? "a deadlock: waited 100 ms for a lock that worker held while waiting "
                             "in save for a lock that game held"
                           : "waited 100 ms for worker, which was blocked in save > "
                             "pthread_mutex_lock");
    }
}

UNIT_TEST(signals_that_did_not_let_the_waiter_go_on_are_not_the_cause)
{
    for (int is_retried = 0; is_retried < 2; is_retried++) {
        begin(ON_CONDITION);
        for (int time = 100; time < 190; time += 10)
            waits(game, BT_MARK_SIGNAL_WAIT, worker, time, time + (is_retried ? 10 : 9));
        waits(game, BT_MARK_SIGNAL_WAIT, streamer, 190, 200);
        runs(worker, 100, 200, "small_job");
        runs(streamer, 100, 200, "unpack");
        expect(is_retried ? "waited 100 ms for streamer, which was running unpack"
                          : "waited 81.0 ms for worker, which was running small_job");
    }
}

UNIT_TEST(a_sleeper_that_signals_again_and_again_is_only_inferred)
{
    begin(ON_CONDITION);
    for (int time = 100; time < 200; time += 10)
        waits(game, BT_MARK_SIGNAL_WAIT, worker, time, time + 10);
    add_state(capture, worker, BT_STATE_BLOCKED, 100, 100, "tick;libc:usleep");
    expect("waited 100 ms for worker (inferred), which was blocked in tick > usleep");
}

UNIT_TEST(a_chain_may_end_in_a_file)
{
    begin(ON_CONDITION);
    waits(game, BT_MARK_SIGNAL_WAIT, worker, 100, 200);
    add_state(capture, worker, BT_STATE_BLOCKED, 100, 100, "load;libc:read");
    add_event(
        capture, (struct bt_track){BT_TRACK_MARKS, worker, .flags = BT_TRACK_ESTIMATED}, 100, 100,
        (struct bt_event){.text = bt_add_string(capture, "/a.pak"), .mark = BT_MARK_FILE_WAIT});
    expect("waited 100 ms for worker, which was blocked in load > read on /a.pak");
}

UNIT_TEST(a_file_that_was_seen_in_few_of_the_waits_is_inferred)
{
    begin(ON_CONDITION);
    waits(game, BT_MARK_SIGNAL_WAIT, worker, 100, 200);
    add_state(capture, worker, BT_STATE_BLOCKED, 100, 10, "load;libc:read");
    add_state(capture, worker, BT_STATE_BLOCKED, 110, 90, "");
    add_event(
        capture, (struct bt_track){BT_TRACK_MARKS, worker, .flags = BT_TRACK_ESTIMATED}, 100, 10,
        (struct bt_event){.text = bt_add_string(capture, "/a.pak"), .mark = BT_MARK_FILE_WAIT});
    expect("waited 100 ms for worker, which was blocked on /a.pak (inferred)");
}

UNIT_TEST(a_thread_that_stops_at_the_waking_is_inferred_and_a_bystander_is_not)
{
    begin(ON_FUTEX);
    runs(worker, 0, 300, "mix_audio");
    runs(streamer, 120, 200, "unpack");
    add_state(capture, streamer, BT_STATE_BLOCKED, 200, 100, "");
    assert_true(expect("waited 100 ms for streamer (inferred), which was running unpack")
                    .links[0]
                    .is_inferred);

    begin(ON_FUTEX);
    runs(worker, 0, 300, "mix_audio");
    runs(streamer, 100, 180, "unpack");
    add_state(capture, streamer, BT_STATE_BLOCKED, 180, 100, "");
    expect("");
}

UNIT_TEST(nor_is_one_that_stops_every_few_milliseconds)
{
    begin(ON_FUTEX);
    for (int time = 92; time < 300; time += 10) {
        runs(worker, time, time + 8, "mix_audio");
        add_state(capture, worker, BT_STATE_BLOCKED, time + 8, 2, "");
    }
    expect("");
}

UNIT_TEST(a_thread_that_turns_to_other_work_then_is_inferred)
{
    begin(ON_FUTEX);
    runs(worker, 0, 300, "mix_audio");
    runs(streamer, 90, 200, "stream;unpack");
    runs(streamer, 200, 300, "stream;upload");
    expect("waited 100 ms for streamer (inferred), which was running unpack");
}

UNIT_TEST(nobody_is_inferred_for_a_sleep)
{
    begin("main;libc:nanosleep");
    runs(streamer, 100, 200, "unpack");
    add_state(capture, streamer, BT_STATE_BLOCKED, 200, 100, "");
    expect("");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lock_behind_a_job),
        cmocka_unit_test(holders_that_did_different_things_are_not_lumped_together),
        cmocka_unit_test(a_thread_with_a_slight_part_in_the_wait_is_not_named_with_the_cause),
        cmocka_unit_test(a_worker_that_was_woken_and_got_no_cpu_was_preempted),
        cmocka_unit_test(a_preempted_worker_is_blamed_only_for_more_work_than_usual),
        cmocka_unit_test(a_circle_of_locks_is_a_deadlock_and_one_with_a_condition_is_not),
        cmocka_unit_test(signals_that_did_not_let_the_waiter_go_on_are_not_the_cause),
        cmocka_unit_test(a_sleeper_that_signals_again_and_again_is_only_inferred),
        cmocka_unit_test(a_chain_may_end_in_a_file),
        cmocka_unit_test(a_file_that_was_seen_in_few_of_the_waits_is_inferred),
        cmocka_unit_test(a_thread_that_stops_at_the_waking_is_inferred_and_a_bystander_is_not),
        cmocka_unit_test(nor_is_one_that_stops_every_few_milliseconds),
        cmocka_unit_test(a_thread_that_turns_to_other_work_then_is_inferred),
        cmocka_unit_test(nobody_is_inferred_for_a_sleep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
