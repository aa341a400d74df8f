#include "common/base/array.h"

void *bt_array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = BT_MAX(*capacity + *capacity / 2, 8);
    *capacity = BT_MAX(grown, wanted);
    return bt_reallocate(items, *capacity, item_size);
}

void bt_texts_add(bt_texts *texts, const char *text)
{
    bt_array_push(texts, bt_copy_text(text));
}

void bt_texts_add_once(bt_texts *texts, const char *text)
{
    if (!bt_texts_contain(texts, text))
        bt_texts_add(texts, text);
}

bool bt_texts_contain(const bt_texts *texts, const char *text)
{
    bt_array_for_each(item, texts) {
        if (strcmp(*item, text) == 0)
            return true;
    }
    return false;
}

void bt_texts_deinit(bt_texts *texts)
{
    bt_array_for_each(item, texts)
        free(*item);
    bt_array_deinit(texts);
}
