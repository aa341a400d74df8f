/* Zooming, panning and the ruler. */
#include "analyzer/model/timeline/viewport.h"
#include "tests/unit/model/builder.h"

/* Here a double is exact only to 512 ns. */
#define LATE (BT_TIME_LIMIT - 3600 * BT_SECOND)

static struct bt_viewport showing_all(int64_t from, int64_t to)
{
    struct bt_viewport viewport = {.whole = {from, to}, .width = 1000};
    bt_viewport_show(&viewport, viewport.whole);
    return viewport;
}

UNIT_TEST(nanoseconds_stay_exact_after_any_uptime)
{
    struct bt_viewport viewport = showing_all(LATE, BT_TIME_LIMIT);
    int64_t middle = LATE + 1800 * BT_SECOND;
    bt_viewport_set_division(&viewport, 100, 500);
    assert_near(bt_viewport_x(&viewport, middle + 7), 507);
    assert_int_equal(bt_viewport_time(&viewport, 3), middle - 497);
    bt_viewport_pan(&viewport, 1);
    assert_int_equal(viewport.start, middle - 499);
}

UNIT_TEST(any_moves_stay_within_the_capture_and_keep_the_time_under_the_pointer)
{
    const struct bt_range wholes[] = {{5, 6}, {0, BT_SECOND}, {-BT_TIME_LIMIT, BT_TIME_LIMIT}};
    uint64_t seed = 1;
    for (size_t i = 0; i < BT_COUNT_OF(wholes); i++) {
        struct bt_viewport viewport = showing_all(wholes[i].from, wholes[i].to);
        for (int move = 0; move < 3000; move++) {
            double x = (double)random_below(&seed, (uint64_t)viewport.width);
            int64_t pointed = bt_viewport_time(&viewport, x);
            bt_viewport_set_scale(&viewport, viewport.scale / 3, x);
            assert_true(fabs((double)(bt_viewport_time(&viewport, x) - pointed)) <=
                        1 + viewport.scale);
            bt_viewport_set_scale(&viewport, viewport.scale * (double)random_below(&seed, 9), x);
            bt_viewport_pan(&viewport, (double)random_below(&seed, 4000) - 2000);
            bt_viewport_resize(&viewport, (double)random_below(&seed, 3000));
            struct bt_range range = bt_viewport_range(&viewport);
            assert_true(wholes[i].from <= range.from && range.from <= range.to &&
                        range.to <= wholes[i].to);
            assert_true(bt_viewport_division(&viewport) >= BT_FINEST_DIVISION);
        }
    }
}

UNIT_TEST(every_division_can_be_chosen)
{
    struct bt_viewport viewport = showing_all(0, 100 * BT_SECOND);
    for (int64_t division = 50; division <= 10 * BT_SECOND;
         division = bt_coarser_division(division)) {
        bt_viewport_set_division(&viewport, division, 0);
        assert_int_equal(bt_viewport_division(&viewport), division);
        assert_int_equal(bt_finer_division(bt_coarser_division(division)), division);
    }
    assert_int_equal(bt_finer_division(50), 50);
}

UNIT_TEST(the_ruler_goes_from_seconds_to_nanoseconds)
{
    const struct {
        int64_t division;
        const char *base, *label;
    } cases[] = {
        {2 * BT_SECOND, "", "12 s"},
        {100 * BT_MILLISECOND, "", "12.3 s"},
        {20 * BT_MILLISECOND, "", "12.34 s"},
        {5 * BT_MILLISECOND, "12 s +", "345 ms"},
        {BT_MICROSECOND, "12.345 s +", "678 µs"},
        {100, "12.345 678 s +", "900 ns"},
    };
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        struct bt_viewport viewport = showing_all(LATE, BT_TIME_LIMIT);
        bt_viewport_set_division(&viewport, cases[i].division, 0);
        viewport.start = LATE + 12345678901;
        struct bt_ruler ruler = bt_viewport_ruler(&viewport);
        assert_string_equal(bt_ruler_base_label(&ruler).text, cases[i].base);
        assert_string_equal(bt_ruler_label(&ruler, ruler.first).text, cases[i].label);
    }
    assert_string_equal(bt_show_instant(12000000301).text, "12.000 000 301 s");
    assert_string_equal(bt_show_instant(-500000).text, "-0.000 500 000 s");
}

UNIT_TEST(an_estimate_has_no_digit_that_its_samples_cannot_give)
{
    assert_string_equal(bt_show_estimate(12345678, 1000000).text, "~12 ms");
    assert_string_equal(bt_show_estimate(12345678, 990000).text, "~12 ms");
    assert_string_equal(bt_show_estimate(12345678, 100000).text, "~12.3 ms");
    assert_string_equal(bt_show_estimate(157000000, 10000000).text, "~160 ms");
    assert_string_equal(bt_show_estimate(1234567890, 1000000).text, "~1.23 s");
    assert_string_equal(bt_show_estimate(999900000, 1000000).text, "~1 s");
    assert_string_equal(bt_show_estimate(3000000, 100000000).text, "~3 ms");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nanoseconds_stay_exact_after_any_uptime),
        cmocka_unit_test(any_moves_stay_within_the_capture_and_keep_the_time_under_the_pointer),
        cmocka_unit_test(every_division_can_be_chosen),
        cmocka_unit_test(an_estimate_has_no_digit_that_its_samples_cannot_give),
        cmocka_unit_test(the_ruler_goes_from_seconds_to_nanoseconds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
