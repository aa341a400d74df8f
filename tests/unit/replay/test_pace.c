/* How often the drain wakes, and that nothing is missed for waking seldom. */
#include "daemon/names/names.h"
#include "tests/unit/replay/fake_perf.h"
#include "tests/unit/replay/replay.h"

#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

static size_t wake_ups_until(int64_t time)
{
    size_t before = replay.wake_ups;
    replay_until(time);
    return replay.wake_ups - before;
}

static size_t count_naps(const struct bt_capture *capture, pid_t tid, int64_t duration)
{
    size_t count = 0;
    AUTO_EVENTS spans = events_of(capture, BT_TRACK_STATES, tid);
    bt_array_for_each(span, &spans)
        count += span->duration == duration * MS && span->stack &&
                 strcmp(leaf_of(capture, span->stack), "nap") == 0;
    return count;
}

static void nap_for(pid_t tid, int64_t from, int64_t duration)
{
    replay_until(from);
    fake_leave(tid, BT_STATE_BLOCKED);
    replay_until(from + duration);
    fake_run(tid, 0, work);
}

UNIT_TEST(a_busy_thread_that_suddenly_waits_has_its_stack_read)
{
    pid_t game = replay_run("game", NULL);
    for (int64_t i = 0; i < 10; i++)
        nap_for(game, 700 + i * 211, 25);
    replay_until(3000);
    const struct bt_capture *capture = replay_trigger(game);
    assert_int_equal(count_naps(capture, game, 25), 10);
    assert_near(time_in(capture, game, "work"), 2750, 2);
}

UNIT_TEST(a_sleeping_program_wakes_the_drain_only_for_the_counters)
{
    pid_t server = replay_run("server", NULL);
    replay_until(100);
    fake_leave(server, BT_STATE_BLOCKED);
    replay_until(1500);
    assert_int_equal(wake_ups_until(2500), 10);

    const struct bt_capture *capture = replay_trigger(server);
    AUTO_EVENTS readings = events_of(capture, BT_TRACK_COUNTER, server);
    int64_t covered = 0;
    bt_array_for_each(reading, &readings)
        covered += reading->duration;
    assert_int_equal(covered, 5 * 2500 * MS);
}

UNIT_TEST(the_load_after_a_long_sleep_is_not_spread_over_it)
{
    pid_t server = replay_run("server", NULL);
    fake_leave(server, BT_STATE_BLOCKED);
    replay_until(1750);
    fake_run(server, 0, work);
    replay_until(1820);
    AUTO_EVENTS readings = events_of(replay_trigger(server), BT_TRACK_COUNTER, server);
    size_t busy = 0;
    bt_array_for_each(reading, &readings)
        busy += reading->time == AT(1700) && reading->value >= 50 && reading->value <= 60;
    assert_int_equal(busy, 1);
}

UNIT_TEST(the_machines_load_is_read_seldom_while_the_program_sleeps)
{
    pid_t server = replay_run("server", NULL);
    BT_AUTO_FREE char *path = bt_format("%s/proc/stat", bt_system->root);
    fake_leave(server, BT_STATE_BLOCKED);
    for (int time = 100; time <= 6000; time += 100) {
        FILE *ticks = fopen(path, "we");
        assert_non_null(ticks);
        fprintf(ticks, "cpu %d 0 0 %d 0 0 0 0\n", time, 3 * time);
        assert_int_equal(fclose(ticks), 0);
        replay_until(time);
        if (time == 5000)
            fake_run(server, 0, work);
    }
    size_t asleep = 0, awake = 0;
    AUTO_EVENTS readings = events_of(replay_trigger(server), BT_TRACK_COUNTER, 0);
    bt_array_for_each(reading, &readings) {
        assert_int_equal(reading->value, 25);
        asleep += reading->time >= AT(2000) && reading->time < AT(5000);
        awake += reading->time >= AT(5500) && reading->time < AT(5900);
    }
    assert_int_equal(asleep, 3);
    assert_int_equal(awake, 4);
}

UNIT_TEST(a_wait_right_after_a_long_sleep_has_its_stack)
{
    pid_t server = replay_run("server", NULL);
    for (int64_t i = 1; i <= 3; i++) {
        fake_leave(server, BT_STATE_BLOCKED);
        replay_until(i * 1500 + 5);
        fake_run(server, 0, work);
        nap_for(server, i * 1500 + 6, 25);
        replay_until(i * 1500 + 32);
    }
    assert_int_equal(count_naps(replay_trigger(server), server, 25), 3);
}

UNIT_TEST(a_rival_is_not_charged_for_what_it_did_while_the_program_slept)
{
    pid_t rival = fake_spawn("rival"), server = replay_run("server", NULL);
    fake_leave(server, BT_STATE_BLOCKED);
    replay_until(1500);
    fake_run(rival, 1, work);
    replay_until(2000);
    fake_run(server, 0, work);
    fake_leave(server, BT_STATE_PREEMPTED);
    replay_until(2040);
    fake_leave(rival, BT_STATE_BLOCKED);
    replay_until(2120);
    AUTO_EVENTS load = events_of(replay_trigger(server), BT_TRACK_COUNTER, rival);
    assert_int_equal(load.count, 1);
    assert_near(load.items[0].value, 40, 5);
}

UNIT_TEST(many_small_rings_share_their_wake_ups_and_lose_nothing)
{
    fake.online = "0-7";
    fake_pmu.largest_ring = 1 << 20;
    pid_t game = replay_run("game", NULL);
    for (int cpu = 1; cpu < 8; cpu++) {
        replay_until(cpu);
        fake_run(fake_start_thread(game), cpu, work);
    }
    replay_until(600);
    /* A quarter of each ring lasts 8 ms. */
    assert_in_range(wake_ups_until(800), 25, 30);
    assert_int_equal(fake_perf_count_lost(), 0);
    const struct bt_capture *capture = replay_trigger(game);
    for (int cpu = 0; cpu < 8; cpu++)
        assert_near(time_in(capture, game + cpu, "work"), 800 - cpu, 2);
}

static int64_t read_leaping_clock(clockid_t clock)
{
    static int64_t now;
    (void)clock;
    return now += 10 * MS;
}

/* As when the drain loses its CPU between two readings of the clock. */
UNIT_TEST(a_wait_ends_though_its_time_passes_as_it_begins)
{
    const struct bt_system *real = bt_system;
    struct bt_system leaping = *real;
    leaping.read_clock = read_leaping_clock;
    bt_system = &leaping;
    BT_AUTO_CLOSE int epoll = epoll_create1(EPOLL_CLOEXEC);
    alarm(60);
    for (int64_t ahead = -5; ahead <= 25; ahead += 10)
        assert_false(real->wait(epoll, bt_system_now() + ahead * MS));
    alarm(0);
    bt_system = real;
}

int main(int argc, char **argv)
{
    bt_names_run_helper_if_asked(argc, argv);
    const struct CMUnitTest tests[] = {
        /* First, while the system is Linux's. */
        cmocka_unit_test(a_wait_ends_though_its_time_passes_as_it_begins),
        REPLAY_TEST(a_busy_thread_that_suddenly_waits_has_its_stack_read, perf),
        REPLAY_TEST(a_sleeping_program_wakes_the_drain_only_for_the_counters, perf),
        REPLAY_TEST(the_load_after_a_long_sleep_is_not_spread_over_it, perf),
        REPLAY_TEST(the_machines_load_is_read_seldom_while_the_program_sleeps, perf),
        REPLAY_TEST(a_wait_right_after_a_long_sleep_has_its_stack, perf),
        REPLAY_TEST(a_rival_is_not_charged_for_what_it_did_while_the_program_slept, perf),
        REPLAY_TEST(many_small_rings_share_their_wake_ups_and_lose_nothing, perf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
