/* The unwinder, with any registers and stack, over the code of libc and of a small program of each
 * machine. An input is a struct bt_registers, then the stack. */
#include "common/unwind/unwinder.h"
#include "common/base/cursor.h"
#include "common/base/map.h"
#include "tests/fuzz/foreign.h"
#include "tests/fuzz/target.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

enum {
    REGION_SIZE = 16 << 20,
    STACK_AT = 0x70000000,
    SEEDS_A_REGION = 12,
    SEED_STACK_WORDS = 32,
};

static struct bt_address_space space;
static struct bt_unwinder *unwinder;
static struct bt_cursor memory;

static uint64_t any_code_address(const struct bt_region *region, uint64_t choice)
{
    const struct bt_segment *segment = region->image->segments.items;
    while (!segment->is_code)
        segment++;
    return region->start + segment->offset + bt_hash_combine(1, choice) % segment->size;
}

static bt_buffer make_seed(const struct bt_region *region, uint64_t choice)
{
    struct bt_registers registers = {
        .architecture = (uint32_t)(1 + choice % (BT_ARCHITECTURE_END - 1)),
        .known = UINT32_MAX,
        .pc = any_code_address(region, choice),
    };
    for (size_t i = 0; i < BT_REGISTER_COUNT; i++)
        registers.values[i] = STACK_AT + 8 * i;
    bt_buffer seed = {0};
    bt_buffer_add(&seed, &registers, sizeof registers);
    for (uint64_t i = 0; i < SEED_STACK_WORDS; i++)
        bt_buffer_add_integer(
            &seed, i % 2 ? any_code_address(region, choice << 8 | i) : STACK_AT + 8 * (i + 12), 8);
    return seed;
}

static void add_region(struct bt_image *image)
{
    bt_address_space_place(&space, (space.regions.count + 1) * REGION_SIZE, REGION_SIZE, 0, image);
}

static void add_binary(fuzz_seeds *seeds, const char *path)
{
    struct bt_error error;
    BT_AUTO_IMAGE *image = bt_image_open(path, &error);
    FUZZ_REQUIRE(image, error.message);
    add_region(image);
    for (uint64_t choice = 0; choice < SEEDS_A_REGION; choice++)
        bt_array_push(seeds, make_seed(&bt_array_last(&space.regions), choice));
}

static void prepare(fuzz_seeds *seeds)
{
    Dl_info libc;
    FUZZ_REQUIRE(dladdr(gnu_get_libc_version(), &libc), "libc is loaded");
    add_binary(seeds, SAMPLE_PROGRAM);
    add_binary(seeds, libc.dli_fname);
#ifdef SAMPLE_ARM
    add_binary(seeds, SAMPLE_ARM);
#endif
    BT_AUTO_IMAGE *generated = bt_image_create(BT_IMAGE_ANONYMOUS, BT_PATH_ANONYMOUS, NULL);
    add_region(generated);
    for (enum bt_architecture machine = 1; machine < BT_ARCHITECTURE_END; machine++) {
        BT_AUTO_BUFFER program = fuzz_foreign_program(machine);
        BT_AUTO_FREE char *name = bt_format("program-%u", machine);
        BT_AUTO_FREE char *path = fuzz_path(name);
        fuzz_write(path, program.items, program.count);
        add_binary(seeds, path);
    }
    unwinder = bt_unwinder_create();
}

static size_t read_memory(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    (void)tid, (void)address;
    size = BT_MIN(size, memory.size);
    memcpy(bytes, memory.bytes, size);
    return size;
}

static bool run(const uint8_t *bytes, size_t size)
{
    struct bt_registers registers;
    if (size < sizeof registers)
        return false;
    memcpy(&registers, bytes, sizeof registers);
    /* The stack is also all of the process's memory, and every other word of it the chain. */
    memory = bt_cursor_over(bytes + sizeof registers, size - sizeof registers);
    uint64_t chain[SEED_STACK_WORDS];
    struct bt_cursor words = memory;
    for (size_t i = 0; i < BT_COUNT_OF(chain); i++)
        chain[i] = bt_cursor_bytes(&words, 8) ? bt_cursor_u64(&words) : 0;
    struct bt_stack_sources sources = {size % 2 ? NULL : chain, size % 2 ? 0 : BT_COUNT_OF(chain),
                                       .read_memory = read_memory,
                                       .outermost = &(struct bt_outermost_frames){0}};
    struct bt_unwound unwound =
        bt_unwind_with(unwinder, &space, &registers, memory.bytes, memory.size, &sources);
    FUZZ_REQUIRE(unwound.count >= 1 && unwound.count <= BT_MOST_FRAMES, "unwinder.h promises it");
    return unwound.frames[0].image != NULL;
}

const struct fuzz_target fuzz_target = {prepare, run};
