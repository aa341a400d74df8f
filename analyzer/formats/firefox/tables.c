#include "analyzer/formats/firefox/tables.h"

#include "analyzer/model/profile.h"
#include "common/base/paths.h"
#include "common/base/text.h"

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *const *const stack_columns = NAMES("prefix", "frame", "category", "subcategory");
static const char *const *const frame_columns =
    NAMES("func", "line", "inlineDepth", "category", "subcategory", "address", "nativeSymbol",
          "innerWindowID", "implementation", "column");
static const char *const *const function_columns =
    NAMES("name", "resource", "fileName", "lineNumber", "columnNumber", "isJS", "relevantForJS");
static const char *const *const resource_columns = NAMES("lib", "name", "host", "type");

uint32_t bt_firefox_table_add(struct bt_firefox_table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    BT_AUTO_FREE char *row = bt_format_list(format, arguments);
    va_end(arguments);
    char *rest = row;
    for (size_t i = 0; table->names[i]; i++) {
        if (table->length)
            bt_array_push(&table->columns[i], ',');
        bt_buffer_add_text(&table->columns[i], strsep(&rest, "\t"));
    }
    return table->length++;
}

static void table_deinit(struct bt_firefox_table *table)
{
    for (size_t i = 0; i < BT_FIREFOX_MOST_COLUMNS; i++)
        bt_buffer_deinit(&table->columns[i]);
    table->length = 0;
}

void bt_firefox_table_write(struct bt_firefox_table *table, const char *key, bt_buffer *output)
{
    bt_buffer_add_format(output, "\"%s\":{\"length\":%u", key, table->length);
    for (size_t i = 0; table->names[i]; i++) {
        bt_buffer_add_format(output, ",\"%s\":[", table->names[i]);
        bt_buffer_add_text(output, bt_buffer_text(&table->columns[i]));
        bt_array_push(output, ']');
    }
    table_deinit(table);
}

void bt_firefox_tables_init(struct bt_firefox_tables *tables, const struct bt_capture *capture)
{
    *tables = (struct bt_firefox_tables){.capture = capture,
                                         .texts = bt_capture_create(),
                                         .stacks.names = stack_columns,
                                         .frames.names = frame_columns,
                                         .functions.names = function_columns,
                                         .resources.names = resource_columns};
}

void bt_firefox_tables_deinit(struct bt_firefox_tables *tables)
{
    bt_capture_destroy(tables->texts);
    table_deinit(&tables->stacks);
    table_deinit(&tables->frames);
    table_deinit(&tables->functions);
    table_deinit(&tables->resources);
    bt_map_deinit(&tables->stack_rows);
    bt_map_deinit(&tables->frame_rows);
    bt_map_deinit(&tables->function_rows);
    bt_map_deinit(&tables->resource_rows);
    bt_array_deinit(&tables->missing);
}

uint32_t bt_firefox_add_text(struct bt_firefox_tables *tables, const char *text)
{
    return bt_add_string(tables->texts, text);
}

static struct bt_shown number_or_null(bool is_known, uint64_t number)
{
    return is_known ? bt_show_exact((double)number) : (struct bt_shown){"null"};
}

static int64_t add_resource(struct bt_firefox_tables *tables, uint32_t binary)
{
    if (binary && !bt_map_get(&tables->resource_rows, binary)) {
        const char *path =
            bt_string_at(tables->capture, bt_binary_at(tables->capture, binary)->path);
        uint32_t row = bt_firefox_table_add(&tables->resources, "%u\t%u\tnull\t1", binary - 1,
                                            bt_firefox_add_text(tables, bt_path_name(path)));
        bt_map_put(&tables->resource_rows, binary, row + 1);
    }
    return (int64_t)bt_map_get(&tables->resource_rows, binary) - 1;
}

static uint32_t add_function(struct bt_firefox_tables *tables, uint32_t id)
{
    if (!bt_map_get(&tables->function_rows, id)) {
        const struct bt_function *function = bt_function_row(tables->capture, id);
        uint32_t name = bt_firefox_add_text(tables, bt_function_name(tables->capture, id));
        uint32_t file = bt_firefox_add_text(tables, bt_string_at(tables->capture, function->file));
        long long resource = add_resource(tables, function->binary);
        uint32_t row = bt_firefox_table_add(
            &tables->functions, "%u\t%lld\t%s\t%s\tnull\tfalse\tfalse", name, resource,
            number_or_null(file, file).text, number_or_null(function->line, function->line).text);
        bt_map_put(&tables->function_rows, id, row + 1);
    }
    return (uint32_t)bt_map_get(&tables->function_rows, id) - 1;
}

static enum bt_firefox_category category_of(const struct bt_capture *capture, uint32_t location)
{
    uint32_t binary = bt_function_at(capture, bt_location_at(capture, location)->function)->binary;
    uint32_t flags = bt_binary_at(capture, binary)->flags;
    return !binary                        ? BT_FIREFOX_OTHER
           : flags & BT_BINARY_KERNEL     ? BT_FIREFOX_KERNEL
           : flags & BT_BINARY_EXECUTABLE ? BT_FIREFOX_PROGRAM
                                          : BT_FIREFOX_LIBRARY;
}

/* The viewer takes a frame's line for one of its function's file. */
static uint32_t add_frame(struct bt_firefox_tables *tables, uint32_t id)
{
    if (!bt_map_get(&tables->frame_rows, id)) {
        const struct bt_capture *capture = tables->capture;
        const struct bt_location *location = bt_location_at(capture, id);
        bool has_line =
            location->line && location->file == bt_function_at(capture, location->function)->file;
        uint32_t row = bt_firefox_table_add(
            &tables->frames, "%u\t%s\t%d\t%d\t0\t-1\tnull\tnull\tnull\tnull",
            add_function(tables, bt_location_function(capture, id)),
            number_or_null(has_line, location->line).text,
            (location->flags & BT_LOCATION_INLINED) != 0, category_of(capture, id));
        bt_map_put(&tables->frame_rows, id, row + 1);
    }
    return (uint32_t)bt_map_get(&tables->frame_rows, id) - 1;
}

/* Stack 0 gets a row too, as `[unknown]`, since the viewer does not count a sample without one. */
uint32_t bt_firefox_add_stack(struct bt_firefox_tables *tables, uint32_t stack)
{
    const struct bt_capture *capture = tables->capture;
    uint64_t known; /* a row plus one */
    while (!(known = bt_map_get(&tables->stack_rows, stack))) {
        bt_array_push(&tables->missing, stack);
        if (!(stack = bt_stack_at(capture, stack)->parent))
            break;
    }
    while (tables->missing.count) {
        uint32_t id = tables->missing.items[--tables->missing.count];
        uint32_t location = bt_stack_at(capture, id)->location;
        known = 1 + bt_firefox_table_add(
                        &tables->stacks, "%s\t%u\t%d\t0", number_or_null(known, known - 1).text,
                        add_frame(tables, location), category_of(capture, location));
        bt_map_put(&tables->stack_rows, id, known);
    }
    return (uint32_t)known - 1;
}

void bt_firefox_tables_write(struct bt_firefox_tables *tables, bt_buffer *output)
{
    bt_firefox_table_write(&tables->stacks, "stackTable", output);
    bt_buffer_add_text(output, "},\n");
    bt_firefox_table_write(&tables->frames, "frameTable", output);
    bt_buffer_add_text(output, "},\n");
    bt_firefox_table_write(&tables->functions, "funcTable", output);
    bt_buffer_add_text(output, "},\n");
    bt_firefox_table_write(&tables->resources, "resourceTable", output);
    bt_buffer_add_text(output, "},\n\"nativeSymbols\":{\"length\":0,\"libIndex\":[],\"address\":[],"
                               "\"name\":[],\"functionSize\":[]},\n\"stringArray\":[");
    for (uint32_t id = 0; id < bt_row_count(tables->texts, BT_TABLE_STRINGS); id++) {
        bt_buffer_add_text(output, id ? "," : "");
        bt_text_add_json(output, bt_string_at(tables->texts, id));
    }
    bt_array_push(output, ']');
}
