/* The verdicts on tests/workloads/prologues. The end-to-end tests run the patched code. */
#include "common/base/paths.h"
#include "common/base/text.h"
#include "tests/unit/code/planned.h"

#include <inttypes.h>

enum {
    X86_64 = 1,
    AARCH64 = 2,
    BOTH = 3
};

static const struct {
    unsigned machine;
    const char *named;
    const char *stripped;
} samples[] = {
    {X86_64, SAMPLE_X86_64, SAMPLE_X86_64_STRIPPED},
    {AARCH64, SAMPLE_AARCH64, SAMPLE_AARCH64_STRIPPED},
};

UNIT_TEST(unsafe_functions_are_refused_with_the_reason)
{
    static const struct {
        const char *function;
        const char *reason;
        unsigned machines;
        bool is_untimeable;
    } cases[] = {
        {"too_short", "shorter than a jump", BOTH, false},
        {"loops_back", "loops back", BOTH, false},
        {"branched_into", "a branch leads into", BOTH, false},
        {"entered_by_another", "a branch leads into", BOTH, false},
        {"entered_from_cold", "a branch leads into", X86_64, false},
        {"entered_by_table", "a branch leads into", X86_64, false},
        {"pointed_into", "a branch leads into", X86_64, false},
        {"landed_into", "a branch leads into", X86_64, false},
        {"two_entries", "another entry point", X86_64, false},
        {"short_call", "a call returns into", X86_64, false},
        {"loads_literal", "cannot be moved", AARCH64, false},
        {"reads_return_address", "reads or moves its return address", BOTH, true},
        {"reads_without_tables", "reads or moves its return address", BOTH, true},
        {"jumps_to_reader", "jumping to reads_return_address", BOTH, true},
        {"jumps_to_dlsym", "jumping to dlsym", BOTH, true},
        {"switches_stacks", "switches stacks", BOTH, true},
        {"starts_thread", "returns twice", BOTH, true},
        {"holds_data", "no instructions", X86_64, true},
        {"safe_with_cold.cold", "not entered by a call", BOTH, true},
    };
    for (size_t s = 0; s < BT_COUNT_OF(samples); s++) {
        for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
            if (!(cases[i].machines & samples[s].machine))
                continue;
            AUTO_PLAN plan = plan_of(samples[s].named, cases[i].function);
            assert_int_equal(plan.functions.count, 1);
            const struct bt_planned_function *function = plan.functions.items;
            if (function->has_patch || !strstr(function->refusal, cases[i].reason))
                fail_msg("%s in %s: \"%s\"", cases[i].function, samples[s].named,
                         function->refusal);
            assert_int_equal(function->is_untimeable, cases[i].is_untimeable);
        }
    }
}

UNIT_TEST(the_others_are_patched_and_their_cold_parts_are_not)
{
    for (size_t s = 0; s < BT_COUNT_OF(samples); s++) {
        AUTO_PLAN plan = plan_of(samples[s].named, "safe_*");
        assert_int_equal(plan.functions.count, samples[s].machine == X86_64 ? 13 : 10);
        bt_array_for_each(function, &plan.functions) {
            assert_string_equal(function->refusal, "");
            assert_true(function->has_patch);
            bool is_marked = strcmp(function->name, "safe_marked") == 0;
            assert_int_equal(function->patch.address, function->address + (is_marked ? 4 : 0));
        }
    }
}

static struct bt_plan plan_without_name(size_t sample, uint64_t address)
{
    const char *path = samples[sample].stripped;
    BT_AUTO_FREE char *text = bt_format("%s+0x%" PRIx64, bt_path_name(path), address);
    struct bt_plan plan = plan_of(path, text);
    assert_int_equal(plan.functions.count, 1);
    return plan;
}

UNIT_TEST(stripping_changes_no_patch_and_allows_none)
{
    for (size_t s = 0; s < BT_COUNT_OF(samples); s++) {
        AUTO_PLAN all = plan_of(samples[s].named, "*:*");
        bt_array_for_each(function, &all.functions) {
            AUTO_PLAN plan = plan_without_name(s, function->address);
            if (!function->has_patch || bt_text_starts_with(function->name, "safe_"))
                assert_memory_equal(&plan.functions.items->patch, &function->patch,
                                    sizeof function->patch);
        }
        AUTO_PLAN cold = plan_of(samples[s].named, "safe_with_cold.cold");
        AUTO_PLAN nameless = plan_without_name(s, cold.functions.items->address);
        assert_contains(nameless.functions.items->refusal, "not entered by a call");
    }
}

UNIT_TEST(a_signing_function_still_begins_with_a_landing_pad)
{
    AUTO_PLAN plan = plan_of(SAMPLE_AARCH64, "safe_signed");
    const struct bt_patch *patch = &plan.functions.items->patch;
    uint8_t code[BT_MOST_MOVED_BYTES];
    uint64_t stub = patch->address + 0x1004;
    assert_true(bt_patch_write_jump(patch, 0, stub, code));
    assert_memory_equal(code, "\x5f\x24\x03\xd5\x00\x04\x00\x14", 8); /* bti c; b .+0x1000 */
    assert_true(bt_patch_write_moved(patch, 0, stub, code));
    /* paciasp; stp x29, x30, [sp, -16]!; b .-0x1004 */
    assert_memory_equal(code, "\x3f\x23\x03\xd5\xfd\x7b\xbf\xa9\xff\xfb\xff\x17", 12);
}

UNIT_TEST(a_jump_reaches_so_far_and_no_further)
{
    static const struct {
        enum bt_fixup_kind kind;
        int64_t nearest, step, furthest;
    } reaches[] = {
        {BT_FIXUP_RELATIVE_32, INT32_MIN + 4, 1, INT32_MAX + INT64_C(4)},
        {BT_FIXUP_BRANCH_26, -(1 << 27), 4, (1 << 27) - 4},
    };
    for (size_t i = 0; i < BT_COUNT_OF(reaches); i++) {
        struct bt_fixup fixup = {.kind = reaches[i].kind};
        int64_t distances[] = {reaches[i].nearest, reaches[i].furthest,
                               reaches[i].nearest - reaches[i].step,
                               reaches[i].furthest + reaches[i].step};
        uint8_t code[4];
        uint64_t place = UINT64_C(1) << 40;
        for (size_t j = 0; j < BT_COUNT_OF(distances); j++)
            assert_int_equal(bt_fixup_apply(&fixup, place + (uint64_t)distances[j], code, 4, place),
                             j < 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unsafe_functions_are_refused_with_the_reason),
        cmocka_unit_test(the_others_are_patched_and_their_cold_parts_are_not),
        cmocka_unit_test(stripping_changes_no_patch_and_allows_none),
        cmocka_unit_test(a_signing_function_still_begins_with_a_landing_pad),
        cmocka_unit_test(a_jump_reaches_so_far_and_no_further),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
