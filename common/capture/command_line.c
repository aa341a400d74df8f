#include "common/capture/command_line.h"

#include "common/base/text.h"

char *bt_command_line_join(const bt_texts *words)
{
    bt_buffer line = {0};
    bt_array_for_each(word, words) {
        BT_AUTO_FREE char *quoted = bt_text_shell_word(*word);
        bt_buffer_add_format(&line, "%s%s", line.count ? " " : "", quoted);
    }
    return bt_buffer_take_text(&line);
}

void bt_command_line_split(const char *line, bt_texts *words)
{
    while (*(line += strspn(line, " "))) {
        bt_buffer word = {0};
        for (bool is_quoted = false; *line && (is_quoted || *line != ' '); line++) {
            if (*line == '\'') {
                is_quoted = !is_quoted;
                continue;
            }
            line += !is_quoted && *line == '\\' && line[1];
            bt_array_push(&word, (uint8_t)*line);
        }
        bt_array_push(words, bt_buffer_take_text(&word));
    }
}
