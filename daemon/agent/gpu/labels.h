/* Lists of a program's debug labels, in the form that they have on the wire. No function here
 * locks anything. */
#pragma once

#include "daemon/agent/gpu/wire.h"

#include <stdbool.h>
#include <stddef.h>

union bt_label_word {
    struct bt_wire_label label;
    uint64_t bits;
};

/* All zeros is empty. */
struct bt_labels {
    union bt_label_word *words;
    uint32_t count;
    uint32_t capacity;
};

#define bt_for_each_label(word, labels)                                                            \
    for (__typeof__(*(labels)->words) *(word) = (labels)->words;                                   \
         (labels)->count && (word) < (labels)->words + (labels)->count;                            \
         (word) += bt_wire_label_words((word)->label))

/* The text of a label in a list. It is not terminated. */
static inline const char *bt_label_text(const union bt_label_word *word)
{
    return (const char *)(word + 1);
}

/* How much of a text is kept that ends after `most` bytes, if not before. NULL is empty. */
uint16_t bt_label_length(const char *text, size_t most);

/* Makes room for so many more words. This and the next fail when memory or a limit runs out. */
bool bt_labels_reserve(struct bt_labels *labels, uint32_t words);
bool bt_labels_add(struct bt_labels *labels, struct bt_wire_label label, const char *text);
void bt_labels_deinit(struct bt_labels *labels);

/* The labels that are open on a queue. All zeros is empty. */
struct bt_open_labels {
    struct bt_labels list; /* each is BT_LABEL_OPEN */
    uint32_t starts[BT_WIRE_DEEPEST_LABEL];
    uint32_t depth;
    uint32_t left_out; /* within the innermost that is kept */
};

/* Takes note of a beginning or an end. False when that is to be left out: it is too deep, it ends
 * nothing, or `has_room` is false for a beginning. */
bool bt_open_labels_follow(struct bt_open_labels *open, struct bt_wire_label label,
                           const char *text, bool has_room);
