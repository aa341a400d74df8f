#include "common/base/text.h"

uint32_t bt_text_next_character(const char **text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return BT_INVALID_CHARACTER;

    unsigned length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t character = bytes[0] & (0x7fU >> length);
    for (unsigned i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return BT_INVALID_CHARACTER;
        character = character << 6 | (bytes[i] & 0x3fU);
    }
    bool is_surrogate = character >= 0xd800 && character <= 0xdfff;
    if (character < smallest[length] || character > 0x10ffff || is_surrogate)
        return BT_INVALID_CHARACTER;
    *text += length - 1;
    return character;
}

static bool steers_display(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

void bt_text_add_printable(bt_buffer *output, const char *text)
{
    while (*text) {
        const char *start = text;
        uint32_t character = bt_text_next_character(&text);
        if (character != BT_INVALID_CHARACTER && !steers_display(character)) {
            bt_buffer_add(output, start, (size_t)(text - start));
            continue;
        }
        for (; start < text; start++)
            bt_buffer_add_format(output, "\\x%02x", (uint8_t)*start);
    }
}

char *bt_text_printable(const char *text)
{
    bt_buffer output = {0};
    bt_text_add_printable(&output, text);
    return bt_buffer_take_text(&output);
}

void bt_text_add_json(bt_buffer *output, const char *text)
{
    bt_array_push(output, '"');
    while (*text) {
        const char *start = text;
        uint32_t character = bt_text_next_character(&text);
        if (character == BT_INVALID_CHARACTER)
            bt_buffer_add_text(output, "\\ufffd");
        else if (steers_display(character))
            bt_buffer_add_format(output, "\\u%04x", character);
        else if (character == '"' || character == '\\')
            bt_buffer_add(output, (char[]){'\\', *start}, 2);
        else
            bt_buffer_add(output, start, (size_t)(text - start));
    }
    bt_array_push(output, '"');
}

char *bt_text_shell_word(const char *text)
{
    bool needs_quotes = !*text || strpbrk(text, " \t\n!\"#$&'()*;<>?[\\]^`{|}~");
    if (!needs_quotes)
        return bt_copy_text(text);
    bt_buffer word = {0};
    bt_array_push(&word, '\'');
    for (; *text; text++) {
        if (*text == '\'')
            bt_buffer_add_text(&word, "'\\'");
        bt_buffer_add(&word, text, 1);
    }
    bt_array_push(&word, '\'');
    return bt_buffer_take_text(&word);
}

bool bt_text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool bt_text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}
