/* A binary that a recorded program may map: its headers, symbols, unwind tables and code. DWARF is
 * left out, since libdw reads that, and for the monitor in a process of its own. */
#include "common/excerpts/cutting.h"
#include "common/symbols/elf/dwarf_file.h"
#include "common/symbols/elf/elf_file.h"
#include "common/symbols/symbols.h"
#include "common/unwind/unwinder.h"
#include "tests/fuzz/foreign.h"
#include "tests/fuzz/target.h"

enum {
    LOADED_AT = 0x400000,
    STACK_AT = 0x70000000,
    PLACES = 16,
    PLACES_APART = 37,
};

static void prepare(fuzz_seeds *seeds)
{
    fuzz_add_seed_file(seeds, SAMPLE_PROGRAM);
    fuzz_add_seed_file(seeds, SAMPLE_WITH_DEBUG_FRAME);
    fuzz_add_seed_file(seeds, SAMPLE_WITH_ZSTD);
#ifdef SAMPLE_ARM
    fuzz_add_seed_file(seeds, SAMPLE_ARM);
#endif
    for (enum bt_architecture machine = 1; machine < BT_ARCHITECTURE_END; machine++)
        bt_array_push(seeds, fuzz_foreign_program(machine));
}

/* What is done to DWARF before libdw sees it. */
static void prepare_dwarf(const struct bt_image *image)
{
    BT_CLEANUP(bt_unpacked_sections_deinit) struct bt_unpacked_sections unpacked = {0};
    BT_AUTO_ELF *elf = bt_elf_begin(image->fd, ELF_C_READ);
    bt_elf_unpack(elf, ".debug_", &unpacked, &(struct bt_error){0});
    free(bt_dwarf_shared_build_id(elf));
}

/* The input also stands for a reply of a helper that has gone wrong. */
static void cut_code(struct bt_symbols *symbols, uint64_t entry, struct bt_cursor input)
{
    enum {
        LIMIT = 300
    };
    struct bt_hot_place places[PLACES];
    for (uint32_t i = 0; i < PLACES; i++)
        places[i] = (struct bt_hot_place){entry + (uint64_t)i * PLACES_APART, .is_exact = i % 2};
    BT_AUTO_EXCERPTS cut = {0};
    bt_excerpts_cut(symbols, &(struct bt_code_request){places, PLACES, LIMIT}, NULL, &cut);
    FUZZ_REQUIRE(bt_excerpts_size(&cut) <= LIMIT, "cutting.h promises it");
    BT_AUTO_BUFFER packed = {0};
    bt_excerpts_pack(&cut, &packed);
    BT_AUTO_EXCERPTS unpacked = {0};
    struct bt_cursor reply = bt_cursor_over(packed.items, packed.count);
    bt_excerpts_unpack(&reply, &unpacked);
    FUZZ_REQUIRE(!reply.failed && bt_excerpts_size(&unpacked) == bt_excerpts_size(&cut),
                 "what is packed comes back");
    bt_excerpts_unpack(&input, &unpacked);
}

static bool run(const uint8_t *bytes, size_t size)
{
    BT_AUTO_FREE char *path = fuzz_path("program");
    fuzz_write(path, bytes, size);
    BT_AUTO_IMAGE *image = bt_image_open(path, &(struct bt_error){0});
    if (!image)
        return false;
    prepare_dwarf(image);
    BT_CLEANUP(bt_address_space_clear) struct bt_address_space space = {0};
    bt_address_space_place(&space, LOADED_AT, size, 0, image);
    uint64_t stack[PLACES], entry = 0;
    bt_segments_offset_of(&image->segments, image->entry, &entry);
    for (uint64_t i = 0; i < PLACES; i++)
        stack[i] = LOADED_AT + entry + (i - 4) * PLACES_APART;

    struct bt_unwinder *unwinder = bt_unwinder_create();
    struct bt_symbols *symbols =
        bt_symbols_open(image, &(struct bt_symbols_options){.without_dwarf = true});
    for (size_t i = 0; i < PLACES; i++) {
        struct bt_registers registers;
        bt_registers_from_sp_and_pc(&registers, bt_address_space_architecture(&space), STACK_AT,
                                    stack[i]);
        bt_unwind(unwinder, &space, &registers, stack, sizeof stack);
        struct bt_resolved resolved;
        bt_symbols_resolve(symbols, stack[i] - LOADED_AT, &resolved);
        FUZZ_REQUIRE(resolved.count >= 1, "resolved.h promises it");
    }
    cut_code(symbols, entry, bt_cursor_over(bytes, size));
    bt_symbols_close(symbols);
    bt_unwinder_destroy(unwinder);
    return true;
}

const struct fuzz_target fuzz_target = {prepare, run};
