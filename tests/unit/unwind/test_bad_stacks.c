#include "common/unwind/unwinder.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <unistd.h>

static struct bt_address_space space;
static struct bt_unwinder *unwinder;
static uintptr_t stack_end;

/* Whatever the registers and the stack hold, the walk ends, and stays within the copy. */
UNIT_TEST(nonsense_is_survived)
{
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        size_t count = random_below(&seed, 512);
        BT_AUTO_FREE uint64_t *stack = bt_allocate(count + 1, sizeof *stack);
        struct bt_registers registers = {(uint32_t)random_below(&seed, 5), UINT32_MAX, 0, {0}};
        for (size_t i = 0; i <= count; i++) {
            const struct bt_region *code =
                &space.regions.items[random_below(&seed, space.regions.count)];
            registers.pc = code->start + random_below(&seed, code->end - code->start);
            stack[i] = random_below(&seed, 2) ? registers.pc : 4096 + 8 * random_below(&seed, 512);
        }
        for (size_t i = 0; i < BT_REGISTER_COUNT; i++)
            registers.values[i] = 4096 + 8 * random_below(&seed, 8);
        struct bt_unwound unwound =
            bt_unwind(unwinder, &space, &registers, stack, count * sizeof *stack);
        assert_in_range(unwound.count, 1, BT_MOST_FRAMES);
    }
}

UNIT_TEST(a_short_copy_is_reported_and_keeps_its_frames)
{
    ucontext_t context;
    struct bt_registers registers;
    getcontext(&context);
    uintptr_t sp = bt_registers_from_context(&registers, &context);
    BT_AUTO_CLOSE int memory = open("/proc/self/mem", O_RDONLY);
    size_t whole_size = stack_end - sp;
    BT_AUTO_FREE void *stack = bt_allocate(whole_size, 1);
    assert_int_equal(pread(memory, stack, whole_size, (off_t)sp), whole_size);

    struct bt_unwound whole = bt_unwind(unwinder, &space, &registers, stack, whole_size);
    assert_int_equal(whole.end, BT_UNWIND_COMPLETE);
    BT_AUTO_FREE struct bt_frame *frames =
        bt_copy_bytes(whole.frames, whole.count * sizeof *frames);
    for (size_t size = 0;; size += 4) {
        struct bt_unwound part = bt_unwind(unwinder, &space, &registers, stack, size);
        assert_int_equal(part.frames[part.count - 1].offset, frames[part.count - 1].offset);
        if (part.count == whole.count)
            break;
        assert_int_equal(part.end, BT_UNWIND_COPY_ENDED);
    }
}

/* The second walk over any stack takes the short way, by the rules that the first has noted. */
UNIT_TEST(known_rules_lead_where_new_ones_do)
{
    ucontext_t context;
    struct bt_registers registers;
    getcontext(&context);
    uintptr_t sp = bt_registers_from_context(&registers, &context);
    BT_AUTO_CLOSE int memory = open("/proc/self/mem", O_RDONLY);
    size_t size = stack_end - sp;
    BT_AUTO_FREE uintptr_t *stack = bt_allocate(size, 1);
    assert_int_equal(pread(memory, stack, size, (off_t)sp), size);
    bt_unwind(unwinder, &space, &registers, stack, size);

    /* Each word is spoilt in turn, by a filler or by another word of the stack. */
    uint64_t seed = 1;
    for (size_t count = size / sizeof *stack, i = 0; i < count; i++) {
        uintptr_t kept = stack[i];
        stack[i] = random_below(&seed, 3) ? stack[random_below(&seed, count)] : 0;
        struct bt_unwinder *fresh = bt_unwinder_create();
        struct bt_unwound expected = bt_unwind(fresh, &space, &registers, stack, size);
        struct bt_unwound found = bt_unwind(unwinder, &space, &registers, stack, size);
        assert_int_equal(found.end, expected.end);
        assert_int_equal(found.count, expected.count);
        for (size_t j = 0; j < found.count; j++) {
            assert_ptr_equal(found.frames[j].image, expected.frames[j].image);
            assert_int_equal(found.frames[j].offset, expected.frames[j].offset);
            assert_int_equal(found.frames[j].is_inferred, expected.frames[j].is_inferred);
        }
        bt_unwinder_destroy(fresh);
        stack[i] = kept;
    }
}

/* Two frame records in generated code, whose return addresses are signed in every bit that can be.
 */
UNIT_TEST(signatures_are_masked_for_any_address_width)
{
    static const unsigned widths[] = {39, 42, 47, 48, 52};
    BT_AUTO_IMAGE *image = bt_image_create(BT_IMAGE_ANONYMOUS, "", NULL);
    for (size_t i = 0; i < BT_COUNT_OF(widths); i++) {
        uint64_t top = UINT64_C(1) << widths[i], code = top - 0x100000, sp = top - 0x1000;
        uint64_t signature = (0 - top) & ~(UINT64_C(1) << 55);
        BT_CLEANUP(bt_address_space_clear) struct bt_address_space narrow = {0};
        bt_address_space_place(&narrow, code, 0x1000, 0, image);
        struct bt_registers registers;
        bt_registers_from_sp_and_pc(&registers, BT_ARCHITECTURE_AARCH64, sp, code);
        registers.values[29] = sp;
        registers.known |= 1U << 29;
        uint64_t stack[] = {sp + 16, signature | (code + 0x101), 0, signature | (code + 0x201)};
        struct bt_unwound unwound = bt_unwind(unwinder, &narrow, &registers, stack, sizeof stack);
        assert_int_equal(unwound.count, 3);
        assert_int_equal(unwound.frames[2].offset, code + 0x200);
    }
}

UNIT_TEST(a_chain_is_followed_only_from_where_the_copy_agrees_with_it)
{
    BT_AUTO_IMAGE *image = bt_image_create(BT_IMAGE_ANONYMOUS, "", NULL);
    BT_CLEANUP(bt_address_space_clear) struct bt_address_space generated = {0};
    bt_address_space_place(&generated, 0x10000, 0x1000, 0, image);
    struct bt_registers registers;
    bt_registers_from_sp_and_pc(&registers, BT_ARCHITECTURE_X86_64, 0x80000, 0x10000);
    registers.values[6] = 0x80000;
    registers.known |= 1U << 6;
    uint64_t stack[] = {0x80010, 0x10101, 0x90000, 0x10201}, chain[] = {0x10101, 0x10201, 0x10301};
    struct bt_stack_sources sources = {chain, BT_COUNT_OF(chain), .tid = 0};
    struct bt_unwound unwound =
        bt_unwind_with(unwinder, &generated, &registers, stack, sizeof stack, &sources);
    assert_int_equal(unwound.count, 4);
    assert_int_equal(unwound.frames[3].offset, 0x10300);
    assert_int_not_equal(unwound.end, BT_UNWIND_COMPLETE);

    chain[1] = 0x10401;
    unwound = bt_unwind_with(unwinder, &generated, &registers, stack, sizeof stack, &sources);
    assert_int_equal(unwound.count, 3);
}

int main(int argc, char **argv)
{
    struct bt_error error;
    struct bt_image_cache *cache = bt_image_cache_create();
    unwinder = bt_unwinder_create();
    stack_end = (uintptr_t)(argv + argc);
    if (!bt_address_space_read(&space, cache, getpid(), &error))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nonsense_is_survived),
        cmocka_unit_test(a_short_copy_is_reported_and_keeps_its_frames),
        cmocka_unit_test(known_rules_lead_where_new_ones_do),
        cmocka_unit_test(signatures_are_masked_for_any_address_width),
        cmocka_unit_test(a_chain_is_followed_only_from_where_the_copy_agrees_with_it),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    bt_unwinder_destroy(unwinder);
    bt_address_space_clear(&space);
    bt_image_cache_destroy(cache);
    return failures;
}
