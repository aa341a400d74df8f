/* This program is its own helper, and its own sample binary. */
#include "common/base/clock.h"
#include "daemon/names/names.h"
#include "tests/unit/symbols/own_file.h"

#include <signal.h>

#define CRASH_VARIABLE "TEST_NAMES_CRASH"

struct naming {
    struct bt_names *names;
    struct bt_capture *capture;
    struct bt_image *image;
    char *path;
};

static void naming_deinit(struct naming *naming)
{
    bt_names_destroy(naming->names);
    bt_capture_destroy(naming->capture);
    bt_image_release(naming->image);
    remove_scratch_file(&naming->path);
}

#define NAMING BT_CLEANUP(naming_deinit) struct naming

static struct naming start_naming(void)
{
    struct bt_error error;
    char *path = scratch_file();
    write_own_file(path);
    return (struct naming){bt_names_create(), bt_capture_create(), bt_image_open(path, &error),
                           path};
}

static struct bt_code_address address_of(const struct naming *naming, uintptr_t function)
{
    return (struct bt_code_address){naming->image, .offset = own_offset(naming->image, function)};
}

static const char *name_of(const struct naming *naming, uintptr_t function)
{
    const struct bt_capture *capture = naming->capture;
    struct bt_code_address address = address_of(naming, function);
    uint32_t stack =
        bt_names_add_frames(naming->names, naming->capture, 0, address, BT_NAMES_OUTER_ONLY);
    const struct bt_location *location =
        bt_location_at(capture, bt_stack_at(capture, stack)->location);
    const struct bt_function *row = bt_function_at(capture, location->function);
    assert_int_equal(bt_stack_at(capture, stack)->parent, 0);
    assert_int_equal(location->offset, address.offset);
    assert_string_equal(bt_string_at(capture, bt_binary_at(capture, row->binary)->build_id),
                        naming->image->build_id);
    return bt_string_at(capture, row->name);
}

UNIT_TEST(names_outlive_the_file_and_the_helper)
{
    NAMING naming = start_naming();
    unlink(naming.path);
    assert_string_equal(name_of(&naming, (uintptr_t)bt_names_create), "bt_names_create");
    bt_names_rest(naming.names);
    assert_string_equal(name_of(&naming, (uintptr_t)bt_names_destroy), "bt_names_destroy");
    assert_int_equal(naming.capture->info.warnings.count, 0);
}

UNIT_TEST(an_overwritten_file_keeps_the_names_that_were_prepared)
{
    NAMING naming = start_naming();
    struct bt_code_address early = address_of(&naming, (uintptr_t)bt_names_create);
    bt_names_prepare(naming.names, &early, 1);
    assert_int_equal(truncate(naming.path, 100), 0);
    assert_string_equal(name_of(&naming, (uintptr_t)bt_names_create), "bt_names_create");
    assert_contains(name_of(&naming, (uintptr_t)bt_names_destroy), "+0x");
    assert_int_equal(naming.capture->info.warnings.count, 1);
    assert_contains(naming.capture->info.warnings.items[0], "overwritten");
}

UNIT_TEST(a_helper_that_keeps_crashing_leaves_addresses_and_a_warning)
{
    NAMING naming = start_naming();
    setenv(CRASH_VARIABLE, "1", true);
    const char *name = name_of(&naming, (uintptr_t)bt_names_create);
    unsetenv(CRASH_VARIABLE);
    assert_contains(name, "+0x");
    assert_int_equal(naming.capture->info.warnings.count, 1);
    assert_contains(naming.capture->info.warnings.items[0], "crashed");

    /* Other binaries do not suffer for it. */
    struct bt_error error;
    bt_image_release(naming.image);
    naming.image = bt_image_open(naming.path, &error);
    assert_string_equal(name_of(&naming, (uintptr_t)bt_names_create), "bt_names_create");
}

/* How much of the file the helper has in its memory, in KiB; -1 when it has not mapped it. */
static long resident_in_helper(const char *path)
{
    char children[64];
    assert_true(
        bt_file_read_small(children, sizeof children, "/proc/self/task/%d/children", getpid()));
    BT_AUTO_FREE char *name = bt_format("/proc/%ld/smaps", strtol(children, NULL, 10));
    BT_AUTO_BUFFER maps = {0};
    assert_true(bt_file_read(name, 16 << 20, &maps, &(struct bt_error){0}));
    const char *mapping = strstr(bt_buffer_text(&maps), path);
    return mapping ? strtol(strstr(mapping, "Rss:") + strlen("Rss:"), NULL, 10) : -1;
}

UNIT_TEST(a_helper_without_work_lets_go_of_its_files_and_answers_as_before)
{
    if (access("/proc/thread-self/children", R_OK) != 0)
        skip();
    NAMING naming = start_naming();
    assert_string_equal(name_of(&naming, (uintptr_t)bt_names_create), "bt_names_create");
    for (int64_t deadline = bt_now() + 60 * BT_SECOND; resident_in_helper(naming.path) != 0;) {
        assert_true(bt_now() < deadline);
        usleep(20000);
    }
    assert_string_equal(name_of(&naming, (uintptr_t)bt_file_read), "bt_file_read");
    assert_int_equal(naming.capture->info.warnings.count, 0);
}

int main(int argc, char **argv)
{
    if (argc > 1 && getenv(CRASH_VARIABLE))
        raise(SIGKILL);
    bt_names_run_helper_if_asked(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_outlive_the_file_and_the_helper),
        cmocka_unit_test(an_overwritten_file_keeps_the_names_that_were_prepared),
        cmocka_unit_test(a_helper_that_keeps_crashing_leaves_addresses_and_a_warning),
        cmocka_unit_test(a_helper_without_work_lets_go_of_its_files_and_answers_as_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
