#include "analyzer/model/folding.h"

#include "analyzer/model/hitches/own_code.h"
#include "common/base/buffer.h"
#include "common/base/paths.h"

#define MOST_BINARIES_NAMED 2

bool bt_capture_can_collapse(const struct bt_capture *capture)
{
    return bt_row_count(capture, BT_TABLE_ARCS) <= 1;
}

static bool is_matched(const struct bt_capture *capture, uint32_t binary, const bt_texts *patterns)
{
    bt_array_for_each(pattern, patterns) {
        if (bt_binary_matches(capture, binary, *pattern))
            return true;
    }
    return false;
}

void bt_folding_init(struct bt_folding *folding, const struct bt_capture *capture,
                     const struct bt_selection *selection)
{
    *folding = (struct bt_folding){capture, selection->folds_inlined, NULL};
    if (!selection->collapsed.count || !bt_capture_can_collapse(capture))
        return;
    uint32_t count = bt_row_count(capture, BT_TABLE_BINARIES);
    /* A file that was rebuilt while it was recorded has several rows. */
    BT_CLEANUP(bt_map_deinit) struct bt_map by_path = {0};
    for (uint32_t binary = 1; binary < count; binary++) {
        if (!is_matched(capture, binary, &selection->collapsed))
            continue;
        if (!folding->collapsed)
            folding->collapsed = bt_allocate(count, sizeof *folding->collapsed);
        uint32_t path = bt_binary_at(capture, binary)->path;
        if (!bt_map_get(&by_path, path))
            bt_map_put(&by_path, path, bt_function_of_binary(binary));
        folding->collapsed[binary] = (uint32_t)bt_map_get(&by_path, path);
    }
}

void bt_folding_deinit(struct bt_folding *folding)
{
    free(folding->collapsed);
    folding->collapsed = NULL;
}

void bt_selection_collapse(struct bt_selection *selection, const struct bt_capture *capture,
                           uint32_t binary, bool collapses)
{
    bt_texts *patterns = &selection->collapsed;
    for (size_t i = patterns->count; i-- > 0;) {
        if (bt_binary_matches(capture, binary, patterns->items[i])) {
            free(patterns->items[i]);
            bt_array_remove(patterns, i, 1);
        }
    }
    if (!collapses)
        return;
    /* With every character escaped, it matches a whole name and never a part of a path. */
    bt_buffer exact = {0};
    const char *path = bt_string_at(capture, bt_binary_at(capture, binary)->path);
    for (const char *name = bt_path_name(path); *name; name++)
        bt_buffer_add_format(&exact, *name & 0x80 ? "%c" : "\\%c", *name);
    bt_array_push(patterns, bt_buffer_take_text(&exact));
}

uint32_t bt_folding_function(const struct bt_folding *folding, uint32_t function)
{
    uint32_t whole = folding->collapsed
                         ? folding->collapsed[bt_function_binary_id(folding->capture, function)]
                         : 0;
    return whole ? whole : function;
}

static uint32_t innermost_function(const struct bt_folding *folding, uint32_t stack)
{
    uint32_t location = bt_stack_at(folding->capture, stack)->location;
    return bt_folding_function(folding, bt_location_function(folding->capture, location));
}

bool bt_folding_hides(const struct bt_folding *folding, uint32_t stack)
{
    const struct bt_stack *frame = bt_stack_at(folding->capture, stack);
    if (!frame->parent)
        return false;
    if (folding->hides_inlined &&
        bt_location_at(folding->capture, frame->location)->flags & BT_LOCATION_INLINED)
        return true;
    if (!folding->collapsed)
        return false;
    uint32_t function = innermost_function(folding, stack);
    return bt_function_is_binary(function) &&
           function == innermost_function(folding, frame->parent);
}

uint32_t bt_folding_frame(const struct bt_folding *folding, uint32_t stack)
{
    while (bt_folding_hides(folding, stack))
        stack = bt_stack_at(folding->capture, stack)->parent;
    return innermost_function(folding, stack);
}

void bt_folding_list(const struct bt_folding *folding, uint32_t stack, bt_ids *functions)
{
    size_t low = functions->count;
    for (; stack; stack = bt_stack_at(folding->capture, stack)->parent) {
        if (!bt_folding_hides(folding, stack))
            bt_array_push(functions, innermost_function(folding, stack));
    }
    for (size_t high = functions->count; low + 1 < high; low++, high--) {
        uint32_t inner = functions->items[low];
        functions->items[low] = functions->items[high - 1];
        functions->items[high - 1] = inner;
    }
}

char *bt_folding_describe(const struct bt_folding *folding)
{
    const struct bt_capture *capture = folding->capture;
    BT_AUTO_BUFFER names = {0};
    size_t count = 0;
    for (uint32_t id = 1; folding->collapsed && id < bt_row_count(capture, BT_TABLE_BINARIES);
         id++) {
        if (folding->collapsed[id] == bt_function_of_binary(id))
            bt_buffer_add_format(&names, "%s%s", count++ ? " and " : "",
                                 bt_function_name(capture, folding->collapsed[id]));
    }
    if (count > MOST_BINARIES_NAMED) {
        names.count = 0;
        bt_buffer_add_format(&names, "%zu binaries", count);
    }
    return bt_format("%s%s%s%s", folding->hides_inlined ? "inlined frames hidden" : "",
                     folding->hides_inlined && count ? ", " : "", bt_buffer_text(&names),
                     count ? " collapsed" : "");
}
