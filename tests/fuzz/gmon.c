/* gmon.out, with a small program as its binary. */
#include "common/symbols/symbols.h"
#include "tests/fuzz/captures.h"

enum {
    BINS = 64
};

static void add_bins(bt_buffer *seed)
{
    for (size_t i = 0; i < BINS; i++)
        bt_buffer_add_integer(seed, i % 5 ? 0 : i, 2);
}

static void prepare(fuzz_seeds *seeds)
{
    struct bt_error error;
    BT_AUTO_IMAGE *image = bt_image_open(SAMPLE_PROGRAM, &error);
    FUZZ_REQUIRE(image, error.message);
    struct bt_symbols *symbols = bt_symbols_open(image, NULL);
    size_t count, word = image->word_size;
    const struct bt_symbol *functions = bt_symbols_functions(symbols, &count);

    bt_buffer gnu = {0}, bsd = {0};
    bt_buffer_add(&gnu, (char[21]){"gmon\1"}, 21);
    for (bt_buffer *seed = &gnu; seed; seed = seed == &gnu ? &bsd : NULL) {
        bt_buffer_add_integer(seed, functions[0].address, word);
        bt_buffer_add_integer(seed, functions[count - 1].address, word);
    }
    bt_buffer_add_integer(&gnu, BINS, 4);
    bt_buffer_add_integer(&gnu, 100, 4);
    bt_buffer_add(&gnu, (char[16]){"seconds"}, 16);
    add_bins(&gnu);
    bt_buffer_add_integer(&bsd, bsd.count + 4 + BINS * sizeof(uint16_t), 4);
    add_bins(&bsd);
    for (size_t i = 0; i < count; i++) {
        bt_buffer_add_integer(&gnu, 1, 1);
        for (bt_buffer *seed = &gnu; seed; seed = seed == &gnu ? &bsd : NULL) {
            bt_buffer_add_integer(seed, functions[i].address + 1, word);
            bt_buffer_add_integer(seed, functions[i * 3 % count].address, word);
            bt_buffer_add_integer(seed, i + 1, seed == &gnu ? 4 : word);
        }
    }
    bt_symbols_close(symbols);
    bt_array_push(seeds, gnu);
    bt_array_push(seeds, bsd);
}

static bool run(const uint8_t *bytes, size_t size)
{
    return memchr(bytes, 0, BT_MIN(size, 8)) &&
           fuzz_open_and_use(bytes, size, &(struct bt_open_options){.binary = SAMPLE_PROGRAM});
}

const struct fuzz_target fuzz_target = {prepare, run};
