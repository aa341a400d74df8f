#include "common/capture/namesakes.h"

#include "common/base/paths.h"

enum label_part {
    PART_PARAMETERS = 1,
    PART_FILE = 2, /* or, without one, the origin */
    PART_LINE = 4,
    PART_ORIGIN = 8,
    PART_FOLDER = 16,
};

/* In order of preference: what stays the same from build to build comes first. */
static const unsigned label_forms[] = {
    PART_PARAMETERS,
    PART_FILE,
    PART_PARAMETERS | PART_FILE,
    PART_FILE | PART_LINE,
    PART_PARAMETERS | PART_FILE | PART_LINE | PART_ORIGIN,
    PART_PARAMETERS | PART_FILE | PART_LINE | PART_ORIGIN | PART_FOLDER,
};

static void add_suffix(bt_buffer *text, const struct bt_capture *capture, uint32_t id,
                       unsigned parts)
{
    const struct bt_function *function = bt_function_at(capture, id);
    const char *file = bt_string_at(capture, function->file);
    const char *origin = bt_string_at(capture, function->origin);
    if (parts & PART_PARAMETERS)
        bt_buffer_add_text(text, bt_string_at(capture, function->parameters));
    if (!(parts & PART_FILE) || (!*file && !*origin))
        return;
    bt_buffer_add_format(text, " [%s", parts & PART_FOLDER ? file : bt_path_name(file));
    if (*file && function->line && parts & PART_LINE)
        bt_buffer_add_format(text, ":%u", function->line);
    if (*origin && (!*file || parts & PART_ORIGIN))
        bt_buffer_add_format(text, "%s%s", *file ? ", " : "", origin);
    bt_buffer_add_text(text, "]");
}

/* 0 when the form adds nothing. */
static uint64_t hash_suffix(bt_buffer *scratch, const struct bt_capture *capture, uint32_t id,
                            unsigned parts)
{
    scratch->count = 0;
    add_suffix(scratch, capture, id, parts);
    return scratch->count ? bt_hash_bytes(scratch->items, scratch->count) : 0;
}

/* Each takes the first form in which it differs from all the others. */
static void label_group(struct bt_capture *capture, const uint32_t *ids, size_t count)
{
    BT_AUTO_BUFFER text = {0};
    struct bt_map uses = {0};
    for (size_t form = 0; form < BT_COUNT_OF(label_forms); form++) {
        bt_map_clear(&uses);
        for (size_t i = 0; i < count; i++) {
            uint64_t hash = hash_suffix(&text, capture, ids[i], label_forms[form]);
            bt_map_put(&uses, hash, bt_map_get(&uses, hash) + 1);
        }
        for (size_t i = 0; i < count; i++) {
            uint64_t hash = hash_suffix(&text, capture, ids[i], label_forms[form]);
            if (!hash || bt_map_get(&uses, hash) > 1 || bt_map_get(&capture->labels, ids[i]))
                continue;
            const char *name = bt_string_at(capture, bt_function_at(capture, ids[i])->name);
            bt_map_put_pointer(&capture->labels, ids[i],
                               bt_format("%s%s", name, bt_buffer_text(&text)));
        }
    }
    bt_map_deinit(&uses);
}

static uint64_t name_key(const struct bt_capture *capture, uint32_t id)
{
    return bt_map_pair(bt_function_at(capture, id)->name, bt_function_at(capture, id)->binary);
}

static int compare_names(const void *a, const void *b, void *capture)
{
    return BT_COMPARE(name_key(capture, *(const uint32_t *)a),
                      name_key(capture, *(const uint32_t *)b));
}

void bt_assign_labels(struct bt_capture *capture)
{
    bt_drop_labels(capture);
    uint32_t count = bt_row_count(capture, BT_TABLE_FUNCTIONS);
    BT_AUTO_FREE uint8_t *uses = bt_allocate(bt_row_count(capture, BT_TABLE_STRINGS), 1);
    for (uint32_t id = 1; id < count; id++) {
        uint8_t *used = &uses[bt_function_at(capture, id)->name];
        *used = *used ? 2 : 1;
    }
    /* A zone has no binary, and its name is whatever the program chose. */
    BT_ARRAY(uint32_t) ids = {0};
    for (uint32_t id = 1; id < count; id++) {
        const struct bt_function *function = bt_function_at(capture, id);
        if (function->name && function->binary && uses[function->name] > 1)
            bt_array_push(&ids, id);
    }
    if (ids.count)
        qsort_r(ids.items, ids.count, sizeof *ids.items, compare_names, capture);
    for (size_t first = 0, end = 0; first < ids.count; first = end) {
        while (end < ids.count && compare_names(&ids.items[first], &ids.items[end], capture) == 0)
            end++;
        if (end - first > 1)
            label_group(capture, ids.items + first, end - first);
    }
    bt_array_deinit(&ids);
}

void bt_drop_labels(struct bt_capture *capture)
{
    size_t position = 0;
    for (const struct bt_map_entry *entry; (entry = bt_map_next(&capture->labels, &position));)
        free((char *)(uintptr_t)entry->value);
    bt_map_deinit(&capture->labels);
}
