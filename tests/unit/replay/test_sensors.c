#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/paths.h"
#include "daemon/recorder/feeds/sensors.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char root[] = "/tmp/backtrail-test-XXXXXX";

/* A pipe, whose reader waits as one of `scaling_cur_freq` may. CPU 0 is offline, and has no file.
 */
UNIT_TEST(a_slow_sensor_does_not_hold_up_the_caller)
{
    BT_AUTO_FREE char *folder = bt_format("%s/sys/devices/system/cpu/cpu1/cpufreq", root);
    BT_AUTO_FREE char *path = bt_format("%s/scaling_cur_freq", folder);
    assert_true(bt_path_make_folders(folder, &(struct bt_error){0}));
    assert_int_equal(mkfifo(path, 0600), 0);

    struct bt_sensors *sensors = bt_sensors_create(root);
    assert_int_equal(bt_sensors_poll(sensors, BT_SECOND).asked_at, 0);
    int pipe = open(path, O_WRONLY);
    assert_int_equal(bt_sensors_poll(sensors, BT_SECOND + 1).asked_at, 0);
    assert_true(bt_file_write_all(pipe, "2400000\n", 8));
    close(pipe);

    struct bt_sensor_readings readings;
    while (!(readings = bt_sensors_poll(sensors, BT_SECOND + 2)).asked_at)
        sched_yield();
    assert_int_equal(readings.asked_at, BT_SECOND);
    assert_string_equal(readings.each[0].name, "CPU frequency");
    assert_int_equal(readings.each[0].value, 2400);
    assert_int_equal(readings.each[1].value, 0);
    bt_sensors_destroy(sensors);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_sensor_does_not_hold_up_the_caller),
    };
    if (!mkdtemp(root))
        return EXIT_FAILURE;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return failures;
}
