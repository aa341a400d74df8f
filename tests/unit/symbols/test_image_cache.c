#include "common/base/clock.h"
#include "common/symbols/image_cache.h"
#include "tests/unit/symbols/own_file.h"

#include <dirent.h>
#include <sys/stat.h>

#define ENDED_PROCESS INT32_MAX

static struct bt_mapping mapping_of(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return (struct bt_mapping){.pid = ENDED_PROCESS,
                               .length = 4096,
                               .path = path,
                               .device = status.st_dev,
                               .inode = status.st_ino};
}

static size_t open_descriptors(void)
{
    size_t count = 0;
    DIR *folder = bt_allocated(opendir("/proc/self/fd"));
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static enum bt_image_kind kind_of(struct bt_mapping mapping)
{
    struct bt_image_cache *cache = bt_image_cache_create();
    BT_AUTO_IMAGE *image = bt_image_cache_get(cache, &mapping);
    bt_image_cache_destroy(cache);
    return image->kind;
}

UNIT_TEST(only_the_file_that_was_mapped_will_do)
{
    SCRATCH_FILE *path = scratch_file();
    write_own_file(path);
    struct bt_mapping mapping = mapping_of(path);
    assert_int_equal(kind_of(mapping), BT_IMAGE_ELF);

    mapping.time = bt_now() - 60 * BT_SECOND;
    assert_int_equal(kind_of(mapping), BT_IMAGE_UNREADABLE);
    mapping.time = bt_now() + BT_SECOND;
    assert_int_equal(kind_of(mapping), BT_IMAGE_ELF);
    mapping.inode++;
    assert_int_equal(kind_of(mapping), BT_IMAGE_UNREADABLE);

    mapping = mapping_of(path);
    mapping.build_id = (const uint8_t *)"another build";
    mapping.build_id_size = 13;
    assert_int_equal(kind_of(mapping), BT_IMAGE_UNREADABLE);
}

UNIT_TEST(what_is_no_binary_is_not_waited_for)
{
    SCRATCH_FILE *path = scratch_file();
    assert_int_equal(kind_of(mapping_of(path)), BT_IMAGE_UNREADABLE);
    unlink(path);
    assert_int_equal(mkfifo(path, 0600), 0);
    assert_int_equal(kind_of(mapping_of(path)), BT_IMAGE_UNREADABLE);
    struct bt_error error;
    assert_null(bt_image_open(path, &error));
    assert_contains(error.message, "not a regular file");

    struct bt_mapping generated = {.pid = ENDED_PROCESS, .path = "/memfd:doublemapper (deleted)"};
    assert_int_equal(kind_of(generated), BT_IMAGE_ANONYMOUS);
}

UNIT_TEST(an_image_is_shared_until_its_file_is_overwritten)
{
    SCRATCH_FILE *path = scratch_file();
    write_own_file(path);
    struct bt_image_cache *cache = bt_image_cache_create();
    struct bt_mapping mapping = mapping_of(path);
    BT_AUTO_IMAGE *first = bt_image_cache_get(cache, &mapping);
    BT_AUTO_IMAGE *same = bt_image_cache_get(cache, &mapping);
    assert_ptr_equal(first, same);
    write_own_file(path);
    assert_true(bt_image_is_intact(first));

    assert_int_equal(truncate(path, first->size + 1), 0);
    BT_AUTO_IMAGE *other = bt_image_cache_get(cache, &mapping);
    assert_ptr_not_equal(first, other);
    assert_false(bt_image_is_intact(first));
    bt_image_cache_destroy(cache);
}

UNIT_TEST(endless_new_binaries_do_not_use_up_descriptors)
{
    SCRATCH_FILE *path = scratch_file();
    write_own_file(path);
    size_t before = open_descriptors();
    struct bt_image_cache *cache = bt_image_cache_create();
    struct bt_mapping mapping = mapping_of(path);
    struct bt_image *held = bt_image_cache_get(cache, &mapping);
    for (int round = 0; round < 500; round++) {
        mapping.device++;
        BT_AUTO_IMAGE *image = bt_image_cache_get(cache, &mapping);
        assert_int_equal(image->kind, BT_IMAGE_ELF);
    }
    assert_in_range(open_descriptors() - before, 2, 64);
    bt_image_cache_release_unused(cache);
    assert_int_equal(open_descriptors(), before + 1);
    bt_image_cache_destroy(cache);
    assert_true(bt_image_is_intact(held));
    bt_image_release(held);
    assert_int_equal(open_descriptors(), before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_file_that_was_mapped_will_do),
        cmocka_unit_test(what_is_no_binary_is_not_waited_for),
        cmocka_unit_test(an_image_is_shared_until_its_file_is_overwritten),
        cmocka_unit_test(endless_new_binaries_do_not_use_up_descriptors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
