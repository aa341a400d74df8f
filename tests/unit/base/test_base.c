/* The map against a plain array, and the parsers and printers against known answers. */
#include "common/base/cursor.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <unistd.h>

static struct bt_error error;

UNIT_TEST(the_map_agrees_with_an_array)
{
    enum {
        KEYS = 300
    };
    uint64_t expected[KEYS] = {0}, seed = 1;
    struct bt_map map = {0};
    for (uint64_t step = 1; step < 20000; step++) {
        uint64_t key = random_below(&seed, KEYS);
        expected[key] = random_below(&seed, 3) ? step : 0;
        if (expected[key])
            bt_map_put(&map, key << 40, step);
        else
            bt_map_remove(&map, key << 40);
        size_t present = 0;
        for (key = 0; step % 50 == 0 && key < KEYS; key++) {
            assert_int_equal(bt_map_get(&map, key << 40), expected[key]);
            present += expected[key] != 0;
        }
        assert_true(step % 50 || present == map.count);
    }
    bt_map_deinit(&map);
}

UNIT_TEST(a_cursor_fails_for_good_at_its_end)
{
    struct bt_cursor cursor = bt_cursor_over("\x01\x02\x80\x01name", 8);
    cursor.big_endian = true;
    assert_int_equal(bt_cursor_u16(&cursor), 0x102);
    assert_int_equal(bt_cursor_varint(&cursor), 128);
    assert_string_equal(bt_cursor_text(&cursor), "");
    assert_true(cursor.failed);
    bt_cursor_seek(&cursor, 0);
    assert_int_equal(bt_cursor_u8(&cursor), 0);
}

UNIT_TEST(durations_and_sizes_are_read_as_typed)
{
    const struct {
        const char *text;
        int64_t value;
    } durations[] = {
        {"250us", 250000},
        {"250µs", 250000},
        {"33ms", 33000000},
        {"1.5s", 1500000000},
        {"2 MIN", 120000000000},
        {"0", 0},
        {"5", -1},
        {"-1s", -1},
        {"1e3s", -1},
        {"infs", -1},
        {"", -1},
        {"1,5s", -1},
        {"99999999999h", -1},
    };
    for (size_t i = 0; i < BT_COUNT_OF(durations); i++) {
        int64_t value = -1;
        assert_int_equal(bt_parse_duration(durations[i].text, &value, &error),
                         durations[i].value >= 0);
        assert_int_equal(value, durations[i].value);
    }
    uint64_t size = 0;
    assert_true(bt_parse_size("1.5MiB", &size, &error));
    assert_int_equal(size, 3 << 19);
    assert_false(bt_parse_size("32Q", &size, &error));
    assert_contains(error.message, "'32Q'");
}

UNIT_TEST(the_ends_of_a_short_range_are_told_apart)
{
    assert_string_equal(bt_show_range(250000000, 1500000000).text, "250 ms to 1.50 s");
    assert_string_equal(bt_show_range(11790614000, 11823715000).text, "11.791 s to 11.824 s");
    assert_string_equal(bt_show_range(12000000301, 12000000302).text,
                        "12.000000301 s to 12.000000302 s");
}

UNIT_TEST(numbers_are_shown_short)
{
    assert_string_equal(bt_show_duration(999).text, "999 ns");
    assert_string_equal(bt_show_duration(999600).text, "1.00 ms");
    assert_string_equal(bt_show_duration(16666667).text, "16.7 ms");
    assert_string_equal(bt_show_size(3 << 19).text, "1.50 MiB");
    assert_string_equal(bt_show_count(1234567).text, "1,234,567");
    assert_string_equal(bt_show_exact(0.1).text, "0.1");
    assert_string_equal(bt_show_exact(1e18).text, "1000000000000000000");
}

UNIT_TEST(text_cannot_steer_a_terminal_or_break_json)
{
    const char *hostile = "\x1b[2J\"é\\\xc2\x9b\xed\xa0\x80\xf0";
    BT_AUTO_FREE char *printable = bt_text_printable(hostile);
    assert_string_equal(printable, "\\x1b[2J\"é\\\\xc2\\x9b\\xed\\xa0\\x80\\xf0");
    BT_AUTO_BUFFER json = {0};
    bt_text_add_json(&json, hostile);
    assert_string_equal(bt_buffer_text(&json),
                        "\"\\u001b[2J\\\"é\\\\\\u009b\\ufffd\\ufffd\\ufffd\\ufffd\"");
}

UNIT_TEST(a_file_is_replaced_only_when_asked)
{
    char folder[] = "/tmp/backtrail-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    BT_AUTO_FREE char *path = bt_format("%s/file", folder);
    BT_AUTO_BUFFER contents = {0};
    assert_true(bt_file_save(path, "old", 3, 0600, false, &error));
    assert_false(bt_file_save(path, "lost", 4, 0600, false, &error));
    assert_int_equal(error.code, EEXIST);
    assert_true(bt_file_read(path, 3, &contents, &error));
    assert_true(bt_file_save(path, "newer", 5, 0600, true, &error));
    assert_false(bt_file_read(path, 4, &contents, &error));
    assert_true(bt_file_read(path, 5, &contents, &error));
    assert_string_equal(bt_buffer_text(&contents), "oldnewer");
    assert_int_equal(unlink(path), 0);
    assert_int_equal(rmdir(folder), 0); /* so no temporary file was left */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_map_agrees_with_an_array),
        cmocka_unit_test(a_cursor_fails_for_good_at_its_end),
        cmocka_unit_test(durations_and_sizes_are_read_as_typed),
        cmocka_unit_test(the_ends_of_a_short_range_are_told_apart),
        cmocka_unit_test(numbers_are_shown_short),
        cmocka_unit_test(text_cannot_steer_a_terminal_or_break_json),
        cmocka_unit_test(a_file_is_replaced_only_when_asked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
