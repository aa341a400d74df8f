/* An event's `args`, as a flat list: `{"data": {"urls": ["a"]}}` gives `data.urls[0]`. */
#include "analyzer/formats/chrome/trace.h"
#include "common/base/units.h"

#define MOST_OF_ONE_EVENT 128
#define LONGEST_KEY 256
/* Past these a trace still opens, without its further arguments. */
#define MOST_ROWS 8000000
#define MOST_TEXT_BYTES (256U << 20)

struct flattening {
    struct bt_trace *trace;
    bt_buffer key;
    uint32_t last;
    size_t count;
};

static void add_leaf(struct flattening *flat, const struct bt_json_value *value)
{
    static const char *const words[] = {[BT_JSON_NULL] = "null",
                                        [BT_JSON_FALSE] = "false",
                                        [BT_JSON_TRUE] = "true",
                                        [BT_JSON_ARRAY] = "[]",
                                        [BT_JSON_OBJECT] = "{}"};
    struct bt_capture *capture = flat->trace->capture;
    struct bt_argument argument = {.previous = flat->last,
                                   .name = bt_add_string(capture, bt_buffer_text(&flat->key)),
                                   .type = BT_ARGUMENT_INTEGER};
    int64_t integer;
    if (value->type == BT_JSON_NUMBER &&
        bt_parse_integer(value->text, INT64_MIN, INT64_MAX, &integer, &(struct bt_error){0})) {
        argument.integer = integer;
    } else {
        argument.type = value->type == BT_JSON_NUMBER ? BT_ARGUMENT_REAL : BT_ARGUMENT_TEXT;
        argument.text =
            bt_add_string(capture, words[value->type] ? words[value->type] : value->text);
    }
    flat->last = bt_add_argument(capture, argument);
    flat->count++;
}

/* The parser limits the depth. */
static void flatten(struct flattening *flat, const struct bt_json_value *container,
                    const char *skipped_key)
{
    size_t length = flat->key.count, index = 0;
    bt_json_for_each(value, container)
    {
        flat->key.count = length;
        if (container->type == BT_JSON_ARRAY)
            bt_buffer_add_format(&flat->key, "[%zu]", index++);
        else
            bt_buffer_add_format(&flat->key, "%s%s", length ? "." : "", value->key);
        if (skipped_key && value->type == BT_JSON_TRUE && strcmp(value->key, skipped_key) == 0)
            continue;
        if (flat->count == MOST_OF_ONE_EVENT || flat->key.count > LONGEST_KEY)
            flat->trace->has_cut_arguments = true;
        else if (value->size > 1)
            flatten(flat, value, NULL);
        else
            add_leaf(flat, value);
    }
}

uint32_t bt_trace_arguments(struct bt_trace *trace, const struct bt_json_value *event)
{
    const struct bt_json_value *arguments = bt_json_member(event, "args");
    if (arguments->size == 1)
        return 0;
    if (bt_row_count(trace->capture, BT_TABLE_ARGUMENTS) > MOST_ROWS ||
        trace->capture->text_bytes > MOST_TEXT_BYTES) {
        trace->has_cut_arguments = true;
        return 0;
    }
    struct flattening flat = {.trace = trace};
    flatten(&flat, arguments, *bt_member_text(event, BT_CHROME_CUT) ? "cut" : NULL);
    bt_buffer_deinit(&flat.key);
    return flat.last;
}
