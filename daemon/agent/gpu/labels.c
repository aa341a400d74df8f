#include "daemon/agent/gpu/labels.h"

#include <stdlib.h>
#include <string.h>

#define MOST_WORDS (1U << 17)

uint16_t bt_label_length(const char *text, size_t most)
{
    size_t length = text ? strnlen(text, most < 256 ? most : 256) : 0;
    if (length <= BT_WIRE_LONGEST_LABEL)
        return (uint16_t)length;
    /* Not within a character of UTF-8. */
    for (length = BT_WIRE_LONGEST_LABEL; length && (text[length] & 0xc0) == 0x80;)
        length--;
    return (uint16_t)length;
}

bool bt_labels_reserve(struct bt_labels *labels, uint32_t words)
{
    uint32_t capacity = labels->capacity ? labels->capacity : 32;
    while (capacity - labels->count < words && capacity <= MOST_WORDS)
        capacity *= 2;
    if (capacity == labels->capacity)
        return true;
    void *grown =
        capacity <= MOST_WORDS ? realloc(labels->words, capacity * sizeof *labels->words) : NULL;
    if (!grown)
        return false;
    labels->words = grown;
    labels->capacity = capacity;
    return true;
}

bool bt_labels_add(struct bt_labels *labels, struct bt_wire_label label, const char *text)
{
    uint32_t words = bt_wire_label_words(label);
    if (!bt_labels_reserve(labels, words))
        return false;
    union bt_label_word *added = labels->words + labels->count;
    added[words - 1].bits = 0;
    added->label = label;
    if (label.length)
        memcpy(added + 1, text, label.length);
    labels->count += words;
    return true;
}

void bt_labels_deinit(struct bt_labels *labels)
{
    free(labels->words);
    *labels = (struct bt_labels){0};
}

bool bt_open_labels_follow(struct bt_open_labels *open, struct bt_wire_label label,
                           const char *text, bool has_room)
{
    if (label.kind == BT_LABEL_END) {
        bool is_kept = !open->left_out && open->depth;
        if (is_kept)
            open->list.count = open->starts[--open->depth];
        open->left_out -= open->left_out > 0;
        return is_kept;
    }
    uint32_t start = open->list.count;
    if (!has_room || open->left_out || open->depth == BT_WIRE_DEEPEST_LABEL ||
        !bt_labels_add(&open->list, (struct bt_wire_label){BT_LABEL_OPEN, .length = label.length},
                       text)) {
        open->left_out++;
        return false;
    }
    open->starts[open->depth++] = start;
    return true;
}
