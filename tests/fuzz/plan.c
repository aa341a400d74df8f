/* A binary whose functions are to be timed, and the same bytes as a user's text and as the helper's
 * reply. The samples' DWARF is left out, as in elf.c. */
#include "common/code/plan.h"
#include "tests/fuzz/target.h"

#define LONGEST_TEXT 200

static void prepare(fuzz_seeds *seeds)
{
    fuzz_add_seed_file(seeds, SAMPLE_PROGRAM);
    fuzz_add_seed_file(seeds, SAMPLE_X86_64);
    fuzz_add_seed_file(seeds, SAMPLE_X86_64_STRIPPED);
    fuzz_add_seed_file(seeds, SAMPLE_AARCH64);
    fuzz_add_seed_file(seeds, SAMPLE_AARCH64_STRIPPED);
}

static void check(const struct bt_plan *plan)
{
    uint64_t patched_to = 0;
    bt_array_for_each(function, &plan->functions) {
        FUZZ_REQUIRE(function->has_patch != (*function->refusal != 0), "one or the other");
        if (!function->has_patch)
            continue;
        const struct bt_patch *patch = &function->patch;
        FUZZ_REQUIRE(patch->address >= patched_to, "no two patches overlap");
        patched_to = patch->address + patch->size;
        FUZZ_REQUIRE(patch->size <= sizeof patch->original &&
                         patch->moved_size <= sizeof patch->moved &&
                         patch->fixup_count <= BT_MOST_FIXUPS,
                     "it fits");
        uint8_t code[BT_MOST_OVERWRITTEN_BYTES];
        FUZZ_REQUIRE(bt_patch_write_jump(patch, 0, patch->address + 4096, code),
                     "a near stub is in reach");
    }
}

static bool run(const uint8_t *bytes, size_t size)
{
    BT_CLEANUP(bt_plan_deinit) struct bt_plan plan = {0};
    bt_plan_read(bytes, size, &plan);
    bt_plan_deinit(&plan);
    size_t length = BT_MIN(size, LONGEST_TEXT);
    BT_AUTO_FREE char *text =
        bt_format("%.*s", (int)length, size ? (const char *)bytes + size - length : "");
    BT_AUTO_FREE char *path = fuzz_path("program");
    bt_plan_concerns(text, path);
    fuzz_write(path, bytes, size);
    BT_AUTO_IMAGE *image = bt_image_open(path, &(struct bt_error){0});
    if (!image)
        return false;
    const char *texts[] = {"*:*", "safe_plain", "safe_plan", "program+0x1010", text};
    bt_plan_make(image, &(bt_texts){.items = (char **)texts, .count = BT_COUNT_OF(texts)}, &plan);
    check(&plan);
    return plan.functions.count;
}

const struct fuzz_target fuzz_target = {prepare, run};
