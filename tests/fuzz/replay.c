/* A target as a test: `replay_NAME PATTERN...` runs its seeds, which must be accepted lest the
 * fuzzer never get inside, and the files that match, each of which once found a bug. */
#include "common/base/file.h"
#include "tests/fuzz/target.h"

#include <glob.h>

/* From a copy of the exact size, so that a sanitizer sees a read past the end. */
static bool run(const bt_buffer *input)
{
    BT_AUTO_FREE uint8_t *bytes = bt_copy_bytes(input->items, input->count);
    return fuzz_target.run(bytes, input->count);
}

static void replay_file(const char *path)
{
    BT_AUTO_BUFFER input = {0};
    struct bt_error error;
    FUZZ_REQUIRE(bt_file_read(path, UINT32_MAX, &input, &error), error.message);
    printf("%s\n", path);
    fflush(stdout);
    run(&input);
}

int main(int count, char **arguments)
{
    BT_CLEANUP(fuzz_seeds_deinit) fuzz_seeds seeds = {0};
    fuzz_start(&seeds);
    FUZZ_REQUIRE(seeds.count > 0, "a target needs seeds");
    for (size_t i = 0; i < seeds.count; i++) {
        BT_AUTO_FREE char *name = bt_format("seed %zu", i);
        FUZZ_REQUIRE(run(&seeds.items[i]), name);
    }
    for (int i = 1; i < count; i++) {
        glob_t found = {0};
        glob(arguments[i], 0, NULL, &found);
        for (size_t j = 0; j < found.gl_pathc; j++)
            replay_file(found.gl_pathv[j]);
        globfree(&found);
    }
    return 0;
}
