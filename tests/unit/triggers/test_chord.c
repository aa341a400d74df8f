/* Chords as people write them. */
#include "common/base/memory.h"
#include "daemon/triggers/chord.h"
#include "tests/unit/unit.h"

#include <linux/input-event-codes.h>

static struct bt_error error;

UNIT_TEST(spellings_come_to_one_chord)
{
    static const struct {
        const char *written;
        const char *shown;
        const char *keysym;
        unsigned code;
    } cases[] = {
        {"ctrl+shift+t", "Ctrl+Shift+T", "t", KEY_T},
        {" Shift + CONTROL + T\r\n", "Ctrl+Shift+T", "t", KEY_T},
        {"win-alt-0", "Alt+Super+0", "0", KEY_0},
        {"ctrl+m", "Ctrl+M", "m", KEY_M},
        {"ctrl+L", "Ctrl+L", "l", KEY_L},
        {"f12", "F12", "F12", KEY_F12},
        {"scroll_lock", "ScrollLock", "Scroll_Lock", KEY_SCROLLLOCK},
    };
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        struct bt_chord chord, again;
        assert_true(bt_chord_parse(cases[i].written, &chord, &error));
        assert_string_equal(chord.text, cases[i].shown);
        assert_string_equal(chord.keysym, cases[i].keysym);
        assert_int_equal(chord.code, cases[i].code);
        assert_true(bt_chord_parse(chord.text, &again, &error));
        assert_memory_equal(&again, &chord, sizeof chord);
    }
}

UNIT_TEST(mistakes_are_named)
{
    static const char *const cases[][2] = {
        {"", "has no key"},
        {"Ctrl+Shift", "has no key"},
        {"Ctrl+A+B", "followed by one key"},
        {"Strg+T", "followed by one key"},
        {"Ctrl+F13", "unknown key"},
        {"Ctrl+\x1b", "\"Ctrl+\\x1b\" has an unknown key"},
    };
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        struct bt_chord chord;
        assert_false(bt_chord_parse(cases[i][0], &chord, &error));
        assert_contains(error.message, cases[i][1]);
    }
}

UNIT_TEST(a_desktops_words_give_the_keys)
{
    static const char *const cases[][2] = {
        {"Press <Shift><Control>t", "Ctrl+Shift+T"},
        {"<ctrl><shift>t drücken", "Ctrl+Shift+T"},
        {"Pulse <Super>F9 o <Primary>comma", "Super+F9 or Ctrl+comma"},
        {"按<Alt>Page_Up。", "Alt+PageUp"},
        {"Press F10", "F10"},
        {"Press <Control><Hyper>t", "Ctrl+<Hyper>t"},
        {"Press XF86Launch1", "Press XF86Launch1"},
        {"Strg+Umschalt+F9, Meta+T", "Strg+Umschalt+F9, Meta+T"},
    };
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        BT_AUTO_FREE char *keys = bt_chord_from_description(cases[i][0]);
        assert_string_equal(keys, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_come_to_one_chord),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(a_desktops_words_give_the_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
