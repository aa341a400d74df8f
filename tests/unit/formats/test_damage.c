/* Files of each format, cut at many lengths and with bytes changed. */
#include "common/base/file.h"
#include "tests/unit/formats/generated.h"

#include <fcntl.h>
#include <zlib.h>

#define TRIES 150

static struct bt_error error;

static void write_file(const char *path, const void *bytes, size_t size)
{
    BT_AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    assert_true(fd >= 0 && bt_file_write_all(fd, bytes, size));
}

/* The export's bytes; pprof's are unpacked, so that damage reaches its own reader. */
static void make_export(const char *format, const char *path, bool unpacks, bt_buffer *bytes)
{
    BT_AUTO_CAPTURE *capture = generate_capture(5);
    export_capture(format, capture, NULL, path);
    assert_true(bt_file_read(path, UINT32_MAX, bytes, &error));
    if (!unpacks)
        return;
    bt_array_resize(bytes, 1 << 20);
    gzFile file = gzopen(path, "rb");
    bytes->count = gzfread(bytes->items, 1, bytes->count, file);
    assert_int_equal(gzclose(file), Z_OK);
}

static bool names_place(const char *message)
{
    return strstr(message, "byte") || strstr(message, "line ");
}

static void assert_every_cut_is_told(const char *format, const char *path, bool unpacks)
{
    BT_AUTO_BUFFER bytes = {0};
    make_export(format, path, unpacks, &bytes);
    for (uint64_t seed = 0, i = 0; i < TRIES; i++) {
        size_t size = i < 30 ? i : (size_t)random_below(&seed, bytes.count - 2);
        write_file("cut", bytes.items, size);
        BT_AUTO_CAPTURE *capture = bt_open_capture("cut", NULL, &error);
        const char *message = error.message;
        if (capture)
            message = capture->info.warnings.count ? capture->info.warnings.items[0] : "nothing";
        if (!names_place(message) || (capture && !strstr(message, "cut short")))
            fail_msg("%s cut to %zu bytes says: %s", path, size, message);
    }
}

UNIT_TEST(a_cut_file_never_passes_for_a_whole_one)
{
    assert_every_cut_is_told("xml", "whole.xml", false);
    assert_every_cut_is_told("xml", "whole.xml.gz", false);
    assert_every_cut_is_told("chrome", "whole.json", false);
    assert_every_cut_is_told("folded", "whole.folded.gz", false);
    assert_every_cut_is_told("pprof", "whole.pb.gz", false);
    assert_every_cut_is_told("pprof", "whole.pb", true);
}

/* Whatever still opens must be a capture that keeps all the rules, as the .trail reader checks. */
UNIT_TEST(a_changed_file_gives_an_error_or_a_sound_capture)
{
    for (const char **format = (const char *[]){"xml", "chrome", "folded", "pprof", NULL}; *format;
         format++) {
        BT_AUTO_BUFFER bytes = {0};
        make_export(*format, "whole", true, &bytes);
        size_t opened = 0;
        for (uint64_t seed = 0, i = 0; i < TRIES; i++) {
            uint8_t *byte = &bytes.items[random_below(&seed, bytes.count)], original = *byte;
            *byte = (uint8_t)(i % 2 ? '0' + random_below(&seed, 10) : random_below(&seed, 256));
            write_file("changed", bytes.items, bytes.count);
            *byte = original;
            BT_AUTO_CAPTURE *capture = bt_open_capture("changed", NULL, &error);
            if (!capture) {
                assert_true(names_place(error.message));
            } else if (opened++ % 8 == 0) {
                export_capture("trail", capture, NULL, "saved");
                BT_AUTO_CAPTURE *saved = open_capture("saved");
                assert_int_equal(saved->info.warnings.count, capture->info.warnings.count);
            }
        }
        assert_true(opened > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_file_never_passes_for_a_whole_one),
        cmocka_unit_test(a_changed_file_gives_an_error_or_a_sound_capture),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
