/* A Go program's table of functions, from finding it in the file to names and rules. The seeds are
 * small programs with one function and one inlined call, in each version of the table. */
#include "common/symbols/go/table.h"
#include "common/unwind/go_rule.h"
#include "tests/fuzz/target.h"

#include <elf.h>

/* Addresses, which are offsets in the file too. */
enum {
    TEXT = 0x100,
    TEXT_SIZE = 32,
    CALLS = 0x120,
    MODULE = 0x140,
    MODULE_WORDS = 48,
    TABLE = MODULE + 8 * MODULE_WORDS,
};

#define SECTION_NAMES "\0.noptrdata"

static void add_words(bt_buffer *file, size_t size, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bt_buffer_add_integer(file, words[i], size);
}

#define ADD_WORDS(file, size, ...)                                                                 \
    add_words(file, size, (uint64_t[]){__VA_ARGS__}, BT_COUNT_OF(((uint64_t[]){__VA_ARGS__})))

static void add_table(bt_buffer *file, unsigned release)
{
    enum {
        NAMES = 72,
        UNITS = 96,
        FILES = 104,
        VALUES = 112,
        FUNCTIONS = 136
    };
    size_t entry = release == 16 ? 8 : 4;
    uint64_t start = release == 16 ? TEXT : 0;
    ADD_WORDS(file, 4,
              release == 16   ? 0xfffffffa
              : release == 18 ? 0xfffffff0
                              : 0xfffffff1,
              0x08010000, 1, 0, 1, 0);
    if (release > 16)
        ADD_WORDS(file, 8, 0);
    ADD_WORDS(file, 8, NAMES, UNITS, FILES, VALUES, FUNCTIONS);
    bt_array_resize(file, TABLE + NAMES);
    bt_buffer_add(file, (char[24]){"main.outer\0main.inner"}, 24);
    ADD_WORDS(file, 8, 0);
    bt_buffer_add(file, "main.go", 8);
    /* From 1: the frame's sizes; 6: the files; 9: the lines; 14: the inlined calls. */
    bt_buffer_add(file, (char[24]){"\0\2\4\x30\x1c\0\2\x20\0\x16\x10\x0d\x10\0\0\x10\2\x10"}, 24);

    ADD_WORDS(file, entry, start, 4 * entry, start + TEXT_SIZE, 0, start);
    ADD_WORDS(file, 4, 0, 0, 0, 1, 6, 9, 3, 0);
    if (release == 20)
        ADD_WORDS(file, 4, 9);
    ADD_WORDS(file, 4, 4 << 24, 0, 0, 14);
    ADD_WORDS(file, entry, 0, 0, 0, release == 16 ? CALLS : 0);
}

static bt_buffer make_seed(unsigned release)
{
    bt_buffer file = {0};
    bt_array_resize(&file, CALLS);
    if (release == 20)
        ADD_WORDS(&file, 4, 0, 11, 4, 2);
    else
        ADD_WORDS(&file, 4, 0xffff, 0, 10, 11, 4);
    bt_array_resize(&file, TABLE);
    add_table(&file, release);
    uint64_t module[MODULE_WORDS] = {0, TABLE + 72, [13] = TABLE + 136, [22] = TEXT};
    module[14] = module[15] = file.count - module[13];
    module[release == 20 ? 40 : 38] = CALLS;
    memcpy(file.items + MODULE, module, sizeof module);

    bt_array_resize(&file, (file.count + 7) / 8 * 8);
    Elf64_Shdr sections[] = {
        {0},
        {1, SHT_PROGBITS, SHF_ALLOC, MODULE, MODULE, sizeof module, .sh_link = 0},
        {0, SHT_RELA, SHF_ALLOC, 0, file.count, sizeof(Elf64_Rela), .sh_link = 0},
        {0, SHT_STRTAB, 0, 0, file.count + sizeof(Elf64_Rela), sizeof SECTION_NAMES, .sh_link = 0},
    };
    bt_buffer_add(&file, &(Elf64_Rela){MODULE, R_X86_64_RELATIVE, TABLE}, sizeof(Elf64_Rela));
    bt_buffer_add(&file, (char[16]){SECTION_NAMES}, 16);
    struct {
        Elf64_Ehdr file;
        Elf64_Phdr segment;
    } headers = {
        {"\177ELF\2\1\1", ET_DYN, EM_X86_64, EV_CURRENT, TEXT, sizeof(Elf64_Ehdr), file.count, 0,
         sizeof(Elf64_Ehdr), sizeof(Elf64_Phdr), 1, sizeof(Elf64_Shdr), 4, 3},
        {PT_LOAD, PF_R | PF_X, .p_filesz = file.count},
    };
    memcpy(file.items, &headers, sizeof headers);
    bt_buffer_add(&file, sections, sizeof sections);
    return file;
}

static void prepare(fuzz_seeds *seeds)
{
    for (unsigned release = 16; release <= 20; release += 2)
        bt_array_push(seeds, make_seed(release));
}

static bool run(const uint8_t *bytes, size_t size)
{
    BT_AUTO_FREE char *path = fuzz_path("program");
    fuzz_write(path, bytes, size);
    BT_AUTO_IMAGE *image = bt_image_open(path, &(struct bt_error){0});
    struct bt_go_table *table = image ? bt_go_table_read(image) : NULL;
    struct bt_resolved resolved = {0};
    for (uint64_t address = TEXT - 4; table && address <= TEXT + TEXT_SIZE; address += 4) {
        for (enum bt_architecture machine = 1; machine < BT_ARCHITECTURE_END; machine++)
            bt_go_rule(bt_machine_of(machine), table, address);
        if (bt_go_resolve(table, image, address, &resolved))
            FUZZ_REQUIRE(resolved.count >= 1 && resolved.count <= BT_MOST_LEVELS &&
                             strlen(resolved.levels[resolved.count - 1].function) > 0,
                         "every level has a name");
    }
    /* So each seed is a test of its version. */
    bool is_as_seeded = resolved.count == 2 && resolved.levels[0].line == 10 &&
                        resolved.levels[1].line == 3 &&
                        strcmp(resolved.levels[0].function, "main.outer") == 0 &&
                        strcmp(resolved.levels[1].function, "main.inner") == 0 &&
                        strcmp(resolved.levels[1].file, "main.go") == 0 &&
                        bt_go_rule(&bt_machine_x86_64, table, TEXT + 4).cfa.offset == 32;
    bt_go_table_destroy(table);
    return is_as_seeded;
}

const struct fuzz_target fuzz_target = {prepare, run};
