/* The GPU's load and memory, from a fake /proc. */
#include "common/base/paths.h"
#include "daemon/names/names.h"
#include "daemon/recorder/feeds/gpu_meter.h"
#include "tests/unit/replay/drm_texts.h"
#include "tests/unit/replay/replay.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MIB (1 << 20)
#define AUTO_METER BT_CLEANUP(bt_gpu_meter_deinit) struct bt_gpu_meter

static char *make_path(pid_t pid, const char *folder, int fd)
{
    BT_AUTO_FREE char *path = bt_format("%s/proc/%d/%s", bt_system->root, pid, folder);
    assert_true(bt_path_make_folders(path, &(struct bt_error){0}));
    return bt_format("%s/%d", path, fd);
}

/* Without a text, its fdinfo is a pipe. */
static void open_as(pid_t pid, int fd, const char *target, const char *text)
{
    BT_AUTO_FREE char *link = make_path(pid, "fd", fd), *info = make_path(pid, "fdinfo", fd);
    assert_true(text ? bt_file_save(info, text, strlen(text), 0600, true, &(struct bt_error){0})
                     : mkfifo(info, 0600) == 0);
    assert_true(symlink(target, link) == 0 || errno == EEXIST);
}

static void tell(pid_t pid, int fd, const char *text)
{
    open_as(pid, fd, "/dev/dri/renderD128", text);
}

static struct bt_gpu_usage read_at(struct bt_gpu_meter *meter, int64_t milliseconds)
{
    pid_t pids[] = {1, 2};
    return bt_gpu_meter_read(meter, &(bt_pids){pids, 2, 2}, AT(milliseconds));
}

/* -1 when it is not told. */
static int percent_of(struct bt_gpu_usage usage, const char *engine)
{
    for (size_t i = 0; i < usage.engine_count; i++) {
        if (strcmp(usage.engines[i].name, engine) == 0)
            return (int)round(100 * usage.engines[i].share);
    }
    return -1;
}

UNIT_TEST(each_driver_is_read_in_its_own_form)
{
    static const struct {
        const char *before, *after, *engine;
        int percent, memory, card_memory;
    } cases[] = {
        {AMDGPU("5"), AMDGPU("60000005"), "gfx", 60, 10, 2},
        {AMDGPU("5"), AMDGPU("5") "drm-engine-dec:\t7000000 ns\n", "dec", 7, 10, 2},
        {AMDGPU("5"), AMDGPU("900000005"), "gfx", 100, 10, 2},
        {I915("7", "9000000000", "0"), I915("7", "9025000000", "0"), "render", 25, 6, 0},
        {I915("7", "1", "0"), I915("7", "1", "100000000"), "video", 50, 6, 0},
        {I915("7", "1", "0"), I915("8", "90000000", "0"), "render", -1, 6, 0},
        {XE("100", "5000"), XE("900", "6000"), "rcs", 80, 21, 20},
        {XE("100", "5000"), XE("900", "6000"), "ccs", 20, 21, 20},
        {XE("100", "5000"), XE("100", "5000"), "rcs", -1, 21, 20},
        {MSM("1000"), MSM("33001000"), "gpu", 33, 32, 0},
        {PANFROST("0"), PANFROST("90000000"), "fragment", 90, 36, 0},
        {PANFROST("0"), PANFROST("0"), "fragment", -1, 36, 0}, /* its counting is turned off */
        {"drm-driver: x\ndrm-cycles-a: 0\ndrm-maxfreq-a: 100 MHz\n",
         "drm-driver: x\ndrm-cycles-a: 4000000\ndrm-maxfreq-a: 100000 KHz\ndrm-total-b: 1048576\n",
         "a", 40, 1, 0},
        {"drm-driver: x\n",
         "drm-driver: x\ndrm-engine-a: 5 ms\ndrm-total-b: -1\ndrm-total-c: 10485", "a", -1, 0, 0},
    };
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        AUTO_METER meter = {0};
        tell(1, 5, cases[i].before);
        assert_int_equal(read_at(&meter, 0).engine_count, 0);
        tell(1, 5, cases[i].after);
        struct bt_gpu_usage usage = read_at(&meter, 100);
        assert_int_equal(percent_of(usage, cases[i].engine), cases[i].percent);
        assert_int_equal(usage.memory, cases[i].memory * MIB);
        assert_int_equal(usage.card_memory, cases[i].card_memory * MIB);
    }
}

UNIT_TEST(a_client_counts_once_however_many_descriptors_lead_to_it)
{
    AUTO_METER meter = {0};
    const char *shared[] = {I915("7", "0", "0"), I915("7", "20000000", "0")};
    const char *other[] = {I915("8", "0", "0"), I915("8", "10000000", "0")};
    const char *same_id[] = {"drm-driver: i915\ndrm-pdev: 0000:04:00.0\ndrm-client-id: 7\n",
                             "drm-driver: i915\ndrm-pdev: 0000:04:00.0\ndrm-client-id: 7\n"
                             "drm-engine-render: 25000000 ns\ndrm-resident-local0: 1 MiB\n"};
    struct bt_gpu_usage usage;
    for (int i = 0; i < 2; i++) {
        tell(1, 5, shared[i]);
        tell(1, 6, shared[i]);
        tell(2, 5, shared[i]);
        tell(2, 7, other[i]);
        tell(2, 8, same_id[i]);
        open_as(2, 9, "/dev/null", AMDGPU("5"));
        usage = read_at(&meter, 100 * (int64_t)i);
    }
    assert_int_equal(usage.clients, 3);
    assert_int_equal(percent_of(usage, "render"), 30);
    assert_int_equal(usage.memory, 13 * MIB);
    assert_int_equal(usage.card_memory, MIB);
}

UNIT_TEST(a_count_that_steps_back_is_held_until_it_catches_up)
{
    AUTO_METER meter = {0};
    const char *texts[] = {MSM("50000000"), MSM("10000000"), MSM("40000000"), MSM("70000000")};
    const int percents[] = {-1, 0, 0, 20};
    for (int64_t i = 0; i < 4; i++) {
        tell(1, 5, texts[i]);
        assert_int_equal(percent_of(read_at(&meter, 100 * i), "gpu"), percents[i]);
    }
}

UNIT_TEST(descriptors_are_searched_once_a_second_and_may_be_reused)
{
    AUTO_METER meter = {0};
    assert_int_equal(read_at(&meter, 0).clients, 0);
    tell(1, 5, MSM("1"));
    assert_int_equal(read_at(&meter, 900).clients, 0);
    assert_int_equal(read_at(&meter, 1000).clients, 1);
    tell(1, 5, ANY_FILE);
    assert_int_equal(read_at(&meter, 1100).clients, 0);
}

static double highest_reading(const struct bt_capture *capture, const char *name)
{
    double highest = -1;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        if (strcmp(bt_string_at(capture, bt_track_at(capture, id)->name), name) != 0)
            continue;
        BT_AUTO_SCAN scan = bt_scan_track(capture, id, BT_ALL_TIME);
        for (const struct bt_event *event; (event = bt_scan_next(&scan));)
            highest = fmax(highest, event->value);
    }
    return highest;
}

/* The fdinfo is a pipe, so each reading takes as long as the test likes. */
UNIT_TEST(a_slow_driver_does_not_hold_up_the_recording)
{
    BT_AUTO_FREE char *devices = bt_format("%s/sys/class/drm", bt_system->root);
    assert_true(bt_path_make_folders(devices, &(struct bt_error){0}));
    pid_t game = replay_run("game", NULL);
    tell(game, 5, NULL);
    BT_AUTO_FREE char *path = make_path(game, "fdinfo", 5);
    const char *texts[] = {XE("0", "1000"), XE("800", "2000"), XE("800", "3000")};
    int64_t now = 0;
    for (size_t i = 0; i < BT_COUNT_OF(texts); i++) {
        int pipe;
        while ((pipe = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC)) < 0)
            replay_until(now += 20);
        assert_int_equal(unlink(path), 0);
        replay_until(now += 300);
        if (i == 2) {
            const struct bt_capture *capture = replay_trigger(game);
            assert_true(time_in(capture, game, "work") >= 600);
            assert_int_equal(highest_reading(capture, "GPU load"), 80);
            assert_int_equal(highest_reading(capture, "GPU load, ccs"), 20);
            assert_int_equal(highest_reading(capture, "GPU memory"), 21 * MIB);
            assert_int_equal(highest_reading(capture, "GPU memory, on the card"), 20 * MIB);
        } else {
            tell(game, 5, NULL);
        }
        assert_true(bt_file_write_all(pipe, texts[i], strlen(texts[i])));
        close(pipe);
    }
}

int main(int argc, char **argv)
{
    bt_names_run_helper_if_asked(argc, argv);
    const struct CMUnitTest tests[] = {
        REPLAY_TEST(each_driver_is_read_in_its_own_form, perf),
        REPLAY_TEST(a_client_counts_once_however_many_descriptors_lead_to_it, perf),
        REPLAY_TEST(a_count_that_steps_back_is_held_until_it_catches_up, perf),
        REPLAY_TEST(descriptors_are_searched_once_a_second_and_may_be_reused, perf),
        REPLAY_TESTS(a_slow_driver_does_not_hold_up_the_recording),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
