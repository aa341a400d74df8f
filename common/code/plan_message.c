/* A plan as bytes. The writer and the reader are the same program, so a patch goes as it is. */
#include "common/base/cursor.h"
#include "common/code/plan.h"

enum {
    IS_UNTIMEABLE = 1,
    IS_CALLED_DIRECTLY = 2,
    HAS_PATCH = 4
};

void bt_planned_function_deinit(struct bt_planned_function *function)
{
    free(function->name);
    free(function->symbol);
    free(function->refusal);
    free(function->caveat);
}

void bt_plan_deinit(struct bt_plan *plan)
{
    bt_array_for_each(function, &plan->functions)
        bt_planned_function_deinit(function);
    bt_array_for_each(miss, &plan->misses)
        free(miss->reason);
    bt_array_deinit(&plan->functions);
    bt_array_deinit(&plan->misses);
}

static void add_text(bt_buffer *output, const char *text)
{
    bt_buffer_add(output, text, strlen(text) + 1);
}

void bt_plan_write(const struct bt_plan *plan, bt_buffer *output)
{
    bt_buffer_add_varint(output, plan->functions.count);
    bt_array_for_each(function, &plan->functions) {
        bt_buffer_add_varint(output, function->requests);
        bt_buffer_add_varint(output, function->address);
        add_text(output, function->name);
        add_text(output, function->symbol);
        add_text(output, function->refusal);
        add_text(output, function->caveat);
        bt_buffer_add_varint(output, (function->is_untimeable ? IS_UNTIMEABLE : 0U) |
                                         (function->is_called_directly ? IS_CALLED_DIRECTLY : 0U) |
                                         (function->has_patch ? HAS_PATCH : 0U));
        if (function->has_patch)
            bt_buffer_add(output, &function->patch, sizeof function->patch);
    }
    bt_array_for_each(miss, &plan->misses) {
        bt_buffer_add_integer(output, miss->request, 1);
        bt_buffer_add_integer(output, miss->rank, 4);
        add_text(output, miss->reason);
    }
}

static struct bt_planned_function read_function(struct bt_cursor *input)
{
    struct bt_planned_function function = {.requests = bt_cursor_varint(input)};
    function.address = bt_cursor_varint(input);
    function.name = bt_copy_text(bt_cursor_text(input));
    function.symbol = bt_copy_text(bt_cursor_text(input));
    function.refusal = bt_copy_text(bt_cursor_text(input));
    function.caveat = bt_copy_text(bt_cursor_text(input));
    uint64_t flags = bt_cursor_varint(input);
    function.is_untimeable = flags & IS_UNTIMEABLE;
    function.is_called_directly = flags & IS_CALLED_DIRECTLY;
    function.has_patch = flags & HAS_PATCH;
    const uint8_t *patch =
        function.has_patch ? bt_cursor_bytes(input, sizeof function.patch) : NULL;
    if (patch)
        memcpy(&function.patch, patch, sizeof function.patch);
    if (function.patch.size > BT_MOST_OVERWRITTEN_BYTES ||
        function.patch.moved_size > BT_MOST_MOVED_BYTES ||
        function.patch.fixup_count > BT_MOST_FIXUPS)
        bt_cursor_fail(input);
    return function;
}

bool bt_plan_read(const uint8_t *bytes, size_t size, struct bt_plan *plan)
{
    struct bt_cursor input = bt_cursor_over(bytes, size);
    for (uint64_t left = bt_cursor_varint(&input); left && !input.failed; left--)
        bt_array_push(&plan->functions, read_function(&input));
    while (bt_cursor_remaining(&input)) {
        struct bt_plan_miss miss = {.request = bt_cursor_u8(&input)};
        miss.rank = bt_cursor_u32(&input);
        miss.reason = bt_copy_text(bt_cursor_text(&input));
        bt_array_push(&plan->misses, miss);
        if (miss.request >= BT_MOST_PLAN_REQUESTS)
            bt_cursor_fail(&input);
    }
    if (input.failed)
        bt_plan_deinit(plan);
    return !input.failed;
}
