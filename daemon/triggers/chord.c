#include "daemon/triggers/chord.h"

#include "common/base/text.h"

#include <ctype.h>
#include <linux/input-event-codes.h>
#include <stdio.h>

const struct bt_modifier bt_modifiers[BT_MODIFIER_COUNT] = {
    {"Ctrl",
     {"Control", "Primary"},
     "CTRL",
     4,
     {"Control_L", "Control_R"},
     {KEY_LEFTCTRL, KEY_RIGHTCTRL}},
    {"Alt", {NULL}, "ALT", 8, {"Alt_L", "Alt_R"}, {KEY_LEFTALT, KEY_RIGHTALT}},
    {"Shift", {NULL}, "SHIFT", 1, {"Shift_L", "Shift_R"}, {KEY_LEFTSHIFT, KEY_RIGHTSHIFT}},
    {"Super", {"Win", "Meta"}, "LOGO", 64, {"Super_L", "Super_R"}, {KEY_LEFTMETA, KEY_RIGHTMETA}},
};

/* Within a row of the keyboard, the codes count up. */
static const struct {
    const char *characters;
    unsigned first_code;
} rows[] = {{"1234567890", KEY_1}, {"qwertyuiop", KEY_Q}, {"asdfghjkl", KEY_A}, {"zxcvbnm", KEY_Z}};

static const struct {
    const char *name;
    const char *keysym;
    unsigned code;
} named_keys[] = {
    {"F1", "F1", KEY_F1},
    {"F2", "F2", KEY_F2},
    {"F3", "F3", KEY_F3},
    {"F4", "F4", KEY_F4},
    {"F5", "F5", KEY_F5},
    {"F6", "F6", KEY_F6},
    {"F7", "F7", KEY_F7},
    {"F8", "F8", KEY_F8},
    {"F9", "F9", KEY_F9},
    {"F10", "F10", KEY_F10},
    {"F11", "F11", KEY_F11},
    {"F12", "F12", KEY_F12},
    {"Print", "Print", KEY_SYSRQ},
    {"ScrollLock", "Scroll_Lock", KEY_SCROLLLOCK},
    {"Pause", "Pause", KEY_PAUSE},
    {"Insert", "Insert", KEY_INSERT},
    {"Delete", "Delete", KEY_DELETE},
    {"Home", "Home", KEY_HOME},
    {"End", "End", KEY_END},
    {"PageUp", "Page_Up", KEY_PAGEUP},
    {"PageDown", "Page_Down", KEY_PAGEDOWN},
    {"Space", "space", KEY_SPACE},
    {"Tab", "Tab", KEY_TAB},
    {"Enter", "Return", KEY_ENTER},
    {"Backspace", "BackSpace", KEY_BACKSPACE},
    {"Escape", "Escape", KEY_ESC},
    {"Menu", "Menu", KEY_COMPOSE},
};

static unsigned modifier_bit(const char *word)
{
    for (unsigned i = 0; i < BT_MODIFIER_COUNT; i++) {
        if (strcasecmp(word, bt_modifiers[i].name) == 0)
            return 1U << i;
        for (const char *const *alias = bt_modifiers[i].aliases; *alias; alias++) {
            if (strcasecmp(word, *alias) == 0)
                return 1U << i;
        }
    }
    return 0;
}

static void add_modifiers(bt_buffer *text, unsigned modifiers)
{
    for (unsigned i = 0; i < BT_MODIFIER_COUNT; i++) {
        if (modifiers & 1U << i)
            bt_buffer_add_format(text, "%s+", bt_modifiers[i].name);
    }
}

static bool set_key(struct bt_chord *chord, const char *name, const char *keysym, unsigned code)
{
    BT_AUTO_BUFFER text = {0};
    add_modifiers(&text, chord->modifiers);
    snprintf(chord->text, sizeof chord->text, "%s%s", bt_buffer_text(&text), name);
    snprintf(chord->keysym, sizeof chord->keysym, "%s", keysym);
    chord->code = code;
    return true;
}

static bool parse_key(const char *word, struct bt_chord *chord)
{
    char lower[] = {(char)tolower((unsigned char)word[0]), 0};
    char upper[] = {(char)toupper((unsigned char)word[0]), 0};
    for (size_t i = 0; i < BT_COUNT_OF(rows) && strlen(word) == 1; i++) {
        const char *found = strchr(rows[i].characters, lower[0]);
        if (found)
            return set_key(chord, upper, lower,
                           rows[i].first_code + (unsigned)(found - rows[i].characters));
    }
    for (size_t i = 0; i < BT_COUNT_OF(named_keys); i++) {
        if (strcasecmp(word, named_keys[i].name) == 0 ||
            strcasecmp(word, named_keys[i].keysym) == 0)
            return set_key(chord, named_keys[i].name, named_keys[i].keysym, named_keys[i].code);
    }
    return false;
}

bool bt_chord_parse(const char *text, struct bt_chord *chord, struct bt_error *error)
{
    static const char separators[] = "+- \t\r\n";
    BT_AUTO_FREE char *words = bt_copy_text(text);
    BT_AUTO_FREE char *shown = bt_text_printable(text);
    *chord = (struct bt_chord){0};
    char *rest, *word = strtok_r(words, separators, &rest);
    for (; word && modifier_bit(word); word = strtok_r(NULL, separators, &rest))
        chord->modifiers |= modifier_bit(word);
    if (!word)
        return bt_fail(error, "the hotkey \"%.100s\" has no key; write it like " BT_DEFAULT_CHORD,
                       shown);
    if (strtok_r(NULL, separators, &rest))
        return bt_fail(error,
                       "the hotkey \"%.100s\" is not any of Ctrl, Alt, Shift and Super followed by "
                       "one key; write it like " BT_DEFAULT_CHORD,
                       shown);
    return parse_key(word, chord) ||
           bt_fail(error,
                   "the hotkey \"%.100s\" has an unknown key; use a letter, a digit, F1 to F12, "
                   "Print, ScrollLock, Pause, Insert, Delete, Home, End, PageUp, PageDown, Space, "
                   "Tab, Enter, Backspace, Escape or Menu",
                   shown);
}

/* `word` is one of a sentence, and is cut up. Adds nothing unless it is an accelerator of GTK's. */
static void add_accelerator(bt_buffer *text, char *word)
{
    struct bt_chord chord = {0};
    for (char *end; *word == '<' && (end = strchr(word, '>')); word = end + 1) {
        *end = 0;
        if (!modifier_bit(word + 1)) {
            *end = '>';
            break;
        }
        chord.modifiers |= modifier_bit(word + 1);
    }
    /* A bare letter or digit is taken for a word. */
    bool is_known = parse_key(word, &chord);
    if (!*word || (!chord.modifiers && *word != '<' && (!is_known || !word[1])))
        return;
    bt_buffer_add_text(text, text->count ? " or " : "");
    if (!is_known)
        add_modifiers(text, chord.modifiers);
    bt_buffer_add_text(text, is_known ? chord.text : word);
}

char *bt_chord_from_description(const char *description)
{
    static const char in_words[] =
        "<>_0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    BT_AUTO_BUFFER text = {0};
    /* KDE writes `Meta+F9`, as people do. */
    const char *rest = strchr(description, '+') ? "" : description;
    while (*(rest += strcspn(rest, in_words))) {
        BT_AUTO_FREE char *word = bt_format("%.*s", (int)strspn(rest, in_words), rest);
        rest += strlen(word);
        add_accelerator(&text, word);
    }
    return bt_copy_text(text.count ? bt_buffer_text(&text) : description);
}
