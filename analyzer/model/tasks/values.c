#include "analyzer/model/tasks/values.h"

#include <inttypes.h>

void bt_values_list(const struct bt_capture *capture, uint32_t last, bt_ids *ids)
{
    size_t count = 0;
    for (uint32_t id = last; id; id = bt_argument_at(capture, id)->previous)
        count++;
    bt_array_resize(ids, ids->count + count);
    for (size_t i = ids->count; last; last = bt_argument_at(capture, last)->previous)
        ids->items[--i] = last;
}

static bool continues_character(char byte)
{
    return ((uint8_t)byte & 0xc0) == 0x80;
}

void bt_value_spell(bt_buffer *text, const struct bt_capture *capture, uint32_t id, size_t longest)
{
    const struct bt_argument *value = bt_argument_at(capture, id);
    if (value->type == BT_ARGUMENT_INTEGER) {
        bt_buffer_add_format(text, "%" PRId64, value->integer);
        return;
    }
    const char *whole = bt_string_at(capture, value->text);
    const char *quote = value->type == BT_ARGUMENT_REAL ? "" : "\"";
    size_t length = strlen(whole), head = length, tail = length;
    if (length > longest) {
        for (head = longest / 3; head && continues_character(whole[head]);)
            head--;
        for (tail = length - longest / 3 * 2; continues_character(whole[tail]);)
            tail++;
    }
    bt_buffer_add_text(text, quote);
    bt_buffer_add(text, whole, head);
    bt_buffer_add_format(text, "%s%s%s", head < tail ? "..." : "", whole + tail, quote);
}

void bt_values_spell(bt_buffer *text, const struct bt_capture *capture, uint32_t last, size_t most,
                     size_t longest)
{
    bt_ids ids = {0};
    bt_values_list(capture, last, &ids);
    for (size_t i = 0; i < BT_MIN(ids.count, most); i++) {
        bt_buffer_add_format(text, "%s%s ", i ? ", " : "",
                             bt_string_at(capture, bt_argument_at(capture, ids.items[i])->name));
        bt_value_spell(text, capture, ids.items[i], longest);
    }
    if (ids.count > most)
        bt_buffer_add_format(text, " and %zu more", ids.count - most);
    bt_array_deinit(&ids);
}

const char *bt_values_first_text(const struct bt_capture *capture, uint32_t last)
{
    const char *first = NULL;
    for (; last; last = bt_argument_at(capture, last)->previous) {
        const struct bt_argument *value = bt_argument_at(capture, last);
        const char *key = bt_string_at(capture, value->name);
        if (value->type == BT_ARGUMENT_TEXT && value->text && strcmp(key, BT_KEY_BEGUN_BY) != 0 &&
            strcmp(key, BT_KEY_ENDED_BY) != 0)
            first = bt_string_at(capture, value->text);
    }
    return first;
}
