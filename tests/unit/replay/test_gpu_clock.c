/* A GPU's ticks on the capture's clock, against a simulated GPU whose true times are known. */
#include "common/base/clock.h"
#include "common/base/memory.h"
#include "daemon/recorder/gpu/clock.h"
#include "tests/unit/unit.h"

#include <math.h>

#define US (BT_MILLISECOND / 1000)
#define START (1000 * BT_SECOND)

struct simulated_gpu {
    double period;
    uint64_t bits;
    double speed;
    bool calibrates;
    bool is_saturated; /* three frames are always queued, and the program waits for the oldest */
};

static uint64_t ticks_at(const struct simulated_gpu *gpu, int64_t time)
{
    uint64_t ticks = (uint64_t)llround((double)(time - START) * gpu->speed / gpu->period);
    return (ticks - 5000000) & UINT64_MAX >> (64 - gpu->bits);
}

/* Over a minute of frames, and after the first five seconds. */
static int64_t worst_error(const struct simulated_gpu *gpu)
{
    struct bt_gpu_clock clock;
    assert_true(bt_gpu_clock_init(&clock, gpu->period, (unsigned)gpu->bits));
    int64_t worst = 0;
    uint32_t seed = 1;
    for (int64_t frame = 0; frame < 3750; frame++) {
        int64_t jitter = (int64_t)((seed = seed * 1664525 + 1013904223) >> 24) * US;
        int64_t start = START + frame * 16000 * US + jitter * !gpu->is_saturated;
        int64_t end = start + (gpu->is_saturated ? 16000 : 6000) * US;
        int64_t submitted = start - (gpu->is_saturated ? BT_MIN(frame, 2) * 16000 * US : jitter);
        int64_t seen = end + (gpu->is_saturated ? jitter : 10000 * US);
        if (gpu->calibrates && frame % 4 == 0)
            assert_true(bt_gpu_clock_calibrate(&clock, ticks_at(gpu, seen - 3 * US),
                                               (struct bt_range){seen - 5 * US, seen}));
        struct bt_gpu_work work = {ticks_at(gpu, start), ticks_at(gpu, end), submitted, submitted,
                                   .latest_end = seen};
        struct bt_range range;
        assert_int_equal(bt_gpu_clock_place(&clock, &work, &range), BT_GPU_PLACED);
        assert_true(submitted <= range.from && range.to <= seen);
        if (start > START + 5 * BT_SECOND)
            worst = BT_MAX(worst, BT_MAX(llabs(range.from - start), llabs(range.to - end)));
    }
    return worst;
}

UNIT_TEST(offset_period_drift_and_wrap_are_taken_out)
{
    static const struct simulated_gpu clocks[] = {{1, 64, .speed = 1},
                                                  {1, 32, .speed = 1.001},
                                                  {52.083, 36, .speed = 0.999},
                                                  {0.25, 32, .speed = 0.99995},
                                                  {40, 24, .speed = 1.0005}};
    for (size_t i = 0; i < 4 * BT_COUNT_OF(clocks); i++) {
        struct simulated_gpu gpu = clocks[i / 4];
        gpu.calibrates = i & 1;
        gpu.is_saturated = i & 2;
        assert_in_range(worst_error(&gpu), 0, gpu.calibrates ? 5 * US : 300 * US);
    }
}

UNIT_TEST(calibrations_measure_a_period_that_is_stated_wrongly)
{
    assert_in_range(worst_error(&(struct simulated_gpu){52, 32, 1.02, .calibrates = true}), 0,
                    5 * US);
}

static enum bt_gpu_placing place(struct bt_gpu_clock *clock, uint64_t start, uint64_t end,
                                 int64_t submitted, int64_t seen)
{
    struct bt_gpu_work work = {start, end, START + submitted, START + submitted,
                               .latest_end = START + seen};
    return bt_gpu_clock_place(clock, &work, &(struct bt_range){0});
}

UNIT_TEST(what_cannot_be_true_or_known_is_not_placed)
{
    struct bt_gpu_clock clock;
    assert_false(bt_gpu_clock_init(&clock, 0, 64));
    assert_false(bt_gpu_clock_init(&clock, NAN, 64));
    assert_false(bt_gpu_clock_init(&clock, 1, 0));
    assert_true(bt_gpu_clock_init(&clock, 1, 32));
    const int64_t ms = BT_MILLISECOND;
    assert_int_equal(place(&clock, 0, 0, 0, ms), BT_GPU_IMPOSSIBLE);
    assert_int_equal(place(&clock, 9, 8, 0, ms), BT_GPU_IMPOSSIBLE);
    assert_int_equal(place(&clock, 0, 5000000, 0, ms), BT_GPU_IMPOSSIBLE);
    assert_int_equal(place(&clock, 0, 900000, 0, ms), BT_GPU_PLACED);
    /* 0.7 s of ticks could as well be 5 s. */
    assert_int_equal(place(&clock, 0, 700000000, ms, 5001 * ms), BT_GPU_AMBIGUOUS);
    /* A clock that was set back is followed. */
    assert_int_equal(place(&clock, 0, 900000, 100 * ms, 101 * ms), BT_GPU_PLACED_ANEW);
    assert_int_equal(place(&clock, 10000000, 10900000, 110 * ms, 111 * ms), BT_GPU_PLACED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offset_period_drift_and_wrap_are_taken_out),
        cmocka_unit_test(calibrations_measure_a_period_that_is_stated_wrongly),
        cmocka_unit_test(what_cannot_be_true_or_known_is_not_placed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
