/* 32-bit ARM's frames, on stacks that are made to hold one true return address among false ones. */
#include "common/symbols/symbols.h"
#include "common/unwind/unwinder.h"
#include "tests/unit/unit.h"

enum {
    LOADED_AT = 0x400000,
    STACK_AT = 0x70000000,
    FRAME_POINTER_AT = 40,
};

static const struct {
    const char *name;
    uint32_t slot; /* of the return address, from sp */
    uint32_t frame_size;
    bool is_arm, is_inferred;
} frames[] = {
    {"inline_entry_at", 28, .frame_size = 32},
    {"long_entry_at", 1652, .frame_size = 1672},
    {"with_personality_at", 320, .frame_size = 324},
    {"by_frame_pointer_at", FRAME_POINTER_AT + 12, .frame_size = FRAME_POINTER_AT + 16},
    {"by_epilogue_at", 28, .frame_size = 32},
    {"by_tail_call_at", 1044, .frame_size = 1056},
    {"by_prologue_at", 44, 56, .is_inferred = true},
    {"in_arm_at", 20, 24, .is_arm = true},
    /* The scan takes the first address that follows a call. */
    {"refused_at", 0, 4, .is_inferred = true},
};

static struct bt_symbols *symbols;

static uint32_t address_of(const char *name)
{
    size_t count;
    const struct bt_symbol *all = bt_symbols_functions(symbols, &count);
    while (count-- && strcmp(all[count].name, name) != 0)
        assert_true(count);
    return (uint32_t)all[count].address;
}

UNIT_TEST(each_frame_leads_to_its_caller)
{
    struct bt_error error;
    BT_AUTO_IMAGE *image = bt_image_open(SAMPLE_ARM, &error);
    assert_non_null(image);
    symbols = bt_symbols_open(image, NULL);
    BT_CLEANUP(bt_address_space_clear) struct bt_address_space space = {0};
    bt_address_space_place(&space, LOADED_AT, (uint64_t)image->size, 0, image);
    struct bt_unwinder *unwinder = bt_unwinder_create();
    uint32_t leaf = address_of("leaf"), caller = address_of("in_arm_at");
    uint32_t outermost = address_of("outermost_at");

    for (size_t i = 0; i < BT_COUNT_OF(frames); i++) {
        /* The caller's own frame shows whether sp came out right. */
        uint32_t stack[512];
        for (size_t j = 0; j < BT_COUNT_OF(stack); j++)
            stack[j] = LOADED_AT + address_of("inline_entry_at") + 1;
        stack[frames[i].slot / 4] = LOADED_AT + caller;
        stack[frames[i].frame_size / 4 + 5] = LOADED_AT + outermost + 1;
        struct bt_registers registers = {BT_ARCHITECTURE_ARM, 0x7fff, LOADED_AT + leaf, {0}};
        registers.values[7] = STACK_AT + FRAME_POINTER_AT;
        registers.values[13] = STACK_AT;
        registers.values[14] = LOADED_AT + address_of(frames[i].name) + !frames[i].is_arm;

        struct bt_unwound unwound = bt_unwind(unwinder, &space, &registers, stack, sizeof stack);
        print_message("%s\n", frames[i].name);
        assert_int_equal(unwound.end, BT_UNWIND_COMPLETE);
        assert_int_equal(unwound.count, 4);
        assert_int_equal(unwound.frames[1].offset, address_of(frames[i].name) - 1);
        assert_int_equal(unwound.frames[2].offset, caller - 1);
        assert_int_equal(unwound.frames[2].is_inferred, frames[i].is_inferred);
        assert_int_equal(unwound.frames[3].offset, outermost - 1);
    }
    bt_unwinder_destroy(unwinder);
    bt_symbols_close(symbols);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_frame_leads_to_its_caller)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
