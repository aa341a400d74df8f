#include "analyzer/model/matching.h"

#include "common/base/paths.h"

enum trait {
    TRAIT_NAME,
    TRAIT_PARAMETERS,
    TRAIT_FILE,
    TRAIT_END,
};

struct namesake {
    const struct bt_capture *capture;
    uint32_t function;
    const char *traits[TRAIT_END];
};

static uint64_t key_of(const struct bt_capture *capture, uint32_t function)
{
    return bt_hash_combine(bt_hash_combine(1, (uintptr_t)capture), function);
}

static int compare_traits(const struct namesake *a, const struct namesake *b, enum trait end)
{
    int order = 0;
    for (enum trait trait = 0; !order && trait < end; trait++)
        order = strcmp(a->traits[trait], b->traits[trait]);
    return order;
}

static int compare_namesakes(const void *first, const void *second)
{
    const struct namesake *a = first, *b = second;
    const struct bt_function *rows[] = {bt_function_at(a->capture, a->function),
                                        bt_function_at(b->capture, b->function)};
    int order = compare_traits(a, b, TRAIT_END);
    order = order ? order : BT_COMPARE((uintptr_t)a->capture, (uintptr_t)b->capture);
    order = order ? order : BT_COMPARE(rows[0]->line, rows[1]->line);
    return order ? order
                 : strverscmp(bt_string_at(a->capture, rows[0]->origin),
                              bt_string_at(b->capture, rows[1]->origin));
}

static size_t run_length(const struct namesake *items, size_t count, enum trait end)
{
    size_t length = 1;
    while (length < count && compare_traits(items, &items[length], end) == 0)
        length++;
    return length;
}

/* Blanks a trait that is the same for all, or that a whole capture lacks, as an older one may. */
static void drop_if_useless(struct namesake *items, size_t count, enum trait trait)
{
    struct bt_map knows = {0};
    bool differs = false, is_known = true;
    for (size_t i = 0; i < count; i++) {
        differs |= strcmp(items[i].traits[trait], items[0].traits[trait]) != 0;
        if (*items[i].traits[trait])
            bt_map_put(&knows, (uintptr_t)items[i].capture, true);
    }
    for (size_t i = 0; i < count; i++)
        is_known = is_known && bt_map_get(&knows, (uintptr_t)items[i].capture);
    for (size_t i = 0; i < count && !(differs && is_known); i++)
        items[i].traits[trait] = "";
    bt_map_deinit(&knows);
}

/* These differ by their lines alone. Their order is of use only if each capture has as many. */
static void name_in_order(struct bt_matching *matching, const struct namesake *items, size_t count)
{
    size_t each = 1;
    while (each < count && items[each].capture == items[0].capture)
        each++;
    bool is_even = count % each == 0;
    for (size_t i = 1; i < count; i++)
        is_even = is_even && (items[i].capture != items[i - 1].capture) == (i % each == 0);
    for (size_t i = 0; i < count; i++) {
        const char *const *traits = items[i].traits;
        bt_buffer text = {0};
        bt_buffer_add_format(&text, *traits[TRAIT_FILE] ? "%s%s [%s]" : "%s%s%s",
                             traits[TRAIT_NAME], traits[TRAIT_PARAMETERS], traits[TRAIT_FILE]);
        if (each > 1 && is_even)
            bt_buffer_add_format(&text, " [%zu of %zu]", i % each + 1, each);
        bt_array_push(&matching->texts, bt_buffer_take_text(&text));
        bt_map_put_pointer(&matching->names, key_of(items[i].capture, items[i].function),
                           bt_array_last(&matching->texts));
    }
}

static void name_namesakes(struct bt_matching *matching, struct namesake *items, size_t count)
{
    for (enum trait trait = TRAIT_PARAMETERS; trait < TRAIT_END; trait++)
        drop_if_useless(items, count, trait);
    qsort(items, count, sizeof *items, compare_namesakes);
    for (size_t first = 0, length; first < count; first += length) {
        length = run_length(items + first, count - first, TRAIT_END);
        name_in_order(matching, items + first, length);
    }
}

void bt_matching_add(struct bt_matching *matching, const struct bt_capture *capture)
{
    bt_array_for_each(known, &matching->captures) {
        if (*known == capture)
            return;
    }
    bt_array_push(&matching->captures, capture);
}

static uint64_t hash_name(const struct bt_capture *capture, uint32_t function)
{
    const char *name = bt_function_plain_name(capture, function);
    return bt_hash_bytes(name, strlen(name));
}

void bt_matching_finish(struct bt_matching *matching)
{
    struct bt_map shared_names = {0};
    bt_array_for_each(capture, &matching->captures) {
        size_t position = 0;
        for (const struct bt_map_entry *label;
             (label = bt_map_next(&(*capture)->labels, &position));)
            bt_map_put(&shared_names, hash_name(*capture, (uint32_t)label->key), true);
    }
    BT_ARRAY(struct namesake) all = {0};
    for (size_t i = 0; i < matching->captures.count && shared_names.count; i++) {
        const struct bt_capture *capture = matching->captures.items[i];
        for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_FUNCTIONS); id++) {
            const struct bt_function *row = bt_function_at(capture, id);
            const char *file = bt_string_at(capture, row->file ? row->file : row->origin);
            if (bt_map_get(&shared_names, hash_name(capture, id)))
                bt_array_push(&all, (struct namesake){capture,
                                                      id,
                                                      {bt_string_at(capture, row->name),
                                                       bt_string_at(capture, row->parameters),
                                                       bt_path_name(file)}});
        }
    }
    bt_array_sort(&all, compare_namesakes);
    for (size_t first = 0, length; first < all.count; first += length) {
        length = run_length(all.items + first, all.count - first, TRAIT_NAME + 1);
        name_namesakes(matching, all.items + first, length);
    }
    bt_array_deinit(&all);
    bt_map_deinit(&shared_names);
}

const char *bt_matching_name(const struct bt_matching *matching, const struct bt_capture *capture,
                             uint32_t function)
{
    const char *name = bt_map_get_pointer(&matching->names, key_of(capture, function));
    return name ? name : bt_function_plain_name(capture, function);
}

void bt_matching_deinit(struct bt_matching *matching)
{
    bt_array_deinit(&matching->captures);
    bt_map_deinit(&matching->names);
    bt_texts_deinit(&matching->texts);
}
