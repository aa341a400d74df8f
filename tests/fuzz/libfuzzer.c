/* libFuzzer's way into a target. The seeds go to the folder that BACKTRAIL_FUZZ_SEEDS names. */
#include "tests/fuzz/target.h"

int LLVMFuzzerInitialize(const int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerInitialize(const int *count, char ***arguments)
{
    (void)count, (void)arguments;
    BT_CLEANUP(fuzz_seeds_deinit) fuzz_seeds seeds = {0};
    fuzz_start(&seeds);
    const char *folder = getenv("BACKTRAIL_FUZZ_SEEDS");
    for (size_t i = 0; folder && i < seeds.count; i++) {
        BT_AUTO_FREE char *path = bt_format("%s/seed-%zu", folder, i);
        fuzz_write(path, seeds.items[i].items, seeds.items[i].count);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_target.run(bytes, size);
    return 0;
}
