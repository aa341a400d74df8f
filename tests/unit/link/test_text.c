/* What users type, and what peers send, on its way into C values. */
#include "common/link/address.h"
#include "common/link/pairing.h"
#include "common/link/wire.h"
#include "tests/unit/unit.h"

UNIT_TEST(each_address_has_one_spelling)
{
    static const char *const cases[][2] = {
        {"192.0.2.7", "192.0.2.7"},
        {"192.0.2.7:7311", "192.0.2.7"},
        {"Board.Local:7400", "board.local:7400"},
        {"::1", "::1"},
        {"[0:0::0001]", "::1"},
        {"[2001:DB8::1]:65535", "[2001:db8::1]:65535"},
        {"FE80::1%enP4", "fe80::1%enP4"},
        {":0", ":0"},
        {"", ""},
    };
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        for (size_t spelling = 0; spelling < 2; spelling++) {
            struct bt_address address;
            struct bt_error error;
            assert_true(bt_address_parse(cases[i][spelling], &address, &error));
            assert_string_equal(bt_address_show_short(&address).text, cases[i][1]);
        }
    }
}

UNIT_TEST(a_bad_address_is_named_printably)
{
    char too_long[257] = "";
    memset(too_long, 'a', sizeof too_long - 1);
    const char *const cases[] = {"host:",  "host:65536", "host:-1",  "[::1",    "[::1]7400",
                                 "a host", "user@host",  "http://a", "\x1b[2J", too_long};
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        struct bt_address address;
        struct bt_error error;
        assert_false(bt_address_parse(cases[i], &address, &error));
        assert_contains(error.message, "is not an address");
        assert_null(strchr(error.message, '\x1b'));
    }
}

UNIT_TEST(a_code_reads_back_however_it_is_typed)
{
    static const char *const spellings[] = {
        "01ABC-DEFGH-JKMNP-QRST1",
        "olabcdefghjkmnpqrsti\r\n",
        "\xef\xbb\xbf 'OIABC DEFGH\xe2\x80\x93JKMNP\xc2\xa0QRSTL'",
    };
    struct bt_code code;
    struct bt_error error;
    for (size_t i = 0; i < BT_COUNT_OF(spellings); i++) {
        assert_true(bt_code_parse(spellings[i], &code, &error));
        BT_AUTO_FREE char *shown = bt_code_show(&code);
        assert_string_equal(shown, spellings[0]);
    }
    assert_false(bt_code_parse("01ABC-DEFGH-JKMNP-QRST", &code, &error));
    assert_false(bt_code_parse("01ABC-DEFGH-JKMNP-QRST12", &code, &error));
    assert_contains(error.message, "21 letters and digits");
    assert_null(strstr(error.message, "01ABC"));
}

/* The odds that 2,000 fair codes miss a character in some place are below one in 10^24. */
UNIT_TEST(every_place_of_a_code_holds_five_bits)
{
    bool seen[BT_CODE_LENGTH][128] = {0};
    size_t count = 0;
    for (int round = 0; round < 2000; round++) {
        struct bt_code code, parsed;
        struct bt_error error;
        assert_true(bt_code_make(&code, &error));
        assert_true(bt_code_parse(code.characters, &parsed, &error));
        assert_string_equal(parsed.characters, code.characters);
        for (size_t i = 0; i < BT_CODE_LENGTH; i++) {
            count += !seen[i][(unsigned char)code.characters[i]];
            seen[i][(unsigned char)code.characters[i]] = true;
        }
    }
    assert_int_equal(count, 32 * BT_CODE_LENGTH);
}

UNIT_TEST(options_cross_the_wire_and_are_checked)
{
    struct bt_recording_options sent = {.rate = 50,
                                        .window = BT_SECOND,
                                        .memory = 1 << 20,
                                        .after = 3,
                                        .sampler = BT_SAMPLER_TIMER,
                                        .trigger_frame = 4,
                                        .trigger_zone = {"Codec::decode", 5},
                                        .trigger_busy = 6,
                                        .gpu = true,
                                        .wait_stacks = true,
                                        .save_on_exit = true},
                                got;
    bt_texts_add(&sent.events, "cycles");
    bt_texts_add(&sent.timed_functions, "libz.so:inflate*");
    bt_texts_add(&sent.frame_functions, "draw");
    Bt__Wire__Options message = bt_wire_from_options(&sent);
    struct bt_error error;
    bt_recording_options_init(&got);
    assert_true(bt_wire_to_options(&message, &got, &error));
    assert_true(got.rate == 50 && got.window == BT_SECOND && got.memory == 1 << 20 &&
                got.after == 3 && got.sampler == BT_SAMPLER_TIMER && got.trigger_frame == 4 &&
                got.trigger_zone.longer_than == 5 && got.wait_stacks && got.save_on_exit &&
                !got.no_agent && bt_texts_contain(&got.events, "cycles"));
    assert_string_equal(got.trigger_zone.name, "Codec::decode");
    assert_true(got.trigger_busy == 6 && got.gpu && !got.itt &&
                bt_texts_contain(&got.timed_functions, "libz.so:inflate*") &&
                bt_texts_contain(&got.frame_functions, "draw"));

    bt_texts notes = {0};
    bt_wire_note_ignored_options(&message, bt_wire_last_option(), &notes);
    assert_int_equal(notes.count, 0);
    bt_wire_note_ignored_options(&message, 0, &notes);
    assert_int_equal(notes.count, 4);
    assert_contains(notes.items[1], "--time is not supported");
    bt_texts_deinit(&notes);

    message.rate = -1;
    assert_false(bt_wire_to_options(&message, &got, &error));
    assert_contains(error.message, "--rate");
    bt_wire_options_deinit(&message);
    bt_recording_options_deinit(&sent);
    bt_recording_options_deinit(&got);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_address_has_one_spelling),
        cmocka_unit_test(a_bad_address_is_named_printably),
        cmocka_unit_test(a_code_reads_back_however_it_is_typed),
        cmocka_unit_test(every_place_of_a_code_holds_five_bits),
        cmocka_unit_test(options_cross_the_wire_and_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
