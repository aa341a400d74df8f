/* This file is compiled without .eh_frame, so .debug_frame alone tells of its functions. */
#include "common/symbols/elf/frame_tables.h"
#include "tests/unit/symbols/own_file.h"

#if HAS_DISCARDED_FUNCTION
/* The linker drops it, and leaves its entry to cover the start of the program. */
void never_called(void);
void never_called(void)
{
    __asm__ volatile(".fill 1 << 24");
}
#endif

static void check_own_function(const char *path)
{
    struct bt_error error;
    BT_AUTO_IMAGE *image = bt_image_open(path, &error);
    uint64_t address = (uintptr_t)check_own_function - (getauxval(AT_ENTRY) - image->entry);
    struct bt_extent extent;
    assert_true(bt_frame_tables_extent(bt_image_frame_tables(image), address + 1, &extent));
    assert_int_equal(extent.start, address);

    BT_AUTO_FREE Dwarf_Frame *row = bt_frame_tables_row(bt_image_frame_tables(image), address);
    assert_int_equal(row == NULL, HAS_DISCARDED_FUNCTION);
    Dwarf_Addr start = address;
    if (row)
        dwarf_frame_info(row, &start, NULL, NULL);
    assert_int_equal(start, address);
}

UNIT_TEST(debug_frame_gives_extents_and_no_row_of_another_function)
{
    check_own_function("/proc/self/exe");
}

UNIT_TEST(debug_frame_is_read_from_a_debug_file_compressed_with_zstd)
{
    SCRATCH_FILE *stripped = scratch_file();
    SCRATCH_FILE *debug = bt_format("%s.debug", stripped);
    BT_AUTO_FREE char *command =
        bt_format("objcopy --only-keep-debug --compress-debug-sections=zstd /proc/%d/exe %s && "
                  "objcopy --strip-all --add-gnu-debuglink=%s /proc/%d/exe %s",
                  getpid(), debug, debug, getpid(), stripped);
    assert_int_equal(system(command), 0); // NOLINT(cert-env33-c)
    check_own_function(stripped);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(debug_frame_gives_extents_and_no_row_of_another_function),
        cmocka_unit_test(debug_frame_is_read_from_a_debug_file_compressed_with_zstd),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
