#include "common/symbols/demangle.h"
#include "common/symbols/elf/function_start.h"
#include "common/symbols/kernel_symbols.h"
#include "common/symbols/symbols.h"
#include "tests/unit/symbols/own_file.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>

UNIT_TEST(names_are_demangled)
{
    static const char *const cases[][2] = {
        {"_ZN4game5World6updateEf", "game::World::update"},
        {"_ZN4game5World6updateEf.isra.0.cold", "game::World::update"},
        {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int, std::allocator<int> >::push_back"},
        {"_Znwm@plt", "operator new@plt"},
        {"_ZN4core3ptr13drop_in_place17h0123456789abcdefE", "core::ptr::drop_in_place"},
        {"_ZN5alloc3vec12Vec$LT$T$GT$4push17h0123456789abcdefE.llvm.123",
         "alloc::vec::Vec<T>::push"},
        {"_RNvNtCs1234_7mycrate6module4work", "mycrate::module::work"},
        {"decode.constprop.3", "decode"},
        {"main.part.two", "main.part.two"},
        {"_Znot mangled", "_Znot mangled"},
    };
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        BT_AUTO_FREE char *name = bt_demangle(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

UNIT_TEST(a_symbol_tells_its_parameters_and_whether_it_is_a_piece)
{
    static const struct {
        const char *symbol, *parameters;
        bool is_piece;
    } cases[] = {
        {"_ZNK5World4drawEPFviE.part.0.cold", "(void (*)(int)) const", true},
        {"_ZZ4mainENKUliE_clEi", "(int) const", false},
        {"_Z3maxIiET_S0_S0_.isra.0", "(int, int)", false},
        {"_ZN5WorldD2Ev", "()", true},
        {"_ZN5WorldD0Ev", "()", false},
        {"_ZN4core3ptr13drop_in_place17h0123456789abcdefE", "", false},
        {"decode.cold", "", false},
    };
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        BT_AUTO_FREE char *parameters = bt_demangle_parameters(cases[i].symbol);
        assert_string_equal(parameters, cases[i].parameters);
        assert_int_equal(bt_symbol_is_piece(cases[i].symbol), cases[i].is_piece);
    }
}

static char *demangle_repeated(const char *start, const char *part, size_t times, const char *end)
{
    BT_AUTO_BUFFER symbol = {0};
    bt_buffer_add_text(&symbol, start);
    while (times--)
        bt_buffer_add_text(&symbol, part);
    bt_buffer_add_text(&symbol, end);
    return bt_demangle(bt_buffer_text(&symbol));
}

UNIT_TEST(very_long_names_are_demangled_and_stay_apart)
{
    BT_AUTO_FREE char *whole = demangle_repeated("_ZN4ListI", "10Ingredient", 200, "E3runEv");
    assert_int_equal(strlen(whole), strlen("List<>::run") + 200 * strlen("Ingredient, ") - 2);
    BT_AUTO_FREE char *one = demangle_repeated("_ZN4ListI", "10Ingredient", 800, "E3runEv");
    BT_AUTO_FREE char *other = demangle_repeated("_ZN4ListI", "10Ingredient", 801, "E3runEv");
    assert_memory_equal(one, "List<Ingredient, ", 17);
    assert_string_equal(one + strlen(one) - 16, "Ingredient>::run");
    assert_in_range(strlen(one), 1000, 4000);
    assert_string_not_equal(one, other);
    /* As deep as the longest symbol can be. */
    BT_AUTO_FREE char *deep = demangle_repeated("_Z1fI", "P", 131000, "iEvv");
    assert_in_range(strlen(deep), 1, 4000);
}

static void append(const char *path, const char *text)
{
    BT_AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CREAT, 0600);
    assert_true(bt_file_write_all(fd, text, strlen(text)));
}

UNIT_TEST(kernel_symbols_reach_to_the_next_and_hidden_ones_name_nothing)
{
    SCRATCH_FILE *path = scratch_file();
    append(path, "0000000000000000 T hidden\nffffffff81000000 T first\nffffffff81000040 t second\n"
                 "ffffffffc0000000 t of_a_module\t[ext4]\n");
    struct bt_kernel_symbols list;
    bt_kernel_symbols_init(&list, path, NULL);
    assert_string_equal(bt_kernel_symbols_find(&list, 0xffffffff8100003f), "first");
    assert_string_equal(bt_kernel_symbols_find(&list, 0xffffffffc0000001), "of_a_module");
    assert_null(bt_kernel_symbols_find(&list, 0xffffffffb0000000));
    assert_null(bt_kernel_symbols_find(&list, 1));
    bt_kernel_symbols_deinit(&list);
}

UNIT_TEST(bare_code_is_split_after_padded_returns)
{
    uint8_t code[64];
    memset(code, 0x50, sizeof code);
    memcpy(code + 11, (uint8_t[]){0xc3, 0x0f, 0x1f, 0x40, 0x00}, 5);
    memcpy(code + 30, (uint8_t[]){0x89, 0xc3}, 2); /* mov %eax, %ebx */
    assert_int_equal(bt_likely_function_start(EM_X86_64, code, 15, 0x1000), 0x1000);
    assert_int_equal(bt_likely_function_start(EM_X86_64, code, 16, 0x1000), 0x1010);
    assert_int_equal(bt_likely_function_start(EM_X86_64, code, 60, 0x1000), 0x1010);
    assert_int_equal(bt_likely_function_start(EM_PPC, code, 60, 0x1000), 0x1000);
}

UNIT_TEST(bare_code_is_split_after_a_jump_only_at_a_prologue)
{
    uint8_t code[64];
    memset(code, 0x50, sizeof code);
    /* A jump back, before push %rbx. */
    memcpy(code + 9, (uint8_t[]){0xeb, 0xde, 0x0f, 0x1f, 0x44, 0x00, 0x00, 0x53}, 8);
    /* The same before a loop's pxor. */
    memcpy(code + 26, (uint8_t[]){0xeb, 0xde, 0x0f, 0x1f, 0x40, 0x00, 0x66, 0x0f, 0xef}, 9);
    /* A tail call, whose distance ends in zeros, before push %r15. */
    memcpy(code + 42, (uint8_t[]){0xe9, 0x10, 0x00, 0x00, 0x00, 0x90, 0x41, 0x57}, 8);
    assert_int_equal(bt_likely_function_start(EM_X86_64, code, 16, 0x1000), 0x1010);
    assert_int_equal(bt_likely_function_start(EM_X86_64, code, 47, 0x1000), 0x1010);
    assert_int_equal(bt_likely_function_start(EM_X86_64, code, 60, 0x1000), 0x1030);
}

/* Two functions without symbols. The unwind tables describe only the first. */
__asm__(".pushsection .text\n.p2align 4\n"
        ".cfi_startproc\n nop\n nop\n .cfi_endproc\n"
        "nop\n nop\n"
        ".type after_unnamed_code, %function\n after_unnamed_code: nop\n"
        ".size after_unnamed_code, . - after_unnamed_code\n.popsection");

UNIT_TEST(bounds_are_estimated_where_no_table_gives_them)
{
    struct bt_error error;
    BT_AUTO_IMAGE *image = bt_image_open("/proc/self/exe", &error);
    struct bt_symbols *symbols =
        bt_symbols_open(image, &(struct bt_symbols_options){.without_dwarf = true});
    size_t count;
    const struct bt_symbol *after = bt_symbols_functions(symbols, &count);
    while (count-- && strcmp(after->name, "after_unnamed_code") != 0)
        after++;
    for (uint64_t nops = 1; nops <= 4; nops++) {
        struct bt_resolved resolved;
        bt_symbols_resolve_address(symbols, after->address - nops * after->size, &resolved);
        assert_true(resolved.is_unnamed);
        assert_int_equal(resolved.is_estimated, nops <= 2);
    }
    bt_symbols_close(symbols);
}

UNIT_TEST(every_function_is_found_from_first_byte_to_last)
{
    struct bt_error error;
    BT_AUTO_IMAGE *image = bt_image_open("/proc/self/exe", &error);
    struct bt_symbols *symbols = bt_symbols_open(image, NULL);
    size_t count;
    const struct bt_symbol *functions = bt_symbols_functions(symbols, &count);
    assert_true(count > 50);
    struct bt_resolved resolved;
    for (const struct bt_symbol *symbol = functions; symbol < functions + count; symbol++) {
        BT_AUTO_FREE char *name = bt_demangle(symbol->name);
        bt_symbols_resolve_address(symbols, symbol->address, &resolved);
        assert_string_equal(resolved.levels[0].function, name);
        bt_symbols_resolve_address(symbols, symbol->address + symbol->size - 1, &resolved);
        assert_string_equal(resolved.levels[0].function, name);
        bt_symbols_resolve_address(symbols, symbol->address + symbol->size, &resolved);
        bool has_neighbour =
            symbol + 1 < functions + count && symbol[1].address <= symbol->address + symbol->size;
        assert_true(has_neighbour || resolved.is_unnamed);
    }
    bt_symbols_close(symbols);
}

static char *account_of(struct bt_symbols *symbols, uint64_t address)
{
    struct bt_resolved resolved;
    bt_symbols_resolve_address(symbols, address, &resolved);
    bt_buffer text = {0};
    bt_buffer_add_format(&text, "%" PRIu64, bt_symbols_line_key(symbols, address));
    for (const struct bt_level *level = resolved.levels; level < resolved.levels + resolved.count;
         level++)
        bt_buffer_add_format(&text, " %s %s:%u %s:%u", level->function, level->declared_file,
                             level->declared_line, level->file, level->line);
    return bt_buffer_take_text(&text);
}

/* The test program's own debug information is compressed. */
UNIT_TEST(resting_changes_no_answer)
{
    struct bt_error error;
    BT_AUTO_IMAGE *image = bt_image_open("/proc/self/exe", &error);
    struct bt_symbols *awake = bt_symbols_open(image, NULL);
    struct bt_symbols *resting =
        bt_symbols_open(image, &(struct bt_symbols_options){.scratch_folder = "/var/tmp"});
    size_t count, with_lines = 0;
    const struct bt_symbol *functions = bt_symbols_functions(awake, &count);
    for (size_t i = 0; i < count; i += 3) {
        for (uint64_t into = 0; into <= functions[i].size; into += functions[i].size / 2 + 1) {
            bt_symbols_rest(resting);
            BT_AUTO_FREE char *expected = account_of(awake, functions[i].address + into);
            BT_AUTO_FREE char *given = account_of(resting, functions[i].address + into);
            assert_string_equal(given, expected);
            with_lines += strstr(given, ".c:") != NULL;
        }
    }
    assert_true(with_lines > 50);
    assert_string_equal(bt_symbols_problem(resting), "");
    bt_symbols_close(awake);
    bt_symbols_close(resting);
}

UNIT_TEST(a_table_that_cannot_go_to_a_disk_stays_whole_in_memory)
{
    static const char *const folders[] = {NULL, "/no/such/folder", "/proc", "/dev/shm"};
    struct bt_scratch table = {bt_allocate(1 << 20, 1), .size = 1 << 20};
    memset(table.bytes, 7, table.size);
    for (size_t i = 0; i < BT_COUNT_OF(folders); i++) {
        bt_scratch_move_to_disk(&table, folders[i]);
        bt_scratch_rest(&table);
        assert_false(table.is_mapped);
        assert_int_equal(((const char *)table.bytes)[table.size / 2], 7);
    }
    bt_scratch_deinit(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_demangled),
        cmocka_unit_test(a_symbol_tells_its_parameters_and_whether_it_is_a_piece),
        cmocka_unit_test(very_long_names_are_demangled_and_stay_apart),
        cmocka_unit_test(kernel_symbols_reach_to_the_next_and_hidden_ones_name_nothing),
        cmocka_unit_test(bare_code_is_split_after_padded_returns),
        cmocka_unit_test(bare_code_is_split_after_a_jump_only_at_a_prologue),
        cmocka_unit_test(bounds_are_estimated_where_no_table_gives_them),
        cmocka_unit_test(every_function_is_found_from_first_byte_to_last),
        cmocka_unit_test(resting_changes_no_answer),
        cmocka_unit_test(a_table_that_cannot_go_to_a_disk_stays_whole_in_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
