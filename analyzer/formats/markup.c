#include "analyzer/formats/markup.h"

#include "common/base/text.h"

#include <ctype.h>

static const struct {
    const char *text;
    const char *written;
} replacements[] = {
    {"&", "&amp;"},
    {"<", "&lt;"},
    {">", "&gt;"},
    {"\"", "&quot;"},
    /* U+FFFE and U+FFFF are valid in UTF-8, but not in XML. */
    {"\xef\xbf\xbe", "\\xef\\xbf\\xbe"},
    {"\xef\xbf\xbf", "\\xef\\xbf\\xbf"},
};

void bt_markup_add_shown(bt_buffer *output, const char *text)
{
    BT_AUTO_FREE char *printable = bt_text_printable(text);
    for (const char *next = printable; *next;) {
        size_t plain = strcspn(next, "&<>\"\xef"), i = 0;
        bt_buffer_add(output, next, plain);
        next += plain;
        while (i < BT_COUNT_OF(replacements) && !bt_text_starts_with(next, replacements[i].text))
            i++;
        if (i < BT_COUNT_OF(replacements)) {
            bt_buffer_add_text(output, replacements[i].written);
            next += strlen(replacements[i].text);
        } else if (*next) {
            bt_array_push(output, (uint8_t)*next++);
        }
    }
}

void bt_markup_add_exact(bt_buffer *output, const char *text)
{
    for (const char *backslash; (backslash = strstr(text, "\\x")); text = backslash + 1) {
        BT_AUTO_FREE char *before = bt_format("%.*s\\x5c", (int)(backslash - text), text);
        bt_markup_add_shown(output, before);
    }
    bt_markup_add_shown(output, text);
}

const char *bt_markup_unescape(const char *text, bt_buffer *scratch)
{
    if (!strstr(text, "\\x"))
        return text;
    scratch->count = 0;
    while (*text) {
        bool is_escape = bt_text_starts_with(text, "\\x") && isxdigit((uint8_t)text[2]) &&
                         isxdigit((uint8_t)text[3]);
        long byte = is_escape ? strtol((char[]){text[2], text[3], 0}, NULL, 16) : 0;
        bt_array_push(scratch, (uint8_t)(byte ? byte : *text));
        text += byte ? 4 : 1;
    }
    return bt_buffer_text(scratch);
}
