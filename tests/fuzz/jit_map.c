/* A JIT compiler's perf-PID.map, which is read while it grows. The reader of kallsyms gets the same
 * text. */
#include "common/symbols/symbol_list.h"
#include "tests/fuzz/target.h"

#include <fcntl.h>

#define AUTO_LIST BT_CLEANUP(bt_symbol_list_deinit) struct bt_symbol_list

static struct bt_image *generated;

static void prepare(fuzz_seeds *seeds)
{
    BT_AUTO_FREE char *folder = fuzz_path("");
    generated = bt_image_create(BT_IMAGE_ANONYMOUS, "generated", NULL);
    generated->fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    generated->inner_pid = 7;
    bt_buffer seed = {0};
    bt_buffer_add_text(&seed, "7f001000 80 JS:*draw game.js:3:14\n0x7f001040 0x20\tinner\r\n"
                              "ffffffff81000000 T _text\nffffffffc0001000 t poll\t[driver]\n"
                              "7f001000 40 moved here\n7f002000 10 half a li");
    bt_array_push(seeds, seed);
}

/* The header's rule, by looking at every symbol. */
static const char *find_slowly(const struct bt_symbol_list *list, uint64_t address)
{
    const struct bt_listed_symbol *last = NULL;
    bt_array_for_each(symbol, &list->symbols) {
        if (address >= symbol->address && address - symbol->address < symbol->size &&
            (!last || symbol->order > last->order))
            last = symbol;
    }
    return last ? last->name : "";
}

static void compare(const struct bt_symbol_list *list, const struct bt_symbol_list *reference)
{
    FUZZ_REQUIRE(list->symbols.count == reference->symbols.count, "no line is lost or read twice");
    bt_array_for_each(symbol, &reference->symbols) {
        uint64_t end = symbol->address + symbol->size;
        const uint64_t addresses[] = {symbol->address - 1, symbol->address, end - 1, end};
        for (size_t i = 0; i < BT_COUNT_OF(addresses); i++) {
            const char *name = bt_symbol_list_find(list, addresses[i]);
            FUZZ_REQUIRE(strcmp(name ? name : "", find_slowly(reference, addresses[i])) == 0,
                         "symbol_list.h promises it");
        }
    }
}

static bool run(const uint8_t *bytes, size_t size)
{
    BT_AUTO_FREE char *path = fuzz_path("perf-7.map");
    AUTO_LIST in_steps = {0};
    AUTO_LIST at_once = {0};
    AUTO_LIST kernel = {0};
    fuzz_write(path, bytes, size / 2);
    bt_symbol_list_read_jit_map(&in_steps, generated);
    fuzz_write(path, bytes, size);
    bt_symbol_list_read_jit_map(&in_steps, generated);
    bt_symbol_list_read_jit_map(&at_once, generated);
    compare(&in_steps, &at_once);
    bt_symbol_list_read_kernel(&kernel, path);
    compare(&kernel, &kernel);
    return at_once.symbols.count > 0;
}

const struct fuzz_target fuzz_target = {prepare, run};
