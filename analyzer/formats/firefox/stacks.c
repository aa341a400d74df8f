#include "analyzer/formats/firefox/stacks.h"

#include "analyzer/formats/importer.h"
#include "common/base/paths.h"
#include "common/base/text.h"

#include <inttypes.h>

#define MOST_LISTED 3
/* Of a profile's binaries, no more are opened for their names. */
#define MOST_OPENED 512

struct bt_firefox_column bt_firefox_column(const struct bt_json_value *table, const char *key)
{
    const struct bt_json_value *array = bt_json_member(table, key);
    bt_json_for_each(item, array)
    {
        if (item->size > 1)
            return (struct bt_firefox_column){0};
    }
    return (struct bt_firefox_column){array + 1, array->size - 1};
}

const struct bt_json_value *bt_firefox_cell(struct bt_firefox_column column, int64_t index)
{
    return index >= 0 && (uint64_t)index < column.count ? column.items + index : &bt_json_absent;
}

static int64_t index_at(struct bt_firefox_column column, int64_t index)
{
    return bt_json_index(bt_firefox_cell(column, index));
}

void bt_firefox_stacks_deinit(struct bt_firefox_stacks *stacks)
{
    bt_array_for_each(binary, &stacks->binaries) {
        bt_symbols_close(binary->symbols);
        bt_image_release(binary->image);
    }
    bt_array_deinit(&stacks->binaries);
    bt_array_deinit(&stacks->libraries);
    bt_array_deinit(&stacks->stacks);
    bt_map_deinit(&stacks->string_ids);
}

/* A long text that many rows refer to is read once. */
uint32_t bt_firefox_string(struct bt_firefox_stacks *stacks, const struct bt_json_value *index)
{
    const char *text = bt_firefox_cell(stacks->strings, bt_json_index(index))->text;
    if (!bt_map_get(&stacks->string_ids, (uintptr_t)text))
        bt_map_put(&stacks->string_ids, (uintptr_t)text,
                   (uint64_t)bt_add_string(stacks->capture, text) + 1);
    return (uint32_t)(bt_map_get(&stacks->string_ids, (uintptr_t)text) - 1);
}

/* ---- Code that has only an address, as samply leaves it ---- */

static uint32_t add_binary(struct bt_firefox_stacks *stacks, int64_t index)
{
    if (index < 0 || (uint64_t)index >= stacks->libraries.count)
        return 0;
    struct bt_firefox_library *library = &stacks->libraries.items[index];
    if (library->binary)
        return library->binary;
    const char *path = bt_member_text(library->description, "path");
    const char *id = bt_member_text(library->description, "codeId");
    path = *path ? path : bt_member_text(library->description, "name");
    BT_AUTO_FREE char *bounded = bt_format("%.4096s", path);
    struct bt_binary binary = {.path = bt_add_string(stacks->capture, bounded)};
    if (!id[strspn(id, "0123456789abcdef")])
        binary.build_id = bt_add_string(stacks->capture, id);
    if (bt_text_starts_with(path, "[kernel") || strstr(path, "vmlinux") || strstr(path, ".ko"))
        binary.flags = BT_BINARY_KERNEL;
    else if (*path == '/' && !strstr(path, ".so") && !strstr(path, ".dylib"))
        binary.flags = BT_BINARY_EXECUTABLE;
    return library->binary = bt_add_binary(stacks->capture, binary);
}

/* Only a file with the recorded build id will do. */
static const struct bt_firefox_binary *seek(struct bt_firefox_stacks *stacks, uint32_t id)
{
    const struct bt_capture *capture = stacks->capture;
    bt_array_resize(&stacks->binaries, bt_row_count(capture, BT_TABLE_BINARIES));
    struct bt_firefox_binary *binary = &stacks->binaries.items[id];
    if (binary->is_sought)
        return binary;
    binary->is_sought = true;
    const char *wanted = bt_string_at(capture, bt_binary_at(capture, id)->build_id);
    const char *path = bt_string_at(capture, bt_binary_at(capture, id)->path);
    const char *places[] = {stacks->program, *path == '/' ? path : NULL};
    for (size_t i = 0; i < BT_COUNT_OF(places) && !binary->image && id <= MOST_OPENED; i++) {
        BT_AUTO_IMAGE *image =
            places[i] && *wanted ? bt_image_open(places[i], &(struct bt_error){0}) : NULL;
        if (image && image->segments.count && strcmp(image->build_id, wanted) == 0) {
            binary->image = bt_image_retain(image);
            binary->symbols = bt_symbols_open(image, NULL);
        }
    }
    return binary;
}

/* A frame of the file is one or more locations of ours: those in `stack`, which hangs from the
 * root. The address counts from the start of the binary's first segment. Without the binary, its
 * offset in the file is not known. */
static uint32_t add_unnamed(struct bt_firefox_stacks *stacks, uint32_t binary, uint64_t address)
{
    struct bt_capture *capture = stacks->capture;
    const struct bt_firefox_binary *found = seek(stacks, binary);
    uint64_t offset;
    if (found->image) {
        const bt_segments *segments = &found->image->segments;
        uint64_t base = segments->items[0].address - segments->items[0].offset;
        if (bt_segments_offset_of(segments, base + address, &offset)) {
            struct bt_resolved resolved;
            bt_symbols_resolve(found->symbols, offset, &resolved);
            return bt_add_resolved_frames(capture, 0, binary, offset, &resolved, 0);
        }
    }
    BT_AUTO_FREE char *name = bt_format(
        "%.255s+0x%" PRIx64,
        bt_path_name(bt_string_at(capture, bt_binary_at(capture, binary)->path)), address);
    struct bt_function function = {
        .name = bt_add_string(capture, name), .binary = binary, .flags = BT_FUNCTION_UNNAMED};
    struct bt_location location = {.function = bt_add_function(capture, function)};
    return bt_add_stack(capture, (struct bt_stack){0, bt_add_location(capture, location)});
}

void bt_firefox_stacks_warn(const struct bt_firefox_stacks *stacks)
{
    struct bt_capture *capture = stacks->capture;
    BT_AUTO_BUFFER names = {0};
    size_t count = 0;
    for (uint32_t id = 1; id < stacks->binaries.count; id++) {
        const struct bt_firefox_binary *binary = &stacks->binaries.items[id];
        if (binary->is_sought && !binary->image && ++count <= MOST_LISTED)
            bt_buffer_add_format(
                &names, "%s%s", count > 1 ? ", " : "",
                bt_path_name(bt_string_at(capture, bt_binary_at(capture, id)->path)));
    }
    if (count > MOST_LISTED)
        bt_buffer_add_format(&names, " and %zu more", count - MOST_LISTED);
    if (count)
        bt_info_warn(&capture->info,
                     "no names for %s: the profile has only addresses, and this machine does not "
                     "have the same binaries; give one with --binary, or download the profile from "
                     "`samply load` where it was made",
                     bt_buffer_text(&names));
}

/* ---- The tables ---- */

struct frame_columns {
    struct bt_firefox_column function, address, line, inline_depth, library;
    struct bt_firefox_column name, resource, file, source, declared_line; /* by function */
    struct bt_firefox_column resource_library;
};

static struct frame_columns find_columns(const struct bt_json_value *owner)
{
    const struct bt_json_value *frames = bt_json_member(owner, "frameTable");
    const struct bt_json_value *functions = bt_json_member(owner, "funcTable");
    return (struct frame_columns){
        .function = bt_firefox_column(frames, "func"),
        .address = bt_firefox_column(frames, "address"),
        .line = bt_firefox_column(frames, "line"),
        .inline_depth = bt_firefox_column(frames, "inlineDepth"),
        .library = bt_firefox_column(frames, "lib"),
        .name = bt_firefox_column(functions, "name"),
        .resource = bt_firefox_column(functions, "resource"),
        .file = bt_firefox_column(functions, "fileName"),
        .source = bt_firefox_column(functions, "source"),
        .declared_line = bt_firefox_column(functions, "lineNumber"),
        .resource_library = bt_firefox_column(bt_json_member(owner, "resourceTable"), "lib"),
    };
}

static bool is_address(const char *name)
{
    return bt_text_starts_with(name, "0x") && strnlen(name, 19) < 19 &&
           !name[2 + strspn(name + 2, "0123456789abcdef")];
}

/* As add_unnamed gives it. */
static uint32_t add_frame(struct bt_firefox_stacks *stacks, const struct frame_columns *columns,
                          int64_t frame)
{
    struct bt_capture *capture = stacks->capture;
    int64_t index = index_at(columns->function, frame), address = index_at(columns->address, frame);
    struct bt_function function = {
        .name = bt_firefox_string(stacks, bt_firefox_cell(columns->name, index)),
        .line = (uint32_t)BT_MAX(index_at(columns->declared_line, index), 0)};
    function.binary =
        add_binary(stacks, columns->library.count ? index_at(columns->library, frame)
                                                  : index_at(columns->resource_library,
                                                             index_at(columns->resource, index)));
    const char *name = bt_string_at(capture, function.name);
    if (is_address(name) && function.binary && address >= 0)
        return add_unnamed(stacks, function.binary, (uint64_t)address);
    function.flags = is_address(name) ? BT_FUNCTION_UNNAMED : bt_placeholder_flags(name);
    if (!*name)
        function.name = bt_add_string(capture, "(anonymous)");
    function.file = bt_firefox_string(
        stacks, columns->source.count
                    ? bt_firefox_cell(stacks->source_files, index_at(columns->source, index))
                    : bt_firefox_cell(columns->file, index));
    struct bt_location location = {
        .function = bt_add_function(capture, function),
        .file = function.file,
        .line = (uint32_t)BT_MAX(index_at(columns->line, frame), 0),
        .flags = index_at(columns->inline_depth, frame) > 0 ? BT_LOCATION_INLINED : 0};
    return bt_add_stack(capture, (struct bt_stack){0, bt_add_location(capture, location)});
}

static uint32_t hang_under(struct bt_capture *capture, uint32_t parent, uint32_t frame)
{
    uint32_t locations[BT_MOST_LEVELS];
    size_t count = 0;
    for (; frame && count < BT_MOST_LEVELS; frame = bt_stack_at(capture, frame)->parent)
        locations[count++] = bt_stack_at(capture, frame)->location;
    while (count)
        parent = bt_add_stack(capture, (struct bt_stack){parent, locations[--count]});
    return parent;
}

static bool take_stacks(struct bt_firefox_stacks *stacks, const struct bt_json_value *owner,
                        const struct bt_json_value *table, struct bt_error *error)
{
    struct frame_columns columns = find_columns(owner);
    struct bt_firefox_column frames = bt_firefox_column(table, "frame");
    struct bt_firefox_column parents = bt_firefox_column(table, "prefix");
    struct bt_firefox_column distances = bt_firefox_column(table, "prefixOffset");
    if (BT_MAX(parents.count, distances.count) < frames.count)
        return bt_fail(error, "its stacks have no callers under \"prefix\" or \"prefixOffset\"");
    BT_AUTO_FREE uint32_t *added = bt_allocate(columns.function.count + 1, sizeof *added);
    stacks->stacks.count = 0;
    for (int64_t i = 0; (uint64_t)i < frames.count; i++) {
        int64_t frame = index_at(frames, i), distance = index_at(distances, i);
        int64_t parent = distance > 0 ? i - distance : index_at(parents, i);
        if (frame < 0 || (uint64_t)frame >= columns.function.count ||
            (uint64_t)index_at(columns.function, frame) >= columns.name.count)
            return bt_fail(error, "stack %" PRId64 " has a frame or function that is not there", i);
        if (parent >= i || distance > i)
            return bt_fail(error, "stack %" PRId64 " does not come after its caller's", i);
        if (!added[frame])
            added[frame] = add_frame(stacks, &columns, frame);
        bt_array_push(&stacks->stacks,
                      hang_under(stacks->capture, parent < 0 ? 0 : stacks->stacks.items[parent],
                                 added[frame]));
        if (!bt_import_is_within_limits(stacks->capture, error))
            return false;
    }
    return true;
}

bool bt_firefox_stacks_take(struct bt_firefox_stacks *stacks, const struct bt_json_value *owner,
                            struct bt_error *error)
{
    const struct bt_json_value *libraries = bt_json_member(owner, "libs");
    if (libraries->is_container)
        stacks->libraries.count = 0;
    bt_json_for_each(library, libraries)
        bt_array_push(&stacks->libraries, (struct bt_firefox_library){.description = library});
    if (bt_json_member(owner, "stringArray")->is_container)
        stacks->strings = bt_firefox_column(owner, "stringArray");
    if (bt_json_member(owner, "sources")->is_container)
        stacks->source_files = bt_firefox_column(bt_json_member(owner, "sources"), "filename");
    const struct bt_json_value *table = bt_json_member(owner, "stackTable");
    return !table->is_container || take_stacks(stacks, owner, table, error);
}
