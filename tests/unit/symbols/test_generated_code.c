#include "common/symbols/jit/generated_code.h"
#include "tests/unit/symbols/jitdump_records.h"
#include "tests/unit/symbols/own_file.h"

#include <fcntl.h>

#define AUTO_CODE BT_CLEANUP(bt_generated_code_deinit) struct bt_generated_code
#define LATEST (INT64_MAX - 1)

static struct bt_lifetime lifetime;

static struct bt_image *own_generated_code(void)
{
    struct bt_image *image = bt_image_create(BT_IMAGE_ANONYMOUS, "", NULL);
    image->fd = open("/tmp", O_PATH);
    image->inner_pid = getpid();
    return image;
}

static void write_to(const char *path, int flags, const void *bytes, size_t size)
{
    BT_AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | flags, 0600);
    assert_true(bt_file_write_all(fd, bytes, size));
}

#define WRITE_TEXT(path, flags, text) write_to(path, flags, text, strlen(text))

/* `when` is both the time and the map's size. */
static const char *name_at(const struct bt_generated_code *code, uint64_t address, int64_t when)
{
    const char *name =
        bt_generated_code_find(code, address, (struct bt_moment){when, when}, &lifetime);
    return name ? name : "";
}

UNIT_TEST(a_map_is_read_as_it_grows_and_a_name_holds_until_the_next)
{
    SCRATCH_FILE *path = bt_format("/tmp/perf-%d.map", getpid());
    BT_AUTO_IMAGE *image = own_generated_code();
    AUTO_CODE code = {0};
    WRITE_TEXT(path, O_TRUNC, "1000 100 old one\r\njunk\n\n0x2000 0x10 with prefix\n1080 1");
    bt_generated_code_read(&code, image, "");
    assert_string_equal(name_at(&code, 0x1080, LATEST), "old one");
    assert_string_equal(name_at(&code, 0x200f, LATEST), "with prefix");
    assert_string_equal(name_at(&code, 0x2010, LATEST), "");

    WRITE_TEXT(path, O_APPEND, "0 new\n");
    int64_t modified, size = bt_jit_map_size(image, &modified);
    bt_generated_code_read(&code, image, "");
    assert_string_equal(name_at(&code, 0x108f, size), "new");
    assert_int_equal(lifetime.map_size.from, size);
    assert_string_equal(name_at(&code, 0x108f, size - 1), "old one");
    assert_string_equal(name_at(&code, 0x108f, 0), "old one");
    assert_int_equal(lifetime.map_size.to, size);
    assert_string_equal(name_at(&code, 0x1090, size), "old one");
}

/* As by each `jcmd Compiler.perfmap`. */
UNIT_TEST(a_map_that_is_written_anew_is_read_from_its_start)
{
    SCRATCH_FILE *path = bt_format("/tmp/perf-%d.map", getpid());
    BT_AUTO_IMAGE *image = own_generated_code();
    AUTO_CODE code = {0};
    WRITE_TEXT(path, O_TRUNC, "1000 10 first\n");
    bt_generated_code_read(&code, image, "");
    WRITE_TEXT(path, O_TRUNC, "2000 10 other\n1000 10 first\n");
    bt_generated_code_read(&code, image, "");
    assert_string_equal(name_at(&code, 0x2000, LATEST), "other");

    AUTO_CODE of_later_process = {0};
    image->modified = INT64_MAX;
    bt_generated_code_read(&of_later_process, image, "");
    assert_string_equal(name_at(&of_later_process, 0x2000, LATEST), "");
}

UNIT_TEST(a_jitdump_names_code_by_time_and_follows_moves)
{
    SCRATCH_FILE *path = scratch_file();
    BT_AUTO_IMAGE *image = own_generated_code();
    for (uint64_t has_cpu_times = 0; has_cpu_times < 2; has_cpu_times++) {
        BT_AUTO_BUFFER dump = {0};
        add_jitdump_header(&dump, has_cpu_times);
        add_code_load(&dump, 100, 0x1000, 7, "first");
        add_code_move(&dump, 200, 0x2000, 7);
        add_code_load(&dump, 300, 0x1000, 8, "second");
        AUTO_CODE code = {0};
        write_to(path, O_TRUNC, dump.items, dump.count - 1);
        bt_generated_code_read(&code, image, path);
        assert_string_equal(name_at(&code, 0x100f, 300), "first");

        write_to(path, O_APPEND, &bt_array_last(&dump), 1);
        bt_generated_code_read(&code, image, path);
        assert_string_equal(name_at(&code, 0x100f, 300), "second");
        assert_string_equal(name_at(&code, 0x100f, 299), has_cpu_times ? "second" : "first");
        assert_string_equal(name_at(&code, 0x2000, 300), "first");
        assert_string_equal(name_at(&code, 0x1010, 300), "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_is_read_as_it_grows_and_a_name_holds_until_the_next),
        cmocka_unit_test(a_map_that_is_written_anew_is_read_from_its_start),
        cmocka_unit_test(a_jitdump_names_code_by_time_and_follows_moves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
