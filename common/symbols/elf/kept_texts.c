#include "common/symbols/elf/kept_texts.h"

#include <stdlib.h>
#include <string.h>

void bt_kept_texts_deinit(struct bt_kept_texts *texts)
{
    size_t position = 0;
    for (const struct bt_map_entry *entry; (entry = bt_map_next(&texts->by_content, &position));)
        free((void *)(uintptr_t)entry->value);
    bt_map_deinit(&texts->by_content);
}

static bool is_text(uint64_t kept, const void *text)
{
    return strcmp((const char *)(uintptr_t)kept, text) == 0;
}

const char *bt_keep_text(struct bt_kept_texts *texts, char *text)
{
    uint64_t key = bt_hash_bytes(text, strlen(text));
    uint64_t kept = bt_map_find(&texts->by_content, &key, is_text, text);
    if (kept) {
        free(text);
        return (const char *)(uintptr_t)kept;
    }
    bt_map_put_pointer(&texts->by_content, key, text);
    return text;
}
