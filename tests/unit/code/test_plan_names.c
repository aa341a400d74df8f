/* What the user's texts mean in sample_names.cc. */
#include "tests/unit/code/planned.h"

#include <inttypes.h>

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Each function with its refusal and caveat, in the order of the alphabet, or the miss. */
static char *describe(const char *text)
{
    AUTO_PLAN plan = plan_of(SAMPLE_NAMES, text);
    BT_CLEANUP(bt_texts_deinit) bt_texts parts = {0};
    bt_array_for_each(function, &plan.functions)
        bt_array_push(&parts, bt_format("%s%s%s%s", function->name,
                                        *function->refusal || *function->caveat ? ": " : "",
                                        function->refusal, function->caveat));
    bt_array_for_each(miss, &plan.misses)
        bt_texts_add(&parts, miss->reason);
    bt_array_sort(&parts, compare_texts);
    bt_buffer all = {0};
    bt_array_for_each(part, &parts)
        bt_buffer_add_format(&all, "%s%s", all.count ? "; " : "", *part);
    return bt_buffer_take_text(&all);
}

UNIT_TEST(texts_mean_functions)
{
    static const char *const cases[][2] = {
        {"game::World::update", "game::World::update"},
        {"game::World::update(float)", "game::World::update"},
        {"_ZN4game5World6updateEf", "game::World::update"},
        {"*::upd*", "game::World::update"},
        {"libnames:game::World::update", "game::World::update"},
        {"./libnames.elf:uses_all", "uses_all"},
        {"lib*:uses_all", "uses_all"},
        {"libname:uses_all", ""},
        {"game::World::draw", "game::World::draw(char const*); game::World::draw(int)"},
        {"game::World::draw(char const*)", "game::World::draw"},
        {"game::World::operator*", "game::World::operator*"},
        {"game::World::~World", "game::World::~World; game::World::~World [deleting]"},
        {"cloned", "cloned"},
        {"split", "split"},
        {"headless",
         "headless: its first part is inlined, and calls that end there are not counted"},
        {"partly_inlined",
         "partly_inlined: some of its calls are inlined, and those are not counted"},
        {"inlined_away", "it is inlined into all its callers in libnames.elf"},
        {"second_name", "second_name: it shares its code with original, whose calls count too"},
        {"chosen_late",
         "chosen_late: it is an IFUNC, whose code is chosen when the program is loaded"},
        {"uses_al", "did you mean uses_all?"},
        {"update", "did you mean game::World::update?"},
        {"game::World::update(int)", "did you mean game::World::update(float)?"},
        {"elsewhere", ""},
        {"*", ""}, /* a library is no program */
        {"", ""},
        {":", ""},
        {"libnames+0x", ""},
    };
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        BT_AUTO_FREE char *description = describe(cases[i][0]);
        assert_string_equal(description, cases[i][1]);
    }
}

UNIT_TEST(an_address_must_be_a_functions_start)
{
    AUTO_PLAN plan = plan_of(SAMPLE_NAMES, "uses_all");
    assert_string_equal(plan.functions.items->symbol, "uses_all");
    for (uint64_t into = 0; into < 2; into++) {
        BT_AUTO_FREE char *text =
            bt_format("libnames.elf+0x%" PRIx64, plan.functions.items->address + into);
        BT_AUTO_FREE char *description = describe(text);
        assert_string_equal(description,
                            into ? "no function begins there; did you mean uses_all?" : "uses_all");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(texts_mean_functions),
        cmocka_unit_test(an_address_must_be_a_functions_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
