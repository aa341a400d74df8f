/* Estimated states, against a simulated thread whose true ones are known. */
#include "tests/unit/unit.h"

#include "common/base/clock.h"
#include "daemon/recorder/samplers/timer/timer_states.h"

/* The simulation moves in these. */
#define STEP (100 * BT_MICROSECOND)
enum {
    STEPS_A_TICK = 40,
    STEPS_A_POLL = 103,
};

struct simulation {
    struct bt_state_estimate estimate;
    int64_t step;
    int64_t starved_until; /* the monitor does not poll before this step */
    struct bt_poll shown;  /* what /proc would say */
    int64_t truth[BT_STATE_BLOCKED + 1];

    enum bt_state state;
    int64_t since;
    int64_t told[BT_STATE_BLOCKED + 1];
    struct bt_range watched;
    int64_t told_in_watched[BT_STATE_BLOCKED + 1];
};

static void enter(void *context, enum bt_state state, int64_t time)
{
    struct simulation *run = context;
    assert_in_range(time, run->since, run->step * STEP);
    run->told[run->state] += time - run->since;
    run->told_in_watched[run->state] +=
        BT_MAX(BT_MIN(time, run->watched.to) - BT_MAX(run->since, run->watched.from), 0);
    run->state = state;
    run->since = time;
}

/* As in the kernel, a total moves when its span ends, and the running one on each tick too. */
static void spend(struct simulation *run, enum bt_state state, int64_t steps)
{
    run->shown.is_runnable = state != BT_STATE_BLOCKED;
    run->shown.sleeps += state == BT_STATE_BLOCKED;
    while (steps-- > 0) {
        run->truth[state] += STEP;
        int64_t now = run->shown.time = ++run->step * STEP;
        if (state == BT_STATE_RUNNING && run->step % STEPS_A_TICK == 0) {
            run->shown.totals.running = run->truth[state];
            bt_estimate_sight(&run->estimate,
                              (struct bt_sighting){now, .cpu_time = run->truth[state]});
        }
        if (run->step % STEPS_A_POLL || run->step < run->starved_until)
            continue;
        if (bt_estimate_has_changed(&run->estimate, &run->shown.totals))
            bt_estimate_poll(&run->estimate, &run->shown);
        else
            bt_estimate_idle(&run->estimate, now);
    }
    run->shown.totals =
        (struct bt_schedule_totals){run->truth[BT_STATE_RUNNING], run->truth[BT_STATE_PREEMPTED]};
}

static void play_frames(struct simulation *run, uint64_t *seed, int count)
{
    for (int i = 0; i < count; i++) {
        spend(run, BT_STATE_PREEMPTED, (int64_t)random_below(seed, 20));
        spend(run, BT_STATE_RUNNING, 5 + (int64_t)random_below(seed, 100));
        spend(run, BT_STATE_BLOCKED, 5 + (int64_t)random_below(seed, 100));
    }
}

static void finish(struct simulation *run)
{
    spend(run, BT_STATE_BLOCKED, STEPS_A_POLL);
    enter(run, 0, run->step * STEP);
    bt_estimate_deinit(&run->estimate);
}

static void assert_near(int64_t value, int64_t truth, int64_t slack)
{
    assert_in_range(value, truth - slack, truth + slack);
}

UNIT_TEST(the_sums_are_kept)
{
    for (uint64_t seed = 0; seed < 10000; seed += 1000) {
        struct simulation run = {.estimate.listener = {enter, &run}};
        play_frames(&run, &(uint64_t){seed}, 300);
        finish(&run);
        for (enum bt_state each = BT_STATE_RUNNING; each <= BT_STATE_BLOCKED; each++)
            assert_near(run.told[each], run.truth[each], run.step * STEP / 50);
    }
}

UNIT_TEST(a_long_span_is_found_to_within_two_polls)
{
    for (uint64_t seed = 0; seed < 10000;) {
        for (enum bt_state kind = BT_STATE_RUNNING; kind <= BT_STATE_BLOCKED; kind++) {
            struct simulation run = {.estimate.listener = {enter, &run}};
            play_frames(&run, &seed, 10);
            spend(&run, BT_STATE_RUNNING,
                  5 * (int64_t)random_below(&seed, 2) + (kind == BT_STATE_BLOCKED));
            run.watched = (struct bt_range){run.step * STEP, (run.step + 1500) * STEP};
            spend(&run, kind, 1500);
            spend(&run, BT_STATE_RUNNING, 5);
            play_frames(&run, &seed, 10);
            finish(&run);
            assert_near(run.told_in_watched[kind], 1500 * STEP, STEP * 2 * STEPS_A_POLL);
        }
    }
}

UNIT_TEST(a_wait_that_also_starves_the_monitor_is_no_sleep)
{
    for (uint64_t seed = 0; seed < 2000;) {
        struct simulation run = {.estimate.listener = {enter, &run}};
        play_frames(&run, &seed, 10);
        run.starved_until = run.step + 1500 - STEPS_A_POLL;
        spend(&run, BT_STATE_PREEMPTED, 1500);
        spend(&run, BT_STATE_RUNNING, 5);
        play_frames(&run, &seed, 10);
        finish(&run);
        assert_near(run.told[BT_STATE_PREEMPTED], run.truth[BT_STATE_PREEMPTED],
                    STEP * 2 * STEPS_A_POLL);
    }
}

UNIT_TEST(the_wakings_of_a_loop_of_io_are_part_of_its_sleeps)
{
    struct simulation run = {.estimate.listener = {enter, &run}};
    uint64_t seed = 0;
    play_frames(&run, &seed, 10);
    run.watched = (struct bt_range){run.step * STEP, (run.step + 1000) * STEP};
    for (int i = 0; i < 100; i++) {
        spend(&run, BT_STATE_PREEMPTED, 8);
        spend(&run, BT_STATE_RUNNING, 1);
        spend(&run, BT_STATE_BLOCKED, 1);
    }
    play_frames(&run, &seed, 10);
    finish(&run);
    assert_near(run.told_in_watched[BT_STATE_BLOCKED], 900 * STEP, STEP * 2 * STEPS_A_POLL);
}

/* The agent times a sleep until the thread runs, so the totals hold waiting that has no place. */
static void sleep_timed(struct simulation *run, int64_t asleep, int64_t waking)
{
    spend(run, BT_STATE_BLOCKED, asleep);
    spend(run, BT_STATE_PREEMPTED, waking);
    bt_estimate_sight(&run->estimate,
                      (struct bt_sighting){run->step * STEP, .slept = (asleep + waking) * STEP});
    spend(run, BT_STATE_RUNNING, 1);
}

UNIT_TEST(the_wakings_of_timed_sleeps_are_not_laid_over_the_next)
{
    for (int before = 10; before < 30; before++) {
        struct simulation run = {.estimate.listener = {enter, &run}};
        for (int i = 0; i < before; i++)
            sleep_timed(&run, 11, 8);
        run.watched = (struct bt_range){run.step * STEP, (run.step + 31) * STEP};
        sleep_timed(&run, 31, 0);
        finish(&run);
        assert_near(run.told_in_watched[BT_STATE_BLOCKED], 31 * STEP, 6 * STEP);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sums_are_kept),
        cmocka_unit_test(a_long_span_is_found_to_within_two_polls),
        cmocka_unit_test(a_wait_that_also_starves_the_monitor_is_no_sleep),
        cmocka_unit_test(the_wakings_of_a_loop_of_io_are_part_of_its_sleeps),
        cmocka_unit_test(the_wakings_of_timed_sleeps_are_not_laid_over_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
