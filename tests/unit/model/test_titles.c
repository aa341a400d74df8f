#include "analyzer/model/titles.h"
#include "common/base/memory.h"
#include "tests/unit/unit.h"

static void assert_titles(const struct bt_titled *all, const char *const *expected)
{
    size_t count = 0;
    while (expected[count])
        count++;
    for (size_t i = 0; i < count; i++) {
        BT_AUTO_FREE char *title = bt_short_title(all, count, i);
        assert_string_equal(title, expected[i]);
    }
}

UNIT_TEST(a_long_name_keeps_the_word_in_which_it_differs)
{
    assert_titles(
        (struct bt_titled[]){{"neverball-optimised-build-before-20270101-051112.trail", NULL},
                             {"neverball-optimised-build-after-20270101-051112.trail", NULL},
                             {"neverball-optimised-build-after-20270101-051340.trail", NULL},
                             {"short.trail", NULL},
                             {"", NULL}},
        (const char *[]){"neverball-optimised…before…051112…", "neverball-optimised…after…051112…",
                         "neverball-optimised…after…051340…", "short.trail", "", NULL});
}

UNIT_TEST(a_comparison_keeps_what_tells_its_sides_apart)
{
    assert_titles(
        (struct bt_titled[]){
            {"neverball-20270101-051112.trail ↔ neverball-20270101-051340.trail", NULL}},
        (const char *[]){"neverball…051112… ↔ neverball…051340…", NULL});
}

UNIT_TEST(files_of_one_name_gain_the_folder_that_differs)
{
    assert_titles((struct bt_titled[]){{"1.trail", "/games/old/1.trail"},
                                       {"1.trail", "/games/bold/1.trail"},
                                       {"perf.data", "/a/debug/out/perf.data"},
                                       {"perf.data", "/a/release/out/perf.data"},
                                       {"2.trail", "/games/old/2.trail"}},
                  (const char *[]){"old/1.trail", "bold/1.trail", "debug/…/perf.data",
                                   "release/…/perf.data", "2.trail", NULL});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_name_keeps_the_word_in_which_it_differs),
        cmocka_unit_test(a_comparison_keeps_what_tells_its_sides_apart),
        cmocka_unit_test(files_of_one_name_gain_the_folder_that_differs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
