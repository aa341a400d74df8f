#include "common/unwind/unwinder.h"
#include "tests/unit/unit.h"

#include <linux/perf_event.h>

#define SPAN 64

/* Against a table with an entry for each address. */
UNIT_TEST(a_mapping_replaces_what_it_overlaps)
{
    struct bt_image *images[3];
    for (size_t i = 0; i < BT_COUNT_OF(images); i++)
        images[i] = bt_image_create(BT_IMAGE_UNREADABLE, "/library", NULL);
    struct bt_address_space space = {0}, child = {0};
    struct bt_frame truth[SPAN] = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        uint64_t start = random_below(&seed, SPAN), offset = random_below(&seed, 1000);
        uint64_t length = random_below(&seed, BT_MIN(SPAN - start, 12) + 1);
        struct bt_image *image = images[random_below(&seed, BT_COUNT_OF(images))];
        bt_address_space_place(&space, start, length, offset, image);
        for (uint64_t i = 0; i < length; i++)
            truth[start + i] = (struct bt_frame){image, .offset = offset + i};

        bt_address_space_copy(&child, &space);
        for (uint64_t address = 0; address < SPAN; address++) {
            struct bt_frame frame = bt_frame_at(&child, address, false);
            assert_ptr_equal(frame.image, truth[address].image);
            assert_int_equal(frame.offset, frame.image ? truth[address].offset : address);
        }
    }
    bt_address_space_clear(&space);
    bt_address_space_clear(&child);
    for (size_t i = 0; i < BT_COUNT_OF(images); i++) {
        assert_int_equal(images[i]->references, 1);
        bt_image_release(images[i]);
    }
}

/* The numbers are those of the kernel's asm/perf_regs.h. */
UNIT_TEST(perf_registers_are_renumbered)
{
    assert_int_equal(bt_registers_perf_mask(BT_ARCHITECTURE_X86_64), 0xff01ff);
    assert_int_equal(bt_registers_perf_mask(BT_ARCHITECTURE_I386), 0x1ff);
    assert_int_equal(bt_registers_perf_mask(BT_ARCHITECTURE_AARCH64), 0x1ffffffff);

    struct bt_registers registers;
    const uint64_t bp_sp_ip_flags_r12[] = {0x100000001, 2, 3, 4, 5};
    assert_true(bt_registers_from_perf(&registers, BT_ARCHITECTURE_X86_64, PERF_SAMPLE_REGS_ABI_64,
                                       0x1003c0, bp_sp_ip_flags_r12));
    assert_int_equal(registers.known, 1 << 6 | 1 << 7 | 1 << 12);
    assert_int_equal(bt_registers_sp(&registers), 2);
    assert_int_equal(registers.pc, 3);
    assert_int_equal(registers.values[12], 5);

    assert_true(bt_registers_from_perf(&registers, BT_ARCHITECTURE_X86_64, PERF_SAMPLE_REGS_ABI_32,
                                       0x1003c0, bp_sp_ip_flags_r12));
    assert_int_equal(registers.architecture, BT_ARCHITECTURE_I386);
    assert_int_equal(registers.values[5], 1);
    assert_false(bt_registers_from_perf(&registers, BT_ARCHITECTURE_X86_64, PERF_SAMPLE_REGS_ABI_64,
                                        0xc0, bp_sp_ip_flags_r12));
}

UNIT_TEST(a_32_bit_thread_on_aarch64_has_arms_registers)
{
    uint64_t values[33];
    for (size_t i = 0; i < BT_COUNT_OF(values); i++)
        values[i] = UINT64_C(0xf00000100) + i;
    struct bt_registers registers;
    assert_true(bt_registers_from_perf(&registers, BT_ARCHITECTURE_AARCH64, PERF_SAMPLE_REGS_ABI_32,
                                       0x1ffffffff, values));
    assert_int_equal(registers.architecture, BT_ARCHITECTURE_ARM);
    assert_int_equal(bt_registers_sp(&registers), 0x100 + 13);
    assert_int_equal(registers.pc, 0x100 + 32);
    assert_false(bt_registers_from_perf(&registers, BT_ARCHITECTURE_ARM, PERF_SAMPLE_REGS_ABI_64,
                                        0xffff, values));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mapping_replaces_what_it_overlaps),
        cmocka_unit_test(perf_registers_are_renumbered),
        cmocka_unit_test(a_32_bit_thread_on_aarch64_has_arms_registers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
