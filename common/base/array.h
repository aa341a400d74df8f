/* The growable array. `BT_ARRAY(struct row) rows = {0};` is empty and ready.
 *
 * The macros take a pointer to the array and evaluate it more than once. Growing moves the items.
 */
#pragma once

#include "common/base/memory.h"

#include <string.h>

#define BT_ARRAY(type)                                                                             \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

void *bt_array_grow(void *items, size_t *capacity, size_t wanted,
                    size_t item_size) BT_RETURNS_NONNULL;

static inline void *bt_array_room(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    return items && wanted <= *capacity ? items : bt_array_grow(items, capacity, wanted, item_size);
}

/* Makes room for `wanted` items in all. */
#define bt_array_reserve(array, wanted)                                                            \
    ((void)((array)->items = bt_array_room((array)->items, &(array)->capacity, (wanted),           \
                                           sizeof *(array)->items)))

/* Appends a value, which may be a compound literal. */
#define bt_array_push(array, ...)                                                                  \
    do {                                                                                           \
        __typeof__(*(array)->items) pushed_ = (__VA_ARGS__);                                       \
        bt_array_reserve(array, (array)->count + 1);                                               \
        (array)->items[(array)->count++] = pushed_;                                                \
    } while (0)

/* Sets the count. New items are zeroed. */
#define bt_array_resize(array, new_count)                                                          \
    do {                                                                                           \
        size_t count_ = (new_count);                                                               \
        bt_array_reserve(array, count_);                                                           \
        if (count_ > (array)->count)                                                               \
            memset((array)->items + (array)->count, 0,                                             \
                   (count_ - (array)->count) * sizeof *(array)->items);                            \
        (array)->count = count_;                                                                   \
    } while (0)

/* Removes `number` items from `index` on, and keeps the order of the rest. */
#define bt_array_remove(array, index, number)                                                      \
    do {                                                                                           \
        size_t index_ = (index), number_ = (number);                                               \
        (array)->count -= number_;                                                                 \
        if ((array)->count > index_)                                                               \
            memmove((array)->items + index_, (array)->items + index_ + number_,                    \
                    ((array)->count - index_) * sizeof *(array)->items);                           \
    } while (0)

#define bt_array_sort(array, compare)                                                              \
    do {                                                                                           \
        if ((array)->count > 1)                                                                    \
            qsort((array)->items, (array)->count, sizeof *(array)->items, compare);                \
    } while (0)

/* Declares `item`, a pointer to each element in turn. The array must not grow meanwhile. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define bt_array_for_each(item, array)                                                             \
    for (__typeof__(*(array)->items) *item = (array)->items;                                       \
         (array)->count && item < (array)->items + (array)->count; item++)

/* How many items satisfy `is_before`, an expression of the pointer `item`. Those must come first.
 */
#define bt_array_bisect(item, array, is_before)                                                    \
    __extension__({                                                                                \
        size_t low_ = 0;                                                                           \
        for (size_t high_ = (array)->count; low_ < high_;) {                                       \
            size_t middle_ = low_ + (high_ - low_) / 2;                                            \
            const __typeof__(*(array)->items) *item = &(array)->items[middle_];                    \
            if (is_before)                                                                         \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })
/* NOLINTEND(bugprone-macro-parentheses) */

#define bt_array_last(array) ((array)->items[(array)->count - 1])

/* Frees the storage (not what the items point to) and leaves the array empty. */
#define bt_array_deinit(array)                                                                     \
    do {                                                                                           \
        free((array)->items);                                                                      \
        (array)->items = NULL;                                                                     \
        (array)->count = (array)->capacity = 0;                                                    \
    } while (0)

/* An array of strings that it owns. */
typedef BT_ARRAY(char *) bt_texts;

/* Appends a copy. */
void bt_texts_add(bt_texts *texts, const char *text);
/* The same, unless the text is there already. */
void bt_texts_add_once(bt_texts *texts, const char *text);
bool bt_texts_contain(const bt_texts *texts, const char *text);
void bt_texts_deinit(bt_texts *texts);
