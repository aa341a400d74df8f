/* Who ended a wait, and what it was for: from the agent's records, and from /proc. */
#include "common/base/paths.h"
#include "daemon/names/names.h"
#include "tests/unit/replay/fake_agent.h"
#include "tests/unit/replay/replay.h"

#include <unistd.h>

#define IS_X86_64 (BT_ARCHITECTURE_NATIVE == BT_ARCHITECTURE_X86_64)
#define IS_NARROW (sizeof(long) == 4)
#define FUTEX (IS_X86_64 ? "202" : IS_NARROW ? "240" : "98")
#define READ (IS_X86_64 ? "0" : IS_NARROW ? "3" : "63")

static pid_t game, helpers[2];

static void begin(void)
{
    game = replay_run("game", NULL);
    for (size_t i = 0; i < BT_COUNT_OF(helpers); i++) {
        helpers[i] = fake_start_thread(game);
        fake_run(helpers[i], 1, other_work);
        fake_leave(helpers[i], BT_STATE_BLOCKED);
    }
}

/* The game sleeps in other_work() between those times. */
static void wait_between(int64_t from, int64_t to, struct bt_wire_wait wait)
{
    replay_until(from);
    fake_leave(game, BT_STATE_BLOCKED);
    replay_until(to);
    fake_run(game, 0, work);
    wait.start = AT(from);
    wait.pc = (uintptr_t)other_work;
    fake_wait(game, wait);
}

static void assert_wait(const struct bt_capture *capture, const struct bt_event *mark,
                        enum bt_mark kind, pid_t peer, int64_t from, int64_t to)
{
    assert_int_equal(mark->mark, kind);
    assert_int_equal(bt_thread_at(capture, mark->peer)->tid, peer);
    assert_int_equal(mark->time, AT(from));
    assert_int_equal(bt_event_end(mark), AT(to));
}

UNIT_TEST(waits_too_short_for_a_poll_get_their_stack_and_their_peer)
{
    begin();
    for (int64_t time = 103; time < 400; time += 7)
        wait_between(time, time + 2,
                     (struct bt_wire_wait){64, .woken = AT(time + 1), .peer = (uint32_t)helpers[0],
                                           .kind = BT_WIRE_FOR_SIGNAL});
    replay_until(500);
    const struct bt_capture *capture = replay_trigger(game);
    AUTO_EVENTS marks = events_of(capture, BT_TRACK_MARKS, game);
    assert_int_equal(marks.count, 43);
    assert_wait(capture, &marks.items[1], BT_MARK_SIGNAL_WAIT, helpers[0], 110, 111);
    assert_int_equal(marks.items[1].value, MS);

    AUTO_EVENTS spans = events_of(capture, BT_TRACK_STATES, game);
    int64_t placed = 0;
    bt_array_for_each(span, &spans) {
        if (span->stack && !strcmp(leaf_of(capture, span->stack), "other_work"))
            placed += span->duration;
    }
    assert_near(placed, 86 * MS, 4 * MS);
}

UNIT_TEST(a_wait_for_a_lock_is_shared_out_among_its_holders)
{
    begin();
    replay_until(100);
    fake_leave(game, BT_STATE_BLOCKED);
    replay_until(190);
    fake_hold(game, (struct bt_wire_hold){64, AT(90), AT(130), helpers[0]});
    fake_hold(game, (struct bt_wire_hold){128, AT(130), AT(140), helpers[0]});
    fake_run(game, 0, work);
    fake_wait(game, (struct bt_wire_wait){64, AT(100), .woken = AT(189), AT(150),
                                          .peer = (uint32_t)helpers[1], BT_WIRE_FOR_LOCK});
    replay_until(300);
    const struct bt_capture *capture = replay_trigger(game);
    AUTO_EVENTS marks = events_of(capture, BT_TRACK_MARKS, game);
    assert_int_equal(marks.count, 3);
    assert_wait(capture, &marks.items[0], BT_MARK_LOCK_WAIT, helpers[0], 100, 130);
    assert_wait(capture, &marks.items[1], BT_MARK_QUEUE_WAIT, helpers[1], 130, 150);
    assert_wait(capture, &marks.items[2], BT_MARK_LOCK_WAIT, helpers[1], 150, 189);
}

UNIT_TEST(timeouts_on_one_condition_are_one_wait_and_a_sleep_is_none)
{
    begin();
    wait_between(90, 100, (struct bt_wire_wait){128, .kind = BT_WIRE_FOR_SIGNAL});
    wait_between(100, 110, (struct bt_wire_wait){64, .kind = BT_WIRE_FOR_SIGNAL});
    wait_between(110, 115,
                 (struct bt_wire_wait){64, .woken = AT(115), .peer = (uint32_t)helpers[0],
                                       .kind = BT_WIRE_FOR_SIGNAL});
    wait_between(120, 130, (struct bt_wire_wait){.kind = BT_WIRE_FOR_TIME});
    replay_until(200);
    const struct bt_capture *capture = replay_trigger(game);
    AUTO_EVENTS marks = events_of(capture, BT_TRACK_MARKS, game);
    assert_int_equal(marks.count, 1);
    assert_wait(capture, &marks.items[0], BT_MARK_SIGNAL_WAIT, helpers[0], 100, 115);
}

static void block_in(pid_t tid, const char *number, const char *arguments)
{
    fake_run(tid, 1, work);
    snprintf(fake_thread(tid)->call, sizeof fake_thread(tid)->call, "%s %s 0x0 0x0 0x0", number,
             arguments);
    fake_leave(tid, BT_STATE_BLOCKED);
}

static void set_mutex(size_t word, pid_t owner, uint32_t users)
{
    fake.memory[word] = 2;
    fake.memory[word + 2] = (uint32_t)owner;
    fake.memory[word + (IS_NARROW ? 4 : 3)] = users;
}

UNIT_TEST(a_deadlock_is_found_while_it_lasts_though_a_lock_changed_hands)
{
    begin();
    replay_until(100);
    set_mutex(4, helpers[1], 1);
    set_mutex(16, game, 1);
    block_in(game, FUTEX, "0x100010 0x80 0x2");
    replay_until(200);
    set_mutex(4, helpers[0], 1);
    block_in(helpers[0], FUTEX, "0x100040 0x80 0x2");
    replay_until(400);
    const struct bt_capture *capture = replay_trigger(game);
    AUTO_EVENTS marks = events_of(capture, BT_TRACK_MARKS, game);
    assert_int_equal(marks.count, 1);
    assert_int_equal(bt_thread_at(capture, marks.items[0].peer)->tid, helpers[0]);
    assert_near(marks.items[0].duration, 300 * MS, MS);
    assert_true(has_warning(capture, "A deadlock: game (tid 5242880) waits for game (tid 5242881), "
                                     "which waits for game (tid 5242880)."));
}

UNIT_TEST(a_wait_that_times_out_keeps_the_owner_that_a_poll_found)
{
    begin();
    replay_until(95);
    fake_leave(game, BT_STATE_PREEMPTED);
    replay_until(98);
    set_mutex(4, helpers[0], 1);
    block_in(game, FUTEX, "0x100010 0x80 0x2");
    replay_until(200);
    fake_run(game, 0, work);
    fake_wait(game, (struct bt_wire_wait){64, AT(99), .kind = BT_WIRE_FOR_LOCK});
    replay_until(300);
    const struct bt_capture *capture = replay_trigger(game);
    AUTO_EVENTS marks = events_of(capture, BT_TRACK_MARKS, game);
    assert_true(marks.count > 0);
    assert_int_equal(bt_thread_at(capture, bt_array_last(&marks).peer)->tid, helpers[0]);
    assert_near(bt_array_last(&marks).duration, 100 * MS, 3 * MS);
}

UNIT_TEST(data_that_looks_like_an_owner_is_none)
{
    begin();
    replay_until(100);
    set_mutex(4, helpers[0], 0);
    set_mutex(16, FAKE_PID + 99, 1);
    block_in(game, FUTEX, "0x100010 0x80 0x2");
    block_in(helpers[0], FUTEX, "0x100040 0x80 0x2");
    replay_until(400);
    const struct bt_capture *capture = replay_trigger(game);
    AUTO_EVENTS first = events_of(capture, BT_TRACK_MARKS, game);
    AUTO_EVENTS second = events_of(capture, BT_TRACK_MARKS, helpers[0]);
    assert_int_equal(first.count + second.count, 0);
    assert_false(has_warning(capture, "deadlock"));
}

UNIT_TEST(a_wait_on_a_file_has_its_path_and_one_on_a_pipe_has_none)
{
    begin();
    replay_until(100);
    BT_AUTO_FREE char *folder = bt_format("%s/proc/%d/task/%d/fd", bt_system->root, game, game);
    BT_AUTO_FREE char *file = bt_format("%s/7", folder);
    BT_AUTO_FREE char *pipe = bt_format("%s/8", folder);
    assert_true(bt_path_make_folders(folder, &(struct bt_error){0}));
    assert_int_equal(symlink("/games/level 2.pak", file) | symlink("pipe:[5]", pipe), 0);
    block_in(game, READ, "0x7 0x0 0x0");
    replay_until(200);
    block_in(game, READ, "0x8 0x0 0x0");
    replay_until(300);
    const struct bt_capture *capture = replay_trigger(game);
    AUTO_EVENTS marks = events_of(capture, BT_TRACK_MARKS, game);
    assert_int_equal(marks.count, 1);
    assert_int_equal(marks.items[0].mark, BT_MARK_FILE_WAIT);
    assert_string_equal(bt_string_at(capture, marks.items[0].text), "/games/level 2.pak");
    assert_near(marks.items[0].duration, 100 * MS, 10 * MS);
}

int main(int argc, char **argv)
{
    bt_names_run_helper_if_asked(argc, argv);
    const struct CMUnitTest tests[] = {
        REPLAY_TESTS(waits_too_short_for_a_poll_get_their_stack_and_their_peer),
        REPLAY_TESTS(a_wait_for_a_lock_is_shared_out_among_its_holders),
        REPLAY_TESTS(timeouts_on_one_condition_are_one_wait_and_a_sleep_is_none),
        REPLAY_TESTS(a_deadlock_is_found_while_it_lasts_though_a_lock_changed_hands),
        REPLAY_TESTS(a_wait_that_times_out_keeps_the_owner_that_a_poll_found),
        REPLAY_TESTS(data_that_looks_like_an_owner_is_none),
        REPLAY_TESTS(a_wait_on_a_file_has_its_path_and_one_on_a_pipe_has_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
