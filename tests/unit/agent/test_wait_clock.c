#include "daemon/agent/waits/wait_clock.h"
#include "tests/unit/unit.h"

/* The clock's scale is measured over milliseconds, and holds to a part in some thousands. */
#define SLACK (5 * BT_MICROSECOND)

static void it_keeps_to_the_kernels_and_never_steps_back(void **state)
{
    (void)state;
    bt_wait_clock_start();
    int64_t latest = 0;
    for (int64_t end = bt_now() + 30 * BT_MILLISECOND; latest < end;) {
        int64_t before = bt_now(), time = bt_wait_clock_read(), after = bt_now();
        assert_in_range(time, before - SLACK, after + SLACK);
        assert_true(time >= latest);
        latest = time;
    }
}

static void a_signal_handler_leaves_a_reading_in_progress_alone(void **state)
{
    (void)state;
    struct bt_wait_clock *clock = &bt_own_wait_clock;
    *clock = (struct bt_wait_clock){.fast = {.time = 1, .reach = UINT64_MAX}, .is_in_use = true};
    int64_t before = bt_now(), time = bt_wait_clock_read();
    assert_in_range(time, before, bt_now());
    assert_true(clock->is_in_use && clock->fast.time == 1 && !clock->latest);
}

int main(void)
{
    bt_clock_start();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_keeps_to_the_kernels_and_never_steps_back),
        cmocka_unit_test(a_signal_handler_leaves_a_reading_in_progress_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
