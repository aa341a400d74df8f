/* A JIT compiler's perf-PID.map and jitdump, which are read while they grow. Both readers, and that
 * of kallsyms, get the same bytes. */
#include "common/symbols/jit/generated_code.h"
#include "common/symbols/kernel_symbols.h"
#include "tests/fuzz/target.h"
#include "tests/unit/symbols/jitdump_records.h"

#include <fcntl.h>

#define AUTO_CODE BT_CLEANUP(bt_generated_code_deinit) struct bt_generated_code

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
    bt_buffer dump = {0};
    add_jitdump_header(&dump, 0);
    add_code_load(&dump, 100, 0x1000, 1, "first");
    add_code_move(&dump, 200, 0x2000, 1);
    add_code_load(&dump, 300, 0x1008, 2, "second");
    bt_array_push(seeds, dump);
}

/* The header's rule, by looking at every symbol. */
static const char *find_slowly(const struct bt_symbol_list *list, uint64_t address)
{
    const struct bt_listed_symbol *last = NULL;
    bt_array_for_each(symbol, &list->symbols) {
        if (address >= symbol->address && address - symbol->address < symbol->size &&
            (!last || symbol->since > last->since ||
             (symbol->since == last->since && symbol->order > last->order)))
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
            const char *name =
                bt_symbol_list_find_at(list, addresses[i], INT64_MAX, &(struct bt_range){0});
            FUZZ_REQUIRE(strcmp(name ? name : "", find_slowly(reference, addresses[i])) == 0,
                         "symbol_list.h promises it");
            struct bt_range holds = BT_ALWAYS, unused = BT_ALWAYS;
            name = bt_symbol_list_find_at(list, addresses[i], symbol->since, &holds);
            FUZZ_REQUIRE(
                name == bt_symbol_list_find_at(list, addresses[i], holds.from, &unused) &&
                    (holds.to == INT64_MAX ||
                     name == bt_symbol_list_find_at(list, addresses[i], holds.to - 1, &unused)),
                "a name holds for as long as was said");
        }
    }
}

static void read_as_kernel(const char *path, const struct bt_symbol_list *places)
{
    BT_CLEANUP(bt_kernel_symbols_deinit) struct bt_kernel_symbols kernel;
    bt_kernel_symbols_init(&kernel, path, NULL);
    bt_array_for_each(place, &places->symbols) {
        const char *name = bt_kernel_symbols_find(&kernel, place->address);
        FUZZ_REQUIRE(!name || (*name && !strchr(name, '\n')), "a name is a part of one line");
    }
}

static bool run(const uint8_t *bytes, size_t size)
{
    BT_AUTO_FREE char *path = fuzz_path("perf-7.map");
    AUTO_CODE in_steps = {0};
    AUTO_CODE at_once = {0};
    fuzz_write(path, bytes, size / 2);
    bt_generated_code_read(&in_steps, generated, path);
    fuzz_write(path, bytes, size);
    bt_generated_code_read(&in_steps, generated, path);
    bt_generated_code_read(&at_once, generated, path);
    compare(&in_steps.map, &at_once.map);
    compare(&in_steps.dump.list, &at_once.dump.list);
    read_as_kernel(path, &at_once.map);
    return at_once.map.symbols.count > 0 || at_once.dump.list.symbols.count > 0;
}

const struct fuzz_target fuzz_target = {prepare, run};
